//! The `[shell]` section.

use serde::Deserialize;
use tollgate_kernel::Error;

use crate::entry::Entry;

#[rustfmt::skip]
const FORBIDDEN: &[&str] = &[
    "rm", "curl", "wget",
    "sudo", "su", "doas", "pkexec", "run0", "runuser",
    "shutdown", "reboot", "halt", "poweroff", "init", "telinit", "kexec",
    "systemctl poweroff", "systemctl reboot", "systemctl halt", "systemctl kexec",
];

/// The `[shell]` section.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Unset, the everyday programs.
    pub(crate) allowed_commands: Option<Vec<String>>,
    also_allowed: Vec<String>,
    /// Forbidden as well as the defaults.
    forbidden_commands: Vec<String>,
    /// The defaults that are not forbidden after all.
    lift_forbidden: Vec<String>,
    pub(crate) unlisted_commands: Unlisted,
    /// How long a command may run.
    pub timeout_secs: u64,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unlisted {
    Allow,
    Ask,
    Block,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allowed_commands: None,
            also_allowed: Vec::new(),
            forbidden_commands: Vec::new(),
            lift_forbidden: Vec::new(),
            unlisted_commands: Unlisted::Ask,
            timeout_secs: 120,
        }
    }
}

impl Settings {
    /// The entries of both lists of allowed commands.
    pub(crate) fn allowed(&self) -> Result<Vec<Entry>, Error> {
        let listed = self.allowed_commands.as_deref().unwrap_or_default();
        let mut entries = Entry::list(listed, "allowed_commands")?;
        entries.extend(Entry::list(&self.also_allowed, "also_allowed")?);
        Ok(entries)
    }

    /// The defaults that are not lifted, and the user's own entries.
    pub(crate) fn forbidden(&self) -> Result<Vec<Entry>, Error> {
        let mut entries: Vec<String> = FORBIDDEN.iter().map(|&default| default.into()).collect();
        for lifted in Entry::list(&self.lift_forbidden, "lift_forbidden")? {
            let lifted = lifted.to_string();
            if !FORBIDDEN.contains(&lifted.as_str()) {
                let defaults = FORBIDDEN.join(", ");
                return Err(Error::new(format!(
                    "cannot lift {lifted:?} (shell.lift_forbidden): it is not one of the \
                     defaults, which are {defaults}"
                )));
            }
            entries.retain(|default| *default != lifted);
        }
        entries.extend_from_slice(&self.forbidden_commands);
        Entry::list(&entries, "forbidden_commands")
    }

    /// Whether an entry is forbidden only by default, so that `lift_forbidden` would take it away.
    pub(crate) fn can_lift(&self, entry: &str) -> bool {
        FORBIDDEN.contains(&entry) && !self.forbidden_commands.iter().any(|own| own == entry)
    }
}
