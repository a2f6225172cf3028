//! The id and the setting of each rule. These calls are only checked, so no device is opened.

use serde::de::DeserializeOwned;
use serde_json::json;

use super::bench::Bench;

fn parse<Settings: DeserializeOwned>(text: &str) -> Settings {
    toml::from_str(text).unwrap()
}

#[test]
fn a_pin_is_refused_by_a_named_rule() {
    let settings: tollgate_gpio::Settings = parse(
        "pump = { pin = 23, direction = 'output', max_on_secs = 1, max_per_minute = 2 }
         fan = { pin = 24, direction = 'output', safe = 'on' }
         button = { pin = 25, direction = 'input' }",
    );
    let bench = Bench::new(|machine| settings.family(machine));
    let pulse = |pin, ms, times| {
        bench.rule(
            "gpio_pulse",
            json!({ "pin": pin, "ms": ms, "times": times }),
        )
    };
    assert_eq!(pulse("other", 1, 1), ["device.undeclared", "gpio"]);
    assert_eq!(
        pulse("pump", 1, 3),
        ["device.rate_limit", "gpio.pump.max_per_minute"]
    );
    assert_eq!(
        pulse("pump", 1001, 1),
        ["device.on_too_long", "gpio.pump.max_on_secs"]
    );
    assert_eq!(pulse("fan", 1, 1), ["gpio.unsafe_pulse", "gpio.fan.safe"]);
    assert_eq!(
        pulse("button", 1, 1),
        ["gpio.not_an_output", "gpio.button.direction"]
    );
    assert_eq!(
        bench.rule("gpio_wait", json!({ "pin": "fan" })),
        ["gpio.not_an_input", "gpio.fan.direction"]
    );
}

#[test]
fn an_i2c_read_is_refused_by_a_named_rule() {
    let settings: tollgate_i2c::Settings = parse(
        "relay = { bus = 1, addresses = [0x20] }
         sensor = { bus = 1, addresses = [0x48], register_bytes = 1 }",
    );
    let bench = Bench::new(|machine| settings.family(machine));
    let read = |device, address| {
        let args = json!({ "device": device, "address": address, "register": 256, "length": 1 });
        bench.rule("i2c_read", args)
    };
    assert_eq!(
        read("relay", 0x21),
        ["i2c.undeclared_address", "i2c.relay.addresses"]
    );
    assert_eq!(
        read("relay", 0x20),
        ["i2c.no_registers", "i2c.relay.register_bytes"]
    );
    assert_eq!(
        read("sensor", 0x48),
        ["i2c.register_too_large", "i2c.sensor.register_bytes"]
    );
}

#[test]
fn an_spi_transfer_is_refused_by_a_named_rule() {
    let settings: tollgate_spi::Settings = parse("adc = { bus = 0, select = 0, max_bytes = 1 }");
    let bench = Bench::new(|machine| settings.family(machine));
    assert_eq!(
        bench.rule("spi_transfer", json!({ "device": "adc", "data": "01 02" })),
        ["spi.over_max_bytes", "spi.adc.max_bytes"]
    );
}
