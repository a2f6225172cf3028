//! Jobs: commands that outlast their call, and end with their session.
//!
//! [`Jobs`] numbers them and keeps their unread output. It starts no process: the sandbox is the
//! [`Starter`], and does that for a permit. Checkpoints [follow](Job::follow) a job that may write.
#![forbid(unsafe_code)]

mod job;
mod output;
mod reading;
mod writes;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread;

use tollgate_kernel::{Cancel, Effect, Error, Kind, Output, Permit, Process};
use tollgate_sync::lock;
use tollgate_text::Secrets;

pub use self::job::{Ending, Job};
pub use self::output::Stream;
pub use self::writes::CLOCK_LAG;

/// Reading from or stopping one of the session's own jobs. The target is its number.
pub const JOB: Kind = Kind::new("job", 5);

/// The `timeout_setting` of a job's process. It marks the process as one, and names the only time
/// limit that a job can have.
pub const TIMEOUT_SETTING: &str = "the job's timeout_secs";

const MAX_RUNNING_IN_SESSION: usize = 16;
const MAX_RUNNING: usize = 64;
/// Beyond this many jobs, a session forgets the oldest that has ended.
const MAX_KEPT_IN_SESSION: usize = 64;

/// Whether this effect is a process that is to run as a job.
pub fn starts_job(effect: &Effect) -> bool {
    let process = effect.detail::<Process>();
    process.is_some_and(|process| process.timeout_setting == TIMEOUT_SETTING)
}

/// Starts the process of a permit as a job.
pub trait Starter: Send + Sync {
    /// Takes from the permit all that the job will need. Nothing runs yet.
    fn prepare(self: Arc<Self>, permit: &Permit<'_>) -> Result<Arc<dyn Runner>, Error>;
}

/// The process of one job.
pub trait Runner: Send + Sync {
    /// Runs it on the job's own thread, and returns when nothing is left of it. It calls
    /// [`Job::announce`] once the program has started, and obeys [`Job::cancel`].
    fn run(&self, job: &Job) -> Result<Ending, Error>;

    /// How much of each stream is kept for one read.
    fn keep_bytes(&self) -> usize;

    /// What to redact from its output now.
    fn secrets(&self) -> Secrets;

    /// Where `text` ends in what more output could make a secret.
    fn unfinished_secret(&self, text: &[u8]) -> Option<usize>;

    /// Two counts of the bytes that it has written, if they can be known: those given to files and
    /// pipes alike, and those that go to a disk.
    fn written(&self) -> Option<(u64, u64)>;

    /// Calls `wait`, during which the job may put questions through `permit`.
    fn attend(&self, permit: &Permit<'_>, cancel: &Cancel, wait: &(dyn Fn() + Sync));

    /// What the sandbox has to say of it since the last time, such as a host that was refused.
    /// `output` is what is new, and `exit_code` is given if it has ended by itself.
    fn notes(&self, output: &str, exit_code: Option<i32>) -> Vec<String>;
}

/// Records how a job has ended.
pub type Journal = Arc<dyn Fn(&Job, &Ending) + Send + Sync>;

/// The jobs of all of a runtime's sessions.
pub struct Jobs {
    /// Told of each job's end.
    pub journal: Option<Journal>,
    stop: Cancel,
    sessions: Mutex<HashMap<String, SessionJobs>>,
}

#[derive(Default)]
struct SessionJobs {
    last_number: u64,
    jobs: VecDeque<Arc<Job>>,
}

impl Jobs {
    /// Every job ends when `stop` says so.
    pub fn new(stop: Cancel) -> Self {
        Self {
            journal: None,
            stop,
            sessions: Mutex::default(),
        }
    }

    /// Starts the permit's process, and returns once its program runs.
    pub fn start(&self, permit: &Permit<'_>, starter: Arc<dyn Starter>) -> Result<Output, Error> {
        let job = self.add(permit, starter.prepare(permit)?)?;
        let (theirs, journal) = (Arc::clone(&job), self.journal.clone());
        let thread = thread::Builder::new().name("job".into());
        let started = match thread.spawn(move || theirs.run(journal)) {
            Ok(_) => job.wait_for_start(),
            Err(error) => Err(job.give_up(Error::new(format!("cannot start a job: {error}")))),
        };
        let notes = started.inspect_err(|_| self.remove(&job))?;
        Ok(reading::started(&job, &notes))
    }

    /// One of this session's jobs. No other session's can be named.
    pub fn find(&self, session: &str, number: u64) -> Result<Arc<Job>, Error> {
        let jobs = self.of_session(session);
        if let Some(job) = jobs.iter().find(|job| job.number == number) {
            return Ok(Arc::clone(job));
        }
        let numbers: Vec<String> = jobs.iter().map(|job| job.number.to_string()).collect();
        Err(Error::new(if numbers.is_empty() {
            format!(
                "there is no job {number}: this session has none, and a job does not outlast the \
                 tollgate that started it"
            )
        } else {
            format!(
                "there is no job {number}; this session has {}",
                numbers.join(", ")
            )
        }))
    }

    /// Whether any session has a job that still runs.
    pub fn any_runs(&self) -> bool {
        let sessions = lock(&self.sessions);
        sessions.values().any(|session| session.running() > 0)
    }

    /// Ends a session's jobs, waits until nothing is left of them, and forgets them. Returns how
    /// many were running.
    pub fn end_session(&self, session: &str) -> usize {
        let ended = lock(&self.sessions).remove(session);
        end(ended)
    }

    /// The same for every session.
    pub fn end_all(&self) -> usize {
        let ended = std::mem::take(&mut *lock(&self.sessions));
        end(ended.into_values())
    }

    fn of_session(&self, session: &str) -> VecDeque<Arc<Job>> {
        let sessions = lock(&self.sessions);
        let found = sessions.get(session);
        found.map(|found| found.jobs.clone()).unwrap_or_default()
    }

    fn add(&self, permit: &Permit<'_>, runner: Arc<dyn Runner>) -> Result<Arc<Job>, Error> {
        let mut sessions = lock(&self.sessions);
        if sessions.values().map(SessionJobs::running).sum::<usize>() >= MAX_RUNNING {
            return Err(Error::new(format!(
                "tollgate runs {MAX_RUNNING} jobs already, which is the most; stop one with job_stop"
            )));
        }
        let session = sessions.entry(permit.turn().0.into()).or_default();
        if session.running() >= MAX_RUNNING_IN_SESSION {
            return Err(Error::new(format!(
                "this session runs {MAX_RUNNING_IN_SESSION} jobs already, which is the most; stop \
                 one with job_stop"
            )));
        }
        if session.jobs.len() >= MAX_KEPT_IN_SESSION
            && let Some(oldest) = session.jobs.iter().position(|job| job.has_ended())
        {
            session.jobs.remove(oldest);
        }
        session.last_number += 1;
        let job = Arc::new(Job::new(session.last_number, permit, runner, &self.stop));
        session.jobs.push_back(Arc::clone(&job));
        Ok(job)
    }

    /// Forgets a job that never started, and gives its number back.
    fn remove(&self, job: &Arc<Job>) {
        if let Some(session) = lock(&self.sessions).get_mut(&job.session) {
            session.jobs.retain(|other| !Arc::ptr_eq(other, job));
            if session.last_number == job.number {
                session.last_number -= 1;
            }
        }
    }
}

impl SessionJobs {
    fn running(&self) -> usize {
        self.jobs.iter().filter(|job| !job.has_ended()).count()
    }
}

fn end(sessions: impl IntoIterator<Item = SessionJobs>) -> usize {
    let jobs = sessions.into_iter().flat_map(|session| session.jobs);
    let running: Vec<_> = jobs.filter(|job| !job.has_ended()).collect();
    for job in &running {
        job.stop("ended with its session");
    }
    for job in &running {
        // Nothing cancels this wait, and the supervisor's grace bounds it.
        _ = job.wait_for_end(&Cancel::default());
    }
    running.len()
}
