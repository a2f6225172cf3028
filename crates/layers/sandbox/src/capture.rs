//! Runs a command to its end, under limits on time and output.

use std::io::{self, PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use tollgate_kernel::{Cancel, Error};
use tollgate_process::Child;
use tollgate_proxy::Egress;
use tollgate_sync::Poller;
use tollgate_text::Clip;

use crate::live::{Live, Origin};

/// The least that a timeout is put off by, so that a long question causes few wake-ups.
const MIN_EXTENSION: Duration = Duration::from_millis(250);
/// A command that ends within this time has its output shown at its end.
const QUICK: Duration = Duration::from_millis(20);

pub(crate) struct Limits<'a> {
    pub(crate) timeout: Duration,
    /// The time for which it asks a person does not count.
    pub(crate) egress: Option<&'a Egress>,
    /// For each stream.
    pub(crate) keep_bytes: usize,
    /// For both together.
    pub(crate) max_bytes: u64,
}

pub(crate) struct Captured {
    pub(crate) stdout: Clip,
    pub(crate) stderr: Clip,
    /// As a shell reports it.
    pub(crate) exit_code: i32,
    /// Why it was cut short, if it was.
    pub(crate) stop: Option<Stop>,
}

pub(crate) enum Stop {
    TimedOut,
    TooMuchOutput,
    /// By the caller's token, which may have a deadline of its own.
    Cancelled(Error),
}

/// When this returns, every process that `child` led to has ended. `start_showing` is called once the
/// command has outlasted [`QUICK`].
pub(crate) fn run(
    mut child: Child,
    limits: &Limits<'_>,
    live: &Live,
    cancel: &Cancel,
    start_showing: impl FnOnce(),
) -> io::Result<Captured> {
    let mut streams = Streams {
        stdout: Stream::new(child.stdout.take(), limits, live, Origin::Stdout),
        stderr: Stream::new(child.stderr.take(), limits, live, Origin::Stderr),
    };
    let watched = streams.watch(&child, limits, cancel, start_showing);
    let status = child.join()?;
    let mut stop = watched?;
    streams.stdout.read_buffered()?;
    streams.stderr.read_buffered()?;
    if stop.is_none() && streams.total() > limits.max_bytes {
        stop = Some(Stop::TooMuchOutput);
    }
    Ok(Captured {
        stdout: streams.stdout.clip,
        stderr: streams.stderr.clip,
        exit_code: exit_code(status),
        stop,
    })
}

struct Streams<'a> {
    stdout: Stream<'a>,
    stderr: Stream<'a>,
}

impl Streams<'_> {
    /// Reads until the program exits, or until there is a reason to stop it.
    fn watch(
        &mut self,
        child: &Child,
        limits: &Limits<'_>,
        cancel: &Cancel,
        start_showing: impl FnOnce(),
    ) -> io::Result<Option<Stop>> {
        for pipe in [&self.stdout.pipe, &self.stderr.pipe].into_iter().flatten() {
            // The command can open its own pipe through /proc, and take what we were told is there.
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        let started = Instant::now();
        let mut start_showing = Some(start_showing);
        let mut timer = Cancel::default().or_after(limits.timeout.min(QUICK));
        let mut poller = Poller::new(&cancel.or_after(limits.timeout.min(QUICK)))?;
        loop {
            if timer.check().is_err() {
                if let Some(start_showing) = start_showing.take() {
                    start_showing();
                }
                let asking = limits.egress.map(Egress::time_asking).unwrap_or_default();
                let used = started.elapsed().saturating_sub(asking);
                let Some(left) = limits.timeout.checked_sub(used).filter(|it| !it.is_zero()) else {
                    return Ok(Some(Stop::TimedOut));
                };
                // While a person is asked, the time that is left does not go down.
                let wait = match asking {
                    Duration::ZERO => left,
                    _ => left.max(MIN_EXTENSION),
                };
                timer = Cancel::default().or_after(wait);
                poller = Poller::new(&cancel.or_after(wait))?;
            }
            if self.total() > limits.max_bytes {
                return Ok(Some(Stop::TooMuchOutput));
            }
            if let Err(error) = cancel.check() {
                return Ok(Some(Stop::Cancelled(error)));
            }
            let mut files = vec![child.exit_fd()];
            files.extend(self.stdout.pipe.as_ref().map(AsFd::as_fd));
            files.extend(self.stderr.pipe.as_ref().map(AsFd::as_fd));
            let mut ready = poller.wait(&files)?.into_iter();
            if ready.next() == Some(true) {
                return Ok(None);
            }
            for stream in [&mut self.stdout, &mut self.stderr] {
                if stream.pipe.is_some() && ready.next() == Some(true) {
                    stream.read()?;
                }
            }
        }
    }

    fn total(&self) -> u64 {
        self.stdout.clip.total() + self.stderr.clip.total()
    }
}

struct Stream<'a> {
    /// Until it ends.
    pipe: Option<PipeReader>,
    clip: Clip,
    live: &'a Live,
    origin: Origin,
}

impl<'a> Stream<'a> {
    fn new(pipe: Option<PipeReader>, limits: &Limits<'_>, live: &'a Live, origin: Origin) -> Self {
        Self {
            pipe,
            clip: Clip::new(limits.keep_bytes),
            live,
            origin,
        }
    }

    /// Reads once, and returns how many bytes came.
    fn read(&mut self) -> io::Result<usize> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(0);
        };
        let mut buffer = [0; 16 << 10];
        match pipe.read(&mut buffer) {
            Ok(0) => {
                self.pipe = None;
                Ok(0)
            }
            Ok(count) => {
                let bytes = buffer.get(..count).unwrap_or_default();
                self.clip.push(bytes);
                self.live.push(self.origin, bytes);
                Ok(count)
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
            Err(error) => Err(error),
        }
    }

    /// Reads what the pipe holds now. Its end may never come, if it was handed to a daemon.
    fn read_buffered(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else {
            return Ok(());
        };
        let total = self.clip.total() + rustix::io::ioctl_fionread(pipe)?;
        while self.clip.total() < total && self.read()? > 0 {}
        Ok(())
    }
}

pub(crate) fn exit_code(status: ExitStatus) -> i32 {
    let signalled = status.signal().map(|signal| 128 + signal);
    status.code().or(signalled).unwrap_or(1)
}
