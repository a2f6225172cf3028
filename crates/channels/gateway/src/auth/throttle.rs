//! Slows down guessing.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use crate::error::ApiError;

const FREE_TRIES: u32 = 5;
const MAX_WAIT: Duration = Duration::from_secs(60);
const FORGET_AFTER: Duration = Duration::from_secs(15 * 60);
/// Past this many addresses, all further ones share one record.
const MAX_ADDRESSES: usize = 256;

/// The recent failures of each address. A success clears nothing, or one token's bearer could guess
/// at another.
#[derive(Default)]
pub(super) struct Throttle(HashMap<Option<IpAddr>, Failures>);

struct Failures {
    guesses: u32,
    at: Instant,
    /// The digest of the last wrong credential, and how often it has come again.
    last: String,
    repeats: u32,
}

impl Throttle {
    /// Fails if a credential from this address must not even be looked at.
    pub(super) fn check(
        &mut self,
        address: IpAddr,
        digest: &str,
        now: Instant,
    ) -> Result<(), ApiError> {
        self.0
            .retain(|_, failures| now - failures.at < FORGET_AFTER);
        let Some(failures) = self.0.get_mut(&self.record_for(address)) else {
            return Ok(());
        };
        // A client with a stale token is not guessing, so it locks out nobody who shares its
        // address.
        if failures.last == digest {
            failures.repeats = failures.repeats.saturating_add(1);
            return Err(if failures.repeats < FREE_TRIES {
                ApiError::wrong_credential()
            } else {
                slow_down(MAX_WAIT)
            });
        }
        let wait = failures
            .guesses
            .checked_sub(FREE_TRIES)
            .map(|over| Duration::from_secs(1 << over.min(6)));
        let left = wait
            .unwrap_or_default()
            .min(MAX_WAIT)
            .saturating_sub(now - failures.at);
        if left.is_zero() {
            Ok(())
        } else {
            Err(slow_down(left))
        }
    }

    pub(super) fn fail(&mut self, address: IpAddr, digest: String, now: Instant) {
        let record = self.record_for(address);
        let guesses = self
            .0
            .get(&record)
            .map_or(1, |earlier| earlier.guesses.saturating_add(1));
        self.0.insert(
            record,
            Failures {
                guesses,
                at: now,
                last: digest,
                repeats: 0,
            },
        );
    }

    fn record_for(&self, address: IpAddr) -> Option<IpAddr> {
        // One IPv6 host has a whole /64 to choose from.
        let address = match address {
            IpAddr::V6(full) => Ipv6Addr::from_bits(full.to_bits() >> 64 << 64).into(),
            IpAddr::V4(_) => address,
        };
        Some(address)
            .filter(|&address| self.0.len() < MAX_ADDRESSES || self.0.contains_key(&Some(address)))
    }
}

fn slow_down(wait: Duration) -> ApiError {
    let seconds = wait.as_millis().div_ceil(1000);
    ApiError::too_many(
        format!("too many wrong credentials came from this address; wait {seconds} s"),
        seconds,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many guesses are looked at in an hour, at ten tries a second.
    fn guesses_in_an_hour(address: impl Fn(u16) -> IpAddr) -> usize {
        let mut throttle = Throttle::default();
        let start = Instant::now();
        let looked_at = (0..36_000).filter(|&tick| {
            let now = start + Duration::from_millis(100) * u32::from(tick);
            let guess = tick.to_string();
            throttle
                .check(address(tick), &guess, now)
                .map(|()| throttle.fail(address(tick), guess, now))
                .is_ok()
        });
        looked_at.count()
    }

    #[test]
    fn one_host_gets_about_a_guess_a_minute() {
        assert_eq!(guesses_in_an_hour(|_| [192, 0, 2, 1].into()), 69);
        assert_eq!(
            guesses_in_an_hour(|tick| [0x2001, 0xdb8, 0, 0, 0, 0, 0, tick].into()),
            69
        );
    }

    #[test]
    fn changing_address_fills_no_memory_and_buys_few_guesses() {
        assert!(
            guesses_in_an_hour(|tick| [0x2001, 0xdb8, tick, 0, 0, 0, 0, 1].into())
                < 5 * MAX_ADDRESSES
        );
    }
}
