//! `tollgate acp`: the agent, for an editor.
#![cfg(feature = "acp")]

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tollgate_acp::{Mode, Workspace};
use tollgate_autonomy::Level;
use tollgate_kernel::{Agent, Approver, Cancel, Error, Journal, Report, Session};
use tollgate_secrets::{mask, secret_spans};
use tollgate_sync::lock;

use super::run::undo;
use super::{Command, CommandResult, INTERRUPTED, Options};
use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::runtime::{Runtime, SessionLevels};
use crate::{terminal, wiring};

/// From the lowest level to the highest.
const MODES: [Mode; 4] = [
    Mode {
        id: "readonly",
        name: "Read only",
        description: "Reads, and starts no program",
    },
    Mode {
        id: "supervised",
        name: "Supervised",
        description: "Asks before each change",
    },
    Mode {
        id: "auto",
        name: "Auto",
        description: "Runs what is confined and can be undone, and asks about the rest",
    },
    Mode {
        id: "full",
        name: "Full",
        description: "Risk alone stops nothing; the other layers still hold",
    },
];

#[derive(clap::Args)]
pub(super) struct Args {}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        if std::io::stdin().is_terminal() {
            terminal::note(
                "Speaking the Agent Client Protocol on standard input and output; an editor \
                should start this. Ctrl-D ends.",
            );
        }
        // The config is read for a session, since an editor shows an error only in answer to one.
        let open = |root: &Path, journal| -> Result<Arc<dyn Workspace>, Error> {
            Ok(Arc::new(Project::open(options, root, journal)?))
        };
        match tollgate_acp::serve(wiring::sessions::open()?, &open) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(Error::Cancelled) => Ok(ExitCode::from(INTERRUPTED)),
            Err(error) => Err(error.into()),
        }
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("acp")
    }
}

/// The runtime of a folder that the editor has opened.
struct Project {
    // Fields are dropped in order, and this halts the engine while there still is one.
    interrupt: Interrupt,
    engine: Arc<tollgate_kernel::Engine>,
    runtime: Runtime,
    levels: SessionLevels,
    approver: Option<Arc<dyn Approver>>,
}

impl Project {
    fn open(options: &Options, root: &Path, journal: Arc<dyn Journal>) -> Result<Self, Error> {
        let settings = options.settings();
        let mut settings = settings.map_err(|(Failure::Failed(it) | Failure::Usage(it))| it)?;
        if let Some(named) = settings.workspace.replace(root.into())
            && !named.canonicalize().is_ok_and(|it| root.starts_with(it))
        {
            return Err(Error::new(format!(
                "the editor's folder {root:?} is outside --workspace {named:?}; \
                leave out that option"
            )));
        }
        let runtime = wiring::runtime(settings);
        let levels = runtime.session_levels();
        let mut engine = runtime.engine()?;
        engine.journals.push(journal);
        let engine = Arc::new(engine);
        let approver = runtime.approver()?;
        // A mistake in [provider] must not leave the editor with this reading of the config.
        runtime.provider()?;
        Ok(Self {
            interrupt: Interrupt::watch(&engine, runtime.switch()?)?,
            engine,
            runtime,
            levels,
            approver,
        })
    }

    fn configured(&self) -> Level {
        self.runtime.sections().autonomy.level
    }
}

impl Workspace for Project {
    fn agent(&self) -> Result<Agent, Error> {
        self.runtime.agent(Arc::clone(&self.engine))
    }

    fn notices(&self) -> Vec<String> {
        self.runtime.notices().collect()
    }

    /// An editor that is not trusted to answer questions may not switch them off either.
    fn modes(&self) -> Vec<Mode> {
        let mut modes = MODES.to_vec();
        if self.approver.is_some() {
            modes.truncate(place_of(self.configured()) + 1);
        }
        modes
    }

    fn mode(&self, session: &str) -> &'static str {
        let level = lock(&self.levels).get(session).copied();
        let mode = MODES.get(place_of(level.unwrap_or(self.configured())));
        mode.map_or("", |mode| mode.id)
    }

    fn set_mode(&self, session: &str, mode: &str) -> Result<(), Error> {
        let offered = Vec::from_iter(self.modes().iter().map(|mode| mode.id));
        let Some(level) = mode.parse().ok().filter(|_| offered.contains(&mode)) else {
            return Err(Error::new(format!(
                "the mode {mode:?} is not offered; choose from {}",
                offered.join(", ")
            )));
        };
        lock(&self.levels).insert(session.into(), level);
        Ok(())
    }

    fn approver(&self) -> Option<&dyn Approver> {
        self.approver.as_deref()
    }

    fn approval_timeout(&self) -> Duration {
        self.runtime.approval_timeout()
    }

    fn screen(&self, path: &Path, text: &str) -> Result<String, Error> {
        let rules = self.runtime.rules()?;
        let resolved = rules.resolve(path)?;
        if rules.forbids(path) || rules.forbids(&resolved) {
            return Err(Error::new("it is a forbidden path"));
        }
        // Either name of a link may mark the file as secret.
        let mut text = text.as_bytes().to_vec();
        for name in [path, &resolved] {
            text = mask(&text, &secret_spans(name, &text));
        }
        Ok(String::from_utf8_lossy(&text).into())
    }

    fn diff(&self, session: &Session, id: &str) -> Result<String, Error> {
        undo::diff_of(&self.runtime, session, id)
    }

    fn undo(&self, session: &Session, arguments: &str) -> Result<String, Error> {
        undo::take_back(&self.runtime, session, arguments, &self.signalled())
    }

    fn end_session(&self, session: &str) {
        lock(&self.levels).remove(session);
        if let Ok(end) = self.runtime.session_ender() {
            end(session);
        }
    }

    fn cancel(&self) -> Cancel {
        self.interrupt.cancel()
    }

    fn signalled(&self) -> Cancel {
        self.interrupt.signalled()
    }

    fn explain(&self, report: Report) -> Report {
        self.interrupt.explain(report)
    }
}

/// The index of a level in [`MODES`].
fn place_of(level: Level) -> usize {
    let is_its = |mode: &Mode| mode.id.parse() == Ok(level);
    MODES.iter().position(is_its).unwrap_or_default()
}
