//! The tools' arguments, and how a model is told about them.

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_kernel::{Action, Call, Error, Spec};
use tollgate_schema::schema_of;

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
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct List {
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Search {
    pub(crate) pattern: String,
    path: Option<String>,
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
    pub(crate) old: String,
    pub(crate) new: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Delete {
    path: String,
}

impl Request {
    pub(crate) fn parse(call: &Call) -> Result<Self, Error> {
        match call.tool.as_str() {
            "file_read" => call.parse().map(Self::Read),
            "file_list" => call.parse().map(Self::List),
            "file_search" => call.parse().map(Self::Search),
            "file_write" => call.parse().map(Self::Write),
            "file_edit" => call.parse().map(Self::Edit),
            "file_delete" => call.parse().map(Self::Delete),
            other => Err(Error::new(format!("{other:?} is not a file tool"))),
        }
    }

    /// What it would do, and to which path.
    pub(crate) fn target(&self) -> (Action, &str) {
        match self {
            Self::Read(Read { path, .. }) => (Action::Read, path),
            Self::List(List { path }) | Self::Search(Search { path, .. }) => {
                (Action::Read, path.as_deref().unwrap_or("."))
            }
            Self::Write(Write { path, .. }) | Self::Edit(Edit { path, .. }) => {
                (Action::Write, path)
            }
            Self::Delete(Delete { path }) => (Action::Delete, path),
        }
    }
}

pub(crate) fn specs() -> Vec<Spec> {
    vec![
        Spec::new(
            "file_read",
            "Read a text file, or limit lines from line number offset.",
            schema_of::<Read>(),
        )
        .read_only(),
        Spec::new("file_list", "List a folder.", schema_of::<List>()).read_only(),
        Spec::new(
            "file_search",
            "Find the lines that match a regex, in a folder or file.",
            schema_of::<Search>(),
        )
        .read_only(),
        Spec::new(
            "file_write",
            "Create or replace a file. Makes missing folders.",
            schema_of::<Write>(),
        )
        .idempotent(),
        Spec::new(
            "file_edit",
            "Replace old, which must occur once in the file, by new.",
            schema_of::<Edit>(),
        ),
        Spec::new(
            "file_delete",
            "Delete a file or an empty folder.",
            schema_of::<Delete>(),
        ),
    ]
}
