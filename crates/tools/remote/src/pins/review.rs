//! All of a node's changes, for the operator to read and accept outside any call.

use rmcp::model::Tool;
use tollgate_kernel::{Error, digest};

use super::{Change, Definition, Pinned};

/// How a node's tool list differs from its pins.
pub struct Review<'a> {
    pinned: &'a Pinned,
    is_pinned: bool,
    changes: Vec<Change>,
    /// What accepting would pin.
    definitions: Vec<Definition>,
}

impl<'a> Review<'a> {
    pub(crate) fn new(pinned: &'a Pinned, tools: &[Tool]) -> Result<Self, Error> {
        let mut changes = Vec::new();
        for tool in tools {
            changes.extend(pinned.compare(tool)?);
        }
        Ok(Self {
            pinned,
            is_pinned: pinned.pins.has(&pinned.node)?,
            changes,
            definitions: pinned.definitions(tools),
        })
    }

    /// False until the node's first use.
    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    /// The tools that are changed or new, whether or not they are allowed.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// Names this very list, so that a person can accept what they read and nothing later.
    pub fn id(&self) -> String {
        let mut digests = Vec::from_iter(self.definitions.iter().map(|it| it.digest.as_str()));
        digests.sort_unstable();
        format!("{:.32}", digest(digests.concat()))
    }

    /// Pins the list as it was read.
    pub fn accept(&self) -> Result<(), Error> {
        let Pinned { pins, node, .. } = self.pinned;
        pins.replace(node, &self.definitions)
    }
}
