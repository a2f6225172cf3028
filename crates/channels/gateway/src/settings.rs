//! The `[gateway]` section.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use axum::http::Uri;
use serde::{Deserialize, Deserializer};
use tollgate_kernel::{Error, Sender};

use crate::senders::{ANONYMOUS, bearer};

const DEFAULT_BODY_BYTES: usize = 1 << 20;
/// A chat's request has all of its images each time. It is never held whole.
const DEFAULT_CHAT_BYTES: usize = 1 << 30;

/// The `[gateway]` section.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// False leaves `serve` to its other channels.
    pub enabled: bool,
    #[serde(deserialize_with = "address")]
    pub(crate) bind: SocketAddr,
    pub(crate) tls_cert: Option<PathBuf>,
    pub(crate) tls_key: Option<PathBuf>,
    pub(crate) auth: Mode,
    pub(crate) token_env: Option<String>,
    pub(crate) callback_url: Option<Url>,
    pub(crate) tokens: BTreeMap<String, Token>,
    pub(crate) allow_tailscale: bool,
    danger_no_auth_on_network: bool,
    /// Unset, every loopback address.
    pub(crate) trusted_proxies: Option<Vec<IpAddr>>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
    max_body_bytes: Option<NonZeroU32>,
    pub(crate) max_connections: NonZeroU32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    None,
    Token,
    Password,
}

/// `[gateway.tokens.NAME]`: a token whose bearer is `gateway:NAME`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Token {
    pub(crate) token_env: Option<String>,
    pub(crate) callback_url: Option<Url>,
    /// With this, the body of an event may be any text, and follows it as data. The token opens no
    /// other route.
    pub(crate) prompt: Option<String>,
    /// With this, the token opens `/metrics` and no other route.
    #[serde(default)]
    metrics: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Url(pub(crate) Uri);

impl TryFrom<String> for Url {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let uri = text
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        uri.map(Self)
            .ok_or("callback_url must be a whole address, such as \"http://127.0.0.1:8123/hook\"")
    }
}

fn address<'de, D: Deserializer<'de>>(source: D) -> Result<SocketAddr, D::Error> {
    let text = String::deserialize(source)?;
    let error = |_| {
        format!(
            "bind is {text:?}, but must be an IP address and a port, such as \"127.0.0.1:8787\""
        )
    };
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(error)
        .map_err(serde::de::Error::custom)
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: true,
            bind: (Ipv4Addr::LOCALHOST, 8787).into(),
            tls_cert: None,
            tls_key: None,
            auth: Mode::Token,
            token_env: None,
            callback_url: None,
            tokens: BTreeMap::new(),
            allow_tailscale: false,
            danger_no_auth_on_network: false,
            trusted_proxies: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            max_body_bytes: None,
            max_connections: const { NonZeroU32::new(128).unwrap() },
        }
    }
}

impl Settings {
    /// The name of each sender that is `gateway:NAME`.
    pub fn senders(&self) -> impl Iterator<Item = &str> {
        let named = self.tokens.keys().map(String::as_str);
        named.chain([crate::senders::ANONYMOUS])
    }

    /// Refuses settings that leave the gateway open, or that cannot mean what they say.
    pub fn check(&self) -> Result<(), Error> {
        if self.auth == Mode::None && reachable(self.bind) && !self.danger_no_auth_on_network {
            return Err(Error::new(format!(
                "gateway.bind = \"{}\" is open to the network, and gateway.auth = \"none\"; \
                use a token or a password, or set gateway.danger_no_auth_on_network = true",
                self.bind
            )));
        }
        if let Some(name) = self.tokens.keys().find(|name| !is_token_name(name)) {
            return Err(Error::new(format!(
                "{name:?} cannot name a token (gateway.tokens); \
                use letters, digits, - and _, but not \"operator\" or {ANONYMOUS:?}"
            )));
        }
        let has_two_uses = |(_, token): &(_, &Token)| token.metrics && token.prompt.is_some();
        if let Some((name, _)) = self.tokens.iter().find(has_two_uses) {
            return Err(Error::new(format!(
                "gateway.tokens.{name} has both metrics and a prompt; make a token for each"
            )));
        }
        if let Some(host) = self
            .allowed_hosts
            .iter()
            .find(|host| host.contains([':', '/', '*']))
        {
            return Err(Error::new(format!(
                "{host:?} in gateway.allowed_hosts must be a bare name, such as \"pi.local\""
            )));
        }
        if let Some(origin) = self
            .allowed_origins
            .iter()
            .find(|origin| !is_origin(origin))
        {
            return Err(Error::new(format!(
                "{origin:?} in gateway.allowed_origins must be a scheme and a host, \
                such as \"https://chat.example\""
            )));
        }
        Ok(())
    }

    /// These settings, with the certificate and its key at the paths that `locate` gives.
    pub fn located(&self, locate: impl Fn(&Path) -> PathBuf) -> Self {
        Self {
            tls_cert: self.tls_cert.as_deref().map(&locate),
            tls_key: self.tls_key.as_deref().map(&locate),
            ..self.clone()
        }
    }

    /// The certificate and its key, which no tool may reach.
    pub fn tls_files(&self) -> Vec<PathBuf> {
        self.tls_cert.iter().chain(&self.tls_key).cloned().collect()
    }

    pub(crate) fn max_body_bytes(&self) -> usize {
        self.body_limit_or(DEFAULT_BODY_BYTES)
    }

    pub(crate) fn max_chat_bytes(&self) -> usize {
        self.body_limit_or(DEFAULT_CHAT_BYTES)
    }

    fn body_limit_or(&self, default: usize) -> usize {
        self.max_body_bytes
            .map_or(default, |max| max.get() as usize)
    }

    /// The prompt of this sender's token, if it has one.
    pub(crate) fn prompt_of(&self, sender: &Sender) -> Option<&str> {
        self.token_of(sender)?.prompt.as_deref()
    }

    /// Whether this sender's token is for `/metrics`.
    pub(crate) fn is_monitor(&self, sender: &Sender) -> bool {
        self.token_of(sender).is_some_and(|token| token.metrics)
    }

    fn token_of(&self, sender: &Sender) -> Option<&Token> {
        let name = sender
            .user
            .as_deref()
            .filter(|name| bearer(Some(name)) == *sender)?;
        self.tokens.get(name)
    }

    /// The name of each token, `None` for the operator's, and the variable that holds it.
    pub(crate) fn token_sources(&self) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
        let named = self
            .tokens
            .iter()
            .map(|(name, token)| (Some(name.as_str()), token.token_env.as_deref()));
        [(None, self.token_env.as_deref())].into_iter().chain(named)
    }
}

/// Whether another machine can connect.
pub(crate) fn reachable(bind: SocketAddr) -> bool {
    !bind.ip().to_canonical().is_loopback()
}

fn is_token_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (1..=64).contains(&name.len())
        && name.bytes().all(is_plain)
        && !["operator", ANONYMOUS].contains(&name)
}

fn is_origin(origin: &str) -> bool {
    origin
        .split_once("://")
        .is_some_and(|(_, host)| !host.contains(['/', '*']))
}
