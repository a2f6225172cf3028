//! The rules by which a connection is questioned or refused. They are layer 5's.

use std::net::IpAddr;

use tollgate_hosts::Endpoint;
use tollgate_kernel::Reason;

/// The host is not listed, and `sandbox.unlisted_hosts` is `ask`.
pub(crate) fn unlisted_host(endpoint: &Endpoint, setting: &str) -> Reason {
    let message =
        format!("the command is waiting to connect to {endpoint}, which is not in {setting}");
    of_layer_5(
        Reason::ask("sandbox.unlisted_host", endpoint.host(), message),
        setting,
    )
}

/// The same, after the question got no yes.
pub(crate) fn unapproved_host(endpoint: &Endpoint, why: &str, setting: &str) -> Reason {
    let host = endpoint.host();
    let message = format!(
        "the sandbox refused a connection to {endpoint}: {why}; the user can add {host:?} to \
         {setting}"
    );
    of_layer_5(
        Reason::block("sandbox.unlisted_host", host, message),
        setting,
    )
}

/// The host is not listed, and `sandbox.unlisted_hosts` is `block` or the process is a node.
pub(crate) fn blocked_host(endpoint: &Endpoint, setting: &str, is_chosen: bool) -> Reason {
    let host = endpoint.host();
    let mut message =
        format!("the sandbox refused a connection to {endpoint}: {host:?} is not in {setting}");
    if is_chosen {
        message += " (sandbox.unlisted_hosts = \"block\")";
    }
    of_layer_5(
        Reason::block("sandbox.blocked_host", host, message),
        setting,
    )
}

/// The host is, or leads to, an address that is not public, and no entry has it with its port.
pub(crate) fn private_address(
    endpoint: &Endpoint,
    address: IpAddr,
    kind: &str,
    setting: &str,
) -> Reason {
    let verb = match endpoint.literal() {
        Some(_) => "is".into(),
        None => format!("leads to {address},"),
    };
    let message = format!(
        "the sandbox refused a connection to {endpoint}: it {verb} {kind}, so {setting} must hold \
         it with its port, as \"{endpoint}\""
    );
    let reason = Reason::block("sandbox.private_address", endpoint.to_string(), message);
    of_layer_5(reason, setting)
}

/// The engine numbers only the reasons that come before a call runs.
fn of_layer_5(mut reason: Reason, setting: &str) -> Reason {
    reason.layer = 5;
    reason.with_setting(setting)
}
