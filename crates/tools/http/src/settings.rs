//! The `[http]` section.

use std::net::{IpAddr, SocketAddr};
use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use ipnet::IpNet;
use serde::Deserialize;
use url::{Host, Url};

/// The `[http]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    pub(crate) allowed_domains: Vec<Domain>,
    pub(crate) unlisted_domains: Unlisted,
    pub(crate) allowed_private: Vec<Private>,
    pub(crate) proxy: Option<Proxy>,
    timeout_secs: Option<NonZeroU32>,
    max_download_bytes: Option<NonZeroU32>,
    max_output_bytes: Option<NonZeroUsize>,
}

impl Settings {
    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(30, NonZeroU32::get).into())
    }

    pub(crate) fn max_download_bytes(&self) -> u64 {
        self.max_download_bytes
            .map_or(2 << 20, NonZeroU32::get)
            .into()
    }

    pub(crate) fn max_output_bytes(&self) -> usize {
        self.max_output_bytes.map_or(32 << 10, NonZeroUsize::get)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Unlisted {
    Allow,
    #[default]
    Ask,
    Block,
}

/// The host of `url` in the one form in which hosts are compared: lower case, punycode, and no
/// final dot.
pub(crate) fn host(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    host.strip_suffix('.').unwrap_or(host)
}

/// A host as a person wrote it, in that same form.
fn parse_host(text: &str) -> Option<String> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text))
        .ok()?
        .to_string();
    let plain = |character: char| character.is_ascii_alphanumeric() || "-_[:]".contains(character);
    host.split('.')
        .all(|label| !label.is_empty() && label.chars().all(plain))
        .then_some(host)
}

/// An entry of `allowed_domains`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Domain {
    name: String,
    subdomains: bool,
}

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        let parent = entry.strip_prefix("*.");
        let name = parse_host(parent.unwrap_or(&entry)).ok_or_else(|| match entry.as_str() {
            "*" => "to allow every public host, set http.unlisted_domains = \"allow\"".into(),
            _ => format!(
                "{entry:?} must be like \"example.com\" or \"*.example.com\", with no \
                scheme, port or path"
            ),
        })?;
        Ok(Self {
            name,
            subdomains: parent.is_some(),
        })
    }
}

impl Domain {
    pub(crate) fn covers(&self, host: &str) -> bool {
        let front = host.strip_suffix(&self.name);
        front.is_some_and(|front| {
            matches!(front, "" | "www.") || (self.subdomains && front.ends_with('.'))
        })
    }
}

/// An entry of `allowed_private`: addresses or a name, and the one port that it is limited to.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum Private {
    Addresses(IpNet, Option<u16>),
    Name(String, Option<u16>),
}

impl TryFrom<String> for Private {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        if let Ok(range) = entry.parse::<IpNet>() {
            return Ok(Self::Addresses(range, None));
        }
        if let Ok(address) = entry.parse::<IpAddr>() {
            return Ok(Self::Addresses(address.into(), None));
        }
        if let Ok(socket) = entry.parse::<SocketAddr>() {
            return Ok(Self::Addresses(socket.ip().into(), Some(socket.port())));
        }
        let examples = r#""192.168.1.0/24", "10.0.0.5", "nas.local" or "localhost:3000""#;
        Self::parse_name(&entry).ok_or_else(|| format!("{entry:?} must be like {examples}"))
    }
}

impl Private {
    /// Whether it lets `url` through, at `address` if that is known.
    pub(crate) fn covers(&self, url: &Url, address: Option<IpAddr>) -> bool {
        let (matches, port) = match self {
            Self::Addresses(range, port) => (
                address.is_some_and(|one| range.contains(&one.to_canonical())),
                port,
            ),
            Self::Name(name, port) => (name == host(url), port),
        };
        matches && (port.is_none() || *port == url.port_or_known_default())
    }

    fn parse_name(entry: &str) -> Option<Self> {
        match entry.split_once(':') {
            Some((name, port)) => Some(Self::Name(parse_host(name)?, Some(port.parse().ok()?))),
            None => Some(Self::Name(parse_host(entry)?, None)),
        }
    }
}

/// The value of `proxy`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Proxy(pub(crate) ureq::Proxy);

impl TryFrom<String> for Proxy {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        tollgate_net::parse_proxy(&url)
            .map(Self)
            .ok_or("http.proxy must be like \"http://proxy:3128\"")
    }
}
