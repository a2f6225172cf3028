//! When a plain `git diff` may read a tracked secret file that has changed.
//!
//! Against a masked copy git reports changes that were never made, and under Landlock it fails,
//! since the copy has another size. Such a diff prints whole lines, as it does from git's history.

use std::ops::Range;

use tollgate_kernel::Effect;
use tollgate_secrets::{MAX_FILE_BYTES, SecretFile, mask, read_regular, secret_spans};
use tollgate_shell_syntax::{Analysis, Command};
use tollgate_text::Secrets;

/// None of these cuts a line or tests what is in it.
#[rustfmt::skip]
const OPTIONS: &[&str] = &[
    "--", "--branch", "--cached", "--name-only", "--name-status", "--no-color", "--no-ext-diff",
    "--numstat", "--oneline", "--porcelain", "--short", "--shortstat", "--staged", "--stat",
    "-b", "-n", "-p", "-s", "-sb", "-w",
];

/// Whether the line runs `git diff`, and nothing else that could read a file of the workspace.
pub(super) fn is_plain_diff(line: &Effect) -> bool {
    let Some(analysis) = line.detail::<Analysis>() else {
        return false;
    };
    let is_diff =
        |command: &Command| matches!(command.args.first(), Some(Some(arg)) if arg == "diff");
    // These bring in other input, variables, or settings for git.
    !line.target.contains(['$', '`', '<', '='])
        && analysis.doubts.is_empty()
        && analysis.commands.iter().any(is_diff)
        && analysis.commands.iter().all(is_plain)
}

fn is_plain(command: &Command) -> bool {
    let args: Option<Vec<&str>> = command.args.iter().map(Option::as_deref).collect();
    let Some(args) = args else { return false };
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_count = |arg: &&str| arg.strip_prefix('-').is_some_and(is_number);
    match (command.program.as_str(), args.as_slice()) {
        ("git", ["diff" | "log" | "status", rest @ ..]) => rest
            .iter()
            .all(|arg| !arg.starts_with('-') || OPTIONS.contains(arg) || is_count(arg)),
        ("head", ["-n", count]) => is_number(count),
        ("head", [count]) => is_count(count),
        ("head" | "cat", []) | ("cd" | "echo", _) => true,
        _ => false,
    }
}

/// Whether redaction finds each secret of `file` from its own line alone.
pub(super) fn is_redacted_by_line(file: &SecretFile, secrets: &Secrets) -> bool {
    let Ok(text) = read_regular(&file.path, MAX_FILE_BYTES) else {
        return false;
    };
    let spans = secret_spans(&file.path, &text);
    let is_found = |span: &Range<usize>| {
        let before = text.get(..span.start).unwrap_or_default();
        let start = memchr::memrchr(b'\n', before).map_or(0, |end| end + 1);
        let mut lines = text
            .get(start..)
            .unwrap_or_default()
            .split(|byte| *byte == b'\n');
        let found = secrets.find(lines.next().unwrap_or_default());
        found
            .iter()
            .any(|found| start + found.start <= span.start && start + found.end >= span.end)
    };
    !text.contains(&0) && *mask(&text, &spans) == *file.masked && spans.iter().all(is_found)
}
