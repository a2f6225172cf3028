//! One declared chip.

use std::io;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use tollgate_device::Param::{Flag, Hex, Number};
use tollgate_device::{
    Args, Catalogue, Device, MOST_BYTES, Node, Terms, Tool, Weight, hex, opened, take_turn,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::{Driver, Link, Wiring};

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "spi",
    kind: Kind::new("spi device", 3),
    key: "device",
    own_words: false,
    tools: &[Tool {
        name: "spi_transfer",
        about: "Send data, then `read` zero bytes, to an SPI chip. Gives the bytes that came back meanwhile.",
        changes: true,
        required: &[Hex("data")],
        optional: &[Number("read"), Flag("split")],
    }],
};

const SPLIT: &str =
    "nothing was sent; with `split` it goes in parts, but the chip is released between them";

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
    terms: Terms,
    wiring: Wiring,
    max_bytes: usize,
    driver: Arc<dyn Driver>,
    link: Mutex<Option<Box<dyn Link>>>,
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
        let terms = Terms::new(
            CATALOGUE.section,
            name,
            &entry.description,
            risk,
            max_per_minute,
        );
        let (speed_hz, max_bytes) = (
            entry.speed_hz.unwrap_or(1_000_000),
            entry.max_bytes.unwrap_or(4096),
        );
        terms.require(bus <= 6, "bus", "must be from 0 to 6")?;
        terms.require(select <= 15, "select", "must be from 0 to 15")?;
        terms.require(mode <= 3, "mode", "must be from 0 to 3")?;
        terms.require(speed_hz > 0, "speed_hz", "must be more than 0")?;
        terms.require(max_bytes > 0, "max_bytes", "must be more than 0")?;
        Ok(Self {
            terms,
            wiring: Wiring {
                bus,
                select,
                speed_hz,
                mode,
            },
            max_bytes,
            driver,
            link: Mutex::default(),
        })
    }

    fn path(&self) -> String {
        format!("/dev/spidev{}.{}", self.wiring.bus, self.wiring.select)
    }

    fn node(&self) -> Node {
        Node::of_interface(self.path(), "spi", self.driver.is_pi())
    }

    fn fault(&self, error: &io::Error) -> Error {
        self.terms.fault(&self.node().explain(error))
    }

    /// Refuses a transfer that is over `most` bytes and may not be split.
    fn fits(&self, transfer: &Transfer, most: usize, setting: &str) -> Result<(), Error> {
        match transfer.send.len() {
            length if length <= most || transfer.split => Ok(()),
            length => Err(self.terms.fault(&format!(
                "{length} bytes is over the limit of {most} ({setting}); {SPLIT}"
            ))),
        }
    }
}

impl Device for Chip {
    type Order = Transfer;

    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn summary(&self) -> String {
        format!("{}, {} bytes at once", self.path(), self.max_bytes)
    }

    fn clash(&self, other: &Self) -> Option<String> {
        Some(self.path()).filter(|path| *path == other.path())
    }

    fn order(&self, args: &Args<'_>) -> Result<(Transfer, Weight), Error> {
        let mut send = args.need("data", Args::bytes)?;
        let room = MOST_BYTES.saturating_sub(send.len() as u32);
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
            self.terms.write(1),
        ))
    }

    fn judge(&self, transfer: &Transfer) -> Result<(), Error> {
        self.fits(transfer, self.max_bytes, &self.terms.setting("max_bytes"))
    }

    fn run(&self, transfer: &Transfer, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = take_turn(&self.link, cancel)?;
        let link = opened(&mut slot, || self.driver.open(self.wiring))
            .map_err(|error| self.fault(&error))?;
        self.fits(transfer, link.buffer(), "the kernel's spidev.bufsiz")?;
        self.terms.spend()?;
        let (part, mut received) = (
            self.max_bytes.min(link.buffer()).max(1),
            vec![0; transfer.send.len()],
        );
        for (index, (send, receive)) in transfer
            .send
            .chunks(part)
            .zip(received.chunks_mut(part))
            .enumerate()
        {
            if let Err(error) = cancel
                .check()
                .and_then(|()| link.transfer(send, receive).map_err(|e| self.fault(&e)))
            {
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
        self.node().reach().map_err(|error| self.fault(&error))
    }
}
