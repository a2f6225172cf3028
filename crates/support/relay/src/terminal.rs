//! Copies between the user's terminal and the program's.
//!
//! The user's terminal is *claimed* while it is in raw mode and we read it. In the background, or
//! at the head of a pipeline that may end in a pager, that waits until the program wants input.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::Signal;
use rustix::stdio::{stdin, stdout};
use rustix::termios::{QueueSelector, isatty, tcdrain, tcflush};
use tollgate_sync::lock;

use crate::monitor::GIVE_TERMINAL;
use crate::pty::Pty;
use crate::screen::{self, Screen};
use crate::tail::Tail;
use crate::{files, mode, suspend};

const CHUNK_BYTES: usize = 16 << 10;
/// Ctrl-D.
const END_OF_FILE: u8 = 4;
/// More than a terminal holds, so the last output is whole even if something still writes.
const MAX_LAST_CHUNKS: usize = 1024;
/// How long a terminal gets to send its replies to the program's queries, before a question.
const SETTLE: Duration = Duration::from_millis(150);
/// How long input that is meant for another process is left alone.
const SNOOZE: Duration = Duration::from_millis(200);
/// How long a program that has begun to draw gets to notice the size of its terminal.
const REDRAW: Duration = Duration::from_millis(300);

pub(crate) struct Terminal {
    /// Where the user's terminal is written to.
    screen: BorrowedFd<'static>,
    pty: Pty,
    tail: Tail,
    /// Whether standard input is the terminal.
    has_keys: bool,
    monitor: Option<UnixStream>,
    /// Whether other processes of a pipeline may be using the terminal too.
    is_shared: bool,
    /// Whoever holds it has the user's terminal.
    state: Mutex<State>,
    /// Taken before `state`, so that endless output cannot keep a question waiting.
    queue: Mutex<()>,
    /// Closing the pipe ends the thread.
    thread: Mutex<Option<(PipeWriter, JoinHandle<()>)>>,
}

#[derive(Default)]
struct State {
    screen: Screen,
    /// What was typed, and the program's terminal has had no room for.
    typed: Vec<u8>,
    has_copied_mode: bool,
    has_hung_up: bool,
    has_lost_monitor: bool,
    is_snoozing: bool,
    width: Width,
}

/// A program draws its whole screen again only if it finds that the size has changed. So after a
/// question its terminal is one column narrower, until it has had time to see that.
#[derive(Default, Clone, Copy)]
enum Width {
    #[default]
    Full,
    NarrowUntilOutput,
    NarrowUntil(Instant),
}

impl Terminal {
    /// Also returns the program's end.
    pub(crate) fn open(
        screen: BorrowedFd<'static>,
        monitor: Option<UnixStream>,
        tail: Tail,
    ) -> io::Result<(Arc<Self>, OwnedFd)> {
        let terminal = Arc::new(Self {
            screen,
            pty: Pty::open()?,
            tail,
            has_keys: isatty(stdin()),
            is_shared: !isatty(stdin()) || files::is_pipe(stdout()),
            monitor,
            state: Mutex::default(),
            queue: Mutex::default(),
            thread: Mutex::default(),
        });
        terminal.pty.set_mode(None, !terminal.is_shared)?;
        terminal.resize();
        let slave = terminal.pty.slave.try_clone()?;
        let (ended, end) = io::pipe()?;
        if !terminal.is_shared && mode::is_foreground() {
            terminal.claim(&mut lock(&terminal.state));
        }
        let for_thread = Arc::clone(&terminal);
        let thread = thread::Builder::new().spawn(move || for_thread.run(&ended));
        let thread = thread.inspect_err(|_| _ = mode::restore())?;
        *lock(&terminal.thread) = Some((end, thread));
        Ok((terminal, slave))
    }

    pub(crate) fn is_claimed(&self) -> bool {
        mode::is_raw()
    }

    pub(crate) fn signal(&self, signal: Signal) -> bool {
        self.order(signal.as_raw() as u8)
    }

    pub(crate) fn resize(&self) {
        self.pty.fit(self.screen, 0);
    }

    pub(crate) fn lend<T>(&self, ask: impl FnOnce() -> T) -> T {
        let _first = lock(&self.queue);
        let mut state = lock(&self.state);
        self.show_waiting_output(&mut state, 4);
        self.show(&state.screen.leave());
        self.show(screen::PLAIN_TEXT);
        _ = tcdrain(self.screen);
        thread::sleep(SETTLE);
        _ = tcflush(stdin(), QueueSelector::IFlush);
        let was_claimed = mode::restore();

        let answer = ask();

        // An answer that came too late is not for the program.
        _ = tcflush(stdin(), QueueSelector::IFlush);
        if was_claimed {
            self.claim(&mut state);
        }
        self.show(&state.screen.enter());
        if self.pty.reads_keys() {
            self.pty.fit(self.screen, 1);
            state.width = Width::NarrowUntilOutput;
        }
        answer
    }

    pub(crate) fn finish(&self) {
        let Some((end, thread)) = lock(&self.thread).take() else {
            return;
        };
        drop(end);
        _ = thread.join();
        let mut state = lock(&self.state);
        self.show_waiting_output(&mut state, MAX_LAST_CHUNKS);
        self.show(&std::mem::take(&mut state.screen).leave());
        mode::restore();
    }

    fn run(&self, ended: &PipeReader) {
        while self.wait(ended) {
            drop(lock(&self.queue));
            let mut state = lock(&self.state);
            self.show_waiting_output(&mut state, 1);
            if matches!(state.width, Width::NarrowUntil(time) if time <= Instant::now()) {
                state.width = Width::Full;
                self.resize();
            }
            self.follow_stop(&mut state);
            self.read_keys(&mut state);
            if !state.typed.is_empty()
                && let Ok(length) = rustix::io::write(&self.pty.master, &state.typed)
            {
                state.typed.drain(..length);
            }
        }
    }

    /// Sleeps until there may be work. Returns false at the end.
    fn wait(&self, ended: &PipeReader) -> bool {
        let mut state = lock(&self.state);
        let mut wanted = PollFlags::IN;
        wanted.set(PollFlags::OUT, !state.typed.is_empty());
        let mut files = vec![
            PollFd::new(ended, PollFlags::IN),
            PollFd::new(&self.pty.master, wanted),
        ];
        if let Some(monitor) = self.monitor.as_ref().filter(|_| !state.has_lost_monitor) {
            files.push(PollFd::new(monitor, PollFlags::IN));
        }
        let is_snoozing = std::mem::take(&mut state.is_snoozing);
        if self.takes_keys(&state) && !is_snoozing {
            files.push(PollFd::from_borrowed_fd(stdin(), PollFlags::IN));
        }
        let timeout = match state.width {
            Width::NarrowUntil(time) => Some(time.saturating_duration_since(Instant::now())),
            _ => is_snoozing.then_some(SNOOZE),
        };
        drop(state);
        let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
        _ = poll(&mut files, timeout.as_ref());
        files.first().is_some_and(|end| end.revents().is_empty())
    }

    fn takes_keys(&self, state: &State) -> bool {
        self.has_keys && !state.has_lost_monitor && !state.has_hung_up && state.typed.is_empty()
    }

    fn read_keys(&self, state: &mut State) {
        if !self.takes_keys(state) || !is_readable(stdin()) {
            return;
        }
        if !mode::is_raw() {
            // A program that only polls its input is never stopped for wanting it.
            let is_ours = mode::is_foreground() && mode::reads_lines();
            if !is_ours {
                state.is_snoozing = true;
                return;
            }
        }
        let mut buffer = [0; CHUNK_BYTES];
        match rustix::io::read(stdin(), &mut buffer) {
            Ok(0) if !mode::is_raw() && mode::reads_lines() => state.typed.push(END_OF_FILE),
            Ok(length @ 1..) => state.typed.extend(buffer.iter().take(length)),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Ok(_) | Err(_) => {
                state.has_hung_up = true;
                self.signal(Signal::HUP);
            }
        }
        if !mode::is_raw() {
            self.claim(state);
            self.order(GIVE_TERMINAL);
        }
    }

    /// If the program has stopped, gives it the terminal that it wants, or else stops with it.
    fn follow_stop(&self, state: &mut State) {
        let Some(mut monitor) = self.monitor.as_ref() else {
            return;
        };
        if state.has_lost_monitor || !is_readable(monitor.as_fd()) {
            return;
        }
        let mut signal = [0];
        if monitor.read_exact(&mut signal).is_err() {
            state.has_lost_monitor = true;
            return;
        }
        let signal = Signal::from_named_raw(u8::from_be_bytes(signal).into());
        if matches!(signal, Some(Signal::TTIN | Signal::TTOU)) {
            self.claim(state);
            self.order(GIVE_TERMINAL);
        } else {
            self.suspend(state);
        }
        self.signal(Signal::CONT);
    }

    fn suspend(&self, state: &mut State) {
        self.show_waiting_output(state, 4);
        self.show(&state.screen.leave());
        let was_claimed = mode::restore();
        suspend(was_claimed);
        // A program that takes single keys cannot go on in the background.
        if was_claimed && (mode::is_foreground() || self.pty.reads_keys()) {
            self.claim(state);
        }
        self.show(&state.screen.enter());
        self.resize();
    }

    fn claim(&self, state: &mut State) {
        if mode::is_raw() {
            return;
        }
        // It fails only where the terminal has gone, which reading it then shows.
        if let Ok(users) = mode::enter_raw(self.is_shared)
            && !std::mem::replace(&mut state.has_copied_mode, true)
        {
            _ = self.pty.set_mode(Some(users), !self.is_shared);
        }
    }

    fn order(&self, order: u8) -> bool {
        let Some(mut monitor) = self.monitor.as_ref() else {
            return false;
        };
        // A monitor that has gone has no program left.
        _ = monitor.write_all(&[order]);
        true
    }

    fn show_waiting_output(&self, state: &mut State, max_chunks: usize) {
        let mut buffer = [0; CHUNK_BYTES];
        for _ in 0..max_chunks {
            let Ok(length @ 1..) = rustix::io::read(&self.pty.master, &mut buffer) else {
                return;
            };
            let output = buffer.get(..length).unwrap_or_default();
            state.screen.follow(output);
            self.tail.push(output);
            if matches!(state.width, Width::NarrowUntilOutput) {
                state.width = Width::NarrowUntil(Instant::now() + REDRAW);
            }
            self.show(output);
        }
    }

    /// Output for a terminal that has gone is dropped, so that the program does not block on it.
    fn show(&self, output: &[u8]) {
        _ = files::write_all(self.screen, output);
    }
}

fn is_readable(file: BorrowedFd<'_>) -> bool {
    let mut files = [PollFd::from_borrowed_fd(file, PollFlags::IN)];
    poll(&mut files, Some(&Timespec::default())).is_ok_and(|ready| ready > 0)
}
