//! The rule by which the service asks about a call.

use tollgate_kernel::Reason;

use crate::local_time;

/// The turn's message waited while the service was away, and the call may do more than read.
pub(crate) fn stale(sent_millis: i64) -> Reason {
    let message = format!(
        "the message is stale: it was sent on {}, while tollgate was not listening, \
        and may no longer be meant",
        local_time(sent_millis)
    );
    Reason::ask("message.stale", sent_millis.to_string(), message)
}
