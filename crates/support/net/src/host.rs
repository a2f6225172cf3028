//! The host of a URL.

use std::net::IpAddr;

use ureq::http::Uri;

/// Whether the URL names this machine.
pub fn is_local(url: &Uri) -> bool {
    let host = host(url);
    match host.parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().is_loopback() || ip.is_unspecified(),
        Err(_) => host.rsplit('.').next() == Some("localhost"),
    }
}

/// The URL's host in lower case, without brackets or a final dot.
pub(crate) fn host(url: &Uri) -> String {
    url.host()
        .unwrap_or_default()
        .trim_matches(['[', ']'])
        .trim_end_matches('.')
        .to_ascii_lowercase()
}
