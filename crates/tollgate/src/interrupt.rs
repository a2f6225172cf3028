//! Ctrl-C, SIGTERM, `tollgate stop` and panic: cancel the work, and leave everything in its safe
//! state.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::Wake;
use std::thread::{self, Thread};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tollgate_kernel::{Cancel, Engine, Error, Report};
use tollgate_stop::Switch;
use tollgate_sync::{Flag, Subscription};

use crate::terminal::with_terminal_restored;

/// How long cancelled work has to end by itself after SIGTERM, SIGHUP or SIGQUIT.
const GRACE: Duration = Duration::from_secs(5);
/// A second Ctrl-C means now, but a running command still needs a moment to be ended.
const SHORT_GRACE: Duration = Duration::from_millis(200);

/// Watches for signals and for the stop switch. When it is dropped, the engine is halted.
pub(crate) struct Interrupt(Arc<Watched>);

struct Watched {
    /// Weak, so that the engine is still dropped, and its audit log closed, on a normal exit.
    engine: Weak<Engine>,
    switch: Switch,
    interrupted: Flag,
    terminated: Flag,
}

impl Interrupt {
    pub(crate) fn watch(engine: &Arc<Engine>, switch: Switch) -> Result<Self, Error> {
        let mut signals = vec![SIGINT, SIGTERM, SIGQUIT, SIGTSTP];
        if !ignores(SIGHUP) {
            signals.push(SIGHUP);
        }
        let signals = Signals::new(signals).map_err(Error::new)?;
        // An earlier process that was killed may have left something on.
        engine.halt();
        let interrupt = Self(Arc::new(Watched {
            engine: Arc::downgrade(engine),
            switch,
            interrupted: Flag::default(),
            terminated: Flag::default(),
        }));
        interrupt.spawn(|watched| watched.handle_signals(signals))?;
        interrupt.spawn(Watched::halt_on_stop)?;
        interrupt.halt_on_panic();
        Ok(interrupt)
    }

    /// A token for one turn or call: a signal or the stop switch cancels it.
    pub(crate) fn cancel(&self) -> Cancel {
        self.0.switch.or_cancel(&self.signalled())
    }

    /// A token that only a signal cancels, for what must outlast a stop.
    pub(crate) fn signalled(&self) -> Cancel {
        Cancel::default()
            .or_when(self.0.interrupted.clone())
            .or_when(self.0.terminated.clone())
    }

    /// Names the stop switch in the report of a turn that it cancelled.
    pub(crate) fn explain(&self, mut report: Report) -> Report {
        if report.error == Some(Error::Cancelled)
            && let Err(stopped) = self.0.switch.check()
        {
            report.answer = stopped.to_string();
            report.error = Some(stopped);
        }
        report
    }

    /// Forgets a Ctrl-C, so that a chat can go on. Returns false if the process was told to end.
    pub(crate) fn resume(&self) -> bool {
        self.0.interrupted.clear();
        !self.0.terminated.is_set()
    }

    fn spawn(&self, work: impl FnOnce(&Watched) + Send + 'static) -> Result<(), Error> {
        let watched = Arc::clone(&self.0);
        thread::Builder::new()
            .spawn(move || work(&watched))
            .map_err(Error::new)?;
        Ok(())
    }

    fn halt_on_panic(&self) {
        let watched = Arc::clone(&self.0);
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            watched.halt();
        }));
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        self.0.halt();
    }
}

/// Turns SIGXFSZ, which would end the process in silence, into an error from the write that caused
/// it.
pub(crate) struct FileSizeLimit(Arc<AtomicBool>);

impl FileSizeLimit {
    /// The signal is caught and not ignored, since the programs that this process starts would go
    /// on ignoring it.
    pub(crate) fn watch() -> Result<Self, Error> {
        let reached = Arc::default();
        signal_hook::flag::register(SIGXFSZ, Arc::clone(&reached)).map_err(Error::new)?;
        Ok(Self(reached))
    }

    pub(crate) fn was_reached(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

impl Watched {
    fn handle_signals(&self, mut signals: Signals) {
        for signal in signals.forever() {
            match signal {
                SIGTSTP => {
                    // A suspended process keeps no time, so nothing may be left on.
                    self.halt();
                    _ = with_terminal_restored(|| emulate_default_handler(signal));
                }
                SIGINT => {
                    let is_second = self.interrupted.set();
                    self.halt();
                    if is_second {
                        self.exit_after(SHORT_GRACE, signal);
                    }
                }
                _ => {
                    self.terminated.set();
                    self.halt();
                    self.exit_after(GRACE, signal);
                }
            }
        }
    }

    fn exit_after(&self, grace: Duration, signal: i32) -> ! {
        thread::sleep(grace);
        self.halt();
        with_terminal_restored(|| std::process::exit(128 + signal))
    }

    /// Sleeps until the switch changes, and halts if it is then on.
    fn halt_on_stop(&self) {
        let stopped = self.switch.or_cancel(&Cancel::default());
        let waker = Arc::new(Unpark(thread::current()));
        let subscription = Subscription::new(&stopped, waker.into());
        while self.engine.strong_count() > 0 {
            if self.switch.is_on() {
                self.halt();
            }
            match subscription.timeout() {
                Some(timeout) => thread::park_timeout(timeout),
                None => thread::park(),
            }
        }
    }

    fn halt(&self) {
        if let Some(engine) = self.engine.upgrade() {
            engine.halt();
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Whether this process was started with a signal ignored, as `nohup` does with SIGHUP.
pub(crate) fn ignores(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let Some(mask) = status.lines().find_map(|line| line.strip_prefix("SigIgn:")) else {
        return false;
    };
    let mask = u64::from_str_radix(mask.trim(), 16).unwrap_or(0);
    mask & (1 << (signal - 1)) != 0
}
