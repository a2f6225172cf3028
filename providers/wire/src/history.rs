//! The history, in a form that the strictest server accepts.

use serde_json::{Value, json};
use tollgate_kernel::{Exchange, Message, Prompt, Reasoning, Spec};

use crate::parts::Parts;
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
    User(Parts<'a>),
    /// The model.
    Assistant {
        /// Empty only if there are calls.
        text: String,
        /// Its calls.
        calls: Vec<ToolCall<'a>>,
        /// Its reasoning, if this server and model may have it back.
        reasoning: Option<Kept<'a>>,
    },
}

/// The reasoning that was kept with a reply.
#[derive(Clone, Copy)]
pub struct Kept<'a> {
    /// What [`Draft::finish`](crate::Draft::finish) gave.
    pub data: &'a Value,
    /// The digest of what came before it, or nothing if that was not recorded.
    pub(crate) prefix: &'a str,
}

impl<'a> Kept<'a> {
    /// A stored origin names the server and model, and may have the digest on a second line.
    fn own(reasoning: &'a Reasoning, origin: &str) -> Option<Self> {
        let stored = reasoning.origin.as_str();
        let (source, prefix) = stored.split_once('\n').unwrap_or((stored, ""));
        let data = &reasoning.data;
        (source == origin).then_some(Self { data, prefix })
    }

    /// The other way: what to store with a reply.
    pub(crate) fn store(data: Value, origin: &str, prefix: Option<&str>) -> Reasoning {
        let mut reasoning = Reasoning::default();
        reasoning.origin = match prefix {
            Some(prefix) => format!("{origin}\n{prefix}"),
            None => origin.into(),
        };
        reasoning.data = data;
        reasoning
    }
}

/// A call and its result.
#[non_exhaustive]
pub struct ToolCall<'a> {
    /// As its server gave it.
    pub id: &'a str,
    /// A name that servers accept, even if the model made up one that they do not.
    pub tool: String,
    /// Always an object: servers reject a history that holds broken arguments.
    pub args: Value,
    /// What the model is told.
    pub result: Parts<'a>,
    /// Whether the call succeeded.
    pub ok: bool,
}

impl<'a> ToolCall<'a> {
    fn new(exchange: &'a Exchange) -> Self {
        let call = &exchange.call;
        let args = if call.args.is_object() {
            call.args.clone()
        } else {
            json!({})
        };
        Self {
            id: &call.id,
            tool: acceptable_name(&call.tool),
            args,
            result: Parts::from_blocks(&exchange.result),
            ok: exchange.ok,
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
        let mut conversation = Self {
            system: prompt.system.into(),
            tools: prompt.tools,
            turns: Vec::new(),
        };
        if as_text {
            conversation.system += &text_call::instructions(prompt.tools);
            conversation.tools = &[];
        }
        for message in prompt.messages.iter().chain(messages) {
            conversation.add(message, origin, as_text);
        }
        conversation
    }

    /// The content of each user's message and each result.
    pub(crate) fn parts(&self) -> impl Iterator<Item = &Parts<'a>> {
        self.turns.iter().flat_map(|turn| match turn {
            Turn::User(parts) => vec![parts],
            Turn::Assistant { calls, .. } => calls.iter().map(|call| &call.result).collect(),
        })
    }

    pub(crate) fn parts_mut(&mut self) -> impl Iterator<Item = &mut Parts<'a>> {
        self.turns.iter_mut().flat_map(|turn| match turn {
            Turn::User(parts) => vec![parts],
            Turn::Assistant { calls, .. } => {
                calls.iter_mut().map(|call| &mut call.result).collect()
            }
        })
    }

    fn add(&mut self, message: &'a Message, origin: &str, as_text: bool) {
        match message {
            Message::User(blocks) => self.user(Parts::from_blocks(blocks)),
            Message::Notice(text) => self.user(Parts::from_text(text)),
            Message::Assistant {
                text,
                exchanges,
                reasoning,
            } => {
                let calls = exchanges.iter().map(ToolCall::new).collect();
                if as_text {
                    self.calls_as_text(text, calls);
                } else {
                    let own = reasoning.as_ref().and_then(|kept| Kept::own(kept, origin));
                    self.assistant(text, calls, own);
                }
            }
        }
    }

    fn user(&mut self, mut parts: Parts<'a>) {
        if parts.is_blank() {
            parts = Parts::from_text("(empty)");
        }
        match self.turns.last_mut() {
            Some(Turn::User(earlier)) => {
                earlier.append("\n\n", parts);
                return;
            }
            Some(Turn::Assistant { calls, .. }) if !calls.is_empty() => {
                self.assistant("(no reply)", Vec::new(), None);
            }
            _ => {}
        }
        self.turns.push(Turn::User(parts));
    }

    fn assistant(&mut self, text: &str, calls: Vec<ToolCall<'a>>, reasoning: Option<Kept<'a>>) {
        let mut text = if text.trim().is_empty() {
            String::new()
        } else {
            text.into()
        };
        if text.is_empty() && calls.is_empty() {
            return;
        }
        // Trimming can take the notice from between two replies.
        let only_text =
            |turn: &mut Turn<'_>| matches!(turn, Turn::Assistant { calls, .. } if calls.is_empty());
        if let Some(Turn::Assistant { text: earlier, .. }) = self.turns.pop_if(only_text) {
            text = format!("{earlier}\n\n{text}");
        }
        self.turns.push(Turn::Assistant {
            text,
            calls,
            reasoning,
        });
    }

    fn calls_as_text(&mut self, text: &str, calls: Vec<ToolCall<'a>>) {
        let mut text = text.to_owned();
        for ToolCall { tool, args, .. } in &calls {
            text += &format!(r#"<tool_call>{{"name":"{tool}","arguments":{args}}}</tool_call>"#);
        }
        self.assistant(&text, Vec::new(), None);
        for call in calls {
            let mut response = Parts::from_text("<tool_response>\n");
            response.append("", call.result);
            response.append("", Parts::from_text("\n</tool_response>"));
            self.user(response);
        }
    }
}

/// Servers take 1 to 64 letters, digits, `_` and `-` as a tool's name.
fn acceptable_name(name: &str) -> String {
    if name.is_empty() {
        return "_".into();
    }
    let name: String = name.chars().take(64).collect();
    name.replace(
        |letter: char| !letter.is_ascii_alphanumeric() && letter != '-',
        "_",
    )
}
