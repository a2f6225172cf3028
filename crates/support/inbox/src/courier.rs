//! Sends finished replies through one outlet.

use std::time::Duration;

use tollgate_kernel::{Cancel, Error};

use crate::inbox::Exit;
use crate::{Inbox, Key, Outlet, Reply, Sent, now};

/// The longest wait between two looks at the queue, in case the clock was changed.
const IDLE: Duration = Duration::from_secs(60);
/// Someone is waiting for [`send_now`], so it gives up after this many tries of one part, or at a
/// longer pause.
const MOST_TRIES: u32 = 5;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) fn run(
    inbox: &Inbox,
    channel: &str,
    exit: &Exit,
    shutdown: &Cancel,
) -> Result<(), Error> {
    loop {
        let Some(parcel) = inbox.insist(shutdown, || {
            shutdown
                .check()
                .and_then(|()| inbox.queue.take(channel, now()))
        })?
        else {
            let due = inbox.insist(shutdown, || inbox.queue.next_due(channel, now()))?;
            exit.bell.wait(due.unwrap_or(IDLE).min(IDLE));
            continue;
        };
        exit.bell.ring();
        let result = exit
            .outlet
            .deliver(&parcel.key, &parcel.reply, parcel.part as usize);
        let lives = inbox.insist(shutdown, || inbox.queue.record(&parcel, &result, now()))?;
        if let Err(failure) = result
            && (parcel.failures == 0 || !lives)
        {
            let next = if lives {
                "will be tried again"
            } else {
                "was given up"
            };
            inbox.log(&format!(
                "a reply to {channel}:{} {next}: {}",
                parcel.key.route().chat(),
                failure.reason()
            ));
        }
    }
}

/// Sends a reply that is not stored, with the same backoff but less patience. `log` is told of each
/// wait.
pub fn send_now(
    outlet: &dyn Outlet,
    key: &Key,
    reply: &Reply,
    cancel: &Cancel,
    log: fn(&str),
) -> Result<(), Error> {
    let (mut part, mut failures) = (0, 0);
    loop {
        match outlet.deliver(key, reply, part) {
            Ok(Sent::All) => return Ok(()),
            Ok(Sent::More) => (part, failures) = (part + 1, 0),
            Err(failure) => {
                let wait = failure
                    .wait(failures)
                    .filter(|wait| failures + 1 < MOST_TRIES && *wait <= LONGEST_PAUSE);
                let wait = wait.ok_or_else(|| {
                    Error::new(format!("the reply was not sent: {}", failure.reason()))
                })?;
                log(&format!("{}; trying again", failure.reason()));
                cancel.sleep(wait)?;
                failures += 1;
            }
        }
    }
}
