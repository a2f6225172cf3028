//! The blocking side of the server: the engine, and the one session that all calls share.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::{oneshot, watch};
use tollgate_executor::{block_on, cancelled};
use tollgate_kernel::{Answer, Approver, Call, Cancel, Engine, Error, Question, Record};
use tollgate_kernel::{Redactor, Session, Spec};
use tollgate_sync::{Flag, lock};

use crate::form::MAX_DENIAL_CHARS;
use crate::progress::Progress;
use crate::{Oversight, present};

/// Every method may block, so none may be called on the async thread.
pub(crate) struct Calls {
    pub(crate) engine: Arc<Engine>,
    pub(crate) session: Mutex<Session>,
    pub(crate) cancel: Cancel,
    pub(crate) approval_timeout: Duration,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) oversight: Option<Box<dyn Oversight>>,
}

/// What a running call tells the protocol's side.
pub(crate) enum Step {
    Ask(Question, oneshot::Sender<Answer>),
    Done(Box<Record>),
}

impl Calls {
    /// Runs a call to its end, unless it is `abandoned`. The session is locked only to copy it and
    /// to commit, so neither a question nor a slow tool holds up another call.
    pub(crate) fn run(
        &self,
        call: &Call,
        steps: &UnboundedSender<Step>,
        state: &watch::Sender<String>,
        abandoned: Flag,
    ) {
        let cancel = self.cancel.or_when(abandoned);
        let host = HostApprover {
            steps,
            redactor: &*self.engine.redactor,
            timeout: self.approval_timeout,
        };
        let approver = self.approver.as_deref().unwrap_or(&host);
        let ask = |question: &Question, cancel: &Cancel| match &self.oversight {
            Some(oversight) => oversight.ask(question, approver, cancel),
            None => approver.ask(question, cancel),
        };
        let progress = Progress { state, ask: &ask };
        let authorized = self
            .engine
            .authorize(&self.snapshot(), call, &progress, &cancel);
        let finished = match authorized {
            Ok(authorized) => self
                .engine
                .execute(authorized, &progress, &progress, &cancel),
            Err(refused) => refused,
        };
        let record = self.engine.commit(&mut lock(&self.session), finished);
        _ = steps.send(Step::Done(record.into()));
    }

    /// The engine's tools, and the server's own.
    pub(crate) fn specs(&self) -> Vec<Spec> {
        let mut specs = self.engine.specs(&self.cancel);
        let is_offered = |tool: &str| self.oversight.as_ref().is_none_or(|it| it.offers(tool));
        specs.retain(|spec| spec.name != present::VERIFY_CLAIM && is_offered(&spec.name));
        if self.engine.signer.is_some() {
            specs.push(present::verify_claim());
        }
        specs
    }

    /// What the host would be asked about `call`. Nothing runs.
    pub(crate) fn questions(&self, call: &Call) -> Vec<String> {
        let Ok(decision) = self.engine.check(&self.snapshot(), call, &self.cancel) else {
            return Vec::new();
        };
        let asks_host =
            self.approver.is_none() && self.oversight.as_ref().is_none_or(|it| it.asks_host());
        if decision.blocker().is_some() || !asks_host {
            return Vec::new();
        }
        let reasons = decision.reasons.iter();
        reasons
            .map(|reason| self.engine.redactor.redact(&reason.message))
            .collect()
    }

    /// Answers a call of `verify_claim`.
    pub(crate) fn verify(&self, call: &Call) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Claim {
            tool: String,
            args: Value,
            value: String,
        }
        let Claim { tool, args, value } = call.parse()?;
        Ok(self.engine.verify(&self.snapshot(), &tool, &args, &value))
    }

    fn snapshot(&self) -> Session {
        let mut session = lock(&self.session);
        if let Some(oversight) = &self.oversight {
            oversight.before_call(&mut session);
        }
        session.clone()
    }
}

/// Puts one call's questions to the host.
struct HostApprover<'a> {
    steps: &'a UnboundedSender<Step>,
    redactor: &'a dyn Redactor,
    timeout: Duration,
}

impl Approver for HostApprover<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let cancel = cancel.or_after(self.timeout);
        let (sender, answer) = oneshot::channel();
        _ = self.steps.send(Step::Ask(question.clone(), sender));
        let answered = block_on(async {
            tokio::select! {
                biased;
                _ = cancelled(&cancel) => Answer::TimedOut,
                answer = answer => answer.unwrap_or(Answer::Nobody),
            }
        });
        match answered.unwrap_or(Answer::Nobody) {
            Answer::Offer(_, index) if index >= question.offers.len() => Answer::Denied,
            Answer::DeniedWith(words) => {
                let words = self.redactor.redact(&words);
                Answer::DeniedWith(words.chars().take(MAX_DENIAL_CHARS).collect())
            }
            answer => answer,
        }
    }
}
