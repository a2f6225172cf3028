//! One declared bus, with its addresses.

use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use serde::Deserialize;
use tollgate_device::Param::{Hex, Number, Text};
use tollgate_device::{Args, Catalogue, Device, Node, Terms, Tool, Weight, hex, opened, take_turn};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::{Driver, Link};

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "i2c",
    kind: Kind::new("i2c device", 3),
    key: "device",
    own_words: false,
    tools: &[
        Tool {
            name: "i2c_scan",
            about: "Which I2C addresses answer.",
            changes: false,
            required: &[],
            optional: &[],
        },
        Tool {
            name: "i2c_read",
            about: "Read length bytes from an I2C address such as 0x48, starting at register if given.",
            changes: false,
            required: &[Number("length")],
            optional: &[Text("address"), Text("register")],
        },
        Tool {
            name: "i2c_write",
            about: "Write to an I2C address. The data starts with the register, if the chip has them.",
            changes: true,
            required: &[Hex("data")],
            optional: &[Text("address")],
        },
    ],
};

/// The rest are reserved. Address 0 would reach every chip at once.
const USABLE: RangeInclusive<u8> = 0x08..=0x77;
/// Linux would silently cut a longer message.
const MOST_BYTES: u32 = 8192;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    bus: u8,
    addresses: Vec<u8>,
    #[serde(default)]
    register_bytes: u8,
    #[serde(default)]
    scan_all: bool,
    #[serde(default)]
    description: String,
    risk: Option<Risk>,
    max_per_minute: Option<u32>,
}

pub(crate) struct Bus {
    terms: Terms,
    entry: Entry,
    driver: Arc<dyn Driver>,
    link: Mutex<Option<Box<dyn Link>>>,
}

pub(crate) enum Order {
    Scan,
    Read {
        address: u8,
        register: Option<u16>,
        length: usize,
    },
    Write {
        address: u8,
        data: Vec<u8>,
    },
}

impl Bus {
    pub(crate) fn new(name: &str, entry: &Entry, driver: Arc<dyn Driver>) -> Result<Self, Error> {
        let risk = entry.risk.unwrap_or(Risk::Medium);
        let terms = Terms::new(
            CATALOGUE.section,
            name,
            &entry.description,
            risk,
            entry.max_per_minute,
        );
        let usable = entry
            .addresses
            .iter()
            .all(|address| USABLE.contains(address));
        terms.require(
            usable,
            "addresses",
            "must be 7-bit addresses from 0x08 to 0x77; halve an 8-bit one",
        )?;
        terms.require(
            entry.register_bytes <= 2,
            "register_bytes",
            "must be 0, 1 or 2",
        )?;
        Ok(Self {
            terms,
            entry: entry.clone(),
            driver,
            link: Mutex::default(),
        })
    }

    fn path(&self) -> String {
        format!("/dev/i2c-{}", self.entry.bus)
    }

    fn node(&self) -> Node {
        Node::of_interface(self.path(), "i2c", self.driver.is_pi())
    }

    fn fault(&self, error: &io::Error) -> Error {
        self.terms.fault(&self.node().explain(error))
    }

    fn fault_at(&self, address: u8, error: &io::Error) -> Error {
        self.terms.fault(&match error.kind() {
            ErrorKind::NotConnected => {
                format!("no chip answers at {address:#04x}; check its wiring, power and address")
            }
            ErrorKind::ResourceBusy => {
                format!("a kernel driver has {address:#04x}; remove its overlay to use it here")
            }
            _ => format!("{address:#04x} on {}", self.node().explain(error)),
        })
    }

    /// The address that a call gives. It may leave out the only one.
    fn address(&self, args: &Args<'_>) -> Result<u8, Error> {
        match self.entry.addresses.as_slice() {
            [only] => Ok(args.byte("address")?.unwrap_or(*only)),
            _ => args.need("address", Args::byte),
        }
    }

    /// A register's number as the chip takes it, high byte first.
    fn register(&self, register: Option<u16>) -> Result<Vec<u8>, Error> {
        let Some(register) = register else {
            return Ok(Vec::new());
        };
        let fault = match (self.entry.register_bytes, register.to_be_bytes()) {
            (1, [0, low]) => return Ok(vec![low]),
            (2, both) => return Ok(both.into()),
            (0, _) => "no registers are declared, and a chip without them would take the number for a write".into(),
            _ => format!("the register {register:#x} does not fit in one byte"),
        };
        Err(self.terms.fault(&format!(
            "{fault} ({})",
            self.terms.setting("register_bytes")
        )))
    }

    fn scan(&self, link: &mut dyn Link, cancel: &Cancel) -> Result<String, Error> {
        let mut lines = Vec::new();
        for address in USABLE {
            let declared = self.entry.addresses.contains(&address);
            if !declared && !self.entry.scan_all {
                continue;
            }
            cancel.check()?;
            let finding = match link.call(address) {
                Ok(()) => "answers",
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                    "belongs to a kernel driver"
                }
                Err(error) if error.kind() != ErrorKind::NotConnected => {
                    return Err(self.fault_at(address, &error));
                }
                Err(_) if declared => "does not answer",
                Err(_) => continue,
            };
            lines.push(format!(
                "{address:#04x} {finding}{}",
                if declared { "" } else { " (not declared)" }
            ));
        }
        Ok(if lines.is_empty() {
            "nothing answers".into()
        } else {
            lines.join("\n")
        })
    }

    fn addresses(&self) -> String {
        let addresses: Vec<String> = self
            .entry
            .addresses
            .iter()
            .map(|address| format!("{address:#04x}"))
            .collect();
        if addresses.is_empty() {
            "no address".into()
        } else {
            addresses.join(" ")
        }
    }
}

impl Device for Bus {
    type Order = Order;

    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn summary(&self) -> String {
        format!("{} on {}", self.addresses(), self.path())
    }

    fn clash(&self, other: &Self) -> Option<String> {
        let shared = self
            .entry
            .addresses
            .iter()
            .find(|address| other.entry.addresses.contains(address))?;
        (self.entry.bus == other.entry.bus).then(|| format!("{shared:#04x} on {}", self.path()))
    }

    fn order(&self, args: &Args<'_>) -> Result<(Order, Weight), Error> {
        Ok(match args.tool() {
            "i2c_read" => {
                let length = args.need("length", |args, name| args.length(name, MOST_BYTES))?;
                (
                    Order::Read {
                        address: self.address(args)?,
                        register: args.word("register")?,
                        length,
                    },
                    Weight::READ,
                )
            }
            "i2c_write" => {
                let data = args.need("data", Args::bytes)?;
                if data.len() > MOST_BYTES as usize {
                    return Err(args.fault(&format!(
                        "`data` must hold at most {MOST_BYTES} bytes, not {}",
                        data.len()
                    )));
                }
                (
                    Order::Write {
                        address: self.address(args)?,
                        data,
                    },
                    self.terms.write(1),
                )
            }
            _ => (Order::Scan, Weight::READ),
        })
    }

    fn judge(&self, order: &Order) -> Result<(), Error> {
        match order {
            Order::Read { address, .. } | Order::Write { address, .. }
                if !self.entry.addresses.contains(address) =>
            {
                let (setting, declared) = (self.terms.setting("addresses"), self.addresses());
                Err(Error::new(format!(
                    "the address {address:#04x} is not in {setting}, which holds {declared}"
                )))
            }
            Order::Read { register, .. } => self.register(*register).map(drop),
            Order::Write { .. } | Order::Scan => Ok(()),
        }
    }

    fn run(&self, order: &Order, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = take_turn(&self.link, cancel)?;
        let link = opened(&mut slot, || self.driver.open(self.entry.bus))
            .map_err(|error| self.fault(&error))?;
        let mut transfer = |address, send: &[u8], length| {
            let mut received = vec![0; length];
            link.transfer(address, send, &mut received)
                .map_err(|error| self.fault_at(address, &error))?;
            Ok(received)
        };
        let done = match order {
            Order::Read {
                address,
                register,
                length,
            } => transfer(*address, &self.register(*register)?, *length)
                .map(|received| hex(&received)),
            Order::Write { address, data } => {
                self.terms.spend()?;
                transfer(*address, data, 0)
                    .map(|_| format!("wrote {} bytes to {address:#04x}", data.len()))
            }
            Order::Scan => self.scan(link.as_mut(), cancel),
        };
        // The bus may be a USB adapter that was unplugged.
        slot.take_if(|_| done.is_err());
        done
    }

    fn probe(&self) -> Result<(), Error> {
        self.node().reach().map_err(|error| self.fault(&error))
    }
}
