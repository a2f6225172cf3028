//! The bubblewrap backend: new namespaces, in which only the view is mounted.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::OFlags;
use rustix::io::Errno;
use tollgate_kernel::Error;
use tollgate_process::{Child, Command, Stdio};
use tollgate_proxy::Loopback;

use super::memfd::memory_file;
use super::mounts::{Mount, Mounts};
use super::network::SessionNetwork;
use super::seccomp::Calls;
use super::{bpf, seccomp};
use crate::backend::Backend;
use crate::host::{Host, Mode};
use crate::policy::view::Access;
use crate::policy::{Network, Policy};
use crate::space::Space;
use crate::spawn;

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

    fn program(&self) -> Option<&Path> {
        Some(&self.program)
    }

    fn has_session_network(&self) -> bool {
        true
    }

    /// Where the session can have no network, a writer still runs, and reaches no host.
    fn loopback(&self, space: &Arc<Space>) -> Option<Arc<dyn Loopback>> {
        SessionNetwork::of(space).ok()?;
        Some(Arc::clone(space) as _)
    }

    fn has_private_tmp(&self) -> bool {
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
        let (mounts, view) = Mounts::plan(host, policy, space, &mut command)?;
        // On the disk, since an older bubblewrap cannot limit the size of a folder in memory.
        let shared_memory = space.scratch()?;
        let wrap = || {
            let mut options = Options::default();
            options.isolate(space, &Calls::in_namespaces(policy, &view))?;
            options.choose_network(policy, space, &mut command);
            options.mount(&mounts, shared_memory.path())?;
            let report = options.part_from_program(&command)?;
            command.keep(shared_memory);
            io::Result::Ok((options.wrap(&self.program, command)?, report))
        };
        let (command, report) =
            wrap().map_err(|error| Error::new(format!("cannot prepare bubblewrap: {error}")))?;
        let child = spawn::run(command)?;
        if let Some(group) = report.and_then(read_group) {
            child.redirect_signals(group);
        }
        Ok(child)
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

    fn isolate(&mut self, space: &Space, calls: &Calls) -> io::Result<()> {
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
        if space.is_privileged {
            self.add("--cap-add", &[&"CAP_DAC_OVERRIDE"]);
        } else {
            self.add("--unshare-user-try", &[]);
        }
        let filter = self.pass_bytes(&bpf::bytes(&calls.program()))?;
        self.add("--seccomp", &[&filter]);
        Ok(())
    }

    fn choose_network(&mut self, policy: &Policy, space: &Space, command: &mut Command) {
        if policy.network == Network::Host {
            return;
        }
        match SessionNetwork::of(space) {
            Ok(network) => network.impose_on(command),
            // A setuid bubblewrap works without user namespaces. Each command is then on its own.
            Err(_) => self.add("--unshare-net", &[]),
        }
    }

    /// Puts the program in a group without bubblewrap, which a signal would kill. Returns the pipe
    /// on which that is reported. A new session would lose a controlling terminal.
    fn part_from_program(&mut self, command: &Command) -> io::Result<Option<PipeReader>> {
        if matches!(command.stdio, Stdio::Terminal(_)) {
            return Ok(None);
        }
        let (report, theirs) = io::pipe()?;
        let theirs = self.pass(theirs.into());
        self.add("--new-session", &[]);
        self.add("--info-fd", &[&theirs]);
        Ok(Some(report))
    }

    fn mount(&mut self, mounts: &Mounts, shared_memory: &Path) -> io::Result<()> {
        let mut sealed = Vec::new();
        for (path, mount) in &mounts.0 {
            match mount {
                Mount::Bind {
                    source,
                    access,
                    is_enclosed,
                } => self.bind(source, path, *access, *is_enclosed)?,
                Mount::Empty(_) if path == Path::new("/") => {}
                Mount::Empty(mode) => {
                    self.add("--perms", &[&format!("{mode:o}")]);
                    self.add("--tmpfs", &[path]);
                }
                // Devices do not work in such a mount, so opening it is refused.
                Mount::Closed => self.add("--ro-bind", &[&"/dev/null", path]),
                Mount::Link(target) => self.add("--symlink", &[target, path]),
                Mount::File(content) => {
                    let content = self.pass_bytes(content)?;
                    self.add("--file", &[&content, path]);
                }
                Mount::Cover(content, mode) => {
                    let content = self.pass_bytes(content)?;
                    self.add("--perms", &[&format!("{mode:o}")]);
                    self.add("--ro-bind-data", &[&content, path]);
                }
                Mount::Proc => self.add("--proc", &[path]),
                Mount::Dev => {
                    self.add("--dev", &[path]);
                    self.bind(shared_memory, &path.join("shm"), Access::Write, false)?;
                }
            }
            // For root, /proc/sys would be writable even without privileges.
            if matches!(mount, Mount::Empty(_) | Mount::Proc | Mount::Dev) {
                sealed.push(path);
            }
        }
        for path in sealed {
            self.add("--remount-ro", &[path]);
        }
        Ok(())
    }

    /// Mounts what was opened here, so that a link swapped in meanwhile leads nowhere.
    fn bind(
        &mut self,
        source: &Path,
        path: &Path,
        access: Access,
        is_enclosed: bool,
    ) -> io::Result<()> {
        // A copy of a small file costs less than a mount.
        let is_copied =
            access == Access::Read && !is_enclosed && path.starts_with("/etc") && source.is_file();
        let (option, flags) = match access {
            _ if is_copied => ("--file", OFlags::RDONLY),
            Access::Write => ("--bind-fd", OFlags::PATH),
            _ => ("--ro-bind-fd", OFlags::PATH),
        };
        match super::open(source, flags) {
            Ok(file) => {
                let file = self.pass(file);
                self.add(option, &[&file, &path]);
            }
            Err(Errno::NOENT | Errno::ACCESS) if !is_enclosed || !source.exists() => {}
            Err(error) => return Err(io::Error::other(format!("{source:?}: {error}"))),
        }
        Ok(())
    }

    /// bubblewrap itself runs outside, so the command's variables reach it only as options.
    fn wrap(mut self, program: &Path, mut command: Command) -> io::Result<Command> {
        for (name, value) in std::mem::take(&mut command.environment) {
            self.add("--setenv", &[&name, &value]);
        }
        let folder = std::mem::replace(&mut command.folder, "/".into());
        self.add("--chdir", &[&folder]);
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

/// The number of the first process inside, which leads the program's group.
fn read_group(report: PipeReader) -> Option<u32> {
    let mut text = Vec::new();
    let mut buffer = [0; 256];
    while !text.contains(&b'}') {
        let count = (&report)
            .read(&mut buffer)
            .ok()
            .filter(|count| *count > 0)?;
        text.extend(buffer.get(..count)?);
    }
    let text = String::from_utf8(text).ok()?;
    let (_, rest) = text.split_once("\"child-pid\":")?;
    rest.split([',', '}']).next()?.trim().parse().ok()
}
