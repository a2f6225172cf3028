//! The files that calls really changed, as their checkpoints found.

use std::collections::HashMap;

use serde_json::Value;
use tollgate_kernel::Record;

use super::Calls;

#[derive(Debug, Default)]
pub(crate) struct Changed {
    /// The calls whose list of changed files is whole.
    listed: Calls,
    /// The others, which matter where old calls share a bit.
    unlisted: Calls,
    /// Each file's or folder's name in a changed path, with and without its extension.
    names: HashMap<String, Calls>,
    /// The names of the folders that checkpoints do not look into.
    left_out: Vec<String>,
}

impl Changed {
    pub(super) fn add(&mut self, call: Calls, record: &Record) {
        let Some(fact) = record.facts.get("changed") else {
            self.unlisted |= call;
            return;
        };
        // A command may also write outside the workspace, where it names a path there.
        let command = super::text_argument(record, "command").unwrap_or_default();
        let mut words = command.split([' ', '>', '=', '"', '\'']);
        let reaches_out = words.any(|word| is_outside(word) && !word.starts_with("/dev/"));
        if fact.get("more").and_then(Value::as_u64) == Some(0) && !reaches_out {
            self.listed |= call;
        } else {
            self.unlisted |= call;
        }
        let paths = changed_paths(record);
        // A file tool that wrote through a link changed the file under that name too.
        let named = super::text_argument(record, "path").filter(|_| paths.clone().next().is_some());
        for name in paths.chain(named).flat_map(|path| path.split(['/', ' '])) {
            let stem = name.split('.').next().unwrap_or(name);
            for name in [name, stem] {
                *self.names.entry(name.to_lowercase()).or_default() |= call;
            }
        }
        let folders = fact.get("left_out").and_then(Value::as_array);
        let folders = folders.into_iter().flatten().filter_map(Value::as_str);
        self.left_out.extend(folders.map(last_name));
    }

    /// The calls that changed a file of this name.
    pub(crate) fn by(&self, path: &str) -> Calls {
        self.names.get(&last_name(path)).copied().unwrap_or(0)
    }

    /// The calls that are known not to have changed it.
    pub(crate) fn not_by(&self, path: &str) -> Calls {
        let is_unseen = |name: &str| name == ".git" || self.left_out.iter().any(|it| it == name);
        if is_outside(path) || path.contains('*') || path.to_lowercase().split('/').any(is_unseen) {
            return 0;
        }
        self.listed & !self.unlisted & !self.by(path)
    }
}

/// The paths that a call's checkpoint lists as changed.
pub(crate) fn changed_paths(record: &Record) -> impl Iterator<Item = &str> + Clone {
    let fact = record.facts.get("changed");
    let files = fact.and_then(|fact| fact.get("files")?.as_array());
    let files = files.into_iter().flatten();
    files.filter_map(|file| file.get("path")?.as_str())
}

fn is_outside(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.starts_with("..")
}

fn last_name(path: &str) -> String {
    path.rsplit(['/', ' '])
        .find(|name| !name.is_empty())
        .unwrap_or(path)
        .to_lowercase()
}
