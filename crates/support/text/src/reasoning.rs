//! Takes out the reasoning that a model writes between tags such as `<think>`, while its reply
//! streams.
//!
//! A tag stays where it is code, data, or a word in a sentence.

use crate::markdown::Position;

const TAGS: [&str; 4] = ["think", "thinking", "thought", "reasoning"];
/// Some chat templates write the opening tag into the prompt, so the reply has only this one.
const LONE_CLOSE: &str = "</think>";
/// A reply that starts like this is data or a call, whose strings may hold anything.
const DATA_STARTS: [&str; 3] = ["{", "[{", "<tool_call>"];

/// `reply` without its reasoning.
pub fn without_reasoning(reply: &str, cut_off: bool) -> String {
    let mut filter = ReasoningFilter::default();
    filter.push(reply);
    filter.finish(cut_off)
}

/// Gathers a reply's answer. The result does not depend on how the reply is cut into pieces.
#[derive(Debug, Default)]
pub struct ReasoningFilter {
    answer: String,
    position: Position,
    /// What may be a tag, or the reasoning in hand.
    held: String,
    state: State,
    saw_reasoning: bool,
    began_in_reasoning: bool,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Answer,
    /// An opening tag has just ended, and this would close it.
    Opened(String),
    /// Inside reasoning, which this closes.
    Reasoning(String),
}

impl ReasoningFilter {
    /// Takes in the next piece of the reply.
    pub fn push(&mut self, piece: &str) {
        for character in piece.chars() {
            self.take(character);
        }
    }

    /// The answer so far. It only grows, except at the moment when [`Self::began_in_reasoning`]
    /// becomes true.
    pub fn answer(&self) -> &str {
        // White space may yet turn out to stand before a tag.
        if self.is_blank() { "" } else { &self.answer }
    }

    /// Whether any reasoning has ended.
    pub fn saw_reasoning(&self) -> bool {
        self.saw_reasoning
    }

    /// Whether a lone closing tag has shown that the start of the reply was reasoning.
    pub fn began_in_reasoning(&self) -> bool {
        self.began_in_reasoning
    }

    /// The whole answer. A tag that never closes is reasoning if it opens the reply, or if the
    /// reply was `cut_off`.
    pub fn finish(mut self, cut_off: bool) -> String {
        let is_open = !matches!(self.state, State::Answer);
        if !(is_open && (cut_off || self.is_blank())) {
            self.release();
        }
        self.answer
    }

    fn take(&mut self, character: char) {
        match &self.state {
            State::Answer => self.take_in_answer(character),
            State::Opened(close) => {
                if self.is_mention(character) {
                    self.state = State::Answer;
                    self.release();
                } else {
                    self.state = State::Reasoning(close.clone());
                }
                self.take(character);
            }
            State::Reasoning(close) => {
                self.held.push(character);
                if before_tag(&self.held, close).is_some_and(|before| !before.ends_with('`')) {
                    self.end_reasoning();
                }
            }
        }
    }

    fn take_in_answer(&mut self, character: char) {
        if character == '<' {
            self.release();
        }
        if self.held.is_empty() && !(character == '<' && self.may_be_tag()) {
            return self.write(character);
        }
        self.held.push(character);
        let held = self.held.to_ascii_lowercase();
        let opening_tags = TAGS.map(|name| format!("<{name}>"));
        if opening_tags.contains(&held) {
            self.state = State::Opened(held.replace('<', "</"));
        } else if held == LONE_CLOSE && self.may_have_begun_in_reasoning() {
            self.answer.clear();
            self.began_in_reasoning = true;
            self.end_reasoning();
        } else if !LONE_CLOSE.starts_with(&held)
            && !opening_tags.iter().any(|tag| tag.starts_with(&held))
        {
            self.release();
        }
    }

    fn may_be_tag(&mut self) -> bool {
        let is_data = DATA_STARTS
            .iter()
            .any(|start| self.answer.trim_start().starts_with(start));
        self.is_blank() || !(is_data || self.position.is_code())
    }

    /// Whether an opening tag with `next` after it is a word in a sentence, as in "the <think>
    /// tag".
    fn is_mention(&self, next: char) -> bool {
        !self.position.starts_line() && " .,;:)'\"".contains(next)
    }

    fn may_have_begun_in_reasoning(&self) -> bool {
        let is_word = self.answer.ends_with([' ', '(', '\'', '"']) && !self.answer.ends_with(". ");
        !self.saw_reasoning && !is_word
    }

    fn end_reasoning(&mut self) {
        self.held.clear();
        self.state = State::Answer;
        self.saw_reasoning = true;
        if self.is_blank() {
            self.answer.clear();
            self.position = Position::default();
        }
    }

    fn release(&mut self) {
        let held = std::mem::take(&mut self.held);
        for character in held.chars() {
            self.write(character);
        }
    }

    fn write(&mut self, character: char) {
        if self.saw_reasoning && self.answer.is_empty() && character.is_whitespace() {
            return;
        }
        self.answer.push(character);
        self.position.advance(character);
    }

    fn is_blank(&self) -> bool {
        self.answer.trim_start().is_empty()
    }
}

/// What stands before `tag`, if `text` ends with it in any case.
fn before_tag<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (before, end) = text.split_at_checked(text.len().checked_sub(tag.len())?)?;
    end.eq_ignore_ascii_case(tag).then_some(before)
}
