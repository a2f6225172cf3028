//! The terminal's stored sessions, and the model that each talks to.

use std::sync::Arc;

use clap::ValueEnum;
use tollgate_kernel::{Agent, Error, Sender, Session};
use tollgate_sessions::{Listed, Model, Sessions};

use crate::commands::sessions::TERMINAL_KEY;
use crate::failure::Failure;
use crate::runtime::Runtime;
use crate::settings::{ProviderKind, ProviderSettings};
use crate::{terminal, wiring};

pub(super) struct Store {
    sessions: Arc<Sessions>,
    /// By workspace, since a session's relative paths and approvals mean something else in another
    /// folder.
    key: String,
}

impl Store {
    pub(super) fn open(runtime: &Runtime) -> Result<Self, Error> {
        let root = runtime.settings.root().canonicalize().map_err(Error::new)?;
        Ok(Self {
            sessions: Arc::new(wiring::sessions::open()?),
            key: format!("{TERMINAL_KEY}{}", root.display()),
        })
    }

    /// Has the agent save its session here.
    pub(super) fn attach(&self, agent: &mut Agent) {
        agent.store = Some(self.sessions.clone());
    }

    pub(super) fn start(&self) -> Result<Session, Error> {
        self.sessions.start(&self.key, Sender::operator("terminal"))
    }

    /// The session whose id starts with `id`, or else the last one in this workspace.
    pub(super) fn resume(&self, id: Option<&str>) -> Result<Session, Failure> {
        let session = match id {
            Some(id) => self.sessions.open(&self.find(id)?.id)?,
            None => self.sessions.latest(&self.key)?,
        };
        let root = self.key.trim_start_matches(TERMINAL_KEY);
        session.ok_or_else(|| {
            Failure::usage(format!(
                "there is no session to continue in {root:?}; leave out --continue"
            ))
        })
    }

    /// Keeps the model for `--continue`. The turn has been answered, so a failure is only told.
    pub(super) fn note_model(&self, session: &Session, runtime: &Runtime) {
        let kind = runtime.provider_kind().ok();
        let Some(kind) = kind.filter(|kind| *kind != ProviderKind::Replay) else {
            return;
        };
        let settings = &runtime.sections().provider;
        let model = Model {
            kind: kind.name(),
            base_url: settings.base_url.clone(),
            name: settings.model.clone(),
        };
        if let Err(error) = self.sessions.set_model(&session.id, &model) {
            terminal::note(&format!("The session's model was not stored: {error}"));
        }
    }

    /// Lays the session's model over the configured one, unless another server has been named.
    pub(super) fn restore_model(
        &self,
        session: &Session,
        runtime: &mut Runtime,
        named_url: Option<&str>,
    ) -> Result<(), Error> {
        let stays = |model: &Model| named_url.is_none() || model.base_url.as_deref() == named_url;
        let Some(model) = self.sessions.model(&session.id)?.filter(stays) else {
            return Ok(());
        };
        let kind = ProviderKind::from_str(&model.kind, true).map_err(|_| {
            Error::new(format!(
                "the session's provider, {:?}, is unknown; choose one with --provider",
                model.kind
            ))
        })?;
        let is_configured = runtime.provider_kind() == Ok(kind)
            && runtime.sections().provider.base_url == model.base_url;
        let settings = &mut runtime.settings.sections.provider;
        // The key that the config names is for the config's server, and goes to no other.
        if !is_configured {
            *settings = ProviderSettings::default();
        }
        settings.kind = Some(kind);
        settings.base_url = model.base_url;
        settings.model = model.name;
        Ok(())
    }

    fn find(&self, id: &str) -> Result<Listed, Failure> {
        let mut matches = self.sessions.list()?;
        matches.retain(|listed| listed.id.starts_with(id));
        let advice = "`tollgate sessions` lists them";
        let Some(listed) = matches.pop() else {
            return Err(Failure::usage(format!(
                "there is no session {id:?}; {advice}"
            )));
        };
        if !matches.is_empty() {
            return Err(Failure::usage(format!(
                "several sessions start with {id:?}; {advice}"
            )));
        }
        match listed.key.strip_prefix(TERMINAL_KEY) {
            _ if listed.key == self.key => Ok(listed),
            Some(root) => Err(Failure::usage(format!(
                "that session belongs to another workspace; add --workspace {root:?}"
            ))),
            None => Err(Failure::usage(format!(
                "that session belongs to {:?}, and goes on only there",
                listed.key
            ))),
        }
    }
}
