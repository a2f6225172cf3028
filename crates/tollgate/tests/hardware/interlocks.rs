//! Conditions and exclusions, on the simulated board.

use super::bench::holds;
use super::rig::{Rig, refused, switch};
use crate::common::{World, wait_until};

const CONFIG: &str = "[gpio]
    tank = { pin = 5, direction = 'input', pull = 'up', active = 'low' }
    pump = { pin = 4, direction = 'output', requires = { tank = 'on' } }
    fill = { pin = 6, direction = 'output', excludes = ['drain'] }
    drain = { pin = 7, direction = 'output' }";

#[test]
fn an_output_is_cut_when_its_condition_ends_or_cannot_be_read() {
    for (value, cause) in [("off", "it is not"), ("unplugged", "cannot be read")] {
        let rig = Rig::new(CONFIG);
        let mut caller = rig.start();
        let on = switch("pump", "on");
        refused(&caller.call(&on), &["LAYER 3", "gpio.pump.requires"]);
        rig.set("tank", "on");
        caller.ok(&on);
        caller.freeze();
        rig.set("tank", value);
        rig.wait_for("gpio-4.out", "low");
        refused(&rig.once(&on), &[cause]);
        rig.set("tank", "on");
        wait_until("the cut is stored", || {
            rig.device("pump")["last_cut"].is_string()
        });
        let pump = rig.device("pump");
        assert_eq!(pump["state"], "off");
        holds(pump["last_cut"].as_str().unwrap(), &[cause]);
    }
}

#[test]
fn an_exclusion_holds_both_ways_and_against_another_config() {
    let rig = Rig::new(CONFIG);
    let mut caller = rig.start();
    for (one, other) in [("fill", "drain"), ("drain", "fill")] {
        caller.ok(&switch(one, "on"));
        let words = ["LAYER 3", "gpio.fill.excludes"];
        refused(&caller.call(&switch(other, "on")), &words);
        refused(&rig.once(&switch(other, "on")), &words);
        caller.ok(&switch(one, "off"));
    }
    caller.ok(&switch("fill", "on"));
    rig.configure("gpio.x = { pin = 7, direction = 'output' }");
    refused(&rig.once(&switch("x", "on")), &["excludes it"]);
}

#[test]
fn a_limit_that_could_not_be_enforced_stops_start_up() {
    let others = "gpio.in = { pin = 5, direction = 'input' }
        gpio.held = { pin = 6, direction = 'output', safe = 'hold' }";
    let output = |keys| format!("gpio.a = {{ pin = 4, direction = 'output', {keys} }}");
    for (entry, words) in [
        (output("requires = 'tnak'"), "not a declared input"),
        (output("requires = { in = 'wet' }"), r#""on" or "off""#),
        (output("requires = 3"), "such as { tank"),
        (output("excludes = 'in'"), "not a declared output"),
        (output("excludes = 'a'"), "names itself"),
        (output("excludes = 'held'"), "needs a safe state"),
        (output("safe = 'on', requires = 'in'"), "needs safe"),
        (
            "spi.a = { bus = 0, select = 0, max_on_secs = 1 }".into(),
            "needs safe_data",
        ),
        (
            "i2c.a = { bus = 1, addresses = [9, 10], safe_data = '00' }".into(),
            "one address",
        ),
        (
            "pwm.a = { channel = 0, max_duty = 50 }".into(),
            "0.5 for 50 %",
        ),
        (
            "pwm.a = { channel = 0, max_angle = 90, safe_angle = 91 }".into(),
            "safe_angle",
        ),
    ] {
        let done = World::new(&format!("{others}\n{entry}")).tollgate(&["check"]);
        assert_eq!(done.status, Some(2), "{entry}");
        holds(&done.stderr, &[words]);
    }
}
