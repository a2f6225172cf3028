//! `tollgate init --import FILE`: adds an MCP host's servers to the config, as nodes.
#![cfg(feature = "remote")]

mod list;
mod node;
mod values;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use node::Node;
use serde_json::{Value, json};
use tollgate_kernel::Error;
use tollgate_text::visible_line;

use crate::settings::Settings;
use crate::text_file::read_text;

const NEXT_STEPS: &str = "No tool of a new node is allowed yet. `tollgate doctor` starts each node \
    and lists its tools; name those that you want in its allow_commands. A node's sandbox opens \
    only what its command names: give it the rest in allowed_hosts, read_paths and write_paths.";

/// A host's servers, as the config will have them.
pub(super) struct Import {
    nodes: Vec<Node>,
}

impl Import {
    /// Reads the host's `file`, and leaves out what `config` has already. Nothing is written.
    pub(super) fn prepare(file: &Path, config: Option<&Path>) -> Result<Self, Error> {
        let servers = list::read(file)?;
        let mut import = Self {
            nodes: node::convert(&servers),
        };
        let mut text = String::new();
        if let Some(config) = config {
            text = read_text(config, "the config")?;
            import.leave_out_existing(&Settings::load(Some(config))?, &text);
        }
        Settings::parse(&(text + &import.sections())).map_err(|error| {
            Error::new(format!(
                "the config would not load with these nodes after it, so it was left as it is: \
                {error}"
            ))
        })?;
        Ok(import)
    }

    /// Only appends, so that the file keeps its comments, its owner and its links.
    pub(super) fn append_to(&self, config: &Path) -> Result<(), Error> {
        let mut sections = self.sections();
        if sections.is_empty() {
            return Ok(());
        }
        let text = read_text(config, "the config")?;
        if !text.is_empty() && !text.ends_with('\n') {
            sections.insert(0, '\n');
        }
        if text.contains("\r\n") {
            sections = sections.replace('\n', "\r\n");
        }
        let appended = File::options().append(true).open(config);
        let appended = appended.and_then(|mut file| {
            let length = file.metadata()?.len();
            let written = file.write_all(sections.as_bytes());
            written.inspect_err(|_| _ = file.set_len(length))
        });
        appended.map_err(|error| Error::new(format!("cannot write {config:?}: {error}")))
    }

    pub(super) fn describe(&self, config: &Path) -> String {
        let mut lines = Vec::new();
        for node in &self.nodes {
            lines.push(match node.status() {
                "added" => format!("Added [nodes.{}].", node.name),
                "unfinished" => format!("Added [nodes.{}], commented out.", node.name),
                _ => format!("Left out {}.", node.name),
            });
            let notes = node.notes.iter();
            lines.extend(notes.map(|note| format!("  {}", visible_line(note))));
        }
        if self.sections().is_empty() {
            lines.push(format!("Nothing was added to {}.", config.display()));
        } else {
            lines.push(format!("They are at the end of {}.", config.display()));
            lines.push(NEXT_STEPS.into());
        }
        lines.join("\n")
    }

    pub(super) fn to_json(&self) -> Value {
        let entry =
            |it: &Node| json!({ "name": it.name, "status": it.status(), "notes": it.notes });
        self.nodes.iter().map(entry).collect()
    }

    fn leave_out_existing(&mut self, settings: &Settings, text: &str) {
        for node in &mut self.nodes {
            let heading = format!("# [nodes.{}]", node.name);
            if settings.sections.nodes.names().any(|it| it == node.name)
                || text.lines().any(|line| line == heading)
            {
                node.leave_out("The config has a section of that name, which stays as it is.");
            }
        }
    }

    fn sections(&self) -> String {
        self.nodes.iter().map(Node::section).collect()
    }
}
