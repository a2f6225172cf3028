//! One declared port, and the tools that use it.

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serialport::SerialPortBuilder;
use tollgate_device::Param::{Flag, Hex, Number, Text};
use tollgate_device::{
    Actuator, Args, Catalogue, Cost, Declaration, Device, Exclusive, Limiter, MAX_BYTES, Machine,
    Node, SAFE_BYTES_NEEDED, State, Tool, hex, limit_keys, opened,
};
use tollgate_kernel::{Cancel, Error, Kind};
use tollgate_sync::sleep;
use tollgate_text::Secrets;

use crate::connection::{Connection, LOOKAHEAD_BYTES, Opener, PIECE};
use crate::entry::Entry;
use crate::input::Input;
use crate::lines::{self, Lines};
use crate::reading::Reading;
use crate::safe::SafeBytes;

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "serial",
    kind: Kind::new("serial device", 3),
    key: "port",
    own_words: false,
    tools: &[
        Tool {
            name: "serial_write",
            about: "Send text or data to a serial port. With until, length or timeout_ms, also \
                read the reply.",
            changes: true,
            required: &[],
            optional: &[
                Text("text"),
                Hex("data"),
                Text("until"),
                Number("length"),
                Number("timeout_ms"),
                Flag("hex"),
            ],
        },
        Tool {
            name: "serial_read",
            about: "Read a serial port until a delimiter, a length or the timeout. fresh drops \
                older input.",
            changes: false,
            required: &[],
            optional: &[
                Text("until"),
                Number("length"),
                Number("timeout_ms"),
                Flag("hex"),
                Flag("fresh"),
            ],
        },
    ],
};

/// How long a write of the safe bytes waits for another call to leave the port.
const BUSY_TIMEOUT: Duration = Duration::from_millis(100);
const SENT_BY_KEEPER: &str = "sent the safe bytes; the port is in use, so no reply was read";

pub(crate) struct Port {
    declaration: Declaration,
    entry: Entry,
    limiter: Limiter,
    safe: Option<Arc<SafeBytes>>,
    opener: Opener,
    secrets: Secrets,
    line: Exclusive<Line>,
}

#[derive(Default)]
struct Line {
    connection: Option<Connection>,
    /// It outlasts the connection.
    input: Input,
}

pub(crate) enum Operation {
    Read {
        reading: Reading,
        fresh: bool,
    },
    Write {
        bytes: Vec<u8>,
        reply: Option<Reading>,
    },
}

impl Port {
    pub(crate) fn new(
        declaration: Declaration,
        entry: Entry,
        builder: SerialPortBuilder,
        machine: &Arc<Machine>,
        secrets: Secrets,
    ) -> Result<Self, Error> {
        // Links are not followed, since what a stable name leads to changes with each replug.
        let path: PathBuf = Path::new(&entry.path).components().collect();
        let id = format!("serial-{}", path.display());
        let opener = match machine.simulation() {
            Some(board) => Opener::Simulated(board.part(&id)),
            None => Opener::Real(builder),
        };
        let safe = safe_bytes(&declaration, &entry)?.map(|bytes| {
            let (ending, wait) = (&entry.line_ending, entry.boot_wait_secs.0);
            Arc::new(SafeBytes::new(
                declaration.clone(),
                bytes,
                ending,
                opener.clone(),
                wait,
            ))
        });
        let missing = safe
            .is_none()
            .then(|| format!("safe_text or {SAFE_BYTES_NEEDED}"));
        let limits = limit_keys!(entry).check(&declaration, missing.as_deref())?;
        let actuator = safe.clone().map(|safe| -> Arc<dyn Actuator> { safe });
        Ok(Self {
            limiter: machine.add_output(declaration.clone(), &id, limits, actuator),
            declaration,
            entry,
            safe,
            opener,
            secrets,
            line: Exclusive::default(),
        })
    }

    fn safe_bytes(&self) -> Option<&[u8]> {
        self.safe.as_ref().map(|safe| safe.bytes.as_slice())
    }

    /// Sends within the limits, which never refuse the safe bytes.
    fn write(
        &self,
        connection: &mut Connection,
        inbox: &mut Vec<u8>,
        bytes: &[u8],
        cancel: &Cancel,
    ) -> Result<(), Error> {
        if self.safe_bytes() == Some(bytes) {
            self.send(connection, inbox, bytes, cancel)?;
            return self.limiter.note_safe();
        }
        let level = self.safe.as_ref().map_or(0, |safe| safe.level_of(bytes));
        let file = connection.file();
        let write = |cancel: &Cancel| self.send(connection, inbox, bytes, cancel);
        self.limiter
            .send(level, file.as_ref().map(AsFd::as_fd), cancel, write)
    }

    fn node(&self) -> Node {
        let absent =
            "plug the device in, or enable the port; serial_list shows the ports that exist";
        Node::new(self.entry.path.clone(), "dialout", absent.into())
    }

    fn error(&self, error: &io::Error) -> Error {
        self.declaration.error(&self.node().explain(error))
    }

    fn lost(&self, error: &io::Error) -> Error {
        self.declaration.error(&format!(
            "lost {} ({error}); the next call opens it again",
            self.entry.path
        ))
    }

    /// The connection, open and past its boot wait. One that died since the last call is opened
    /// again.
    fn connect<'a>(
        &self,
        slot: &'a mut Option<Connection>,
        inbox: &mut Vec<u8>,
        cancel: &Cancel,
    ) -> Result<&'a mut Connection, Error> {
        slot.take_if(|connection| connection.catch_up(inbox).is_err());
        let connection =
            opened(slot, || Connection::open(&self.opener)).map_err(|error| self.error(&error))?;
        if let Some((safe, file)) = self.safe.as_ref().zip(connection.file()) {
            safe.use_connection(&file);
        }
        sleep(
            self.entry
                .boot_wait_secs
                .0
                .saturating_sub(connection.opened.elapsed()),
            cancel,
        )?;
        connection
            .catch_up(inbox)
            .map_err(|error| self.lost(&error))?;
        Ok(connection)
    }

    /// Sends `bytes` once. After a failure it says how far it got, and nothing is sent again.
    fn send(
        &self,
        connection: &mut Connection,
        inbox: &mut Vec<u8>,
        bytes: &[u8],
        cancel: &Cancel,
    ) -> Result<(), Error> {
        // The time that the kernel's buffer takes to empty, and some more.
        let stall_timeout =
            Duration::from_secs(2) + Duration::from_secs(4096 * 12) / self.entry.baud;
        let mut sent = 0;
        let mut progress = Instant::now();
        while let Some(rest @ [_, ..]) = bytes.get(sent..) {
            let step = cancel.check().and_then(|()| match connection.send(rest) {
                Ok(0) if progress.elapsed() > stall_timeout => {
                    Err(self.declaration.error(&"the device takes no more input"))
                }
                // A device that answers as it goes would overrun the kernel's buffer.
                Ok(taken) if inbox.len() < 2 * MAX_BYTES as usize => {
                    // An error here is met again by the next step.
                    let _ = connection.catch_up(inbox);
                    Ok(taken)
                }
                taken => taken.map_err(|error| self.lost(&error)),
            });
            match step {
                Ok(0) => {}
                Ok(taken) => {
                    sent += taken;
                    progress = Instant::now();
                }
                Err(error) => {
                    connection.discard_output();
                    return Err(Error::new(format!(
                        "{error}; at most {sent} of {} bytes were sent",
                        bytes.len()
                    )));
                }
            }
        }
        Ok(())
    }

    /// Reads from `start` in the unread input. What lies before it, or past the end, stays there.
    fn read(
        &self,
        connection: &mut Connection,
        input: &mut Input,
        start: usize,
        reading: &Reading,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let deadline = Instant::now() + reading.timeout();
        let wake_up = cancel.or_after(reading.timeout());
        loop {
            let timed_out = Instant::now() >= deadline;
            let arrived = input.unread.get(start..).unwrap_or_default();
            if let Some((length, notice)) = reading.end(arrived, timed_out) {
                // A read that ends inside a line may end inside a secret, whose rest is still on
                // its way.
                let inside_line = arrived
                    .get(..length)
                    .and_then(<[u8]>::last)
                    .is_some_and(|last| *last != b'\n');
                if inside_line && arrived.len() - length < LOOKAHEAD_BYTES {
                    connection.settle(&mut input.unread);
                }
                let bytes = input.take(start..start + length, &self.secrets);
                let parts = [reading.show(bytes), notice]
                    .into_iter()
                    .filter(|part| !part.is_empty());
                return Ok(parts.collect::<Vec<_>>().join("\n"));
            }
            cancel.check()?;
            connection
                .wait_for_input(&wake_up)
                .and_then(|()| connection.receive(&mut input.unread, Duration::ZERO))
                .map_err(|error| self.lost(&error))?;
        }
    }
}

impl Device for Port {
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        Some(&self.limiter)
    }

    fn summary(&self) -> String {
        let ending = match self.entry.line_ending.as_str() {
            "" => "adds no line ending".into(),
            ending => format!("ends text with {ending:?}"),
        };
        let safe = match (&self.entry.safe_text, &self.entry.safe_data) {
            (Some(text), _) => format!(", safe after the text {text:?}"),
            (_, Some(data)) => format!(", safe after {}", hex(data)),
            _ => String::new(),
        };
        format!(
            "{} at {} baud, {ending}{safe}",
            self.entry.path, self.entry.baud
        )
    }

    fn clash(&self, other: &Self) -> Option<String> {
        (Path::new(&self.entry.path) == Path::new(&other.entry.path))
            .then(|| self.entry.path.clone())
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Operation, Cost), Error> {
        if args.tool() == "serial_read" {
            return Ok((
                Operation::Read {
                    reading: Reading::new(args)?,
                    fresh: args.flag("fresh")?,
                },
                Cost::READ,
            ));
        }
        let bytes = match (args.text("text")?, args.bytes("data")?) {
            (None, Some(data)) => data,
            (Some(text), None) if self.entry.line_ending.is_empty() => text,
            (Some(text), None) => {
                one_line(&text, self.entry.line_ending.as_bytes()).ok_or_else(|| {
                    args.error(&format!(
                        "`text` holds a line break or {}, so the device would take it as several \
                     commands; \
                    send one line in each call",
                        self.declaration.setting("line_ending")
                    ))
                })?
            }
            _ => return Err(args.error("give either `text` or `data`")),
        };
        let reply = Some(Reading::new(args)?).filter(Reading::was_asked_for);
        let cost = self.declaration.write(self.safe_bytes() == Some(&bytes));
        Ok((Operation::Write { bytes, reply }, cost))
    }

    fn judge(&self, operation: &Operation) -> Result<(), Error> {
        match operation {
            Operation::Write { bytes, .. } if self.safe_bytes() != Some(bytes) => {
                self.limiter.judge(None)
            }
            _ => Ok(()),
        }
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        let secrets = &self.secrets;
        // Another call or another process may keep the port for minutes. The keeper that has the
        // device on can send the safe bytes meanwhile.
        let is_urgent = matches!(operation, Operation::Write { bytes, .. }
            if self.safe_bytes() == Some(bytes) && self.limiter.is_held());
        let through_keeper = |error: Error| match is_urgent && cancel.check().is_ok() {
            true => self.limiter.make_safe().map(|()| SENT_BY_KEEPER.into()),
            false => Err(error),
        };
        let patience = if is_urgent {
            &cancel.or_after(BUSY_TIMEOUT)
        } else {
            cancel
        };
        let mut line = match self.line.acquire(patience) {
            Ok(line) => line,
            Err(error) => return through_keeper(error),
        };
        let Line { connection, input } = &mut *line;
        let connection = match self.connect(connection, &mut input.unread, cancel) {
            Ok(connection) => connection,
            Err(error) => return through_keeper(error),
        };
        input.keep_newest(MAX_BYTES as usize, secrets);
        let (bytes, reply) = match operation {
            Operation::Write { bytes, reply } => (bytes, reply),
            Operation::Read { reading, fresh } => {
                if *fresh {
                    input.keep_newest(0, secrets);
                }
                return self.read(connection, input, 0, reading, cancel);
            }
        };
        // What came before, such as a boot banner, is not the reply.
        let start = input.unread.len();
        self.write(connection, &mut input.unread, bytes, cancel)?;
        let sent = format!("sent {} bytes", bytes.len());
        let Some(reading) = reply else {
            return Ok(sent);
        };
        self.read(connection, input, start, reading, cancel)
            .map_err(|error| Error::new(format!("{sent}, and then: {error}")))
    }

    fn probe(&self) -> Result<(), Error> {
        let reached = match &self.opener {
            Opener::Simulated(part) => part.setting().map(drop),
            Opener::Real(_) => self.node().check_access(),
        };
        reached.map_err(|error| self.error(&error))
    }

    fn state(&self) -> Result<State, Error> {
        match &self.opener {
            Opener::Simulated(part) => part.state(self.safe_bytes()),
            Opener::Real(_) => self.probe().and_then(|()| self.limiter.recorded_state()),
        }
    }

    /// The value is one line that the device says.
    fn set(&self, value: &str) -> Result<(), Error> {
        let Opener::Simulated(part) = &self.opener else {
            return Ok(());
        };
        let ending = match self.entry.line_ending.as_str() {
            "" => "\n",
            ending => ending,
        };
        part.set(value, &|line| match line.len() {
            0..=4096 => Ok(hex(format!("{line}{ending}").as_bytes())),
            _ => Err(Error::new("a simulated line holds at most 4096 bytes")),
        })
    }

    /// The config vouches that the request only asks, so it does not count as a write.
    fn read_lines(
        &self,
        request: Option<&str>,
        take: &mut dyn FnMut(&str) -> bool,
        cancel: &Cancel,
    ) -> Result<(), Error> {
        let mut line = self.line.acquire(cancel)?;
        let Line { connection, input } = &mut *line;
        let connection = self.connect(connection, &mut input.unread, cancel)?;
        // What came before is old, and may end inside a line. Of a device that sends unasked, the
        // kernel may also have dropped a part.
        let is_inside = |last: &u8| !lines::is_break(*last);
        let skip_first = request.is_none() || input.unread.last().is_some_and(is_inside);
        input.keep_newest(0, &self.secrets);
        let mut lines = Lines::new(skip_first);
        if let Some(request) = request {
            let request = format!("{request}{}", self.entry.line_ending);
            self.send(connection, &mut input.unread, request.as_bytes(), cancel)?;
        }
        while !lines.feed(&std::mem::take(&mut input.unread), take) {
            cancel.check()?;
            connection
                .wait_for_input(cancel)
                .and_then(|()| connection.receive(&mut input.unread, Duration::ZERO))
                .map_err(|error| self.lost(&error))?;
        }
        Ok(())
    }
}

/// The bytes of `safe_text` or `safe_data`.
fn safe_bytes(declaration: &Declaration, entry: &Entry) -> Result<Option<Vec<u8>>, Error> {
    let bytes = match (&entry.safe_text, &entry.safe_data) {
        (None, data) => return Ok(data.as_deref().map(Vec::from)),
        (Some(_), Some(_)) => {
            return Err(declaration.bad_setting("safe_text", "cannot be given with safe_data"));
        }
        (Some(text), None) if entry.line_ending.is_empty() => Some(text.as_bytes().into()),
        (Some(text), None) => one_line(text.as_bytes(), entry.line_ending.as_bytes()),
    };
    let bytes = bytes.filter(|bytes| (1..=PIECE).contains(&bytes.len()));
    let rule = "must be one line of 1 to 256 bytes; safe_data can hold several lines";
    declaration.require(bytes.is_some(), "safe_text", rule)?;
    Ok(bytes)
}

/// `text` with `ending` in place of the line breaks at its end, unless it has more inside.
fn one_line(mut text: &[u8], ending: &[u8]) -> Option<Vec<u8>> {
    let breaks = [ending, b"\r", b"\n"];
    while let Some(shorter) = breaks
        .iter()
        .find_map(|line_break| text.strip_suffix(*line_break))
    {
        text = shorter;
    }
    let holds = |line_break: &&[u8]| {
        text.windows(line_break.len())
            .any(|bytes| bytes == *line_break)
    };
    (!breaks.iter().any(holds)).then(|| [text, ending].concat())
}
