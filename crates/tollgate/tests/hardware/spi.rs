//! The SPI tool on a fake bus, whose chip answers each byte with its inverse.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tollgate_spi::{Driver, Link, Settings, Wiring};

use super::bench::Bench;

#[derive(Default)]
struct Bus {
    faults: Vec<ErrorKind>,
    is_pi: bool,
    opens: Vec<(u8, u8, u32, u8)>,
    sent: Vec<Vec<u8>>,
}

#[derive(Clone, Default)]
struct Fake(Arc<Mutex<Bus>>);

impl Driver for Fake {
    fn is_pi(&self) -> bool {
        self.0.lock().unwrap().is_pi
    }
    fn open(&self, wiring: Wiring) -> io::Result<Box<dyn Link>> {
        let mut bus = self.0.lock().unwrap();
        bus.faults.pop().map_or(Ok(()), Err)?;
        bus.opens
            .push((wiring.bus, wiring.select, wiring.speed_hz, wiring.mode));
        Ok(Box::new(self.clone()))
    }
}

impl Link for Fake {
    fn buffer(&self) -> usize {
        4096
    }
    fn transfer(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        self.0.lock().unwrap().sent.push(send.into());
        for (received, sent) in receive.iter_mut().zip(send) {
            *received = !sent;
        }
        Ok(())
    }
}

fn bus(settings: &str) -> (Arc<Mutex<Bus>>, Bench) {
    let fake = Fake::default();
    let text = format!("[x]\nbus = 6\nselect = 9\n{settings}");
    let settings = toml::from_str::<Settings>(&text).unwrap();
    let bench = Bench::new(|machine| settings.family_on(machine, Arc::new(fake.clone())));
    (fake.0, bench)
}

#[test]
fn every_spelling_sends_the_same_bytes_over_one_open() {
    let (bus, bench) = bus("mode = 3\nspeed_hz = 500\nmax_per_minute = 5");
    for data in [
        json!("01f0"),
        json!("01 F0\n"),
        json!("0x1, 0XF0"),
        json!([1, 240]),
        json!(["0x01", "240"]),
    ] {
        assert_eq!(
            bench.ok(
                "spi_transfer",
                json!({ "device": "x", "data": data, "read": 1 })
            ),
            "fe 0f ff"
        );
    }
    bench.fails(
        "spi_transfer",
        json!({ "device": "x", "data": "00" }),
        &["spi.x.max_per_minute"],
    );
    let bus = bus.lock().unwrap();
    assert_eq!(
        (&bus.opens, &bus.sent),
        (&vec![(6, 9, 500, 3)], &vec![vec![1, 240, 0]; 5])
    );
}

#[test]
fn too_large_a_transfer_is_refused_before_a_byte_is_sent_and_split_only_on_request() {
    for (settings, limit) in [
        ("", "spi.x.max_bytes"),
        ("max_bytes = 9000", "spidev.bufsiz"),
    ] {
        let (bus, bench) = bus(settings);
        bench.fails(
            "spi_transfer",
            json!({ "device": "x", "data": vec![7; 5000] }),
            &["5000", "4096", limit],
        );
        assert!(bus.lock().unwrap().sent.is_empty());
        bench.ok(
            "spi_transfer",
            json!({ "device": "x", "data": vec![7; 5000], "split": true }),
        );
        assert_eq!(bus.lock().unwrap().sent, [vec![7; 4096], vec![7; 904]]);
    }
}

#[test]
fn permission_and_absence_have_their_own_messages() {
    let (bus, bench) = bus("");
    let call = json!({ "device": "x", "data": "00" });
    bus.lock().unwrap().faults = vec![
        ErrorKind::NotFound,
        ErrorKind::NotFound,
        ErrorKind::PermissionDenied,
    ];
    bench.fails(
        "spi_transfer",
        call.clone(),
        &["/dev/spidev6.9", "group spi", "usermod -aG spi"],
    );
    bench.fails(
        "spi_transfer",
        call.clone(),
        &["/dev/spidev6.9", "no Raspberry Pi"],
    );
    bus.lock().unwrap().is_pi = true;
    bench.fails(
        "spi_transfer",
        call.clone(),
        &["absent or disabled", "raspi-config nonint do_spi"],
    );
    bench.ok("spi_transfer", call);
}
