//! The side of one turn that faces people.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use tollgate_kernel::{Answer, Approver, Cancel, Channel, Event as Progress, Question, Session};
use tollgate_sync::{Flag, lock, sleep};

use crate::call_list::CallList;
use crate::{Event, Inbox};

/// Telegram shows "typing" for five seconds.
const WORKING_EVERY: Duration = Duration::from_secs(4);

pub(crate) struct TurnChannel<'a> {
    inbox: &'a Inbox,
    event: &'a Event,
    session_id: String,
    calls: Mutex<CallList>,
    is_asking: AtomicBool,
}

impl<'a> TurnChannel<'a> {
    pub(crate) fn new(inbox: &'a Inbox, event: &'a Event, session: &Session) -> Self {
        Self {
            inbox,
            event,
            session_id: session.id.clone(),
            calls: Mutex::default(),
            is_asking: AtomicBool::new(false),
        }
    }

    /// If the process dies now, the report must not say that no tool ran.
    pub(crate) fn begin_fixed_call(&self, tool: &str) {
        self.store_progress(&[format!("outcome unknown: {tool}")]);
    }

    /// Stores the footer that the turn gets if the process dies now.
    fn note_progress(&self, change: impl FnOnce(&mut CallList)) {
        let mut calls = lock(&self.calls);
        change(&mut calls);
        self.store_progress(&calls.lines());
    }

    fn store_progress(&self, lines: &[String]) {
        if let Err(error) = self.inbox.queue.note_progress(self.event.key(), lines) {
            self.inbox.warn(&error.to_string());
        }
        self.inbox.changed();
    }

    /// Shows the chat that a turn is running for as long as `work` lasts, but for the time in which
    /// it waits for a person.
    pub(crate) fn while_shown_working<T>(&self, work: impl FnOnce() -> T) -> T {
        let key = self.event.key();
        let outlet = self.inbox.outbox(key).map(|outbox| &outbox.outlet);
        let Some(outlet) = outlet.filter(|it| it.asks() && self.event.silent_on.is_none()) else {
            return work();
        };
        let done = Flag::default();
        let ended = Cancel::default().or_when(done.clone());
        outlet.working(key.route().chat());
        thread::scope(|scope| {
            // Without the thread, the chat only sees less.
            _ = thread::Builder::new().spawn_scoped(scope, || {
                while sleep(WORKING_EVERY, &ended).is_ok() {
                    if !self.is_asking.load(Ordering::Relaxed) {
                        outlet.working(key.route().chat());
                    }
                }
            });
            let _done = SetOnDrop(done);
            work()
        })
    }
}

/// Ends the thread even if the turn panics.
struct SetOnDrop(Flag);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.set();
    }
}

impl Approver for TurnChannel<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let origin = self.event.key().route();
        self.is_asking.store(true, Ordering::Relaxed);
        let answer = self.inbox.ask(origin, Some(self.event), question, cancel);
        self.is_asking.store(false, Ordering::Relaxed);
        self.inbox.lease(&self.session_id, question, answer)
    }
}

impl Channel for TurnChannel<'_> {
    fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Calling(pending) => self.note_progress(|calls| calls.begin(pending)),
            Progress::Called(record) => self.note_progress(|calls| calls.end(record)),
            _ => {}
        }
    }
}
