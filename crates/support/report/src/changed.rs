//! The files that a turn changed, from the facts that checkpoints add to its calls.

use std::collections::BTreeMap;

use serde_json::Value;
use tollgate_kernel::Record;

use crate::one_line;

const MAX_LINES: usize = 20;

/// A line for each file that these calls changed, with the lines added and removed.
pub fn changed_lines(calls: &[Record]) -> Vec<String> {
    let files = files(calls);
    let mut lines: Vec<String> = files
        .iter()
        .take(MAX_LINES)
        .map(|file| line(file))
        .collect();
    let has_any = |field: &str| {
        let mut counts = facts(calls).filter_map(|fact| fact.get(field)?.as_u64());
        counts.any(|count| count > 0)
    };
    if files.len() > MAX_LINES || has_any("more") {
        lines.push("changed: more files, which `tollgate changes` lists".into());
    }
    if has_any("git") {
        lines.push("changed: git's own files".into());
    }
    let causes = calls
        .iter()
        .filter_map(|call| call.facts.get("no_checkpoint")?.as_str());
    for cause in causes {
        let line = one_line(&format!("no checkpoint: {cause}"));
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

/// Each call states a file's change since the turn began, so the last word on it counts.
pub(crate) fn files(calls: &[Record]) -> Vec<&Value> {
    let listed = facts(calls)
        .filter_map(|fact| fact.get("files")?.as_array())
        .flatten();
    let mut latest = BTreeMap::new();
    for file in listed {
        latest.insert(text(file, "path"), file);
    }
    latest
        .into_values()
        .filter(|file| text(file, "change") != "restored")
        .collect()
}

fn facts(calls: &[Record]) -> impl Iterator<Item = &Value> {
    calls.iter().filter_map(|call| call.facts.get("changed"))
}

fn line(file: &Value) -> String {
    let line = one_line(&format!(
        "{}: {:.200}",
        text(file, "change"),
        text(file, "path")
    ));
    match file.get("added").zip(file.get("removed")) {
        Some((added, removed)) => format!("{line} (+{added} -{removed})"),
        None => line,
    }
}

fn text<'a>(file: &'a Value, field: &str) -> &'a str {
    file.get(field).and_then(Value::as_str).unwrap_or_default()
}
