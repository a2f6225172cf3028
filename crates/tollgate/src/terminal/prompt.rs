//! Where the chat's next line comes from: the queue, or else the prompt.

use tollgate_kernel::{Cancel, Error};
use tollgate_sync::lock;

use super::typed::Typed;
use super::{Editor, PLAIN, Terminal, draw};

impl Terminal {
    /// The next line of the chat. `None` is the end.
    pub(crate) fn next_line(
        &self,
        editor: &mut Editor,
        cancel: &Cancel,
    ) -> Result<Option<String>, Error> {
        let Some(mut typed) = self.typed.as_deref().map(lock) else {
            return Ok(None);
        };
        for line in typed.entered.drain(..) {
            editor.remember(&line);
        }
        if let Some(line) = take_queued(&mut typed) {
            draw::said(&line).add(PLAIN, "\n").say();
            return Ok(Some(line));
        }
        let line = editor.read(std::mem::take(&mut typed.draft), cancel)?;
        Ok(line.inspect(|line| editor.remember(line)))
    }
}

/// The messages at the head of the queue as one, or else the command there.
fn take_queued(typed: &mut Typed) -> Option<String> {
    let messages = typed.take_messages();
    if messages.is_empty() {
        return typed.queue.pop_front();
    }
    Some(messages.join("\n"))
}
