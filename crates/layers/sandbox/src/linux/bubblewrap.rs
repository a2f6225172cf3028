//! The bubblewrap backend: new namespaces, in which only the view is mounted.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;
use tollgate_kernel::Error;

use super::git::GitConfig;
use super::listeners::Listeners;
use super::pins::Pins;
use super::seccomp::Policy;
use super::survey::Survey;
use super::view::{self, Access, View};
use super::{Setup, bpf};
use crate::environment::Environment;
use crate::host::{Host, Mode};
use crate::run::{Finished, Job, Spawn};
use crate::secrecy::StandIn;

/// Each costs a descriptor. Any further secret file is closed instead.
const MAX_STAND_INS: usize = 256;

pub(super) struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    /// Looks for the program, and starts nothing.
    pub(super) fn find(host: &Host) -> Result<Self, Error> {
        let program = host.find("bwrap", Mode::Outside);
        program
            .map(|program| Self { program })
            .map_err(|_| Error::new("it is not installed (the package bubblewrap)"))
    }

    pub(super) fn describe(&self) -> Vec<String> {
        vec![
            format!("bubblewrap ({}) with seccomp", self.program.display()),
            "a command that may write can change whatever you later run from the workspace".into(),
        ]
    }

    pub(super) fn run(
        &self,
        host: &Host,
        job: &Job<'_>,
        survey: &Survey,
    ) -> Result<Finished, Error> {
        let mut view = survey.view(host.rules.forbidden());
        super::repository::keep_linked_work_trees(host, &mut view);
        let _pins = if job.mode == Mode::Writer {
            Pins::place(&mut view)?
        } else {
            Pins::default()
        };
        let stand_ins = super::conceal_secrets(job, &mut view);
        // Where /tmp is the host's own, the private folder is the other one that every program
        // knows.
        let scratch = Path::new(if view.access(Path::new("/tmp")) == Access::Hidden {
            "/tmp"
        } else {
            "/dev/shm"
        });
        let mut inner = job.spawn(host, scratch)?;
        super::adapt(&mut inner.environment, scratch);

        let mut options = Options::default();
        let fault = |error| Error::new(format!("cannot prepare bubblewrap: {error}"));
        options
            .isolate(host, job.mode, survey, &view)
            .map_err(fault)?;
        options
            .mount(host, &view, scratch, &survey.git)
            .map_err(fault)?;
        options.cover(&stand_ins).map_err(fault)?;
        job.run(
            &options.wrap(&self.program, inner).map_err(fault)?,
            &host.settings,
        )
    }
}

/// bubblewrap's options, and the descriptors that they name.
#[derive(Default)]
struct Options {
    /// Each word ends in a NUL.
    words: Vec<u8>,
    files: Vec<OwnedFd>,
}

impl Options {
    fn add(&mut self, option: &str, values: &[&dyn AsRef<OsStr>]) {
        for word in [option.as_ref()]
            .into_iter()
            .chain(values.iter().map(|value| value.as_ref()))
        {
            self.words.extend(word.as_encoded_bytes());
            self.words.push(0);
        }
    }

    /// Hands a descriptor to bubblewrap, which closes it before the command starts.
    fn pass(&mut self, file: OwnedFd) -> String {
        let number = file.as_raw_fd().to_string();
        self.files.push(file);
        number
    }

    fn pass_bytes(&mut self, bytes: &[u8]) -> io::Result<String> {
        Ok(self.pass(super::memory_file(bytes)?.into()))
    }

    fn isolate(&mut self, host: &Host, mode: Mode, survey: &Survey, view: &View) -> io::Result<()> {
        for option in [
            "--unshare-pid",
            "--unshare-ipc",
            "--unshare-uts",
            "--unshare-cgroup-try",
            "--die-with-parent",
        ] {
            self.add(option, &[]);
        }
        self.add("--cap-drop", &[&"ALL"]);
        match survey.privileges.is_empty() {
            true => self.add("--unshare-user-try", &[]),
            false => self.add("--cap-add", &[&"CAP_DAC_OVERRIDE"]),
        }
        let online = host.has_network(mode);
        if !online {
            self.add("--unshare-net", &[]);
        }
        let listeners = Listeners::in_reach(view, online);
        let policy = Policy {
            read_only: mode == Mode::Reader,
            internet: mode == Mode::Writer,
            // The host's network comes with its abstract sockets.
            unix: !online && !listeners.any,
            datagram_pairs: !listeners.datagram,
            shares_host: false,
            misses_truncation: false,
        };
        let filter = self.pass_bytes(&bpf::bytes(&policy.program()))?;
        self.add("--seccomp", &[&filter]);
        Ok(())
    }

    fn mount(
        &mut self,
        host: &Host,
        view: &View,
        scratch: &Path,
        git: &GitConfig,
    ) -> io::Result<()> {
        let top = Path::new("/");
        let mut sealed = vec![PathBuf::from("/proc")];
        match view.access(top) {
            Access::Hidden => sealed.push(top.into()),
            access => self.show(view, top, access)?,
        }
        self.add("--proc", &[&"/proc"]);
        self.add("--dev", &[&"/dev"]);
        if scratch == "/tmp" {
            self.add("--tmpfs", &[&scratch]);
            // Or a write beside a workspace that lies under /tmp would seem to succeed.
            let around = host
                .rules
                .root()
                .ancestors()
                .skip(1)
                .find(|above| above.parent() == Some(scratch));
            if let Some(around) = around.filter(|around| view.access(around) == Access::Hidden) {
                self.add("--tmpfs", &[&around]);
                sealed.push(around.into());
            }
        }
        let ours = |path: &Path| path == top || path == "/dev" || path.starts_with("/proc");
        for (path, access) in view.entries().filter(|(path, _)| !ours(path)) {
            match (access, path.symlink_metadata()) {
                (Access::Hidden, Ok(found)) if found.is_dir() => {
                    // It lists as empty, but asking for a file in it is refused. Git would take a
                    // missing one for deleted.
                    let bare = || {
                        !view
                            .entries()
                            .any(|(inner, _)| inner != path && inner.starts_with(path))
                    };
                    if crate::git::may_track(host, path) && bare() {
                        self.add("--perms", &[&"0444"]);
                    }
                    self.add("--tmpfs", &[&path]);
                    sealed.push(path.into());
                }
                // Devices do not work in such a mount, so opening it is refused.
                (Access::Hidden, Ok(found)) if !found.is_symlink() => {
                    self.add("--ro-bind", &[&"/dev/null", &path])
                }
                (Access::Hidden, _) => {}
                (access, _) => self.show(view, path, access)?,
            }
        }
        for (link, target) in view
            .links
            .iter()
            .filter(|(link, _)| !ours(link) && !link.starts_with("/dev"))
        {
            if view.access(link) == Access::Hidden
                && link
                    .parent()
                    .is_some_and(|up| view.access(up) == Access::Hidden)
            {
                self.add("--symlink", &[target, link]);
            }
        }
        for (name, text) in git.files_in(scratch) {
            let text = self.pass_bytes(text.as_bytes())?;
            self.add("--file", &[&text, &scratch.join(name)]);
        }
        // For root, /proc/sys would be writable even without privileges.
        sealed
            .iter()
            .for_each(|path| self.add("--remount-ro", &[path]));
        Ok(())
    }

    fn cover(&mut self, stand_ins: &[StandIn]) -> io::Result<()> {
        for (number, file) in stand_ins.iter().enumerate() {
            if file.is_secret && number >= MAX_STAND_INS {
                self.add("--ro-bind", &[&"/dev/null", &file.path]);
                continue;
            }
            let mode = format!("{:o}", file.path.metadata()?.mode() & 0o777);
            let content = self.pass_bytes(&file.content)?;
            self.add("--perms", &[&mode]);
            self.add("--ro-bind-data", &[&content, &file.path]);
        }
        Ok(())
    }

    /// Mounts what was opened here, so that a link swapped in meanwhile leads nowhere.
    fn show(&mut self, view: &View, path: &Path, access: Access) -> io::Result<()> {
        let enclosed = path
            .parent()
            .is_some_and(|above| view.access(above) != Access::Hidden);
        // A copy of a small file costs less than a mount.
        let copied =
            access == Access::Read && !enclosed && path.starts_with("/etc") && path.is_file();
        let (option, flags) = match access {
            _ if copied => ("--file", OFlags::RDONLY),
            Access::Write => ("--bind-fd", OFlags::PATH),
            _ => ("--ro-bind-fd", OFlags::PATH),
        };
        match view::open(path, flags) {
            Ok(file) => {
                let file = self.pass(file);
                self.add(option, &[&file, &path]);
            }
            Err(Errno::NOENT | Errno::ACCESS) if !enclosed || !path.exists() => {}
            Err(error) => return Err(io::Error::other(format!("{path:?}: {error}"))),
        }
        Ok(())
    }

    /// bubblewrap itself runs outside, so the command's variables reach it only as options.
    fn wrap(mut self, program: &Path, inner: Spawn) -> io::Result<Spawn> {
        inner
            .environment
            .iter()
            .for_each(|(name, value)| self.add("--setenv", &[name, value]));
        self.add("--chdir", &[&inner.folder]);
        let words = std::mem::take(&mut self.words);
        let argv = [
            "bwrap".into(),
            "--args".into(),
            self.pass_bytes(&words)?,
            "--".into(),
        ]
        .map(OsString::from);
        Ok(Spawn {
            program: program.to_owned(),
            argv: argv.into_iter().chain(inner.argv).collect(),
            environment: Environment::new(),
            folder: "/".into(),
            setup: Setup {
                inherit: self.files,
                restraints: None,
            },
        })
    }
}
