//! Why a layer asks or blocks, as data.

use serde::{Deserialize, Serialize};

/// One rule's objection to a call.
///
/// The runtime goes by `rule` and `subject`. It only ever shows the `message`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reason {
    /// The number of the layer that gave it. The engine fills this in.
    pub layer: u8,
    /// Whether the call must not run. Otherwise a person may approve it.
    pub blocks: bool,
    /// The rule's stable id, such as `shell.forbidden`.
    pub rule: String,
    /// The path, program, host or device that the rule objects to.
    pub subject: String,
    /// The setting that governs the rule, if one does.
    pub setting: Option<String>,
    /// The same in words, for a person or a model.
    pub message: String,
}

impl Reason {
    /// The call may run only if a person agrees.
    pub fn ask(rule: &str, subject: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            layer: 0,
            blocks: false,
            rule: rule.into(),
            subject: subject.into(),
            setting: None,
            message: message.into(),
        }
    }

    /// The call must not run.
    pub fn block(rule: &str, subject: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            blocks: true,
            ..Self::ask(rule, subject, message)
        }
    }

    /// Names the setting that governs the rule.
    pub fn with_setting(self, setting: impl Into<String>) -> Self {
        Self {
            setting: Some(setting.into()),
            ..self
        }
    }

    /// What stays the same however it is worded.
    pub(crate) fn key(&self) -> (&str, &str) {
        (&self.rule, &self.subject)
    }
}
