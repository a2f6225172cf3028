//! Records the exit status of each command in a line. A line has only that of its last, so
//! `make | tail` succeeds however `make` ends.
//!
//! Bash runs a DEBUG trap before each command. Ours writes the statuses of the pipeline before,
//! and the command's text, to a pipe. The line's own output and status stay as they are.

use std::io::{PipeReader, Read};
use std::os::fd::{AsRawFd, OwnedFd};

use serde_json::{Value, json};
use tollgate_kernel::Effect;
use tollgate_shell_syntax::{COMMAND, excerpt, is_plain_list};

use crate::spawn::Spawn;

/// Above the numbers that scripts choose for their own files, such as the 200 of `flock`.
const LOWEST_DESCRIPTOR: i32 = 231;
/// A longer line is not followed, so that what the traps write fits in the pipe.
const MAX_LINE_BYTES: usize = 16 << 10;
const MAX_STEPS: usize = 64;

/// Our end of the pipe.
pub(crate) struct Recorder(PipeReader);

/// What a trap wrote.
struct Entry<'a> {
    /// Those of the pipeline that ended last.
    statuses: Vec<u8>,
    /// The command that was about to start. Empty when the shell exits.
    command: &'a str,
}

impl Recorder {
    /// Has `spawn` report its steps, if it runs a line that can be followed.
    pub(crate) fn attach(spawn: &mut Spawn, effects: &[Effect]) -> Option<Self> {
        let line = &effects.iter().find(|it| it.kind == COMMAND)?.target;
        if line.len() > MAX_LINE_BYTES || !is_plain_list(line) {
            return None;
        }
        let (ours, theirs) = std::io::pipe().ok()?;
        // Neither side may ever wait for the other.
        rustix::io::ioctl_fionbio(&ours, true).ok()?;
        rustix::io::ioctl_fionbio(&theirs, true).ok()?;
        let theirs = rustix::io::fcntl_dupfd_cloexec(theirs, LOWEST_DESCRIPTOR).ok()?;
        spawn.prelude = Some(traps(&theirs));
        spawn.inherit.push(theirs);
        Some(Self(ours))
    }

    /// Each command that ran, with its status. `None` if the shell did not get to tell.
    pub(crate) fn finish(mut self) -> Option<Value> {
        let mut written = Vec::new();
        // It ends with an error if a process that has left the line still holds the pipe.
        let _ = self.0.read_to_end(&mut written);
        let written = String::from_utf8_lossy(&written);
        let steps = steps(&entries(&written)?)?;
        let steps = steps
            .into_iter()
            .map(|(command, status)| json!({ "command": excerpt(command), "status": status }));
        Some(steps.collect())
    }
}

/// On one line, so that the line numbers in bash's errors stay true.
fn traps(pipe: &OwnedFd) -> String {
    let pipe = pipe.as_raw_fd();
    // `$_` is each command's last argument, so that it keeps its value. The braces keep a closed
    // pipe, and `set -x`, out of the line's standard error.
    let report = |command: &str| {
        format!(
            r#"{{ builtin printf "%s\0%s\0%.0s" "${{PIPESTATUS[*]/%/,}}" "{command}" "$_" >&{pipe} || : "$_"; }} 2>/dev/null"#
        )
    };
    let at_exit = report("");
    let before_each = report("$BASH_COMMAND");
    format!("trap '{at_exit}' EXIT; trap '{before_each}' DEBUG; ")
}

/// The entries up to the shell's exit, whose statuses are those of the line's last pipeline.
fn entries(written: &str) -> Option<Vec<Entry<'_>>> {
    let mut fields = written.split_terminator('\0');
    let mut entries = Vec::new();
    while let (Some(statuses), Some(command)) = (fields.next(), fields.next()) {
        let statuses = statuses.split(|letter: char| !letter.is_ascii_digit());
        let statuses = statuses.filter_map(|status| status.parse().ok()).collect();
        entries.push(Entry { statuses, command });
        if command.split(' ').next() == Some("exit") {
            return Some(entries);
        }
    }
    // The DEBUG trap has also run before the EXIT trap, with the same statuses.
    entries.pop().filter(|last| last.command.is_empty())?;
    Some(entries)
}

/// Goes backwards, since the number of statuses says how many commands a pipeline had.
fn steps<'a>(entries: &[Entry<'a>]) -> Option<Vec<(&'a str, u8)>> {
    let (mut next, mut earlier) = entries.split_last()?;
    let mut steps = Vec::new();
    while !earlier.is_empty() {
        let start = earlier.len().checked_sub(next.statuses.len())?;
        let (rest, pipeline) = earlier.split_at_checked(start)?;
        let commands = pipeline.iter().map(|entry| entry.command);
        steps.extend(commands.zip(next.statuses.iter().copied()).rev());
        (next, earlier) = (pipeline.first()?, rest);
    }
    steps.reverse();
    (steps.len() <= MAX_STEPS).then_some(steps)
}
