//! The entries of a list of hosts.

use std::net::{IpAddr, SocketAddr};

use ipnet::IpNet;
use serde::Deserialize;

use crate::endpoint::{Endpoint, parse_host};

/// A public host, such as `example.com` or `*.example.com`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Domain {
    name: String,
    subdomains: bool,
}

impl Domain {
    /// The domain that `entry` names, if it is well formed.
    pub fn parse(entry: &str) -> Option<Self> {
        let parent = entry.strip_prefix("*.");
        Some(Self {
            name: parse_host(parent.unwrap_or(entry))?,
            subdomains: parent.is_some(),
        })
    }

    /// The name, without any wildcard.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it stands for `host`.
    pub fn covers(&self, host: &str) -> bool {
        let front = host.strip_suffix(&self.name);
        front.is_some_and(|front| {
            matches!(front, "" | "www.") || (self.subdomains && front.ends_with('.'))
        })
    }
}

impl TryFrom<String> for Domain {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        Self::parse(&entry).ok_or_else(|| match entry.as_str() {
            "*" => "to allow every public host, set http.unlisted_domains = \"allow\"".into(),
            _ => format!(
                "{entry:?} must be like \"example.com\" or \"*.example.com\", with no \
                scheme, port or path"
            ),
        })
    }
}

/// A host that may be private: addresses or a name, and the one port that it is limited to.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Private {
    /// One address, or a range.
    Addresses(IpNet, Option<u16>),
    /// A name, wherever it leads.
    Name(String, Option<u16>),
}

impl Private {
    /// Whether it lets `endpoint` through, at `address` if that is known.
    pub fn covers(&self, endpoint: &Endpoint, address: Option<IpAddr>) -> bool {
        let matches = match self {
            Self::Addresses(range, _) => {
                address.is_some_and(|one| range.contains(&one.to_canonical()))
            }
            Self::Name(name, _) => name == endpoint.host(),
        };
        matches && self.port().is_none_or(|port| port == endpoint.port())
    }

    /// The port that it is limited to.
    pub fn port(&self) -> Option<u16> {
        let (Self::Addresses(_, port) | Self::Name(_, port)) = self;
        *port
    }

    fn parse_name(entry: &str) -> Option<Self> {
        match entry.split_once(':') {
            Some((name, port)) => Some(Self::Name(parse_host(name)?, Some(port.parse().ok()?))),
            None => Some(Self::Name(parse_host(entry)?, None)),
        }
    }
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
