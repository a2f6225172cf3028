//! How a node is started: its program and its variables.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::Access;
use rustix::io::Errno;
use tollgate_process::{Command, Environment, Grace, Stdio};

use crate::settings::NodeSettings;

/// What a node outside the sandbox inherits. Names that start with `LC_` or `XDG_` pass too.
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

/// A closed input asks a node to end. It may have hardware to make safe, so it gets time for that.
pub(crate) const GRACE: Grace = Grace {
    before_term: Duration::from_secs(1),
    before_kill: Duration::from_secs(2),
};

/// The command for a node that starts in `folder`, as a sandbox takes it: the program is still to
/// be found, and the variables of the node's section to be added.
pub(crate) fn to_confine(settings: &NodeSettings, folder: &Path) -> io::Result<Command> {
    let Some((name, arguments)) = settings.command.split_first() else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let named = locate(name, folder);
    let mut argv = vec![named.clone().into()];
    argv.extend(arguments.iter().map(OsString::from));

    let mut command = Command::new(named, argv);
    command.environment.insert(DEPTH.into(), next_depth()?);
    command.folder = folder.into();
    command.stdio = Stdio::Piped;
    command.grace = Some(GRACE);
    Ok(command)
}

/// The same for a node that has the user's rights.
pub(crate) fn unconfined(settings: &NodeSettings, folder: &Path) -> io::Result<Command> {
    let mut command = to_confine(settings, folder)?;
    let depth = std::mem::replace(&mut command.environment, environment(settings));
    command.environment.extend(depth);
    if let Some(name) = settings.command.first().filter(|name| !name.contains('/')) {
        command.program = search_path(name, &command.environment, folder)?;
    }
    command.may_dump_core = true;
    Ok(command)
}

/// The files that a node's command names. It may load code from any of them.
pub(crate) fn named_files(settings: &NodeSettings, folder: &Path) -> impl Iterator<Item = PathBuf> {
    settings
        .command
        .iter()
        .map(|word| folder.join(locate(word, folder)))
        .filter(|path| path.is_file())
}

/// The values of the operator's variables that are named like credentials. Servers often repeat
/// them in an error.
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

fn next_depth() -> io::Result<OsString> {
    let depth = std::env::var(DEPTH).unwrap_or_default();
    let depth: u32 = depth.parse().unwrap_or(0);
    if depth >= MAX_DEPTH {
        return Err(io::Error::other(format!(
            "nodes are nested {MAX_DEPTH} deep; does a config start itself?"
        )));
    }
    Ok((depth + 1).to_string().into())
}

fn environment(settings: &NodeSettings) -> Environment {
    let mut environment: Environment = std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(is_inherited))
        .collect();
    environment.extend(granted(settings).map(|(name, value)| (name.into(), value)));
    environment
}

fn is_inherited(name: &str) -> bool {
    INHERITED.contains(&name) || name.starts_with("LC_") || name.starts_with("XDG_")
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

/// A bare name is left for `PATH`. Any other starts at the home folder or at `folder`.
fn locate(program: &str, folder: &Path) -> PathBuf {
    match (program.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ if program.contains('/') => folder.join(program),
        _ => program.into(),
    }
}

/// Looks in the node's own `PATH`, and fails as `execvp` would.
fn search_path(name: &str, environment: &Environment, folder: &Path) -> io::Result<PathBuf> {
    let path = environment.get(&OsString::from("PATH")).cloned();
    let mut error = Errno::NOENT;
    for entry in std::env::split_paths(&path.unwrap_or_else(|| "/bin:/usr/bin".into())) {
        let file = folder.join(entry).join(name);
        if file.is_file() && rustix::fs::access(&file, Access::EXEC_OK).is_ok() {
            return Ok(file);
        }
        if file.exists() {
            error = Errno::ACCESS;
        }
    }
    Err(error.into())
}
