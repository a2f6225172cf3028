//! The rules by which a URL is questioned.

use std::net::IpAddr;

use tollgate_kernel::Reason;

/// The host is, or leads to, an address that is not public, and no setting allows that.
pub(crate) fn private_address(authority: &str, resolved: Option<IpAddr>, kind: &str) -> Reason {
    let verb = match resolved {
        Some(address) => format!("leads to {address},"),
        None => "is".into(),
    };
    let message = format!("{authority} {verb} {kind}, and is not in http.allowed_private");
    Reason::block("http.private_address", authority, message).with_setting("http.allowed_private")
}

/// A credential would cross a public network unencrypted.
pub(crate) fn credential_in_clear(name: &str) -> Reason {
    let setting = format!("http.credentials.{name}.origin");
    let message = format!(
        "the credential {name} goes over http only to a private address; use https in {setting}"
    );
    Reason::block("http.credential_in_clear", name, message).with_setting(setting)
}

/// The host is not listed, and `http.unlisted_domains` is `ask`.
pub(crate) fn unlisted_domain(host: &str) -> Reason {
    Reason::ask("http.unlisted_domain", host, not_listed(host, "ask"))
        .with_setting("http.allowed_domains")
}

/// The host is not listed, and `http.unlisted_domains` is `block`.
pub(crate) fn blocked_domain(host: &str) -> Reason {
    Reason::block("http.blocked_domain", host, not_listed(host, "block"))
        .with_setting("http.allowed_domains")
}

fn not_listed(host: &str, value: &str) -> String {
    format!("{host:?} is not in http.allowed_domains (http.unlisted_domains = \"{value}\")")
}
