//! One declared chip.

use std::io;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::Param::{Flag, Hex, Number};
use tollgate_device::{
    Args, Catalogue, Cost, Declaration, Device, Exclusive, MAX_BYTES, Node, Tool, hex, opened,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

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
}

pub(crate) struct Chip {
    declaration: Declaration,
    wiring: Wiring,
    max_bytes: usize,
    driver: Arc<dyn Driver>,
    link: Exclusive<Option<Box<dyn Link>>>,
}

pub(crate) struct Transfer {
    send: Vec<u8>,
    split: bool,
}

impl Chip {
    pub(crate) fn new(name: &str, entry: &Entry, driver: Arc<dyn Driver>) -> Result<Self, Error> {
        let &Entry {
            bus,
            select,
            mode,
            max_per_minute,
            ..
        } = entry;
        let risk = entry.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(
            CATALOGUE.section,
            name,
            &entry.description,
            risk,
            max_per_minute,
        );
        let speed_hz = entry.speed_hz.unwrap_or(1_000_000);
        let max_bytes = entry.max_bytes.unwrap_or(4096);
        declaration.require(bus <= 6, "bus", "must be from 0 to 6")?;
        declaration.require(select <= 15, "select", "must be from 0 to 15")?;
        declaration.require(mode <= 3, "mode", "must be from 0 to 3")?;
        declaration.require(speed_hz > 0, "speed_hz", "must be more than 0")?;
        declaration.require(max_bytes > 0, "max_bytes", "must be more than 0")?;
        Ok(Self {
            declaration,
            wiring: Wiring {
                bus,
                select,
                speed_hz,
                mode,
            },
            max_bytes,
            driver,
            link: Exclusive::default(),
        })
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

    fn summary(&self) -> String {
        format!("{}, {} bytes at once", self.path(), self.max_bytes)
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
        Ok((
            Transfer {
                send,
                split: args.flag("split")?,
            },
            self.declaration.write(1),
        ))
    }

    fn judge(&self, transfer: &Transfer) -> Result<(), Error> {
        if transfer.fits(self.max_bytes) {
            return Ok(());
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
        self.declaration.count_write()?;
        let part = self.max_bytes.min(link.buffer()).max(1);
        let mut received = vec![0; transfer.send.len()];
        let parts = transfer.send.chunks(part).zip(received.chunks_mut(part));
        for (index, (send, receive)) in parts.enumerate() {
            let mut send_part = || {
                cancel.check()?;
                link.transfer(send, receive)
                    .map_err(|error| self.error(&error))
            };
            if let Err(error) = send_part() {
                *slot = None;
                return Err(Error::new(format!(
                    "{error}, after {} bytes were sent",
                    index * part
                )));
            }
        }
        Ok(hex(&received))
    }

    fn probe(&self) -> Result<(), Error> {
        self.node()
            .check_access()
            .map_err(|error| self.error(&error))
    }
}
