//! The file tools. Layer 3 judges their paths, and they open exactly what it judged.

mod attributes;
mod change;
mod document;
mod edit;
mod glob;
mod list;
mod marks;
mod masked;
mod masking;
mod nearest;
mod place;
mod read;
mod request;
mod search;
mod snapshot;
mod text;
mod tree;
mod walk;

use std::hash::RandomState;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_kernel::{Action, Call, Cancel, Error, Output, Permit, Plan, Risk, Spec, Toolset};
use tollgate_paths::{Rules, path_effect};
use tollgate_secrets::Scanner;
use tollgate_text::Secrets;

use crate::change::Change;
use crate::masking::Masking;
use crate::request::Request;

/// The `[files]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    max_output_bytes: Option<NonZeroUsize>,
    max_edit_bytes: Option<NonZeroUsize>,
}

/// `file_read`, `file_list`, `file_search`, `file_write`, `file_edit` and `file_delete`.
pub struct FileTools {
    rules: Arc<Rules>,
    scanner: Arc<Scanner>,
    secrets: Secrets,
    /// Keys the version in a preview, so that nobody can test a guess at a file's text against it.
    version_key: RandomState,
    max_output: usize,
    max_edit: usize,
}

impl FileTools {
    /// The tools, under the same rules as layer 3.
    pub fn new(
        settings: &Settings,
        rules: Arc<Rules>,
        scanner: Arc<Scanner>,
        secrets: Secrets,
    ) -> Self {
        let max_output = settings
            .max_output_bytes
            .map_or(64 << 10, NonZeroUsize::get);
        let max_edit = settings.max_edit_bytes.map_or(4 << 20, NonZeroUsize::get);
        Self {
            rules,
            scanner,
            secrets,
            version_key: RandomState::new(),
            max_output,
            max_edit,
        }
    }

    /// `path` is what `name`, as the call spells it, resolves to.
    fn masking<'a>(&'a self, name: &str, path: &Path, secrets: &'a Secrets) -> Masking<'a> {
        let mut masking = Masking::new(self.rules.root(), secrets, self.scanner.secret_names());
        if let Ok(name) = self.rules.expand(name) {
            masking.add_name(name, path);
        }
        masking
    }

    fn change<'a>(&'a self, path: &'a Path, masking: &'a Masking<'a>) -> Change<'a> {
        Change {
            path,
            rules: &self.rules,
            masking,
            version_key: &self.version_key,
            max_bytes: self.max_edit,
        }
    }
}

impl Toolset for FileTools {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        request::specs()
    }

    fn owns(&self, tool: &str) -> bool {
        matches!(
            tool.strip_prefix("file_"),
            Some("read" | "list" | "search" | "write" | "edit" | "delete")
        )
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let request = Request::parse(call)?;
        let (action, path) = request.target();
        let effects = vec![path_effect(action, path)];
        Ok(match request {
            Request::Read(_) | Request::List(_) | Request::Search(_) => {
                Plan::new(Risk::Low, effects)
            }
            // An edit that does not match quotes the file.
            Request::Edit(_) => Plan::new(Risk::Medium, effects),
            Request::Write(_) | Request::Delete(_) => Plan::new(Risk::Medium, effects).own_words(),
        })
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let request = Request::parse(call).ok()?;
        let (action, name) = request.target();
        if action == Action::Read {
            return None;
        }
        let preview = self
            .rules
            .check_effect(&path_effect(action, name))
            .and_then(|path| {
                let masking = self.masking(name, &path, &self.secrets);
                self.change(&path, &masking)
                    .preview(&request)
                    .map_err(|error| Error::new(error.to_string()))
            });
        // With no preview, the approval would hold for whatever lies there later.
        Some(preview.unwrap_or_else(|error| format!("{}{error}", change::WILL_FAIL)))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let request = Request::parse(permit.call())?;
        let effect = permit
            .effects()
            .first()
            .ok_or_else(|| Error::new("the permit names no path"))?;
        let path = self.rules.check_effect(effect)?;
        let name = &effect.target;
        let masking = self.masking(name, &path, &self.secrets);
        let change = self.change(&path, &masking);
        let shown = permit.shown();
        let (verb, done) = match &request {
            Request::Read(args) => (
                "read",
                read::read(&path, args, self.max_output, &masking, cancel),
            ),
            Request::List(args) => (
                "list",
                list::list(&path, args, &self.rules, self.max_output, cancel).map(Output::new),
            ),
            Request::Search(args) => (
                "search",
                search::search(&path, args, &self.rules, self.max_output, &masking, cancel)
                    .map(Output::new),
            ),
            Request::Write(args) => ("write", change.write(args, shown, cancel).map(Output::new)),
            Request::Edit(args) => ("edit", change.edit(args, shown, cancel).map(Output::new)),
            Request::Delete(args) => (
                "delete",
                change.delete(args, shown, cancel).map(Output::new),
            ),
        };
        match done {
            Ok(output) => Ok(output),
            Err(error) => {
                cancel.check()?;
                Err(Error::new(format!("cannot {verb} {name:?}: {error}")))
            }
        }
    }
}
