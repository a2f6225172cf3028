//! The names of the gateway's senders.

use tollgate_kernel::Sender;

pub(crate) const CHANNEL: &str = "gateway";
/// With no auth, whoever is not on this machine.
pub(crate) const ANONYMOUS: &str = "anonymous";

/// Who holds the token of this name.
pub(crate) fn bearer(name: Option<&str>) -> Sender {
    name.map_or(Sender::operator(CHANNEL), |name| {
        Sender::remote(CHANNEL, name, None)
    })
}
