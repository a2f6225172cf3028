//! A host and a port, in the one form in which they are compared.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

use crate::{Private, special};

/// The longest name that DNS can carry.
const MAX_HOST_BYTES: usize = 253;

/// Where a connection goes. It is shown as `host:port`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    host: String,
    port: u16,
}

impl Endpoint {
    /// Where a request for `url` goes.
    pub fn of(url: &Url) -> Self {
        Self {
            host: host(url).into(),
            port: url.port_or_known_default().unwrap_or_default(),
        }
    }

    /// Reads `host:port`. Every numeric form of a host becomes the plain one.
    pub fn parse(authority: &str) -> Option<Self> {
        let (host, port) = authority.rsplit_once(':')?;
        Some(Self {
            host: parse_host(host)?,
            port: port.parse().ok()?,
        })
    }

    /// The host: lower case, punycode, no final dot, and an IPv6 address in brackets.
    pub fn host(&self) -> &str {
        &self.host
    }

    /// The port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The address, if the host is written as one.
    pub fn literal(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    /// The address, if it is known without a lookup: a literal, or that of a `localhost` name.
    pub fn known_address(&self) -> Option<IpAddr> {
        let is_localhost = self.host.rsplit('.').next() == Some("localhost");
        self.literal()
            .or(is_localhost.then_some(Ipv4Addr::LOCALHOST.into()))
    }

    /// Why `address` may not be dialled for it, such as "a private address". `None` if the
    /// address is public, or one of `allowed` opens it.
    pub fn refusal(&self, address: IpAddr, allowed: &[Private]) -> Option<&'static str> {
        let is_open = |entry: &Private| entry.covers(self, Some(address));
        special(address).filter(|_| !allowed.iter().any(is_open))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

/// The host of `url` in the one form in which hosts are compared: lower case, punycode, and no
/// final dot.
pub fn host(url: &Url) -> &str {
    let host = url.host_str().unwrap_or_default();
    host.strip_suffix('.').unwrap_or(host)
}

/// A host as a person wrote it, in that same form.
pub(crate) fn parse_host(text: &str) -> Option<String> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text))
        .ok()?
        .to_string();
    let plain = |character: char| character.is_ascii_alphanumeric() || "-_[:]".contains(character);
    let is_label = |label: &str| !label.is_empty() && label.chars().all(plain);
    (host.len() <= MAX_HOST_BYTES && host.split('.').all(is_label)).then_some(host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_has_one_form() {
        for (written, form) in [
            ("EXAMPLE.com.:443", "example.com:443"),
            ("bücher.test:80", "xn--bcher-kva.test:80"),
            ("0x7f.1:80", "127.0.0.1:80"),
            ("2130706433:80", "127.0.0.1:80"),
            ("[0:0::1]:81", "[::1]:81"),
        ] {
            assert_eq!(Endpoint::parse(written).unwrap().to_string(), form);
        }
    }

    #[test]
    fn anything_but_a_host_and_a_port_is_refused() {
        let long = format!("{}test:80", "a.".repeat(127));
        for written in [
            "example.com",
            "example.com:",
            "example.com:65536",
            ":80",
            "a..test:80",
            "user@example.com:80",
            "example.com/a:80",
            "a\u{1b}.test:80",
            "::1:80",
            &long,
        ] {
            assert_eq!(Endpoint::parse(written), None, "{written}");
        }
    }
}
