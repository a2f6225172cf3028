//! An output's run, from its first pulse until the device is safe. Nothing here waits, or touches
//! the disk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tollgate_kernel::Error;

use super::Progress;
use crate::keeper::protocol::{Order, Pulses};
use crate::limits::{Demand, Usage, uptime};
use crate::output::Output;

/// The time between two attempts to make a device safe.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// Timers run a little late, so the last of some pulses that just fit may lose this much.
const PULSE_TOLERANCE: Duration = Duration::from_millis(100);

pub(super) struct Live {
    output: Arc<Output>,
    progress: Arc<Progress>,
    usage: Usage,
    /// The uptime up to which `usage` has counted.
    counted: Duration,
    run: Option<Run>,
    runs: u64,
    /// The last run that has ended, and why, if it was cut short.
    ended: (u64, Option<Error>),
    last_cut: Option<String>,
}

/// The time from one write until the device is safe, or until the next write.
struct Run {
    number: u64,
    order: Order,
    /// The pulse that has begun last, from 1.
    pulse: u32,
    /// When to switch next, and the limit that is then reached.
    next: Option<(Instant, Option<&'static str>)>,
    /// When the condition that is being read is overdue.
    read_due: Option<Instant>,
    /// Set once it is to end. It does when the device is safe and the runtime is not writing.
    ending: Option<Ending>,
    /// Why the device could not be made safe.
    failure: Option<Error>,
}

#[derive(Clone)]
pub(in crate::keeper) enum Ending {
    Completed,
    /// A caller has asked for it.
    Cancelled,
    /// A limit, an interlock or a fault, in words.
    Cut(String),
}

impl Live {
    pub(super) fn new(output: Arc<Output>, progress: Arc<Progress>) -> Self {
        Self {
            output,
            progress,
            usage: Usage::default(),
            counted: Duration::ZERO,
            run: None,
            runs: 0,
            ended: (0, None),
            last_cut: None,
        }
    }

    /// Takes over the usage that has just been read from the record.
    pub(super) fn count_on_from(&mut self, usage: Usage) {
        (self.usage, self.counted) = (usage, uptime());
    }

    /// The usage, brought up to the present.
    pub(super) fn usage(&mut self) -> &mut Usage {
        let now = uptime();
        self.usage.advance(now.saturating_sub(self.counted));
        self.counted = now;
        &mut self.usage
    }

    /// Refuses an order that does not fit in what is left.
    pub(super) fn admit(&mut self, order: Order) -> Result<Demand, Error> {
        self.check_health()?;
        let output = Arc::clone(&self.output);
        let limits = &output.limits;
        let demand = order.pulses.map_or(Demand::WRITE, |it| it.demand(limits));
        limits.admit(&output.declaration, self.usage(), demand)?;
        Ok(demand)
    }

    /// Drives a level that is meant to outlast the process, and so begins no run.
    pub(super) fn hold(&mut self, level: u64) -> Result<(), Error> {
        self.usage().count_writes(1);
        self.output.actuator()?.drive(level)?;
        self.close(&Ending::Cancelled);
        self.usage().switch(false);
        Ok(())
    }

    pub(super) fn next_number(&mut self) -> u64 {
        self.runs += 1;
        self.runs
    }

    /// Begins a run in place of any other, and says how long the limits would let it last.
    pub(super) fn begin(&mut self, number: u64, order: Order) -> Result<Option<Duration>, Error> {
        self.close(&Ending::Cancelled);
        self.last_cut = None;
        self.run = Some(Run {
            number,
            order,
            pulse: 0,
            next: None,
            read_due: None,
            ending: None,
            failure: None,
        });
        self.progress.announce_run(Some(number));
        self.switch_on()
            .inspect_err(|error| self.cut(error.to_string()))
    }

    /// Whether the run with this number is going on, or any.
    pub(super) fn is_running(&self, number: Option<u64>) -> bool {
        let run = self.run.as_ref();
        run.is_some_and(|run| number.is_none_or(|number| number == run.number))
    }

    /// Has the run cut off at `due`, unless this is called again before.
    pub(super) fn expect_reading(&mut self, number: u64, due: Option<Instant>) {
        if let Some(run) = self.run.as_mut().filter(|run| run.number == number) {
            run.read_due = due;
            self.progress.announce_change();
        }
    }

    /// The time until [`step`](Self::step) has something to do.
    pub(super) fn time_until_due(&self) -> Option<Duration> {
        let run = self.run.as_ref()?;
        let next = run.next.map(|(time, _)| time);
        let due = next.into_iter().chain(run.read_due).min()?;
        Some(due.saturating_duration_since(Instant::now()))
    }

    /// Does the one thing that is due.
    pub(super) fn step(&mut self) {
        let Some(run) = &self.run else { return };
        let device = &self.output.declaration;
        if run.ending.is_some() {
            self.try_to_end(false);
        } else if run.read_due.is_some_and(|due| due <= Instant::now()) {
            let setting = device.setting("requires");
            self.cut(format!("a condition was not read in time ({setting})"));
        } else if let Some((_, Some(key))) = run.next {
            self.cut(format!("its time was up ({})", device.setting(key)));
        } else if let Some(pulses) = run.order.pulses.filter(|it| run.pulse < it.times) {
            if let Err(error) = self.toggle(run.order.level, pulses) {
                self.cut(error.to_string());
            }
        } else {
            self.end(Ending::Completed, false);
        }
    }

    /// Takes note that the runtime will send no more bytes for this run.
    pub(super) fn written(&mut self) {
        if let Some(run) = &mut self.run
            && std::mem::take(&mut run.order.runtime_writes)
            && run.ending.is_some()
        {
            self.try_to_end(false);
        }
    }

    /// Ends the run, for its first cause. With `is_safe`, the runtime has made the device safe.
    pub(super) fn end(&mut self, ending: Ending, is_safe: bool) {
        if let Some(run) = &mut self.run {
            run.ending.get_or_insert(ending);
        }
        self.try_to_end(is_safe);
    }

    /// Fails if the device could not be made safe.
    pub(super) fn check_health(&self) -> Result<(), Error> {
        match self.run.as_ref().and_then(|run| run.failure.as_ref()) {
            Some(failure) => Err(Error::new(format!(
                "{failure}; it may still be on, and making it safe is being tried again"
            ))),
            None => Ok(()),
        }
    }

    /// Fails if this run, which is over, was cut short.
    pub(super) fn outcome(&self, number: u64) -> Result<(), Error> {
        match self.ended.clone() {
            (ended, error) if ended == number => error.map_or(Ok(()), Err),
            _ => Err(self.output.declaration.error(&"a later call took over")),
        }
    }

    pub(super) fn take_last_cut(&mut self) -> Option<String> {
        self.last_cut.take()
    }

    /// Ends a pulse, or begins the next.
    fn toggle(&mut self, level: u64, pulses: Pulses) -> Result<(), Error> {
        if !self.usage.on {
            self.admit(Order::level(level))?;
            return self.switch_on().map(drop);
        }
        self.output.actuator()?.make_safe()?;
        self.usage().switch(false);
        if let Some(run) = &mut self.run {
            run.next = Some((Instant::now() + pulses.gap(), None));
        }
        Ok(())
    }

    /// Begins a write or a pulse, and says how long the limits would let it last.
    fn switch_on(&mut self) -> Result<Option<Duration>, Error> {
        let now = Instant::now();
        self.usage().switch(true);
        self.usage.count_writes(1);
        let left = self.output.limits.time_left(&self.usage);
        let run = self.run.as_mut().ok_or(Error::Cancelled)?;
        run.pulse += 1;
        let next = match (run.order.pulses.map(Pulses::on), left) {
            (Some(on), Some((left, key))) if left + PULSE_TOLERANCE < on => Some((left, Some(key))),
            (Some(on), Some((left, _))) => Some((on.min(left), None)),
            (Some(on), None) => Some((on, None)),
            (None, left) => left.map(|(left, key)| (left, Some(key))),
        };
        run.next = next.map(|(time, key)| (now + time, key));
        self.output.actuator()?.drive(run.order.level)?;
        Ok(left.map(|(left, _)| left))
    }

    fn cut(&mut self, cause: String) {
        self.end(Ending::Cut(cause), false);
    }

    /// Makes the device safe. If that fails, or if the runtime may yet send what switches it on,
    /// the timer does so again.
    fn try_to_end(&mut self, is_safe: bool) {
        let Some(run) = &mut self.run else { return };
        let make_safe = || self.output.actuator()?.make_safe();
        run.failure = if is_safe { None } else { make_safe().err() };
        if run.failure.is_some() || run.order.runtime_writes {
            run.next = Some((Instant::now() + RETRY_INTERVAL, None));
            run.read_due = None;
            return self.progress.announce_change();
        }
        let ending = run.ending.clone().unwrap_or(Ending::Cancelled);
        self.usage().switch(false);
        self.close(&ending);
    }

    /// Records how the run has ended, and wakes those who wait for that.
    fn close(&mut self, ending: &Ending) {
        let Some(run) = self.run.take() else { return };
        let cause = match ending {
            Ending::Completed => None,
            Ending::Cancelled => Some("cancelled"),
            Ending::Cut(cause) => {
                self.last_cut = Some(cause.clone());
                Some(cause.as_str())
            }
        };
        let error = cause.zip(run.order.pulses).map(|(cause, pulses)| {
            let (pulse, times) = (run.pulse, pulses.times);
            let problem = format!("cut short at pulse {pulse} of {times}: {cause}");
            self.output.declaration.error(&problem)
        });
        self.ended = (run.number, error);
        self.progress.announce_run(None);
    }
}
