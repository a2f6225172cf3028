//! The thread that measures the running commands, and ends one that has passed a limit.
//!
//! The kernel has no event for this outside a cgroup, so it looks: more often the nearer a limit
//! is, never at a command that is over within a few milliseconds, and not at all while none runs.

use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use tollgate_kernel::Error;
use tollgate_sync::lock;

use super::cgroup::{self, Parent};
use super::machine::Machine;
use super::processes::Table;
use super::watched::Watched;
use super::{Breach, Budget, Chosen};

const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_INTERVAL: Duration = Duration::from_millis(250);
/// Measuring takes at most one part in this many of a core, unless that would mean a wait of over
/// a second.
const SHARE: u32 = 10;
const MAX_BACKOFF: Duration = Duration::from_secs(1);
/// With no command for this long, the thread ends.
const MAX_IDLE: Duration = Duration::from_secs(60);

pub(super) type Shared = Arc<Mutex<Watched>>;

pub(super) struct Monitor {
    chosen: Chosen,
    budget: OnceLock<Budget>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Each with the time at which it started.
    commands: Vec<(Shared, Instant)>,
    has_thread: bool,
    /// When the thread will wake by itself.
    wakes_at: Option<Instant>,
}

impl Monitor {
    pub(super) fn new(chosen: Chosen) -> Self {
        Self {
            chosen,
            budget: OnceLock::new(),
            state: Mutex::default(),
            changed: Condvar::new(),
        }
    }

    pub(super) fn budget(&self) -> Budget {
        let read = || Budget::new(self.chosen, &Machine::read());
        *self.budget.get_or_init(read)
    }

    pub(super) fn remove(&self, watched: &Shared) {
        let commands = &mut lock(&self.state).commands;
        commands.retain(|(other, _)| !Arc::ptr_eq(other, watched));
    }

    pub(super) fn add(self: &Arc<Self>, watched: Shared) -> Result<(), Error> {
        let mut state = lock(&self.state);
        // Asked under this lock, so that a command which ends just now is removed after this.
        if lock(&watched).has_ended {
            return Ok(());
        }
        if !state.has_thread {
            let monitor = Arc::clone(self);
            let thread = thread::Builder::new().name("limits".into());
            thread
                .spawn(move || monitor.run())
                .map_err(|error| Error::new(format!("cannot watch its limits: {error}")))?;
            state.has_thread = true;
        }
        let now = Instant::now();
        state.commands.push((watched, now));
        if state.wakes_at.is_none_or(|time| time > now + MIN_INTERVAL) {
            self.changed.notify_one();
        }
        Ok(())
    }

    fn run(&self) {
        static CGROUP: OnceLock<Option<Parent>> = OnceLock::new();
        let mut table = Table::default();
        let mut last = Instant::now() - MIN_INTERVAL;
        let mut interval = MIN_INTERVAL;
        while let Some(commands) = self.wait(last, interval) {
            let cgroup = CGROUP.get_or_init(|| Parent::take(cgroup::delegated()?).ok());
            let budget = self.budget();
            last = Instant::now();
            let started = processor_time();
            table.refresh();
            interval = MAX_INTERVAL;
            for command in &commands {
                let mut command = lock(command);
                if command.end.is_some() && !command.has_ended {
                    match command.look(&table, &budget, cgroup.as_ref()) {
                        Ok(left) => interval = interval.min(left),
                        Err(breach) => command.stop(breach),
                    }
                }
            }
            check_totals(&commands, &budget);
            let backoff = processor_time().saturating_sub(started) * SHARE;
            interval = interval.max(MIN_INTERVAL).max(backoff.min(MAX_BACKOFF));
        }
    }

    /// Waits until a command is due, and gives all that are old enough. Gives `None` once the
    /// thread should end.
    fn wait(&self, last: Instant, interval: Duration) -> Option<Vec<Shared>> {
        let mut state = lock(&self.state);
        loop {
            let now = Instant::now();
            let due = |started: Instant| match started + MIN_INTERVAL {
                first if first > last => first,
                _ => last + interval,
            };
            let next = state.commands.iter().map(|(_, time)| due(*time)).min();
            if next.is_some_and(|next| next <= now) {
                state.wakes_at = Some(now);
                let commands = state.commands.iter();
                let old = commands.filter(|(_, started)| *started + MIN_INTERVAL <= now);
                return Some(old.map(|(command, _)| Arc::clone(command)).collect());
            }
            state.wakes_at = next;
            let timeout = next.map_or(MAX_IDLE, |next| next - now);
            let woken = self.changed.wait_timeout(state, timeout);
            let (guard, waited) = woken.unwrap_or_else(PoisonError::into_inner);
            state = guard;
            if next.is_none() && waited.timed_out() && state.commands.is_empty() {
                state.has_thread = false;
                return None;
            }
        }
    }
}

/// Several commands that each keep to their limits can still take the machine down together.
fn check_totals(commands: &[Shared], budget: &Budget) {
    if commands.len() < 2 {
        return;
    }
    let memory = |command: &&Shared| lock(command).usage.memory_bytes;
    let threads = |command: &&Shared| lock(command).usage.threads;
    let is_over_memory =
        || commands.iter().map(|it| memory(&it)).sum::<u64>() > budget.total_memory_bytes;
    if is_over_memory() {
        for command in commands {
            lock(command).measure_exactly();
        }
        if let Some(largest) = commands
            .iter()
            .max_by_key(memory)
            .filter(|_| is_over_memory())
        {
            lock(largest).stop(Breach::TotalMemory(budget.total_memory_bytes));
        }
    }
    if commands.iter().map(|it| threads(&it)).sum::<u64>() > budget.total_processes
        && let Some(largest) = commands.iter().max_by_key(threads)
    {
        lock(largest).stop(Breach::TotalProcesses(budget.total_processes));
    }
}

/// Of this thread. Time on the clock would grow with the very load that is to be caught.
fn processor_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
