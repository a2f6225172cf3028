//! The USB tools on fake devices that echo, three bytes at a time.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tollgate_usb::{Attached, Driver, Endpoint, Id, Link, Settings, Setup};

use super::bench::{Bench, soon};

#[derive(Default)]
struct Hub {
    /// The address and the serial number of each device.
    plugged: Vec<(u8, &'static str)>,
    denied: bool,
    has_driver: bool,
    /// The next transfer unplugs everything.
    resets: bool,
    opens: usize,
    echo: Vec<u8>,
    controls: Vec<(u8, [u16; 4], Vec<u8>)>,
}

struct Fake(Arc<Mutex<Hub>>, u8);

impl Driver for Fake {
    fn attached(&self) -> io::Result<Vec<Attached>> {
        let device = |&(address, _)| Attached {
            id: Id(0x403, 0x6001),
            bus: 99,
            address,
            product: None,
            serial: None,
        };
        Ok(self.0.lock().unwrap().plugged.iter().map(device).collect())
    }
    fn open(&self, device: &Attached) -> io::Result<Box<dyn Link>> {
        let mut hub = self.0.lock().unwrap();
        hub.opens += 1;
        if hub.denied {
            Err(ErrorKind::PermissionDenied.into())
        } else {
            Ok(Box::new(Self(self.0.clone(), device.address)))
        }
    }
}

impl Link for Fake {
    fn is_present(&self) -> bool {
        self.serial().is_some()
    }
    fn serial(&self) -> Option<String> {
        self.0
            .lock()
            .unwrap()
            .plugged
            .iter()
            .find(|(address, _)| *address == self.1)
            .map(|(_, serial)| (*serial).into())
    }
    fn endpoints(&self) -> io::Result<Vec<Endpoint>> {
        Ok([0x81, 2]
            .map(|address| Endpoint {
                address,
                interface: 0,
                class: 255,
                interrupt: false,
                packet: 8,
            })
            .into())
    }
    fn claim(&mut self, _: u8, detach: bool) -> io::Result<()> {
        if self.0.lock().unwrap().has_driver && !detach {
            Err(ErrorKind::ResourceBusy.into())
        } else {
            Ok(())
        }
    }
    fn control(&mut self, setup: Setup, data: &mut [u8], _: Duration) -> io::Result<usize> {
        let head = [
            setup.request_type.into(),
            setup.request.into(),
            setup.value,
            setup.index,
        ];
        self.0
            .lock()
            .unwrap()
            .controls
            .push((self.1, head, data.to_vec()));
        data.fill(0xab);
        Ok(data.len().min(2))
    }
    fn transfer(
        &mut self,
        endpoint: Endpoint,
        data: &mut [u8],
        timeout: Duration,
    ) -> io::Result<usize> {
        assert!(
            timeout >= Duration::from_millis(1),
            "libusb would wait for ever"
        );
        std::thread::sleep(Duration::from_millis(1));
        let mut hub = self.0.lock().unwrap();
        if endpoint.address == 0x81 {
            let echo = std::mem::take(&mut hub.echo);
            data[..echo.len()].copy_from_slice(&echo);
            return Ok(echo.len());
        }
        hub.echo.extend(data.iter().take(3));
        if std::mem::take(&mut hub.resets) {
            hub.plugged[0].0 += 1;
            return Err(ErrorKind::NotConnected.into());
        }
        Ok(data.len().min(3))
    }
}

fn hub(settings: &str) -> (Arc<Mutex<Hub>>, Bench) {
    let hub = Arc::new(Mutex::new(Hub {
        plugged: vec![(1, "A")],
        ..Hub::default()
    }));
    let settings: Settings = toml::from_str(&format!("[x]\nid = '0403:6001'\n{settings}")).unwrap();
    (
        hub.clone(),
        Bench::new(|machine| settings.family_on(machine, Arc::new(Fake(hub, 0)))),
    )
}

fn write(data: &str) -> serde_json::Value {
    json!({ "device": "x", "endpoint": 2, "data": data, "timeout_ms": 60_000 })
}

#[test]
fn a_bulk_write_is_finished_and_a_read_loses_no_part_of_a_packet() {
    let (hub, bench) = hub("max_per_minute = 1");
    assert_eq!(
        bench.ok("usb_bulk", write("01 02 03 04 05")),
        "sent 5 bytes"
    );
    bench.fails("usb_bulk", write("01"), &["usb.x.max_per_minute"]);
    let read =
        |millis| json!({ "device": "x", "endpoint": "0x81", "length": 2, "timeout_ms": millis });
    assert_eq!(bench.ok("usb_bulk", read(60_000)), "01 02 03 04 05");
    assert_eq!(
        bench.ok("usb_bulk", read(10)),
        "[nothing arrived in 0.01 s]"
    );
    assert_eq!(
        bench
            .call("usb_bulk", read(600_000), &soon())
            .error()
            .unwrap(),
        "cancelled"
    );
    bench.fails(
        "usb_bulk",
        json!({ "device": "x", "endpoint": 0x83, "length": 1 }),
        &["no endpoint 0x83"],
    );
    assert_eq!(hub.lock().unwrap().opens, 1);
}

#[test]
fn control_transfers_go_to_the_device_with_the_declared_serial() {
    let (hub, bench) = hub("serial = 'B'");
    hub.lock().unwrap().plugged.push((2, "B"));
    let read =
        json!({ "device": "x", "request_type": 0x80, "request": 6, "value": 0x100, "length": 3 });
    assert_eq!(bench.ok("usb_control", read), "ab ab");
    let write =
        json!({ "device": "x", "request_type": 0x40, "request": 1, "index": 7, "data": "ff" });
    assert_eq!(bench.ok("usb_control", write), "sent 1 bytes");
    assert_eq!(
        hub.lock().unwrap().controls,
        [
            (2, [0x80, 6, 0x100, 0], vec![0; 3]),
            (2, [0x40, 1, 0, 7], vec![0xff])
        ]
    );
}

#[test]
fn between_two_devices_it_does_not_guess() {
    let (hub, bench) = hub("");
    hub.lock().unwrap().plugged.push((2, "B"));
    bench.fails("usb_bulk", write("01"), &["2 devices", "usb.x.serial"]);
}

#[test]
fn a_device_is_found_again_after_a_replug_and_a_failed_write_is_not_repeated() {
    let (hub, bench) = hub("");
    bench.ok("usb_bulk", write("01"));
    hub.lock().unwrap().resets = true;
    bench.fails("usb_bulk", write("02"), &["unplugged"]);
    bench.ok("usb_bulk", write("03"));
    assert_eq!(hub.lock().unwrap().echo, [1, 2, 3]);
    hub.lock().unwrap().plugged.clear();
    bench.fails("usb_bulk", write("04"), &["0403:6001 is not plugged in"]);
    assert_eq!(
        bench.ok("usb_list", json!({})),
        "x: 0403:6001, not plugged in"
    );
}

#[test]
fn a_kernel_driver_is_detached_only_if_that_is_declared() {
    for detach in [false, true] {
        let (hub, bench) = hub(&format!("detach_driver = {detach}"));
        hub.lock().unwrap().has_driver = true;
        let class_request = json!({ "device": "x", "request_type": 0x21, "request": 9 });
        for (tool, args) in [("usb_bulk", write("01")), ("usb_control", class_request)] {
            if detach {
                drop(bench.ok(tool, args))
            } else {
                bench.fails(tool, args, &["usb.x.detach_driver"])
            }
        }
    }
}

#[test]
fn the_list_needs_no_permission_and_a_denial_names_the_file() {
    let (hub, bench) = hub("");
    hub.lock().unwrap().denied = true;
    assert_eq!(bench.ok("usb_list", json!({})), "x: 0403:6001");
    assert_eq!(hub.lock().unwrap().opens, 0);
    bench.fails(
        "usb_describe",
        json!({ "device": "x" }),
        &["/dev/bus/usb/099/001", "plugdev"],
    );
}
