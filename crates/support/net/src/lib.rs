//! The one set-up for Tollgate's HTTP clients: their defaults, certificates and proxy.
//!
//! Start from [`config`], add the timeouts that the client needs, and give the result to [`agent`].

mod host;
mod proxy;
mod tls;
mod trust;

pub use host::is_local;
pub use proxy::{parse_proxy, proxy};
use ureq::config::{Config, ConfigBuilder};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::{DefaultResolver, Resolver};
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Proxy};

const USER_AGENT: &str = concat!("tollgate/", env!("CARGO_PKG_VERSION"));

/// The settings that every client starts from.
///
/// An error status is a response like any other. No redirect is followed, since it could take a key
/// or a request to a host that nobody chose. Only the given proxy is used: [`proxy()`] finds the
/// environment's.
pub fn config(proxy: Option<Proxy>) -> ConfigBuilder<AgentScope> {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .proxy(proxy)
        .user_agent(USER_AGENT)
}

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
