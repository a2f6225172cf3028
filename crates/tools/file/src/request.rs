//! The tools' arguments, and how a model is told about them.

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_kernel::{Action, Call, Error, Spec};
use tollgate_schema::schema_of;

/// Each edit masks the whole file again.
const MAX_EDITS: usize = 100;

pub(crate) enum Request {
    Read(Read),
    List(List),
    Search(Search),
    Write(Write),
    Edit(Edit),
    Delete(Delete),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Read {
    path: String,
    // The first line, from 1. A doc comment here would be sent to the model.
    pub(crate) offset: Option<u64>,
    pub(crate) limit: Option<std::num::NonZeroU64>,
    pub(crate) line_numbers: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    path: Option<String>,
    #[serde(alias = "pattern")]
    pub(crate) glob: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub(crate) pattern: String,
    path: Option<String>,
    #[serde(alias = "include")]
    pub(crate) glob: Option<String>,
    #[serde(alias = "context_lines")]
    pub(crate) context: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Write {
    pub(crate) path: String,
    pub(crate) content: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub(crate) path: String,
    #[serde(alias = "old_string")]
    old: Option<String>,
    #[serde(alias = "new_string")]
    new: Option<String>,
    replace_all: Option<bool>,
    edits: Option<Vec<Replacement>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Replacement {
    #[serde(alias = "old_string")]
    pub(crate) old: String,
    #[serde(alias = "new_string")]
    pub(crate) new: String,
    pub(crate) replace_all: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delete {
    pub(crate) path: String,
    // Models send it out of habit, so it is understood, though it is not worth offering.
    #[schemars(skip)]
    pub(crate) recursive: Option<bool>,
}

impl Request {
    pub(crate) fn parse(call: &Call) -> Result<Self, Error> {
        match call.tool.as_str() {
            "file_read" => call.parse().map(Self::Read),
            "file_list" => call.parse().map(Self::List),
            "file_search" => call.parse().map(Self::Search),
            "file_write" => call.parse().map(Self::Write),
            "file_edit" => {
                let edit: Edit = call.parse()?;
                edit.replacements()?;
                Ok(Self::Edit(edit))
            }
            "file_delete" => call.parse().map(Self::Delete),
            other => Err(Error::new(format!("{other:?} is not a file tool"))),
        }
    }

    /// What it would do, and to which path.
    pub(crate) fn target(&self) -> (Action, &str) {
        match self {
            Self::Read(Read { path, .. }) => (Action::Read, path),
            Self::List(List { path, .. }) | Self::Search(Search { path, .. }) => {
                (Action::Read, path.as_deref().unwrap_or("."))
            }
            Self::Write(Write { path, .. }) | Self::Edit(Edit { path, .. }) => {
                (Action::Write, path)
            }
            Self::Delete(Delete { path, .. }) => (Action::Delete, path),
        }
    }
}

impl Edit {
    /// What to replace, in order.
    pub(crate) fn replacements(&self) -> Result<Vec<Replacement>, Error> {
        let bad = |cause: &str| Error::new(format!("bad arguments for file_edit: {cause}"));
        // Some models fill in every argument, with an empty value for those that they do not mean.
        let is_blank = |text: &Option<String>| text.as_deref().is_none_or(str::is_empty);
        let mut edits = self.edits.clone().unwrap_or_default();
        if edits.is_empty() {
            let (Some(old), Some(new)) = (self.old.clone(), self.new.clone()) else {
                return Err(bad("give both old and new, or else edits"));
            };
            edits.push(Replacement {
                old,
                new,
                replace_all: None,
            });
        } else if !is_blank(&self.old) || !is_blank(&self.new) {
            return Err(bad("give old and new, or edits, but not both"));
        }
        if edits.len() > MAX_EDITS {
            return Err(bad(&format!("give at most {MAX_EDITS} edits in one call")));
        }
        for edit in &mut edits {
            edit.replace_all = edit.replace_all.or(self.replace_all);
        }
        Ok(edits)
    }
}

pub(crate) fn specs() -> Vec<Spec> {
    let mut write = Spec::new(
        "file_write",
        "Create or replace a file. Makes missing folders.",
        schema_of::<Write>(),
    );
    write.idempotent = true;
    vec![
        Spec::new(
            "file_read",
            "Read a text file or image, or limit lines from line number offset.",
            schema_of::<Read>(),
        )
        .read_only(),
        Spec::new(
            "file_list",
            "List a folder, or the files under it that match a glob.",
            schema_of::<List>(),
        )
        .read_only(),
        Spec::new(
            "file_search",
            "Find the lines that match a regex, in a folder or file.",
            schema_of::<Search>(),
        )
        .read_only(),
        write,
        Spec::new(
            "file_edit",
            "Replace old by new; it must occur once, unless replace_all. Or give edits: \
             all or none.",
            schema_of::<Edit>(),
        ),
        Spec::new(
            "file_delete",
            "Delete a file, or a folder with all in it.",
            schema_of::<Delete>(),
        ),
    ]
}
