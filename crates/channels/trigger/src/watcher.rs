//! Watches each trigger's source, and turns its firings into events.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tollgate_device::{Gauge, Machine};
use tollgate_inbox::{Inbox, Refusal, Service};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::sleep;

use crate::gate::Gate;
use crate::rate_limit::RateLimit;
use crate::settings::{Settings, Trigger};
use crate::source::Source;

/// A source that has failed this often in a row counts as down.
const FAILURES_UNTIL_DOWN: u32 = 3;
/// A source that keeps failing and recovering is reported no more often than this.
const OUTAGE_REPORT_INTERVAL: Duration = Duration::from_secs(3600);

/// The triggers of one config.
pub struct Triggers {
    watchers: Vec<Watcher>,
    /// Where the rate limits are kept.
    folder: PathBuf,
}

struct Watcher {
    trigger: Trigger,
    source: Source,
    gate: Gate,
    is_simulated: bool,
    failures: u32,
    outage_reported: Option<Instant>,
    /// Why the firing that is due has not started, once that has been logged.
    last_refusal: Option<Error>,
}

impl Triggers {
    /// Fails if one names a device or a value that is not declared. Nothing is opened yet.
    pub fn new(
        settings: &Settings,
        machine: &Machine,
        gauges: &[Arc<dyn Gauge>],
    ) -> Result<Self, Error> {
        let watcher = |trigger| Watcher::new(trigger, machine, gauges);
        let watchers = settings.0.iter().map(watcher);
        Ok(Self {
            watchers: watchers.collect::<Result<_, _>>()?,
            folder: machine.folder("triggers"),
        })
    }

    /// Each in one line.
    pub fn describe(&self) -> Vec<String> {
        let describe = |Watcher {
                            trigger, source, ..
                        }: &Watcher| {
            let (condition, action) = (source.describe(), trigger.describe_action());
            format!("{}: when {condition}, {action}", trigger.name)
        };
        self.watchers.iter().map(describe).collect()
    }

    /// Runs them in `service`, to which the channels that they report on must have been added.
    pub fn join(self, service: &mut Service) -> Result<(), Error> {
        for watcher in self.watchers {
            let trigger = &watcher.trigger;
            if let Some(chat) = trigger.chat() {
                let checked = service.check_destination(&chat);
                checked.map_err(|error| trigger.problem(&error.to_string(), "chat"))?;
                service.report_chat(chat);
            }
            if let Some(call) = &trigger.call {
                service.expect_call(trigger.sender(), call.clone());
            }
            let limit = RateLimit::open(&self.folder, &trigger.name, trigger.min_interval())?;
            service.task(move |inbox, shutdown| watcher.run(limit, inbox, shutdown));
        }
        Ok(())
    }
}

impl Watcher {
    fn new(trigger: &Trigger, machine: &Machine, gauges: &[Arc<dyn Gauge>]) -> Result<Self, Error> {
        let source = Source::new(trigger, machine, gauges)?;
        // A reading that is past its threshold at the start counts. An input's state is no edge.
        let is_armed = matches!(source, Source::Sensor(_));
        Ok(Self {
            trigger: trigger.clone(),
            source,
            gate: Gate::new(trigger.debounce_secs.0, trigger.repeat, is_armed),
            is_simulated: machine.simulation().is_some(),
            failures: 0,
            outage_reported: None,
            last_refusal: None,
        })
    }

    fn run(mut self, mut limit: RateLimit, inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
        let sender = self.trigger.sender().identity();
        let warn = |text: &str| inbox.warn(&format!("{sender}: {text}"));
        let mut is_announced = false;
        loop {
            let sample = self.source.sample(&warn, shutdown);
            shutdown.check()?;
            match sample {
                Ok((sample, cause)) => {
                    if !is_announced || self.failures >= FAILURES_UNTIL_DOWN {
                        let condition = self.source.describe();
                        inbox.log(&format!("{sender} watches whether {condition}"));
                    }
                    (is_announced, self.failures) = (true, 0);
                    if self.gate.is_due(sample, Instant::now()) && limit.allows() {
                        self.fire(&cause, &mut limit, inbox, &warn);
                    }
                }
                Err(error) => self.note_failure(&error, inbox, &warn),
            }
            let poll = self.trigger.poll();
            let settles = self.gate.settles_in(Instant::now());
            sleep(settles.map_or(poll, |left| left.min(poll)), shutdown)?;
        }
    }

    /// A firing that cannot start now stays due, for as long as its condition holds.
    fn fire(&mut self, cause: &str, limit: &mut RateLimit, inbox: &Inbox, warn: &dyn Fn(&str)) {
        let heading = self.heading(cause);
        match self.start(&heading, inbox) {
            Ok(()) => {
                inbox.log(&heading);
                self.last_refusal = None;
                self.gate.fired();
                if let Err(error) = limit.count() {
                    warn(&error.to_string());
                }
            }
            Err(Refusal::Overlap) => {}
            Err(refusal) => {
                let error = Error::new(refusal);
                if self.last_refusal.as_ref() != Some(&error) {
                    warn(&format!("{cause}, but nothing was started: {error}"));
                }
                self.last_refusal = Some(error);
            }
        }
    }

    fn start(&self, heading: &str, inbox: &Inbox) -> Result<(), Refusal> {
        let key = self.trigger.new_key().map_err(Refusal::Failed)?;
        match self.trigger.event(key.clone(), heading) {
            Some(event) => inbox.submit(&event).map(drop),
            None => inbox.notify(&key, heading).map_err(Refusal::Failed),
        }
    }

    /// A dead frost sensor must not look like a mild night, so the chat is told.
    fn note_failure(&mut self, error: &Error, inbox: &Inbox, warn: &dyn Fn(&str)) {
        self.failures = self.failures.saturating_add(1);
        if self.failures != FAILURES_UNTIL_DOWN {
            return;
        }
        self.gate.lose_track();
        let problem = format!("it cannot fire until its source is back: {error}");
        warn(&problem);
        let is_recent = |time: Instant| time.elapsed() < OUTAGE_REPORT_INTERVAL;
        if self.trigger.chat().is_none() || self.outage_reported.is_some_and(is_recent) {
            return;
        }
        self.outage_reported = Some(Instant::now());
        let key = self.trigger.new_key();
        if let Err(error) = key.and_then(|key| inbox.notify(&key, &self.heading(&problem))) {
            warn(&error.to_string());
        }
    }

    fn heading(&self, cause: &str) -> String {
        let mark = if self.is_simulated {
            "[simulated] "
        } else {
            ""
        };
        format!("{mark}Trigger {}: {cause}", self.trigger.name)
    }
}
