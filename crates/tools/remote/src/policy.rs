//! The node command policy.

use std::collections::BTreeSet;

/// Which of a node's commands may be called: (defaults + allow − deny), and only those that the
/// node declared.
#[derive(Debug, Clone)]
pub struct Policy {
    allowlist: BTreeSet<String>,
    deny: BTreeSet<String>,
}

/// The condition that a command failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// It is in `deny_commands`.
    Denied,
    /// It is neither a default of the platform nor in `allow_commands`.
    NotAllowlisted,
    /// It is not in the node's tool list.
    NotDeclared,
}

impl Policy {
    /// The policy for a platform's defaults, `allow_commands` and `deny_commands`.
    pub fn new(
        defaults: &BTreeSet<String>,
        allow: &BTreeSet<String>,
        deny: &BTreeSet<String>,
    ) -> Self {
        Self {
            allowlist: &(defaults | allow) - deny,
            deny: deny.clone(),
        }
    }

    /// The effective allowlist.
    pub fn allowlist(&self) -> &BTreeSet<String> {
        &self.allowlist
    }

    /// Judges one command. `declared` is asked last, since it may have to start the node.
    pub fn judge(&self, command: &str, declared: impl FnOnce() -> bool) -> Result<(), Refusal> {
        if self.deny.contains(command) {
            Err(Refusal::Denied)
        } else if !self.allowlist.contains(command) {
            Err(Refusal::NotAllowlisted)
        } else if !declared() {
            Err(Refusal::NotDeclared)
        } else {
            Ok(())
        }
    }
}
