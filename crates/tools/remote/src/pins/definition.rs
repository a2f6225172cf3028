//! What a node says of one tool, in the form in which it is pinned and compared.

use rmcp::model::Tool;
use serde_json::{Value, json};
use tollgate_kernel::{Redactor, digest};
use tollgate_text::{Secrets, visible};

use crate::listing;

/// A tool's name, title, description, schemas and annotations.
#[derive(Debug, Clone)]
pub(crate) struct Definition {
    pub(crate) tool: String,
    /// Of the whole, before redaction. Neither spacing nor the order of keys changes it.
    pub(crate) digest: String,
    /// The parts as one object, redacted.
    pub(crate) json: String,
}

impl Definition {
    pub(crate) fn of(tool: &Tool, secrets: &Secrets) -> Self {
        let parts = listing::parts(tool);
        let mut sorted = parts.clone();
        sorted.sort_all_objects();
        Self {
            tool: tool.name.to_string(),
            digest: digest(sorted.to_string()),
            json: secrets.redact_json(&parts).to_string(),
        }
    }

    /// The tool as it was when this was made.
    pub(crate) fn to_tool(&self) -> Option<Tool> {
        listing::tool(&self.json)
    }

    /// A unified diff from `old`, with hidden characters spelled out.
    pub(crate) fn diff_from(&self, old: Option<&Self>) -> String {
        let (old, new) = (old.map(Self::lines).unwrap_or_default(), self.lines());
        if old == new {
            return "[only a secret changed]\n".into();
        }
        visible(&tollgate_diff::unified(&old, &new))
    }

    fn lines(&self) -> String {
        let mut parts = serde_json::from_str(&self.json).unwrap_or_else(|_| json!(self.json));
        parts.sort_all_objects();
        // A line for each of its own, so that one changed sentence of a long text stands out.
        if let Some(description) = parts.get_mut("description")
            && let Some(text) = description.as_str().filter(|text| text.contains('\n'))
        {
            *description = Value::from_iter(text.split('\n'));
        }
        format!("{parts:#}\n")
    }
}
