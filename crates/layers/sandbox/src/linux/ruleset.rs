//! Turns a view into Landlock's rules.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{FileType, OFlags, Stat};
use tollgate_kernel::Error;
use tollgate_process::Stdio;

use crate::policy::view::{Access, View};

pub(super) const DEVICES: [&str; 6] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
];

/// Paths, and the file that each led to. A rule stays with its file, not with the name.
type Bindings = Vec<(PathBuf, Option<Stat>)>;

pub(super) struct Ruleset {
    pub(super) file: OwnedFd,
    /// None if it also rests on what some folder held, and so serves only once.
    bindings: Option<Bindings>,
}

impl Ruleset {
    pub(super) fn new(
        abi: ABI,
        view: &View,
        private: &Path,
        stdio: &Stdio,
        denies_tcp: bool,
    ) -> Result<Self, Error> {
        let mut builder = Builder::build(abi, view, private, denies_tcp).map_err(Error::new)?;
        if !given(stdio).is_empty() {
            allow_reopening(&mut builder.ruleset, stdio, AccessFs::from_file(abi));
            builder.bindings = None;
        }
        Ok(Self {
            file: descriptor(builder.ruleset)?,
            bindings: builder.bindings,
        })
    }

    /// Whether building it again would give the same rules.
    pub(super) fn is_current(&self) -> bool {
        let identity = |found: Option<Stat>| found.map(|found| (found.st_dev, found.st_ino));
        let holds =
            |(path, then): &(PathBuf, _)| identity(rustix::fs::lstat(path).ok()) == identity(*then);
        self.bindings
            .as_ref()
            .is_some_and(|bindings| bindings.iter().all(holds))
    }
}

/// A second line behind the mounts: nothing can be written but beneath `folders`, and the files in
/// `stdio`.
pub(super) fn for_writing(abi: ABI, folders: &[OwnedFd], stdio: &Stdio) -> Result<OwnedFd, Error> {
    let abi = abi.min(ABI::V3);
    let all = AccessFs::from_write(abi);
    let for_file = all & AccessFs::from_file(abi);
    let build = || {
        let mut ruleset = landlock::Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(all)?
            .create()?;
        for folder in folders {
            let rights = if is_folder(rustix::fs::fstat(folder).ok()) {
                all
            } else {
                for_file
            };
            (&mut ruleset).add_rule(PathBeneath::new(folder, rights))?;
        }
        allow_reopening(&mut ruleset, stdio, for_file);
        Ok::<_, RulesetError>(ruleset)
    };
    descriptor(build().map_err(Error::new)?)
}

/// The descriptors that a command is given in place of pipes.
pub(super) fn given(stdio: &Stdio) -> &[OwnedFd] {
    match stdio {
        Stdio::Given(files) | Stdio::Terminal(files) => files,
        _ => &[],
    }
}

/// Lets `/dev/stdout` and the like be opened, as far as each descriptor is open already.
fn allow_reopening(ruleset: &mut RulesetCreated, stdio: &Stdio, handled: BitFlags<AccessFs>) {
    let writing = AccessFs::WriteFile | AccessFs::Truncate;
    for file in given(stdio) {
        let rights = match rustix::fs::fcntl_getfl(file).map(|flags| flags & OFlags::RWMODE) {
            _ if is_folder(rustix::fs::fstat(file).ok()) => continue,
            Ok(OFlags::RDWR) => writing | AccessFs::ReadFile | AccessFs::IoctlDev,
            Ok(OFlags::WRONLY) => writing,
            _ => AccessFs::ReadFile.into(),
        };
        // A pipe or a socket takes no rule, and needs none.
        _ = (&mut *ruleset).add_rule(PathBeneath::new(file, rights & handled));
    }
}

fn descriptor(ruleset: RulesetCreated) -> Result<OwnedFd, Error> {
    Option::from(ruleset).ok_or_else(|| Error::new("the kernel made no Landlock ruleset"))
}

fn is_folder(found: Option<Stat>) -> bool {
    found.is_some_and(|found| FileType::from_raw_mode(found.st_mode).is_dir())
}

struct Builder<'a> {
    ruleset: RulesetCreated,
    bindings: Option<Bindings>,
    abi: ABI,
    view: &'a View,
}

impl<'a> Builder<'a> {
    fn build(
        abi: ABI,
        view: &'a View,
        private: &Path,
        denies_tcp: bool,
    ) -> Result<Self, RulesetError> {
        let all = AccessFs::from_all(abi);
        let mut strict = landlock::Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(all)?;
        if abi >= ABI::V6 {
            strict = strict.scope(Scope::from_all(abi))?;
        }
        if denies_tcp {
            strict = strict.handle_access(AccessNet::BindTcp | AccessNet::ConnectTcp)?;
        }
        let ruleset = strict.create()?;
        let mut builder = Self {
            ruleset,
            bindings: None,
            abi,
            view,
        };
        for device in DEVICES {
            builder.allow(
                Path::new(device),
                AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::IoctlDev,
            )?;
        }
        // The devices are never replaced; the rest may be.
        builder.bindings = Some(Vec::new());
        let own = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        builder.allow(private, own)?;
        for (path, access) in view.entries() {
            match access {
                Access::Hidden => {}
                Access::Read => builder.allow_around_hidden(path, AccessFs::from_read(abi))?,
                // A socket in the workspace may belong to a server outside.
                Access::Write => builder.allow_around_hidden(path, own & !AccessFs::ResolveUnix)?,
            }
        }
        Ok(builder)
    }

    /// A right holds for all beneath a folder, so one that hides something is granted entry by
    /// entry.
    fn allow_around_hidden(
        &mut self,
        path: &Path,
        rights: BitFlags<AccessFs>,
    ) -> Result<(), RulesetError> {
        if !self.view.hides_beneath(path) {
            return self.allow(path, rights);
        }
        self.bindings = None;
        if path.is_file() {
            return self.allow(path, rights);
        }
        // Without this no search could start, though it also lets the names in a hidden folder be
        // listed.
        self.allow(path, AccessFs::ReadDir.into())?;
        for entry in path
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
        {
            if self.view.access(&entry) != Access::Hidden {
                self.allow_around_hidden(&entry, rights)?;
            }
        }
        Ok(())
    }

    /// What is missing, or is a link, gets no rule and so stays closed.
    fn allow(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let file = super::open(path, OFlags::PATH).ok();
        let found = file.as_ref().and_then(|file| rustix::fs::fstat(file).ok());
        if let Some(bindings) = &mut self.bindings {
            bindings.push((path.to_owned(), found));
        }
        let rights = if is_folder(found) {
            rights
        } else {
            rights & AccessFs::from_file(self.abi)
        };
        if let Some(file) = file.filter(|_| !rights.is_empty()) {
            (&mut self.ruleset).add_rule(PathBeneath::new(file, rights))?;
        }
        Ok(())
    }
}
