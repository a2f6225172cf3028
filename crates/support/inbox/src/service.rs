//! Puts the service together, and runs its threads.

use std::path::{Path, PathBuf};

use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Agent, Approver, Cancel, Error, Sender};
use tollgate_roles::{Briefing, Roles};
use tollgate_sessions::Sessions;
use tollgate_stop::{Change, Switch};
use tollgate_sync::{Flag, Notifier, Receiver, channel, sleep};

use crate::approvals::{self, Leases, Routing};
use crate::budget::Budget;
use crate::inbox::Outbox;
use crate::wakeup::Wakeup;
use crate::worker::Pool;
use crate::{
    CONSOLE, Checkpoints, ConsoleReports, HOOK, Inbox, Key, Outlet, Queue, Route, Settings,
    StaleGuard, lock_file, now, outbox, stops, worker,
};
use crate::{FixedCall, fixed_call};

/// So that one slow chat does not hold up the rest.
const THREADS_PER_OUTBOX: usize = 2;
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
    ///
    /// It logs through `tracing`: see [`install_log`](crate::install_log).
    pub fn new(state: &Path, settings: Settings, mut agent: Agent) -> Self {
        let queue = Arc::new(Queue::new(state));
        agent.provider = Arc::new(Budget {
            provider: agent.provider,
            queue: Arc::clone(&queue),
            daily_tokens: settings.daily_tokens(),
        });
        let inbox = Inbox {
            settings,
            agent,
            briefing: Briefing::default(),
            queue,
            sessions: Arc::new(Sessions::new(state.join("sessions.db"))),
            open_sessions: Default::default(),
            checkpoints: None,
            switch: Switch::new(state),
            stop_recorder: None,
            report_chats: Vec::new(),
            routing: Routing::new(state),
            leases: Leases::default(),
            on_lease_end: None,
            stale_guard: StaleGuard::default(),
            started: now(),
            outboxes: Default::default(),
            work: Wakeup::default(),
            call_work: Wakeup::default(),
            abandoned: Arc::default(),
            listeners: Vec::new(),
            on_abandon: Notifier::default(),
        };
        Self {
            state: state.into(),
            inbox,
            tasks: Vec::new(),
        }
    }

    /// Delivers the replies whose route has this channel.
    pub fn outlet(&mut self, channel: &str, outlet: Arc<dyn Outlet>) {
        self.inbox.outboxes.insert(
            channel.into(),
            Outbox {
                outlet,
                wakeup: Wakeup::default(),
            },
        );
    }

    /// Whether replies can be delivered on this channel.
    pub fn has_outlet(&self, channel: &str) -> bool {
        self.inbox.outboxes.contains_key(channel)
    }

    /// Makes ready to report to `route`, and fails if no outlet can. The error ends a sentence
    /// that starts with what reports.
    pub fn check_destination(&mut self, route: &Route) -> Result<(), Error> {
        let (channel, chat) = (route.channel(), route.chat());
        if channel == CONSOLE && !self.has_outlet(CONSOLE) {
            self.outlet(CONSOLE, Arc::new(ConsoleReports));
        }
        if !self.has_outlet(channel) && channel != HOOK {
            return Err(Error::new(format!(
                "reports on {channel:?}, which is not switched on"
            )));
        }
        if channel == HOOK && self.inbox.outbox(&Key::new(route.clone(), "")).is_none() {
            return Err(Error::new(format!(
                "reports to the hook {chat:?}, and there is no [hooks.{chat}]"
            )));
        }
        Ok(())
    }

    /// Runs `task` on a thread of its own, with a token that says when to end. Its error ends the
    /// service.
    pub fn task(
        &mut self,
        task: impl FnOnce(&Arc<Inbox>, &Cancel) -> Result<(), Error> + Send + 'static,
    ) {
        self.tasks.push(Box::new(task));
    }

    /// Says that events will make this call. It gets a worker, so that it waits neither for a model
    /// nor for another call.
    pub fn expect_call(&mut self, sender: Sender, call: FixedCall) {
        self.task(move |inbox, shutdown| {
            fixed_call::warn_if_refused(inbox, &sender, &call, shutdown);
            worker::run(inbox, Pool::FixedCalls, shutdown)
        });
    }

    /// Calls `listener` whenever a turn is queued, starts or ends, or a question comes or goes.
    pub fn on_change(&mut self, listener: impl Fn() + Send + Sync + 'static) {
        self.inbox.listeners.push(Box::new(listener));
    }

    /// Uses this stop switch, in place of one that only the state folder has.
    pub fn stop_switch(&mut self, switch: Switch) {
        self.inbox.switch = switch;
    }

    /// Gives each stop and resume to `recorder`, which must accept the same one twice.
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

    /// Has `end` take away the approvals that are kept outside a session, whenever the session's
    /// own are. It is given the session's id.
    pub fn end_approvals_with(
        &mut self,
        end: impl Fn(&str) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.inbox.on_lease_end = Some(Box::new(end));
    }

    /// Calls `end` with the id of each session that is over: it was reset, was forgotten, or
    /// lasted for one turn. It may be called twice for one.
    pub fn end_sessions_with(&mut self, end: impl Fn(&str) + Send + Sync + 'static) {
        self.inbox.open_sessions.on_end = Some(Box::new(end));
    }

    /// Tells the service of the roles that the agent's engine and context policy go by.
    pub fn brief_roles_with(&mut self, briefing: Briefing) {
        self.inbox.briefing = briefing;
    }

    /// Those roles.
    pub fn roles(&self) -> &Roles {
        self.inbox.roles()
    }

    /// Tells `guard`, which must be a layer of the engine, which turns are stale.
    pub fn stale_guard(&mut self, guard: StaleGuard) {
        self.inbox.stale_guard = guard;
    }

    /// Lets conversations show and take back their changes.
    pub fn checkpoints(&mut self, checkpoints: impl Checkpoints + 'static) {
        self.inbox.checkpoints = Some(Box::new(checkpoints));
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
        let _lock = lock_file::take(&self.state)?;
        let (inbox, tasks) = self.with_own_tasks();
        inbox.routing.recover()?;
        let cut_short = inbox.queue.recover(|key| inbox.outbox(key).is_some())?;
        if cut_short > 0 {
            inbox.log(&format!(
                "turns that were interrupted, and are reported but not run again: {cut_short}"
            ));
        }
        let ending = Flag::default();
        let results = spawn_all(tasks, &inbox, &cancel.or_when(ending.clone()));
        let outcome = first_failure(&results, cancel);

        ending.set();
        inbox.work.close();
        inbox.call_work.close();
        for outbox in inbox.outboxes.values() {
            outbox.wakeup.close();
        }
        let grace = Cancel::default().or_after(GRACE);
        while let Ok(Some(_)) = results.receive(&grace) {}
        if cancel.check().is_err() {
            return Ok(());
        }
        outcome
    }

    fn with_own_tasks(mut self) -> (Arc<Inbox>, Vec<Task>) {
        for _ in 0..self.inbox.settings.workers() {
            self.task(|inbox, shutdown| worker::run(inbox, Pool::Turns, shutdown));
        }
        let channels: Vec<String> = self.inbox.outboxes.keys().cloned().collect();
        for channel in channels {
            for _ in 0..THREADS_PER_OUTBOX {
                let channel = channel.clone();
                self.task(move |inbox, shutdown| match inbox.outboxes.get(&channel) {
                    Some(outbox) => outbox::run(inbox, &channel, outbox, shutdown),
                    None => Ok(()),
                });
            }
        }
        self.task(|inbox, shutdown| approvals::show_questions(inbox, shutdown));
        // Read before any channel starts, so that a stop among the first messages counts as new.
        let earlier = self.inbox.switch.history();
        self.task(|inbox, shutdown| stops::watch(inbox, earlier, shutdown));
        self.task(|inbox, shutdown| prune_regularly(inbox, shutdown));
        (Arc::new(self.inbox), self.tasks)
    }
}

/// Starts a thread for each task. The receiver gets each one's result.
fn spawn_all(
    tasks: Vec<Task>,
    inbox: &Arc<Inbox>,
    shutdown: &Cancel,
) -> Receiver<Result<(), Error>> {
    let (results, receiver) = channel(tasks.len());
    for task in tasks {
        let inbox = Arc::clone(inbox);
        let shutdown = shutdown.clone();
        let ended = results.clone();
        let thread = std::thread::Builder::new().spawn(move || {
            let result = task(&inbox, &shutdown);
            drop(inbox);
            _ = ended.send(result);
        });
        if let Err(error) = thread {
            _ = results.send(Err(Error::new(format!("cannot start a thread: {error}"))));
        }
    }
    receiver
}

/// Waits until a task fails or `cancel` says so.
fn first_failure(results: &Receiver<Result<(), Error>>, cancel: &Cancel) -> Result<(), Error> {
    while let Some(result) = results.receive(cancel)? {
        result?;
    }
    Ok(())
}

fn prune_regularly(inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
    loop {
        if let Err(error) = inbox.prune() {
            inbox.warn(&error.to_string());
        }
        sleep(PRUNE_EVERY, shutdown)?;
    }
}
