//! A call as the editor shows it: its kind, its files, and how it ended.

use std::path::{Path, PathBuf};

use tollgate_kernel::{Action, Effect, Kind, Record};
use tollgate_text::visible_line;

use crate::acp;
use crate::markdown::code_block;

/// The most that is shown of a call's output. Its end is kept.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

/// A model may use one id again after a compaction, but a record's number is never repeated.
pub(crate) fn id(record: &Record) -> acp::ToolCallId {
    acp::ToolCallId::new(format!("call-{}", record.seq))
}

/// A call that has just entered the cascade.
pub(crate) fn describe(record: &Record, root: &Path) -> acp::ToolCall {
    let locations = paths(record, root).map(acp::ToolCallLocation::new);
    acp::ToolCall::new(id(record), title(&tollgate_report::title(record)))
        .kind(kind(record))
        .locations(locations.collect())
        .raw_input(record.args.clone())
}

/// Some editors draw a title as Markdown, in which `![` would start a picture.
pub(crate) fn title(text: &str) -> String {
    visible_line(text).replace("![", "!\\[")
}

/// The file that a file tool writes. No other tool's preview is a diff.
pub(crate) fn written_file(record: &Record, root: &Path) -> Option<PathBuf> {
    (kind(record) == acp::ToolKind::Edit).then(|| paths(record, root).next())?
}

pub(crate) fn status(succeeded: bool) -> acp::ToolCallStatus {
    if succeeded {
        acp::ToolCallStatus::Completed
    } else {
        acp::ToolCallStatus::Failed
    }
}

/// What an ended call gave, or why it gave nothing.
pub(crate) fn outcome(record: &Record) -> Vec<acp::ToolCallContent> {
    let stderr = record.exit.as_ref().map(|exit| exit.stderr.as_str());
    let error = record.error();
    let texts = [Some(record.value.as_str()), stderr, error.as_deref()];
    let texts = texts.into_iter().flatten().filter(|text| !text.is_empty());
    texts.map(output).collect()
}

pub(crate) fn output(text: &str) -> acp::ToolCallContent {
    let end = end_of(text);
    let block = code_block("text", end);
    match text.len() - end.len() {
        0 => block.into(),
        left_out => format!("The first {left_out} bytes are not shown.\n\n{block}").into(),
    }
}

/// As much of the end of `text` as is shown.
pub(crate) fn end_of(text: &str) -> &str {
    let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT_BYTES));
    text.get(start..).unwrap_or_default()
}

fn kind(record: &Record) -> acp::ToolKind {
    if record.effects.iter().any(|it| it.kind == Kind::PROCESS) {
        return acp::ToolKind::Execute;
    }
    let Some(effect) = record.effects.first() else {
        return acp::ToolKind::Other;
    };
    match (&*effect.kind.name, effect.action) {
        ("path", _) if record.tool == "file_search" => acp::ToolKind::Search,
        ("path" | "memory", Action::Read) => acp::ToolKind::Read,
        ("path", Action::Write) => acp::ToolKind::Edit,
        ("path", Action::Delete) => acp::ToolKind::Delete,
        ("host", _) => acp::ToolKind::Fetch,
        _ => acp::ToolKind::Other,
    }
}

/// The files of a file tool's call. An editor wants absolute paths.
fn paths<'a>(record: &'a Record, root: &'a Path) -> impl Iterator<Item = PathBuf> {
    let is_path = |effect: &&Effect| effect.kind.name == "path" && !effect.target.starts_with('~');
    let effects = record.effects.iter().take(1).filter(is_path);
    effects.map(|effect| root.join(&effect.target).components().collect())
}
