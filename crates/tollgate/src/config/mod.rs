//! Finds and reads the config. Each leaf owns its section; this only puts them side by side.

mod agent;
mod fault;
pub(crate) mod places;

use std::path::{Path, PathBuf};

pub(crate) use agent::{AgentSettings, ProviderKind, ProviderSettings};
use serde::Deserialize;
use tollgate_kernel::Error;

/// The most that is read of a config, a recording or a prompt.
const MOST_BYTES: u64 = 16 << 20;

/// The operator's settings.
pub struct Config {
    pub(crate) sections: Sections,
    /// The file that they came from, if any.
    pub(crate) file: Option<PathBuf>,
    /// Overrides `workspace.root`.
    pub(crate) workspace: Option<PathBuf>,
    #[cfg_attr(
        not(feature = "audit"),
        allow(dead_code, reason = "only the audit log asks")
    )]
    pub(crate) purpose: Purpose,
    pub(crate) redactor: std::sync::OnceLock<tollgate_text::Secrets>,
}

/// What the settings were read for, which decides whether the audit log is on by default.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    /// To run the user's own installation. The log is on, and its key is made if need be.
    Run,
    /// To look at that installation and run nothing, so nothing is made.
    Inspect,
    /// To run inside another program, which gets a log only if its settings name one, or a key.
    Embed,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Sections {
    pub(crate) agent: AgentSettings,
    pub(crate) provider: ProviderSettings,
    #[cfg(feature = "access")]
    pub(crate) access: tollgate_access::Access,
    #[cfg(feature = "autonomy")]
    pub(crate) autonomy: tollgate_autonomy::Autonomy,
    #[cfg(feature = "workspace")]
    pub(crate) workspace: tollgate_workspace::Settings,
    #[cfg(feature = "shell-policy")]
    pub(crate) shell: tollgate_shell_policy::Settings,
    #[cfg(feature = "sandbox")]
    pub(crate) sandbox: tollgate_sandbox::Settings,
    #[cfg(feature = "receipts")]
    pub(crate) receipts: tollgate_receipts::Settings,
    #[cfg(feature = "file")]
    pub(crate) files: tollgate_file::Settings,
    #[cfg(feature = "memory")]
    pub(crate) memory: tollgate_memory::Settings,
    #[cfg(feature = "http")]
    pub(crate) http: tollgate_http::Settings,
    #[cfg(feature = "actions")]
    pub(crate) actions: tollgate_actions::Settings,
    #[cfg(feature = "remote")]
    pub(crate) nodes: tollgate_remote::Settings,
    #[cfg(feature = "gpio")]
    pub(crate) gpio: tollgate_gpio::Settings,
    #[cfg(feature = "spi")]
    pub(crate) spi: tollgate_spi::Settings,
    #[cfg(feature = "i2c")]
    pub(crate) i2c: tollgate_i2c::Settings,
    #[cfg(feature = "serial")]
    pub(crate) serial: tollgate_serial::Settings,
    #[cfg(feature = "usb")]
    pub(crate) usb: tollgate_usb::Settings,
    #[cfg(feature = "serve")]
    pub(crate) serve: tollgate_inbox::Settings,
    #[cfg(feature = "gateway")]
    pub(crate) gateway: tollgate_gateway::Settings,
    #[cfg(feature = "telegram")]
    pub(crate) telegram: tollgate_telegram::Settings,
    #[cfg(feature = "schedule")]
    pub(crate) schedule: tollgate_schedule::Settings,
}

impl Config {
    /// Reads `file`, else `$TOLLGATE_CONFIG`, else the user's `config.toml` if there is one, else
    /// the defaults.
    pub fn load(file: Option<&Path>) -> Result<Self, Error> {
        // A dangling link or an unreadable folder must be an error, not a quiet fall back to the
        // defaults.
        let present = |path: &PathBuf| {
            !path
                .symlink_metadata()
                .is_err_and(|e| e.kind() == std::io::ErrorKind::NotFound)
        };
        let Some(file) =
            places::named_config(file).or_else(|| places::user_config().filter(present))
        else {
            return Ok(Self {
                sections: Sections::default(),
                file: None,
                workspace: None,
                purpose: Purpose::Run,
                redactor: Default::default(),
            });
        };
        let text = read_text(&file, "the config")?;
        let sections = fault::parse(&file.display().to_string(), &text)?;
        Ok(Self {
            sections,
            file: Some(std::path::absolute(file).map_err(Error::new)?),
            workspace: None,
            purpose: Purpose::Run,
            redactor: Default::default(),
        })
    }

    /// Reads settings from TOML text. Relative paths in it start at the current folder.
    ///
    /// Unlike with [`load`](Self::load), calls are audited only if `[receipts]` names a key or a
    /// log.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self {
            sections: fault::parse("config", text)?,
            file: None,
            workspace: None,
            purpose: Purpose::Embed,
            redactor: Default::default(),
        })
    }

    /// The same settings for a command that runs nothing, and so leaves nothing behind.
    pub(crate) fn for_inspection(self) -> Self {
        Self {
            purpose: Purpose::Inspect,
            ..self
        }
    }

    /// Uses `folder` as the workspace, whatever `workspace.root` says.
    pub fn in_workspace(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            workspace: Some(folder.into()),
            ..self
        }
    }

    /// Where a path in the config points: `~` is the home folder, and a relative one starts at the
    /// file.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match (
            path.strip_prefix("~"),
            places::home(),
            self.file.as_deref().and_then(Path::parent),
        ) {
            (Ok(rest), Some(home), _) => home.join(rest),
            (.., Some(folder)) => folder.join(path),
            _ => path.into(),
        }
    }

    /// How long a question waits for its answer.
    pub(crate) fn approval_timeout(&self) -> std::time::Duration {
        #[cfg(feature = "autonomy")]
        return self.sections.autonomy.approval_timeout();
        #[cfg(not(feature = "autonomy"))]
        std::time::Duration::ZERO
    }
}

/// The text of a file that the operator named.
pub(crate) fn read_text(path: &Path, what: &str) -> Result<String, Error> {
    let text = std::fs::File::open(path).and_then(read_bounded);
    text.map_err(|error| Error::new(format!("cannot read {what} {path:?}: {error}")))
}

/// All of `source` as text, without a byte-order mark.
pub(crate) fn read_bounded(source: impl std::io::Read) -> std::io::Result<String> {
    let mut source = source.take(MOST_BYTES + 1);
    let text = std::io::read_to_string(&mut source).map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => {
            std::io::Error::other("it is not UTF-8 text; save it as UTF-8")
        }
        _ => error,
    });
    if source.limit() == 0 {
        return Err(std::io::Error::other(format!(
            "it is over the limit of {} MiB",
            MOST_BYTES >> 20
        )));
    }
    Ok(tollgate_text::without_bom(&text?).into())
}
