//! Looks a host up once, and dials only addresses that it has judged.

use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use tollgate_hosts::Endpoint;
use tollgate_kernel::Reason;

use crate::hosts::known_addresses;
use crate::upstream::Hop;
use crate::{Hosts, Proxy, http};

const MAX_ADDRESSES: usize = 8;
const TIMEOUT: Duration = Duration::from_secs(30);
/// For an address that has another behind it.
const SHORT_TIMEOUT: Duration = Duration::from_secs(4);

/// Why there is no connection.
pub(crate) enum Failure {
    Refused(Reason),
    Unreachable(String),
}

pub(crate) struct Server {
    pub(crate) stream: TcpStream,
    /// The further proxy that the stream leads to, if it does.
    pub(crate) hop: Option<Hop>,
}

impl Failure {
    pub(crate) fn unreachable(endpoint: &Endpoint, cause: impl std::fmt::Display) -> Self {
        Self::Unreachable(format!(
            "the sandbox's proxy could not reach {endpoint}: {cause}"
        ))
    }

    pub(crate) fn message(&self) -> &str {
        match self {
            Self::Refused(reason) => &reason.message,
            Self::Unreachable(message) => message,
        }
    }
}

impl Proxy {
    /// Only for an endpoint that is listed or approved: the lookup carries its name out.
    pub(crate) fn dial(
        &self,
        hosts: &Hosts,
        endpoint: &Endpoint,
        is_tunnel: bool,
    ) -> Result<Server, Failure> {
        let failed = |cause: String| Failure::unreachable(endpoint, cause);
        let hop = self.upstream.hop(endpoint, is_tunnel).map_err(failed)?;
        let mut addresses = match self.addresses(endpoint) {
            Ok(addresses) => addresses,
            // Behind a proxy there is often no DNS for the outside.
            Err(_) if hop.is_some() => Vec::new(),
            Err(error) => return Err(failed(error.to_string())),
        };
        let refusal = addresses.iter().find_map(|it| hosts.refusal(endpoint, *it));
        addresses.retain(|it| hosts.refusal(endpoint, *it).is_none());
        // A further proxy might pick any of them.
        if let Some(refusal) = refusal.filter(|_| addresses.is_empty() || hop.is_some()) {
            return Err(Failure::Refused(refusal));
        }
        let stream = match &hop {
            None => connect(&addresses, endpoint.port()).map_err(|error| error.to_string()),
            Some(hop) => self
                .connect_through(hop, is_tunnel.then_some(endpoint))
                .map_err(|error| format!("the proxy in {} failed: {error}", hop.variable)),
        };
        Ok(Server {
            stream: stream.map_err(failed)?,
            hop,
        })
    }

    fn connect_through(&self, hop: &Hop, tunnel: Option<&Endpoint>) -> io::Result<TcpStream> {
        let stream = connect(&self.addresses(&hop.endpoint)?, hop.endpoint.port())?;
        if let Some(endpoint) = tunnel {
            stream.set_read_timeout(Some(TIMEOUT))?;
            http::connect(&stream, endpoint, &hop.lines)?;
            stream.set_read_timeout(None)?;
        }
        Ok(stream)
    }

    fn addresses(&self, endpoint: &Endpoint) -> io::Result<Vec<IpAddr>> {
        match known_addresses(endpoint) {
            known if known.is_empty() => (self.lookup)(endpoint.host()),
            known => Ok(known),
        }
    }
}

/// Tries each in turn, and gives the first error if none answers.
fn connect(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let mut addresses = addresses.iter().take(MAX_ADDRESSES).peekable();
    let mut first_error = None;
    while let Some(&address) = addresses.next() {
        let timeout = addresses.peek().map_or(TIMEOUT, |_| SHORT_TIMEOUT);
        match TcpStream::connect_timeout(&SocketAddr::new(address, port), timeout) {
            Ok(stream) => return Ok(stream),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| io::Error::other("the name has no address")))
}
