//! The `[serial.NAME]` sections, and the list of ports.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serialport::{DataBits, Parity, SerialPortBuilder, SerialPortType, StopBits};
use tollgate_device::{Declaration, Family, Machine, Section};
use tollgate_kernel::{Error, Risk};
use tollgate_text::Secrets;

use crate::entry::Entry;
use crate::port::{CATALOGUE, Port};

/// The declared ports, by name.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Settings(Section<Entry>);

impl Settings {
    /// The serial tools and their guard. Nothing is opened yet.
    pub fn family(&self, machine: &Arc<Machine>, secrets: Secrets) -> Result<Family, Error> {
        let ports = self
            .0
            .iter()
            .map(|(name, entry)| entry.declare(name, machine, secrets.clone()))
            .collect::<Result<_, _>>()?;
        let settings = self.clone();
        let is_simulated = machine.simulation().is_some();
        let list = Box::new(move || match is_simulated {
            true => Ok(settings.list_declared(|_| true).join("\n")),
            false => settings.list(),
        });
        Ok(Family::new(&CATALOGUE, machine, ports)?.listing(
            "serial_list",
            "List serial ports.",
            list,
        ))
    }

    fn list_declared(&self, is_present: fn(&str) -> bool) -> Vec<String> {
        let line = |(name, Entry { path, baud, .. }): (&str, &Entry)| {
            let state = if is_present(path) {
                "present"
            } else {
                "not plugged in"
            };
            format!("{name}: {path}, {baud} baud, {state}")
        };
        self.0.iter().map(line).collect()
    }

    fn list(&self) -> Result<String, Error> {
        let real = |path: &str| Path::new(path).canonicalize().ok();
        let mut lines = self.list_declared(|path| Path::new(path).exists());
        // serialport panics on a Linux without this folder, as in some containers.
        let can_list = !cfg!(target_os = "linux") || std::fs::read_dir("/sys/class/tty").is_ok();
        let found = if can_list {
            serialport::available_ports()
        } else {
            Ok(Vec::new())
        };
        for port in
            found.map_err(|error| Error::new(format!("cannot list the serial ports: {error}")))?
        {
            if self
                .0
                .iter()
                .all(|(_, entry)| real(&entry.path) != real(&port.port_name))
            {
                let usb = match port.port_type {
                    SerialPortType::UsbPort(usb) => {
                        format!(
                            ", USB {:04x}:{:04x} {:?}",
                            usb.vid,
                            usb.pid,
                            usb.product.unwrap_or_default()
                        )
                    }
                    _ => String::new(),
                };
                lines.push(format!("not declared: {}{usb}", port.port_name));
            }
        }
        Ok(if lines.is_empty() {
            "there are no serial ports".into()
        } else {
            lines.join("\n")
        })
    }
}

impl Entry {
    fn declare(&self, name: &str, machine: &Arc<Machine>, secrets: Secrets) -> Result<Port, Error> {
        let risk = self.risk.unwrap_or(Risk::Medium);
        let declaration = Declaration::new(CATALOGUE.section, name, &self.description, risk);
        declaration.require(
            self.path.starts_with('/'),
            "path",
            "must be a full path, such as /dev/ttyUSB0",
        )?;
        declaration.require(self.baud >= 50, "baud", "must be at least 50")?;
        let rule = "must be data bits (5 to 8), parity (N, E or O) and stop bits (1 or 2), \
                    such as \"8N1\"";
        let opener = self
            .opener()
            .ok_or_else(|| Error::new(format!("{} {rule}", declaration.setting("format"))))?;
        Port::new(declaration, self.clone(), opener, machine, secrets)
    }

    fn opener(&self) -> Option<SerialPortBuilder> {
        let &[data, parity, stop] = self.format.as_deref().unwrap_or("8N1").as_bytes() else {
            return None;
        };
        let parity = match parity.to_ascii_uppercase() {
            b'N' => Parity::None,
            b'E' => Parity::Even,
            b'O' => Parity::Odd,
            _ => return None,
        };
        let data = DataBits::try_from(data.checked_sub(b'0')?).ok()?;
        let stop = StopBits::try_from(stop.checked_sub(b'0')?).ok()?;
        let opener = serialport::new(&self.path, self.baud)
            .data_bits(data)
            .parity(parity)
            .stop_bits(stop);
        Some(opener.dtr_on_open(self.dtr.unwrap_or(true)))
    }
}
