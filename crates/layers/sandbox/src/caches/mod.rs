//! The package caches of each workspace, which last between commands and sessions.
//!
//! A command can put anything in a cache that it may write, and a later build would run that. So
//! no cache is shared with another workspace or with the user's own programs. They lie in the state
//! folder, where no command can reach the folders above them.

mod cargo;
mod go;
mod home;
mod prune;

use std::ffi::OsString;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tollgate_kernel::digest;

use self::home::Home;
use crate::host::{Host, Mode};
use crate::policy::Policy;
use crate::policy::view::Access;

/// Each variable, with its place in the cache. Most programs go by the first.
const PLACES: [(&str, &str); 2] = [("XDG_CACHE_HOME", "xdg"), ("npm_config_cache", "npm")];
/// Beside each cache lies a file with this extension. It names the workspace, is dated by the last
/// use, and is locked while a command runs.
const LEASE: &str = "lease";
/// Another runtime may prune the cache between two of our steps.
const ATTEMPTS: usize = 4;

pub(crate) struct Caches {
    base: PathBuf,
    folder: PathBuf,
    homes: [Home; 2],
}

impl Caches {
    /// Nothing is made until a writer runs.
    pub(crate) fn new(host: &Host, state: &Path) -> Self {
        let state = std::path::absolute(state).unwrap_or_else(|_| state.into());
        let base = host.rules.resolve(&state).unwrap_or(state).join("caches");
        let workspace = host.rules.root().as_os_str().as_encoded_bytes();
        Self {
            folder: base.join(format!("{:.16}", digest(workspace))),
            base,
            homes: [&cargo::CARGO, &go::GO].map(|manager| Home::new(host, manager)),
        }
    }

    /// Opens the cache for a command that works in the workspace. It stays until the returned file
    /// is dropped. If it cannot be made, a writer still has its temporary folder.
    pub(crate) fn open(&self, host: &Host, policy: &mut Policy, argv: &[OsString]) -> Option<File> {
        let has_downloads = |home: &Home| home.has_downloads(&self.folder);
        let (access, lease) = match policy.mode {
            Mode::Writer if policy.view().access(host.rules.root()) == Access::Write => {
                prune::if_due(&self.base);
                (Access::Write, Some(self.lease(host).ok()?))
            }
            // `cargo tree` must find what `cargo fetch` has brought.
            Mode::Reader if self.homes.iter().any(has_downloads) => (Access::Read, None),
            _ => return None,
        };
        policy.own.push((self.folder.clone(), access));
        if access == Access::Write {
            for (name, place) in PLACES {
                let entry = policy.environment.entry(name.into());
                entry.or_insert_with(|| self.folder.join(place).into());
            }
            // Or Go would make its folders read-only, and `rm -r` of the cache would fail.
            let flags = policy.environment.entry("GOFLAGS".into());
            flags.or_insert_with(|| "-modcacherw".into());
        }
        for home in &self.homes {
            if access == Access::Write || has_downloads(home) {
                home.replace(host, &self.folder, argv, &mut policy.environment);
            }
        }
        lease
    }

    fn lease(&self, host: &Host) -> io::Result<File> {
        let mut folders = DirBuilder::new();
        folders.recursive(true).mode(0o700);
        for _ in 0..ATTEMPTS {
            folders.create(&self.base)?;
            let path = self.folder.with_extension(LEASE);
            let mut file = File::options()
                .write(true)
                .create(true)
                .truncate(false)
                .open(path)?;
            file.lock_shared()?;
            let found = file.metadata()?;
            if found.nlink() == 0 {
                continue;
            }
            if found.len() == 0 {
                file.write_all(host.rules.root().as_os_str().as_encoded_bytes())?;
            }
            file.set_modified(SystemTime::now())?;
            folders.create(&self.folder)?;
            return Ok(file);
        }
        Err(io::ErrorKind::NotFound.into())
    }
}
