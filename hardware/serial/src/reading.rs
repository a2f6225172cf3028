//! Where a read ends, and how its bytes are shown.

use std::time::Duration;

use tollgate_device::{Args, MAX_BYTES, Seconds, hex};
use tollgate_kernel::Error;

/// The most that a read gives unless it asks for a length.
const USUAL_BYTES: usize = 4096;

pub(crate) struct Reading {
    until: Option<Vec<u8>>,
    length: Option<usize>,
    timeout: Option<Duration>,
    hex: bool,
}

impl Reading {
    pub(crate) fn new(args: &Args<'_>) -> Result<Self, Error> {
        let hex = args.flag("hex")?;
        let until = if hex {
            args.bytes("until")?
        } else {
            args.text("until")?
        };
        if until.as_ref().is_some_and(|until| until.len() > 64) {
            return Err(args.error("`until` must hold at most 64 bytes"));
        }
        Ok(Self {
            until,
            length: args.length("length", MAX_BYTES)?,
            timeout: args.millis("timeout_ms")?,
            hex,
        })
    }

    /// Whether the call says anything about where a read should end.
    pub(crate) fn was_asked_for(&self) -> bool {
        self.until.is_some() || self.length.is_some() || self.timeout.is_some()
    }

    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(2))
    }

    /// Once the read is over: how many of `bytes` it gives, and a notice if it did not end as it
    /// was asked to.
    pub(crate) fn end(&self, bytes: &[u8], timed_out: bool) -> Option<(usize, String)> {
        let max = self.length.unwrap_or(USUAL_BYTES);
        let bytes = bytes.get(..max).unwrap_or(bytes);
        if let Some(until) = &self.until
            && let Some(place) = bytes
                .windows(until.len())
                .position(|window| window == until)
        {
            return Some((place + until.len(), String::new()));
        }
        let notice = match (bytes.len(), &self.until, self.length) {
            (length, None, Some(_)) if length == max => String::new(),
            (length, ..) if length == max => {
                format!("[stopped at {max} bytes; read again for more]")
            }
            _ if !timed_out => return None,
            (0, ..) => format!("[nothing arrived in {}]", Seconds(self.timeout())),
            (_, None, None) => String::new(),
            _ => format!("[incomplete after {}]", Seconds(self.timeout())),
        };
        Some((bytes.len(), notice))
    }

    pub(crate) fn show(&self, bytes: Vec<u8>) -> String {
        if self.hex {
            return hex(&bytes);
        }
        String::from_utf8(bytes)
            .unwrap_or_else(|error| format!("[not UTF-8] {}", error.as_bytes().escape_ascii()))
    }
}
