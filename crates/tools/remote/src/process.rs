//! A node's process: its environment, its standard error, and its end.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error};
use tollgate_text::Secrets;

use crate::lock;
use crate::settings::NodeSettings;
use crate::tail::Tail;

/// What ssh, npx and uvx need. Names that start with `LC_` or `XDG_` pass too.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TZ",
    "TMPDIR",
    "SSH_AUTH_SOCK",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// Counts the Tollgates above a node. Without it, a config that names itself would start processes
/// for ever.
const DEPTH: &str = "TOLLGATE_NODE_DEPTH";
const MAX_DEPTH: u32 = 3;

/// Leads the node's process group, and ends the group when its input closes. The system closes that
/// input however Tollgate ends, even by SIGKILL, and the group takes in what a launcher such as npx
/// starts.
const WARDEN: &str = "trap '' TERM; read _; sleep 1; kill -s TERM 0; sleep 2; kill -s KILL 0";
const WARDEN_TIME: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(crate) struct Process {
    lifeline: Mutex<Option<ChildStdin>>,
    stderr: Mutex<Tail>,
    /// What it printed on standard output beside its messages.
    noise: Mutex<Tail>,
    stdout_ended: OnceLock<()>,
    stderr_ended: OnceLock<()>,
    status: OnceLock<Option<ExitStatus>>,
}

impl Process {
    pub(crate) fn start(
        settings: &NodeSettings,
        folder: &Path,
    ) -> io::Result<(Arc<Self>, ChildStdout, ChildStdin)> {
        let mut command = command(settings, folder)?;
        let mut warden = Command::new("/bin/sh");
        warden
            .args(["-c", WARDEN])
            .env_clear()
            .env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin")
            .current_dir("/");
        let mut warden = warden
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let process = Arc::new(Self {
            lifeline: Mutex::new(warden.stdin.take()),
            ..Self::default()
        });
        let group = warden.id().cast_signed();
        thread::Builder::new().spawn(move || warden.wait())?;

        let mut child = command.process_group(group).spawn()?;
        let (Some(stdout), Some(stdin), Some(stderr)) =
            (child.stdout.take(), child.stdin.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (reader, waiter) = (Arc::clone(&process), Arc::clone(&process));
        let read = thread::Builder::new().spawn(move || reader.keep_tail(stderr));
        let wait = thread::Builder::new().spawn(move || {
            _ = waiter.status.set(child.wait().ok());
            waiter.end();
        });
        read.and(wait).inspect_err(|_| process.end())?;
        Ok((process, stdout, stdin))
    }

    fn keep_tail(&self, mut stderr: ChildStderr) {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = stderr.read(&mut buffer) {
            lock(&self.stderr).push(buffer.get(..length).unwrap_or_default());
        }
        _ = self.stderr_ended.set(());
    }

    pub(crate) fn keep_noise(&self, text: &str) {
        if !text.trim().is_empty() {
            lock(&self.noise).push(text.as_bytes());
        }
    }

    pub(crate) fn note_stdout_ended(&self) {
        _ = self.stdout_ended.set(());
    }

    /// Sets the warden going, and returns at once.
    pub(crate) fn end(&self) {
        lock(&self.lifeline).take();
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.status.get().is_some()
    }

    /// Waits until a process that was told to end has done so.
    pub(crate) fn wait(&self) {
        wait_until(WARDEN_TIME, || self.has_ended());
    }

    /// Its exit status, if it has ended, and its last words, as a clause to follow an error.
    pub(crate) fn epitaph(&self, secrets: &Secrets) -> String {
        let is_quiet = || {
            self.stderr_ended
                .get()
                .and(self.stdout_ended.get())
                .is_some()
        };
        wait_until(Duration::from_secs(1), || self.has_ended() && is_quiet());
        let mut clause = self
            .status
            .get()
            .copied()
            .flatten()
            .map(|status| format!(" ({status})"))
            .unwrap_or_default();
        clause.extend(
            lock(&self.stderr)
                .last_words(secrets)
                .map(|words| format!("; it said: {words}")),
        );
        clause.extend(
            lock(&self.noise)
                .last_words(secrets)
                .map(|words| format!("; it printed: {words}")),
        );
        clause
    }
}

fn wait_until(limit: Duration, done: impl Fn() -> bool) {
    let deadline = Cancel::default().or_after(limit);
    while !done() && deadline.check() != Err(Error::TimedOut) {
        thread::sleep(Duration::from_millis(2));
    }
}

fn command(settings: &NodeSettings, folder: &Path) -> io::Result<Command> {
    let depth = std::env::var(DEPTH)
        .ok()
        .and_then(|depth| depth.parse().ok())
        .unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(io::Error::other(format!(
            "nodes are nested {MAX_DEPTH} deep; does a config start itself?"
        )));
    }
    let (program, arguments) = settings
        .command
        .split_first()
        .ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(locate(program, folder));
    let inherited = |name: &str| {
        INHERITED.contains(&name) || name.starts_with("LC_") || name.starts_with("XDG_")
    };
    command.args(arguments).current_dir(folder).env_clear();
    command.envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherited)));
    command
        .envs(granted(settings))
        .env(DEPTH, (depth + 1).to_string());
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    Ok(command)
}

/// A bare name is left for `PATH`. Any other starts at the home folder or at `folder`.
fn locate(program: &str, folder: &Path) -> PathBuf {
    match (program.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if program.contains('/') => folder.join(program),
        _ => program.into(),
    }
}

/// The files that a node's command names. It may load code from any of them.
pub(crate) fn named_files(settings: &NodeSettings, folder: &Path) -> impl Iterator<Item = PathBuf> {
    settings
        .command
        .iter()
        .map(|word| folder.join(locate(word, folder)))
        .filter(|path| path.is_file())
}

/// The variables that the operator gave this node.
fn granted(settings: &NodeSettings) -> impl Iterator<Item = (&String, OsString)> {
    let passed = settings
        .pass_env
        .iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    passed.chain(
        settings
            .env
            .iter()
            .map(|(name, value)| (name, value.into())),
    )
}

/// The values of those that are named like credentials. Servers often repeat them in an error.
pub(crate) fn secrets(settings: &NodeSettings) -> Vec<String> {
    let is_secret = |name: &str| {
        ["KEY", "TOKEN", "SECRET", "PASS"]
            .iter()
            .any(|word| name.contains(word))
    };
    let secrets = granted(settings).filter(|(name, _)| is_secret(&name.to_uppercase()));
    secrets
        .map(|(_, value)| value.to_string_lossy().trim().into())
        .collect()
}
