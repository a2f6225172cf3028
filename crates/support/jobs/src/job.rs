//! One job, as its own thread and the session's calls share it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Map, Value};
use tollgate_kernel::{Cancel, Error, Permit, Sender};
use tollgate_sync::{Flag, Notifier, lock, wait_for};

use crate::output::{Stream, Unread};
use crate::writes::{self, Writes};
use crate::{Journal, Runner};

/// The least time between two reports to the follower that no call has asked for.
const FOLLOW_INTERVAL: Duration = Duration::from_secs(2);
/// Following takes at most one part in this many of the time.
const FOLLOW_SHARE: u32 = 50;

type Follower = Arc<dyn Fn(&Job) + Send + Sync>;

/// A command that runs, or has run, in the background.
#[non_exhaustive]
pub struct Job {
    /// Its number in the session, from 1.
    pub number: u64,
    /// The session's id.
    pub session: String,
    /// Who started it.
    pub sender: Sender,
    pub(crate) started: Instant,
    pub(crate) state: Mutex<State>,
    pub(crate) runner: Arc<dyn Runner>,
    cancel: Cancel,
    stopping: Flag,
    /// Why it was told to end, and whether that is a failure.
    cause: OnceLock<(String, bool)>,
    changed: Notifier,
    writes: Mutex<Writes>,
}

pub(crate) struct State {
    pub(crate) output: [Unread; 2],
    /// For the next read's result.
    pub(crate) facts: Map<String, Value>,
    pub(crate) ending: Option<Ending>,
    start: Option<Result<Vec<String>, Error>>,
    is_gone: bool,
    follower: Option<Follower>,
    /// When the follower was last told, and the earliest that it will be again.
    followed: (SystemTime, Instant),
}

/// How a job ended.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Ending {
    /// As a shell reports it.
    pub exit_code: i32,
    /// The backend that confined it.
    pub sandbox: String,
    /// Why it was told to end, if it was, such as "was stopped".
    pub stopped: Option<String>,
    /// The limit that it passed, or what else makes it a failure whatever its status.
    pub failure: Option<String>,
}

impl Job {
    /// Says when the runner must end the process.
    pub fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    /// Says that the program has started. The `notes` go into the result of its call.
    pub fn announce(&self, notes: Vec<String>) {
        lock(&self.state).start = Some(Ok(notes));
        self.changed.notify();
    }

    /// Takes in output, and returns how many bytes have come since the last read.
    pub fn push(&self, stream: Stream, bytes: &[u8]) -> u64 {
        let mut state = lock(&self.state);
        let [stdout, stderr] = &mut state.output;
        match stream {
            Stream::Stdout => stdout.push(bytes),
            Stream::Stderr => stderr.push(bytes),
        }
        stdout.waiting() + stderr.waiting()
    }

    /// The end of what it has printed to `stream`, read or not, and not redacted.
    pub fn latest(&self, stream: Stream) -> String {
        let state = lock(&self.state);
        let [stdout, stderr] = &state.output;
        match stream {
            Stream::Stdout => stdout.latest(),
            Stream::Stderr => stderr.latest(),
        }
    }

    /// Notes whether it is writing, and tells the follower if that is due. The runner calls this a
    /// few times a second.
    pub fn tick(&self) {
        self.note_writes();
        let (told, due) = lock(&self.state).followed;
        if Instant::now() >= due && lock(&self.writes).any_since(told) {
            self.catch_up();
        }
    }

    /// The runner calls this before it ends the process, so that an edit which a person made just
    /// before is not taken for the job's last write.
    pub fn prepare_to_end(&self) {
        self.note_writes();
        std::thread::sleep(writes::CLOCK_LAG);
        self.note_writes();
    }

    /// Calls `follower` now and then while it writes, before each read, and once it
    /// [is gone](Self::is_gone).
    pub fn follow(&self, follower: impl Fn(&Self) + Send + Sync + 'static) {
        lock(&self.state).follower = Some(Arc::new(follower));
        if self.is_gone() {
            self.catch_up();
        }
    }

    /// Whether none of its processes is left.
    pub fn is_gone(&self) -> bool {
        lock(&self.state).is_gone
    }

    /// Says whether it may have written a file that is stamped with a given time.
    pub fn write_times(&self) -> impl Fn(SystemTime) -> bool + use<> {
        self.note_writes();
        let writes = lock(&self.writes).clone();
        move |time| writes.may_include(time)
    }

    /// Sets a fact of the next read's result, from the value that waits there, if one does.
    pub fn update_fact(&self, name: &str, update: impl FnOnce(Option<Value>) -> Value) {
        let facts = &mut lock(&self.state).facts;
        let value = update(facts.remove(name));
        facts.insert(name.into(), value);
    }

    /// Has it ended as a failure. `cause` follows "job 1".
    pub fn fail(&self, cause: &str) {
        _ = self.cause.set((cause.into(), true));
        self.stopping.set();
    }

    pub(crate) fn new(
        number: u64,
        permit: &Permit<'_>,
        runner: Arc<dyn Runner>,
        stop: &Cancel,
    ) -> Self {
        let stopping = Flag::default();
        let state = State {
            output: [(); 2].map(|()| Unread::new(runner.keep_bytes())),
            facts: Map::new(),
            ending: None,
            start: None,
            is_gone: false,
            follower: None,
            followed: (SystemTime::now(), Instant::now() + FOLLOW_INTERVAL),
        };
        Self {
            number,
            session: permit.turn().0.into(),
            sender: permit.sender().clone(),
            started: Instant::now(),
            state: Mutex::new(state),
            runner,
            cancel: stop.or_when(stopping.clone()),
            stopping,
            cause: OnceLock::new(),
            changed: Notifier::default(),
            writes: Mutex::new(Writes::new(SystemTime::now())),
        }
    }

    /// The work of its thread.
    pub(crate) fn run(&self, journal: Option<Journal>) {
        let mut ending = match self.runner.run(self) {
            Ok(ending) => ending,
            Err(error) if lock(&self.state).start.is_none() => {
                self.give_up(error);
                return;
            }
            Err(error) => Ending {
                exit_code: 1,
                failure: Some(format!("failed: {error}")),
                ..Ending::default()
            },
        };
        match self.cause.get().cloned() {
            Some((cause, true)) => _ = ending.failure.get_or_insert(cause),
            Some((cause, false)) if ending.stopped.is_some() => ending.stopped = Some(cause),
            _ => {}
        }
        lock(&self.writes).close(SystemTime::now());
        lock(&self.state).is_gone = true;
        self.catch_up();
        if let Some(journal) = journal {
            journal(self, &ending);
        }
        lock(&self.state).ending = Some(ending);
        self.changed.notify();
    }

    /// Marks a job whose program never started.
    pub(crate) fn give_up(&self, error: Error) -> Error {
        let mut state = lock(&self.state);
        state.start = Some(Err(error.clone()));
        state.is_gone = true;
        state.ending = Some(Ending::default());
        drop(state);
        self.changed.notify();
        error
    }

    pub(crate) fn stop(&self, cause: &str) {
        _ = self.cause.set((cause.into(), false));
        self.stopping.set();
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.state).ending.is_some()
    }

    /// It cannot be cancelled, since the caller must know whether something runs.
    pub(crate) fn wait_for_start(&self) -> Result<Vec<String>, Error> {
        let start = || lock(&self.state).start.clone();
        wait_for(&self.changed, &Cancel::default(), start)?
    }

    pub(crate) fn wait_for_end(&self, cancel: &Cancel) -> Result<(), Error> {
        wait_for(&self.changed, cancel, || self.has_ended().then_some(()))
    }

    /// Tells the follower.
    pub(crate) fn catch_up(&self) {
        let (told, began) = (SystemTime::now(), Instant::now());
        let follower = lock(&self.state).follower.clone();
        if let Some(follower) = follower {
            follower(self);
        }
        let pause = FOLLOW_INTERVAL.max(began.elapsed() * FOLLOW_SHARE);
        lock(&self.state).followed = (told, Instant::now() + pause);
    }

    fn note_writes(&self) {
        let mut writes = lock(&self.writes);
        let now = SystemTime::now();
        let written = self.runner.written();
        let printed: u64 = lock(&self.state).output.iter().map(Unread::total).sum();
        let counts = written.map(|(by_calls, to_disk)| (by_calls.wrapping_sub(printed), to_disk));
        writes.note(now, counts);
    }
}

impl Ending {
    /// How it ended, in words that follow "job 1".
    pub fn describe(&self) -> String {
        let cause = self.failure.as_ref().or(self.stopped.as_ref());
        cause.map_or_else(
            || format!("exited with status {}", self.exit_code),
            String::clone,
        )
    }
}
