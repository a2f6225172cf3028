//! The side of one turn that faces people.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tollgate_kernel::{Answer, Approver, Cancel, Channel, Event as Progress, Question, Session};
use tollgate_sync::lock;

use crate::call_list::CallList;
use crate::{Event, Inbox};

/// Telegram shows "typing" for five seconds, so to say it at every step would only add requests.
const WORKING_EVERY: Duration = Duration::from_secs(4);

pub(crate) struct TurnChannel<'a> {
    inbox: &'a Inbox,
    event: &'a Event,
    session_id: String,
    calls: Mutex<CallList>,
    last_shown_working: Mutex<Option<Instant>>,
}

impl<'a> TurnChannel<'a> {
    pub(crate) fn new(inbox: &'a Inbox, event: &'a Event, session: &Session) -> Self {
        Self {
            inbox,
            event,
            session_id: session.id.clone(),
            calls: Mutex::default(),
            last_shown_working: Mutex::default(),
        }
    }

    /// Stores the footer that the turn gets if the process dies now.
    fn note_progress(&self, change: impl FnOnce(&mut CallList)) {
        let mut calls = lock(&self.calls);
        change(&mut calls);
        if let Err(error) = self
            .inbox
            .queue
            .note_progress(self.event.key(), &calls.lines())
        {
            self.inbox.warn(&error.to_string());
        }
    }

    fn show_working(&self) {
        let mut last_shown = lock(&self.last_shown_working);
        if last_shown.is_some_and(|time| time.elapsed() < WORKING_EVERY) {
            return;
        }
        *last_shown = Some(Instant::now());
        let route = self.event.key().route();
        if let Some(outbox) = self.inbox.outboxes.get(route.channel()) {
            outbox.outlet.working(route.chat());
        }
    }
}

impl Approver for TurnChannel<'_> {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        let answer = self.inbox.ask(self.event, question, cancel);
        if let Answer::ForSession(by) | Answer::Offer(by, _) = &answer {
            let asker = question.sender.identity();
            if let Err(error) = self.inbox.lease_approvals(&self.session_id, [&asker, by]) {
                let warning = format!("an approval for the session counts only once: {error}");
                self.inbox.warn(&warning);
                return Answer::Once(by.clone());
            }
        }
        answer
    }
}

impl Channel for TurnChannel<'_> {
    fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Waiting if self.event.silent_on.is_none() => self.show_working(),
            Progress::Calling(pending) => self.note_progress(|calls| calls.begin(pending)),
            Progress::Called(record) => self.note_progress(|calls| calls.end(record)),
            _ => {}
        }
    }
}
