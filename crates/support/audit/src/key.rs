//! The durable key, and what a log is verified with.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use ed25519_dalek::{SigningKey, VerifyingKey};
use hmac::Mac;
use serde_json::Value;
use tollgate_kernel::{Error, Signer};

use crate::crypto::{HmacKey, hmac_key, unhex};
use crate::file::{self, Lock};

const VERSION: u64 = 1;
const MAX_FILE_BYTES: u64 = 4096;

/// One secret, from which the keys for receipts, records and checkpoints are derived.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// Makes a key in a new file that only its owner can read. It never replaces a file.
    pub fn create(path: &Path) -> Result<Self, Error> {
        Self::make(path)
            .map_err(|error| Error::new(format!("cannot make the key {path:?}: {error}")))
    }

    /// Reads the key, and makes it first if there is none. Processes that start together all get
    /// the same one.
    pub fn load_or_create(path: &Path) -> Result<Self, Error> {
        if path.symlink_metadata().is_ok() {
            return Self::load(path);
        }
        match Self::make(path) {
            Ok(key) => Ok(key),
            Err(_) if path.exists() => Self::load(path),
            Err(error) => Err(Error::new(format!(
                "cannot make the audit log's key {path:?}: {error}; \
                 set TOLLGATE_STATE_DIR to a folder that can be written"
            ))),
        }
    }

    /// Reads a key, and refuses one that others have access to.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let key = fetch(path).and_then(|bytes| Self::parse(&bytes));
        key.map_err(|error| {
            let missing = error.kind() == io::ErrorKind::NotFound;
            let fix = if missing {
                "; restore it, or make one with `tollgate audit key --create`"
            } else {
                ""
            };
            Error::new(format!(
                "cannot use the key {path:?} (receipts.key_file): {error}{fix}"
            ))
        })
    }

    /// Signs receipts that outlast the process.
    pub fn signer(&self) -> Signer {
        Signer::new(&self.derive("tollgate-receipt-key-1"))
    }

    /// The Ed25519 public key, in hex. It verifies a log and cannot write one.
    pub fn public(&self) -> String {
        hex::encode(self.checkpoints().verifying_key())
    }

    /// What must be redacted from results and records.
    pub fn secrets(&self) -> Vec<String> {
        vec![hex::encode(self.0)]
    }

    pub(crate) fn records(&self) -> HmacKey {
        hmac_key(&self.derive("tollgate-record-key-1"))
    }

    pub(crate) fn checkpoints(&self) -> SigningKey {
        SigningKey::from_bytes(&self.derive("tollgate-checkpoint-key-1"))
    }

    fn make(path: &Path) -> io::Result<Self> {
        let secret = tollgate_system::random::<32>().map_err(io::Error::other)?;
        store(
            path,
            &format!(
                "{{\"v\":{VERSION},\"secret\":\"{}\"}}\n",
                hex::encode(secret)
            ),
        )?;
        Ok(Self(secret))
    }

    fn derive(&self, purpose: &str) -> [u8; 32] {
        hmac_key(&self.0)
            .chain_update(purpose)
            .finalize()
            .into_bytes()
            .into()
    }

    fn parse(bytes: &[u8]) -> io::Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        // The parser's own message could quote the secret.
        let fields: Value =
            serde_json::from_str(tollgate_text::without_bom(&text)).unwrap_or_default();
        match (
            fields.get("v").and_then(Value::as_u64),
            fields.get("secret").and_then(Value::as_str).and_then(unhex),
        ) {
            (Some(VERSION), Some(secret)) => Ok(Self(secret)),
            (Some(newer), _) if newer > VERSION => Err(io::Error::other(format!(
                "it has format version {newer}; upgrade tollgate to use it"
            ))),
            _ => Err(io::Error::other(
                "it is not a Tollgate key; `tollgate audit key --create FILE` makes one",
            )),
        }
    }
}

/// What a log is verified with: the key itself, or only its public half.
pub struct Trust {
    pub(crate) records: Option<HmacKey>,
    pub(crate) checkpoints: VerifyingKey,
}

impl Trust {
    /// Vouches for every record, each by its own HMAC.
    pub fn secret(key: &Key) -> Self {
        Self {
            records: Some(key.records()),
            checkpoints: key.checkpoints().verifying_key(),
        }
    }

    /// Vouches for the records up to the last checkpoint. `key` is what [`Key::public`] gave.
    pub fn public(key: &str) -> Result<Self, Error> {
        let key = unhex(key.trim()).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        let bad =
            || Error::new("a public key is the 64 hex digits that `tollgate audit key` prints");
        Ok(Self {
            records: None,
            checkpoints: key.ok_or_else(bad)?,
        })
    }
}

/// The key appears whole or not at all, and the folder's lock keeps a second maker from replacing
/// it.
fn store(path: &Path, text: &str) -> io::Result<()> {
    file::make_folder(path)?;
    let folder = File::open(file::folder(path))?;
    let _lock = Lock::take(&folder, File::try_lock)?;
    if path.symlink_metadata().is_ok() {
        return Err(io::Error::new(
            io::ErrorKind::AlreadyExists,
            "it exists already",
        ));
    }
    let draft = path.with_added_extension(format!("{}.new", std::process::id()));
    // A maker that was killed may have left one.
    _ = fs::remove_file(&draft);
    let mut new = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&draft)?;
    let stored = new
        .write_all(text.as_bytes())
        .and_then(|()| new.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    stored.inspect_err(|_| _ = fs::remove_file(&draft))?;
    folder.sync_all()
}

fn fetch(path: &Path) -> io::Result<Vec<u8>> {
    // Asked before it is opened, since opening a pipe waits.
    let metadata = fs::metadata(path)?;
    let mode = metadata.permissions().mode() & 0o777;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if mode & 0o077 != 0 {
        return Err(io::Error::other(format!(
            "others have access to it (mode {mode:04o}); run `chmod 600 {path:?}`"
        )));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
