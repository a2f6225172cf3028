//! One declared port, and the tools that use it.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use serialport::SerialPortBuilder;
use tollgate_device::Param::{Flag, Hex, Number, Text};
use tollgate_device::{
    Args, Catalogue, Cost, Declaration, Device, Exclusive, MAX_BYTES, Node, Tool, opened,
};
use tollgate_kernel::{Cancel, Error, Kind};
use tollgate_sync::{Poller, sleep};
use tollgate_text::Secrets;

use crate::connection::{Connection, LOOKAHEAD_BYTES};
use crate::entry::Entry;
use crate::input::Input;
use crate::reading::Reading;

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

pub(crate) struct Port {
    declaration: Declaration,
    entry: Entry,
    opener: SerialPortBuilder,
    secrets: Secrets,
    state: Exclusive<State>,
}

#[derive(Default)]
struct State {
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
        opener: SerialPortBuilder,
        secrets: Secrets,
    ) -> Self {
        Self {
            declaration,
            entry,
            opener,
            secrets,
            state: Exclusive::default(),
        }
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
        let poller = Poller::new(&cancel.or_after(reading.timeout())).map_err(Error::new)?;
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
                .wait_for_input(&poller)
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

    fn summary(&self) -> String {
        let ending = match self.entry.line_ending.as_str() {
            "" => "adds no line ending".into(),
            ending => format!("ends text with {ending:?}"),
        };
        format!("{} at {} baud, {ending}", self.entry.path, self.entry.baud)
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
        Ok((Operation::Write { bytes, reply }, self.declaration.write(1)))
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        let secrets = &self.secrets;
        let State { connection, input } = &mut *self.state.acquire(cancel)?;
        let connection = self.connect(connection, &mut input.unread, cancel)?;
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
        self.declaration.count_write()?;
        self.send(connection, &mut input.unread, bytes, cancel)?;
        let sent = format!("sent {} bytes", bytes.len());
        let Some(reading) = reply else {
            return Ok(sent);
        };
        self.read(connection, input, start, reading, cancel)
            .map_err(|error| Error::new(format!("{sent}, and then: {error}")))
    }

    fn probe(&self) -> Result<(), Error> {
        self.node()
            .check_access()
            .map_err(|error| self.error(&error))
    }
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
