//! One declared bus, with its addresses.

use std::io::{self, ErrorKind};
use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_device::Param::{Hex, Number, Text};
use tollgate_device::{
    Actuator, Args, Bytes, Catalogue, Conditions, Cost, Declaration, Device, Exclusive, Limiter,
    Machine, Names, Node, SAFE_BYTES_NEEDED, Seconds, SimulatedPart, State, Tool, hex, limit_keys,
    opened,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::safe::SafeMessage;
use crate::simulated::Simulated;
use crate::{Driver, Link, rules};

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
            about: "Read length bytes from an I2C address such as 0x48, starting at register if \
                given.",
            changes: false,
            required: &[Number("length")],
            optional: &[Text("address"), Text("register")],
        },
        Tool {
            name: "i2c_write",
            about: "Write to an I2C address. The data starts with the register, if the chip has \
                them.",
            changes: true,
            required: &[Hex("data")],
            optional: &[Text("address")],
        },
    ],
};

/// The rest are reserved. Address 0 would reach every chip at once.
const USABLE: RangeInclusive<u8> = 0x08..=0x77;
/// Linux would silently cut a longer message.
const MAX_MESSAGE_BYTES: u32 = 8192;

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
    safe_data: Option<Bytes>,
    max_on_secs: Option<Seconds>,
    rest_secs: Option<Seconds>,
    max_on_secs_per_day: Option<Seconds>,
    #[serde(default)]
    requires: Conditions,
    #[serde(default)]
    excludes: Names,
}

pub(crate) struct Bus {
    declaration: Declaration,
    entry: Entry,
    limiter: Limiter,
    driver: Arc<dyn Driver>,
    simulated: Option<SimulatedPart>,
    link: Exclusive<Option<Box<dyn Link>>>,
}

pub(crate) enum Operation {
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
    pub(crate) fn new(
        name: &str,
        entry: &Entry,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Self, Error> {
        let risk = entry.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(CATALOGUE.section, name, &entry.description, risk);
        let usable = entry
            .addresses
            .iter()
            .all(|address| USABLE.contains(address));
        declaration.require(
            usable,
            "addresses",
            "must be 7-bit addresses from 0x08 to 0x77; halve an 8-bit one",
        )?;
        declaration.require(
            entry.register_bytes <= 2,
            "register_bytes",
            "must be 0, 1 or 2",
        )?;
        let has_one_chip = entry.safe_data.is_none() || entry.addresses.len() == 1;
        let rule = "needs exactly one address; give each chip a section of its own";
        declaration.require(has_one_chip, "safe_data", rule)?;
        let missing = entry.safe_data.is_none().then_some(SAFE_BYTES_NEEDED);
        let limits = limit_keys!(entry).check(&declaration, missing)?;

        let address = entry.addresses.iter().min().copied().unwrap_or(0);
        let id = format!("i2c-{}-{address:#04x}", entry.bus);
        let simulated = machine.simulation().map(|board| board.part(&id));
        let driver: Arc<dyn Driver> = match simulated.clone() {
            Some(part) => Arc::new(Simulated {
                part,
                addresses: entry.addresses.clone(),
            }),
            None => driver,
        };
        let safe = entry.safe_data.clone().map(|data| -> Arc<dyn Actuator> {
            Arc::new(SafeMessage {
                declaration: declaration.clone(),
                driver: Arc::clone(&driver),
                bus: entry.bus,
                address,
                data,
            })
        });
        Ok(Self {
            limiter: machine.add_output(declaration.clone(), &id, limits, safe),
            declaration,
            entry: entry.clone(),
            driver,
            simulated,
            link: Exclusive::default(),
        })
    }

    fn makes_safe(&self, data: &[u8]) -> bool {
        self.entry.safe_data.as_deref() == Some(data)
    }

    fn path(&self) -> String {
        format!("/dev/i2c-{}", self.entry.bus)
    }

    fn node(&self) -> Node {
        Node::of_interface(self.path(), "i2c", self.driver.is_pi())
    }

    fn error(&self, error: &io::Error) -> Error {
        self.declaration.error(&self.node().explain(error))
    }

    fn error_at(&self, address: u8, error: &io::Error) -> Error {
        self.declaration.error(&match error.kind() {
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
            _ => args.required("address", Args::byte),
        }
    }

    /// A register's number as the chip takes it, high byte first.
    fn register(&self, register: Option<u16>) -> Result<Vec<u8>, Error> {
        let Some(register) = register else {
            return Ok(Vec::new());
        };
        match (self.entry.register_bytes, register.to_be_bytes()) {
            (0, _) => Err(rules::no_registers(&self.declaration).into()),
            (1, [0, low]) => Ok(vec![low]),
            (1, _) => Err(rules::register_too_large(&self.declaration, register).into()),
            (_, both) => Ok(both.into()),
        }
    }

    fn scan(&self, link: &mut dyn Link, cancel: &Cancel) -> Result<String, Error> {
        let mut lines = Vec::new();
        for address in USABLE {
            let declared = self.entry.addresses.contains(&address);
            if !declared && !self.entry.scan_all {
                continue;
            }
            cancel.check()?;
            let finding = match link.probe(address) {
                Ok(()) => "answers",
                Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                    "belongs to a kernel driver"
                }
                Err(error) if error.kind() != ErrorKind::NotConnected => {
                    return Err(self.error_at(address, &error));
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
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        Some(&self.limiter)
    }

    fn summary(&self) -> String {
        let safe = self.entry.safe_data.as_deref().map(hex);
        let safe = safe.map(|data| format!(", safe after {data}"));
        format!(
            "{} on {}{}",
            self.addresses(),
            self.path(),
            safe.unwrap_or_default()
        )
    }

    fn clash(&self, other: &Self) -> Option<String> {
        let shared = self
            .entry
            .addresses
            .iter()
            .find(|address| other.entry.addresses.contains(address))?;
        (self.entry.bus == other.entry.bus).then(|| format!("{shared:#04x} on {}", self.path()))
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Operation, Cost), Error> {
        Ok(match args.tool() {
            "i2c_read" => {
                let length =
                    args.required("length", |args, name| args.length(name, MAX_MESSAGE_BYTES))?;
                (
                    Operation::Read {
                        address: self.address(args)?,
                        register: args.word("register")?,
                        length,
                    },
                    Cost::READ,
                )
            }
            "i2c_write" => {
                let data = args.required("data", Args::bytes)?;
                if data.len() > MAX_MESSAGE_BYTES as usize {
                    return Err(args.error(&format!(
                        "`data` must hold at most {MAX_MESSAGE_BYTES} bytes, not {}",
                        data.len()
                    )));
                }
                let cost = self.declaration.write(self.makes_safe(&data));
                (
                    Operation::Write {
                        address: self.address(args)?,
                        data,
                    },
                    cost,
                )
            }
            _ => (Operation::Scan, Cost::READ),
        })
    }

    fn judge(&self, operation: &Operation) -> Result<(), Error> {
        match operation {
            Operation::Read { address, .. } | Operation::Write { address, .. }
                if !self.entry.addresses.contains(address) =>
            {
                Err(
                    rules::undeclared_address(&self.declaration, *address, &self.addresses())
                        .into(),
                )
            }
            Operation::Read { register, .. } => self.register(*register).map(drop),
            Operation::Write { data, .. } if !self.makes_safe(data) => self.limiter.judge(None),
            Operation::Write { .. } | Operation::Scan => Ok(()),
        }
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = self.link.acquire(cancel)?;
        let link = opened(&mut slot, || self.driver.open(self.entry.bus))
            .map_err(|error| self.error(&error))?;
        let mut transfer = |address, send: &[u8], length| {
            let mut received = vec![0; length];
            link.transfer(address, send, &mut received)
                .map_err(|error| self.error_at(address, &error))?;
            Ok(received)
        };
        let done = match operation {
            Operation::Read {
                address,
                register,
                length,
            } => transfer(*address, &self.register(*register)?, *length)
                .map(|received| hex(&received)),
            Operation::Write { address, data } => {
                let sent = match self.makes_safe(data) {
                    true => transfer(*address, data, 0).and_then(|_| self.limiter.note_safe()),
                    false => {
                        let write = |_: &Cancel| transfer(*address, data, 0).map(drop);
                        self.limiter.send(0, None, cancel, write)
                    }
                };
                sent.map(|()| format!("wrote {} bytes to {address:#04x}", data.len()))
            }
            Operation::Scan => self.scan(link.as_mut(), cancel),
        };
        // The bus may be a USB adapter that was unplugged.
        if done.is_err() {
            *slot = None;
        }
        done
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
            Some(part) => part.state(self.entry.safe_data.as_deref()),
            None => self.probe().and_then(|()| self.limiter.recorded_state()),
        }
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        self.simulated.iter().try_for_each(|it| it.set_hex(value))
    }
}
