//! The I2C tools on a fake bus: chips answer at 0x48 and 0x50, and a kernel driver has 0x68.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tollgate_i2c::{Driver, Link, Settings};

use super::bench::Bench;

/// Each address that was called, with what it was sent.
type Traffic = Arc<Mutex<Vec<(u8, Vec<u8>)>>>;

#[derive(Clone, Default)]
struct Fake(Traffic);

impl Driver for Fake {
    fn is_pi(&self) -> bool {
        true
    }
    fn open(&self, bus: u8) -> io::Result<Box<dyn Link>> {
        if bus == 1 {
            Ok(Box::new(self.clone()))
        } else {
            Err(ErrorKind::NotFound.into())
        }
    }
}

impl Link for Fake {
    fn transfer(&mut self, address: u8, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        self.0.lock().unwrap().push((address, send.into()));
        receive.fill(address);
        match address {
            0x48 | 0x50 => Ok(()),
            0x68 => Err(ErrorKind::ResourceBusy.into()),
            _ => Err(ErrorKind::NotConnected.into()),
        }
    }
    fn probe(&mut self, address: u8) -> io::Result<()> {
        self.transfer(address, &[], &mut [])
    }
}

fn buses(settings: &str) -> (Traffic, Bench) {
    let fake = Fake::default();
    let settings = toml::from_str::<Settings>(settings).unwrap();
    let bench = Bench::new(|machine| settings.family_on(machine, Arc::new(fake.clone())));
    (fake.0, bench)
}

#[test]
fn a_read_sends_a_register_only_to_a_chip_that_is_declared_to_have_them() {
    let (traffic, bench) = buses(
        "sensor = { bus = 1, addresses = [0x48], register_bytes = 1 }
         eeprom = { bus = 1, addresses = [0x50], register_bytes = 2 }
         relays = { bus = 1, addresses = [0x20] }",
    );
    let read = |device, register| json!({ "device": device, "register": register, "length": 2 });
    assert_eq!(bench.ok("i2c_read", read("sensor", "0x05")), "48 48");
    assert_eq!(bench.ok("i2c_read", read("eeprom", "0x102")), "50 50");
    bench.fails(
        "i2c_read",
        read("sensor", "0x105"),
        &["LAYER 3", "i2c.sensor.register_bytes"],
    );
    bench.fails(
        "i2c_read",
        read("relays", "0"),
        &["LAYER 3", "i2c.relays.register_bytes"],
    );
    assert_eq!(
        *traffic.lock().unwrap(),
        [(0x48, vec![5]), (0x50, vec![1, 2])]
    );
}

#[test]
fn a_write_reaches_only_a_declared_address_within_the_rate_limit() {
    let (traffic, bench) = buses("x = { bus = 1, addresses = [0x48], max_per_minute = 1 }");
    bench.fails(
        "i2c_write",
        json!({ "device": "x", "address": 0x50, "data": "01" }),
        &["0x50", "i2c.x.addresses"],
    );
    bench.fails(
        "i2c_write",
        json!({ "device": "x", "data": vec![0; 8193] }),
        &["8192"],
    );
    assert_eq!(
        bench.ok("i2c_write", json!({ "device": "x", "data": "01 60" })),
        "wrote 2 bytes to 0x48"
    );
    bench.fails(
        "i2c_write",
        json!({ "device": "x", "data": "01" }),
        &["i2c.x.max_per_minute"],
    );
    assert_eq!(*traffic.lock().unwrap(), [(0x48, vec![1, 0x60])]);
    bench.ok("i2c_read", json!({ "device": "x", "length": 1 }));
}

#[test]
fn a_scan_calls_only_declared_addresses_unless_it_may_call_all() {
    let (traffic, bench) = buses(
        "x = { bus = 1, addresses = [0x48, 0x49] }\nall = { bus = 1, addresses = [], scan_all = \
         true }",
    );
    assert_eq!(
        bench.ok("i2c_scan", json!({ "device": "x" })),
        "0x48 answers\n0x49 does not answer"
    );
    assert_eq!(traffic.lock().unwrap().len(), 2);
    assert_eq!(
        bench.ok("i2c_scan", json!({ "device": "all" })),
        "0x48 answers (not declared)\n0x50 answers (not declared)\n0x68 belongs to a kernel \
         driver (not declared)"
    );
}

#[test]
fn a_missing_chip_and_a_disabled_bus_have_their_own_messages() {
    let (_, bench) =
        buses("x = { bus = 1, addresses = [0x49, 0x68] }\noff = { bus = 9, addresses = [0x48] }");
    bench.fails(
        "i2c_read",
        json!({ "device": "x", "address": 0x49, "length": 1 }),
        &["no chip answers at 0x49"],
    );
    bench.fails(
        "i2c_read",
        json!({ "device": "x", "address": 0x68, "length": 1 }),
        &["kernel driver"],
    );
    bench.fails(
        "i2c_scan",
        json!({ "device": "off" }),
        &["/dev/i2c-9", "absent or disabled", "do_i2c"],
    );
}
