//! The simulated board: a file for each wire, which any process can read and write.
//!
//! Like a real board it has no logic. A wire keeps its value until somebody writes another, and it
//! takes no lock, so a frozen process is in nobody's way.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use tollgate_kernel::{Cancel, CancelSource, Error};
use tollgate_stop::watch;
use tollgate_sync::{Notifier, wait_for};

use crate::limits::{replace_file, uptime};
use crate::machine::file_name;
use crate::{Bytes, State, hex};

const HEADER: &str = "tollgate-trace 1\n";
/// A trace that has grown to this size loses its older half.
const MAX_TRACE_BYTES: usize = 256 << 10;
/// Of a longer write, only the start and the length are kept.
const MAX_SHOWN_BYTES: usize = 1024;
const UNPLUGGED: &str = "unplugged";

/// The folder that holds a simulated board.
#[derive(Debug, Clone)]
pub struct Simulation(PathBuf);

impl Simulation {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// The part that stands in for the hardware with this id, such as `gpio-24`.
    pub fn part(&self, id: &str) -> SimulatedPart {
        let trace = |end| Trace(self.0.join(format!("{}.{end}", file_name(id))));
        SimulatedPart {
            output: trace("out"),
            input: trace("in"),
        }
    }
}

/// One simulated pin or device.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SimulatedPart {
    /// What the tools have written to it.
    pub output: Trace,
    /// What `devices set` has given it to answer with.
    pub input: Trace,
}

impl SimulatedPart {
    /// Sets what it answers. `parse` reads any value but `unplugged`.
    pub fn set(
        &self,
        value: &str,
        parse: &dyn Fn(&str) -> Result<String, Error>,
    ) -> Result<(), Error> {
        let value = match value {
            UNPLUGGED => value.into(),
            _ => parse(value)?,
        };
        let path = &self.input.0;
        let appended = self.input.append(&value);
        appended.map_err(|error| Error::new(format!("cannot write {path:?}: {error}")))?;
        watch::touch(path);
        Ok(())
    }

    /// Sets the bytes that it answers, from hex.
    pub fn set_hex(&self, value: &str) -> Result<(), Error> {
        self.set(value, &|text| {
            let bytes = Bytes::try_from(serde_json::Value::from(text));
            Ok(hex(&bytes.map_err(Error::new)?))
        })
    }

    /// What it was last set to. Fails with `NotConnected` while that is `unplugged`.
    pub fn setting(&self) -> io::Result<Option<Step>> {
        match self.input.last()? {
            Some(step) if step.value == UNPLUGGED => Err(io::Error::new(
                ErrorKind::NotConnected,
                "the simulated device is unplugged",
            )),
            step => Ok(step),
        }
    }

    /// The bytes that it answers.
    pub fn answer(&self) -> io::Result<Vec<u8>> {
        Ok(self.setting()?.map(|step| step.bytes()).unwrap_or_default())
    }

    /// Takes `send`, and fills `receive` with its answer and then zeros.
    pub fn exchange(&self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        let mut answer = self.answer()?.into_iter();
        receive.fill_with(|| answer.next().unwrap_or(0));
        match send.get(..MAX_SHOWN_BYTES) {
            _ if send.is_empty() => Ok(()),
            Some(start) if start.len() < send.len() => {
                let value = format!("{} ... {} bytes", hex(start), send.len());
                self.output.append(&value)
            }
            _ => self.output.append(&hex(send)),
        }
    }

    /// A device that takes bytes is on if the last that it got were not its safe ones.
    pub fn state(&self, safe: Option<&[u8]>) -> Result<State, Error> {
        Ok(match self.output.last().map_err(Error::new)? {
            Some(step) => {
                let is_safe = safe.is_some_and(|safe| step.value == hex(safe));
                State::of(!is_safe).with_value(step.value)
            }
            None => State::of(false),
        })
    }
}

/// The values that one wire has had. Each line of its file is a time and a value.
#[derive(Debug, Clone)]
pub struct Trace(PathBuf);

/// One write to a wire.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// When, as the time since the boot.
    pub time: Duration,
    /// What was written.
    pub value: String,
}

impl Step {
    /// Its value, if that is hex.
    pub fn bytes(&self) -> Vec<u8> {
        ::hex::decode(self.value.replace(' ', "")).unwrap_or_default()
    }

    /// How long ago it was.
    pub fn age(&self) -> Duration {
        uptime().abs_diff(self.time)
    }

    fn parse(line: &str) -> Option<Self> {
        let (micros, value) = line.strip_suffix('\n')?.split_once(' ')?;
        Some(Self {
            time: Duration::from_micros(micros.parse().ok()?),
            value: value.into(),
        })
    }
}

impl Trace {
    /// Gives it a value, which must be one line.
    pub fn append(&self, value: &str) -> io::Result<()> {
        let line = format!("{} {value}\n", uptime().as_micros());
        let mut file = match File::options().append(true).open(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return replace_file(&self.0, format!("{HEADER}{line}").as_bytes(), false);
            }
            file => file?,
        };
        if file.metadata()?.len() < MAX_TRACE_BYTES as u64 {
            return file.write_all(line.as_bytes());
        }
        let text = self.read()?;
        let newer = text.get(text.len() / 2..).unwrap_or_default();
        let (_, newer) = newer.split_once('\n').unwrap_or_default();
        replace_file(&self.0, format!("{HEADER}{newer}{line}").as_bytes(), false)
    }

    /// Its value now, unless nobody has written one.
    pub fn last(&self) -> io::Result<Option<Step>> {
        let text = self.read()?;
        Ok(text.split_inclusive('\n').rev().find_map(Step::parse))
    }

    /// The writes after `seen`, oldest first.
    pub fn after(&self, seen: Option<&Step>) -> io::Result<Vec<Step>> {
        let text = self.read()?;
        let newest_first = text.split_inclusive('\n').rev().filter_map(Step::parse);
        let mut steps: Vec<Step> = newest_first.take_while(|it| Some(it) != seen).collect();
        steps.reverse();
        Ok(steps)
    }

    /// Waits until `devices set` has written something after `seen`.
    pub fn wait(&self, seen: Option<&Step>, cancel: &Cancel) -> Result<(), Error> {
        let moved = Moved(self.clone(), seen.cloned());
        _ = wait_for(&Notifier::default(), &cancel.or_when(moved), || None::<()>);
        cancel.check()
    }

    /// The lines after the header.
    fn read(&self) -> io::Result<String> {
        let text = match std::fs::read_to_string(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
            text => text?,
        };
        text.strip_prefix(HEADER).map(String::from).ok_or_else(|| {
            let path = &self.0;
            io::Error::other(format!(
                "{path:?} is damaged, or from a newer tollgate; remove it"
            ))
        })
    }
}

/// Cancels once a trace has moved on from a step.
struct Moved(Trace, Option<Step>);

impl CancelSource for Moved {
    fn is_cancelled(&self) -> bool {
        !self.0.last().is_ok_and(|last| last == self.1)
    }

    fn subscribe(&self, waker: &Arc<Waker>) -> bool {
        watch::subscribe(&self.0.0, waker)
    }
}
