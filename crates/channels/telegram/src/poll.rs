//! Long polling. Asking for later updates is what acknowledges the earlier ones, so that waits
//! until they are stored.

use std::sync::Arc;

use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tollgate_inbox::Inbox;
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{in_background, sleep};
use tollgate_text::json;

use crate::api::{Api, ApiError, POLL_SECS};
use crate::incoming::Incoming;
use crate::outgoing::Telegram;
use crate::pairing::Pairings;
use crate::update::Update;

/// In case the server answers an empty poll at once.
const MIN_POLL_GAP: Duration = Duration::from_millis(200);
/// A server that does not hold a poll is asked ever less often, down to this.
const MAX_POLL_GAP: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// While the error is the inbox's and not Telegram's, a `/stop` waits no longer than this to be
/// seen.
const MAX_STORE_BACKOFF: Duration = Duration::from_secs(1);

/// What can be read of any update, however large or odd.
#[derive(Deserialize)]
struct Numbered {
    update_id: i64,
}

/// Outlasts every error: a Pi often starts before its network, and the other channels must go on.
pub(crate) fn run(
    bot: &Telegram,
    inbox: &Inbox,
    pairings: Option<&Pairings>,
    shutdown: &Cancel,
) -> Result<(), Error> {
    let mut incoming = Incoming::new(bot, inbox, pairings);
    // It is not stored, since the inbox drops duplicates.
    let mut offset = None;
    let mut backoff = MIN_POLL_GAP;
    let mut gap = MIN_POLL_GAP;
    let mut last_error = None;
    loop {
        let asked = Instant::now();
        let polled = fetch(&bot.api, offset, shutdown)?;
        let longest = if polled.is_ok() {
            MAX_STORE_BACKOFF
        } else {
            MAX_BACKOFF
        };
        match polled.and_then(|updates| take(&mut incoming, inbox, &updates, &mut offset)) {
            Ok(()) => {
                if last_error.is_some() {
                    inbox.log("telegram: working again");
                }
                last_error = None;
                backoff = MIN_POLL_GAP;
                if offset.is_none() {
                    sleep(gap.saturating_sub(asked.elapsed()), shutdown)?;
                    gap = (gap + gap / 4).min(MAX_POLL_GAP);
                } else {
                    gap = MIN_POLL_GAP;
                }
            }
            Err(ApiError {
                reason,
                retry_after,
                ..
            }) => {
                if last_error.as_ref() != Some(&reason) {
                    inbox.warn(&format!("telegram: {reason}; trying again"));
                }
                backoff = (backoff * 2).min(longest);
                last_error = Some(reason);
                sleep(retry_after.unwrap_or_default().max(backoff), shutdown)?;
            }
        }
    }
}

/// Moves `offset` past each update that is dealt with, up to the first that cannot be stored.
fn take(
    incoming: &mut Incoming<'_>,
    inbox: &Inbox,
    updates: &RawValue,
    offset: &mut Option<i64>,
) -> Result<(), ApiError> {
    // After a quiet week Telegram picks the next id at random, and an old offset could discard that
    // update.
    *offset = None;
    let mut stored = Ok(());
    for update in serde_json::from_str::<Vec<&RawValue>>(updates.get()).unwrap_or_default() {
        // One that cannot be read must not hold up the rest.
        match json::parse::<Update>(update.get()) {
            Ok(update) => {
                stored = stored.and_then(|()| incoming.take(&update));
                if stored.is_err() {
                    incoming.take_urgent(&update);
                }
            }
            Err(json::Error::OverLimit(limit)) => {
                inbox.warn(&format!("telegram: an update was skipped: {limit}"))
            }
            Err(json::Error::Invalid(_)) => {}
        }
        if stored.is_ok() {
            let numbered = serde_json::from_str::<Numbered>(update.get()).ok();
            *offset = numbered
                .map(|update| update.update_id.saturating_add(1))
                .or(*offset);
        }
    }
    stored.map_err(|error| ApiError {
        code: None,
        retry_after: None,
        reason: error.to_string(),
    })?;
    incoming.caught_up();
    Ok(())
}

/// One poll, on a thread of its own so that shutdown need not wait for it.
fn fetch(
    api: &Arc<Api>,
    offset: Option<i64>,
    shutdown: &Cancel,
) -> Result<Result<Box<RawValue>, ApiError>, Error> {
    let wanted = ["message", "callback_query"];
    let body =
        json!({ "offset": offset.unwrap_or(0), "timeout": POLL_SECS, "allowed_updates": wanted });
    let api = Arc::clone(api);
    shutdown.check()?;
    let polled = in_background(shutdown, move || api.call_unparsed("getUpdates", &body));
    shutdown.check()?;
    Ok(polled.unwrap_or_else(|_| {
        Err(ApiError {
            code: None,
            retry_after: None,
            reason: "cannot start a thread".into(),
        })
    }))
}
