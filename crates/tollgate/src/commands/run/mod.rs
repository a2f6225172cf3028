//! `tollgate run`: one turn, or a chat.

mod chat;
mod prompt;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use chat::Chat;
use tollgate_kernel::{Agent, Error, Sender, Session};
use tollgate_replay::Recorder;

use super::{Command, CommandResult, Options, turn};
use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::runtime::Runtime;
use crate::settings::{ProviderKind, ProviderSettings};
use crate::terminal::{self, Terminal};
use crate::wiring;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The task; piped input goes with it, and - waits for that. With none, a chat on a terminal,
    /// or else all of standard input
    prompt: Vec<String>,
    /// Resume the last session in this workspace
    #[arg(long = "continue", short = 'c')]
    resume: bool,
    /// The kind of provider
    #[arg(long, value_name = "KIND")]
    provider: Option<ProviderKind>,
    /// The server's address, such as http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Play the model's side from a recording
    #[arg(long, value_name = "FILE", conflicts_with_all = ["provider", "base_url", "model"])]
    replay: Option<PathBuf>,
    /// Write the model's side to a new recording
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = self.runtime(options)?;
        let engine = runtime.engine().map_err(Failure::Usage)?;
        let mut agent = runtime.agent(Arc::new(engine)).map_err(Failure::Usage)?;
        let approver = runtime.approver().map_err(Failure::Usage)?;
        let message = prompt::read(&self.prompt).map_err(Failure::Usage)?;
        let session = open_session(&runtime, &mut agent, self.resume)?;
        if let Some(file) = &self.record {
            let recorder = Recorder::create(file, agent.provider).map_err(Failure::Usage)?;
            agent.provider = Arc::new(recorder);
        }
        if runtime.provider_kind() == Ok(ProviderKind::Replay) {
            terminal::note("The model's side is a recording. The tool calls are real.");
        }
        let mut chat = Chat {
            terminal: Terminal::new(options.json, runtime.approval_timeout()),
            interrupt: Interrupt::watch(&agent.engine, runtime.switch()?)?,
            agent,
            session,
            approver,
        };
        match message {
            Some(message) => Ok(turn::status(&chat.turn(message)?)),
            None => {
                chat.run()?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("run")
    }
}

impl Args {
    /// The runtime, with these arguments laid over the config's provider.
    fn runtime(&self, options: &Options) -> Result<Runtime, Failure> {
        let mut settings = options.settings()?;
        let sections = &mut settings.sections;
        // A key stays secret even when this run has no use for it.
        if let Some(variable) = &sections.provider.api_key_env {
            sections.agent.redact_env.push(variable.clone());
        }
        self.choose_provider(&mut sections.provider)?;
        Ok(wiring::runtime(settings))
    }

    fn choose_provider(&self, settings: &mut ProviderSettings) -> Result<(), Error> {
        if let Some(kind) = self.provider_kind(settings) {
            // The address, model and key that were set for one kind are no use to another.
            if settings.kind.is_some_and(|configured| configured != kind) {
                *settings = ProviderSettings::default();
            }
            settings.kind = Some(kind);
        }
        if let Some(url) = &self.base_url {
            settings.base_url = Some(url.clone());
        }
        if let Some(model) = &self.model {
            settings.model = Some(model.clone());
        }
        if let Some(file) = &self.replay {
            settings.file = Some(std::path::absolute(file).map_err(Error::new)?);
        }
        Ok(())
    }

    /// The kind of provider that the arguments ask for, if they do.
    fn provider_kind(&self, settings: &ProviderSettings) -> Option<ProviderKind> {
        if self.replay.is_some() {
            return Some(ProviderKind::Replay);
        }
        // A server that is named here wins over a recording in the config.
        let overrides_recording = self.base_url.is_some() && settings.file.is_some();
        self.provider
            .or(overrides_recording.then_some(ProviderKind::Openai))
    }
}

#[cfg(feature = "sessions")]
fn open_session(runtime: &Runtime, agent: &mut Agent, resume: bool) -> Result<Session, Failure> {
    // By workspace, since a session's relative paths and approvals mean something else in another
    // folder.
    let root = runtime.settings.root().canonicalize().map_err(Error::new)?;
    let key = format!("terminal:{}", root.display());
    let sessions = Arc::new(wiring::sessions::open()?);
    agent.store = Some(sessions.clone());
    if !resume {
        return Ok(sessions.start(&key, Sender::operator("terminal"))?);
    }
    sessions.latest(&key)?.ok_or_else(|| {
        Failure::usage(format!(
            "there is no session to continue in {root:?}; leave out --continue"
        ))
    })
}

#[cfg(not(feature = "sessions"))]
fn open_session(_: &Runtime, _: &mut Agent, resume: bool) -> Result<Session, Failure> {
    if resume {
        return Err(Failure::Usage(crate::features::lacks(
            "--continue",
            "sessions",
        )));
    }
    Ok(crate::runtime::new_session(Sender::operator("terminal"))?)
}
