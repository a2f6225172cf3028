//! One open session, and its prompts.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use tollgate_kernel::{Agent, Block, Cancel, Error, Report, Session};
use tollgate_sync::{Flag, lock};

use crate::command::Command;
use crate::connection::{Connection, result};
use crate::view::{View, Views};
use crate::{Workspace, acp, failure, history, prompt, refusal};

pub(crate) struct Conversation {
    pub(crate) id: String,
    pub(crate) root: PathBuf,
    pub(crate) connection: Arc<Connection>,
    pub(crate) workspace: Arc<dyn Workspace>,
    pub(crate) agent: Agent,
    /// A prompt holds this until it has been answered.
    session: Mutex<Session>,
    /// Set once the last prompt has ended or is cancelled.
    over: Mutex<Flag>,
    /// Shown with the first prompt, since an editor may have nowhere to show them before.
    notices: Mutex<Vec<String>>,
}

impl Conversation {
    pub(crate) fn new(
        connection: Arc<Connection>,
        workspace: Arc<dyn Workspace>,
        root: PathBuf,
        agent: Agent,
        session: Session,
        notices: Vec<String>,
    ) -> Self {
        let over = Flag::default();
        over.set();
        Self {
            id: session.id.clone(),
            root,
            connection,
            workspace,
            agent,
            session: Mutex::new(session),
            over: Mutex::new(over),
            notices: Mutex::new(notices),
        }
    }

    pub(crate) fn update(&self, update: acp::SessionUpdate) {
        self.connection.update(&self.id, update);
    }

    /// Shows the history.
    pub(crate) fn replay(self: &Arc<Self>) {
        let view = View::new(Arc::clone(self), Flag::default());
        history::replay(&view, &lock(&self.session));
    }

    /// Admits a prompt, and gives the flag that cancels it.
    pub(crate) fn begin(&self) -> acp::Result<Flag> {
        self.wait_until_idle()?;
        let over = Flag::default();
        *lock(&self.over) = over.clone();
        Ok(over)
    }

    /// Fails while a prompt runs. One that is cancelled needs only a moment more.
    pub(crate) fn wait_until_idle(&self) -> acp::Result<()> {
        if !lock(&self.over).is_set() {
            return Err(refusal(
                "the session is still at work; wait for its answer, or cancel it",
            ));
        }
        drop(lock(&self.session));
        Ok(())
    }

    pub(crate) fn cancel(&self) {
        lock(&self.over).set();
    }

    /// The session stays in the store.
    pub(crate) fn close(&self) {
        self.cancel();
        let _idle = lock(&self.session);
        self.workspace.end_session(&self.id);
    }

    /// Carries out the prompt of request `id`, and responds to it.
    pub(crate) fn answer(
        self: &Arc<Self>,
        id: &Value,
        prompt: Vec<prompt::Part>,
        over: &Flag,
        views: &Views,
    ) {
        let mut session = lock(&self.session);
        let view = Arc::new(View::new(Arc::clone(self), over.clone()));
        let cancel = self.workspace.cancel().or_when(over.clone());
        view.say(&std::mem::take(&mut *lock(&self.notices)));
        let mut ended = views.during(&view, || {
            self.carry_out(&mut session, prompt, &view, &cancel)
        });
        // The protocol wants this reason for a cancelled prompt, whatever came of it.
        if over.set() {
            ended = Ok(acp::StopReason::Cancelled);
        }
        let response = ended.and_then(|reason| result(acp::PromptResponse::new(reason)));
        self.connection.respond(id, response);
    }

    fn carry_out(
        &self,
        session: &mut Session,
        prompt: Vec<prompt::Part>,
        view: &View,
        cancel: &Cancel,
    ) -> acp::Result<acp::StopReason> {
        let Some(command) = Command::of(&prompt) else {
            let message = prompt::message(prompt, view)?;
            return self.turn(session, message, view, cancel);
        };
        let said = match command {
            Ok(Command::Continue) if history::is_unfinished(session) => {
                return self.turn(session, Vec::new(), view, cancel);
            }
            Ok(Command::Continue) => Err(Error::new("no turn is paused; type a task")),
            Ok(Command::Compact) => tollgate_context::compact(&self.agent, session, view, cancel),
            Ok(Command::Undo(arguments)) => self.workspace.undo(session, arguments),
            Ok(Command::Diff(id)) => self.workspace.diff(session, id).map(|diff| {
                view.show_code("diff", &diff);
                String::new()
            }),
            Err(error) => Err(error),
        };
        let said = said.unwrap_or_else(|error| error.to_string());
        view.say(&Vec::from_iter(said.lines().map(String::from)));
        Ok(acp::StopReason::EndTurn)
    }

    fn turn(
        &self,
        session: &mut Session,
        message: Vec<Block>,
        view: &View,
        cancel: &Cancel,
    ) -> acp::Result<acp::StopReason> {
        let report = self.agent.turn_with(session, message, view, cancel);
        let report = self.workspace.explain(report);
        view.finish(&report);
        stop_reason(&report)
    }
}

fn stop_reason(report: &Report) -> acp::Result<acp::StopReason> {
    match &report.error {
        None if report.cut_off => Ok(acp::StopReason::MaxTokens),
        None => Ok(acp::StopReason::EndTurn),
        Some(Error::Cancelled) => Ok(acp::StopReason::Cancelled),
        Some(Error::StepLimit(_) | Error::TokenLimit(_)) => Ok(acp::StopReason::MaxTurnRequests),
        // At `Refusal` an editor takes the whole turn off the screen, with any calls that ran.
        Some(Error::Declined(_)) if report.calls.is_empty() => Ok(acp::StopReason::Refusal),
        Some(error) => Err(failure(error)),
    }
}
