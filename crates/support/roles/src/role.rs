//! One `[roles.NAME]` section.

use serde::Deserialize;
use tollgate_kernel::Call;

use crate::Unasked;

/// What a role with paths has unless it names its tools.
const FILE_TOOLS: &str = "file_*";

/// What its members may use. It cannot lift a forbidden path, command or host.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Role {
    #[serde(skip)]
    pub(crate) name: String,
    #[serde(skip)]
    pub(crate) stand_in: Option<String>,
    /// Their identities, such as `telegram:5555`.
    pub members: Vec<String>,
    /// Names, or starts of names followed by `*`.
    pub tools: Option<Vec<String>>,
    /// The only files and folders that it may touch.
    pub paths: Option<Vec<String>>,
    /// In place of `autonomy.level`.
    pub autonomy: Option<String>,
    /// The calls that run whatever their risk.
    pub unasked: Vec<Unasked>,
    /// Goes into the system prompt.
    pub instructions: Option<String>,
    general_instructions: Option<bool>,
}

impl Role {
    /// The name of its section.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The full name of one of its keys, for a message.
    pub fn setting(&self, key: &str) -> String {
        format!("roles.{}.{key}", self.name)
    }

    /// Whether its members may call this tool at all.
    pub fn has_tool(&self, tool: &str) -> bool {
        match (&self.tools, &self.paths) {
            (Some(patterns), _) => patterns.iter().any(|pattern| Self::matches(pattern, tool)),
            (None, Some(_)) => Self::matches(FILE_TOOLS, tool),
            (None, None) => true,
        }
    }

    /// Whether an entry of `tools` stands for this tool.
    pub fn matches(pattern: &str, tool: &str) -> bool {
        match pattern.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => tool == pattern,
        }
    }

    /// Whether the call is one of those that it may make unasked.
    pub fn runs_unasked(&self, call: &Call) -> bool {
        self.unasked.iter().any(|entry| entry.covers(call))
    }

    /// Whether it may make the call unasked, and outside text had no say that matters: the entry
    /// gives each argument, unless `is_bounded` says that the config limits it in another way.
    pub fn settles(&self, call: &Call, is_bounded: impl Fn(&str) -> bool) -> bool {
        let mut entries = self.unasked.iter();
        entries.any(|entry| entry.settles(call, &is_bounded))
    }

    /// Whether the model gets the operator's standing instructions and the workspace's notes. They
    /// may be private, so a role that limits what can be read has them only if it says so.
    pub fn has_general_instructions(&self) -> bool {
        self.general_instructions
            .unwrap_or(self.tools.is_none() && self.paths.is_none())
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        let invalid = |cause: String, key| Err(format!("{cause} ({})", self.setting(key)));
        let is_plain = |letter: char| letter.is_alphanumeric() || "-_".contains(letter);
        if self.name.is_empty() || self.name.len() > 64 || !self.name.chars().all(is_plain) {
            return Err(format!(
                "{:?} cannot name a role; use up to 64 letters, digits, - and _",
                self.name
            ));
        }
        for pattern in self.tools.iter().flatten() {
            if pattern.strip_suffix('*').unwrap_or(pattern).contains('*') {
                return invalid(format!("{pattern:?} may have a * only at its end"), "tools");
            }
        }
        for path in self.paths.iter().flatten() {
            if path.is_empty() || path.contains(['*', '?']) {
                let cause = format!("{path:?} must name one file or folder, with no pattern");
                return invalid(cause, "paths");
            }
        }
        for Unasked { tool, .. } in &self.unasked {
            if tool.contains('*') {
                return invalid(format!("{tool:?} must name one tool exactly"), "unasked");
            }
            if !self.has_tool(tool) {
                let cause = format!("{tool:?} is to run unasked, so add it to the role's tools");
                return invalid(cause, "tools");
            }
        }
        Ok(())
    }
}
