//! The serial tools on a real pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::pty;
use serde_json::{Value, json};
use tollgate_serial::Settings;
use tollgate_text::Secrets;

use super::bench::{Bench, eventually, holds, soon};
use crate::common::World;

/// Makes a pseudo-terminal at `port` in the world, and returns the device's end of it.
pub(crate) fn plug_in(world: &World) -> File {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open("/dev/ptmx", flags, Mode::empty()).unwrap();
    pty::grantpt(&device)
        .and_then(|()| pty::unlockpt(&device))
        .unwrap();
    let _ = std::fs::remove_file(world.path("port"));
    std::os::unix::fs::symlink(
        pty::ptsname(&device, []).unwrap().to_str().unwrap(),
        world.path("port"),
    )
    .unwrap();
    device.into()
}

fn bench(world: &World, settings: &str) -> Bench {
    let text = world.fill(&format!(
        "[x]\npath = '@ROOT@/port'\nbaud = 115200\n{settings}"
    ));
    let settings: Settings = toml::from_str(&text).unwrap();
    let secrets = Secrets::new(["hunter2-hunter2".to_owned()]);
    Bench::new(|machine| settings.family(machine, secrets))
}

/// A port that is already open, so that what the device sends is not echoed.
fn connected(settings: &str) -> (World, File, Bench) {
    let world = World::new("");
    let device = plug_in(&world);
    let bench = bench(&world, settings);
    assert_eq!(
        bench.ok("serial_read", json!({ "port": "x", "timeout_ms": 1 })),
        "[nothing arrived in 0.001 s]"
    );
    (world, device, bench)
}

fn read(bench: &Bench, mut args: Value) -> String {
    args["port"] = "x".into();
    args.as_object_mut()
        .unwrap()
        .entry("timeout_ms")
        .or_insert(30_000.into());
    bench.ok("serial_read", args)
}

fn take(mut device: &File, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    device.read_exact(&mut bytes).unwrap();
    bytes
}

/// Whether the port has been opened, which sets its speed.
fn was_opened(device: &File) -> bool {
    rustix::termios::tcgetattr(device).unwrap().output_speed() == 115_200
}

#[test]
fn a_board_that_resets_on_open_is_opened_once_and_answers_twice() {
    let world = World::new(
        "autonomy.medium_risk = 'allow'
         serial.uno = { path = '@ROOT@/port', baud = 115200, boot_wait_secs = 4, \
         line_ending = \"\\n\" }",
    );
    let mut device = plug_in(&world);
    let answers = AtomicUsize::new(0);
    let ping = json!({
        "tool": "serial_write",
        "args": { "port": "uno", "text": "PING", "until": "\n", "timeout_ms": 20_000 },
    });
    let replies = std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually(|| was_opened(&device));
            let reset = Instant::now();
            device.write_all(b"booting\n").unwrap();
            // Reading fails once the port is closed, so a second open would go unanswered.
            let mut line = [0; 5];
            while device.read_exact(&mut line).is_ok() {
                if reset.elapsed() > Duration::from_secs(2) && line == *b"PING\n" {
                    writeln!(device, "PONG {}", answers.fetch_add(1, SeqCst)).unwrap();
                }
            }
        });
        world.lines(
            "call",
            &[
                ping.clone(),
                ping,
                json!({ "tool": "serial_read", "args": { "port": "uno", "until": "\n" } }),
            ],
        )
    });
    let values: Vec<_> = replies
        .iter()
        .map(|reply| reply["value"].as_str())
        .collect();
    assert_eq!(
        values,
        [Some("PONG 0\n"), Some("PONG 1\n"), Some("booting\n")],
        "{replies:?}"
    );
    assert!(replies[0]["receipt"].is_string());
}

#[test]
fn a_read_ends_at_its_delimiter_or_length_and_keeps_the_rest() {
    let (_world, mut device, bench) = connected("");
    device.write_all("21 °C\r\nOK>abcdef".as_bytes()).unwrap();
    assert_eq!(read(&bench, json!({ "until": "\r\n" })), "21 °C\r\n");
    assert_eq!(read(&bench, json!({ "until": ">" })), "OK>");
    assert_eq!(read(&bench, json!({ "length": 2 })), "ab");
    assert_eq!(
        read(&bench, json!({ "until": "\n", "timeout_ms": 20 })),
        "cdef\n[incomplete after 0.02 s]"
    );
    device.write_all(b"old\nolder\n").unwrap();
    read(&bench, json!({ "until": "\n" }));
    assert_eq!(
        read(&bench, json!({ "fresh": true, "timeout_ms": 20 })),
        "[nothing arrived in 0.02 s]"
    );
}

#[test]
fn every_byte_passes_unchanged_both_ways() {
    let (_world, mut device, bench) = connected("line_ending = \"\\r\\n\"");
    let all: Vec<u8> = (0..=255).cycle().take(1024).collect();
    assert_eq!(
        bench.ok("serial_write", json!({ "port": "x", "data": all })),
        "sent 1024 bytes"
    );
    bench.ok("serial_write", json!({ "port": "x", "text": "AT\n" }));
    assert_eq!(take(&device, 1028), [&all[..], b"AT\r\n"].concat());
    device.write_all(b"\x00\x03\x11\xc0\xffok\r").unwrap();
    assert_eq!(
        read(&bench, json!({ "until": "c0", "hex": true })),
        "00 03 11 c0"
    );
    assert_eq!(
        read(&bench, json!({ "until": "\r" })),
        r"[not UTF-8] \xffok\r"
    );
}

#[test]
fn a_flood_is_cut_at_a_stated_size() {
    let (_world, mut device, bench) = connected("");
    device.write_all(&[b'x'; 5000]).unwrap();
    assert_eq!(
        read(&bench, json!({ "until": "\n" })),
        "x".repeat(4096) + "\n[stopped at 4096 bytes; read again for more]"
    );
    assert_eq!(read(&bench, json!({ "length": 904 })).len(), 904);
}

#[test]
fn every_wait_can_be_cancelled() {
    let (_world, _device, bench) = connected("");
    let error =
        |bench: &Bench, tool, args| bench.call(tool, args, &soon()).error().unwrap_or_default();
    holds(
        &error(
            &bench,
            "serial_read",
            json!({ "port": "x", "timeout_ms": 600_000 }),
        ),
        &["cancelled"],
    );
    // Nobody reads the other end, so it fills up.
    let flood = json!({ "port": "x", "text": "x".repeat(65_536) });
    eventually(|| {
        error(&bench, "serial_write", flood.clone()).contains("of 65536 bytes were sent")
    });

    let world = World::new("");
    let _device = plug_in(&world);
    let booting = self::bench(&world, "boot_wait_secs = 600");
    holds(
        &error(&booting, "serial_read", json!({ "port": "x" })),
        &["cancelled"],
    );
}

#[test]
fn a_port_that_is_plugged_in_again_is_opened_again() {
    let (world, device, bench) = connected("max_per_minute = 1");
    let write = json!({ "port": "x", "text": "hi" });
    drop(device);
    std::fs::remove_file(world.path("port")).unwrap();
    // A child that another test is starting may hold the device's end for a moment.
    eventually(|| {
        bench
            .call("serial_read", json!({ "port": "x" }), &soon())
            .error()
            .is_some_and(|e| e.contains("exist"))
    });
    bench.fails(
        "serial_write",
        write.clone(),
        &["does not exist", "plug the device in"],
    );
    holds(
        &bench.ok("serial_list", json!({})),
        &["x: ", "not plugged in"],
    );
    let device = plug_in(&world);
    bench.ok("serial_write", write.clone());
    assert_eq!(take(&device, 2), b"hi");
    bench.fails("serial_write", write, &["serial.x.max_per_minute"]);
}

#[test]
fn an_unplug_during_a_call_says_what_was_sent() {
    let (_world, device, bench) = connected("");
    std::thread::spawn(move || take(&device, 2));
    let exchange = json!({ "port": "x", "text": "go", "timeout_ms": 60_000 });
    bench.fails(
        "serial_write",
        exchange,
        &["sent 2 bytes", "lost", "opens it again"],
    );
}

#[test]
fn a_second_user_of_a_port_is_told_so() {
    let (world, _device, _first) = connected("");
    bench(&world, "").fails(
        "serial_read",
        json!({ "port": "x" }),
        &["in use by another program"],
    );
}

#[test]
fn doctor_and_check_do_not_open_a_port() {
    let world = World::new("serial.x = { path = '@ROOT@/port', baud = 115200 }");
    let hardware = || {
        let report = world.tollgate(&["--json", "doctor"]).json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["topic"] == "hardware")
            .unwrap()
            .clone()
    };
    holds(
        &hardware().to_string(),
        &[r#""ok":false"#, "serial.x: ", "does not exist"],
    );
    let device = plug_in(&world);
    holds(&hardware().to_string(), &[r#""ok":true"#, "115200 baud"]);
    world.check("serial_read", json!({ "port": "x" }));
    assert!(!was_opened(&device));
}

#[test]
fn one_text_is_one_command() {
    let (_world, device, bench) = connected("line_ending = ';'");
    for text in ["TEMP?\nPUMP ON", "TEMP?\rPUMP ON", "TEMP?;PUMP ON"] {
        bench.fails(
            "serial_write",
            json!({ "port": "x", "text": text }),
            &["several commands", "line_ending"],
        );
    }
    bench.ok("serial_write", json!({ "port": "x", "text": "OK;\r\n" }));
    assert_eq!(take(&device, 3), b"OK;");
}

#[test]
fn no_read_splits_a_secret() {
    let (_world, mut device, bench) = connected("");
    for first in [json!({ "length": 10 }), json!({ "until": "-" })] {
        device.write_all(b"key=hunter2-hunter2 end\n").unwrap();
        assert_eq!(read(&bench, first), "key=[redacted]");
        assert_eq!(read(&bench, json!({ "until": "\n" })), "[redacted] end\n");
    }
}
