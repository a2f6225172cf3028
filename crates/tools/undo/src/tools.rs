//! Puts a checkpoint around each call that can change the workspace.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tollgate_jobs::Job;
use tollgate_kernel::{
    Call, Cancel, Effect, Error, Output, Permit, Plan, Process, Redactor, Spec, Toolset,
};

use crate::record::{self, Entered, Running};
use crate::scope::Scope;
use crate::{Checkpoints, Uncovered, fact};

/// What a call may take beyond the time limit of its process.
const GRACE: Duration = Duration::from_secs(10);

/// A toolset whose changes can be taken back. Its results have the fact `changed`, or else
/// `no_checkpoint`; docs/undo.md gives their fields.
pub struct Checkpointed {
    tools: Arc<dyn Toolset>,
    checkpoints: Arc<Checkpoints>,
    changes_anything: Box<dyn Fn(&str) -> bool + Send + Sync>,
}

impl Checkpointed {
    /// Wraps `tools`. Calls that change no path and start no writer go straight through.
    pub fn new(tools: Arc<dyn Toolset>, checkpoints: Arc<Checkpoints>) -> Self {
        Self {
            tools,
            checkpoints,
            changes_anything: Box::new(|_| false),
        }
    }

    /// Also covers the whole workspace for each tool that `picks` says may change it, though its
    /// effects do not show that.
    #[must_use]
    pub fn also_around(self, picks: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        Self {
            changes_anything: Box::new(picks),
            ..self
        }
    }

    fn begin(
        &self,
        permit: &Permit<'_>,
        scope: Scope,
        cancel: &Cancel,
    ) -> Result<Result<Running, Uncovered>, Error> {
        let checkpoints = &self.checkpoints;
        let _lock = checkpoints.open(cancel)?;
        let (session, turn) = permit.turn();
        checkpoints.move_jobs_to(session, turn);
        let before = checkpoints.snapshot(&scope, cancel)?;
        if let Some(gap) = &before.gap
            && checkpoints.has_promised(permit.effects())
        {
            return Err(Error::new(format!(
                "{gap}; make the call again to be asked about it"
            )));
        }
        if let Some(excess) = before.excess {
            return Ok(Err(excess));
        }
        checkpoints
            .begin(self.describe(permit), scope, before)
            .map(Ok)
    }

    fn end(&self, running: Running) -> Result<Entered, Error> {
        let _lock = self.checkpoints.store.lock(&Cancel::default())?;
        let entered = self.checkpoints.end(running)?;
        // The changes are entered, and the next call prunes again.
        _ = self.checkpoints.prune();
        Ok(entered)
    }

    fn describe(&self, permit: &Permit<'_>) -> record::Call {
        let (session, turn) = permit.turn();
        let effects = permit.effects();
        let target = effects.first().map_or("", |effect| &effect.target);
        let title = self
            .checkpoints
            .secrets
            .redact(&format!("{} {target}", permit.call().tool));
        let process = effects.iter().find_map(Effect::detail::<Process>);
        // With no time limit, only the first changes of a killed call are known to be its own.
        let process = process.filter(|process| process.timeout != Duration::MAX);
        let limit = process.map_or(GRACE, |process| process.timeout.saturating_add(GRACE));
        let time = crate::now();
        let call = record::Call {
            session: session.into(),
            turn,
            title: format!("{title:.100}"),
            time,
            deadline: time.saturating_add(limit.as_secs().saturating_mul(1000)),
            ..record::Call::default()
        };
        if effects.iter().any(tollgate_jobs::starts_job) {
            call.into_stretch()
        } else {
            call
        }
    }

    /// The job that a call has started.
    fn job_of(&self, session: &str, output: &Output) -> Option<Arc<Job>> {
        let number = output.facts.get("job")?.as_u64()?;
        self.checkpoints.jobs.as_ref()?.find(session, number).ok()
    }
}

impl Toolset for Checkpointed {
    fn specs(&self, cancel: &Cancel) -> Vec<Spec> {
        self.tools.specs(cancel)
    }

    fn schema(&self, tool: &str, cancel: &Cancel) -> Option<Value> {
        self.tools.schema(tool, cancel)
    }

    fn owns(&self, tool: &str) -> bool {
        self.tools.owns(tool)
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        self.tools.plan(call)
    }

    fn preview(&self, call: &Call) -> Option<String> {
        self.tools.preview(call)
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let whole = (self.changes_anything)(&permit.call().tool).then(Scope::default);
        let Some(scope) = whole.or_else(|| self.checkpoints.scope(permit.effects())) else {
            return self.tools.run(permit, cancel);
        };
        let begun = self
            .begin(&permit, scope, cancel)
            .map_err(|error| match error {
                Error::Failed(cause) => Error::new(format!(
                    "nothing ran, since no checkpoint could be taken: {cause}"
                )),
                other => other,
            })?;
        let (session, _) = permit.turn();
        let result = self.tools.run(permit, cancel);
        let job = result.as_ref().ok();
        let begun = match (begun, job.and_then(|output| self.job_of(session, output))) {
            (Ok(running), Some(job)) => {
                self.checkpoints.follow(&job, running);
                return result;
            }
            (begun, _) => begun,
        };
        let (name, fact, has_changed) = match begun.map(|running| self.end(running)) {
            Ok(Ok(entered)) => ("changed", fact::of(&entered), entered.id.is_some()),
            Ok(Err(error)) => {
                let cause = format!("its changes are not entered yet: {error}");
                ("no_checkpoint", cause.into(), false)
            }
            Err(excess) => ("no_checkpoint", excess.to_string().into(), false),
        };
        let mut output = match result {
            Ok(output) => output,
            // Only an output can carry the fact.
            Err(error) if has_changed => {
                let mut output = Output::default();
                output.error = Some(error.to_string());
                output
            }
            Err(error) => return Err(error),
        };
        output.facts.insert(name.into(), fact);
        Ok(output)
    }

    fn halt(&self) {
        self.tools.halt();
    }
}
