//! The variables that a named program gets beyond those of a command.

use std::ffi::OsString;
use std::path::Path;

use tollgate_process::Environment;

use crate::host::{Host, Mode};

/// What a program needs to serve a person.
#[rustfmt::skip]
const ATTENDED: &[&str] = &[
    "TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "COLORFGBG", "NO_COLOR",
    "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "EDITOR", "VISUAL", "PAGER", "LESS", "GIT_PAGER",
    "GIT_EDITOR", "GIT_TERMINAL_PROMPT",
];

/// Where programs keep their files in a home folder.
const IN_HOME: &[(&str, &str)] = &[
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_CACHE_HOME", ".cache"),
    ("npm_config_cache", ".npm"),
    ("PIP_CACHE_DIR", ".cache/pip"),
    ("UV_CACHE_DIR", ".cache/uv"),
];

/// Toolchains that are looked for in the home folder, unless a variable names them.
const TOOLCHAINS: &[(&str, &str)] = &[
    ("RUSTUP_HOME", ".rustup"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("VOLTA_HOME", ".volta"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("PYTHONUSERBASE", ".local"),
];

/// Those that the profile passes on or sets.
pub(super) fn of_profile(host: &Host) -> Environment {
    let mut environment = Environment::new();
    let Some(applied) = &host.settings.profile else {
        return environment;
    };
    if applied.is_node {
        // A writer's `PATH` may hold programs that the agent has made.
        let path = std::env::join_paths(host.path(Mode::Reader)).unwrap_or_default();
        environment.insert("PATH".into(), path);
    }
    let profile = &applied.profile;
    environment.extend(passed(profile.pass_env.iter().map(String::as_str)));
    let set = profile.env.iter();
    environment.extend(set.map(|(name, value)| (name.into(), value.into())));
    environment
}

/// Those that describe the user's terminal and tastes.
pub(super) fn attended() -> impl Iterator<Item = (OsString, OsString)> {
    passed(ATTENDED.iter().copied())
}

/// Moves the home folder, and keeps the user's toolchains working.
pub(super) fn for_home(host: &Host, home: &Path) -> Environment {
    let mut environment = Environment::from([("HOME".into(), home.into())]);
    for (name, inside) in IN_HOME {
        environment.insert(name.into(), home.join(inside).into());
    }
    for (name, inside) in TOOLCHAINS {
        let usual = host.rules.home().map(|users| users.join(inside));
        let usual = usual.filter(|folder| host.writable.trusted(folder).is_some());
        if let Some(folder) = std::env::var_os(name).or(usual.map(Into::into)) {
            environment.insert(name.into(), folder);
        }
    }
    environment
}

fn passed<'a>(names: impl Iterator<Item = &'a str>) -> impl Iterator<Item = (OsString, OsString)> {
    names.filter_map(|name| Some((name.into(), std::env::var_os(name)?)))
}
