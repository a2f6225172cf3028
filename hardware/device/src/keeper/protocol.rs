//! What the runtime and its keeper say to each other: lines of JSON on a socket. Both are the same
//! program, so there is no version.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tollgate_kernel::Error;

use crate::Limits;
use crate::limits::Demand;

/// The variable that tells a program that it was started as a keeper. It holds the runtime's id.
pub(super) const VARIABLE: &str = "TOLLGATE_KEEPER_FOR";
/// It does not hold `tollgate`, so that killing the runtime by that name spares its keeper.
pub(super) const PROCESS_NAME: &std::ffi::CStr = c"tg-keeper";

/// All that a [`Machine`](crate::Machine) is built from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Setup {
    /// The text of the config. The file may have changed since the runtime read it.
    pub config: String,
    pub(crate) state: PathBuf,
    pub(crate) shared_state: Option<PathBuf>,
    pub(crate) is_simulated: bool,
}

impl Setup {
    /// `shared_state` is the second folder in which the stop switch may lie.
    pub fn new(
        config: String,
        state: PathBuf,
        shared_state: Option<PathBuf>,
        is_simulated: bool,
    ) -> Self {
        Self {
            config,
            state,
            shared_state,
            is_simulated,
        }
    }
}

/// `output` is a place among the machine's outputs, and `run` a number that `Start` has given.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Request {
    /// Leave the safe state, within the limits.
    Start { output: usize, order: Order },
    /// The runtime has finished the write for which it has sent `Start`.
    Written { output: usize },
    /// Answer when these pulses are over.
    Wait { output: usize, run: u64 },
    /// Go to the safe state, unless a later call has taken over.
    End { output: usize, run: u64 },
    /// Go to the safe state, or take note that it `is_safe` already.
    Stop { output: usize, is_safe: bool },
    /// Make every output safe.
    Halt,
    /// Fail if an output cannot be made safe.
    Check,
}

/// What an output is to do.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) level: u64,
    pub(crate) pulses: Option<Pulses>,
    /// The runtime sends bytes after the reply, and then says `Written`.
    pub(crate) runtime_writes: bool,
}

impl Order {
    pub(crate) fn level(level: u64) -> Self {
        Self {
            level,
            pulses: None,
            runtime_writes: false,
        }
    }
}

/// Pulses of equal length.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Pulses {
    on_ms: u64,
    gap_ms: u64,
    pub(crate) times: u32,
}

impl Pulses {
    /// On for `on`, `times` times, with `gap` in between.
    pub fn new(on: Duration, gap: Duration, times: u32) -> Self {
        let millis = |time: Duration| time.as_millis().try_into().unwrap_or(u64::MAX);
        Self {
            on_ms: millis(on),
            gap_ms: millis(gap),
            times,
        }
    }

    /// The length of each.
    pub fn on(self) -> Duration {
        Duration::from_millis(self.on_ms)
    }

    /// How many there are.
    pub fn times(self) -> u32 {
        self.times
    }

    pub(crate) fn gap(self) -> Duration {
        Duration::from_millis(self.gap_ms)
    }

    pub(crate) fn demand(self, limits: &Limits) -> Demand {
        let total = self.on().saturating_mul(self.times);
        let rests_between = limits.on_time.is_some_and(|it| self.gap() >= it.rest);
        Demand {
            writes: self.times,
            burst: if rests_between { self.on() } else { total },
            total,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Reply {
    /// After `Start`: the run's number, and how long it may last.
    pub(crate) run: u64,
    pub(crate) left_ms: Option<u64>,
    /// After `Stop`: whether this keeper had the output on.
    pub(crate) was_on: bool,
}

/// A request's number, the request, and whether a descriptor comes with it.
pub(super) type Question = (u64, Request, bool);
/// A request's number, and its outcome.
pub(super) type Answer = (u64, Result<Reply, Error>);

/// Sends one line, and a descriptor with it. The caller keeps other threads from doing the same.
pub(super) fn send(
    socket: &UnixStream,
    message: &impl Serialize,
    port: Option<BorrowedFd<'_>>,
) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    send_bytes(socket, &line, port)
}

fn send_bytes(socket: &UnixStream, mut rest: &[u8], port: Option<BorrowedFd>) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let flags = SendFlags::NOSIGNAL;
    #[cfg(not(target_os = "linux"))]
    let flags = SendFlags::empty();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extras = SendAncillaryBuffer::new(&mut space);
    if port.is_some() {
        extras.push(SendAncillaryMessage::ScmRights(port.as_slice()));
    }
    while !rest.is_empty() {
        let sent = retry_on_intr(|| sendmsg(socket, &[IoSlice::new(rest)], &mut extras, flags))?;
        extras.clear();
        rest = rest.get(sent..).unwrap_or_default();
    }
    Ok(())
}

/// The receiving end.
pub(super) struct Incoming(BufReader<Socket>);

impl Incoming {
    pub(super) fn new(socket: UnixStream) -> Self {
        let ports = VecDeque::new();
        Self(BufReader::new(Socket { socket, ports }))
    }

    /// The next message, until the other side has gone.
    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).ok()?;
        // By way of a value, which keeps the code for each type small.
        T::deserialize(&serde_json::from_slice::<Value>(&line).ok()?).ok()
    }

    /// The oldest descriptor that has come with a message.
    pub(super) fn take_port(&mut self) -> Option<OwnedFd> {
        self.0.get_mut().ports.pop_front()
    }
}

struct Socket {
    socket: UnixStream,
    ports: VecDeque<OwnedFd>,
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extras = RecvAncillaryBuffer::new(&mut space);
        let buffers = &mut [IoSliceMut::new(buffer)];
        let received = recvmsg(&self.socket, buffers, &mut extras, RecvFlags::empty())?;
        for extra in extras.drain() {
            if let RecvAncillaryMessage::ScmRights(ports) = extra {
                self.ports.extend(ports);
            }
        }
        Ok(received.bytes)
    }
}
