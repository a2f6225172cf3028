//! Keeps a node's sign-in in the state folder, as `logins/NAME.json`.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tollgate_kernel::Error;
use tollgate_text::{json, without_bom};

const VERSION: u64 = 1;

/// What a sign-in gave. It has no `Debug`, since it holds the tokens.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Grant {
    /// The node's URL at the time. The tokens are used for no other.
    pub(super) url: String,
    pub(super) resource: String,
    /// Fixed at the sign-in, so that no later discovery can send the refresh token elsewhere.
    pub(super) token_endpoint: String,
    pub(super) revocation_endpoint: Option<String>,
    /// Whether those two may be private addresses, as they may if the node had one.
    pub(super) is_private: bool,
    pub(super) client: Client,
    pub(super) access_token: String,
    pub(super) refresh_token: Option<String>,
    /// In seconds since 1970, a little before the access token expires.
    pub(super) refresh_at: Option<i64>,
}

/// Tollgate as the authorization server knows it.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Client {
    pub(super) id: String,
    pub(super) secret: Option<String>,
    /// Whether the secret goes in the form, and not in a header.
    pub(super) posts_secret: bool,
}

impl Grant {
    pub(crate) fn secrets(&self) -> Vec<String> {
        let others = self.refresh_token.iter().chain(&self.client.secret);
        others.chain([&self.access_token]).cloned().collect()
    }
}

pub(crate) struct Store {
    folder: PathBuf,
    node: String,
}

/// The right to change a sign-in, which one thread of one process has at a time. A refresh token
/// may be good for one use only.
pub(super) struct Locked<'a> {
    store: &'a Store,
    _lock: File,
}

impl Store {
    pub(crate) fn new(state: &Path, node: &str) -> Self {
        Self {
            folder: state.join("logins"),
            node: node.into(),
        }
    }

    pub(crate) fn load(&self) -> Result<Option<Grant>, Error> {
        let text = match fs::read_to_string(self.file("json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| self.failed(&error))?,
        };
        let stored: Value = json::parse(without_bom(&text)).unwrap_or_default();
        let version = stored.get("version").and_then(Value::as_u64);
        if version > Some(VERSION) {
            return Err(self.failed(&"a newer Tollgate wrote it; upgrade this one"));
        }
        // serde's own error could quote a token.
        let grant = serde_json::from_value(stored)
            .ok()
            .filter(|_| version.is_some());
        let damaged = format!("it is damaged; run `tollgate login {}`", self.node);
        grant.map(Some).ok_or_else(|| self.failed(&damaged))
    }

    pub(super) fn exists(&self) -> bool {
        self.file("json").exists()
    }

    pub(super) fn lock(&self) -> Result<Locked<'_>, Error> {
        let take = || {
            let mut folder = DirBuilder::new();
            folder.recursive(true).mode(0o700).create(&self.folder)?;
            let file = private().create(true).open(self.file("lock"))?;
            file.lock().map(|()| file)
        };
        Ok(Locked {
            store: self,
            _lock: take().map_err(|error| self.failed(&error))?,
        })
    }

    fn file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.node))
    }

    fn failed(&self, cause: &dyn std::fmt::Display) -> Error {
        let file = self.file("json");
        Error::new(format!("cannot use the sign-in {file:?}: {cause}"))
    }
}

impl Locked<'_> {
    /// Replaces the file in one step, so that a reader needs no lock.
    pub(super) fn save(&self, grant: &Grant) -> Result<(), Error> {
        let store = self.store;
        let mut stored = json!(grant);
        if let Some(fields) = stored.as_object_mut() {
            fields.insert("version".into(), VERSION.into());
        }
        let draft = store.file("new");
        let write = || {
            remove(&draft)?;
            let mut file = private().create_new(true).open(&draft)?;
            file.write_all(format!("{stored:#}\n").as_bytes())?;
            file.sync_all()?;
            fs::rename(&draft, store.file("json"))?;
            File::open(&store.folder)?.sync_all()
        };
        write().map_err(|error| store.failed(&error))
    }

    pub(super) fn remove(&self) -> Result<(), Error> {
        let store = self.store;
        let removed = remove(&store.file("new")).and_then(|()| remove(&store.file("json")));
        removed.map_err(|error| store.failed(&error))
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}

fn remove(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}
