//! Requests to addresses that a server has named, and that nobody has vouched for.
//!
//! None carries the node's own headers, and none follows a redirect.

use std::net::IpAddr;
use std::time::Duration;

use serde_json::Value;
use tollgate_hosts::{Endpoint, special, system_lookup};
use tollgate_kernel::Error;
use tollgate_text::json;
use ureq::config::Config;
use ureq::http::header::ACCEPT;
use ureq::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use url::Url;

use crate::server::{self, Server, origin, start_of};
use crate::settings::is_loopback;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BODY_BYTES: usize = 256 << 10;

pub(super) struct Web<'a> {
    pub(super) server: &'a Server,
    /// Whether the node has a private address. If not, it may lead to no such address either.
    pub(super) is_private: bool,
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    /// Null unless it is JSON.
    body: Value,
}

impl<'a> Web<'a> {
    pub(super) fn new(server: &'a Server) -> Self {
        let endpoint = Endpoint::of(&server.url);
        let addresses = match endpoint.known_address() {
            Some(address) => vec![address],
            None => system_lookup(endpoint.host()).unwrap_or_default(),
        };
        Self {
            server,
            is_private: !addresses.is_empty() && !addresses.into_iter().any(is_public),
        }
    }

    /// The address, if it is one that a sign-in may use.
    pub(super) fn admit(&self, address: &str) -> Result<Url, Error> {
        let refuse = |problem: &str| {
            let address = self.server.quote(address);
            Error::new(format!("the sign-in leads to {address:?}, {problem}"))
        };
        let url = Url::parse(address).map_err(|_| refuse("which is not a URL"))?;
        match refusal(&self.server.url, self.is_private, &url) {
            Some(problem) => Err(refuse(problem)),
            None => Ok(url),
        }
    }

    pub(super) fn get(&self, address: &str) -> Result<Reply, Error> {
        self.send(&Method::GET, address, HeaderMap::new(), "")
    }

    pub(super) fn send(
        &self,
        method: &Method,
        address: &str,
        mut headers: HeaderMap,
        body: &str,
    ) -> Result<Reply, Error> {
        let url = self.admit(address)?;
        let proxy = server::proxy(&url)?;
        // Behind a proxy, only the proxy's own name is looked up here.
        let is_unchecked =
            self.is_private || proxy.is_some() || url.origin() == self.server.url.origin();
        let config = server::config(proxy).timeout_global(Some(TIMEOUT)).build();
        let agent = match is_unchecked {
            true => tollgate_net::agent(config),
            false => tollgate_net::agent_with_resolver(config, PublicOnly),
        };
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        let response = server::run(&agent, method, &url, &headers, body)?;
        if response.status().is_redirection() && *method == Method::POST {
            return Err(Error::new(format!(
                "{} answered with a redirect, which a sign-in does not follow",
                origin(&url)
            )));
        }
        Ok(Reply {
            status: response.status(),
            body: json::parse(&start_of(response, MAX_BODY_BYTES)).unwrap_or_default(),
        })
    }

    /// What the server says went wrong.
    pub(super) fn explain(&self, reply: &Reply) -> String {
        let words = ["error", "error_description"].map(|name| reply.text(name));
        let words = Vec::from_iter(words.into_iter().flatten()).join(": ");
        self.server.quote(&format!("HTTP {} {words}", reply.status))
    }
}

impl Reply {
    pub(super) fn field(&self, name: &str) -> Option<&Value> {
        self.body.get(name)
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.field(name)?.as_str().filter(|text| !text.is_empty())
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        let items = self.field(name).and_then(Value::as_array);
        items
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }
}

fn refusal(node: &Url, is_private: bool, url: &Url) -> Option<&'static str> {
    let is_beside_node = url.host() == node.host() || (is_loopback(node) && is_loopback(url));
    let may_be_plain = node.scheme() == "http" && is_beside_node;
    if url.scheme() != "https" && !(url.scheme() == "http" && may_be_plain) {
        return Some("which does not start with https://");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Some("which holds a user or a password");
    }
    let address = Endpoint::of(url).known_address();
    let leads_inside = !is_private && address.is_some_and(|address| !is_public(address));
    leads_inside.then_some("a private address, to which a public node may not lead")
}

fn is_public(address: IpAddr) -> bool {
    special(address).is_none()
}

#[derive(Debug)]
struct PublicOnly;

impl Resolver for PublicOnly {
    fn resolve(
        &self,
        url: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let addresses = DefaultResolver::default().resolve(url, config, timeout)?;
        if addresses.iter().all(|address| is_public(address.ip())) {
            return Ok(addresses);
        }
        let refusal = "it has a private address, to which a public node may not lead";
        Err(std::io::Error::other(refusal).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing is sent: this asks only the pure function.
    #[test]
    fn a_node_leads_only_to_addresses_as_safe_as_its_own() {
        let (public, home, local) = ("https://a.example", "http://10.0.0.2", "http://localhost");
        let cases = [
            (public, false, "https://id.example/x", true),
            (public, false, "http://id.example/x", false),
            (public, false, "http://a.example/x", false),
            (public, false, "https://user@id.example/x", false),
            (public, false, "https://localhost/x", false),
            (public, false, "https://10.0.0.1/x", false),
            (public, false, "file:///x", false),
            (public, false, "javascript:x", false),
            (home, true, "http://10.0.0.2:81/x", true),
            (home, true, "https://10.0.0.3/x", true),
            (home, true, "http://10.0.0.3/x", false),
            (home, true, "http://127.0.0.1/x", false),
            (local, true, "http://127.0.0.1:81/x", true),
            (local, true, "http://10.0.0.3/x", false),
        ];
        for (node, is_private, url, is_admitted) in cases {
            let refusal = refusal(&node.parse().unwrap(), is_private, &url.parse().unwrap());
            assert_eq!(refusal.is_none(), is_admitted, "{node} to {url}");
        }
    }
}
