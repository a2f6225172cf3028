//! The history, in a form that the strictest server accepts.

use std::fmt::Write;

use serde_json::{Value, json};
use tollgate_kernel::{Exchange, Message, Prompt, Spec};

use crate::text_call;

/// What one request says.
#[non_exhaustive]
pub struct Conversation<'a> {
    /// The system prompt.
    pub system: String,
    /// The tools on offer.
    pub tools: &'a [Spec],
    /// No turn is blank, and the two sides alternate, with a call's result on the user's side.
    pub turns: Vec<Turn<'a>>,
}

/// What one side said.
#[expect(clippy::exhaustive_enums, reason = "a dialect must write every kind")]
pub enum Turn<'a> {
    /// The person, or the runtime.
    User(String),
    /// The model.
    Assistant {
        /// Empty only if there are steps.
        text: String,
        /// Its calls.
        steps: Vec<Step<'a>>,
        /// What [`Draft::finish`](crate::Draft::finish) gave, if it came from this server and
        /// model.
        reasoning: Option<&'a Value>,
    },
}

/// A call and its result.
#[non_exhaustive]
pub struct Step<'a> {
    /// As its server gave it.
    pub id: &'a str,
    /// A name that servers accept, even if the model made up one that they do not.
    pub tool: String,
    /// Always an object: servers reject a history that holds broken arguments.
    pub args: Value,
    /// What the model is told.
    pub result: &'a str,
    /// Whether the call succeeded.
    pub ok: bool,
}

impl<'a> Step<'a> {
    fn new(
        Exchange {
            call, result, ok, ..
        }: &'a Exchange,
    ) -> Self {
        let plain = |letter: char| {
            if letter.is_ascii_alphanumeric() || letter == '-' {
                letter
            } else {
                '_'
            }
        };
        let tool = if call.tool.is_empty() {
            "_".into()
        } else {
            call.tool.chars().take(64).map(plain).collect()
        };
        let args = if call.args.is_object() {
            call.args.clone()
        } else {
            json!({})
        };
        Self {
            id: &call.id,
            tool,
            args,
            result,
            ok: *ok,
        }
    }
}

impl<'a> Conversation<'a> {
    /// With `as_text`, tools, calls and results are written into the text, for a server that takes
    /// no tools.
    pub(crate) fn new(
        prompt: &Prompt<'a>,
        messages: &'a [Message],
        origin: &str,
        as_text: bool,
    ) -> Self {
        let mut this = Self {
            system: prompt.system.into(),
            tools: prompt.tools,
            turns: Vec::new(),
        };
        if as_text {
            this.system += &text_call::instructions(std::mem::take(&mut this.tools));
        }
        for message in prompt.messages.iter().chain(messages) {
            match message {
                Message::User(text) | Message::Notice(text) => this.user(text),
                Message::Assistant {
                    text,
                    exchanges,
                    reasoning,
                    ..
                } => {
                    let steps = exchanges.iter().map(Step::new).collect();
                    let reasoning = reasoning
                        .as_ref()
                        .filter(|kept| kept.origin == origin)
                        .map(|kept| &kept.data);
                    if as_text {
                        this.written_out(text, steps)
                    } else {
                        this.assistant(text, steps, reasoning)
                    }
                }
                _ => {}
            }
        }
        this
    }

    fn user(&mut self, text: &str) {
        let text = if text.trim().is_empty() {
            "(empty)"
        } else {
            text
        };
        match self.turns.last_mut() {
            Some(Turn::User(earlier)) => return earlier.extend(["\n\n", text]),
            Some(Turn::Assistant { steps, .. }) if !steps.is_empty() => {
                self.assistant("(no reply)", Vec::new(), None)
            }
            _ => {}
        }
        self.turns.push(Turn::User(text.into()));
    }

    fn assistant(&mut self, text: &str, steps: Vec<Step<'a>>, reasoning: Option<&'a Value>) {
        let mut text = if text.trim().is_empty() {
            String::new()
        } else {
            text.into()
        };
        if text.is_empty() && steps.is_empty() {
            return;
        }
        // Trimming can take the notice from between two replies.
        let only_text =
            |turn: &mut Turn<'_>| matches!(turn, Turn::Assistant { steps, .. } if steps.is_empty());
        if let Some(Turn::Assistant { text: earlier, .. }) = self.turns.pop_if(only_text) {
            text = format!("{earlier}\n\n{text}");
        }
        self.turns.push(Turn::Assistant {
            text,
            steps,
            reasoning,
        });
    }

    fn written_out(&mut self, text: &str, steps: Vec<Step<'a>>) {
        let mut text = text.to_owned();
        for Step { tool, args, .. } in &steps {
            let _ = write!(
                text,
                "<tool_call>{{\"name\":\"{tool}\",\"arguments\":{args}}}</tool_call>"
            );
        }
        self.assistant(&text, Vec::new(), None);
        for step in steps {
            self.user(&format!(
                "<tool_response>\n{}\n</tool_response>",
                step.result
            ));
        }
    }
}
