//! The proxy that the environment names.

use tollgate_kernel::Error;
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use crate::host::{host, is_local};

/// The proxy for this URL. ureq's own choice ignores the scheme, loopback and ranges of addresses.
pub fn proxy(url: &Uri) -> Result<Option<Proxy>, Error> {
    let mut exceptions = ["no_proxy", "NO_PROXY"].into_iter().filter_map(variable);
    if is_local(url) || exceptions.any(|list| bypasses(&list, url)) {
        return Ok(None);
    }
    let names = if is_https(url) {
        ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
    } else {
        ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"]
    };
    for name in names {
        if let Some(value) = variable(name) {
            let problem = "must be an http:// or https:// proxy; or list the server in NO_PROXY";
            let proxy =
                parse_proxy(&value).ok_or_else(|| Error::new(format!("{name} {problem}")))?;
            return Ok(Some(proxy));
        }
    }
    Ok(None)
}

/// The proxy at this URL, if it is one that takes `CONNECT` over HTTP or HTTPS.
pub fn parse_proxy(url: &str) -> Option<Proxy> {
    let proxy = Proxy::new(url).ok()?;
    matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https).then_some(proxy)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_https(url: &Uri) -> bool {
    url.scheme_str() == Some("https")
}

/// Whether a `NO_PROXY` list covers the URL.
fn bypasses(list: &str, url: &Uri) -> bool {
    let port = url
        .port_u16()
        .unwrap_or(if is_https(url) { 443 } else { 80 });
    tollgate_hosts::bypasses(list, &host(url), port)
}
