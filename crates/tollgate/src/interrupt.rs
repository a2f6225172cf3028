//! Ctrl-C, SIGTERM, `tollgate stop` and panic: cancel the work, and leave everything in its safe
//! state.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGXFSZ};
use signal_hook::iterator::Signals;
use tollgate_kernel::{Cancel, Engine, Error, Report};
use tollgate_stop::Switch;
use tollgate_sync::Flag;

/// How long cancelled work has to end by itself after SIGTERM, SIGHUP or SIGQUIT.
const GRACE: Duration = Duration::from_secs(5);

/// Watches for signals. When it is dropped, the engine is halted.
pub(crate) struct Interrupt {
    engine: Weak<Engine>,
    flags: Arc<Flags>,
    switch: Switch,
}

#[derive(Default)]
struct Flags {
    interrupted: Flag,
    terminated: Flag,
}

impl Interrupt {
    pub(crate) fn watch(engine: &Arc<Engine>) -> Result<Self, Error> {
        let hangup = (!ignores(SIGHUP)).then_some(SIGHUP);
        let mut signals = Signals::new(
            [SIGINT, SIGTERM, SIGQUIT, SIGTSTP]
                .into_iter()
                .chain(hangup),
        )
        .map_err(Error::new)?;
        // An earlier process that was killed may have left something on.
        engine.halt();
        // Weak, so that the engine is still dropped, and its audit log closed, on a normal exit.
        let (engine, flags) = (Arc::downgrade(engine), Arc::<Flags>::default());
        let (watched, raised) = (engine.clone(), Arc::clone(&flags));
        let watcher = move || {
            signals
                .forever()
                .for_each(|signal| on_signal(signal, &raised, &watched))
        };
        std::thread::Builder::new()
            .spawn(watcher)
            .map_err(Error::new)?;

        let switch = crate::wiring::switch()?;
        let (watched, flipped) = (engine.clone(), switch.clone());
        std::thread::Builder::new()
            .spawn(move || halt_on_stop(&flipped, &watched))
            .map_err(Error::new)?;

        let (report, panicked) = (std::panic::take_hook(), engine.clone());
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            halt(&panicked);
        }));
        Ok(Self {
            engine,
            flags,
            switch,
        })
    }

    /// A token for one turn or call: a signal or the stop switch cancels it.
    pub(crate) fn cancel(&self) -> Cancel {
        self.switch.or_cancel(&self.signalled())
    }

    /// A token that only a signal cancels, for what must outlast a stop.
    pub(crate) fn signalled(&self) -> Cancel {
        Cancel::default()
            .or_when(self.flags.interrupted.clone())
            .or_when(self.flags.terminated.clone())
    }

    /// Names the stop switch in the report of a turn that it cancelled.
    pub(crate) fn explain(&self, mut report: Report) -> Report {
        if let (Some(Error::Cancelled), Err(stopped)) = (&report.error, self.switch.check()) {
            report.error = Some(stopped);
        }
        report
    }

    /// Forgets a Ctrl-C, so that a chat can go on. Returns false if the process was told to end.
    pub(crate) fn resume(&self) -> bool {
        self.flags.interrupted.clear();
        !self.flags.terminated.is_set()
    }
}

impl Drop for Interrupt {
    fn drop(&mut self) {
        halt(&self.engine);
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

/// Whether this process was started with a signal ignored, as `nohup` does with SIGHUP.
fn ignores(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn on_signal(signal: i32, flags: &Flags, engine: &Weak<Engine>) {
    if signal == SIGTSTP {
        // A suspended process keeps no time, so nothing may be left on.
        halt(engine);
        _ = signal_hook::low_level::emulate_default_handler(signal);
        return;
    }
    let flag = if signal == SIGINT {
        &flags.interrupted
    } else {
        &flags.terminated
    };
    let again = flag.set();
    halt(engine);
    if signal == SIGINT && !again {
        return;
    }
    // A second Ctrl-C means now, but a running command still needs a moment to be ended.
    std::thread::sleep(if signal == SIGINT {
        Duration::from_millis(200)
    } else {
        GRACE
    });
    halt(engine);
    std::process::exit(128 + signal);
}

/// Keeps outputs safe for as long as the switch is on, since a call that had passed may still be
/// setting one.
fn halt_on_stop(switch: &Switch, engine: &Weak<Engine>) {
    while engine.strong_count() > 0 {
        std::thread::sleep(Duration::from_millis(100));
        if switch.is_on() {
            halt(engine);
        }
    }
}

fn halt(engine: &Weak<Engine>) {
    if let Some(engine) = engine.upgrade() {
        engine.halt();
    }
}
