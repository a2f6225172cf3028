//! Where the config and the state live.

use std::path::{Path, PathBuf};

use tollgate_kernel::Error;
use tollgate_stop::Switch;

pub(crate) fn home() -> Option<PathBuf> {
    std::env::home_dir().filter(|home| home.is_absolute())
}

/// The config that the operator named, by flag or by variable.
pub(crate) fn named_config(flag: Option<&Path>) -> Option<PathBuf> {
    flag.map(PathBuf::from)
        .or_else(|| variable("TOLLGATE_CONFIG"))
}

/// Where the config is looked for when none is named.
pub(crate) fn user_config() -> Option<PathBuf> {
    Some(user_folder("XDG_CONFIG_HOME", ".config")?.join("config.toml"))
}

/// The state folder. It is not made until something is stored in it.
pub(crate) fn state() -> Result<PathBuf, Error> {
    let folder = variable("TOLLGATE_STATE_DIR")
        .or_else(user_state)
        .and_then(|path| std::path::absolute(path).ok());
    folder.ok_or_else(|| Error::new("there is no state folder; set HOME or TOLLGATE_STATE_DIR"))
}

/// The store of the checkpoints in a state folder.
#[cfg(feature = "undo")]
pub(crate) fn checkpoints(state: &Path) -> PathBuf {
    state.join("checkpoints")
}

/// The stop switch, which all of this user's processes share. It needs no config.
pub(crate) fn stop_switch() -> Result<Switch, Error> {
    Ok(Switch::new(&state()?).shared_through(shared_state()))
}

/// Every place from which this or a later run could take its config or state.
pub(crate) fn controls() -> impl Iterator<Item = PathBuf> {
    let config_folder = user_folder("XDG_CONFIG_HOME", ".config");
    [
        config_folder,
        user_config(),
        named_config(None),
        user_state(),
        shared_state(),
        state().ok(),
    ]
    .into_iter()
    .flatten()
}

/// The folder of the stop switch. It depends on the home folder alone, since a desktop host or a
/// service manager starts a process without the shell's other variables.
pub(crate) fn shared_state() -> Option<PathBuf> {
    Some(home()?.join(".local/state/tollgate"))
}

fn user_state() -> Option<PathBuf> {
    user_folder("XDG_STATE_HOME", ".local/state")
}

/// Our folder under an XDG base. A relative base is ignored, as it would point into the workspace.
fn user_folder(base: &str, under_home: &str) -> Option<PathBuf> {
    let base = variable(base)
        .filter(|base| base.is_absolute())
        .or_else(|| Some(home()?.join(under_home)))?;
    Some(base.join("tollgate"))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
