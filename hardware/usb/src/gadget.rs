//! One declared device, and the tools that use it.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tollgate_device::Param::{Hex, Number};
use tollgate_device::{
    Args, Catalogue, Device, MOST_BYTES, Node, Seconds, Terms, Tool, Weight, hex, opened, take_turn,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::driver::reads;
use crate::settings::{Entry, may_match};
use crate::{Attached, Driver, Endpoint, Link, Setup};

pub(crate) static CATALOGUE: Catalogue = Catalogue {
    section: "usb",
    kind: Kind::new("usb device", 3),
    key: "device",
    own_words: false,
    tools: &[
        Tool {
            name: "usb_describe",
            about: "A USB device's endpoints.",
            changes: false,
            required: &[],
            optional: &[],
        },
        Tool {
            name: "usb_control",
            about: "A USB control transfer. A request_type from 128 reads length bytes; a lower one sends data.",
            changes: true,
            required: &[Number("request_type"), Number("request")],
            optional: &[
                Number("value"),
                Number("index"),
                Hex("data"),
                Number("length"),
            ],
        },
        Tool {
            name: "usb_bulk",
            about: "A USB bulk or interrupt transfer. An endpoint from 128 reads length bytes; a lower one sends data.",
            changes: true,
            required: &[Number("endpoint")],
            optional: &[Hex("data"), Number("length"), Number("timeout_ms")],
        },
    ],
};

/// The most that libusb takes in a control transfer.
const MOST_CONTROL: u32 = 4096;
/// A control transfer cannot be taken up again, so it is not cancelled, and gets one short timeout.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a bulk transfer runs between two looks at the cancel token. Slow devices are polled
/// only every 255 ms.
const SLICE: Duration = Duration::from_millis(300);

pub(crate) struct Gadget {
    terms: Terms,
    entry: Entry,
    driver: Arc<dyn Driver>,
    open: Mutex<Option<(Attached, Box<dyn Link>)>>,
}

/// `buffer` holds what is sent, or is as long as what is read.
pub(crate) enum Order {
    Describe,
    Control {
        setup: Setup,
        buffer: Vec<u8>,
    },
    Bulk {
        endpoint: u8,
        buffer: Vec<u8>,
        timeout: Duration,
    },
}

impl Gadget {
    pub(crate) fn new(name: &str, entry: &Entry, driver: Arc<dyn Driver>) -> Self {
        let risk = entry.risk.unwrap_or(Risk::High);
        let terms = Terms::new(
            CATALOGUE.section,
            name,
            &entry.description,
            risk,
            entry.max_per_minute,
        );
        Self {
            terms,
            entry: entry.clone(),
            driver,
            open: Mutex::default(),
        }
    }

    /// Opens the one device that matches. Between two it does not guess.
    fn find(&self) -> Result<(Attached, Box<dyn Link>), Error> {
        let attached = self
            .driver
            .attached()
            .map_err(|error| self.terms.fault(&error))?;
        let mut found = Vec::new();
        for device in attached
            .into_iter()
            .filter(|device| self.entry.may_be(device))
        {
            let link = self
                .driver
                .open(&device)
                .map_err(|error| self.fault(&device, &error))?;
            if self.entry.serial.is_none()
                || device.serial.is_some()
                || link.serial() == self.entry.serial
            {
                found.push((device, link));
            }
        }
        if found.len() > 1 {
            let (count, id, setting) = (found.len(), self.entry.id, self.terms.setting("serial"));
            return Err(self.terms.fault(&format!(
                "{count} devices are {id}; say which with {setting}"
            )));
        }
        found.pop().ok_or_else(|| {
            self.terms.fault(&format!(
                "{} is not plugged in; usb_list shows what is",
                self.summary()
            ))
        })
    }

    fn fault(&self, device: &Attached, error: &io::Error) -> Error {
        self.terms.fault(&match error.kind() {
            ErrorKind::NotConnected => "it was unplugged; the next call looks for it again".into(),
            ErrorKind::BrokenPipe => "the device refused the transfer (stall)".into(),
            ErrorKind::TimedOut => "the device did not answer in time".into(),
            ErrorKind::ResourceBusy => format!(
                "a kernel driver or another program has the interface; {} = true takes it from a driver",
                self.terms.setting("detach_driver")
            ),
            _ => {
                let path = format!("/dev/bus/usb/{:03}/{:03}", device.bus, device.address);
                Node::new(path, "plugdev", "it was unplugged".into()).explain(error)
            }
        })
    }

    /// The buffer and the weight of a transfer. The direction bit decides, and the arguments must
    /// agree with it.
    fn buffer(
        &self,
        args: &Args<'_>,
        field: &str,
        direction: u8,
        most: u32,
    ) -> Result<(Vec<u8>, Weight), Error> {
        match (
            reads(direction),
            args.length("length", most)?,
            args.bytes("data")?,
        ) {
            (true, Some(length), None) => Ok((vec![0; length], Weight::read(self.entry.read_risk))),
            (false, None, data) if data.as_ref().is_none_or(|data| data.len() <= most as usize) => {
                Ok((data.unwrap_or_default(), self.terms.write(1)))
            }
            (true, ..) => Err(args.fault(&format!(
                "this {field} reads, so give `length` and no `data`"
            ))),
            (false, ..) => Err(args.fault(&format!(
                "this {field} writes, so give up to {most} bytes of `data` and no `length`"
            ))),
        }
    }

    fn carry_out(
        &self,
        device: &Attached,
        link: &mut dyn Link,
        order: &Order,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let fault = |error| self.fault(device, &error);
        match order {
            Order::Describe => {
                let endpoints = link.endpoints().map_err(fault)?.into_iter().map(describe);
                Ok(std::iter::once(device.to_string())
                    .chain(endpoints)
                    .collect::<Vec<_>>()
                    .join("\n"))
            }
            Order::Control { setup, buffer } => {
                // Linux lets only a vendor's request reach an interface that is not claimed.
                if setup.request_type & 0x1f == 1 && setup.request_type & 0x60 != 0x40 {
                    link.claim(setup.index.to_le_bytes()[0], self.entry.detach_driver)
                        .map_err(fault)?;
                }
                if !reads(setup.request_type) {
                    self.terms.spend()?;
                }
                let mut buffer = buffer.clone();
                let moved = link
                    .control(*setup, &mut buffer, CONTROL_TIMEOUT)
                    .map_err(fault)?;
                buffer.truncate(moved);
                Ok(if reads(setup.request_type) {
                    hex(&buffer)
                } else {
                    format!("sent {moved} bytes")
                })
            }
            Order::Bulk {
                endpoint,
                buffer,
                timeout,
            } => {
                let found = link
                    .endpoints()
                    .map_err(fault)?
                    .into_iter()
                    .find(|found| found.address == *endpoint);
                let absent = || {
                    self.terms.fault(&format!(
                        "it has no endpoint {endpoint:#04x}; usb_describe lists them"
                    ))
                };
                let endpoint = found.ok_or_else(absent)?;
                link.claim(endpoint.interface, self.entry.detach_driver)
                    .map_err(fault)?;
                let mut transfer = |data: &mut [u8], left: Duration| {
                    cancel.check()?;
                    // To libusb, a timeout of 0 means for ever.
                    link.transfer(endpoint, data, left.clamp(Duration::from_millis(1), SLICE))
                        .map_err(fault)
                };
                match reads(endpoint.address) {
                    true => receive(
                        &mut transfer,
                        buffer.len().next_multiple_of(endpoint.packet.max(1).into()),
                        *timeout,
                    ),
                    false => self
                        .terms
                        .spend()
                        .and_then(|()| send(&mut transfer, buffer.clone(), *timeout)),
                }
            }
        }
    }
}

type Transfer<'a> = dyn FnMut(&mut [u8], Duration) -> Result<usize, Error> + 'a;

/// `length` is in whole packets: the end of a packet that did not fit would be lost.
fn receive(transfer: &mut Transfer<'_>, length: usize, timeout: Duration) -> Result<String, Error> {
    let (mut buffer, start) = (vec![0; length], Instant::now());
    while let Some(left) = timeout.checked_sub(start.elapsed()) {
        if let moved @ 1.. = transfer(&mut buffer, left)? {
            buffer.truncate(moved);
            return Ok(hex(&buffer));
        }
    }
    Ok(format!("[nothing arrived in {}]", Seconds(timeout)))
}

fn send(
    transfer: &mut Transfer<'_>,
    mut data: Vec<u8>,
    timeout: Duration,
) -> Result<String, Error> {
    let (length, mut sent, start) = (data.len(), 0, Instant::now());
    while let Some(rest @ [_, ..]) = data.get_mut(sent..) {
        let step = timeout
            .checked_sub(start.elapsed())
            .ok_or(Error::TimedOut)
            .and_then(|left| transfer(rest, left));
        sent += step.map_err(|error| {
            Error::new(format!("{error}, after {sent} of {length} bytes were sent"))
        })?;
    }
    Ok(format!("sent {sent} bytes"))
}

fn describe(
    Endpoint {
        address,
        interface,
        class,
        interrupt,
        packet,
    }: Endpoint,
) -> String {
    let (kind, way) = (
        if interrupt { "interrupt" } else { "bulk" },
        if reads(address) { "in" } else { "out" },
    );
    format!(
        "endpoint {address} ({address:#04x}): {kind} {way}, {packet}-byte packets, interface {interface} of class {class:#04x}"
    )
}

impl Device for Gadget {
    type Order = Order;

    fn terms(&self) -> &Terms {
        &self.terms
    }

    fn summary(&self) -> String {
        let Entry { id, serial, .. } = &self.entry;
        serial.as_ref().map_or_else(
            || id.to_string(),
            |serial| format!("{id} with serial {serial:?}"),
        )
    }

    fn clash(&self, other: &Self) -> Option<String> {
        let (one, other) = (&self.entry, &other.entry);
        (one.id == other.id && may_match(&one.serial, &other.serial))
            .then(|| format!("{}, and no serial tells them apart", one.id))
    }

    fn order(&self, args: &Args<'_>) -> Result<(Order, Weight), Error> {
        match args.tool() {
            "usb_control" => {
                let (request_type, request) = (
                    args.need("request_type", Args::byte)?,
                    args.need("request", Args::byte)?,
                );
                let (value, index) = (
                    args.word("value")?.unwrap_or(0),
                    args.word("index")?.unwrap_or(0),
                );
                let (buffer, weight) =
                    self.buffer(args, "request_type", request_type, MOST_CONTROL)?;
                Ok((
                    Order::Control {
                        setup: Setup {
                            request_type,
                            request,
                            value,
                            index,
                        },
                        buffer,
                    },
                    weight,
                ))
            }
            "usb_bulk" => {
                let endpoint = args.need("endpoint", Args::byte)?;
                let (buffer, weight) = self.buffer(args, "endpoint", endpoint, MOST_BYTES)?;
                if buffer.is_empty() {
                    return Err(args.fault("`data` is missing"));
                }
                let timeout = args.millis("timeout_ms")?.unwrap_or(Duration::from_secs(2));
                Ok((
                    Order::Bulk {
                        endpoint,
                        buffer,
                        timeout,
                    },
                    weight,
                ))
            }
            _ => Ok((Order::Describe, Weight::READ)),
        }
    }

    fn run(&self, order: &Order, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = take_turn(&self.open, cancel)?;
        // Asked first, since a transfer that failed may have arrived, and so is never tried again.
        slot.take_if(|(_, link)| !link.is_present());
        let (device, link) = opened(&mut slot, || self.find())?;
        self.carry_out(device, link.as_mut(), order, cancel)
    }

    fn probe(&self) -> Result<(), Error> {
        self.find().map(drop)
    }
}
