//! The files that have changed since a run.

use std::collections::BTreeMap;

use serde_json::Value;
use tollgate_kernel::{Action, Record};
use tollgate_shell_syntax::Analysis;

use crate::ledger::{changed_paths, text_argument};
use crate::text::{List, file_name, listed};

/// What a test is not expected to read: prose, and what running leaves behind.
const INERT: List = "md rst adoc log pyc o coverage changelog license readme";

/// Takes calls from the latest back, and holds what they changed together.
#[derive(Default)]
pub(super) struct Changes {
    /// The version of each file before the earliest call that changed it, and after the latest,
    /// where that is known.
    files: BTreeMap<String, (Option<Value>, Option<Value>)>,
    /// Whether a command ran of which it is not known what it changed.
    pub(super) is_incomplete: bool,
}

impl Changes {
    pub(super) fn add(&mut self, record: &Record) {
        if let Some(fact) = record.facts.get("changed") {
            for path in changed_paths(record) {
                let version = |which| fact.get("versions")?.get(path)?.get(which).cloned();
                self.add_file(path, version(0).zip(version(1)));
            }
        } else if record.has_output() && record.changes() {
            // With no checkpoint, the call's own word on what it writes has to do.
            let paths = record
                .effects
                .iter()
                .filter(|effect| effect.kind.name == "path");
            for effect in paths.filter(|effect| effect.changes() && record.ok()) {
                self.add_file(&effect.target, None);
            }
            if let Some(line) = text_argument(record, "command") {
                self.is_incomplete = true;
                let paths = Analysis::parse(line).paths;
                let is_known = |named: &&tollgate_shell_syntax::Named| {
                    named.certainty == tollgate_shell_syntax::Certainty::Known
                };
                for named in paths.iter().filter(is_known).filter(|named| {
                    named.action != Action::Read
                        && file_name(&named.path).contains('.')
                        && !named.path.starts_with("/tmp")
                        && named.path != "."
                }) {
                    self.add_file(&named.path, None);
                }
            }
        }
    }

    /// The files that differ now, so not one that was changed and changed back.
    pub(super) fn files(&self) -> Vec<String> {
        let differing = self
            .files
            .iter()
            .filter(|(_, (old, new))| old.is_none() || old != new);
        differing.map(|(path, _)| path.clone()).collect()
    }

    fn add_file(&mut self, path: &str, versions: Option<(Value, Value)>) {
        let (old, new) = versions.unzip();
        let (earliest, _) = self.files.entry(path.into()).or_insert((None, new));
        *earliest = old;
    }
}

/// Whether a change to this file could change what the tests or the build find.
pub(super) fn matters(path: &str) -> bool {
    let ending = file_name(path).rsplit('.').next().unwrap_or_default();
    !listed(INERT, &ending.to_lowercase()) && !path.contains("_cache/")
}
