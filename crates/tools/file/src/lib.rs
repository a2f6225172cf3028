//! The file tools. Layer 3 judges their paths, and they open exactly what it judged.

mod change;
mod edit;
mod list;
mod place;
mod read;
mod request;
mod search;
mod walk;

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_kernel::{Action, Call, Cancel, Error, Output, Permit, Plan, Risk, Spec, Toolset};
use tollgate_paths::{Rules, path_effect};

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
    max_output: usize,
    max_edit: usize,
}

impl FileTools {
    /// The tools, under the same rules as layer 3.
    pub fn new(settings: &Settings, rules: Arc<Rules>) -> Self {
        let max_output = settings.max_output_bytes.map_or(64 << 10, NonZeroUsize::get);
        Self { rules, max_output, max_edit: settings.max_edit_bytes.map_or(4 << 20, NonZeroUsize::get) }
    }
}

impl Toolset for FileTools {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        request::specs()
    }

    fn owns(&self, tool: &str) -> bool {
        matches!(tool.strip_prefix("file_"), Some("read" | "list" | "search" | "write" | "edit" | "delete"))
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let request = Request::parse(call)?;
        let (action, path) = request.target();
        let effects = vec![path_effect(action, path)];
        Ok(if action == Action::Read {
            Plan::new(Risk::Low, effects)
        } else {
            Plan::new(Risk::Medium, effects).own_words()
        })
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let request = Request::parse(call).ok()?;
        let (action, name) = request.target();
        let path = self.rules.check_effect(&path_effect(action, name)).ok()?;
        let shown = path.strip_prefix(self.rules.root()).unwrap_or(&path).to_string_lossy();
        match &request {
            Request::Write(args) => Some(change::preview_write(&path, &shown, &args.content, self.max_edit)),
            Request::Edit(args) => change::preview_edit(&path, &shown, args, self.max_edit).ok(),
            Request::Delete(_) => Some(format!("delete {shown:?}")),
            _ => None,
        }
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let request = Request::parse(permit.call())?;
        let effect = permit.effects().first().ok_or_else(|| Error::new("the permit names no path"))?;
        let (path, name) = (self.rules.check_effect(effect)?, &effect.target);
        let (verb, done) = match &request {
            Request::Read(args) => ("read", read::read(&path, args, self.max_output, permit.secrets(), cancel)),
            Request::List(_) => ("list", list::list(&path, &self.rules, self.max_output, cancel)),
            Request::Search(args) => {
                ("search", search::search(&path, &args.pattern, &self.rules, self.max_output, cancel))
            }
            Request::Write(args) => ("write", change::write(&path, args)),
            Request::Edit(args) => ("edit", change::edit(&path, args, self.max_edit)),
            Request::Delete(_) => ("delete", change::delete(&path, name, self.rules.root())),
        };
        done.map(Output::new).map_err(|error| {
            cancel.check().err().unwrap_or_else(|| Error::new(format!("cannot {verb} {name:?}: {error}")))
        })
    }
}
