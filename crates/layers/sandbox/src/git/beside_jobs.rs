//! Keeps the review of a running job from reverting a hook that a person has approved meanwhile.

use std::sync::Arc;

use serde_json::Value;
use tollgate_git::Approvals;
use tollgate_jobs::Jobs;
use tollgate_kernel::{Action, Call, Cancel, Effect, Error, Output, Permit, Plan, Spec, Toolset};
use tollgate_paths::PATH;

use crate::Sandbox;

/// File tools whose changes to git's hooks and settings the jobs' guard is told of.
pub struct BesideJobs {
    tools: Arc<dyn Toolset>,
    sandbox: Arc<Sandbox>,
    jobs: Arc<Jobs>,
}

impl BesideJobs {
    /// Wraps `tools`. While no job runs, calls go straight through.
    pub fn new(tools: Arc<dyn Toolset>, sandbox: Arc<Sandbox>, jobs: Arc<Jobs>) -> Self {
        Self {
            tools,
            sandbox,
            jobs,
        }
    }

    /// Layer 3 asks about each such change, so one that has a permit was approved.
    fn approved(&self, effects: &[Effect]) -> Option<Approvals> {
        let Sandbox { host, git, .. } = &*self.sandbox;
        let mut approvals = None;
        for effect in effects.iter().filter(|it| it.kind == PATH && it.changes()) {
            let path = host.rules.check_effect(effect).ok()?;
            let (protected, name) = (git.protected_files(), &effect.target);
            if effect.action == Action::Delete && protected.judge_deletion(name, &path).is_some() {
                Approvals::allow_removal(approvals.get_or_insert_default(), &path);
            } else if protected.judge(name, &path).is_some() {
                Approvals::allow_file(approvals.get_or_insert_default(), &path);
            }
        }
        approvals
    }
}

impl Toolset for BesideJobs {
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
        let effects = permit.effects();
        let approvals = self.jobs.any_runs().then(|| self.approved(effects));
        match approvals.flatten() {
            Some(approvals) => super::run_approved(&self.sandbox.git, approvals, || {
                self.tools.run(permit, cancel)
            }),
            None => self.tools.run(permit, cancel),
        }
    }

    fn halt(&self) {
        self.tools.halt();
    }
}
