//! Outputs reach their safe state whatever becomes of the runtime or its keeper.

use std::io::Read;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::rig::{Caller, Rig, pulse, refused, switch};
use super::serial::plug_in;
use crate::common::wait_until;

const PUMP: &str = "[gpio.pump]\npin = 4\ndirection = 'output'\n";

/// A device of each family that has a safe state, with these keys added.
fn every_family(keys: &str) -> String {
    format!(
        "{PUMP}active = 'low'\n{keys}
         [pwm.fan]\nchannel = 0\n{keys}
         [spi.dac]\nbus = 0\nselect = 0\nsafe_data = '00 00'\n{keys}
         [i2c.relays]\nbus = 1\naddresses = [0x20]\nsafe_data = 'ff'\n{keys}
         [serial.motor]\npath = '/m'\nbaud = 9600\nline_ending = ';'\nsafe_text = 'S'\n{keys}"
    )
}

/// A call that switches each on, its trace, and the value that is safe.
fn outputs() -> [(Value, &'static str, &'static str); 5] {
    let call = |tool, args| json!({ "tool": tool, "args": args });
    let fan = call("pwm_write", json!({ "pin": "fan", "duty": 0.5 }));
    let dac = call("spi_transfer", json!({ "device": "dac", "data": "0f ff" }));
    let relays = call("i2c_write", json!({ "device": "relays", "data": "fe" }));
    let motor = call("serial_write", json!({ "port": "motor", "text": "G" }));
    [
        (switch("pump", "on"), "gpio-4.out", "high"),
        (fan, "pwm-0-0.out", "0/1000000"),
        (dac, "spi-0-0.out", "00 00"),
        (relays, "i2c-1-0x20.out", "ff"),
        (motor, "serial-+m.out", "53 3b"),
    ]
}

#[test]
fn every_family_is_made_safe_on_every_path() {
    let stop = |rig: &Rig| assert_eq!(rig.0.tollgate(&["stop"]).status, Some(0));
    for path in [
        "kill",
        "terminate",
        "stop while frozen",
        "keeper killed",
        "keeper frozen",
        "keeper terminated while frozen",
        "both killed, then stop",
    ] {
        let rig = Rig::new(&every_family(""));
        let mut caller = rig.start();
        for (call, file, safe) in outputs() {
            caller.ok(&call);
            assert_ne!(rig.trace(file).pop().unwrap().1, safe);
        }
        if path.contains("while frozen") || path.contains("both") {
            caller.freeze();
        }
        match path {
            "kill" => caller.signal(Signal::KILL),
            "terminate" => caller.signal(Signal::TERM),
            "stop while frozen" => stop(&rig),
            "keeper killed" => assert!(caller.signal_keeper(Signal::KILL)),
            "keeper frozen" => assert!(caller.signal_keeper(Signal::STOP)),
            "keeper terminated while frozen" => assert!(caller.signal_keeper(Signal::TERM)),
            _ => {
                assert!(caller.signal_keeper(Signal::KILL));
                caller.signal(Signal::KILL);
                // The board is honest: nobody has switched the pin off, and looking does not.
                wait_until("the crash shows", || {
                    rig.device("motor")["last_cut"].is_string()
                });
                assert_eq!(rig.device("pump")["state"], "on");
                stop(&rig);
            }
        }
        for (_, file, safe) in outputs() {
            rig.wait_for(file, safe);
        }
        if path == "keeper killed" {
            wait_until("another keeper starts", || {
                caller.call(&switch("pump", "on"))["ok"] == true
            });
        }
    }
}

#[test]
fn the_time_limit_holds_while_the_runtime_is_frozen() {
    let rig = Rig::new(&every_family("max_on_secs = 2\nrest_secs = 600"));
    let mut caller = rig.start();
    for (call, ..) in outputs() {
        caller.ok(&call);
    }
    caller.freeze();
    for (call, file, safe) in outputs() {
        rig.wait_for(file, safe);
        refused(&rig.once(&call), &["LAYER 3", "max_on_secs"]);
    }
    let cause = "its time was up (gpio.pump.max_on_secs)";
    assert_eq!(rig.device("pump")["last_cut"], cause);
}

#[test]
fn an_output_does_not_stay_on_because_switching_it_off_cannot_be_logged() {
    let rig = Rig::new(PUMP);
    let mut caller = rig.start();
    caller.ok(&switch("pump", "on"));
    std::fs::remove_file(rig.0.path("state/audit.jsonl")).unwrap();
    std::fs::create_dir(rig.0.path("state/audit.jsonl")).unwrap();
    refused(&caller.call(&switch("pump", "off")), &["audit log"]);
    assert_eq!(rig.device("pump")["state"], "off");
}

#[test]
fn a_second_runtime_cannot_switch_an_output_on_but_can_switch_it_off() {
    let rig = Rig::new(PUMP);
    let mut first = rig.start();
    first.send(&pulse("pump", 500_000, 1));
    rig.wait_for("gpio-4.out", "high");
    refused(&rig.once(&switch("pump", "on")), &["another tollgate"]);
    assert_eq!(rig.device("pump")["state"], "on");
    assert_eq!(rig.once(&switch("pump", "off"))["ok"], true);
    assert_eq!(rig.device("pump")["state"], "off");
    refused(&first.reply(), &["cut short at pulse 1 of 1"]);
    rig.start().ok(&switch("pump", "on"));
}

#[test]
fn after_a_kill_the_safe_text_goes_through_the_port_that_was_open() {
    let rig = Rig::new(
        "[serial.motor]\npath = '@ROOT@/port'\nbaud = 9600\nline_ending = ';'\nsafe_text = 'STOP'",
    );
    let mut device = plug_in(&rig.0);
    let mut caller = Caller::start(&rig.0, &["--json", "call"]);
    let write = |key: &str, value| json!({ "tool": "serial_write", "args": { "port": "motor", key: value } });
    caller.ok(&write("text", "GO"));
    let from_another = rig.0.lines("call", &[write("text", "STOP")]);
    assert_eq!(from_another[0]["ok"], true, "{from_another:?}");
    caller.ok(&write("data", "47"));
    // Nothing could open it again.
    std::fs::remove_file(rig.0.path("port")).unwrap();
    caller.signal(Signal::KILL);
    let mut received = [0; 15];
    device.read_exact(&mut received).unwrap();
    assert_eq!(&received, b"GO;STOP;G;STOP;");
}

#[test]
fn a_device_that_could_not_be_made_safe_is_tried_again() {
    let rig = Rig::new(&every_family(""));
    let mut caller = rig.start();
    let [(pump, ..), _, _, (relays, file, safe), _] = outputs();
    caller.ok(&relays);
    caller.ok(&pump);
    rig.set("relays", "unplugged");
    caller.signal(Signal::KILL);
    rig.wait_for("gpio-4.out", "high");
    assert_eq!(rig.device("relays")["state"], "on");
    rig.set("relays", "00");
    rig.wait_for(file, safe);
}

/// This test's own program stands in for one that uses the library: it has a `main` of its own.
#[test]
fn a_program_that_uses_the_library_gets_a_keeper_too() {
    use tollgate::kernel::{Call, Cancel, Nobody, Sender, Session};

    if std::env::var_os("AS_A_LIBRARY").is_some() {
        let config = tollgate::Config::load(None).unwrap().simulated();
        let engine = config.engine().unwrap();
        let call = Call::new("gpio_write", json!({ "pin": "pump", "state": "on" }));
        let mut session = Session::new("test", Sender::operator("terminal"));
        let record = engine.call(&mut session, &call, &Nobody, &Cancel::default());
        assert!(record.ok());
        rustix::process::kill_process(rustix::process::getpid(), Signal::KILL).unwrap();
    }
    let rig = Rig::new(PUMP);
    let like_the_binary = rig.0.command(&[]);
    let variables = like_the_binary.get_envs();
    std::process::Command::new(std::env::current_exe().unwrap())
        .arg("a_program_that_uses_the_library_gets_a_keeper_too")
        .env_clear()
        .envs(variables.filter_map(|(name, value)| Some((name, value?))))
        .env("AS_A_LIBRARY", "1")
        .current_dir(rig.0.path("ws"))
        .output()
        .unwrap();
    rig.wait_for("gpio-4.out", "low");
    assert_eq!(rig.trace("gpio-4.out")[0].1, "high");
}
