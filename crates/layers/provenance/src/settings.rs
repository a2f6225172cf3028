//! The `[provenance]` section.

use std::collections::BTreeMap;

use serde::Deserialize;
use tollgate_sink::{Class, Role, Sink};

/// The `[provenance]` section, and what other sections add to it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    enabled: Option<bool>,
    always_allow: Vec<String>,
    /// Addresses, URLs and names that count as chosen in every session.
    pub allowed_destinations: Vec<String>,
    /// For each tool, the fields of its result that nobody else can write; `*` is all of it.
    pub trusted_results: BTreeMap<String, Vec<String>>,
    /// The hosts that the config names, each in full.
    #[serde(skip)]
    pub hosts: Vec<String>,
    /// The names of the nodes, whose tools are described by someone else.
    #[serde(skip)]
    pub nodes: Vec<String>,
}

impl Settings {
    /// Whether the guard is on.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    pub(crate) fn exempts(&self, tool: &str, sink: &Sink) -> bool {
        let lists = |name: &str| self.always_allow.iter().any(|entry| entry == name);
        let mut devices = sink
            .parts
            .iter()
            .filter(|part| sink.class == Class::Device && part.role == Role::Destination);
        sink.is_exempt || lists(tool) || devices.any(|part| part.value.as_str().is_some_and(lists))
    }

    pub(crate) fn is_of_node(&self, tool: &str) -> bool {
        let node = tool.split_once("__").map(|(node, _)| node);
        node.is_some_and(|node| self.nodes.iter().any(|name| name == node))
    }
}
