//! The bytes of one line. What the chain needs stands at fixed places, so verifying parses no JSON:
//!
//! ```text
//! {"v":1,"n":N,"prev":"HASH","kind":"KIND",…,"mac":"HMAC"}
//! {"v":1,"n":N,"prev":"HASH","kind":"checkpoint",…,"mac":"HMAC","sig":"SIGNATURE"}
//! ```

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hmac::Mac;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};
use tollgate_kernel::Error;

use crate::crypto::{HmacKey, unhex};

pub(crate) const VERSION: u64 = 1;
/// No line is longer, with its newline.
pub(crate) const MAX_LINE_BYTES: u64 = 1 << 20;

pub(crate) const BEGIN: &str = "begin";
pub(crate) const END: &str = "end";
pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const RECOVERY: &str = "recovery";
pub(crate) const ROTATION: &str = "rotation";
pub(crate) const CONTROL: &str = "control";
pub(crate) const OPEN: &str = "open";
pub(crate) const CLOSE: &str = "close";

const MAC: &[u8] = b",\"mac\":\"";
const SIG: &[u8] = b",\"sig\":\"";

/// A line's number and SHA-256, written `N:HASH`. Through the chain it fixes every line up to that
/// one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Head {
    pub(crate) n: u64,
    /// In lower-case hex, as the next line holds it.
    pub(crate) hash: [u8; 64],
}

impl Head {
    pub(crate) const EMPTY: Self = Self {
        n: 0,
        hash: [b'0'; 64],
    };

    pub(crate) fn of(n: u64, line: &[u8]) -> Self {
        Self {
            n,
            hash: digits(&Sha256::digest(line).into()),
        }
    }

    /// How the line after this one starts.
    fn opening(&self) -> String {
        let n = self.n.saturating_add(1);
        let prev = String::from_utf8_lossy(&self.hash);
        format!("{{\"v\":{VERSION},\"n\":{n},\"prev\":\"{prev}\",\"kind\":\"")
    }

    /// The line that follows, without its newline. `fields` is a JSON object with at least one
    /// field.
    pub(crate) fn next_line(
        &self,
        kind: &str,
        fields: &str,
        key: &HmacKey,
        signer: Option<&SigningKey>,
    ) -> String {
        let fields = fields
            .strip_prefix('{')
            .and_then(|fields| fields.strip_suffix('}'))
            .unwrap_or(fields);
        let mut line = format!("{}{kind}\",{fields}", self.opening());
        line += &format!(",\"mac\":\"{}\"", hex::encode(mac(key, line.as_bytes())));
        if let Some(signer) = signer {
            line += &format!(
                ",\"sig\":\"{}\"",
                hex::encode(signer.sign(line.as_bytes()).to_bytes())
            );
        }
        line + "}"
    }

    /// Whether `tail`, which has no newline, is the next line cut short by a crash. A power cut may
    /// leave zeros.
    pub(crate) fn is_torn(&self, mut tail: &[u8]) -> bool {
        while let [rest @ .., 0] = tail {
            tail = rest;
        }
        let mut values = serde_json::Deserializer::from_slice(tail).into_iter::<IgnoredAny>();
        let is_whole = matches!(values.next(), Some(Ok(_)));
        let opening = self.opening();
        let opens_right =
            opening.as_bytes().starts_with(tail) || tail.starts_with(opening.as_bytes());
        opens_right && !is_whole
    }
}

impl fmt::Display for Head {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.n, String::from_utf8_lossy(&self.hash))
    }
}

impl FromStr for Head {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text.trim().split_once(':');
        let head = parts.and_then(|(n, hash)| {
            Some(Self {
                n: n.parse().ok()?,
                hash: digits(&unhex(hash)?),
            })
        });
        head.ok_or_else(|| Error::new("a head is LINE:HASH, as `tollgate audit verify` prints it"))
    }
}

/// A line of this version, taken apart.
pub(crate) struct LogLine<'a> {
    pub(crate) n: u64,
    pub(crate) prev: &'a [u8; 64],
    kind: &'a [u8],
    /// What the HMAC covers.
    body: &'a [u8],
    mac: &'a [u8; 64],
    /// What a checkpoint's signature covers, and the signature.
    signed: Option<(&'a [u8], &'a [u8; 128])>,
}

impl<'a> LogLine<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let (_, rest) = version(line).filter(|&(version, _)| version == VERSION)?;
        let (n, rest) = number(rest.strip_prefix(b",\"n\":")?)?;
        let (prev, rest) = rest.strip_prefix(b",\"prev\":\"")?.split_first_chunk()?;
        let kind = rest
            .strip_prefix(b"\",\"kind\":\"")?
            .split(|&byte| byte == b'"')
            .next()?;
        let open = line.strip_suffix(b"}")?;
        let signed = if kind == CHECKPOINT.as_bytes() {
            Some(last_field(open, SIG)?)
        } else {
            None
        };
        let (body, mac) = last_field(signed.map_or(open, |(before, _)| before), MAC)?;
        Some(Self {
            n,
            prev,
            kind,
            body,
            mac,
            signed,
        })
    }

    pub(crate) fn is(&self, kind: &str) -> bool {
        self.kind == kind.as_bytes()
    }

    /// The head that this line says it follows.
    pub(crate) fn head_before(&self) -> Head {
        Head {
            n: self.n.saturating_sub(1),
            hash: *self.prev,
        }
    }

    pub(crate) fn follows(&self, head: &Head) -> bool {
        Some(self.n) == head.n.checked_add(1) && *self.prev == head.hash
    }

    pub(crate) fn is_authentic(&self, key: &HmacKey) -> bool {
        digits(&mac(key, self.body)) == *self.mac
    }

    pub(crate) fn is_signed(&self, key: &VerifyingKey) -> bool {
        let Some((message, text)) = self.signed else {
            return false;
        };
        // Upper case would be a second spelling of the one field that nothing else covers.
        let signature = unhex(text).filter(|_| !text.iter().any(u8::is_ascii_uppercase));
        signature.is_some_and(|bytes| {
            key.verify_strict(message, &Signature::from_bytes(&bytes))
                .is_ok()
        })
    }
}

/// The format version that a line starts with, and the rest of it.
pub(crate) fn version(line: &[u8]) -> Option<(u64, &[u8])> {
    number(line.strip_prefix(b"{\"v\":")?)
}

fn number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let length = bytes
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    let (figures, rest) = bytes.split_at(length);
    Some((str::from_utf8(figures).ok()?.parse().ok()?, rest))
}

/// Splits off a string field of `N` bytes, which `name` opens.
fn last_field<'a, const N: usize>(bytes: &'a [u8], name: &[u8]) -> Option<(&'a [u8], &'a [u8; N])> {
    let (before, value) = bytes.strip_suffix(b"\"")?.split_last_chunk()?;
    Some((before.strip_suffix(name)?, value))
}

fn mac(key: &HmacKey, body: &[u8]) -> [u8; 32] {
    key.clone()
        .chain_update(body)
        .finalize()
        .into_bytes()
        .into()
}

fn digits(bytes: &[u8; 32]) -> [u8; 64] {
    let mut text = [0; 64];
    // It fails only on a wrong length, and the types fix both.
    _ = hex::encode_to_slice(bytes, &mut text);
    text
}
