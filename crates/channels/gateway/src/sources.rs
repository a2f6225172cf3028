//! What the console reads from the other parts of a build, and what it may have them do.
//!
//! Every method may block, and all text that comes from one is untrusted. Times are milliseconds
//! since 1970.
#![expect(
    clippy::exhaustive_structs,
    reason = "they are passed between the gateway and whoever implements these traits"
)]

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_inbox::{Inbox, Reply, Undone};
use tollgate_kernel::{Error, Sender};

/// The console leaves out the page of a part that is missing.
#[derive(Default)]
pub struct Sources {
    /// The audit log.
    pub audit: Option<Box<dyn AuditLog>>,
    /// The workspace's checkpoints.
    pub changes: Option<Box<dyn Changes>>,
    /// The schedules.
    pub schedules: Option<Box<dyn Schedules>>,
    /// The declared devices.
    pub devices: Option<Box<dyn Devices>>,
    /// The logs of the sensors.
    pub sensors: Option<Box<dyn SensorLogs>>,
    /// The standing approvals.
    pub approvals: Option<Box<dyn StandingApprovals>>,
}

/// The lasting account of calls.
pub trait AuditLog: Send + Sync {
    /// The newest `limit` calls that match.
    fn search(&self, filter: &CallFilter, limit: usize) -> Result<FoundCalls, Error>;

    /// Checks the whole log.
    fn verify(&self) -> Result<Verification, Error>;
}

/// Which calls are wanted. A field that is not set lets all through.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CallFilter {
    /// Words that must all be in it, in any case.
    pub text: Option<String>,
    /// Statuses, with commas between them.
    pub status: Option<String>,
    /// The tool's name.
    pub tool: Option<String>,
    /// The sender's identity.
    pub sender: Option<String>,
    /// The first time.
    pub since: Option<u64>,
    /// The time after the last.
    pub until: Option<u64>,
    /// The line of the log that the list ends before.
    pub before: Option<u64>,
}

/// What a search of the audit log found.
#[derive(Debug, Default, Serialize)]
pub struct FoundCalls {
    /// Newest first, each in the shape of the page's `Call`.
    pub calls: Vec<Value>,
    /// Whether earlier ones match too.
    pub more: bool,
    /// How many would match with each status, on any line.
    pub counts: BTreeMap<&'static str, u64>,
    /// The senders to choose from.
    pub senders: BTreeSet<String>,
    /// The tools to choose from.
    pub tools: BTreeSet<String>,
}

/// Whether the audit log verifies.
#[derive(Debug, Default, Serialize)]
pub struct Verification {
    /// How many records were found in order.
    pub records: u64,
    /// The last of them.
    pub head: Option<String>,
    /// The first thing wrong.
    pub fault: Option<String>,
}

/// The workspace's checkpoints.
pub trait Changes: Send + Sync {
    /// The newest, newest first, each in the shape of the page's `Checkpoint`.
    fn list(&self, limit: usize) -> Result<Vec<Value>, Error>;

    /// One's unified diff, with no known secret. One that is cut says so.
    fn diff(&self, id: &str) -> Result<String, Error>;

    /// Takes one back, and records who asked for that.
    fn undo(&self, id: &str, by: &Sender) -> Result<Undone, Error>;
}

/// The schedules of the config.
pub trait Schedules: Send + Sync {
    /// How each stands.
    fn list(&self) -> Result<Vec<Schedule>, Error>;

    /// Queues a run of one, outside its timetable.
    fn run_now(&self, name: &str, inbox: &Inbox) -> Result<(), Error>;
}

/// How one schedule stands.
#[derive(Debug)]
pub struct Schedule {
    /// Its name.
    pub name: String,
    /// Its timetable, in words.
    pub when: String,
    /// Where it reports.
    pub reports_to: Option<String>,
    /// When it runs next.
    pub next: Option<i64>,
    /// The conversation that holds its runs.
    pub conversation: String,
    /// Its latest runs, newest first.
    pub runs: Vec<Run>,
}

/// What came of a schedule's run.
#[derive(Debug)]
pub struct Run {
    /// When it started.
    pub time: i64,
    /// One word, such as `delivered` or `failed`.
    pub outcome: String,
    /// What it said, and what ran.
    pub reply: Reply,
}

/// The declared devices.
pub trait Devices: Send + Sync {
    /// Each in the shape of the page's `Device`. It changes nothing.
    fn list(&self) -> Result<Vec<Value>, Error>;
}

/// The readings that sensors have logged.
pub trait SensorLogs: Send + Sync {
    /// Gives `each` the readings of one quantity after another, from the time `since` on.
    fn read(&self, since: u64, each: &mut dyn FnMut(Series)) -> Result<(), Error>;
}

/// The readings of one quantity.
#[derive(Debug)]
pub struct Series {
    /// The sensor's name.
    pub sensor: String,
    /// Such as `temperature`.
    pub quantity: String,
    /// Such as `°C`.
    pub unit: String,
    /// Times and values, oldest first.
    pub readings: Vec<(u64, f64)>,
}

/// The approvals that cover more than one call.
pub trait StandingApprovals: Send + Sync {
    /// Those in force, each in the shape of the page's `StandingApproval`.
    fn list(&self) -> Result<Vec<Value>, Error>;

    /// Ends one, and returns whether it was in force.
    fn revoke(&self, id: i64) -> Result<bool, Error>;
}
