//! The `[nodes.NAME]` sections.

use std::collections::{BTreeMap, BTreeSet};
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tollgate_kernel::{Error, Risk};
use tollgate_link::{Address, OAuth};
use tollgate_sink::{Class, Sink};

use crate::confinement::Grants;
use crate::offer;
use crate::policy::Policy;

/// The nodes, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(pub(crate) BTreeMap<String, NodeSettings>);

impl Settings {
    /// Whether no node is configured.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names of the nodes.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// How to reach each node that has a URL.
    pub fn addresses(&self) -> impl Iterator<Item = Address<'_>> {
        self.names().flat_map(|name| self.address(name))
    }

    /// How to reach the node called `name`. Fails unless that has a URL.
    pub fn address(&self, name: &str) -> Result<Address<'_>, Error> {
        let (name, node) = self.0.get_key_value(name).ok_or_else(|| unknown(name))?;
        node.validate(name)?;
        node.address(name)
            .ok_or_else(|| Error::new(format!("the node {name} has a command, not a url")))
    }

    /// Each tool whose result the operator trusts, by its full name, with the trusted fields.
    pub fn trusted_results(&self) -> impl Iterator<Item = (String, Vec<String>)> {
        self.0.iter().flat_map(|(name, node)| {
            let trusted = node.trusted_results.iter();
            trusted.map(move |(command, fields)| (offer::name(name, command), fields.clone()))
        })
    }
}

pub(crate) fn unknown(name: &str) -> Error {
    Error::new(format!(
        "the config has no node {name:?}; `tollgate nodes` lists them"
    ))
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeSettings {
    #[serde(default)]
    pub(crate) command: Vec<String>,
    url: Option<String>,
    token_env: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    headers_env: BTreeMap<String, String>,
    oauth: Option<OAuth>,
    #[serde(default)]
    allow_http: bool,
    pub(crate) platform: Option<Platform>,
    #[serde(default)]
    pub(crate) allow_commands: BTreeSet<String>,
    #[serde(default)]
    pub(crate) deny_commands: BTreeSet<String>,
    risk: Option<Risk>,
    #[serde(default)]
    pub(crate) command_risk: BTreeMap<String, Risk>,
    /// For each command, the arguments that say where its effect lands.
    #[serde(default)]
    destinations: BTreeMap<String, Vec<String>>,
    /// For each command, the fields of its result that nobody else can write; `*` is all of it.
    #[serde(default)]
    trusted_results: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    always_allow: BTreeSet<String>,
    #[serde(default)]
    pub(crate) env: BTreeMap<String, String>,
    #[serde(default)]
    pub(crate) pass_env: Vec<String>,
    sandbox: Option<bool>,
    #[serde(default)]
    read_paths: Vec<String>,
    #[serde(default)]
    write_paths: Vec<String>,
    #[serde(default)]
    allowed_hosts: Vec<String>,
    #[serde(default)]
    pub(crate) allow_writable: bool,
    timeout_secs: Option<NonZeroU32>,
    connect_timeout_secs: Option<NonZeroU32>,
    max_output_bytes: Option<NonZeroUsize>,
}

/// The kind of machine on which a Tollgate node runs.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Platform {
    Linux,
    Macos,
    RaspberryPi,
}

const READERS: &str = "file_list file_read file_search";
/// These reach only the devices that the Pi's own config declares.
const DEVICES: &str = "gpio_pulse gpio_read gpio_wait gpio_write i2c_read i2c_scan i2c_write \
    pwm_write sensor_read serial_list serial_read serial_write spi_transfer usb_describe usb_list";

impl Platform {
    fn defaults(self) -> impl Iterator<Item = String> {
        let devices = if matches!(self, Self::RaspberryPi) {
            DEVICES
        } else {
            ""
        };
        READERS
            .split_whitespace()
            .chain(devices.split_whitespace())
            .map(String::from)
    }
}

impl NodeSettings {
    pub(crate) fn policy(&self) -> Policy {
        let defaults = self
            .platform
            .into_iter()
            .flat_map(Platform::defaults)
            .collect();
        Policy::new(&defaults, &self.allow_commands, &self.deny_commands)
    }

    pub(crate) fn risk(&self, command: &str) -> Risk {
        self.command_risk
            .get(command)
            .copied()
            .or(self.risk)
            .unwrap_or(Risk::Medium)
    }

    /// A call of `command` as the provenance guard sees it.
    pub(crate) fn sink(&self, command: &str, args: &Value) -> Sink {
        let class = match self.risk(command) {
            Risk::Low => Class::Lookup,
            _ => Class::Change,
        };
        Sink::new(class)
            .with_arguments(args, self.destinations.get(command).map(Vec::as_slice))
            .exempt_if(self.always_allow.contains(command))
    }

    /// How to reach it, unless it is a command.
    pub(crate) fn address<'a>(&'a self, name: &'a str) -> Option<Address<'a>> {
        Some(Address {
            name,
            url: self.url.as_deref()?,
            allow_http: self.allow_http,
            token_env: self.token_env.as_deref(),
            headers: &self.headers,
            headers_env: &self.headers_env,
            oauth: self.oauth.as_ref(),
        })
    }

    /// The key that says where the node is.
    pub(crate) fn location_key(&self) -> &'static str {
        if self.url.is_some() { "url" } else { "command" }
    }

    /// What its sandbox is to open, unless it runs with the user's rights or elsewhere.
    pub(crate) fn grants<'a>(&'a self, name: &'a str) -> Option<Grants<'a>> {
        let is_confined = self.url.is_none() && self.sandbox.unwrap_or(true);
        is_confined.then_some(Grants {
            name,
            read_paths: &self.read_paths,
            write_paths: &self.write_paths,
            allowed_hosts: &self.allowed_hosts,
            pass_env: &self.pass_env,
            env: &self.env,
        })
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(120, NonZeroU32::get).into())
    }

    pub(crate) fn connect_timeout(&self) -> Duration {
        Duration::from_secs(self.connect_timeout_secs.map_or(30, NonZeroU32::get).into())
    }

    /// Says that the node called `name` has used up [`Self::connect_timeout`].
    pub(crate) fn no_answer(&self, name: &str) -> String {
        format!(
            "it gave no answer in {} s (nodes.{name}.connect_timeout_secs)",
            self.connect_timeout().as_secs()
        )
    }

    pub(crate) fn max_output_bytes(&self) -> usize {
        self.max_output_bytes.map_or(64 << 10, NonZeroUsize::get)
    }

    /// Every command that the operator wrote down, with the key that holds it.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let allowed = self
            .allow_commands
            .iter()
            .map(|command| ("allow_commands", command));
        let denied = self
            .deny_commands
            .iter()
            .map(|command| ("deny_commands", command));
        let keyed = |key| move |command| (key, command);
        allowed
            .chain(denied)
            .chain(self.command_risk.keys().map(keyed("command_risk")))
            .chain(self.destinations.keys().map(keyed("destinations")))
            .chain(self.trusted_results.keys().map(keyed("trusted_results")))
            .chain(self.always_allow.iter().map(keyed("always_allow")))
    }

    pub(crate) fn validate(&self, name: &str) -> Result<(), Error> {
        let plain = name.chars().all(crate::identifier::fits_a_name)
            && name.starts_with(|c: char| c.is_ascii_alphabetic());
        if !plain || name.len() > 24 || name.contains("__") || name.ends_with('_') {
            return Err(Error::new(format!(
                "the node name {name:?} must be a letter and up to 23 more letters, digits, \
                 - or single inner _"
            )));
        }
        if self.url.is_none() && self.command.first().is_none_or(String::is_empty) {
            return Err(Error::new(format!(
                "nodes.{name}.command must hold a program and its arguments, unless there is a url"
            )));
        }
        if let Some(key) = self.misplaced_key() {
            return Err(Error::new(format!(
                "nodes.{name}.{key} does not apply to a node with a {}; remove it",
                self.location_key()
            )));
        }
        if let Some(variable) = self
            .env
            .keys()
            .chain(&self.pass_env)
            .find(|v| v.is_empty() || v.contains(['=', '\0']))
        {
            return Err(Error::new(format!(
                "nodes.{name}: {variable:?} is not a name for env or pass_env"
            )));
        }
        let lists = [&self.read_paths, &self.write_paths, &self.allowed_hosts];
        if self.sandbox == Some(false) && lists.iter().any(|list| !list.is_empty()) {
            return Err(Error::new(format!(
                "with nodes.{name}.sandbox = false, nothing holds the node to its read_paths, \
                 write_paths or allowed_hosts; remove those, or that line"
            )));
        }
        // An entry that can never match would deny nothing, and nobody would notice.
        for (key, command) in self.named() {
            let fix = match command.strip_prefix(&format!("{name}__")) {
                Some(bare) => format!("write {bare:?}, without the node's name"),
                None if command.contains(['*', '?', ',']) || command.trim() != command => {
                    "name each tool exactly; `tollgate doctor` lists them".into()
                }
                None => continue,
            };
            return Err(Error::new(format!(
                "nodes.{name}.{key} holds {command:?}: {fix}"
            )));
        }
        Ok(())
    }

    /// A key that is set, and belongs to the other kind of node.
    fn misplaced_key(&self) -> Option<&'static str> {
        let of_a_command = [
            ("command", !self.command.is_empty()),
            ("env", !self.env.is_empty()),
            ("pass_env", !self.pass_env.is_empty()),
            ("sandbox", self.sandbox == Some(true)),
            ("read_paths", !self.read_paths.is_empty()),
            ("write_paths", !self.write_paths.is_empty()),
            ("allowed_hosts", !self.allowed_hosts.is_empty()),
            ("allow_writable", self.allow_writable),
        ];
        let of_a_url = [
            ("token_env", self.token_env.is_some()),
            ("headers", !self.headers.is_empty()),
            ("headers_env", !self.headers_env.is_empty()),
            ("oauth", self.oauth.is_some()),
            ("allow_http", self.allow_http),
        ];
        let foreign: &[_] = match self.url {
            Some(_) => &of_a_command,
            None => &of_a_url,
        };
        let (key, _) = foreign.iter().find(|(_, is_set)| *is_set)?;
        Some(key)
    }
}
