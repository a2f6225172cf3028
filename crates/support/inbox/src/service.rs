//! Puts the service together, and runs its threads.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use tollgate_kernel::{Agent, Approver, Cancel, Error};
use tollgate_sessions::Sessions;
use tollgate_stop::{Change, Switch};

use crate::approvals::{self, Leases, Routing};
use crate::bell::Bell;
use crate::budget::Budget;
use crate::inbox::Exit;
use crate::{Inbox, Outlet, Queue, Route, Settings, StaleGuard, courier, lock, now, stops, worker};

/// So that one slow chat does not hold up the rest.
const COURIERS: usize = 2;
const PRUNE_EVERY: Duration = Duration::from_secs(60);
/// How long the threads have to end. One that is still in a request to a server is left behind.
const GRACE: Duration = Duration::from_secs(2);

type Task = Box<dyn FnOnce(&Arc<Inbox>, &Cancel) -> Result<(), Error> + Send>;

/// A service that is being put together.
pub struct Service {
    state: PathBuf,
    inbox: Inbox,
    tasks: Vec<Task>,
}

impl Service {
    /// A service with no channels, which keeps everything in the folder `state`.
    pub fn new(
        state: &Path,
        settings: Settings,
        mut agent: Agent,
        log: impl Fn(&str) + Send + Sync + 'static,
    ) -> Self {
        let queue = Arc::new(Queue::new(state));
        if let Some(daily_tokens) = settings.daily_tokens() {
            agent.provider = Arc::new(Budget {
                provider: agent.provider,
                queue: Arc::clone(&queue),
                daily_tokens,
            });
        }
        let inbox = Inbox {
            settings,
            agent,
            queue,
            sessions: Arc::new(Sessions::new(state.join("sessions.db"))),
            switch: Switch::new(state),
            stop_recorder: None,
            report_chats: Vec::new(),
            routing: Routing::new(state),
            leases: Leases::default(),
            stale_guard: StaleGuard::default(),
            started: now(),
            exits: Default::default(),
            work: Bell::default(),
            abandoned: Arc::default(),
            listeners: Vec::new(),
            log: Box::new(log),
        };
        Self {
            state: state.into(),
            inbox,
            tasks: Vec::new(),
        }
    }

    /// Delivers the replies whose route has this channel.
    pub fn outlet(&mut self, channel: &str, outlet: Arc<dyn Outlet>) {
        self.inbox.exits.insert(
            channel.into(),
            Exit {
                outlet,
                bell: Bell::default(),
            },
        );
    }

    /// Whether replies can be delivered on this channel.
    pub fn has_outlet(&self, channel: &str) -> bool {
        self.inbox.exits.contains_key(channel)
    }

    /// Runs `task` on a thread of its own, with a token that says when to end. Its error ends the
    /// service.
    pub fn task(
        &mut self,
        task: impl FnOnce(&Arc<Inbox>, &Cancel) -> Result<(), Error> + Send + 'static,
    ) {
        self.tasks.push(Box::new(task));
    }

    /// Calls `listener` whenever a turn is queued, starts or ends, or a question comes or goes.
    pub fn on_change(&mut self, listener: impl Fn() + Send + Sync + 'static) {
        self.inbox.listeners.push(Box::new(listener));
    }

    /// Uses this stop switch, in place of one that only the state folder has.
    pub fn stop_switch(&mut self, switch: Switch) {
        self.inbox.switch = switch;
    }

    /// Gives each stop and resume to `recorder`, which must bear being given the same one twice.
    pub fn record_stops(
        &mut self,
        recorder: impl Fn(&Change) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.inbox.stop_recorder = Some(Box::new(recorder));
    }

    /// Says that this chat expects reports, so that it is told of a stop when no approver can be.
    pub fn report_chat(&mut self, chat: Route) {
        self.inbox.report_chats.push(chat);
    }

    /// Tells `guard`, which must be a layer of the engine, which turns are stale.
    pub fn stale_guard(&mut self, guard: StaleGuard) {
        self.inbox.stale_guard = guard;
    }

    /// Says that a console shows [`Inbox::pending`], so that questions may wait there.
    pub fn add_console(&mut self) {
        self.inbox.routing.console = true;
    }

    /// Sets how long a question waits.
    pub fn approval_timeout(&mut self, timeout: Duration) {
        self.inbox.routing.timeout = timeout;
    }

    /// Sends every question to one channel, which must have been added already.
    pub fn ask_on(&mut self, channel: &str) -> Result<(), Error> {
        self.inbox.check_channel(channel)?;
        self.inbox.routing.channel = Some(channel.into());
        Ok(())
    }

    /// Puts every question to `approver`, in place of any channel.
    pub fn ask_with(&mut self, approver: Arc<dyn Approver>) {
        self.inbox.routing.approver = Some(approver);
    }

    /// Whether no channel has been added.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// Serves until `cancel` says so or a task fails. Running turns are then cancelled; queued ones
    /// stay stored.
    pub fn run(self, cancel: &Cancel) -> Result<(), Error> {
        let _lock = lock::take(&self.state)?;
        let (inbox, tasks) = self.with_own_tasks();
        inbox.routing.recover()?;
        let cut_short = inbox.queue.recover(|key| inbox.exit(key).is_some())?;
        if cut_short > 0 {
            inbox.log(&format!(
                "turns that were interrupted, and are reported but not run again: {cut_short}"
            ));
        }
        let ending = Arc::new(AtomicBool::new(false));
        let shutdown = cancel.or_when({
            let ending = Arc::clone(&ending);
            move || ending.load(Ordering::SeqCst)
        });
        let (report, reports) = mpsc::channel();
        for task in tasks {
            let (inbox, shutdown, ended) = (Arc::clone(&inbox), shutdown.clone(), report.clone());
            let thread = std::thread::Builder::new().spawn(move || {
                let result = task(&inbox, &shutdown);
                drop(inbox);
                ended.send(result)
            });
            _ = thread.map_err(|error| {
                report.send(Err(Error::new(format!("cannot start a thread: {error}"))))
            });
        }
        drop(report);

        let (mut outcome, mut prune_at) = (Ok(()), Instant::now());
        while outcome.is_ok() && cancel.check().is_ok() {
            if Instant::now() >= prune_at {
                inbox
                    .prune()
                    .unwrap_or_else(|error| inbox.log(&error.to_string()));
                prune_at = Instant::now() + PRUNE_EVERY;
            }
            outcome = reports.recv_timeout(Cancel::POLL * 2).unwrap_or(Ok(()));
        }
        ending.store(true, Ordering::SeqCst);
        inbox
            .exits
            .values()
            .map(|exit| &exit.bell)
            .chain([&inbox.work])
            .for_each(Bell::close);
        let deadline = Instant::now() + GRACE;
        while reports
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .is_ok()
        {}
        if cancel.check().is_err() {
            Ok(())
        } else {
            outcome
        }
    }

    fn with_own_tasks(mut self) -> (Arc<Inbox>, Vec<Task>) {
        for _ in 0..self.inbox.settings.workers() {
            self.task(|inbox, shutdown| worker::run(inbox, shutdown));
        }
        for channel in Vec::from_iter(
            self.inbox
                .exits
                .keys()
                .flat_map(|channel| vec![channel.clone(); COURIERS]),
        ) {
            self.task(move |inbox, shutdown| {
                inbox
                    .exits
                    .get(&channel)
                    .map_or(Ok(()), |exit| courier::run(inbox, &channel, exit, shutdown))
            });
        }
        self.task(|inbox, shutdown| approvals::post(inbox, shutdown));
        // Read before any channel starts, so that a stop among the first messages counts as new.
        let earlier = self.inbox.switch.history();
        self.task(|inbox, shutdown| stops::watch(inbox, earlier, shutdown));
        (Arc::new(self.inbox), self.tasks)
    }
}
