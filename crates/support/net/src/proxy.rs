//! The proxy that the environment names.

use std::net::IpAddr;

use ipnet::IpNet;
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
    let host = host(url);
    let port = url
        .port_u16()
        .unwrap_or(if is_https(url) { 443 } else { 80 });
    let list = list.to_ascii_lowercase();
    let entries = list
        .split([',', ' ', '\t'])
        .filter(|entry| !entry.is_empty());
    entries
        .map(split_port)
        .any(|(pattern, only)| only.is_none_or(|only| only == port) && covers(pattern, &host))
}

fn split_port(entry: &str) -> (&str, Option<u16>) {
    // The last group of a bare IPv6 address is no port.
    let split = entry
        .rsplit_once(':')
        .filter(|(host, _)| !host.contains(':') || host.ends_with(']'));
    match split.map(|(host, port)| (host, port.parse())) {
        Some((host, Ok(port))) => (host, Some(port)),
        _ => (entry, None),
    }
}

fn covers(pattern: &str, host: &str) -> bool {
    if let Some(start) = pattern.strip_suffix('*') {
        return host.starts_with(start);
    }
    match host.parse::<IpAddr>() {
        Ok(address) => {
            let is_first_groups = pattern.ends_with('.') && host.starts_with(pattern);
            is_first_groups
                || range(pattern).is_some_and(|range| range.contains(&address.to_canonical()))
        }
        Err(_) => {
            let domain = pattern.trim_start_matches('*').trim_matches('.');
            host.strip_suffix(domain)
                .is_some_and(|below| below.is_empty() || below.ends_with('.'))
        }
    }
}

/// A range such as `192.168.0.0/16`, or a single address.
fn range(pattern: &str) -> Option<IpNet> {
    let pattern = pattern.replace(['[', ']'], "");
    pattern
        .parse()
        .ok()
        .or_else(|| pattern.parse::<IpAddr>().ok().map(IpNet::from))
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_covers_ranges_subdomains_and_ports() {
        for (list, covered, not_covered) in [
            ("192.168.0.0/16,.lan", "192.168.7.9:8080", "192.169.0.1"),
            ("192.168.0.0/16, .lan", "gpu.home.LAN.", "wlan"),
            ("example.com", "api.example.com", "notexample.com"),
            (
                "*.example.com other",
                "example.com",
                "example.com.evil.test",
            ),
            ("pi:8080", "pi:8080", "pi"),
            ("fd00::/8", "[fd12::1]:80", "[fe80::1]"),
            ("fd00::1", "[fd00:0::1]", "[fd00::2]"),
            ("[fd00::1]:80", "[fd00::1]", "[fd00::1]:81"),
            ("10.0.0.1,0.2", "10.0.0.1", "10.0.0.2"),
            ("10.1.*,10.2.", "10.2.0.1", "10.20.0.1"),
            (",.,pi", "pi", "other"),
        ] {
            let bypasses =
                |host| super::bypasses(list, &format!("http://{host}/").parse().unwrap());
            assert!(bypasses(covered) && !bypasses(not_covered), "{list}");
        }
        assert!(super::bypasses("*", &"https://any.test".parse().unwrap()));
    }
}
