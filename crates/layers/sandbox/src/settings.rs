//! The `[sandbox]` section.

use std::num::NonZeroU64;

use serde::Deserialize;
use tollgate_kernel::Error;
use tollgate_paths::Rules;
use tollgate_proxy::{AllowedHost, Hosts, Unlisted};

use crate::backend::container;
use crate::guest::Applied;
use crate::trust::{Grant, Writable};

/// The `[sandbox]` section.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub(crate) backend: Choice,
    pub(crate) container: container::Settings,
    pub(crate) network: bool,
    allowed_hosts: Vec<AllowedHost>,
    unlisted_hosts: Unlisted,
    pub(crate) publish_ports: Vec<u16>,
    read_paths: Vec<String>,
    write_paths: Vec<String>,
    pub(crate) pass_env: Vec<String>,
    pub(crate) keep_output_bytes: usize,
    pub(crate) max_output_bytes: u64,
    pub(crate) max_memory_bytes: Option<NonZeroU64>,
    pub(crate) max_processes: Option<NonZeroU64>,
    pub(crate) max_file_bytes: Option<NonZeroU64>,
    pub(crate) min_free_bytes: Option<u64>,
    #[serde(skip)]
    pub(crate) profile: Option<Applied>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Choice {
    Auto,
    Namespaces,
    Bubblewrap,
    Landlock,
    Container,
    Seatbelt,
    None,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Choice::Auto,
            container: container::Settings::default(),
            network: false,
            allowed_hosts: Vec::new(),
            unlisted_hosts: Unlisted::Ask,
            publish_ports: Vec::new(),
            read_paths: Vec::new(),
            write_paths: Vec::new(),
            pass_env: Vec::new(),
            keep_output_bytes: 32 << 10,
            max_output_bytes: 256 << 20,
            max_memory_bytes: None,
            max_processes: None,
            max_file_bytes: None,
            min_free_bytes: None,
            profile: None,
        }
    }
}

impl Settings {
    /// Opens `read_paths` and `write_paths` in `rules`, so that a command line may name them.
    pub fn grant(&self, rules: &mut Rules) -> Result<(), Error> {
        for grant in self.grants(rules)? {
            rules.grant(&grant.resolved, grant.writable)?;
        }
        Ok(())
    }

    /// Whether the operator has chosen to confine nothing.
    pub fn is_off(&self) -> bool {
        self.backend == Choice::None
    }

    pub(crate) fn grants(&self, rules: &Rules) -> Result<Vec<Grant>, Error> {
        let mut lists = vec![
            ("sandbox", &self.read_paths, false),
            ("sandbox", &self.write_paths, true),
        ];
        if let Some(applied) = &self.profile {
            lists.push((&applied.section, &applied.profile.read_paths, false));
            lists.push((&applied.section, &applied.profile.write_paths, true));
        }
        let (mut grants, mut sections) = (Vec::new(), Vec::new());
        for (section, entries, writable) in lists {
            for entry in entries {
                let failure = |error| refusal(section, writable, &format!("{error}"));
                let named = rules.root().join(rules.expand(entry).map_err(failure)?);
                grants.push(Grant {
                    resolved: rules.resolve(&named).map_err(failure)?,
                    named,
                    writable,
                });
                sections.push(section);
            }
        }
        let open = Writable::new(rules, &grants);
        for (grant, section) in grants.iter().zip(sections) {
            check_grant(grant, section, rules, &open)?;
        }
        Ok(grants)
    }

    pub(crate) fn hosts(&self) -> Hosts {
        let hosts = Hosts::new(&self.allowed_hosts, self.unlisted_hosts);
        match &self.profile {
            Some(it) => hosts.with(&it.hosts, &format!("{}.allowed_hosts", it.section)),
            None => hosts,
        }
    }

    fn validate_ports(&self) -> Result<(), Error> {
        for &port in &self.publish_ports {
            let problem = match port {
                0 => "is no port",
                _ if self.hosts().forwards(port) => {
                    "is also in sandbox.allowed_hosts, and can lead only one way"
                }
                _ => continue,
            };
            return Err(Error::new(format!(
                "{port} {problem} (sandbox.publish_ports)"
            )));
        }
        Ok(())
    }

    /// The same backend and limits, with nothing opened or passed on.
    pub(crate) fn without_grants(&self) -> Self {
        Self {
            network: false,
            allowed_hosts: Vec::new(),
            unlisted_hosts: Unlisted::Never,
            publish_ports: Vec::new(),
            read_paths: Vec::new(),
            write_paths: Vec::new(),
            pass_env: Vec::new(),
            profile: None,
            ..self.clone()
        }
    }

    /// Whether a confined command's programs are an image's, which this machine need not have.
    pub(crate) fn has_own_programs(&self) -> bool {
        self.backend == Choice::Container && self.container.names_a_root()
    }

    /// The same backend with the default limits, and nothing open but one path to read.
    pub(crate) fn for_self_test(&self, read_path: &str) -> Self {
        Self {
            backend: self.backend,
            container: self.container.clone(),
            read_paths: vec![read_path.into()],
            ..Self::default()
        }
    }

    pub(crate) fn validate(&self) -> Result<(), Error> {
        self.container.validate()?;
        self.validate_ports()?;
        if let Some(name) = self
            .pass_env
            .iter()
            .find(|name| name.is_empty() || name.contains(['=', '\0', '*']))
        {
            return Err(Error::new(format!(
                "{name:?} is not the name of a variable (sandbox.pass_env)"
            )));
        }
        if self.keep_output_bytes < 2 || self.max_output_bytes == 0 {
            return Err(Error::new(
                "sandbox.keep_output_bytes and sandbox.max_output_bytes must leave room for output",
            ));
        }
        Ok(())
    }
}

fn check_grant(grant: &Grant, section: &str, rules: &Rules, open: &Writable) -> Result<(), Error> {
    let Grant {
        named, resolved, ..
    } = grant;
    let reason = if rules.forbids(resolved) {
        format!(
            "{named:?} is forbidden by workspace.forbidden_paths, or is tollgate's own, so it \
             cannot be granted"
        )
    } else if !resolved.starts_with(rules.root()) && open.holds_link_on(named) {
        format!(
            "{named:?} leads to {resolved:?} through a link that a command can change; name the \
             real path instead"
        )
    } else {
        return Ok(());
    };
    Err(refusal(section, grant.writable, &reason))
}

fn refusal(section: &str, writable: bool, reason: &str) -> Error {
    Error::new(format!(
        "{reason} ({section}.{}_paths)",
        if writable { "write" } else { "read" }
    ))
}
