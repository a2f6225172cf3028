//! What the key and the log's lines share: HMAC keys, and hex of a fixed length.

use hmac::{Hmac, KeyInit};
use sha2::Sha256;

pub(crate) type HmacKey = Hmac<Sha256>;

/// HMAC pads a short key with zeros to one block; doing it here leaves no error to handle.
pub(crate) fn hmac_key(key: &[u8; 32]) -> HmacKey {
    let block: [u8; 64] = std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
    HmacKey::new(&block.into())
}

pub(crate) fn unhex<const N: usize>(text: impl AsRef<[u8]>) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text, &mut bytes).ok()?;
    Some(bytes)
}
