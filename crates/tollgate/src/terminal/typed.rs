//! What the person types while a turn runs.

use std::collections::VecDeque;

/// The lines that wait, and the one that is not finished yet.
#[derive(Default)]
pub(super) struct Typed {
    pub(super) queue: VecDeque<String>,
    pub(super) draft: String,
    /// Every line that was queued, until the history takes them.
    pub(super) entered: Vec<String>,
}

impl Typed {
    /// Queues the draft.
    pub(super) fn enter(&mut self) {
        let line = std::mem::take(&mut self.draft);
        if !line.trim().is_empty() {
            self.queue.push_back(line.clone());
            self.entered.push(line);
        }
    }

    /// Makes the last queued line part of the draft again.
    pub(super) fn take_back(&mut self) {
        if let Some(line) = self.queue.pop_back() {
            let separator = if self.draft.is_empty() { "" } else { "\n" };
            self.draft = format!("{line}{separator}{}", self.draft);
        }
    }

    /// Takes the lines for the model. A command waits for the end of the turn, and so does all that
    /// follows it, which may be meant for the session after `/new`.
    pub(super) fn take_messages(&mut self) -> Vec<String> {
        let is_message = |line: &&String| matches!(Line::parse(line), Line::Message(_));
        let count = self.queue.iter().take_while(is_message).count();
        self.queue.drain(..count).collect()
    }
}

/// What a line of the chat asks for.
pub(crate) enum Line<'a> {
    /// Words for the model.
    Message(&'a str),
    /// `/name argument`.
    Command(&'a str, &'a str),
    /// `!command`.
    Shell(&'a str),
}

impl<'a> Line<'a> {
    /// A line that starts with a path such as `/etc/hosts`, or with `//`, is a message.
    pub(crate) fn parse(line: &'a str) -> Self {
        let line = line.trim();
        let (word, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if let Some(command) = line.strip_prefix('!') {
            Self::Shell(command.trim())
        } else if word
            .strip_prefix('/')
            .is_some_and(|name| !name.contains('/'))
        {
            Self::Command(word, argument.trim())
        } else {
            Self::Message(line)
        }
    }
}
