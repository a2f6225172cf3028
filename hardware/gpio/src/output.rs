//! A pin that is driven: its on-time, its pulses and its safe state.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use tollgate_device::{Seconds, lock, take_turn};
use tollgate_kernel::{Cancel, Error};

use crate::OutputLine;
use crate::on_time::{OnTime, Usage};
use crate::pin::{Wiring, word};
use crate::settings::Safe;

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
    state: Mutex<State>,
    /// Wakes the timer when the pin is switched.
    switched: Condvar,
    line: OnceLock<Box<dyn OutputLine>>,
    claimed: AtomicBool,
    halted_before: AtomicBool,
    /// Counts writes, pulse calls and halts. Pulses end when it moves on.
    orders: AtomicUsize,
}

struct State {
    usage: Usage,
    timer_runs: bool,
}

impl Output {
    pub(crate) fn new(wiring: Wiring, safe: Safe, on_time: Option<OnTime>) -> Arc<Self> {
        let state = Mutex::new(State {
            usage: Usage::new(Instant::now()),
            timer_runs: false,
        });
        let (switched, line, claimed, halted_before, orders) = Default::default();
        Arc::new(Self {
            wiring,
            safe,
            on_time,
            state,
            switched,
            line,
            claimed,
            halted_before,
            orders,
        })
    }

    pub(crate) fn limits(&self) -> String {
        match (self.on_time, self.safe) {
            (Some(OnTime { most, rest }), _) => {
                format!(
                    "on for at most {} between rests of {}",
                    Seconds(most),
                    Seconds(rest)
                )
            }
            (None, Safe::Hold) => "keeps its state".into(),
            (None, safe) => format!("{} when tollgate exits", word(safe == Safe::On)),
        }
    }

    /// Whether this is the state that no limit refuses. For a pin that holds its level, that is
    /// off.
    pub(crate) fn is_safe(&self, on: bool) -> bool {
        on == (self.safe == Safe::On)
    }

    pub(crate) fn may_switch_on(&self) -> Result<(), Error> {
        self.has_time(lock(&self.state).usage, Duration::from_millis(1))
    }

    pub(crate) fn may_pulse(&self, pulses: &Pulses) -> Result<(), Error> {
        let terms = &self.wiring.terms;
        if self.safe == Safe::On {
            let (name, setting) = (terms.name(), terms.setting("safe"));
            return Err(Error::new(format!(
                "a pulse would leave {name} off, but its safe state is on ({setting})"
            )));
        }
        let rests = self.on_time.is_some_and(|limit| pulses.gap >= limit.rest);
        self.has_time(
            lock(&self.state).usage,
            if rests {
                pulses.on
            } else {
                pulses.on * pulses.times
            },
        )
    }

    fn has_time(&self, usage: Usage, wanted: Duration) -> Result<(), Error> {
        let now = Instant::now();
        let Some(limit) = self.on_time.filter(|limit| wanted > limit.left(usage, now)) else {
            return Ok(());
        };
        let advice = if wanted > limit.most {
            format!("this call asks for {}", Seconds(wanted))
        } else {
            let (left, rest) = (
                Seconds(limit.left(usage, now)),
                Seconds::up(limit.rest_left(usage, now)),
            );
            format!("{left} is left until it has been off for {rest} more (rest_secs)")
        };
        let (name, setting) = (
            self.wiring.terms.name(),
            self.wiring.terms.setting("max_on_secs"),
        );
        Err(Error::new(format!(
            "{name} may be on for at most {} ({setting}); {advice}",
            Seconds(limit.most)
        )))
    }

    /// Reads the level back. It neither claims the pin nor changes its direction.
    pub(crate) fn read(&self) -> Result<String, Error> {
        let _state = lock(&self.state);
        Ok(match self.open()?.level() {
            Some(high) => self.wiring.tell(self.wiring.translate(high)),
            None => format!("{} is not driven yet", self.wiring.terms.name()),
        })
    }

    pub(crate) fn write(self: &Arc<Self>, on: bool, cancel: &Cancel) -> Result<String, Error> {
        self.take_over(on, cancel)?;
        let until = match self.on_time {
            _ if self.is_safe(on) || self.safe == Safe::Hold => String::new(),
            // To the nearest tenth of a second, or a limit of 30 would read 29.999.
            Some(limit) => {
                let tenths = (limit
                    .left(lock(&self.state).usage, Instant::now())
                    .as_millis() as u64
                    + 50)
                    / 100;
                format!(
                    " for at most {}, or until tollgate exits",
                    Seconds(Duration::from_millis(tenths * 100))
                )
            }
            None => " until tollgate exits".into(),
        };
        Ok(self.wiring.tell(on) + &until)
    }

    pub(crate) fn pulse(
        self: &Arc<Self>,
        &Pulses { on, gap, times }: &Pulses,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let (order, this) = (self.take_over(true, cancel)?, Arc::clone(self));
        let overtaken = move || this.orders.load(SeqCst) != order;
        let cancel = cancel.or_when(overtaken.clone());
        let finish = |more: bool| {
            let slept = tollgate_sync::sleep(on, &cancel);
            let mut state = lock(&self.state);
            // After a later call, the level is that call's to decide.
            if !overtaken() {
                self.drive(&mut state, false);
            }
            drop(state);
            if !more {
                return slept;
            }
            slept.and_then(|()| tollgate_sync::sleep(gap, &cancel))?;
            let mut state = lock(&self.state);
            cancel.check().and_then(|()| self.switch(&mut state, true))
        };
        for pulse in 1..=times {
            let cut_short = |error| {
                self.wiring
                    .terms
                    .fault(&format!("cut short at pulse {pulse} of {times}: {error}"))
            };
            finish(pulse < times).map_err(cut_short)?;
        }
        let repeats = if times > 1 {
            format!(", {times} times,")
        } else {
            String::new()
        };
        Ok(format!(
            "{} was on for {}{repeats} and is off",
            self.wiring.terms.name(),
            Seconds(on)
        ))
    }

    /// Switches for a new call, and gives that call's number. One that is refused leaves earlier
    /// pulses running.
    fn take_over(self: &Arc<Self>, on: bool, cancel: &Cancel) -> Result<usize, Error> {
        let mut state = take_turn(&self.state, cancel)?;
        self.claim()?;
        // A halt may have given up on the lock while the pin was being opened.
        cancel.check()?;
        self.switch(&mut state, on)?;
        Ok(self.orders.fetch_add(1, SeqCst).wrapping_add(1))
    }

    /// Goes to the safe state. It waits only a moment for the lock, which a panicking thread may
    /// hold.
    pub(crate) fn halt(&self) {
        if self.safe == Safe::Hold {
            return;
        }
        let safe = self.safe == Safe::On;
        let state = take_turn(
            &self.state,
            &Cancel::default().or_after(std::time::Duration::from_millis(50)),
        );
        self.orders.fetch_add(1, SeqCst);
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
            self.wiring.terms.spend()?;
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
        let timer = move || {
            let mut state = lock(&this.state);
            while state.usage.on {
                match limit.left(state.usage, Instant::now()) {
                    Duration::ZERO => this.drive(&mut state, false),
                    left => {
                        state = this
                            .switched
                            .wait_timeout(state, left)
                            .unwrap_or_else(PoisonError::into_inner)
                            .0
                    }
                }
            }
            state.timer_runs = false;
        };
        let started = std::thread::Builder::new().spawn(timer);
        started.map_err(|error| {
            self.wiring
                .terms
                .fault(&format!("not switched on, as no timer started: {error}"))
        })?;
        state.timer_runs = true;
        Ok(())
    }

    fn drive(&self, state: &mut State, on: bool) {
        self.drive_line(on);
        if let Some(limit) = self.on_time {
            state.usage = limit.switch(state.usage, on, Instant::now());
            self.switched.notify_all();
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
            .map_err(|error| self.wiring.fault(&error))?;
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
            .map_err(|error| self.wiring.fault(&error))?;
        Ok(self.line.get_or_init(|| line).as_ref())
    }
}
