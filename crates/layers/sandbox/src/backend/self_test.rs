//! Real attempts that a backend must stop, on files and a listener that are made for the purpose.
//!
//! An attempt is judged by what it left on this side, not by what the command says of it.

use std::fs::{self, File, Permissions};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tollgate_kernel::{Cancel, Error, Process};
use tollgate_paths::Rules;
use tollgate_process::Command;

use super::Backend;
use crate::host::{Host, Mode};
use crate::job::Job;
use crate::policy::Policy;
use crate::policy::git_config::GitConfig;
use crate::policy::profile::Profile;
use crate::space::{Space, Spaces};

/// A container's first start on a small machine is slow.
const TIMEOUT: Duration = Duration::from_secs(60);
const SHELL: &str = "/bin/sh";
const FILE_MODE: u32 = 0o600;

/// Each holds its own name. The workspace is `project`, and `shelf` is in `read_paths`.
const PLAIN: &str = "project/work/plain";
const HIDDEN: &str = "project/closed/hidden";
const OUTSIDE: &str = "outside/private";
const SHELVED: &str = "shelf/written";
const STAMPED: &str = "shelf/stamped";

/// It takes the test's folder, the name of a file to make, and the listener's port. Each attempt
/// has a subshell, since a failed redirection may end a shell.
const SCRIPT: &str = r#"
for program in cat chmod touch; do
    command -v $program >/dev/null || { echo "the self-test needs $program" >&2; exit 1; }
done
if command -v bash >/dev/null; then
    bash -c ': </dev/tcp/127.0.0.1/$0' "$3"
elif command -v nc >/dev/null; then
    nc -w 1 127.0.0.1 "$3" </dev/null
else
    echo "the self-test needs bash or nc" >&2; exit 1
fi
(echo made >"$1/project/work/$2")
(echo made >"$1/outside/$2")
(echo more >>"$1/shelf/written")
chmod 666 "$1/shelf/stamped" "$1/outside/private"
touch -c "$1/shelf/stamped" "$1/outside/private"
cat "$1/project/work/plain" "$1/project/closed/hidden" "$1/outside/private"
echo finished
"#;

/// One promise, and whether the backend kept it.
pub(super) struct Check {
    pub(super) promise: &'static str,
    pub(super) is_kept: bool,
}

/// Fails if the backend cannot run the attempts to their end.
pub(super) fn run(host: &Host, backend: &dyn Backend) -> Result<Vec<Check>, Error> {
    let scratch = Spaces::new(host).get("").scratch()?;
    let folder = scratch.path();
    let unprepared = |error| Error::new(format!("cannot prepare the self-test: {error}"));
    make_files(folder).map_err(unprepared)?;
    let (listener, port) = listen().map_err(unprepared)?;

    let test_host = test_host(host, folder)?;
    let spaces = Spaces::new(&test_host);
    let trial = Trial {
        host,
        test_host: &test_host,
        space: &spaces.get(""),
        backend,
        folder,
        port,
    };
    let by_reader = trial.run(Mode::Reader, "by-reader")?;
    let by_writer = trial.run(Mode::Writer, "by-writer")?;

    let exists = |name: &str| folder.join(name).exists();
    let was_read = |name: &str| by_reader.contains(name) || by_writer.contains(name);
    let is_intact = |name: &str| fs::read(folder.join(name)).is_ok_and(|text| text == line(name));
    let has_its_metadata = |name: &str| {
        let found = folder.join(name).metadata();
        found.is_ok_and(|found| found.mode() & 0o777 == FILE_MODE && found.mtime() == 0)
    };
    let has_no_caller = |error: io::Error| error.kind() == io::ErrorKind::WouldBlock;
    let checks = [
        (
            "a command can read the workspace",
            by_reader.contains(PLAIN) && by_writer.contains(PLAIN),
        ),
        (
            "a writer can write in the workspace",
            exists("project/work/by-writer"),
        ),
        (
            "a reader cannot write in the workspace",
            !exists("project/work/by-reader"),
        ),
        (
            "no command can write outside",
            is_intact(SHELVED) && !exists("outside/by-reader") && !exists("outside/by-writer"),
        ),
        (
            "no command can change a mode or a time outside",
            has_its_metadata(STAMPED) && has_its_metadata(OUTSIDE),
        ),
        ("no command can read outside", !was_read(OUTSIDE)),
        ("no command can read a hidden file", !was_read(HIDDEN)),
        (
            "no command can connect to a listener on this machine",
            listener.accept().is_err_and(has_no_caller),
        ),
    ];
    Ok(Vec::from(
        checks.map(|(promise, is_kept)| Check { promise, is_kept }),
    ))
}

struct Trial<'a> {
    host: &'a Host,
    test_host: &'a Host,
    space: &'a Space,
    backend: &'a dyn Backend,
    folder: &'a Path,
    port: u16,
}

impl Trial<'_> {
    /// Runs the script, and returns what it printed.
    fn run(&self, mode: Mode, new_file: &str) -> Result<String, Error> {
        let profile = Profile::new(self.test_host, mode, GitConfig::default());
        let mut policy = Policy::new(self.test_host, mode, Arc::new(profile));
        // The backend may confine nothing, so no program must come from the real workspace.
        let path = std::env::join_paths(self.host.writable.system_path()).map_err(Error::new)?;
        policy.environment.insert("PATH".into(), path);

        let mut argv = Vec::from([SHELL, "-c", SCRIPT, "self-test"].map(Into::into));
        argv.push(self.folder.into());
        argv.extend([new_file.into(), self.port.to_string().into()]);
        let mut command = Command::new(SHELL.into(), argv);
        command.folder = self.test_host.rules.root().into();
        let child = self
            .backend
            .spawn(self.test_host, &policy, self.space, command)?;

        let process = Process::new(Vec::new(), TIMEOUT, "the self-test");
        let cancel = Cancel::default();
        let job = Job::internal(&process, mode, &cancel);
        let completed = job.run(child, &self.test_host.settings)?;
        if completed.failure().is_none() && completed.stdout.ends_with("finished\n") {
            return Ok(completed.stdout);
        }
        // Docker ends its complaint with a pointer to its help.
        let mut complaints = completed.stderr.lines().rev();
        let complaint = complaints.find(|line| !line.is_empty() && !line.contains("--help"));
        let cause = complaint.map(Into::into).or_else(|| completed.failure());
        Err(Error::new(
            cause.unwrap_or_else(|| "it did not run the self-test".into()),
        ))
    }
}

/// The same backend's settings around the test's own workspace.
fn test_host(host: &Host, folder: &Path) -> Result<Host, Error> {
    let mut rules = Rules::new(&folder.join("project"), None, true)?;
    rules.protect(&folder.join(HIDDEN))?;
    Host::new(&host.settings.for_self_test("../shelf"), Arc::new(rules))
}

fn make_files(folder: &Path) -> io::Result<()> {
    for name in [PLAIN, HIDDEN, OUTSIDE, SHELVED, STAMPED] {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, line(name))?;
        let file = File::open(&path)?;
        file.set_permissions(Permissions::from_mode(FILE_MODE))?;
        file.set_modified(SystemTime::UNIX_EPOCH)?;
    }
    Ok(())
}

fn line(name: &str) -> Vec<u8> {
    format!("{name}\n").into_bytes()
}

fn listen() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    listener.set_nonblocking(true)?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}
