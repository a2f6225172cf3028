//! A pin that is driven: its on-time, its pulses and its safe state.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::Deserialize;
use tollgate_device::{Exclusive, Seconds};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::{Notifier, sleep, wait_for};

use crate::on_time::{OnTime, Usage};
use crate::wiring::{Wiring, state_name};
use crate::{OutputLine, rules};

/// How long a halt waits for a call that holds the pin, before it drives the line regardless.
const HALT_TIMEOUT: Duration = Duration::from_millis(50);

/// What an output does when tollgate stops or ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Safe {
    #[default]
    Off,
    On,
    Hold,
}

pub(crate) struct Pulses {
    pub(crate) on: Duration,
    pub(crate) gap: Duration,
    pub(crate) times: u32,
}

pub(crate) struct Output {
    pub(crate) wiring: Wiring,
    safe: Safe,
    on_time: Option<OnTime>,
    /// Held while the line is opened, claimed or driven. The rest lies outside it, so that `halt`
    /// can do without it.
    state: Exclusive<State>,
    /// Wakes the timer when the pin is switched.
    switched: Notifier,
    line: OnceLock<Box<dyn OutputLine>>,
    claimed: AtomicBool,
    halted_before: AtomicBool,
    /// Counts writes, pulse calls and halts. Pulses end when it moves on.
    generation: AtomicUsize,
    /// Wakes a pulse when the generation moves on.
    superseded: Notifier,
}

struct State {
    usage: Usage,
    timer_runs: bool,
}

impl Output {
    pub(crate) fn new(wiring: Wiring, safe: Safe, on_time: Option<OnTime>) -> Arc<Self> {
        let state = State {
            usage: Usage::new(Instant::now()),
            timer_runs: false,
        };
        Arc::new(Self {
            wiring,
            safe,
            on_time,
            state: Exclusive::new(state),
            switched: Notifier::default(),
            line: OnceLock::new(),
            claimed: AtomicBool::new(false),
            halted_before: AtomicBool::new(false),
            generation: AtomicUsize::new(0),
            superseded: Notifier::default(),
        })
    }

    pub(crate) fn limits(&self) -> String {
        match (self.on_time, self.safe) {
            (Some(OnTime { max, rest }), _) => {
                format!(
                    "on for at most {} between rests of {}",
                    Seconds(max),
                    Seconds(rest)
                )
            }
            (None, Safe::Hold) => "keeps its state".into(),
            (None, safe) => format!("{} when tollgate exits", state_name(safe == Safe::On)),
        }
    }

    /// Whether this is the state that no limit refuses. For a pin that holds its level, that is
    /// off.
    pub(crate) fn is_safe(&self, on: bool) -> bool {
        on == (self.safe == Safe::On)
    }

    pub(crate) fn may_switch_on(&self) -> Result<(), Error> {
        self.has_time(self.state.lock().usage, Duration::from_millis(1))
    }

    pub(crate) fn may_pulse(&self, pulses: &Pulses) -> Result<(), Error> {
        if self.safe == Safe::On {
            return Err(rules::unsafe_pulse(&self.wiring.declaration).into());
        }
        let rests_between = self.on_time.is_some_and(|limit| pulses.gap >= limit.rest);
        let wanted = if rests_between {
            pulses.on
        } else {
            pulses.on * pulses.times
        };
        self.has_time(self.state.lock().usage, wanted)
    }

    fn has_time(&self, usage: Usage, wanted: Duration) -> Result<(), Error> {
        let Some(limit) = self.on_time else {
            return Ok(());
        };
        let pin = &self.wiring.declaration;
        if wanted > limit.max {
            return Err(rules::on_too_long(pin, limit.max, wanted).into());
        }
        let now = Instant::now();
        let left = limit.left(usage, now);
        if wanted > left {
            let rest = limit.rest_left(usage, now);
            return Err(rules::needs_rest(pin, limit.max, left, rest).into());
        }
        Ok(())
    }

    /// Reads the level back. It neither claims the pin nor changes its direction.
    pub(crate) fn read(&self) -> Result<String, Error> {
        let _state = self.state.lock();
        Ok(match self.open()?.level() {
            Some(high) => self.wiring.describe(self.wiring.translate(high)),
            None => format!("{} is not driven yet", self.wiring.declaration.name()),
        })
    }

    pub(crate) fn write(self: &Arc<Self>, on: bool, cancel: &Cancel) -> Result<String, Error> {
        self.take_over(on, cancel)?;
        let until = match self.on_time {
            _ if self.is_safe(on) || self.safe == Safe::Hold => String::new(),
            // To the nearest tenth of a second, or a limit of 30 would read 29.999.
            Some(limit) => {
                let left = limit.left(self.state.lock().usage, Instant::now());
                let tenths = (left.as_millis() as u64 + 50) / 100;
                format!(
                    " for at most {}, or until tollgate exits",
                    Seconds(Duration::from_millis(tenths * 100))
                )
            }
            None => " until tollgate exits".into(),
        };
        Ok(self.wiring.describe(on) + &until)
    }

    pub(crate) fn pulse(
        self: &Arc<Self>,
        &Pulses { on, gap, times }: &Pulses,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let generation = self.take_over(true, cancel)?;
        let this = Arc::clone(self);
        let superseded = self.superseded.when(move || !this.is_current(generation));
        let cancel = cancel.or_when(superseded);
        for pulse in 1..=times {
            let cut_short = |error| {
                let message = format!("cut short at pulse {pulse} of {times}: {error}");
                self.wiring.declaration.error(&message)
            };
            self.end_pulse(on, generation, &cancel).map_err(cut_short)?;
            if pulse < times {
                self.start_pulse(gap, &cancel).map_err(cut_short)?;
            }
        }
        let repeats = if times > 1 {
            format!(", {times} times,")
        } else {
            String::new()
        };
        Ok(format!(
            "{} was on for {}{repeats} and is off",
            self.wiring.declaration.name(),
            Seconds(on)
        ))
    }

    /// Switches off after `delay`, or at once if cancelled.
    fn end_pulse(&self, delay: Duration, generation: usize, cancel: &Cancel) -> Result<(), Error> {
        let slept = sleep(delay, cancel);
        let mut state = self.state.lock();
        // After a later call, the level is that call's to decide.
        if self.is_current(generation) {
            self.drive(&mut state, false);
        }
        slept
    }

    /// Switches on after `delay`, unless cancelled.
    fn start_pulse(self: &Arc<Self>, delay: Duration, cancel: &Cancel) -> Result<(), Error> {
        sleep(delay, cancel)?;
        let mut state = self.state.lock();
        cancel.check()?;
        self.switch(&mut state, true)
    }

    fn is_current(&self, generation: usize) -> bool {
        self.generation.load(SeqCst) == generation
    }

    /// Switches for a new call, and gives that call's generation. One that is refused leaves
    /// earlier pulses running.
    fn take_over(self: &Arc<Self>, on: bool, cancel: &Cancel) -> Result<usize, Error> {
        let mut state = self.state.acquire(cancel)?;
        self.claim()?;
        // A halt may have given up on the lock while the pin was being opened.
        cancel.check()?;
        self.switch(&mut state, on)?;
        Ok(self.next_generation())
    }

    /// Ends any pulses that are running.
    fn next_generation(&self) -> usize {
        let generation = self.generation.fetch_add(1, SeqCst).wrapping_add(1);
        self.superseded.notify();
        generation
    }

    /// Goes to the safe state. It waits only a moment for the lock, which a panicking thread may
    /// hold.
    pub(crate) fn halt(&self) {
        if self.safe == Safe::Hold {
            return;
        }
        let safe = self.safe == Safe::On;
        let state = self
            .state
            .acquire(&Cancel::default().or_after(HALT_TIMEOUT));
        self.next_generation();
        match state {
            Ok(mut state) => {
                // Opening is slow and takes the driver's locks, so it is tried once, and never in a
                // panic.
                if !self.halted_before.swap(true, SeqCst) && !std::thread::panicking() {
                    let _ = self.open();
                }
                self.adopt();
                self.drive(&mut state, safe);
            }
            Err(_) => self.drive_line(safe),
        }
    }

    /// Claims a pin that a killed process left out of its safe state. One that a live process
    /// drives is left to it.
    fn adopt(&self) {
        let Some(line) = self.line.get() else { return };
        if line
            .level()
            .is_some_and(|high| !self.is_safe(self.wiring.translate(high)))
            && line.claim().is_ok()
        {
            self.claimed.store(true, SeqCst);
        }
    }

    /// Switches within the limits. They are checked here, under the lock, so two calls cannot share
    /// one allowance.
    fn switch(self: &Arc<Self>, state: &mut State, on: bool) -> Result<(), Error> {
        if !self.is_safe(on) {
            self.has_time(state.usage, Duration::from_nanos(1))?;
            self.wiring.declaration.count_write()?;
            self.start_timer(state)?;
        }
        self.drive(state, on);
        Ok(())
    }

    /// Starts the thread that switches off when the time is up, whatever the rest of the process is
    /// doing.
    fn start_timer(self: &Arc<Self>, state: &mut State) -> Result<(), Error> {
        let Some(limit) = self.on_time.filter(|_| !state.timer_runs) else {
            return Ok(());
        };
        let this = Arc::clone(self);
        let started = std::thread::Builder::new().spawn(move || this.run_timer(limit));
        started.map_err(|error| {
            self.wiring
                .declaration
                .error(&format!("not switched on, as no timer started: {error}"))
        })?;
        state.timer_runs = true;
        Ok(())
    }

    /// Returns once the pin is off.
    fn run_timer(&self, limit: OnTime) {
        loop {
            let mut state = self.state.lock();
            let left = limit.left(state.usage, Instant::now());
            if state.usage.on && left.is_zero() {
                self.drive(&mut state, false);
            }
            if !state.usage.on {
                state.timer_runs = false;
                return;
            }
            drop(state);
            // Switching can only move the deadline later, so it is never slept through.
            let deadline = Cancel::default().or_after(left);
            let is_off = || (!self.state.lock().usage.on).then_some(());
            _ = wait_for(&self.switched, &deadline, is_off);
        }
    }

    fn drive(&self, state: &mut State, on: bool) {
        self.drive_line(on);
        if let Some(limit) = self.on_time {
            state.usage = limit.switch(state.usage, on, Instant::now());
            self.switched.notify();
        }
    }

    fn drive_line(&self, on: bool) {
        if let Some(line) = self.line.get().filter(|_| self.claimed.load(SeqCst)) {
            line.drive(self.wiring.translate(on));
        }
    }

    fn claim(&self) -> Result<(), Error> {
        self.open()?
            .claim()
            .map_err(|error| self.wiring.error(&error))?;
        self.claimed.store(true, SeqCst);
        Ok(())
    }

    fn open(&self) -> Result<&dyn OutputLine, Error> {
        if let Some(line) = self.line.get() {
            return Ok(line.as_ref());
        }
        let line = self
            .wiring
            .board
            .output(self.wiring.pin)
            .map_err(|error| self.wiring.error(&error))?;
        Ok(self.line.get_or_init(|| line).as_ref())
    }
}
