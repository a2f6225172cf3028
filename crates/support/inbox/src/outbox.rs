//! Sends finished replies through one outlet.

use std::time::Duration;

use tollgate_kernel::{Cancel, Error};

use crate::inbox::Outbox;
use crate::{Inbox, Key, Outlet, Reply, Sent, now};

/// The longest wait between two looks at the queue, in case the clock was changed.
const IDLE: Duration = Duration::from_secs(60);
/// Someone is waiting for [`send_now`], so it gives up after this many tries of one part, or at a
/// longer pause.
const MAX_TRIES: u32 = 5;
const MAX_PAUSE: Duration = Duration::from_secs(60);

pub(crate) fn run(
    inbox: &Inbox,
    channel: &str,
    outbox: &Outbox,
    shutdown: &Cancel,
) -> Result<(), Error> {
    loop {
        shutdown.check()?;
        let Some(outgoing) = inbox.retry(shutdown, || inbox.queue.take(channel, now()))? else {
            let due = inbox.retry(shutdown, || inbox.queue.next_due(channel, now()))?;
            outbox.wakeup.wait(due.unwrap_or(IDLE).min(IDLE));
            continue;
        };
        outbox.wakeup.notify_one();
        let result = outbox
            .outlet
            .deliver(&outgoing.key, &outgoing.reply, outgoing.part as usize);
        let will_retry = inbox.retry(shutdown, || inbox.queue.record(&outgoing, &result, now()))?;
        if let Err(failure) = result
            && (outgoing.failures == 0 || !will_retry)
        {
            let next = if will_retry {
                "will be tried again"
            } else {
                "was given up"
            };
            inbox.warn(&format!(
                "a reply to {channel}:{} {next}: {}",
                outgoing.key.route().chat(),
                failure.reason()
            ));
        }
    }
}

/// Sends a reply that is not stored, with the same backoff but fewer tries. Each wait is logged.
pub fn send_now(
    outlet: &dyn Outlet,
    key: &Key,
    reply: &Reply,
    cancel: &Cancel,
) -> Result<(), Error> {
    let mut part = 0;
    let mut failures = 0;
    loop {
        match outlet.deliver(key, reply, part) {
            Ok(Sent::All) => return Ok(()),
            Ok(Sent::More) => {
                part += 1;
                failures = 0;
            }
            Err(failure) => {
                let wait = failure
                    .wait(failures)
                    .filter(|wait| failures + 1 < MAX_TRIES && *wait <= MAX_PAUSE);
                let wait = wait.ok_or_else(|| {
                    Error::new(format!("the reply was not sent: {}", failure.reason()))
                })?;
                tracing::warn!("{}; trying again", failure.reason());
                tollgate_sync::sleep(wait, cancel)?;
                failures += 1;
            }
        }
    }
}
