//! The wall clock, and local time as the C library knows it. A time zone library of our own would
//! not fit in the smallest image.

use std::time::{SystemTime, UNIX_EPOCH};

/// The start of 2025. A clock that shows less has not been set since the machine started.
const EARLIEST: u64 = 1_735_689_600;
const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/// Seconds since 1970.
pub(crate) fn now() -> Result<u64, &'static str> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok();
    let seconds = now.map(|now| now.as_secs()).filter(|it| *it >= EARLIEST);
    seconds.ok_or("the clock is not set, and the log cannot be used until it is")
}

/// A moment in the machine's time zone.
pub(crate) struct Local(libc::tm);

impl Local {
    #[expect(unsafe_code, reason = "the standard library has no local time")]
    pub(crate) fn at(time: u64) -> Self {
        let time = time.try_into().unwrap_or_default();
        // SAFETY: `tm` holds only numbers and a pointer that may be null, and the call only fills
        // it in. Nothing in this program changes the environment, which the call reads.
        unsafe {
            let mut fields = std::mem::zeroed();
            libc::localtime_r(&time, &mut fields);
            Self(fields)
        }
    }

    /// Such as `Tue 2026-12-29 03:10`.
    pub(crate) fn date_and_time(&self) -> String {
        let Self(it) = self;
        let weekday = WEEKDAYS.get(it.tm_wday as usize).unwrap_or(&"");
        let (year, month, day) = (it.tm_year + 1900, it.tm_mon + 1, it.tm_mday);
        let (hour, minute) = (it.tm_hour, it.tm_min);
        format!("{weekday} {year}-{month:02}-{day:02} {hour:02}:{minute:02}")
    }

    /// Such as `UTC+01:00`.
    pub(crate) fn zone(&self) -> String {
        let sign = if self.0.tm_gmtoff < 0 { '-' } else { '+' };
        let minutes = self.0.tm_gmtoff.abs() / 60;
        format!("UTC{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }

    /// Seconds since midnight, as the clock on the wall shows them.
    pub(crate) fn second_of_day(&self) -> u64 {
        let Self(it) = self;
        u64::try_from(it.tm_hour * 3600 + it.tm_min * 60 + it.tm_sec).unwrap_or(0)
    }
}
