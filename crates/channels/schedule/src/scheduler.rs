//! Turns the times that come due into events.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use tollgate_inbox::{Event, Inbox, Key, Queue, Refusal, Reply, Route, Service};
use tollgate_kernel::{Cancel, Error};

use crate::history::History;
use crate::last::{Last, TRIED};
use crate::settings::{Schedule, Settings};
use crate::timetable::Timetable;

/// The wall clock is read afresh each time, so a jump is seen within this.
const TICK: Duration = Duration::from_secs(1);
/// The start of 2025. A clock that shows less has not been set since the machine started.
const EARLIEST: i64 = 1_735_689_600;
/// A run that is this late counts as missed.
const MISSED_AFTER_SECS: i64 = 2;

/// The schedules of one state folder.
pub struct Scheduler {
    jobs: Vec<Job>,
    state: PathBuf,
    history: History,
    clock: Box<dyn Fn() -> Timestamp + Send + Sync>,
}

struct Job {
    schedule: Schedule,
    timetable: Timetable,
    /// The expression and the zone, in words.
    when: String,
}

impl Job {
    /// The run that is due at `due`. It is told the time `now`, since it may start late.
    fn event(&self, due: i64, now: i64) -> Event {
        let mut event = self.schedule.event(due);
        event.instructions = self.timetable.local(now).map(|now| {
            let zone = now.time_zone().iana_name().unwrap_or("local time");
            let time = now.strftime("UTC%:z), where it is now %H:%M on %A %Y-%m-%d");
            format!("This is a scheduled run. Go by its time zone, {zone} ({time}.")
        });
        event
    }
}

/// How one schedule stands.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Status {
    /// Its name.
    pub name: String,
    /// Its cron expression and time zone.
    pub when: String,
    /// Where it reports.
    pub chat: Option<Route>,
    /// Its next run. A time in the past is a missed run, which `serve` will make up for.
    pub next: Option<ZonedDateTime>,
    /// Its last result.
    pub last: Option<Last>,
}

/// A run outside the timetable. While it lasts, no other run of its schedule starts.
#[non_exhaustive]
pub struct Trial {
    /// What to run.
    pub event: Event,
    /// Where its report belongs.
    pub chat: Option<Route>,
    name: String,
    time: i64,
    _lock: Lock,
}

struct Lock(File);

/// To close the file is not enough, while a process that is being started has a copy of it.
impl Drop for Lock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Scheduler {
    /// Fails on an unknown time zone, or a date that never comes. `clock` is the wall clock.
    pub fn new(
        settings: &Settings,
        state: &Path,
        clock: impl Fn() -> Timestamp + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let jobs = settings.0.iter().map(Job::new).collect::<Result<_, _>>()?;
        Ok(Self {
            jobs,
            state: state.into(),
            history: History::new(state),
            clock: Box::new(clock),
        })
    }

    /// Runs the schedules in `service`, to which the channels that they report on must have been
    /// added.
    pub fn join(self, service: &mut Service) -> Result<(), Error> {
        for Job { schedule, .. } in &self.jobs {
            let event = schedule.event(0);
            if let Some(call) = event.call {
                service.expect_call(event.sender, call);
            }
            let Some(chat) = schedule.chat() else {
                continue;
            };
            service.check_destination(&chat).map_err(|error| {
                let name = &schedule.name;
                Error::new(format!("the schedule {name:?} {error} (schedule.chat)"))
            })?;
            service.report_chat(chat);
        }
        service.task(move |inbox, shutdown| self.run(inbox, shutdown));
        Ok(())
    }

    /// Ticks at the start of each second. An error is logged once, until it changes.
    fn run(&self, inbox: &Inbox, shutdown: &Cancel) -> Result<(), Error> {
        let mut last_error = None;
        loop {
            let error = self.tick(inbox).err();
            if let Some(error) = &error
                && last_error.as_ref() != Some(error)
            {
                inbox.warn(&format!("schedules: {error}"));
            }
            last_error = error;
            let into_second = (self.clock)().subsec_nanosecond().unsigned_abs();
            let wait = TICK.saturating_sub(Duration::from_nanos(into_second.into()));
            tollgate_sync::sleep(wait, shutdown)?;
        }
    }

    /// Submits each run that is due. What cannot be submitted now stays due.
    pub fn tick(&self, inbox: &Inbox) -> Result<(), Error> {
        let now = self.now();
        if now < EARLIEST {
            return Err(Error::new(
                "the clock is not set, so nothing runs until it is",
            ));
        }
        // One schedule's failure does not hold up the others.
        let mut outcome = Ok(());
        for job in &self.jobs {
            let advanced = self.advance(job, now, inbox);
            outcome = outcome.and(advanced);
        }
        outcome
    }

    fn advance(&self, job: &Job, now: i64, inbox: &Inbox) -> Result<(), Error> {
        let Job {
            schedule,
            timetable,
            when,
        } = job;
        let name = &schedule.name;
        // A mark in the future was made by a clock that has since been set back. To wait for it
        // could take years.
        let Some(since) = self
            .history
            .since(name, when)?
            .filter(|since| *since <= now)
        else {
            return self.history.set_since(name, when, now);
        };
        let Some(due) = timetable.due(since, now) else {
            return Ok(());
        };
        if !self.history.has_run(name, due)? {
            if self.waits_for_earlier_call(job, due, now, inbox)? {
                return Ok(());
            }
            let Some(_lock) = self.lock(name)? else {
                return Ok(());
            };
            match inbox.submit(&job.event(due, now)) {
                Ok(_) => self.history.record_run(name, due)?,
                Err(Refusal::Denied(error)) => {
                    inbox.warn(&format!(
                        "the schedule {name:?} did not run: {error} (schedule.sender)"
                    ));
                    let last = Last {
                        time: now,
                        outcome: "refused".into(),
                        text: error.to_string(),
                        footer: Vec::new(),
                    };
                    self.history.save_result(name, &last)?;
                }
                Err(Refusal::Failed(error)) => return Err(error),
                // Its last run has not ended, the queue is full, or everything is stopped.
                Err(_) => return Ok(()),
            }
        }
        self.history.set_since(name, when, now)
    }

    /// Fixed calls that were missed run one at a time, in the order of their times. Otherwise the
    /// morning's "lamp on" could follow the evening's "lamp off".
    fn waits_for_earlier_call(
        &self,
        job: &Job,
        due: i64,
        now: i64,
        inbox: &Inbox,
    ) -> Result<bool, Error> {
        if !job.schedule.is_fixed_call() || now - due < MISSED_AFTER_SECS {
            return Ok(false);
        }
        for other in self.jobs.iter().filter(|it| it.schedule.is_fixed_call()) {
            let since = self.history.since(&other.schedule.name, &other.when)?;
            // The last of its times, whether or not that has had its run.
            let latest = since.and_then(|_| other.timetable.due(EARLIEST, now));
            let Some(latest) = latest.filter(|latest| *latest < due) else {
                continue;
            };
            let last_run = inbox.queue().last(&other.schedule.conversation())?;
            if since < Some(latest) || last_run.is_some_and(|run| run.reply.is_none()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How each schedule stands.
    pub fn list(&self) -> Result<Vec<Status>, Error> {
        let queue = Queue::new(&self.state);
        let now = self.now();
        self.jobs
            .iter()
            .map(|job| self.status(job, &queue, now))
            .collect()
    }

    fn status(&self, job: &Job, queue: &Queue, now: i64) -> Result<Status, Error> {
        let Job {
            schedule,
            timetable,
            when,
        } = job;
        let name = &schedule.name;
        let since = self
            .history
            .since(name, when)?
            .map_or(now, |since| since.min(now));
        let mut next = timetable.due(since, now).or_else(|| timetable.after(now));
        while let Some(time) = next
            && self.history.has_run(name, time)?
        {
            next = timetable.after(time.max(now));
        }
        let last = self
            .history
            .saved_result(name)?
            .or(queue.last(&schedule.conversation())?.map(Last::from));
        let next = next.and_then(|time| timetable.local(time));
        Ok(Status {
            name: name.clone(),
            when: when.clone(),
            chat: schedule.chat(),
            next,
            last,
        })
    }

    /// Starts a run of the schedule `name` now, for the caller to carry out. It does not move the
    /// next one.
    pub fn begin_trial(&self, name: &str) -> Result<Trial, Error> {
        let job = self.job(name)?;
        let schedule = &job.schedule;
        // This also makes the state folder.
        self.history.saved_result(name)?;
        let busy = || {
            Error::new(format!(
                "the schedule {name:?} is running now, and its runs never overlap"
            ))
        };
        let lock = self.lock(name)?.ok_or_else(busy)?;
        let time = self.now();
        let unfinished = Queue::new(&self.state)
            .last(&schedule.conversation())?
            .is_some_and(|run| run.reply.is_none());
        if unfinished && tollgate_inbox::is_serving(&self.state) {
            return Err(busy());
        }
        Ok(Trial {
            event: job.event(time, time),
            chat: schedule.chat(),
            name: name.into(),
            time,
            _lock: lock,
        })
    }

    /// Has the running service make a run of the schedule `name` now. It does not move the next one.
    pub fn run_now(&self, name: &str, inbox: &Inbox) -> Result<(), Error> {
        let trial = self.begin_trial(name)?;
        inbox.submit(&trial.event).map_err(Error::new)?;
        self.history.record_run(name, trial.time)
    }

    /// Keeps a trial's reply as the last result.
    pub fn end_trial(&self, trial: Trial, reply: &Reply) -> Result<(), Error> {
        let outcome = if reply.failed { "failed" } else { "tried" };
        let last = Last {
            time: trial.time,
            outcome: outcome.into(),
            text: reply.answer.clone(),
            footer: reply.footer.clone(),
        };
        self.history.save_result(&trial.name, &last)
    }

    /// Enters a trial among the past runs, and among the console's reports if it is one.
    pub fn enter_trial(
        &self,
        event: &Event,
        reply: &Reply,
        is_reported: bool,
    ) -> Result<(), Error> {
        let key = event.key();
        let id = format!("{}{TRIED}{}", key.id(), tollgate_inbox::random_id()?);
        let key = Key::new(key.route().clone(), id);
        let now = (self.clock)().as_millisecond();
        Queue::new(&self.state).enter_finished(&key, event, reply, is_reported, now)
    }

    /// The runs of the schedule `name`, or of all, that the inbox still holds, oldest first. Each
    /// comes with its schedule's name. `span` is in milliseconds since 1970.
    pub fn runs(&self, name: Option<&str>, span: &Range<i64>) -> Result<Vec<(&str, Last)>, Error> {
        let jobs = match name {
            Some(name) => std::slice::from_ref(self.job(name)?),
            None => &self.jobs,
        };
        let queue = Queue::new(&self.state);
        let mut runs = Vec::new();
        for Job { schedule, .. } in jobs {
            let name = schedule.name.as_str();
            for entry in queue.within(&schedule.conversation(), span)? {
                runs.push((entry.time, name, Last::from(entry)));
            }
            // A run that layer 1 refused never reached the inbox.
            if let Some(last) = self.history.saved_result(name)?
                && last.outcome == "refused"
            {
                runs.push((last.time.saturating_mul(1000), name, last));
            }
        }
        runs.retain(|(time, ..)| span.contains(time));
        runs.sort_by_key(|(time, ..)| *time);
        Ok(runs.into_iter().map(|(_, name, run)| (name, run)).collect())
    }

    fn job(&self, name: &str) -> Result<&Job, Error> {
        let found = self.jobs.iter().find(|job| job.schedule.name == name);
        found.ok_or_else(|| {
            let names = Vec::from_iter(self.jobs.iter().map(|job| &job.schedule.name));
            Error::new(format!(
                "there is no schedule named {name:?}; the config has {names:?}"
            ))
        })
    }

    /// The right to start a run, unless another process has it.
    fn lock(&self, name: &str) -> Result<Option<Lock>, Error> {
        let path = self.state.join(format!("schedule-{name}.lock"));
        let file = File::create(&path)
            .map_err(|error| Error::new(format!("cannot write {path:?}: {error}")))?;
        Ok(file.try_lock().is_ok().then(|| Lock(file)))
    }

    fn now(&self) -> i64 {
        (self.clock)().as_second()
    }
}

impl Job {
    fn new(schedule: &Schedule) -> Result<Self, Error> {
        let problem =
            |cause: String| Error::new(format!("the schedule {:?} {cause}", schedule.name));
        let zone = match &schedule.timezone {
            Some(name) => TimeZone::get(name),
            None => Ok(TimeZone::system()),
        };
        let Ok(zone) = zone else {
            let cause = "needs a time zone such as \"Europe/Berlin\", \
                with tzdata installed (schedule.timezone)";
            return Err(problem(cause.into()));
        };
        let when = format!(
            "{} ({})",
            schedule.cron.written,
            zone.iana_name().unwrap_or("local time")
        );
        let timetable = Timetable {
            expression: schedule.cron.clone(),
            zone,
        };
        timetable
            .after(EARLIEST)
            .ok_or_else(|| problem(format!("would never run at {when} (schedule.cron)")))?;
        Ok(Self {
            schedule: schedule.clone(),
            timetable,
            when,
        })
    }
}
