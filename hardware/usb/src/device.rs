//! One declared device, and the tools that use it.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tollgate_device::Param::{Hex, Number};
use tollgate_device::{
    Args, Catalogue, Cost, Declaration, Device, Exclusive, LimitKeys, Limiter, MAX_BYTES, Machine,
    Node, Seconds, SimulatedPart, State, Tool, hex, opened,
};
use tollgate_kernel::{Cancel, Error, Kind, Risk};

use crate::driver::reads;
use crate::entry::{Entry, may_match};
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
            about: "A USB control transfer. A request_type from 128 reads length bytes; a lower \
                one sends data.",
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
            about: "A USB bulk or interrupt transfer. An endpoint from 128 reads length bytes; a \
                lower one sends data.",
            changes: true,
            required: &[Number("endpoint")],
            optional: &[Hex("data"), Number("length"), Number("timeout_ms")],
        },
    ],
};

/// The most that libusb takes in a control transfer.
const MAX_CONTROL_BYTES: u32 = 4096;
/// A control transfer cannot be taken up again, so it is not cancelled, and gets one short timeout.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a bulk transfer runs between two checks of the cancel token: nothing can wake libusb's
/// blocking calls. It is no shorter because the host polls a slow device only every 255 ms.
const SLICE: Duration = Duration::from_millis(300);

pub(crate) struct UsbDevice {
    declaration: Declaration,
    entry: Entry,
    limiter: Limiter,
    driver: Arc<dyn Driver>,
    simulated: Option<SimulatedPart>,
    open: Exclusive<Option<(Attached, Box<dyn Link>)>>,
}

/// `buffer` holds what is sent, or is as long as what is read.
pub(crate) enum Operation {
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

impl UsbDevice {
    pub(crate) fn new(
        name: &str,
        entry: &Entry,
        machine: &Arc<Machine>,
        driver: Arc<dyn Driver>,
    ) -> Result<Self, Error> {
        let risk = entry.risk.unwrap_or(Risk::High);
        let declaration = Declaration::new(CATALOGUE.section, name, &entry.description, risk);
        let keys = LimitKeys {
            max_per_minute: entry.max_per_minute,
            ..LimitKeys::default()
        };
        let limits = keys.check(&declaration, Some("a safe state"))?;
        let id = entry.hardware_id();
        Ok(Self {
            limiter: machine.add_output(declaration.clone(), &id, limits, None),
            declaration,
            entry: entry.clone(),
            driver,
            simulated: machine.simulation().map(|board| board.part(&id)),
            open: Exclusive::default(),
        })
    }

    /// Opens the one device that matches. Between two it does not guess.
    fn find(&self) -> Result<(Attached, Box<dyn Link>), Error> {
        let attached = self
            .driver
            .attached()
            .map_err(|error| self.declaration.error(&error))?;
        let mut found = Vec::new();
        for device in attached
            .into_iter()
            .filter(|device| self.entry.may_be(device))
        {
            let link = self
                .driver
                .open(&device)
                .map_err(|error| self.error(&device, &error))?;
            if self.entry.serial.is_none()
                || device.serial.is_some()
                || link.serial() == self.entry.serial
            {
                found.push((device, link));
            }
        }
        if found.len() > 1 {
            let count = found.len();
            let id = self.entry.id;
            let setting = self.declaration.setting("serial");
            return Err(self.declaration.error(&format!(
                "{count} devices are {id}; say which with {setting}"
            )));
        }
        found.pop().ok_or_else(|| {
            self.declaration.error(&format!(
                "{} is not plugged in; usb_list shows what is",
                self.summary()
            ))
        })
    }

    fn error(&self, device: &Attached, error: &io::Error) -> Error {
        self.declaration.error(&match error.kind() {
            ErrorKind::NotConnected => "it was unplugged; the next call looks for it again".into(),
            ErrorKind::BrokenPipe => "the device refused the transfer (stall)".into(),
            ErrorKind::TimedOut => "the device did not answer in time".into(),
            ErrorKind::ResourceBusy => format!(
                "a kernel driver or another program has the interface; {} = true takes it from a \
                 driver",
                self.declaration.setting("detach_driver")
            ),
            _ => {
                let path = format!("/dev/bus/usb/{:03}/{:03}", device.bus, device.address);
                Node::new(path, "plugdev", "it was unplugged".into()).explain(error)
            }
        })
    }

    /// The buffer and the cost of a transfer. The direction bit decides, and the arguments must
    /// agree with it.
    fn buffer(
        &self,
        args: &Args<'_>,
        field: &str,
        direction: u8,
        max: u32,
    ) -> Result<(Vec<u8>, Cost), Error> {
        match (
            reads(direction),
            args.length("length", max)?,
            args.bytes("data")?,
        ) {
            (true, Some(length), None) => Ok((vec![0; length], Cost::read(self.entry.read_risk))),
            (false, None, data) if data.as_ref().is_none_or(|data| data.len() <= max as usize) => {
                Ok((data.unwrap_or_default(), self.declaration.write(false)))
            }
            (true, ..) => Err(args.error(&format!(
                "this {field} reads, so give `length` and no `data`"
            ))),
            (false, ..) => Err(args.error(&format!(
                "this {field} writes, so give up to {max} bytes of `data` and no `length`"
            ))),
        }
    }

    fn perform(
        &self,
        device: &Attached,
        link: &mut dyn Link,
        operation: &Operation,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        match operation {
            Operation::Describe => {
                let endpoints = link
                    .endpoints()
                    .map_err(|error| self.error(device, &error))?;
                let mut lines = vec![device.to_string()];
                lines.extend(endpoints.into_iter().map(describe));
                Ok(lines.join("\n"))
            }
            Operation::Control { setup, buffer } => {
                self.control(device, link, *setup, buffer.clone(), cancel)
            }
            Operation::Bulk {
                endpoint,
                buffer,
                timeout,
            } => {
                let endpoint = self.claim_endpoint(device, link, *endpoint)?;
                let mut transfer = |data: &mut [u8], left: Duration| {
                    cancel.check()?;
                    // To libusb, a timeout of 0 means for ever.
                    let timeout = left.clamp(Duration::from_millis(1), SLICE);
                    link.transfer(endpoint, data, timeout)
                        .map_err(|error| self.error(device, &error))
                };
                if reads(endpoint.address) {
                    let length = buffer.len().next_multiple_of(endpoint.packet.max(1).into());
                    return receive(&mut transfer, length, *timeout);
                }
                let write = |_: &Cancel| send(&mut transfer, buffer.clone(), *timeout);
                self.limiter.send(0, None, cancel, write)
            }
        }
    }

    fn control(
        &self,
        device: &Attached,
        link: &mut dyn Link,
        setup: Setup,
        mut buffer: Vec<u8>,
        cancel: &Cancel,
    ) -> Result<String, Error> {
        let explain = |error| self.error(device, &error);
        let is_to_interface = setup.request_type & 0x1f == 1;
        let is_vendor_request = setup.request_type & 0x60 == 0x40;
        // Linux lets only a vendor's request reach an interface that is not claimed.
        if is_to_interface && !is_vendor_request {
            let [interface, _] = setup.index.to_le_bytes();
            link.claim(interface, self.entry.detach_driver)
                .map_err(explain)?;
        }
        let mut transfer = |_: &Cancel| {
            link.control(setup, &mut buffer, CONTROL_TIMEOUT)
                .map_err(explain)
        };
        if !reads(setup.request_type) {
            let moved = self.limiter.send(0, None, cancel, transfer)?;
            return Ok(format!("sent {moved} bytes"));
        }
        let moved = transfer(cancel)?;
        buffer.truncate(moved);
        Ok(hex(&buffer))
    }

    fn claim_endpoint(
        &self,
        device: &Attached,
        link: &mut dyn Link,
        address: u8,
    ) -> Result<Endpoint, Error> {
        let explain = |error| self.error(device, &error);
        let endpoints = link.endpoints().map_err(explain)?;
        let Some(endpoint) = endpoints.into_iter().find(|found| found.address == address) else {
            let message = format!("it has no endpoint {address:#04x}; usb_describe lists them");
            return Err(self.declaration.error(&message));
        };
        link.claim(endpoint.interface, self.entry.detach_driver)
            .map_err(explain)?;
        Ok(endpoint)
    }
}

type Transfer<'a> = dyn FnMut(&mut [u8], Duration) -> Result<usize, Error> + 'a;

/// `length` is in whole packets: the end of a packet that did not fit would be lost.
fn receive(transfer: &mut Transfer<'_>, length: usize, timeout: Duration) -> Result<String, Error> {
    let mut buffer = vec![0; length];
    let start = Instant::now();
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
    let length = data.len();
    let mut sent = 0;
    let start = Instant::now();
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
    let kind = if interrupt { "interrupt" } else { "bulk" };
    let way = if reads(address) { "in" } else { "out" };
    format!(
        "endpoint {address} ({address:#04x}): {kind} {way}, {packet}-byte packets, interface \
         {interface} of class {class:#04x}"
    )
}

impl Device for UsbDevice {
    type Operation = Operation;

    fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    fn limiter(&self) -> Option<&Limiter> {
        Some(&self.limiter)
    }

    fn summary(&self) -> String {
        let Entry { id, serial, .. } = &self.entry;
        serial.as_ref().map_or_else(
            || id.to_string(),
            |serial| format!("{id} with serial {serial:?}"),
        )
    }

    fn clash(&self, other: &Self) -> Option<String> {
        let one = &self.entry;
        let other = &other.entry;
        (one.id == other.id && may_match(&one.serial, &other.serial))
            .then(|| format!("{}, and no serial tells them apart", one.id))
    }

    fn parse(&self, args: &Args<'_>) -> Result<(Operation, Cost), Error> {
        match args.tool() {
            "usb_control" => {
                let request_type = args.required("request_type", Args::byte)?;
                let request = args.required("request", Args::byte)?;
                let value = args.word("value")?.unwrap_or(0);
                let index = args.word("index")?.unwrap_or(0);
                let (buffer, cost) =
                    self.buffer(args, "request_type", request_type, MAX_CONTROL_BYTES)?;
                Ok((
                    Operation::Control {
                        setup: Setup {
                            request_type,
                            request,
                            value,
                            index,
                        },
                        buffer,
                    },
                    cost,
                ))
            }
            "usb_bulk" => {
                let endpoint = args.required("endpoint", Args::byte)?;
                let (buffer, cost) = self.buffer(args, "endpoint", endpoint, MAX_BYTES)?;
                if buffer.is_empty() {
                    return Err(args.error("`data` is missing"));
                }
                let timeout = args.millis("timeout_ms")?.unwrap_or(Duration::from_secs(2));
                Ok((
                    Operation::Bulk {
                        endpoint,
                        buffer,
                        timeout,
                    },
                    cost,
                ))
            }
            _ => Ok((Operation::Describe, Cost::READ)),
        }
    }

    fn judge(&self, operation: &Operation) -> Result<(), Error> {
        match operation {
            Operation::Control { setup, .. } if !reads(setup.request_type) => {
                self.limiter.judge(None)
            }
            Operation::Bulk { endpoint, .. } if !reads(*endpoint) => self.limiter.judge(None),
            _ => Ok(()),
        }
    }

    fn run(&self, operation: &Operation, cancel: &Cancel) -> Result<String, Error> {
        let mut slot = self.open.acquire(cancel)?;
        // Asked first, since a transfer that failed may have arrived, and so is never tried again.
        slot.take_if(|(_, link)| !link.is_present());
        let (device, link) = opened(&mut slot, || self.find())?;
        self.perform(device, link.as_mut(), operation, cancel)
    }

    fn probe(&self) -> Result<(), Error> {
        self.find().map(drop)
    }

    fn state(&self) -> Result<State, Error> {
        match &self.simulated {
            Some(part) => part.state(None),
            None => self.probe().map(|()| State::unknown()),
        }
    }

    fn set(&self, value: &str) -> Result<(), Error> {
        self.simulated.iter().try_for_each(|it| it.set_hex(value))
    }
}
