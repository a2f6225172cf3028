//! A node's process: what it prints beside its messages, and its end.

use std::io::{self, PipeReader, PipeWriter, Read};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tollgate_kernel::Cancel;
use tollgate_process::Child;
use tollgate_sync::{Notifier, lock, wait_for};
use tollgate_text::Secrets;

use crate::command::{self, GRACE};
use crate::confinement::Explain;
use crate::node::Node;
use crate::tail::Tail;

/// How long to wait for a process that is about to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Process {
    child: Child,
    explain: Explain,
    printed: Mutex<Printed>,
    stream_closed: Notifier,
}

#[derive(Default)]
struct Printed {
    stderr: Tail,
    /// What it printed on standard output beside its messages.
    noise: Tail,
    /// How many of its two streams have been read to their end.
    closed_streams: usize,
}

impl Process {
    /// The process, with its standard output and input.
    pub(crate) fn start(node: &Node) -> io::Result<(Arc<Self>, PipeReader, PipeWriter)> {
        let (settings, folder) = (&node.settings, &node.folder);
        let (mut child, explain) = match &node.confinement {
            Some(sandbox) => sandbox
                .start(command::to_confine(settings, folder)?)
                .map_err(io::Error::other)?,
            None => {
                let child = tollgate_process::spawn(command::unconfined(settings, folder)?)?;
                (child, Box::new(|_: &str, _| None) as Explain)
            }
        };
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let process = Arc::new(Self {
            child,
            explain,
            printed: Mutex::default(),
            stream_closed: Notifier::default(),
        });
        let reader = Arc::clone(&process);
        thread::Builder::new().spawn(move || reader.read_stderr(stderr))?;
        Ok((process, stdout, stdin))
    }

    pub(crate) fn keep_noise(&self, text: &str) {
        if !text.trim().is_empty() {
            lock(&self.printed).noise.push(text.as_bytes());
        }
    }

    pub(crate) fn note_stream_closed(&self) {
        lock(&self.printed).closed_streams += 1;
        self.stream_closed.notify();
    }

    /// Has the supervisor end it, and returns at once.
    pub(crate) fn end(&self) {
        self.child.end();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.child.status().is_some()
    }

    /// Waits until a process that was told to end has done so.
    pub(crate) fn wait(&self) {
        let limit = GRACE.before_term + GRACE.before_kill + EXIT_TIMEOUT;
        _ = self.child.wait(&Cancel::default().or_after(limit));
    }

    /// Its exit status, if it has ended, and the end of its output, as a clause to follow an error.
    pub(crate) fn exit_details(&self, secrets: &Secrets) -> String {
        let deadline = Cancel::default().or_after(EXIT_TIMEOUT);
        _ = self.child.wait(&deadline);
        let all_is_read = || (lock(&self.printed).closed_streams == 2).then_some(());
        _ = wait_for(&self.stream_closed, &deadline, all_is_read);

        let mut details = String::new();
        if let Some(status) = self.child.status() {
            details += &format!(" ({status})");
        }
        let printed = lock(&self.printed);
        if let Some(text) = printed.stderr.one_line(secrets) {
            details += &format!("; it said: {text}");
        }
        if let Some(text) = printed.noise.one_line(secrets) {
            details += &format!("; it printed: {text}");
        }
        details + &self.sandbox_clause("", true)
    }

    /// A clause to follow an error, if the sandbox may have caused that.
    pub(crate) fn sandbox_clause(&self, said: &str, has_ended: bool) -> String {
        let words = (self.explain)(said, has_ended);
        words.map_or_else(String::new, |words| format!("; {words}"))
    }

    fn read_stderr(&self, mut stderr: PipeReader) {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = stderr.read(&mut buffer) {
            let bytes = buffer.get(..length).unwrap_or_default();
            lock(&self.printed).stderr.push(bytes);
        }
        self.note_stream_closed();
    }
}
