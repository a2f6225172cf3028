//! The chat's prompt, with line editing, completion and history.

use std::sync::{Arc, Mutex};

use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::DefaultHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Helper};
use tollgate_kernel::{Cancel, Error, Redactor};
use tollgate_sync::{in_background, lock};

use super::history::History;
use super::output::note;
use crate::places;

const PASTE_MODE_OFF: &[u8] = b"\x1b[?2004l\n";
const MAX_RECALLED: usize = 1000;

pub(crate) struct Editor {
    lines: Arc<Mutex<rustyline::Editor<Commands, DefaultHistory>>>,
    /// There is none after it has failed. The chat goes on without.
    history: Option<History>,
}

impl Editor {
    /// Tab completes `commands`.
    pub(crate) fn new(
        commands: Vec<&'static str>,
        redactor: Arc<dyn Redactor>,
    ) -> Result<Self, Error> {
        let config = Config::builder()
            .behavior(Behavior::PreferTerm)
            .completion_type(CompletionType::List)
            .max_history_size(MAX_RECALLED)
            .map_err(Error::new)?
            .build();
        let mut lines = rustyline::Editor::with_config(config).map_err(Error::new)?;
        lines.set_helper(Some(Commands(commands)));
        let path = places::state()?.join("history.jsonl");
        let mut editor = Self {
            lines: Arc::new(Mutex::new(lines)),
            history: Some(History { path, redactor }),
        };
        for entry in editor.with_history(History::load).unwrap_or_default() {
            _ = lock(&editor.lines).add_history_entry(entry);
        }
        Ok(editor)
    }

    /// The next message, which starts as `draft`; empty after Ctrl-C, and `None` at the end or
    /// after a signal.
    pub(super) fn read(&mut self, draft: String, cancel: &Cancel) -> Result<Option<String>, Error> {
        let mode = tcgetattr(stdin()).map_err(Error::new)?;
        let lines = Arc::clone(&self.lines);
        let read = move || lock(&lines).readline_with_initial("> ", (&draft, ""));
        // rustyline cannot be told to give up, so it waits on a thread that can be left behind.
        match in_background(cancel, read) {
            Ok(Ok(line)) => Ok(Some(line)),
            Ok(Err(ReadlineError::Interrupted)) => Ok(Some(String::new())),
            Ok(Err(ReadlineError::Eof)) => Ok(None),
            Ok(Err(error)) => Err(Error::new(error)),
            Err(Error::Cancelled) => {
                // The terminal may be gone, and then needs no tidying.
                _ = tcsetattr(stdin(), OptionalActions::Now, &mode);
                _ = rustix::io::write(stdin(), PASTE_MODE_OFF);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// Adds a line to the history. As in a shell, one that starts with a space is left out.
    pub(super) fn remember(&mut self, line: &str) {
        if !line.starts_with(' ') && lock(&self.lines).add_history_entry(line).unwrap_or(false) {
            self.with_history(|history| history.add(line));
        }
    }

    fn with_history<T>(&mut self, work: impl FnOnce(&History) -> std::io::Result<T>) -> Option<T> {
        let history = self.history.as_ref()?;
        let result = work(history);
        if let Err(error) = &result {
            note(&format!(
                "The history is not kept in {:?}: {error}",
                history.path
            ));
            self.history = None;
        }
        result.ok()
    }
}

struct Commands(Vec<&'static str>);

impl Completer for Commands {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        _: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let names = self.0.iter().filter(|name| name.starts_with(line));
        Ok((0, names.map(|name| name.to_string()).collect()))
    }
}

/// A backslash before Enter goes on to another line.
impl Validator for Commands {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(if context.input().ends_with('\\') {
            ValidationResult::Incomplete
        } else {
            ValidationResult::Valid(None)
        })
    }
}

impl Hinter for Commands {
    type Hint = String;
}

impl Highlighter for Commands {}

impl Helper for Commands {}
