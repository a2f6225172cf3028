//! `tollgate run`: one turn, or a chat.

mod chat;
mod image;
mod model;
mod pause;
mod prompt;
mod recap;
mod shell;
mod slash;
#[cfg_attr(not(feature = "sessions"), path = "no_store.rs")]
mod store;
pub(super) mod undo;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use chat::Chat;
use pause::{is_paused, is_unfinished};
use serde_json::json;
use store::Store;
use tollgate_kernel::{Agent, Approver, Error, Session};
use tollgate_replay::Recorder;

use super::{Command, CommandResult, Options, turn};
use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::runtime::Runtime;
use crate::settings::{ProviderKind, ProviderSettings};
use crate::terminal::{self, Format, Terminal};
use crate::wiring;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The task; piped input goes with it, and - waits for that. With none, a chat on a terminal,
    /// or else all of standard input
    prompt: Vec<String>,
    /// Resume the last session in this workspace; with no prompt, a paused turn goes on
    #[arg(long = "continue", short = 'c')]
    latest: bool,
    /// The same for a session that `tollgate sessions` lists
    #[arg(long, value_name = "ID", conflicts_with = "latest")]
    resume: Option<String>,
    /// Show the model a PNG, JPEG, GIF or WebP file; it can be repeated
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// With --json, print each event as a line
    #[arg(long)]
    stream: bool,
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
        let format = self.format(options)?;
        let mut runtime = self.runtime(options)?;
        let engine = runtime.engine().map_err(Failure::Usage)?;
        let images = self.image.iter().map(|path| image::read(path));
        let attached = images.collect::<Result<_, _>>().map_err(Failure::Usage)?;
        let store = Store::open(&runtime)?;
        let resumed = self.resumed(&store, &mut runtime)?;
        let mut agent = runtime.agent(Arc::new(engine)).map_err(Failure::Usage)?;
        store.attach(&mut agent);
        let approver = approver(&runtime).map_err(Failure::Usage)?;
        let unfinished = resumed
            .as_ref()
            .filter(|session| is_unfinished(session) && self.image.is_empty());
        let goes_on = unfinished.is_some_and(is_paused);
        let message = prompt::read(&self.prompt, unfinished).map_err(Failure::Usage)?;
        let agent = self.recorded(agent)?;
        runtime.give_notices();
        let is_replay = runtime.provider_kind() == Ok(ProviderKind::Replay);
        if is_replay {
            terminal::note("The model's side is a recording. The tool calls are real.");
        }
        if cfg!(feature = "sessions")
            && let Some(session) = resumed.as_ref().filter(|_| format == Format::Text)
        {
            recap::show(session, &model::describe(&runtime), message.is_none());
        }
        let mut chat = Chat {
            terminal: Terminal::with_format(format, message.is_none(), runtime.approval_timeout()),
            interrupt: Interrupt::watch(&agent.engine, runtime.switch()?)?,
            session: resumed.map_or_else(|| store.start(), Ok)?,
            is_recorded: is_replay || self.record.is_some(),
            has_ended: false,
            runtime,
            agent,
            store,
            approver,
            attached,
        };
        if format == Format::Events {
            terminal::print_json(&json!({ "type": "session", "id": chat.session.id }))?;
        }
        match message {
            Some(message) => Ok(turn::status(&chat.turn(message)?)),
            None => {
                chat.run(goes_on)?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("run")
    }
}

impl Args {
    fn format(&self, options: &Options) -> Result<Format, Failure> {
        match (options.json, self.stream) {
            (false, false) => Ok(Format::Text),
            (true, false) => Ok(Format::Json),
            (true, true) => Ok(Format::Events),
            (false, true) => Err(Failure::usage("--stream gives lines of JSON; add --json")),
        }
    }

    /// The stored session to go on with. It keeps its model, as far as the arguments name no other.
    fn resumed(&self, store: &Store, runtime: &mut Runtime) -> Result<Option<Session>, Failure> {
        if !self.latest && self.resume.is_none() {
            return Ok(None);
        }
        let session = store.resume(self.resume.as_deref())?;
        if self.provider.is_none() && self.replay.is_none() {
            store.restore_model(&session, runtime, self.base_url.as_deref())?;
            self.choose_provider(&mut runtime.settings.sections.provider)?;
        }
        Ok(Some(session))
    }

    fn recorded(&self, mut agent: Agent) -> Result<Agent, Failure> {
        if let Some(file) = &self.record {
            let recorder = Recorder::create(file, agent.provider).map_err(Failure::Usage)?;
            agent.provider = Arc::new(recorder);
        }
        Ok(agent)
    }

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

/// Who is asked, if that is not the terminal that shows the turn and holds what is typed.
fn approver(runtime: &Runtime) -> Result<Option<Arc<dyn Approver>>, Error> {
    match runtime.approver_channel()? {
        Some("terminal") => Ok(None),
        _ => runtime.approver(),
    }
}
