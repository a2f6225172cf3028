//! The bubblewrap backend: new namespaces, in which only the view is mounted.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;
use tollgate_kernel::Error;
use tollgate_process::{Child, Command};

use super::listeners::Listeners;
use super::memfd::memory_file;
use super::network::SessionNetwork;
use super::pins::Pins;
use super::seccomp::Calls;
use super::{bpf, seccomp};
use crate::backend::Backend;
use crate::host::{Host, Mode};
use crate::policy::git_config::GitConfig;
use crate::policy::view::{Access, View};
use crate::policy::{Network, Policy, repository};
use crate::secrecy::Substitute;
use crate::space::Space;
use crate::spawn;

/// Each costs a descriptor. Any further secret file is closed instead.
const MAX_SUBSTITUTES: usize = 256;

pub(super) struct Bubblewrap {
    program: PathBuf,
}

impl Bubblewrap {
    /// Looks for the program, and starts nothing.
    pub(super) fn find(host: &Host) -> Result<Self, Error> {
        seccomp::check_architecture()?;
        let program = host.find("bwrap", Mode::Outside);
        program
            .map(|program| Self { program })
            .map_err(|_| Error::new("it is not installed (the package bubblewrap)"))
    }
}

impl Backend for Bubblewrap {
    fn name(&self) -> &'static str {
        "bubblewrap"
    }

    fn has_session_network(&self) -> bool {
        true
    }

    fn describe(&self) -> Vec<String> {
        vec![
            format!("bubblewrap ({}) with seccomp", self.program.display()),
            "a command that may write can change whatever you later run from the workspace".into(),
        ]
    }

    fn spawn(
        &self,
        host: &Host,
        policy: &Policy,
        space: &Space,
        mut command: Command,
    ) -> Result<Child, Error> {
        let mut view = policy.view();
        repository::keep_linked_work_trees(host, &mut view);
        if policy.mode == Mode::Writer {
            command.keep(Pins::place(&mut view)?);
        }
        // Where /tmp is the host's own, the private folder is the other one that every program
        // knows.
        let scratch = Path::new(if view.access(Path::new("/tmp")) == Access::Hidden {
            "/tmp"
        } else {
            "/dev/shm"
        });
        command.environment = policy.environment_in(scratch, scratch);

        let wrap = || {
            if policy.network == Network::Session {
                SessionNetwork::of(space)?.impose_on(&mut command);
            }
            let mut options = Options::default();
            options.isolate(policy, space, &view)?;
            options.mount(host, &view, scratch, &policy.profile.git)?;
            options.cover(&policy.substitutes)?;
            options.wrap(&self.program, command)
        };
        let command =
            wrap().map_err(|error| Error::new(format!("cannot prepare bubblewrap: {error}")))?;
        spawn::run(command)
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
        self.add_word(option.as_ref());
        for value in values {
            self.add_word(value.as_ref());
        }
    }

    fn add_word(&mut self, word: &OsStr) {
        self.words.extend(word.as_encoded_bytes());
        self.words.push(0);
    }

    /// Hands a descriptor to bubblewrap, which closes it before the command starts.
    fn pass(&mut self, file: OwnedFd) -> String {
        let number = file.as_raw_fd().to_string();
        self.files.push(file);
        number
    }

    fn pass_bytes(&mut self, bytes: &[u8]) -> io::Result<String> {
        Ok(self.pass(memory_file(bytes)?.into()))
    }

    fn isolate(&mut self, policy: &Policy, space: &Space, view: &View) -> io::Result<()> {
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
        if !space.is_privileged {
            self.add("--unshare-user-try", &[]);
        } else {
            self.add("--cap-add", &[&"CAP_DAC_OVERRIDE"]);
        }
        let online = policy.network == Network::Host;
        if policy.network == Network::None {
            self.add("--unshare-net", &[]);
        }
        let listeners = Listeners::in_reach(view, online);
        let calls = Calls {
            read_only: policy.mode == Mode::Reader,
            internet: policy.network != Network::None,
            tcp: false,
            // The host's network comes with its abstract sockets.
            unix: !online && !listeners.any,
            datagram_pairs: !listeners.datagram,
            shares_host: false,
            misses_truncation: false,
        };
        let filter = self.pass_bytes(&bpf::bytes(&calls.program()))?;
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
        for (path, access) in view.entries().filter(|(path, _)| !is_mounted_anew(path)) {
            match access {
                Access::Hidden => self.hide(host, view, path, &mut sealed),
                _ => self.show(view, path, access)?,
            }
        }
        self.recreate_links(view);
        for (name, text) in git.files_in(scratch) {
            let text = self.pass_bytes(text.as_bytes())?;
            self.add("--file", &[&text, &scratch.join(name)]);
        }
        // For root, /proc/sys would be writable even without privileges.
        for path in &sealed {
            self.add("--remount-ro", &[path]);
        }
        Ok(())
    }

    /// Mounts something empty on `path`. A folder is added to those that are to be `sealed`.
    fn hide(&mut self, host: &Host, view: &View, path: &Path, sealed: &mut Vec<PathBuf>) {
        let Ok(found) = path.symlink_metadata() else {
            return;
        };
        if found.is_dir() {
            // It lists as empty, but asking for a file in it is refused. Git would take a missing
            // one for deleted.
            let is_inside = |(inner, _): (&Path, Access)| inner != path && inner.starts_with(path);
            if crate::git::may_track(host, path) && !view.entries().any(is_inside) {
                self.add("--perms", &[&"0444"]);
            }
            self.add("--tmpfs", &[&path]);
            sealed.push(path.into());
        } else if !found.is_symlink() {
            // Devices do not work in such a mount, so opening it is refused.
            self.add("--ro-bind", &[&"/dev/null", &path]);
        }
    }

    /// Makes the links that lead into the view, and that no mount has brought along.
    fn recreate_links(&mut self, view: &View) {
        for (link, target) in &view.links {
            let is_missing =
                view.access(link) == Access::Hidden && view.access_above(link) == Access::Hidden;
            if is_missing && !is_mounted_anew(link) && !link.starts_with("/dev") {
                self.add("--symlink", &[target, link]);
            }
        }
    }

    fn cover(&mut self, substitutes: &[Substitute]) -> io::Result<()> {
        for (number, file) in substitutes.iter().enumerate() {
            if file.is_secret && number >= MAX_SUBSTITUTES {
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
        let enclosed = view.access_above(path) != Access::Hidden;
        // A copy of a small file costs less than a mount.
        let copied =
            access == Access::Read && !enclosed && path.starts_with("/etc") && path.is_file();
        let (option, flags) = match access {
            _ if copied => ("--file", OFlags::RDONLY),
            Access::Write => ("--bind-fd", OFlags::PATH),
            _ => ("--ro-bind-fd", OFlags::PATH),
        };
        match super::open(path, flags) {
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
    fn wrap(mut self, program: &Path, mut command: Command) -> io::Result<Command> {
        for (name, value) in std::mem::take(&mut command.environment) {
            self.add("--setenv", &[&name, &value]);
        }
        self.add(
            "--chdir",
            &[&std::mem::replace(&mut command.folder, "/".into())],
        );
        let words = std::mem::take(&mut self.words);
        let descriptor = self.pass_bytes(&words)?;
        let mut argv = Vec::from(["bwrap", "--args", &descriptor, "--"].map(OsString::from));
        argv.append(&mut command.argv);
        command.argv = argv;
        command.program = program.to_owned();
        command.inherit.extend(self.files);
        Ok(command)
    }
}

/// Whether the command gets its own, whatever the view says.
fn is_mounted_anew(path: &Path) -> bool {
    path == "/" || path == "/dev" || path.starts_with("/proc")
}
