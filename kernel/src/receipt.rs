//! Digests and receipts.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes`, in hex.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Compact JSON with sorted keys. Any crate in a build may switch serde_json to insertion order.
pub(crate) fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// Issues receipts with HMAC-SHA256.
#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

impl Signer {
    /// A signer with this secret key.
    pub fn new(key: &[u8; 32]) -> Self {
        // HMAC pads a short key with zeros to one block; doing it here leaves no error to handle.
        let block: [u8; 64] = std::array::from_fn(|index| key.get(index).copied().unwrap_or(0));
        Self(Hmac::new(&block.into()))
    }

    /// The receipt for call number `seq` of `session`, whose result has the [`digest`] `result`.
    ///
    /// It is `tg-` and the first 128 bits of the HMAC over the fields, each after its length.
    pub fn sign(&self, session: &str, seq: u64, tool: &str, args: &Value, result: &str) -> String {
        let mut mac = self.0.clone();
        for field in [
            "tollgate-receipt-1",
            session,
            &seq.to_string(),
            tool,
            &canonical(args),
            result,
        ] {
            mac.update(&(field.len() as u64).to_be_bytes());
            mac.update(field.as_bytes());
        }
        format!("tg-{:.32}", hex::encode(mac.finalize().into_bytes()))
    }
}
