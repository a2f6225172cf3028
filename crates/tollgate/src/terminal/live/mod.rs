//! The live view of a turn: Markdown as it comes, running calls, and the line being typed.

mod area;
mod keys;
mod markdown;
mod mode;
mod reply;
mod row;
mod table;
mod view;

use std::io::{self, IsTerminal, PipeReader, PipeWriter, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::getpgrp;
use rustix::stdio::stdin;
use rustix::termios::tcgetpgrp;
use tollgate_kernel::{Cancel, Event};
use tollgate_sync::lock;

pub(super) use self::area::{Hidden, above};
use self::keys::Keys;
use self::view::View;
use super::input::{Stdin, is_ready};
use super::output::note;
use super::typed::Typed;

/// How often the spinner and the clocks move.
const FRAME: Duration = Duration::from_millis(100);

/// Lends the terminal, in its own mode, for as long as the process is suspended or to let it end.
pub(crate) fn with_terminal_restored<T>(work: impl FnOnce() -> T) -> T {
    // The area is left as it is: its lock may be held by a write that is stuck.
    let was_changed = mode::leave();
    let result = work();
    if was_changed {
        mode::enter();
    }
    result
}

/// Draws on a thread of its own, from the first event until it is paused.
pub(super) struct Live {
    state: Arc<State>,
    /// Closing the pipe ends the thread.
    painter: Mutex<Option<(PipeWriter, JoinHandle<()>)>>,
    is_held: AtomicBool,
}

struct State {
    view: Mutex<View>,
    keys: Mutex<Keys>,
    /// Where keys go. Outside a chat they are left for the shell.
    typed: Option<Arc<Mutex<Typed>>>,
}

impl Live {
    /// There is none unless standard error is a terminal that can move its cursor, and this
    /// process is not in the background there.
    pub(super) fn new(typed: Option<Arc<Mutex<Typed>>>) -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        let in_background = tcgetpgrp(stderr()).is_ok_and(|group| group != getpgrp());
        (stderr().is_terminal() && !is_dumb && !in_background).then(|| Self {
            state: Arc::new(State {
                view: Mutex::default(),
                keys: Mutex::default(),
                typed,
            }),
            painter: Mutex::default(),
            is_held: AtomicBool::new(false),
        })
    }

    pub(super) fn show(&self, event: Event<'_>) {
        lock(&self.state.view).update(event);
        self.resume();
        // Text and output come too often to be drawn piece by piece.
        if !matches!(event, Event::Text(_) | Event::Printed(..)) {
            self.state.draw();
        }
    }

    /// Shows a call that has no record yet, since it is made outside a turn.
    pub(super) fn begin_call(&self, title: &str) {
        lock(&self.state.view).begin_call(None, title.into());
        self.resume();
        self.state.draw();
    }

    /// Takes the live area away, and gives the terminal back. Says whether it was being drawn.
    pub(super) fn pause(&self) -> bool {
        let painter = lock(&self.painter).take();
        let was_running = painter.is_some();
        if let Some((stop, thread)) = painter {
            drop(stop);
            _ = thread.join();
            while self.state.typed.is_some() && is_ready() && self.state.read_keys() {}
            mode::leave();
        }
        lock(&self.state.view).end_reply();
        area::set(&[]);
        was_running
    }

    /// While it is held, it does not resume. A running command's output would otherwise bring it
    /// back during a question, and it would take the keys of the answer.
    pub(super) fn hold(&self, is_held: bool) {
        self.is_held.store(is_held, Ordering::SeqCst);
    }

    pub(super) fn resume(&self) {
        let mut painter = lock(&self.painter);
        if painter.is_some() || self.is_held.load(Ordering::SeqCst) {
            return;
        }
        lock(&self.state.view).restart_clocks();
        if self.state.typed.is_some() {
            mode::enter();
        }
        *painter = self.start_painter().ok();
        if painter.is_none() {
            // Each event is still drawn.
            mode::leave();
        }
    }

    /// While paused, lets the person end a line that they have begun, so that its rest is not
    /// taken for an answer.
    pub(super) fn finish_draft(&self, cancel: &Cancel) {
        let Some(typed) = &self.state.typed else {
            return;
        };
        if lock(typed).draft.is_empty() {
            return;
        }
        note("First finish your line with Enter, or clear it with Ctrl-U.");
        mode::enter();
        while !lock(typed).draft.is_empty() {
            let (width, _) = area::size();
            let line = view::input(&lock(typed), width).pop().unwrap_or_default();
            area::set(&[line.cut(width).styled()]);
            if !self.state.read_keys_until(cancel) {
                break;
            }
        }
        area::set(&[]);
        mode::leave();
    }

    fn start_painter(&self) -> io::Result<(PipeWriter, JoinHandle<()>)> {
        let (stopped, stop) = io::pipe()?;
        let state = Arc::clone(&self.state);
        let thread = thread::Builder::new().spawn(move || state.paint(&stopped))?;
        Ok((stop, thread))
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.pause();
    }
}

impl State {
    fn paint(&self, stopped: &PipeReader) {
        let mut listens = self.typed.is_some();
        let mut drawn = Instant::now();
        while let Some(has_keys) = wait(stopped, listens) {
            if has_keys {
                listens = self.read_keys();
                // A long paste is not drawn again for each of its pieces.
                if is_ready() && drawn.elapsed() < FRAME {
                    continue;
                }
            } else if lock(&self.keys).take_escape() {
                _ = signal_hook::low_level::raise(signal_hook::consts::SIGINT);
            }
            self.draw();
            drawn = Instant::now();
        }
    }

    fn draw(&self) {
        let mut view = lock(&self.view);
        view.draw(self.typed.as_deref().map(lock).as_deref());
    }

    fn read_keys(&self) -> bool {
        self.read_keys_until(&Cancel::default().or_after(FRAME))
    }

    /// Returns false if there is no more input.
    fn read_keys_until(&self, cancel: &Cancel) -> bool {
        let mut bytes = [0; 4096];
        let count = io::Read::read(&mut Stdin(cancel.clone()), &mut bytes).unwrap_or(0);
        if let Some(typed) = &self.typed {
            let (mut keys, mut typed) = (lock(&self.keys), lock(typed));
            for &byte in bytes.iter().take(count) {
                keys.press(byte, &mut typed);
            }
        }
        count > 0
    }
}

/// Waits for the next frame, and says whether keys came first. `None` means stop.
fn wait(stopped: &PipeReader, listens: bool) -> Option<bool> {
    let mut files = vec![PollFd::new(stopped, PollFlags::IN)];
    files.extend(listens.then(|| PollFd::from_borrowed_fd(stdin(), PollFlags::IN)));
    let frame = Timespec::try_from(FRAME).ok()?;
    let ready = retry_on_intr(|| poll(&mut files, Some(&frame))).ok()?;
    files.first()?.revents().is_empty().then_some(ready > 0)
}
