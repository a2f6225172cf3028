//! Finds and reads the config. Each leaf owns its section; this only puts them side by side.
//!
//! Settings are plain data. What is built from them is in `runtime`.

mod agent;
mod deserializer;
mod parse;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub(crate) use agent::{AgentSettings, ProviderKind, ProviderSettings};
use serde::Deserialize;
use tollgate_kernel::Error;

use crate::components::with_components;
use crate::places;
use crate::text_file::read_text;

/// The operator's settings, and where they came from.
pub(crate) struct Settings {
    pub(crate) sections: Sections,
    /// The file that they came from, if any.
    pub(crate) file: Option<PathBuf>,
    /// Overrides `workspace.root`.
    pub(crate) workspace: Option<PathBuf>,
    pub(crate) purpose: Purpose,
    /// The text that the sections were read from, for the keeper of the outputs.
    #[cfg(feature = "devices")]
    pub(crate) text: String,
    /// Whether the devices are those of the simulated board.
    #[cfg(feature = "devices")]
    pub(crate) simulate: bool,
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

macro_rules! define_sections {
    ($(
        $feature:literal $([$section:ident: $type:ty])? $(tools $prefix:literal)?
        $(=> $component:expr)?;
    )*) => {
        /// The sections of the config that this build knows.
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub(crate) struct Sections {
            pub(crate) agent: AgentSettings,
            pub(crate) provider: ProviderSettings,
            $($(#[cfg(feature = $feature)] pub(crate) $section: $type,)?)*
        }
    };
}
with_components!(define_sections);

impl Settings {
    /// Reads `file`, else the config that the environment names, else the user's, else nothing.
    pub(crate) fn load(file: Option<&Path>) -> Result<Self, Error> {
        let file = places::named_config(file).or_else(existing_user_config);
        let Some(file) = file else {
            return Ok(Self::new(Sections::default(), "", Purpose::Run));
        };
        let text = read_text(&file, "the config")?;
        let sections = parse::parse(&file.display().to_string(), &text)?;
        let mut settings = Self::new(sections, &text, Purpose::Run);
        settings.file = Some(std::path::absolute(file).map_err(Error::new)?);
        Ok(settings)
    }

    /// Reads the TOML text that another program gives.
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        Ok(Self::new(
            parse::parse("config", text)?,
            text,
            Purpose::Embed,
        ))
    }

    /// Where a path in the config points: `~` is the home folder, and a relative one starts at the
    /// file.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        if let Ok(rest) = path.strip_prefix("~")
            && let Some(home) = places::home()
        {
            return home.join(rest);
        }
        match self.folder() {
            Some(folder) => folder.join(path),
            None => path.into(),
        }
    }

    /// The folder that holds the config file.
    pub(crate) fn folder(&self) -> Option<&Path> {
        self.file.as_deref()?.parent()
    }

    /// The workspace, as the operator named it.
    pub(crate) fn root(&self) -> PathBuf {
        if let Some(folder) = &self.workspace {
            return folder.clone();
        }
        #[cfg(feature = "workspace")]
        if let Some(root) = &self.sections.workspace.root {
            return self.locate(root);
        }
        ".".into()
    }

    #[allow(unused_variables, reason = "only a build with devices keeps the text")]
    fn new(sections: Sections, text: &str, purpose: Purpose) -> Self {
        Self {
            sections,
            file: None,
            workspace: None,
            purpose,
            #[cfg(feature = "devices")]
            text: text.into(),
            #[cfg(feature = "devices")]
            simulate: false,
        }
    }
}

/// A dangling link or an unreadable folder counts as existing. It must be an error, and not a quiet
/// fall back to the defaults.
fn existing_user_config() -> Option<PathBuf> {
    let file = places::user_config()?;
    match file.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        _ => Some(file),
    }
}
