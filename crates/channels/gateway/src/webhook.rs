//! The keys of webhook events.

use tollgate_inbox::{Key, Route};
use tollgate_kernel::Sender;

pub(crate) const CHANNEL: &str = "webhook";

/// The sender is part of the route, so no name that one sender picks can reach another's
/// conversation.
pub(crate) fn key(sender: &Sender, conversation: &str, id: &str) -> Key {
    Key::new(
        Route::new(CHANNEL, format!("{}/{conversation}", sender.identity())),
        id,
    )
}

pub(crate) fn owner_and_conversation(key: &Key) -> (&str, &str) {
    key.route().chat().rsplit_once('/').unwrap_or_default()
}
