//! `--simulate` and `devices`.

use serde_json::json;

use super::bench::holds;
use super::rig::{Rig, pulse, refused, switch};

const CONFIG: &str = "gpio.pump = { pin = 4, direction = 'output', max_on_secs_per_day = 60 }
    gpio.button = { pin = 5, direction = 'input', pull = 'up', active = 'low' }
    i2c.chip = { bus = 1, addresses = [0x48], register_bytes = 1 }
    spi.adc = { bus = 0, select = 0 }
    serial.uno = { path = '@ROOT@/ws/a.txt', baud = 9600 }
    usb.key = { id = '0403:6001' }";

#[test]
fn each_family_answers_with_what_another_process_has_set() {
    let rig = Rig::new(CONFIG);
    let mut caller = rig.start();
    for (name, value, tool, args, result) in [
        (
            "button",
            "on",
            "gpio_read",
            json!({ "pin": "button" }),
            "button is on",
        ),
        (
            "chip",
            "19 80",
            "i2c_read",
            json!({ "device": "chip", "length": 3 }),
            "19 80 00",
        ),
        (
            "adc",
            "00 7f",
            "spi_transfer",
            json!({ "device": "adc", "data": "01 02" }),
            "00 7f",
        ),
        (
            "uno",
            "T=21",
            "serial_write",
            json!({ "port": "uno", "text": "?", "until": "\n" }),
            "T=21\n",
        ),
        (
            "key",
            "aa",
            "usb_bulk",
            json!({ "device": "key", "endpoint": 129, "length": 8 }),
            "aa",
        ),
    ] {
        let call = json!({ "tool": tool, "args": args });
        rig.set(name, value);
        assert_eq!(caller.ok(&call), format!("[simulated] {result}"));
        rig.set(name, "unplugged");
        refused(&caller.call(&call), &["[simulated]"]);
    }
    assert_eq!(rig.0.read("ws/a.txt"), "hello from a\n");
}

#[test]
fn a_wait_sees_an_input_that_another_process_sets() {
    let rig = Rig::new(CONFIG);
    let mut caller = rig.start();
    let wait = |ms| json!({ "tool": "gpio_wait", "args": { "pin": "button", "state": "on", "timeout_ms": ms } });
    holds(&caller.ok(&wait(1)), &["no change"]);
    caller.send(&wait(60_000));
    std::thread::scope(|scope| {
        let reply = scope.spawn(|| caller.reply());
        while !reply.is_finished() {
            rig.set("button", "on");
            rig.set("button", "off");
        }
        holds(&reply.join().unwrap().to_string(), &["button went on"]);
    });
}

#[test]
fn every_report_of_a_call_says_that_it_was_simulated() {
    let rig = Rig::new(CONFIG);
    let calls = json!({ "calls": [pulse("pump", 5, 1), switch("other", "on")] });
    let replies = [calls, json!({ "text": "Done." })];
    let report = rig.0.replay(&["--simulate", "Go."], &replies).json();
    for call in report["calls"].as_array().unwrap() {
        assert_eq!(call["simulated"], true, "{call}");
    }
    let args = ["--simulate", "run", "--replay", "../replay.jsonl", "Go."];
    let done = rig.0.tollgate(&args);
    let titles = ["pump (simulated)", "other (simulated)"];
    holds(&(done.stdout + &done.stderr), &titles);
    holds(
        &rig.0.tollgate(&["--json", "audit", "show"]).stdout,
        &titles,
    );
    assert!(!rig.0.path("state/limits").exists());
}

#[test]
fn devices_makes_no_file_and_sets_only_a_simulated_input() {
    let rig = Rig::new(CONFIG);
    let pump = rig.device("pump");
    assert_eq!(pump["state"], "off");
    assert_eq!(
        (&pump["day_secs_left"], &pump["writes_left"]),
        (&json!(60.0), &json!(60))
    );
    for (args, words) in [
        ("devices set button on", "add --simulate"),
        ("--simulate devices set pump on", "is an output"),
        ("--simulate devices set button 7", r#""on" or "off""#),
        ("--simulate devices set nobody on", "not a declared device"),
    ] {
        let done = rig.0.tollgate(&args.split(' ').collect::<Vec<_>>());
        assert_eq!(done.status, Some(2));
        holds(&done.stderr, &[words]);
    }
    assert!(!rig.0.path("state").exists());
}
