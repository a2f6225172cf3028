//! The list of hosts, and what it says of a connection before any name is looked up.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use serde::Deserialize;
use tollgate_hosts::{Domain, Endpoint, Private};
use tollgate_kernel::Reason;

use crate::rules;

/// The hosts that a process may reach.
#[derive(Debug, Clone)]
pub struct Hosts {
    domains: Vec<Domain>,
    with_ports: Vec<Private>,
    unlisted: Unlisted,
    /// Where the user can add a host.
    pub(crate) setting: String,
}

/// An entry of `allowed_hosts`. Only one with a port can open a private address.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct AllowedHost(Entry);

#[derive(Debug, Clone)]
enum Entry {
    Domain(Domain),
    WithPort(Private),
}

/// What happens at a host that is not listed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unlisted {
    /// A person is asked.
    #[default]
    Ask,
    /// It is refused, even if it was approved earlier.
    Block,
    /// The same, for a process to which `sandbox.unlisted_hosts` does not apply.
    #[serde(skip)]
    Never,
}

impl Hosts {
    /// The list of `sandbox.allowed_hosts`.
    pub fn new(allowed: &[AllowedHost], unlisted: Unlisted) -> Self {
        let none = Self {
            domains: Vec::new(),
            with_ports: Vec::new(),
            unlisted,
            setting: String::new(),
        };
        none.with(allowed, "sandbox.allowed_hosts")
    }

    /// Adds the entries of `setting`, which refusals then name.
    #[must_use]
    pub fn with(mut self, allowed: &[AllowedHost], setting: &str) -> Self {
        for AllowedHost(entry) in allowed {
            match entry {
                Entry::Domain(domain) => self.domains.push(domain.clone()),
                Entry::WithPort(entry) => self.with_ports.push(entry.clone()),
            }
        }
        self.setting = setting.into();
        self
    }

    /// Whether it lists no host.
    pub fn is_empty(&self) -> bool {
        self.domains.is_empty() && self.with_ports.is_empty()
    }

    /// Whether this port of the machine's loopback is forwarded.
    pub fn forwards(&self, port: u16) -> bool {
        self.forwarded().contains_key(&port)
    }

    /// The objection to `endpoint`, from its name alone.
    pub(crate) fn objection(&self, endpoint: &Endpoint) -> Option<Reason> {
        let known = known_addresses(endpoint);
        if !known.is_empty() && known.iter().all(|it| self.refusal(endpoint, *it).is_some()) {
            return self.refusal(endpoint, *known.first()?);
        }
        let lists = |entry: &Private| {
            entry.covers(endpoint, None) || known.iter().any(|it| entry.covers(endpoint, Some(*it)))
        };
        let host = endpoint.host();
        if self.domains.iter().any(|it| it.covers(host)) || self.with_ports.iter().any(lists) {
            return None;
        }
        Some(match self.unlisted {
            Unlisted::Ask => rules::unlisted_host(endpoint, &self.setting),
            Unlisted::Block => rules::blocked_host(endpoint, &self.setting, true),
            Unlisted::Never => rules::blocked_host(endpoint, &self.setting, false),
        })
    }

    /// Why `address` may not be dialled for `endpoint`, if it may not.
    pub(crate) fn refusal(&self, endpoint: &Endpoint, address: IpAddr) -> Option<Reason> {
        let kind = endpoint.refusal(address, &self.with_ports)?;
        Some(rules::private_address(
            endpoint,
            address,
            kind,
            &self.setting,
        ))
    }

    /// The listed ports of the machine's loopback. A program goes to those without the proxy.
    pub(crate) fn forwarded(&self) -> BTreeMap<u16, Endpoint> {
        let mut forwarded = BTreeMap::new();
        for entry in &self.with_ports {
            let endpoint = match entry {
                Private::Name(name, Some(port)) if name == "localhost" => format!("{name}:{port}"),
                Private::Addresses(range, Some(port)) if LOCALHOST.contains(&range.addr()) => {
                    SocketAddr::new(range.addr(), *port).to_string()
                }
                _ => continue,
            };
            if let Some(endpoint) = Endpoint::parse(&endpoint) {
                forwarded.entry(endpoint.port()).or_insert(endpoint);
            }
        }
        forwarded
    }
}

impl TryFrom<String> for AllowedHost {
    type Error = String;

    fn try_from(entry: String) -> Result<Self, String> {
        if let Some(domain) = Domain::parse(&entry) {
            return Ok(Self(Entry::Domain(domain)));
        }
        match Private::try_from(entry.clone()) {
            Ok(private) if private.port().is_some_and(|port| port != 0) => {
                Ok(Self(Entry::WithPort(private)))
            }
            _ if entry == "*" => Err("to allow every host, set sandbox.network = true".into()),
            _ => Err(format!(
                "{entry:?} must be like \"example.com\" or \"*.example.com\", with no scheme or \
                 path; a private host needs its port, as in \"192.168.1.5:8080\""
            )),
        }
    }
}

pub(crate) const LOCALHOST: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
];

/// The addresses that need no lookup.
pub(crate) fn known_addresses(endpoint: &Endpoint) -> Vec<IpAddr> {
    match (endpoint.literal(), endpoint.known_address()) {
        (Some(address), _) => vec![address],
        (None, Some(_)) => LOCALHOST.into(),
        (None, None) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(entries: &str, unlisted: Unlisted) -> Hosts {
        let parse = |entry: &str| AllowedHost::try_from(entry.to_owned()).unwrap();
        Hosts::new(&Vec::from_iter(entries.split(' ').map(parse)), unlisted)
    }

    fn expect(hosts: &Hosts, rule: &str, endpoints: &str) {
        for endpoint in endpoints.split_whitespace() {
            let reason = hosts.objection(&Endpoint::parse(endpoint).unwrap());
            let found = reason.map_or("pass".into(), |reason| reason.rule);
            assert_eq!(found, rule, "{endpoint}");
        }
    }

    #[test]
    fn a_name_opens_every_port_and_an_entry_with_a_port_only_that() {
        let entries = "example.com *.docs.test git.test:22";
        let listed = "example.com:443 EXAMPLE.com.:80 www.example.com:1 a.docs.test:9 git.test:22";
        expect(&hosts(entries, Unlisted::Block), "pass", listed);
        let others = "a.example.com:443 notexample.com:443 xdocs.test:80 git.test:443 1.1.1.1:53";
        expect(
            &hosts(entries, Unlisted::Ask),
            "sandbox.unlisted_host",
            others,
        );
        expect(
            &hosts(entries, Unlisted::Block),
            "sandbox.blocked_host",
            others,
        );
    }

    #[test]
    fn a_private_address_needs_its_port_and_is_never_asked_about() {
        let entries = "127.0.0.1 localhost 10.0.0.5 10.0.0.6:80 localhost:3000 [::1]:81";
        let hosts = hosts(entries, Unlisted::Ask);
        expect(
            &hosts,
            "pass",
            "10.0.0.6:80 localhost:3000 [::1]:81 localhost:81",
        );
        let closed = "127.0.0.1:22 localhost:22 a.localhost:22 0x7f.1:22 0:22 [::ffff:7f00:1]:22 \
            10.0.0.5:80 10.0.0.6:81 169.254.0.1:80 [::1]:82 127.0.0.1:81";
        expect(&hosts, "sandbox.private_address", closed);
    }

    #[test]
    fn only_the_ports_of_localhost_are_forwarded() {
        let entries = "127.0.0.1:1 localhost:2 [::1]:3 127.0.0.2:4 10.0.0.1:5 a.test:6 localhost";
        let forwarded = hosts(entries, Unlisted::Ask).forwarded();
        assert_eq!(Vec::from_iter(forwarded.into_keys()), [1, 2, 3]);
    }

    #[test]
    fn an_entry_that_could_never_match_is_an_error() {
        let entries = "https://a.test a.test/b * a*.test 10.0.0.0/8 a.test:0 a.test:x *.a.test:80";
        for entry in entries.split(' ').chain([""]) {
            assert!(AllowedHost::try_from(entry.to_owned()).is_err(), "{entry}");
        }
    }
}
