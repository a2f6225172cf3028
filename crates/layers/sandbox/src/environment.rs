//! The variables that a process gets. Nothing is passed on unless it is named here or in
//! `pass_env`.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use tollgate_process::Environment;

use crate::host::{Host, Mode};

const ALWAYS: &[&str] = &[
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LANGUAGE",
    "TZ",
    "XDG_CONFIG_HOME",
];
const PREFIXES: &[&str] = &["LC_", "GIT_AUTHOR_", "GIT_COMMITTER_"];

/// Each names a toolchain's folder, which a command may read.
pub(crate) const TOOLCHAINS: &[&str] = &[
    "RUSTUP_HOME",
    "PYENV_ROOT",
    "NVM_DIR",
    "RBENV_ROOT",
    "JAVA_HOME",
    "GOROOT",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
];
const TOOLCHAIN_CHOICES: &[&str] = &[
    "CARGO_HOME",
    "RUSTUP_TOOLCHAIN",
    "PYENV_VERSION",
    "RBENV_VERSION",
    "GOPATH",
    "CC",
    "CXX",
];

/// Each names TLS roots, which any process but a reader may read.
pub(crate) const ROOTS: &[&str] = &[
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];
const PROXIES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// What a program needs to reach the user's desktop session.
const DESKTOP: &[&str] = &["XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

/// Nobody is there to page, edit or type a password.
const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_EDITOR", "true"),
    ("GIT_TERMINAL_PROMPT", "0"),
];

/// Or `npm test` would ask about a host, and a failing test would be blamed on the sandbox.
const NO_UPDATE_CHECKS: &[(&str, &str)] = &[
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

/// The variables that lead into the private temporary folder, each with its place there.
const TEMPORARY: [(&str, &str); 3] = [
    ("TMPDIR", ""),
    ("XDG_CACHE_HOME", "/.cache"),
    ("npm_config_cache", "/.cache/npm"),
];

/// The environment of a process, but for what [`add_temporary`] adds.
pub(crate) fn build(host: &Host, mode: Mode) -> Environment {
    let mut environment = Environment::new();
    for (name, value) in UNATTENDED.iter().chain(NO_UPDATE_CHECKS) {
        environment.insert(name.into(), value.into());
    }
    for (name, value) in std::env::vars_os() {
        if let Some(text) = name.to_str()
            && is_passed(host, mode, text, value.as_encoded_bytes())
        {
            environment.insert(name, value);
        }
    }
    // Or each bash would look it up in the user database.
    environment
        .entry("SHELL".into())
        .or_insert("/bin/bash".into());
    let mut set = |name: &str, value: OsString| environment.insert(name.into(), value);
    set(
        "PATH",
        std::env::join_paths(host.path(mode)).unwrap_or_default(),
    );
    if let Some(home) = host.rules.home() {
        set("HOME", home.into());
    }
    if mode == Mode::Reader {
        // Or `git status` would try to refresh the index.
        set("GIT_OPTIONAL_LOCKS", "0".into());
    }
    for (name, _) in TEMPORARY {
        environment.remove(OsStr::new(name));
    }
    environment
}

/// Lets programs page, edit and ask as they usually do.
pub(crate) fn remove_unattended(environment: &mut Environment) {
    for (name, _) in UNATTENDED {
        environment.remove(OsStr::new(name));
    }
}

/// Points programs at the private `folder`, except where the policy has named another place.
pub(crate) fn add_temporary(environment: &mut Environment, folder: &Path) {
    for (name, inside) in TEMPORARY.into_iter().chain([("HOME", "")]) {
        let mut value = OsString::from(folder);
        value.push(inside);
        environment.entry(name.into()).or_insert(value);
    }
}

/// The variables that say where this machine's programs are.
pub(crate) fn locating_programs() -> impl Iterator<Item = &'static str> {
    let toolchains = TOOLCHAINS.iter().chain(TOOLCHAIN_CHOICES).copied();
    toolchains.chain(["PATH", "SHELL"])
}

fn is_passed(host: &Host, mode: Mode, name: &str, value: &[u8]) -> bool {
    let is_everywhere = ALWAYS.contains(&name)
        || TOOLCHAINS.contains(&name)
        || TOOLCHAIN_CHOICES.contains(&name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_granted = host.settings.pass_env.iter().any(|passed| passed == name);
    // A proxy's address may hold a password.
    let is_proxy = PROXIES.iter().any(|proxy| proxy.eq_ignore_ascii_case(name));
    let is_for_network = is_proxy && !value.contains(&b'@');
    is_everywhere
        || ((is_granted || ROOTS.contains(&name)) && mode != Mode::Reader)
        || (is_for_network && host.has_network(mode))
        || (DESKTOP.contains(&name) && mode == Mode::Outside)
}
