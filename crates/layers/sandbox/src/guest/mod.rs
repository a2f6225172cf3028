//! Programs that the operator names: one under `tollgate exec`, or a node.

mod attend;
mod install;
mod node;
mod profile;
mod variables;

use std::ffi::{OsStr, OsString};
use std::fs::DirBuilder;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tollgate_kernel::Error;
use tollgate_process::Environment;

pub use self::attend::{Attendant, Signaller};
use self::install::Format;
pub use self::node::NodeGuard;
pub(crate) use self::profile::Applied;
pub use self::profile::{GuestProfile, GuestProfiles};
use crate::host::Mode;
use crate::policy::view::Access;
use crate::{Sandbox, Spawn};

/// A program that the operator has named.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Guest {
    /// Its file, as an absolute path.
    pub program: PathBuf,
    /// Its arguments, starting with its name.
    pub argv: Vec<OsString>,
    /// Where it starts.
    pub folder: PathBuf,
    /// Variables beyond those of a command.
    pub environment: Environment,
    /// Its own file, and each interpreter that it takes to run that.
    runs: Vec<PathBuf>,
    /// Those of them that no command has had a say in, and that are therefore opened for it.
    opens: Vec<PathBuf>,
}

impl Guest {
    /// Has `launcher` started in its place, with `arguments` that make it start the program.
    pub fn start_through(&mut self, launcher: PathBuf, arguments: Vec<OsString>) {
        self.argv = [vec![launcher.clone().into()], arguments].concat();
        self.opens.push(launcher.clone());
        self.program = launcher;
    }
}

impl Sandbox {
    /// Finds the program of `argv`, whose path starts at `base`, to be run in `folder`. It fails as
    /// `execvp` would.
    pub fn guest(&self, argv: Vec<OsString>, base: &Path, folder: PathBuf) -> io::Result<Guest> {
        let environment = variables::of_profile(&self.host);
        let path = match environment.get(OsStr::new("PATH")) {
            Some(path) => std::env::split_paths(path).collect(),
            None => self.host.path(Mode::Writer).to_vec(),
        };
        let name = argv.first().ok_or(io::ErrorKind::NotFound)?;
        let found = install::find(name.as_ref(), base, &path);
        let mut guest = Guest {
            program: name.into(),
            argv,
            folder,
            environment,
            runs: Vec::new(),
            opens: Vec::new(),
        };
        let is_systems = |file: &PathBuf| file.starts_with("/usr") || file.starts_with("/bin");
        if found.as_ref().ok().is_none_or(is_systems) && self.runs_in_image() {
            return Ok(guest);
        }
        guest.program = found?;
        guest.runs = install::with_interpreters(&guest.program, &path)?;
        let is_trusted = |file: &&PathBuf| self.host.writable.trusted(file).is_some();
        guest.opens = guest.runs.iter().take_while(is_trusted).cloned().collect();
        if matches!(Format::of(&guest.program), Format::BareScript) {
            let mut arguments = guest.argv.clone();
            arguments.splice(..1, [guest.program.clone().into()]);
            guest.start_through("/bin/sh".into(), arguments);
        }
        Ok(guest)
    }

    /// Whether the system's programs are those of a container's image. This machine's may not run
    /// there, and no descriptor but the standard three gets in.
    pub fn runs_in_image(&self) -> bool {
        let backend = self.backend_for(Mode::Writer);
        backend.is_ok_and(|backend| backend.name() == "container")
    }

    /// What to start for `guest`, with the folders that it is installed in and its home.
    fn spawn_of(&self, session: &str, mode: Mode, guest: &Guest) -> Result<Spawn, Error> {
        let mut spawn = Spawn::new(session, mode, self.argv_of(guest, mode));
        spawn.folder = Some(guest.folder.clone());
        let extras = &mut spawn.extras;
        let granted = &self.profile_for(mode).granted;
        for file in &guest.opens {
            let parts = install::parts(&self.host, file);
            // The system's own programs need nothing more, and the policy then stays the usual one.
            extras.read.extend(parts.into_iter().filter(|part| {
                let resolved = part.canonicalize().unwrap_or_default();
                let is_usual = part.starts_with("/bin") || granted.access(part) != Access::Hidden;
                !is_usual || granted.access(&resolved) == Access::Hidden
            }));
        }
        if let Some(home) = self.make_home()? {
            extras.environment = variables::for_home(&self.host, &home);
            extras.own.push((home, Access::Write));
        }
        extras.environment.extend(guest.environment.clone());
        Ok(spawn)
    }

    /// The name stays as it was typed only where every backend would find the same file by it.
    fn argv_of(&self, guest: &Guest, mode: Mode) -> Vec<OsString> {
        let mut argv = guest.argv.clone();
        let name = argv.first().and_then(|name| name.to_str()).unwrap_or("/");
        let finds_same = !name.contains('/')
            && !guest.environment.contains_key(OsStr::new("PATH"))
            && self.host.find(name, mode).as_ref() == Ok(&guest.program);
        if !finds_same {
            argv.splice(..argv.len().min(1), [guest.program.clone().into()]);
        }
        argv
    }

    fn make_home(&self) -> Result<Option<PathBuf>, Error> {
        let applied = self.host.settings.profile.as_ref();
        let Some(home) = applied.and_then(|applied| applied.home.as_ref()) else {
            return Ok(None);
        };
        let made = DirBuilder::new().recursive(true).mode(0o700).create(home);
        made.and_then(|()| home.canonicalize())
            .map(Some)
            .map_err(|error| Error::new(format!("cannot make the home folder {home:?}: {error}")))
    }
}
