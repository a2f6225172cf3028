//! The exceptions of a `NO_PROXY` variable.

use std::net::IpAddr;

use ipnet::IpNet;

/// Whether a `NO_PROXY` list covers a host, given in lower case and without brackets.
pub fn bypasses(list: &str, host: &str, port: u16) -> bool {
    let list = list.to_ascii_lowercase();
    let entries = list
        .split([',', ' ', '\t'])
        .filter(|entry| !entry.is_empty());
    entries
        .map(split_port)
        .any(|(pattern, only)| only.is_none_or(|only| only == port) && covers(pattern, host))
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
            let bypasses = |authority| {
                let url = url::Url::parse(&format!("http://{authority}/")).unwrap();
                let endpoint = crate::Endpoint::of(&url);
                super::bypasses(
                    list,
                    endpoint.host().trim_matches(['[', ']']),
                    endpoint.port(),
                )
            };
            assert!(bypasses(covered) && !bypasses(not_covered), "{list}");
        }
        assert!(super::bypasses("*", "any.test", 443));
    }
}
