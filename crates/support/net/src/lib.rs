//! How Tollgate's HTTP clients reach a server: which certificates they trust, and which proxy they
//! use.

mod proxy;
mod tls;
mod trust;

use std::net::IpAddr;

pub use proxy::proxy;
use ureq::Agent;
use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{DefaultResolver, Resolver};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};

/// How the clients name themselves.
pub const USER_AGENT: &str = concat!("tollgate/", env!("CARGO_PKG_VERSION"));

/// A client that trusts the system's roots, or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
/// With none, Mozilla's.
///
/// It reads them at its first TLS connection.
pub fn agent(config: Config) -> Agent {
    agent_with_resolver(config, DefaultResolver::default())
}

/// The same, with another way to find a host's addresses.
pub fn agent_with_resolver(config: Config, resolver: impl Resolver) -> Agent {
    let tunnel = Connector::<()>::chain(ConnectProxyConnector::default(), TcpConnector::default());
    Agent::with_parts(config, tunnel.chain(tls::TlsConnector::default()), resolver)
}

/// Whether the URL names this machine.
pub fn is_local(url: &Uri) -> bool {
    let host = host(url);
    match host.parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host.rsplit('.').next() == Some("localhost"),
    }
}

/// The URL's host in lower case, without brackets or a final dot.
fn host(url: &Uri) -> String {
    url.host()
        .unwrap_or_default()
        .trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase()
}
