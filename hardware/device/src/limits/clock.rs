//! How much time has surely passed since a moment, which may lie before a reboot.
//!
//! Within one boot only the uptime counts, so setting the date changes nothing. Across a reboot the
//! date counts only if the kernel held it to be synchronised at both ends.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

/// A moment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stamp {
    boot: String,
    uptime_us: u64,
    /// Since 1970, if the clock is synchronised.
    date_us: Option<u64>,
}

impl Stamp {
    /// This moment.
    pub fn now() -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let date = SystemTime::now().duration_since(UNIX_EPOCH).ok();
        Self {
            boot: boot.trim().into(),
            uptime_us: micros(uptime()),
            date_us: date.filter(|_| is_synchronised()).map(micros),
        }
    }

    /// False where the system gives no id to a boot.
    pub(crate) fn is_same_boot(&self, earlier: &Self) -> bool {
        !self.boot.is_empty() && self.may_be_same_boot(earlier)
    }

    fn may_be_same_boot(&self, earlier: &Self) -> bool {
        self.boot == earlier.boot && self.uptime_us >= earlier.uptime_us
    }

    /// The time that has surely passed since `earlier`.
    pub fn since(&self, earlier: &Self) -> Duration {
        if self.may_be_same_boot(earlier) {
            return Duration::from_micros(self.uptime_us - earlier.uptime_us);
        }
        let dates = self.date_us.zip(earlier.date_us);
        let by_date = dates.map_or(0, |(now, then)| now.saturating_sub(then));
        Duration::from_micros(by_date.max(self.uptime_us))
    }
}

/// The time since the boot. Every process reads the same.
pub(crate) fn uptime() -> Duration {
    #[cfg(target_os = "linux")]
    let clock = ClockId::Boottime;
    #[cfg(not(target_os = "linux"))]
    let clock = ClockId::Monotonic;
    clock_gettime(clock).try_into().unwrap_or_default()
}

pub(crate) fn micros(time: Duration) -> u64 {
    time.as_micros().try_into().unwrap_or(u64::MAX)
}

/// Whether a time service steers the clock. Linux withdraws this when anyone sets the date.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "rustix has no adjtimex")]
fn is_synchronised() -> bool {
    // SAFETY: `timex` holds only numbers, and with its `modes` at zero the call only fills it in.
    let state = unsafe { libc::adjtimex(&mut std::mem::zeroed()) };
    (libc::TIME_OK..libc::TIME_ERROR).contains(&state)
}

#[cfg(not(target_os = "linux"))]
fn is_synchronised() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(boot: &str, uptime_us: u64, date_us: Option<u64>) -> Stamp {
        Stamp {
            boot: boot.into(),
            uptime_us,
            date_us,
        }
    }

    #[test]
    fn the_date_counts_only_across_a_reboot_and_only_if_it_was_synchronised() {
        let since = |now: Stamp, then: Option<u64>| now.since(&stamp("a", 100, then)).as_micros();
        for date in [None, Some(0), Some(9_000_000)] {
            assert_eq!(since(stamp("a", 130, date), Some(5000)), 30);
            assert_eq!(since(stamp("b", 500, date), None), 500);
        }
        assert_eq!(since(stamp("b", 20, None), Some(5000)), 20);
        assert_eq!(since(stamp("b", 20, Some(10)), Some(5000)), 20);
        assert_eq!(since(stamp("b", 20, Some(7000)), Some(5000)), 2000);
    }
}
