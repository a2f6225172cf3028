//! The time and random bytes, both of which the system gives.
#![forbid(unsafe_code)]

use std::time::{SystemTime, UNIX_EPOCH};

use tollgate_kernel::Error;

/// Milliseconds since 1970, or 0 for an earlier time.
pub fn millis(time: SystemTime) -> u64 {
    let since_epoch = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since_epoch.as_millis().try_into().unwrap_or(u64::MAX)
}

/// The present time in [`millis`].
pub fn now() -> u64 {
    millis(SystemTime::now())
}

/// The same as SQLite stores it.
pub fn now_signed() -> i64 {
    now().try_into().unwrap_or(i64::MAX)
}

/// Bytes that are fit for a key.
pub fn random<const N: usize>() -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::new(format!("the system gave no random bytes: {error}")))?;
    Ok(bytes)
}

/// 128 random bits in hex.
pub fn random_id() -> Result<String, Error> {
    random::<16>().map(hex::encode)
}
