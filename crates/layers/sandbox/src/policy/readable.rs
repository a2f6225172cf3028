//! What a command may read outside the workspace. docs/security.md lists the same.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::python;
use crate::environment::{ROOTS, TOOLCHAINS};
use crate::host::{Host, Mode};

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw",
    "/sys/devices/system/cpu",
];

/// Under /etc. A `*` at the end stands for a version.
#[rustfmt::skip]
const ETC: &[&str] = &[
    "alternatives", "ld.so.cache", "passwd", "group", "nsswitch.conf", "localtime", "timezone",
    "os-release", "debian_version", "hostname", "mtab", "magic", "locale.alias", "ssl/openssl.cnf",
    "crypto-policies",
    // Even offline, npm stops if it is refused the TLS roots.
    "ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ca-certificates/extracted", "pki/tls/certs",
    "pki/tls/cert.pem", "pki/ca-trust/extracted",
];
#[rustfmt::skip]
const ETC_FOR_WRITERS: &[&str] = &[
    "hosts", "host.conf", "services", "protocols", "mime.types", "ld-musl-*", "fonts", "python3*",
    "perl", "java-*", "maven/m2.conf", "maven/logging", "ld.so.conf", "ld.so.conf.d",
    "manpath.config", "man_db.conf", "groff",
];
const ETC_FOR_NETWORK: &[&str] = &["resolv.conf", "gai.conf"];

/// Under the home folder. Where a tool keeps credentials beside its programs, only the programs are
/// named.
#[rustfmt::skip]
const HOME: &[&str] = &[
    ".rustup", ".pyenv", ".nvm", ".rbenv", ".asdf", ".volta", ".sdkman/candidates", ".bun/bin",
    ".deno/bin", "go/bin", "go/pkg/mod", ".m2/repository", "miniconda3", "miniforge3", "anaconda3",
    ".local/bin", ".local/lib", ".local/pipx/venvs", ".local/share/pipx/venvs",
    ".local/share/uv/python", ".local/share/uv/tools", ".local/share/mise", ".local/share/fnm",
    ".local/share/pnpm", ".python-version", ".nvmrc", ".tool-versions",
];
const BESIDE_BIN: &[&str] = &["lib", "libexec", "include"];
const CARGO: &[&str] = &["bin", "env", "registry", "git"];

/// The system's programs and harmless settings.
pub(crate) fn system(host: &Host, mode: Mode) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    paths.extend(under_etc(ETC));
    if mode == Mode::Writer {
        paths.extend(under_etc(ETC_FOR_WRITERS));
        paths.extend(ROOTS.iter().filter_map(|name| variable(name)));
    }
    if host.has_network(mode) {
        paths.extend(under_etc(ETC_FOR_NETWORK));
    }
    paths
}

/// The user's own compilers, interpreters and programs.
pub(crate) fn toolchains(host: &Host) -> Vec<PathBuf> {
    let home = host.rules.home();
    let mut paths: Vec<PathBuf> = TOOLCHAINS
        .iter()
        .filter_map(|name| variable(name))
        .collect();
    if let Some(virtualenv) = variable("VIRTUAL_ENV") {
        paths.extend(python::base_of(host, &virtualenv));
    }
    if let Some(home) = home {
        paths.extend(HOME.iter().map(|name| home.join(name)));
    }
    if let Some(cargo) = variable("CARGO_HOME").or_else(|| Some(home?.join(".cargo"))) {
        paths.extend(CARGO.iter().map(|name| cargo.join(name)));
        paths.extend(
            ["config.toml", "config"]
                .map(|name| cargo.join(name))
                .into_iter()
                .filter(|file| is_harmless(file)),
        );
    }
    for folder in host.path(Mode::Reader) {
        // Programs that were installed by hand are often links into /opt.
        if folder.ends_with("local/bin") || folder.ends_with(".local/bin") {
            paths.extend(entries(folder).filter_map(|link| package_of(&link.read_link().ok()?)));
        }
        paths.extend(package_of(folder));
        paths.extend(python::behind(host, folder));
        if ["bin", "sbin", "shims"]
            .iter()
            .any(|name| folder.ends_with(name))
        {
            paths.push(folder.clone());
        }
        // Without its own libraries, a program would fail, or quietly load the system's.
        if let Some(prefix) = folder.parent()
            && folder.ends_with("bin")
            && Some(prefix) != home
        {
            paths.extend(libraries(prefix));
        }
    }
    paths
}

/// Files beside the programs on `PATH` that hold a registry's password.
pub(crate) fn credentials(host: &Host) -> Vec<PathBuf> {
    let folders = host.path(Mode::Reader).iter();
    let prefixes = BTreeSet::from_iter(folders.filter_map(|folder| folder.parent()));
    let files = prefixes
        .into_iter()
        .filter_map(|prefix| prefix.canonicalize().ok())
        .flat_map(|prefix| ["etc/npmrc", "pip.conf", ".condarc"].map(|name| prefix.join(name)));
    files
        .filter(|file| !host.writable.holds(file) && file.is_file() && !is_harmless(file))
        .collect()
}

fn under_etc(names: &[&str]) -> Vec<PathBuf> {
    let etc = Path::new("/etc");
    let mut paths = Vec::new();
    for name in names {
        let Some(stem) = name.strip_suffix('*') else {
            paths.push(etc.join(name));
            continue;
        };
        paths.extend(entries(etc).filter(|path| {
            let name = path.file_name().unwrap_or_default();
            name.to_string_lossy().starts_with(stem)
        }));
    }
    paths
}

/// The folders beside a `bin` that belong to its programs.
fn libraries(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = BESIDE_BIN.iter().map(|name| prefix.join(name));
    folders.filter(|path| !path.starts_with("/usr") && !path.starts_with("/var") && path.is_dir())
}

fn package_of(path: &Path) -> Option<PathBuf> {
    let under =
        |base: &str| Some(Path::new(base).join(path.strip_prefix(base).ok()?.iter().next()?));
    under("/opt").or_else(|| under("/home/linuxbrew"))
}

/// Whether a package manager's settings can be read and show no sign of a credential.
pub(crate) fn is_harmless(file: &Path) -> bool {
    let is_secret = |line: &str| {
        let line = line.to_lowercase().replace([' ', '\t', '"', '\''], "");
        let address = line
            .split_once("://")
            .and_then(|(_, rest)| rest.split('/').next());
        ["token=", "_auth", "password"]
            .iter()
            .any(|sign| line.contains(sign))
            || address.is_some_and(|address| address.contains('@') && address.contains(':'))
    };
    file.is_file() && std::fs::read_to_string(file).is_ok_and(|text| !text.lines().any(is_secret))
}

pub(crate) fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}

pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
