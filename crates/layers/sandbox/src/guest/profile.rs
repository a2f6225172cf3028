//! The `[profiles.NAME]` sections. A node's section holds a profile too.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tollgate_kernel::Error;
use tollgate_proxy::AllowedHost;

use crate::Settings;

const MAX_NAME_BYTES: usize = 64;

/// The profiles, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct GuestProfiles(BTreeMap<String, GuestProfile>);

/// One program's own folders, hosts and variables.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GuestProfile {
    /// Written as `sandbox.read_paths` is.
    pub read_paths: Vec<String>,
    /// Written as `sandbox.write_paths` is.
    pub write_paths: Vec<String>,
    /// Written as `sandbox.allowed_hosts` is.
    pub allowed_hosts: Vec<String>,
    /// The names of variables to pass on.
    pub pass_env: Vec<String>,
    /// Variables to set.
    pub env: BTreeMap<String, String>,
    /// Whether it has a lasting home of its own, as it does by default.
    pub private_home: Option<bool>,
}

/// The profile that a sandbox is made for.
#[derive(Debug, Clone)]
pub(crate) struct Applied {
    /// Such as `profiles.codex` or `nodes.fs`.
    pub(crate) section: String,
    pub(crate) profile: GuestProfile,
    pub(crate) hosts: Vec<AllowedHost>,
    pub(crate) home: Option<PathBuf>,
    /// A node gets only its profile, and not the workspace.
    pub(crate) is_node: bool,
}

impl GuestProfiles {
    /// Adds the profile called `name` to `settings`. Its home lies under `state`.
    pub fn apply(&self, name: &str, settings: &mut Settings, state: &Path) -> Result<(), Error> {
        let Some(profile) = self.0.get(name) else {
            let known = Vec::from_iter(self.0.keys());
            return Err(Error::new(format!(
                "the config has no section [profiles.{name}]; its profiles are {known:?}"
            )));
        };
        let fits = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if name.is_empty() || name.len() > MAX_NAME_BYTES || !name.chars().all(fits) {
            return Err(Error::new(format!(
                "the profile name {name:?} must be 1 to {MAX_NAME_BYTES} letters, digits, - or _"
            )));
        }
        let section = format!("profiles.{name}");
        settings.profile = Some(Applied::new(section, profile.clone(), state)?);
        Ok(())
    }
}

impl Settings {
    /// The settings for a sandbox of the node called `name`: the same backend and limits, and
    /// nothing that is granted to commands. Its home lies under `state`.
    pub fn for_node(&self, name: &str, profile: GuestProfile, state: &Path) -> Result<Self, Error> {
        let mut applied = Applied::new(format!("nodes.{name}"), profile, state)?;
        applied.is_node = true;
        let mut settings = self.without_grants();
        settings.profile = Some(applied);
        Ok(settings)
    }

    pub(crate) fn is_for_node(&self) -> bool {
        self.profile.as_ref().is_some_and(|it| it.is_node)
    }
}

impl Applied {
    fn new(section: String, profile: GuestProfile, state: &Path) -> Result<Self, Error> {
        let passed = profile.pass_env.iter().map(|name| ("pass_env", name));
        for (key, name) in passed.chain(profile.env.keys().map(|name| ("env", name))) {
            if name.is_empty() || name.contains(['=', '\0', '*']) {
                return Err(Error::new(format!(
                    "{name:?} is not the name of a variable ({section}.{key})"
                )));
            }
        }
        if let Some((name, _)) = profile.env.iter().find(|(_, value)| value.contains('\0')) {
            return Err(Error::new(format!(
                "no variable can hold a NUL character ({section}.env.{name})"
            )));
        }
        let hosts = profile.allowed_hosts.iter().cloned();
        let hosts: Result<_, _> = hosts.map(AllowedHost::try_from).collect();
        let has_home = profile.private_home.unwrap_or(true);
        Ok(Self {
            hosts: hosts.map_err(|why| Error::new(format!("{why} ({section}.allowed_hosts)")))?,
            home: has_home.then(|| state.join("homes").join(&section)),
            section,
            profile,
            is_node: false,
        })
    }
}
