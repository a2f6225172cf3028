//! `job_read` and `job_stop`.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_jobs::{JOB, Jobs};
use tollgate_kernel::{Action, Call, Cancel, Effect, Error, Output, Permit, Plan, Risk, Spec};
use tollgate_schema::schema_of;

pub(crate) const READ: &str = "job_read";
pub(crate) const STOP: &str = "job_stop";
const MAX_WAIT_SECS: u64 = 600;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    job: u64,
    wait_secs: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Stop {
    job: u64,
}

pub(crate) fn specs() -> [Spec; 2] {
    let description = "Read a job's new output, or await its end.";
    let mut read = Spec::new(READ, description, schema_of::<Read>()).read_only();
    read.idempotent = false;
    let mut stop = Spec::new(STOP, "End a job.", schema_of::<Stop>());
    stop.destructive = false;
    stop.idempotent = true;
    [read, stop]
}

/// Stopping takes away only what the session was allowed to start, so it has low risk too.
pub(crate) fn plan(call: &Call) -> Result<Plan, Error> {
    let (job, action) = match call.tool.as_str() {
        READ => (call.parse::<Read>()?.job, Action::Read),
        _ => (call.parse::<Stop>()?.job, Action::Write),
    };
    let effect = Effect::new(JOB, action, job.to_string());
    Ok(Plan::new(Risk::Low, vec![effect]))
}

pub(crate) fn run(jobs: &Jobs, permit: &Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
    let (session, _) = permit.turn();
    if permit.call().tool == STOP {
        let Stop { job } = permit.call().parse()?;
        return jobs.find(session, job)?.end(cancel);
    }
    let Read { job, wait_secs } = permit.call().parse()?;
    let wait = Duration::from_secs(wait_secs.unwrap_or(0).min(MAX_WAIT_SECS));
    jobs.find(session, job)?.read(permit, wait, cancel)
}
