//! The PWM tool, on a folder that is laid out as the kernel's sysfs is.

use serde_json::json;

use super::bench::{Bench, holds};
use crate::common::World;

fn channel(keys: &str) -> (World, Bench) {
    let world = World::new("");
    world.write("pwmchip0/npwm", "2\n");
    for file in ["export", "pwm1/period", "pwm1/duty_cycle", "pwm1/enable"] {
        world.write(&format!("pwmchip0/{file}"), "0\n");
    }
    let settings: tollgate_pwm::Settings = toml::from_str(&format!("[x]\n{keys}")).unwrap();
    let bench = Bench::new(|machine| settings.family_on(machine, &world.root));
    (world, bench)
}

fn signal(world: &World) -> String {
    let files = ["duty_cycle", "period", "enable"];
    let values = files.map(|file| world.read(&format!("pwmchip0/pwm1/{file}")));
    values.map(|value| value.trim().to_owned()).join(" ")
}

#[test]
fn a_value_becomes_a_pulse_and_a_halt_the_safe_one() {
    let servo = "min_angle = 10\nmax_angle = 170";
    let parked = "max_angle = 180\nmin_pulse_us = 500\nmax_pulse_us = 2500\nsafe_angle = 0";
    for (keys, unit, value, written, safe) in [
        ("", "duty", 0.25, "250000 1000000 1", "0"),
        (
            "active = 'low'",
            "duty",
            0.25,
            "750000 1000000 1",
            "1000000",
        ),
        (
            "frequency_hz = 25000\nsafe_duty = 1",
            "duty",
            0.5,
            "20000 40000 1",
            "40000",
        ),
        (servo, "angle", 90.0, "1500000 20000000 1", "0"),
        (parked, "angle", 45.0, "1000000 20000000 1", "500000"),
    ] {
        let (world, bench) = channel(&format!("channel = 1\n{keys}"));
        let result = bench.ok("pwm_write", json!({ "pin": "x", unit: value }));
        holds(&result, &[&format!("x is at {unit} {value} until")]);
        assert_eq!(signal(&world), written);
        bench.0.halt();
        assert_eq!(world.read("pwmchip0/pwm1/duty_cycle"), safe);
    }
}

#[test]
fn a_value_outside_the_range_is_refused_and_never_clamped() {
    let (world, fan) = channel("channel = 1\nmin_duty = 0.2\nmax_duty = 0.8");
    let (_, servo) = channel("channel = 1\nmax_angle = 90\nsafe_angle = 0");
    for (bench, unit, value, rule, key) in [
        (&fan, "duty", 0.1, "pwm.out_of_range", "min_duty"),
        (&fan, "duty", 50.0, "pwm.out_of_range", "max_duty"),
        (&fan, "angle", 0.5, "pwm.wrong_unit", "max_angle"),
        (&servo, "angle", -1.0, "pwm.out_of_range", "min_angle"),
        (&servo, "duty", 0.0, "pwm.wrong_unit", "max_angle"),
    ] {
        let found = bench.rule("pwm_write", json!({ "pin": "x", unit: value }));
        assert_eq!(found, [rule, &format!("pwm.x.{key}")]);
    }
    fan.fails("pwm_write", json!({ "pin": "x" }), &["either"]);
    fan.fails(
        "pwm_write",
        json!({ "pin": "x", "duty": "NaN" }),
        &["number"],
    );
    assert_eq!(signal(&world), "0 0 0");
    assert_eq!(
        fan.ok("pwm_write", json!({ "pin": "x", "duty": 0 })),
        "x is off"
    );
}

#[test]
fn a_missing_chip_or_channel_is_explained() {
    let half = json!({ "pin": "x", "duty": 0.5 });
    for (keys, words) in [
        ("chip = 2\nchannel = 0", "dtoverlay"),
        ("channel = 2", "2 channels"),
    ] {
        let (_world, bench) = channel(keys);
        bench.fails("pwm_write", half.clone(), &[words]);
    }
}
