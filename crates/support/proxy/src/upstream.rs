//! The user's own proxy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use tollgate_hosts::{Endpoint, bypasses};
use url::Url;

/// The proxies that the runtime's own environment names. The default has none.
#[derive(Default)]
pub struct Upstream {
    for_tunnels: Option<Result<Hop, String>>,
    for_plain: Option<Result<Hop, String>>,
    exceptions: String,
}

/// One further proxy.
#[derive(Clone)]
pub(crate) struct Hop {
    pub(crate) variable: &'static str,
    pub(crate) endpoint: Endpoint,
    /// The header with its password, or nothing. It never reaches the confined process.
    pub(crate) lines: String,
}

impl Upstream {
    /// Reads the usual variables through `variable`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: [&'static str; 2]| {
            let mut names = names.into_iter().chain(["all_proxy", "ALL_PROXY"]);
            names.find_map(|name| {
                let value = variable(name).filter(|value| !value.is_empty())?;
                Some(Hop::parse(name, &value).ok_or_else(|| {
                    format!("{name} must be an http:// proxy; or list the host in NO_PROXY")
                }))
            })
        };
        let exceptions = ["no_proxy", "NO_PROXY"].map(|name| variable(name).unwrap_or_default());
        Self {
            for_tunnels: first(["https_proxy", "HTTPS_PROXY"]),
            for_plain: first(["http_proxy", "HTTP_PROXY"]),
            exceptions: exceptions.join(","),
        }
    }

    /// The proxy for `endpoint`. One that cannot be used is an error, never a reason to go direct.
    pub(crate) fn hop(&self, endpoint: &Endpoint, is_tunnel: bool) -> Result<Option<Hop>, String> {
        let host = endpoint.host().trim_matches(['[', ']']);
        let is_local = endpoint.known_address().is_some_and(|address| {
            address.to_canonical().is_loopback() || address.is_unspecified()
        });
        if is_local || bypasses(&self.exceptions, host, endpoint.port()) {
            return Ok(None);
        }
        let hop = if is_tunnel {
            &self.for_tunnels
        } else {
            &self.for_plain
        };
        hop.clone().transpose()
    }
}

impl Hop {
    fn parse(variable: &'static str, value: &str) -> Option<Self> {
        let scheme = if value.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{value}")).ok()?;
        let lines = match (url.username(), url.password().unwrap_or_default()) {
            ("", "") => String::new(),
            (user, password) => {
                let pair = Vec::from_iter(percent_decode_str(&format!("{user}:{password}")));
                format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(pair))
            }
        };
        (url.scheme() == "http").then(|| Self {
            variable,
            endpoint: Endpoint::of(&url),
            lines,
        })
    }
}
