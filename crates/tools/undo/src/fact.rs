//! The fact `changed` of a call's result.

use serde_json::{Map, Value, json};

use crate::api::is_in_git;
use crate::history;
use crate::record::Entered;
use crate::tree::{Change, Entry, shown};

/// The most files that one call's record names.
const MAX_LISTED: usize = 200;

pub(crate) fn of(entered: &Entered) -> Value {
    after(None, entered)
}

/// The same, with what an `earlier` fact that nobody has seen says of other files.
pub(crate) fn after(earlier: Option<Value>, entered: &Entered) -> Value {
    let (in_git, files): (Vec<_>, Vec<_>) = history::files(&entered.changes)
        .into_iter()
        .partition(|file| is_in_git(&file.path));
    let field = |name: &str| earlier.as_ref()?.get(name);
    let count = |name: &str| field(name).and_then(Value::as_u64).unwrap_or(0);
    let is_restated = |old: &Value| {
        let path = old.get("path").and_then(Value::as_str);
        files.iter().any(|file| Some(file.path.as_str()) == path)
    };
    let older = field("files")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let older = older.filter(|old| !is_restated(old)).cloned();
    let mut all = files.iter().map(|file| json!(file)).chain(older);
    let listed: Vec<Value> = all.by_ref().take(MAX_LISTED).collect();
    let left_out: Vec<_> = entered.left_out.iter().take(MAX_LISTED).collect();
    json!({
        "checkpoint": entered.id,
        "files": listed,
        "versions": versions(&entered.own_changes),
        "more": all.count() as u64 + count("more"),
        "git": in_git.len() as u64 + count("git"),
        "left_out": left_out,
    })
}

/// The start of each file's hash before and after the call, by which a later change back is known.
fn versions(changes: &[Change]) -> Map<String, Value> {
    let version =
        |entry: Option<Entry>| entry.map(|entry| format!("{:.12}", hex::encode(entry.hash)));
    let named = changes.iter().map(|change| (shown(&change.path), change));
    let listed = named.filter(|(path, _)| !is_in_git(path)).take(MAX_LISTED);
    listed
        .map(|(path, change)| (path, json!([version(change.old), version(change.new)])))
        .collect()
}
