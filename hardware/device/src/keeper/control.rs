//! One output in the keeper: switching it on within its limits, and off again in time.
//!
//! There are two locks, so that a slow disk never delays a cut. `claim` is held while the record is
//! read or stored, and is taken first. `live` is held while the device is driven.

use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error};
use tollgate_stop::Switch;
use tollgate_sync::{Notifier, lock, sleep, wait_for};

use super::claim::Claim;
use super::protocol::{Order, Reply};
use crate::Exclusive;
use crate::limits::{Demand, Reservation, Usage, uptime};
use crate::output::Output;

/// How long a halt waits for a thread that is driving the device, before it does so regardless.
const HALT_TIMEOUT: Duration = Duration::from_millis(50);
/// The time between two attempts to make a device safe.
const RETRY_INTERVAL: Duration = Duration::from_millis(250);
/// A condition that takes longer than this to read counts as ended.
const MAX_READ_TIME: Duration = Duration::from_secs(3);
/// Timers run a little late, so the last of some pulses that just fit may lose this much.
const PULSE_TOLERANCE: Duration = Duration::from_millis(100);

pub(super) struct Control {
    output: Arc<Output>,
    switch: Switch,
    /// Held from before the output is switched on until its end is stored.
    claim: Mutex<Option<Claim>>,
    live: Exclusive<Live>,
    /// Counts the changes to `live` that its timer must know of.
    version: AtomicU64,
    changed: Notifier,
    /// The number of the run that is going on, or 0.
    current: AtomicU64,
    halts: AtomicU64,
}

#[derive(Default)]
struct Live {
    usage: Usage,
    /// The uptime up to which `usage` has counted.
    counted: Duration,
    is_unsaved: bool,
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
pub(super) enum Ending {
    Completed,
    /// A caller has asked for it.
    Cancelled,
    /// A limit, an interlock or a fault, in words.
    Cut(String),
}

impl Control {
    pub(super) fn new(output: Arc<Output>, switch: Switch) -> Arc<Self> {
        Arc::new(Self {
            output,
            switch,
            claim: Mutex::default(),
            live: Exclusive::default(),
            version: AtomicU64::new(0),
            changed: Notifier::default(),
            current: AtomicU64::new(0),
            halts: AtomicU64::new(0),
        })
    }

    /// Carries out an order, unless a limit or an interlock refuses it. One that is refused leaves
    /// an earlier one running.
    pub(super) fn start(
        self: &Arc<Self>,
        order: Order,
        port: Option<OwnedFd>,
        closing: &Cancel,
    ) -> Result<Reply, Error> {
        let (this, halts) = (Arc::clone(self), self.halts.load(SeqCst));
        let halted = self.changed.when(move || this.halts.load(SeqCst) != halts);
        let mut claim = lock(&self.claim);
        let started = self.start_claimed(&mut claim, order, port, &closing.or_when(halted));
        self.settle_claimed(&mut claim);
        started
    }

    /// Takes note that the runtime has gone, and so will send no more bytes.
    pub(super) fn abandon_write(&self) {
        if let Some(run) = &mut self.live.lock().run {
            run.order.runtime_writes = false;
        }
    }

    /// Takes note that the runtime has sent its bytes.
    pub(super) fn written(&self) {
        let mut live = self.live.lock();
        if let Some(run) = &mut live.run
            && std::mem::take(&mut run.order.runtime_writes)
            && run.ending.is_some()
        {
            self.try_to_end(&mut live, false);
        }
        drop(live);
        self.settle();
    }

    /// Waits for a run's end, and fails if it was cut short.
    pub(super) fn wait(&self, number: u64) -> Result<(), Error> {
        let is_over = || (self.current.load(SeqCst) != number).then_some(());
        wait_for(&self.changed, &Cancel::default(), is_over)?;
        self.settle();
        match self.live.lock().ended.clone() {
            (ended, error) if ended == number => error.map_or(Ok(()), Err),
            _ => Err(self.output.declaration.error(&"a later call took over")),
        }
    }

    /// Ends the run with this number, or any. Returns whether there was one, and fails if the
    /// device could not be made safe. Call [`settle`](Self::settle) next.
    pub(super) fn end(
        &self,
        number: Option<u64>,
        ending: Ending,
        is_safe: bool,
    ) -> Result<bool, Error> {
        let mut live = self.live.lock();
        let Some(run) = live.run_numbered(number) else {
            return Ok(false);
        };
        run.ending.get_or_insert(ending);
        self.try_to_end(&mut live, is_safe);
        live.failure().map_or(Ok(true), Err)
    }

    /// Ends the run, and any order that is on its way. It waits only a moment for a thread that is
    /// stuck in the driver.
    pub(super) fn halt(&self) {
        self.halts.fetch_add(1, SeqCst);
        self.changed.notify();
        let soon = Cancel::default().or_after(HALT_TIMEOUT);
        if self.live.acquire(&soon).is_err() && !self.output.holds_its_level() {
            _ = self.output.actuator().and_then(|it| it.make_safe());
        }
        _ = self.end(None, Ending::Cancelled, false);
        self.settle();
    }

    /// Whether it has an order, or an end that is not stored yet.
    pub(super) fn is_busy(&self) -> bool {
        self.claim.try_lock().map_or(true, |claim| claim.is_some())
    }

    /// Waits until the device is safe, and that is stored.
    pub(super) fn wait_until_safe(&self, cancel: &Cancel) {
        let is_over = || (self.current.load(SeqCst) == 0).then_some(());
        _ = wait_for(&self.changed, cancel, is_over);
        self.settle();
    }

    pub(super) fn check_health(&self) -> Result<(), Error> {
        self.live.lock().failure().map_or(Ok(()), Err)
    }

    /// Once the device is safe, stores what it has used and lets other processes have it.
    pub(super) fn settle(&self) {
        self.settle_claimed(&mut lock(&self.claim));
    }

    fn settle_claimed(&self, claim: &mut Option<Claim>) {
        let mut live = self.live.lock();
        if claim.is_none() || live.run.is_some() {
            return;
        }
        let usage = live.usage().clone();
        let (is_unsaved, last_cut) = (std::mem::take(&mut live.is_unsaved), live.last_cut.take());
        drop(live);
        if let Ok(actuator) = self.output.actuator() {
            actuator.release();
        }
        if is_unsaved {
            // If this fails the reservation stands, and counts in full.
            _ = self
                .output
                .ledger
                .save(usage, Reservation::default(), last_cut);
        }
        *claim = None;
    }

    fn start_claimed(
        self: &Arc<Self>,
        claim: &mut Option<Claim>,
        order: Order,
        port: Option<OwnedFd>,
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        if claim.is_none() {
            let (taken, usage) = Claim::take(&self.output, cancel)?;
            *claim = Some(taken);
            let mut live = self.live.lock();
            (live.usage, live.counted) = (usage, uptime());
        }
        self.output.actuator()?.acquire(port)?;
        self.reserve(order)?;
        // The conditions come last, as storing the reservation may have taken a while.
        self.output.check_conditions()?;
        self.switch.check()?;

        let mut live = self.live.lock();
        cancel.check()?;
        self.admit(&mut live, order)?;
        if self.is_held_level(order) {
            live.usage().count_writes(1);
            self.output.actuator()?.drive(order.level)?;
            self.close_run(&mut live, &Ending::Cancelled);
            live.usage().switch(false);
            return Ok(Reply::default());
        }
        self.begin_run(&mut live, order)
    }

    fn is_held_level(&self, order: Order) -> bool {
        self.output.holds_its_level() && order.pulses.is_none()
    }

    fn admit(&self, live: &mut Live, order: Order) -> Result<Demand, Error> {
        if let Some(failure) = live.failure() {
            return Err(failure);
        }
        let limits = &self.output.limits;
        let demand = order.pulses.map_or(Demand::WRITE, |it| it.demand(limits));
        limits.admit(&self.output.declaration, live.usage(), demand)?;
        Ok(demand)
    }

    /// Stores that the output is on, and the most that the order can use.
    fn reserve(&self, order: Order) -> Result<(), Error> {
        let mut live = self.live.lock();
        let demand = self.admit(&mut live, order)?;
        let mut usage = live.usage().clone();
        live.is_unsaved = true;
        drop(live);
        usage.count_writes(1);
        usage.switch(!self.is_held_level(order));
        let on_time = match order.pulses {
            Some(_) => Some(demand.total),
            None => self.output.limits.time_left(&usage).map(|(time, _)| time),
        };
        let reserved = Reservation::new(on_time, demand.writes.saturating_sub(1));
        let saved = self.output.ledger.save(usage, reserved, None);
        saved.map_err(|error| self.output.unusable(error))
    }

    fn begin_run(self: &Arc<Self>, live: &mut Live, order: Order) -> Result<Reply, Error> {
        live.runs += 1;
        let number = live.runs;
        // Both threads begin by waiting for `live`, and end at once if the run has not begun.
        for work in [Self::keep_time, Self::keep_watch] {
            let this = Arc::clone(self);
            let thread = std::thread::Builder::new().spawn(move || work(&this, number));
            thread.map_err(|error| {
                let problem = format!("not switched on, as no timer started: {error}");
                self.output.declaration.error(&problem)
            })?;
        }
        self.close_run(live, &Ending::Cancelled);
        live.last_cut = None;
        live.run = Some(Run {
            number,
            order,
            pulse: 0,
            next: None,
            read_due: None,
            ending: None,
            failure: None,
        });
        self.current.store(number, SeqCst);
        let left = self
            .switch_on(live)
            .inspect_err(|error| self.cut(live, error.to_string()))?;
        Ok(Reply {
            run: number,
            left_ms: left.map(|left| left.as_millis().try_into().unwrap_or(u64::MAX)),
            was_on: false,
        })
    }

    /// Begins a write or a pulse, and says how long the limits would let it last.
    fn switch_on(&self, live: &mut Live) -> Result<Option<Duration>, Error> {
        let now = Instant::now();
        let usage = live.usage();
        usage.switch(true);
        usage.count_writes(1);
        let left = self.output.limits.time_left(usage);
        let run = live.run.as_mut().ok_or(Error::Cancelled)?;
        run.pulse += 1;
        let next = match (run.order.pulses.map(|pulses| pulses.on()), left) {
            (Some(on), Some((left, key))) if left + PULSE_TOLERANCE < on => Some((left, Some(key))),
            (Some(on), Some((left, _))) => Some((on.min(left), None)),
            (Some(on), None) => Some((on, None)),
            (None, left) => left.map(|(left, key)| (left, Some(key))),
        };
        run.next = next.map(|(time, key)| (now + time, key));
        self.output.actuator()?.drive(run.order.level)?;
        Ok(left.map(|(left, _)| left))
    }

    /// The thread that does whatever is due, until the run is over.
    fn keep_time(self: &Arc<Self>, number: u64) {
        loop {
            let mut live = self.live.lock();
            let version = self.version.load(SeqCst);
            let Some(run) = live.run_numbered(Some(number)) else {
                break;
            };
            let next = run.next.map(|(time, _)| time);
            let due = next.into_iter().chain(run.read_due).min();
            let wait = due.map(|due| due.saturating_duration_since(Instant::now()));
            if wait == Some(Duration::ZERO) {
                self.step(&mut live);
                continue;
            }
            drop(live);
            let cancel = wait.map_or_else(Cancel::default, |it| Cancel::default().or_after(it));
            let has_changed = || (self.version.load(SeqCst) != version).then_some(());
            _ = wait_for(&self.changed, &cancel, has_changed);
        }
        self.settle();
    }

    fn step(&self, live: &mut Live) {
        let is_on = live.usage.on;
        let Some(run) = &mut live.run else { return };
        let setting = |key| self.output.declaration.setting(key);
        if run.ending.is_some() {
            return self.try_to_end(live, false);
        }
        if run.read_due.is_some_and(|due| due <= Instant::now()) {
            let setting = setting("requires");
            return self.cut(
                live,
                format!("a condition was not read in time ({setting})"),
            );
        }
        if let Some((_, Some(key))) = run.next {
            return self.cut(live, format!("its time was up ({})", setting(key)));
        }
        let Some(pulses) = run.order.pulses.filter(|it| run.pulse < it.times) else {
            run.ending = Some(Ending::Completed);
            return self.try_to_end(live, false);
        };
        let outcome = if is_on {
            let made_safe = self.output.actuator().and_then(|it| it.make_safe());
            made_safe.map(|()| {
                live.usage().switch(false);
                if let Some(run) = &mut live.run {
                    run.next = Some((Instant::now() + pulses.gap(), None));
                }
            })
        } else {
            let level = Order::level(run.order.level);
            self.admit(live, level)
                .and_then(|_| self.switch_on(live).map(drop))
        };
        if let Err(error) = outcome {
            self.cut(live, error.to_string());
        }
    }

    /// The thread that ends the run for a condition, the stop switch or another process.
    fn keep_watch(self: &Arc<Self>, number: u64) {
        drop(self.live.lock());
        let this = Arc::clone(self);
        let is_over = self
            .changed
            .when(move || this.current.load(SeqCst) != number);
        let cancel = self.switch.or_cancel(&Cancel::default()).or_when(is_over);
        let cancel = cancel.or_when(self.output.ledger.off_request());
        let ending = match self.watch_conditions(number, &cancel) {
            Err(Error::Cancelled) | Ok(()) => Ending::Cancelled,
            Err(error) => Ending::Cut(error.to_string()),
        };
        _ = self.end(Some(number), ending, false);
    }

    /// Inputs are polled, since most give no event, and none says that it can no longer be read.
    fn watch_conditions(&self, number: u64, cancel: &Cancel) -> Result<(), Error> {
        let conditions = &self.output.interlocks()?.conditions;
        let mut due = vec![Instant::now(); conditions.len()];
        while let Some((condition, next)) = conditions.iter().zip(&mut due).min_by_key(|it| *it.1) {
            sleep(next.saturating_duration_since(Instant::now()), cancel)?;
            self.expect_reading(number, Some(Instant::now() + MAX_READ_TIME));
            condition.check(&self.output.declaration)?;
            self.expect_reading(number, None);
            *next = Instant::now() + condition.input.interval();
        }
        wait_for(&Notifier::default(), cancel, || None)
    }

    fn expect_reading(&self, number: u64, due: Option<Instant>) {
        if let Some(run) = self.live.lock().run_numbered(Some(number)) {
            run.read_due = due;
        }
        self.announce();
    }

    fn cut(&self, live: &mut Live, cause: String) {
        if let Some(run) = &mut live.run {
            run.ending.get_or_insert(Ending::Cut(cause));
        }
        self.try_to_end(live, false);
    }

    /// Makes the device safe. If that fails, or if the runtime may yet send what switches it on,
    /// the timer does so again.
    fn try_to_end(&self, live: &mut Live, is_safe: bool) {
        let Some(run) = &mut live.run else { return };
        let make_safe = || self.output.actuator()?.make_safe();
        run.failure = if is_safe { None } else { make_safe().err() };
        if run.failure.is_some() || run.order.runtime_writes {
            run.next = Some((Instant::now() + RETRY_INTERVAL, None));
            run.read_due = None;
            return self.announce();
        }
        let ending = run.ending.clone().unwrap_or(Ending::Cancelled);
        live.usage().switch(false);
        self.close_run(live, &ending);
    }

    /// Records how the run has ended, and wakes those who wait for that.
    fn close_run(&self, live: &mut Live, ending: &Ending) {
        let Some(run) = live.run.take() else { return };
        let cause = match ending {
            Ending::Completed => None,
            Ending::Cancelled => Some("cancelled"),
            Ending::Cut(cause) => {
                live.last_cut = Some(cause.clone());
                Some(cause.as_str())
            }
        };
        let error = cause.zip(run.order.pulses).map(|(cause, pulses)| {
            let problem = format!("cut short at pulse {} of {}", run.pulse, pulses.times);
            self.output
                .declaration
                .error(&format!("{problem}: {cause}"))
        });
        live.ended = (run.number, error);
        self.current.store(0, SeqCst);
        self.announce();
    }

    fn announce(&self) {
        self.version.fetch_add(1, SeqCst);
        self.changed.notify();
    }
}

impl Live {
    /// The usage, brought up to the present.
    fn usage(&mut self) -> &mut Usage {
        let now = uptime();
        self.usage.advance(now.saturating_sub(self.counted));
        self.counted = now;
        &mut self.usage
    }

    fn run_numbered(&mut self, number: Option<u64>) -> Option<&mut Run> {
        let run = self.run.as_mut();
        run.filter(|run| number.is_none_or(|number| number == run.number))
    }

    fn failure(&self) -> Option<Error> {
        let failure = self.run.as_ref()?.failure.as_ref()?;
        Some(Error::new(format!(
            "{failure}; it may still be on, and making it safe is being tried again"
        )))
    }
}
