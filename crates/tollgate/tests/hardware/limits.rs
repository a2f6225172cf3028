//! Limits outlast the process that used them.

use rustix::process::Signal;
use serde_json::json;

use super::bench::holds;
use super::rig::{Rig, pulse, refused, switch};

const RECORD: &str = "state/simulated/limits/gpio-4.json";

fn pin(name: &str, keys: &str) -> String {
    format!("[gpio.{name}]\npin = 4\ndirection = 'output'\n{keys}")
}

#[test]
fn no_new_process_name_or_config_gives_a_pin_its_limits_back() {
    for (keys, setting) in [
        ("max_on_secs = 60\nrest_secs = 600", "max_on_secs"),
        ("max_on_secs_per_day = 60", "max_on_secs_per_day"),
        ("max_per_minute = 2", "max_per_minute"),
    ] {
        let rig = Rig::new(&pin("pump", keys));
        assert_eq!(rig.once(&pulse("pump", 20, 1))["ok"], true);
        rig.configure(&pin("free", "max_on_secs = 60\nrest_secs = 0"));
        assert_eq!(rig.once(&pulse("free", 1, 1))["ok"], true);
        rig.configure(&pin("other", keys));
        let reply = rig.once(&pulse("other", 59_990, 1));
        refused(&reply, &["LAYER 3", &format!("gpio.other.{setting})")]);
        assert_eq!(rig.once(&switch("other", "off"))["ok"], true);
    }
}

#[test]
fn the_daily_total_cuts_an_output_off() {
    let rig = Rig::new(&pin("pump", "max_on_secs_per_day = 0.1"));
    let mut caller = rig.start();
    caller.ok(&switch("pump", "on"));
    rig.wait_for("gpio-4.out", "low");
    let reply = rig.once(&switch("pump", "on"));
    refused(&reply, &["24 hours", "0 s is left"]);
    assert_eq!(rig.device("pump")["day_secs_left"], 0.0);
}

#[test]
fn a_bus_without_a_safe_state_keeps_its_rate_limit_across_processes() {
    let rig = Rig::new("spi.adc = { bus = 0, select = 0, max_per_minute = 1 }");
    let call = json!({ "tool": "spi_transfer", "args": { "device": "adc", "data": "01" } });
    assert_eq!(rig.once(&call)["ok"], true);
    refused(&rig.once(&call), &["LAYER 3", "max_per_minute"]);
}

#[test]
fn a_power_cut_while_on_counts_in_full() {
    let keys = "max_on_secs = 30\nrest_secs = 600\nmax_on_secs_per_day = 100";
    let rig = Rig::new(&pin("pump", keys));
    let record = include_bytes!("../fixtures/limits/crashed-1.json");
    let trace = include_bytes!("../fixtures/limits/trace-1.out");
    rig.0.write(RECORD, record);
    rig.0.write("state/simulated/board/gpio-4.out", trace);
    assert_eq!(rig.device("pump")["state"], "on");
    refused(&rig.once(&switch("pump", "on")), &["0 s is left"]);
    let pump = rig.device("pump");
    assert_eq!(pump["state"], "off");
    // The first two seconds have left the total if this machine has been up for a day.
    assert!((70.0..=72.0).contains(&pump["day_secs_left"].as_f64().unwrap()));
}

#[test]
fn a_killed_keeper_costs_only_the_time_for_which_the_output_was_on() {
    let rig = Rig::new(&pin("pump", "max_on_secs_per_day = 3600"));
    let mut caller = rig.start();
    caller.ok(&switch("pump", "on"));
    assert!(caller.signal_keeper(Signal::KILL));
    rig.wait_for("gpio-4.out", "low");
    let trace = rig.trace("gpio-4.out");
    let used = 3600.0 - rig.device("pump")["day_secs_left"].as_f64().unwrap();
    assert!((trace[1].0 - trace[0].0..600.0).contains(&used), "{used}");
    assert_eq!(rig.once(&pulse("pump", 1, 1))["ok"], true);
}

#[test]
fn a_record_that_cannot_be_used_leaves_only_the_safe_state() {
    let spoil: [(&str, &str, &str); 4] = [
        (RECORD, "", "is damaged"),
        (RECORD, r#"{"version":1,"usage":7}"#, "remove"),
        (RECORD, r#"{"version":2}"#, "newer tollgate"),
        (
            "state/simulated/limits/gpio-4.lock/x",
            "",
            "cannot be stored",
        ),
    ];
    for (file, text, fix) in spoil {
        let rig = Rig::new(&pin("pump", ""));
        rig.0.write(file, text);
        refused(&rig.once(&switch("pump", "on")), &[fix, "limits"]);
        assert_eq!(rig.once(&switch("pump", "off"))["ok"], true);
        assert!(rig.trace("gpio-4.out").iter().all(|step| step.1 == "low"));
        assert_eq!(rig.0.read(file), text);
        if file == RECORD {
            holds(rig.device("pump")["error"].as_str().unwrap(), &[fix]);
        }
    }
}

#[test]
fn a_write_to_the_safe_state_never_asks() {
    let rig = Rig::new("");
    rig.0.configure(
        "gpio.a = { pin = 4, direction = 'output', risk = 'high', max_per_minute = 0 }
         pwm.b = { channel = 0, max_angle = 90, safe_angle = 10, max_per_minute = 0 }
         i2c.c = { bus = 1, addresses = [9], safe_data = '00', max_per_minute = 0 }
         spi.d = { bus = 0, select = 0, safe_data = [1, 2], max_per_minute = 0 }
         serial.e = { path = '/e', baud = 50, safe_text = 'S', max_per_minute = 0 }",
    );
    let mut caller = rig.start();
    for (tool, args) in [
        ("gpio_write", json!({ "pin": "a", "state": "off" })),
        ("pwm_write", json!({ "pin": "b", "angle": 10 })),
        ("i2c_write", json!({ "device": "c", "data": "00" })),
        ("spi_transfer", json!({ "device": "d", "data": "01 02" })),
        ("serial_write", json!({ "port": "e", "text": "S" })),
    ] {
        caller.ok(&json!({ "tool": tool, "args": args }));
    }
}
