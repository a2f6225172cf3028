//! Where the tokens and the password's hash are kept.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use argon2::password_hash::PasswordHasher;
use argon2::password_hash::phc::PasswordHash;
use argon2::{Argon2, Params};
use tollgate_inbox::random_id;
use tollgate_kernel::Error;

use crate::settings::{Mode, Settings, reachable};

const MIN_CREDENTIAL_CHARS: usize = 8;
/// Argon2id's memory in KiB, for one pass. Past 32 MiB, glibc always gives a block back to the
/// system.
const ARGON2_MEMORY_KIB: u32 = 46 * 1024;

/// The gateway's credentials in a state folder.
pub struct Keys(PathBuf);

impl Keys {
    /// Nothing is read until first use.
    pub fn new(state: &Path) -> Self {
        Self(state.into())
    }

    /// Makes the operator's token, unless there is one, and returns its file.
    pub fn make_token(&self) -> Result<PathBuf, Error> {
        self.token(None, None).map(|_| self.token_file(None))
    }

    /// Stores the hash of the operator's password, in place of any before it.
    pub fn set_password(&self, password: &str) -> Result<(), Error> {
        if password.chars().count() < MIN_CREDENTIAL_CHARS
            || password.trim() != password
            || password.contains(char::is_control)
        {
            return Err(Error::new(format!(
                "a password needs {MIN_CREDENTIAL_CHARS} characters or more, on one line, with no \
                space at either end"
            )));
        }
        let argon2 = Argon2::from(Params::new(ARGON2_MEMORY_KIB, 1, 1, None).map_err(Error::new)?);
        let hash: PasswordHash = argon2
            .hash_password(password.as_bytes())
            .map_err(Error::new)?;
        self.write(&self.password_file(), &hash.to_string())
    }

    /// The tokens that exist now, to be redacted.
    pub fn secrets(&self, settings: &Settings) -> Vec<String> {
        settings
            .token_sources()
            .filter_map(|(name, variable)| self.read(name, variable).ok())
            .collect()
    }

    pub(crate) fn token_file(&self, name: Option<&str>) -> PathBuf {
        self.0.join(name.map_or("gateway.token".into(), |name| {
            format!("gateway-{name}.token")
        }))
    }

    /// Whether a token belongs in a file that has yet to be made.
    pub(super) fn is_missing(&self, name: Option<&str>, variable: Option<&str>) -> bool {
        let metadata = self.token_file(name).symlink_metadata();
        variable.is_none() && metadata.is_err_and(|error| error.kind() == ErrorKind::NotFound)
    }

    /// A token from its variable, or else from its file, which is made if it is missing.
    pub(super) fn token(
        &self,
        name: Option<&str>,
        variable: Option<&str>,
    ) -> Result<String, Error> {
        let file = self.token_file(name);
        if self.is_missing(name, variable) {
            self.write(&file, &format!("tgt_{}{}", random_id()?, random_id()?))?;
        }
        let setting = name.map_or("gateway".into(), |name| format!("gateway.tokens.{name}"));
        let place = variable.map_or(format!("{file:?}"), |variable| {
            format!("${variable} ({setting}.token_env)")
        });
        let token = self
            .read(name, variable)
            .map_err(|e| Error::new(format!("cannot read the token in {place}: {e}")))?;
        if token.len() < MIN_CREDENTIAL_CHARS || !token.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(Error::new(format!(
                "the token in {place} must be one word of {MIN_CREDENTIAL_CHARS} or more ASCII \
                characters"
            )));
        }
        if variable.is_none()
            && file
                .metadata()
                .is_ok_and(|about| about.permissions().mode() & 0o077 != 0)
        {
            return Err(Error::new(format!(
                "other users can read {place}; remove it to get a new one, or `chmod 600` it"
            )));
        }
        Ok(token)
    }

    pub(super) fn password(&self) -> Result<PasswordHash, Error> {
        let file = self.password_file();
        let hash =
            read_line(&file).and_then(|text| PasswordHash::new(&text).map_err(io::Error::other));
        hash.map_err(|error| {
            let fix = "run `tollgate serve --set-password`";
            Error::new(format!(
                "gateway.auth is \"password\", but {file:?} holds none ({error}); {fix}"
            ))
        })
    }

    fn password_file(&self) -> PathBuf {
        self.0.join("gateway.password")
    }

    fn read(&self, name: Option<&str>, variable: Option<&str>) -> io::Result<String> {
        match variable {
            Some(variable) => std::env::var(variable)
                .map(|value| value.trim().into())
                .map_err(io::Error::other),
            None => read_line(&self.token_file(name)),
        }
    }

    /// The file appears whole or not at all, and is never readable by others.
    fn write(&self, file: &Path, line: &str) -> Result<(), Error> {
        let draft = self.0.join(format!("{}.tmp", random_id()?));
        let write = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&self.0)?;
            let mut new = File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&draft)?;
            writeln!(new, "{line}")
                .and_then(|()| new.sync_all())
                .and_then(|()| fs::rename(&draft, file))
        };
        write().map_err(|error| Error::new(format!("cannot write {file:?}: {error}")))
    }
}

fn read_line(file: &Path) -> io::Result<String> {
    Ok(tollgate_text::without_bom(&fs::read_to_string(file)?)
        .trim()
        .into())
}

impl Settings {
    /// Where it listens and who may use it, on one line.
    pub fn describe(&self, keys: &Keys) -> String {
        let token = match &self.token_env {
            Some(variable) => format!("the operator's token is in ${variable}"),
            None => format!(
                "the operator's token is in {}",
                keys.token_file(None).display()
            ),
        };
        let auth = match self.auth {
            Mode::Token => token,
            Mode::Password => "the operator needs the password".into(),
            Mode::None => format!(
                "no auth, so any local program can give tasks; to approve or resume, {token}"
            ),
        };
        let (scheme, warning) = match (&self.tls_cert, reachable(self.bind)) {
            (Some(_), true) => ("https", "; open to the network"),
            (Some(_), false) => ("https", ""),
            (None, true) => ("http", "; open to the network, and not encrypted"),
            (None, false) => ("http", ""),
        };
        format!("{scheme}://{} ({auth}{warning})", self.bind)
    }
}
