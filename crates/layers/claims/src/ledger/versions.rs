//! A file's text, as each call has shown it or left it.

use serde_json::Value;
use tollgate_kernel::{Record, Session};

use super::text_argument;
use crate::text::file_name;

/// A file's text at one time.
pub(crate) struct Version {
    /// The number of the first line of `text`.
    pub(crate) first: usize,
    pub(crate) text: String,
    pub(crate) is_whole: bool,
    /// The numbers of the first and last line of each edit that led to it. `None` after a write.
    pub(crate) edited: Option<Vec<(usize, usize)>>,
}

/// Oldest first.
pub(crate) fn versions(session: &Session, file: &str) -> Vec<Version> {
    let mut versions: Vec<Version> = Vec::new();
    for record in session.records().filter(|record| record.ok()) {
        if path_of(record).is_none_or(|path| file_name(path) != file_name(file)) {
            continue;
        }
        let version = match text_argument(record, "content") {
            Some(text) => Some(written(text)),
            None if record.changes() => versions.last().and_then(|last| edited(record, last)),
            None => read(record),
        };
        versions.extend(version);
    }
    versions
}

fn path_of(record: &Record) -> Option<&str> {
    let printed = text_argument(record, "command").and_then(|line| line.strip_prefix("cat "));
    text_argument(record, "path").or(printed.filter(|path| !path.contains([' ', '|'])))
}

fn written(text: &str) -> Version {
    Version {
        first: 1,
        text: text.into(),
        is_whole: true,
        edited: None,
    }
}

fn edited(record: &Record, last: &Version) -> Option<Version> {
    let edits = record.args.get("edits").and_then(Value::as_array);
    let mut text = last.text.clone();
    let mut places = Some(Vec::new());
    for edit in edits.map_or(std::slice::from_ref(&record.args), Vec::as_slice) {
        let field = |name: &str| edit.get(name).or(edit.get(format!("{name}_string")));
        let (old, new) = (field("old")?.as_str()?, field("new")?.as_str()?);
        match (text.split_once(old), &mut places) {
            (Some((before, after)), Some(places)) if !after.contains(old) => {
                let start = last.first + before.matches('\n').count();
                places.push((start, start + old.lines().count().max(new.lines().count())));
            }
            _ => places = None,
        }
        text = text.replacen(old, new, 1);
    }
    Some(Version {
        text,
        edited: places,
        ..*last
    })
}

fn read(record: &Record) -> Option<Version> {
    // After a cut, and in the matches of a search, the numbers of the lines are not known.
    if record.value.contains(" bytes left out: ") || record.args.get("pattern").is_some() {
        return None;
    }
    let offset = record.args.get("offset").and_then(Value::as_u64);
    let first = usize::try_from(offset.unwrap_or(1).clamp(1, u32::MAX.into())).ok()?;
    let lines: Vec<&str> = record.value.lines().map(without_number).collect();
    Some(Version {
        first,
        text: lines.join("\n"),
        is_whole: first == 1 && record.args.get("limit").is_none(),
        edited: Some(Vec::new()),
    })
}

/// Other agents show each line after its number.
fn without_number(line: &str) -> &str {
    match line.split_once(['\t', '→']) {
        Some((number, rest)) if number.trim().parse::<usize>().is_ok() => rest,
        _ => line,
    }
}
