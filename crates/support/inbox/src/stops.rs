//! The stop switch under `serve`: who may move it, and who hears of it.

use std::collections::HashSet;

use tollgate_kernel::{Cancel, CancelSource, Error, Sender};
use tollgate_stop::Change;

use crate::wakeup::Watch;
use crate::{Inbox, Key, Route};

/// Holds the ids of the changes that have been announced, so that a restart neither repeats nor
/// misses one.
const CURSOR: &str = "stops";

/// Keeps a lasting account of a stop or a resume. It may be given the same one twice.
pub(crate) type Recorder = Box<dyn Fn(&Change) -> Result<(), Error> + Send + Sync>;

impl Inbox {
    /// Turns the stop switch on, as anyone may whom layer 1 admits.
    pub fn stop(&self, by: &Sender) -> Result<(), Error> {
        self.admit(by)?;
        self.record(&self.switch.stop(by)?);
        Ok(())
    }

    /// Turns it off, as only the operator and the listed approvers may.
    pub fn resume(&self, by: &Sender) -> Result<(), Error> {
        self.check_approver(by).map_err(|error| {
            Error::new(format!("{error}; the operator can run `tollgate resume`"))
        })?;
        if let Some(change) = self.switch.resume(by)? {
            self.record(&change);
        }
        Ok(())
    }

    /// Whether the stop switch is on.
    pub fn is_stopped(&self) -> bool {
        self.switch.is_on()
    }

    fn record(&self, change: &Change) {
        if let Some(recorder) = &self.stop_recorder
            && let Err(error) = recorder(change)
        {
            self.warn(&format!(
                "the {} is not in the audit log: {error}",
                change.verb()
            ));
        }
    }

    /// Tells the chats. Whoever made the change in one has had an answer there already.
    fn announce(&self, change: &Change) -> Result<(), Error> {
        for route in self.stop_audience() {
            if change.by != format!("{}:{}", route.channel(), route.chat()) {
                self.notify(
                    &Key::new(route, format!("stop:{}", change.id)),
                    &describe(change),
                )?;
            }
        }
        Ok(())
    }

    /// The approvers' private chats. With none, the chats that would miss a schedule's reports.
    fn stop_audience(&self) -> Vec<Route> {
        let mut routes = Vec::new();
        for (channel, _) in self
            .outboxes
            .iter()
            .filter(|(_, outbox)| outbox.outlet.asks())
        {
            for user in self.settings.approvers_on(channel) {
                if self
                    .admit(&Sender::remote(channel, &user, Some(user.clone())))
                    .is_ok()
                {
                    routes.push(Route::new(channel, user));
                }
            }
        }
        if routes.is_empty() {
            self.report_chats.clone()
        } else {
            routes
        }
    }
}

/// Logs, records and announces each stop and resume, by whichever route or process it was made.
pub(crate) fn watch(inbox: &Inbox, earlier: Vec<Change>, shutdown: &Cancel) -> Result<(), Error> {
    let mut announced = inbox.retry(shutdown, || announced_before(inbox, &earlier))?;
    let mut logged = ids(&earlier);
    let watch = Watch::new(shutdown, |waker| inbox.switch.subscribe(waker));
    let mut was_on = inbox.switch.is_on();
    loop {
        let history = inbox.switch.history();
        for change in history.iter().filter(|change| !logged.contains(&change.id)) {
            inbox.log(&describe(change));
            inbox.record(change);
            inbox.changed();
        }
        logged = ids(&history);
        // A stop whose file is removed by hand ends with no entry in the history.
        let is_on = inbox.switch.is_on();
        if is_on != was_on {
            inbox.changed();
        }
        was_on = is_on;

        if announced != logged {
            // A stop that is only repeated is no news, and would let anyone flood the approvers.
            for change in history
                .iter()
                .filter(|change| !change.repeated && !announced.contains(&change.id))
            {
                inbox.retry(shutdown, || inbox.announce(change))?;
            }
            announced = logged.clone();
            let cursor = Vec::from_iter(announced.iter().map(String::as_str)).join(" ");
            inbox.retry(shutdown, || inbox.queue.set_cursor(CURSOR, &cursor))?;
        }
        watch.wait(None);
        shutdown.check()?;
    }
}

/// At the very first start, only a stop that is still in force is news.
fn announced_before(inbox: &Inbox, earlier: &[Change]) -> Result<HashSet<String>, Error> {
    if let Some(cursor) = inbox.queue.cursor(CURSOR)? {
        return Ok(cursor.split_whitespace().map(String::from).collect());
    }
    let past = earlier.iter().rev().skip_while(|change| change.stopped);
    let past = Vec::from_iter(past.map(|change| change.id.clone()));
    inbox.queue.set_cursor(CURSOR, &past.join(" "))?;
    Ok(past.into_iter().collect())
}

fn ids(changes: &[Change]) -> HashSet<String> {
    changes.iter().map(|change| change.id.clone()).collect()
}

fn describe(change: &Change) -> String {
    let when = crate::local_time(change.time.try_into().unwrap_or(i64::MAX));
    let by = &change.by;
    let channel = &change.channel;
    if change.stopped {
        format!(
            "Tollgate was stopped by {by} on {when} ({channel}). \
            No message or schedule runs until an approver resumes, \
            or the operator runs `tollgate resume`."
        )
    } else {
        format!("Tollgate was resumed by {by} on {when} ({channel}).")
    }
}
