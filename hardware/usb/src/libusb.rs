//! The real devices, through rusb.

use std::io::{self, ErrorKind};
use std::time::Duration;

use rusb::{Context, Device, DeviceHandle, Error, TransferType, UsbContext};

use crate::driver::reads;
use crate::{Attached, Driver, Endpoint, Id, Link, Setup};

/// This machine.
pub(crate) struct Host;

/// A new context each time, so that the list is right where no hot-plug events arrive, as in a
/// container. (`rusb::devices()` would panic on a machine without USB.)
fn devices() -> io::Result<Vec<Device<Context>>> {
    let none = |_| io::Error::other("this machine has no USB, or a container hides /dev/bus/usb");
    Ok(Context::new()
        .map_err(none)?
        .devices()
        .map_err(io_error)?
        .iter()
        .collect())
}

impl Driver for Host {
    fn attached(&self) -> io::Result<Vec<Attached>> {
        Ok(devices()?.iter().filter_map(describe).collect())
    }

    fn open(&self, wanted: &Attached) -> io::Result<Box<dyn Link>> {
        let same = |found: Attached| {
            (found.id, found.bus, found.address) == (wanted.id, wanted.bus, wanted.address)
        };
        let device = devices()?
            .into_iter()
            .find(|device| describe(device).is_some_and(same));
        Ok(Box::new(
            device
                .ok_or(ErrorKind::NotConnected)?
                .open()
                .map_err(io_error)?,
        ))
    }
}

fn describe(device: &Device<Context>) -> Option<Attached> {
    let descriptor = device.device_descriptor().ok()?;
    let bus = device.bus_number();
    let ports: Vec<String> = device
        .port_numbers()
        .unwrap_or_default()
        .iter()
        .map(u8::to_string)
        .collect();
    let place = if ports.is_empty() {
        format!("usb{bus}")
    } else {
        format!("{bus}-{}", ports.join("."))
    };
    let known = |name| {
        Some(
            std::fs::read_to_string(format!("/sys/bus/usb/devices/{place}/{name}"))
                .ok()?
                .trim()
                .into(),
        )
    };
    let id = Id(descriptor.vendor_id(), descriptor.product_id());
    Some(Attached {
        id,
        bus,
        address: device.address(),
        product: known("product"),
        serial: known("serial"),
    })
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Access => ErrorKind::PermissionDenied.into(),
        Error::NoDevice => ErrorKind::NotConnected.into(),
        Error::Busy => ErrorKind::ResourceBusy.into(),
        Error::Pipe => ErrorKind::BrokenPipe.into(),
        Error::Timeout => ErrorKind::TimedOut.into(),
        other => io::Error::other(other.to_string()),
    }
}

impl Link for DeviceHandle<Context> {
    fn is_present(&self) -> bool {
        // A question for the kernel, which the device never sees.
        self.kernel_driver_active(0) != Err(Error::NoDevice)
    }

    fn serial(&self) -> Option<String> {
        self.read_serial_number_string_ascii(&self.device().device_descriptor().ok()?)
            .ok()
    }

    fn endpoints(&self) -> io::Result<Vec<Endpoint>> {
        let config = self.device().active_config_descriptor().map_err(io_error)?;
        let mut found = Vec::new();
        for setting in config
            .interfaces()
            .filter_map(|interface| interface.descriptors().next())
        {
            let interface = setting.interface_number();
            let class = setting.class_code();
            for endpoint in setting.endpoint_descriptors() {
                let address = endpoint.address();
                let packet = endpoint.max_packet_size() & 0x7ff;
                if let kind @ (TransferType::Bulk | TransferType::Interrupt) =
                    endpoint.transfer_type()
                {
                    found.push(Endpoint {
                        address,
                        interface,
                        class,
                        interrupt: kind == TransferType::Interrupt,
                        packet,
                    });
                }
            }
        }
        Ok(found)
    }

    fn claim(&mut self, interface: u8, detach: bool) -> io::Result<()> {
        // The driver is put back when the device is closed. Where this is not supported, the claim
        // says so.
        let _ = self.set_auto_detach_kernel_driver(detach);
        self.claim_interface(interface).map_err(io_error)
    }

    fn control(&mut self, setup: Setup, data: &mut [u8], timeout: Duration) -> io::Result<usize> {
        let Setup {
            request_type,
            request,
            value,
            index,
        } = setup;
        let moved = match reads(request_type) {
            true => self.read_control(request_type, request, value, index, data, timeout),
            false => self.write_control(request_type, request, value, index, data, timeout),
        };
        moved.map_err(io_error)
    }

    fn transfer(
        &mut self,
        endpoint: Endpoint,
        data: &mut [u8],
        timeout: Duration,
    ) -> io::Result<usize> {
        let address = endpoint.address;
        let moved = match (endpoint.interrupt, reads(address)) {
            (false, true) => self.read_bulk(address, data, timeout),
            (false, false) => self.write_bulk(address, data, timeout),
            (true, true) => self.read_interrupt(address, data, timeout),
            (true, false) => self.write_interrupt(address, data, timeout),
        };
        match moved {
            Err(Error::Timeout | Error::Interrupted) => Ok(0),
            Err(Error::Pipe) => {
                // A stalled endpoint would refuse every later transfer too.
                let _ = self.clear_halt(address);
                Err(io_error(Error::Pipe))
            }
            moved => moved.map_err(io_error),
        }
    }
}
