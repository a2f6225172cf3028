//! One declared chip.

use std::io;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::Param::{Flag, Hex, Number};
use tollgate_device::{
    Actuator, Args, Bytes, Catalogue, Conditions, Cost, Declaration, Device, Exclusive, Limiter,
    MAX_BYTES, Machine, Names, Node, SAFE_BYTES_NEEDED, Seconds, SimulatedPart, State, Tool, hex,
    limit_keys, opened,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::safe::SafeTransfer;
use crate::simulated::Simulated;
use crate::{Driver, Link, Wiring, rules};

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "spi",
    kind: Kind::new("spi device", 3),
    key: "device",
    own_words: false,
    tools: &[Tool {
        name: "spi_transfer",
        about: "Send data, then `read` zero bytes, to an SPI chip. Gives the bytes that came back \
            meanwhile.",
        changes: true,
        required: &[Hex("data")],
        optional: &[Number("read"), Flag("split")],
    }],
};

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    bus: u8,
    select: u8,
    speed_hz: Option<u32>,
    #[serde(default)]
    mode: u8,
    max_bytes: Option<usize>,
    #[serde(default)]
    description: String,
    risk: Option<Risk>,
    max_per_minute: Option<u32>,
    safe_data: Option<Bytes>,
    max_on_secs: Option<Seconds>,
    rest_secs: Option<Seconds>,
    max_on_secs_per_day: Option<Seconds>,
    #[serde(default)]
    requires: Conditions,
    #[serde(default)]
    excludes: Names,
}

pub(crate) struct Chip {
    declaration: Declaration,
    wiring: Wiring,
    max_bytes: usize,
    safe_data: Option<Bytes>,
    limiter: Limiter,
    driver: Arc<dyn Driver>,
    simulated: Option<SimulatedPart>,
    link: Exclusive<Option<Box<dyn Link>>>,
}

pub(crate) struct Transfer {
    send: Vec<u8>,
    split: bool,
}

impl Chip {
    pub(crate) fn new(
        name: &str,
        entry: &Entry,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Self, Error> {
        let &Entry {
            bus, select, mode, ..
        } = entry;
        let risk = entry.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(CATALOGUE.section, name, &entry.description, risk);
        let speed_hz = entry.speed_hz.unwrap_or(1_000_000);
        let max_bytes = entry.max_bytes.unwrap_or(4096);
        declaration.require(bus <= 6, "bus", "must be from 0 to 6")?;
        declaration.require(select <= 15, "select", "must be from 0 to 15")?;
        declaration.require(mode <= 3, "mode", "must be from 0 to 3")?;
        declaration.require(speed_hz > 0, "speed_hz", "must be more than 0")?;
        declaration.require(max_bytes > 0, "max_bytes", "must be more than 0")?;
        let fits = entry.safe_data.iter().all(|data| data.len() <= max_bytes);
        declaration.require(fits, "safe_data", "must not be longer than max_bytes")?;
        let missing = entry.safe_data.is_none().then_some(SAFE_BYTES_NEEDED);
        let limits = limit_keys!(entry).check(&declaration, missing)?;

        let wiring = Wiring {
            bus,
            select,
            speed_hz,
            mode,
        };
        let id = format!("spi-{bus}-{select}");
        let simulated = machine.simulation().map(|board| board.part(&id));
        let driver: Arc<dyn Driver> = match simulated.clone() {
            Some(part) => Arc::new(Simulated(part)),
            None => driver,
        };
        let safe = entry.safe_data.clone().map(|data| -> Arc<dyn Actuator> {
            Arc::new(SafeTransfer {
                declaration: declaration.clone(),
                driver: Arc::clone(&driver),
                wiring,
                data,
            })
        });
        Ok(Self {
            limiter: machine.add_output(declaration.clone(), &id, limits, safe),
            declaration,
            wiring,
            max_bytes,
            safe_data: entry.safe_data.clone(),
            driver,
            simulated,
            link: Exclusive::default(),
        })
    }

    fn makes_safe(&self, send: &[u8]) -> bool {
        self.safe_data.as_deref() == Some(send)
    }

    /// Sends in parts that the limits allow, and gives what came back.
    fn exchange(&self, link: &mut dyn Link, send: &[u8], cancel: &Cancel) -> Result<String, Error> {
        let part = self.max_bytes.min(link.buffer()).max(1);
        let mut received = vec![0; send.len()];
        let parts = send.chunks(part).zip(received.chunks_mut(part));
        for (index, (send, receive)) in parts.enumerate() {
            let sent = cancel.check().and_then(|()| {
                link.transfer(send, receive)
                    .map_err(|error| self.error(&error))
            });
            let before = index * part;
            sent.map_err(|error| Error::new(format!("{error}, after {before} bytes were sent")))?;
        }
        Ok(hex(&received))
    }

    fn path(&self) -> String {
        format!("/dev/spidev{}.{}", self.wiring.bus, self.wiring.select)
    }

    fn node(&self) -> Node {
        Node::of_interface(self.path(), "spi", self.driver.is_pi())
    }

    fn error(&self, error: &io::Error) -> Error {
        self.declaration.error(&self.node().explain(error))
    }
}

impl Transfer {
    fn fits(&self, limit: usize) -> bool {
        self.split || self.send.len() <= limit
    }
}

impl Device for Chip {
    type Operation = Transfer;

    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        Some(&self.limiter)
    }

    fn summary(&self) -> String {
        let safe = self.safe_data.as_deref().map(hex);
        let safe = safe.map(|data| format!(", safe after {data}"));
        format!(
            "{}, {} bytes at once{}",
            self.path(),
            self.max_bytes,
            safe.unwrap_or_default()
        )
    }

    fn clash(&self, other: &Self) -> Option<String> {
        Some(self.path()).filter(|path| *path == other.path())
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Transfer, Cost), Error> {
        let mut send = args.required("data", Args::bytes)?;
        let room = MAX_BYTES.saturating_sub(send.len() as u32);
        send.resize(
            send.len() + args.number("read", 0..=room)?.unwrap_or(0) as usize,
            0,
        );
        // SPI has no read that sends nothing.
        let cost = self.declaration.write(self.makes_safe(&send));
        Ok((
            Transfer {
                send,
                split: args.flag("split")?,
            },
            cost,
        ))
    }

    fn judge(&self, transfer: &Transfer) -> Result<(), Error> {
        if self.makes_safe(&transfer.send) {
            return Ok(());
        }
        if transfer.fits(self.max_bytes) {
            return self.limiter.judge(None);
        }
        Err(rules::over_max_bytes(&self.declaration, transfer.send.len(), self.max_bytes).into())
    }

    fn run(&self, transfer: &Transfer, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = self.link.acquire(cancel)?;
        let link = opened(&mut slot, || self.driver.open(self.wiring))
            .map_err(|error| self.error(&error))?;
        if !transfer.fits(link.buffer()) {
            let length = transfer.send.len();
            return Err(rules::over_kernel_buffer(
                &self.declaration,
                length,
                link.buffer(),
            ));
        }
        let mut exchange = |cancel: &Cancel| self.exchange(link.as_mut(), &transfer.send, cancel);
        let received = match self.makes_safe(&transfer.send) {
            true => exchange(cancel).and_then(|it| self.limiter.note_safe().map(|()| it)),
            false => self.limiter.send(0, None, cancel, exchange),
        };
        if received.is_err() {
            *slot = None;
        }
        received
    }

    fn probe(&self) -> Result<(), Error> {
        let reached = match &self.simulated {
            Some(part) => part.setting().map(drop),
            None => self.node().check_access(),
        };
        reached.map_err(|error| self.error(&error))
    }

    fn state(&self) -> Result<State, Error> {
        match &self.simulated {
            Some(part) => part.state(self.safe_data.as_deref()),
            None => self.probe().and_then(|()| self.limiter.recorded_state()),
        }
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        self.simulated.iter().try_for_each(|it| it.set_hex(value))
    }
}
