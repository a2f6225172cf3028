//! Sends the user's signals to the program, and puts questions while it has the terminal.

use std::io::{IsTerminal, stderr, stdin};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use signal_hook::iterator::Signals;
use tollgate_kernel::{Answer, Approver, Cancel, Error, Question};
use tollgate_relay::Relay;
use tollgate_sandbox::Signaller;
use tollgate_sync::{Flag, lock};

use crate::interrupt;
use crate::terminal::Terminal;

const WATCHED: [Signal; 8] = [
    Signal::INT,
    Signal::TERM,
    Signal::QUIT,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::TSTP,
    Signal::WINCH,
];

/// The program, as far as it has got.
#[derive(Default)]
pub(super) struct Attached {
    stage: Mutex<Stage>,
    /// The signal that came before there was a program to send it to.
    early_signal: OnceLock<Signal>,
    interrupted: Flag,
    has_late_signal: Flag,
    /// Set to take back the question that is open.
    withdrawn: Flag,
}

#[derive(Default)]
enum Stage {
    /// The cascade and the checkpoint, which a signal cancels.
    #[default]
    Preparing,
    /// Signals wait here until the program runs.
    Starting(Arc<Relay>, Vec<Signal>),
    Running(Arc<Relay>, Signaller),
    /// The checkpoint and the record are being closed, which only a second signal cuts short.
    Ended,
}

/// Asks at the terminal, which it borrows from the program.
pub(super) struct Questions {
    pub(super) attached: Arc<Attached>,
    pub(super) timeout: Duration,
}

impl Attached {
    pub(super) fn watch_signals() -> Result<Arc<Self>, Error> {
        let hang_up = Some(Signal::HUP).filter(|signal| !interrupt::ignores(signal.as_raw()));
        let watched = WATCHED.into_iter().chain(hang_up).map(Signal::as_raw);
        let mut signals = Signals::new(watched).map_err(Error::new)?;
        let attached = Arc::new(Self::default());
        let for_thread = Arc::clone(&attached);
        let handle_all = move || {
            for signal in signals.forever().filter_map(Signal::from_named_raw) {
                for_thread.handle(signal);
            }
        };
        thread::Builder::new()
            .spawn(handle_all)
            .map_err(Error::new)?;
        Ok(attached)
    }

    /// `cancel`, also cancelled by a signal that comes before the program starts.
    pub(super) fn or_interrupted(&self, cancel: &Cancel) -> Cancel {
        cancel.or_when(self.interrupted.clone())
    }

    /// The status that a shell would give for that signal.
    pub(super) fn interrupted_status(&self) -> Option<u8> {
        u8::try_from(128 + self.early_signal.get()?.as_raw()).ok()
    }

    pub(super) fn starting(&self, relay: Arc<Relay>) {
        *lock(&self.stage) = Stage::Starting(relay, Vec::new());
    }

    pub(super) fn started(&self, signaller: Signaller) {
        let mut stage = lock(&self.stage);
        if let Stage::Starting(relay, waiting) = std::mem::take(&mut *stage) {
            for signal in waiting {
                pass_on(&relay, &signaller, signal);
            }
            *stage = Stage::Running(relay, signaller);
        }
    }

    pub(super) fn ended(&self) {
        *lock(&self.stage) = Stage::Ended;
        self.withdrawn.set();
    }

    fn handle(&self, signal: Signal) {
        if [Signal::INT, Signal::TERM, Signal::QUIT, Signal::HUP].contains(&signal) {
            self.withdrawn.set();
        }
        match (&mut *lock(&self.stage), signal) {
            (Stage::Starting(_, waiting), _) => waiting.push(signal),
            (Stage::Running(relay, signaller), _) => pass_on(relay, signaller, signal),
            (_, Signal::TSTP) => tollgate_relay::suspend(false),
            (_, Signal::WINCH) => {}
            // Output that nobody reads could keep us here for ever.
            (Stage::Ended, _) if self.has_late_signal.set() => {
                std::process::exit(128 + signal.as_raw());
            }
            (Stage::Ended, _) => {}
            (Stage::Preparing, _) => {
                self.early_signal.get_or_init(|| signal);
                self.interrupted.set();
            }
        }
    }
}

fn pass_on(relay: &Relay, signaller: &Signaller, signal: Signal) {
    match signal {
        Signal::WINCH => relay.resize(),
        _ if relay.signal(signal) => {}
        // With no monitor above it, the system would not let SIGTSTP stop the program.
        Signal::TSTP => {
            signaller.send(Signal::STOP);
            tollgate_relay::suspend(false);
            signaller.send(Signal::CONT);
        }
        _ => signaller.send(signal),
    }
}

impl Approver for Questions {
    fn ask(&self, question: &Question, cancel: &Cancel) -> Answer {
        if !stdin().is_terminal() || !stderr().is_terminal() {
            return Answer::Nobody;
        }
        let withdrawn = &self.attached.withdrawn;
        let relay = match &*lock(&self.attached.stage) {
            Stage::Preparing => None,
            Stage::Starting(relay, _) | Stage::Running(relay, _) => {
                withdrawn.clear();
                Some(Arc::clone(relay))
            }
            Stage::Ended => return Answer::Nobody,
        };
        let cancel = cancel.or_when(withdrawn.clone());
        let ask = || Terminal::new(false, self.timeout).ask(question, &cancel);
        match relay {
            Some(relay) => relay.lend(ask),
            None => ask(),
        }
    }
}
