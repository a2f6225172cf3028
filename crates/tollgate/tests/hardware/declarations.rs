//! The config, and what the binary decides without any device.

use serde_json::{Value, json};

use super::bench::holds;
use crate::common::World;

const BENCH: &str = r#"
[gpio]
pump.pin = 23
pump.direction = "output"
pump.max_on_secs = 30
pump.max_per_minute = 2
pump.description = "Waters the beans"
led = { pin = 17, direction = "output", risk = "low" }
door = { pin = 5, direction = "output", risk = "high" }
button = { pin = 27, direction = "input" }
[spi]
adc = { bus = 0, select = 0 }
[i2c]
sensors = { bus = 1, addresses = [0x48, 0x76] }
[serial]
board = { path = "@ROOT@/port", baud = 9600 }
[usb]
key = { id = "0403:6001" }
"#;

fn check(config: &str, calls: &[(&str, Value)]) -> Vec<Value> {
    let calls: Vec<Value> = calls
        .iter()
        .map(|(tool, args)| json!({ "tool": tool, "args": args }))
        .collect();
    World::new(config).lines("check", &calls)
}

/// Each call must give this verdict at this layer, with these words in its reason.
#[track_caller]
fn verdicts(config: &str, cases: &[(&str, Value, &str, &[&str])]) {
    let calls: Vec<_> = cases
        .iter()
        .map(|(tool, args, ..)| (*tool, args.clone()))
        .collect();
    for (reply, (tool, args, verdict, words)) in check(config, &calls).iter().zip(cases) {
        let layer = reply["layer"]
            .as_u64()
            .map_or_else(String::new, |layer| format!(" {layer}"));
        assert_eq!(
            format!("{}{layer}", reply["verdict"].as_str().unwrap()),
            *verdict,
            "{tool} {args}: {reply}"
        );
        holds(reply["reason"].as_str().unwrap(), words);
    }
}

#[test]
fn with_nothing_declared_the_tools_are_known_and_name_their_section() {
    let doctor = World::new("").tollgate(&["doctor"]).stdout;
    let tools = "gpio_read gpio_write gpio_pulse gpio_wait spi_transfer i2c_scan i2c_read \
        i2c_write serial_read \
                 serial_write usb_describe usb_control usb_bulk";
    for tool in tools.split(' ') {
        holds(&doctor, &[tool]);
        let section = format!("[{}.NAME]", tool.split('_').next().unwrap());
        verdicts(
            "",
            &[(
                tool,
                json!({ "pin": 17, "value": 1 }),
                "block 3",
                &[&section, "none yet"],
            )],
        );
    }
    verdicts(
        "",
        &[
            ("usb_list", json!({}), "allow", &[]),
            ("serial_list", json!({}), "allow", &[]),
        ],
    );
}

#[test]
fn reads_are_low_risk_writes_medium_and_usb_writes_high() {
    verdicts(
        BENCH,
        &[
            ("gpio_read", json!({ "pin": "door" }), "allow", &[]),
            ("gpio_wait", json!({ "pin": "button" }), "allow", &[]),
            (
                "gpio_write",
                json!({ "pin": "pump", "state": "on" }),
                "ask 2",
                &["medium"],
            ),
            (
                "gpio_write",
                json!({ "pin": "led", "state": "on" }),
                "allow",
                &[],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "door", "ms": 5 }),
                "block 2",
                &["high"],
            ),
            (
                "spi_transfer",
                json!({ "device": "adc", "data": "01" }),
                "ask 2",
                &[],
            ),
            (
                "i2c_read",
                json!({ "device": "sensors", "address": "0x48", "length": 2 }),
                "allow",
                &[],
            ),
            (
                "i2c_write",
                json!({ "device": "sensors", "address": 72, "data": [1] }),
                "ask 2",
                &[],
            ),
            ("serial_read", json!({ "port": "board" }), "allow", &[]),
            (
                "serial_write",
                json!({ "port": "board", "text": "x" }),
                "ask 2",
                &[],
            ),
            (
                "usb_bulk",
                json!({ "device": "key", "endpoint": 129, "length": 8 }),
                "allow",
                &[],
            ),
            (
                "usb_bulk",
                json!({ "device": "key", "endpoint": 2, "data": "00" }),
                "block 2",
                &["high"],
            ),
            (
                "usb_control",
                json!({ "device": "key", "request_type": 64, "request": 1 }),
                "block 2",
                &["high"],
            ),
        ],
    );
}

#[test]
fn readonly_refuses_a_write_of_low_risk() {
    let config = format!("autonomy.level = 'readonly'\n{BENCH}");
    verdicts(
        &config,
        &[(
            "gpio_write",
            json!({ "pin": "led", "state": "on" }),
            "block 2",
            &["readonly"],
        )],
    );
}

#[test]
fn check_shows_the_limits_on_any_machine_at_any_autonomy() {
    verdicts(
        &format!("autonomy.level = 'full'\n{BENCH}"),
        &[
            (
                "gpio_write",
                json!({ "pin": 23, "state": "on" }),
                "block 3",
                &["\"23\"", "button, door, led, pump"],
            ),
            (
                "gpio_write",
                json!({ "pin": 279, "state": "on" }),
                "block 3",
                &["\"279\""],
            ),
            (
                "gpio_write",
                json!({ "pin": "button", "state": "on" }),
                "block 3",
                &["gpio.button.direction"],
            ),
            (
                "gpio_wait",
                json!({ "pin": "led" }),
                "block 3",
                &["gpio.led.direction"],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 30_000 }),
                "allow",
                &[],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 30_001 }),
                "block 3",
                &["gpio.pump.max_on_secs", "30.001 s"],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 20_000, "times": 2 }),
                "block 3",
                &["40 s"],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 1, "times": 3 }),
                "block 3",
                &["gpio.pump.max_per_minute"],
            ),
            (
                "spi_transfer",
                json!({ "device": "adc", "data": vec![0; 5000] }),
                "block 3",
                &["4096", "adc.max_bytes"],
            ),
            (
                "i2c_write",
                json!({ "device": "sensors", "address": 0, "data": "06" }),
                "block 3",
                &["0x00", "addresses"],
            ),
            (
                "serial_read",
                json!({ "port": "/dev/ttyS0" }),
                "block 3",
                &["[serial.NAME]"],
            ),
            (
                "usb_describe",
                json!({ "device": "adc" }),
                "block 3",
                &["[usb.NAME]"],
            ),
        ],
    );
}

#[test]
fn what_is_out_of_range_or_misspelt_is_refused() {
    let data = |data: Value| json!({ "device": "adc", "data": data });
    verdicts(
        BENCH,
        &[
            (
                "spi_transfer",
                data(json!([1, 256])),
                "block",
                &["`data`", "0 to 255"],
            ),
            ("spi_transfer", data(json!([-1])), "block", &["`data`"]),
            ("spi_transfer", data(json!([1.5])), "block", &["`data`"]),
            ("spi_transfer", data(json!("0x100")), "block", &["`data`"]),
            ("spi_transfer", data(json!("1 255")), "block", &["`data`"]),
            ("spi_transfer", data(json!("é1")), "block", &["`data`"]),
            ("spi_transfer", data(json!("")), "block", &["not 0"]),
            (
                "spi_transfer",
                data(json!("00".repeat(65_537))),
                "block",
                &["65536"],
            ),
            (
                "i2c_read",
                json!({ "device": "sensors", "address": 0x148, "length": 1 }),
                "block",
                &["`address`"],
            ),
            (
                "i2c_read",
                json!({ "device": "sensors", "length": 1 }),
                "block",
                &["`address` is missing"],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "led", "ms": (1_u64 << 32) + 5 }),
                "block",
                &["`ms`"],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "led", "ms": 600_000, "times": 10_000 }),
                "block",
                &["600 s"],
            ),
            (
                "gpio_write",
                json!({ "pin": "led", "state": "high" }),
                "block",
                &[r#""on" or "off""#],
            ),
            (
                "gpio_write",
                json!({ "pin": "led", "state": "on", "ms": 5 }),
                "block",
                &["unknown argument `ms`"],
            ),
            (
                "serial_write",
                json!({ "port": "board", "text": "a", "data": "00" }),
                "block",
                &["either"],
            ),
            (
                "usb_bulk",
                json!({ "device": "key", "endpoint": 129, "data": "00" }),
                "block",
                &["reads"],
            ),
            (
                "usb_bulk",
                json!({ "device": "key", "endpoint": 258, "data": "00" }),
                "block",
                &["`endpoint`"],
            ),
            (
                "usb_control",
                json!({ "device": "key", "request_type": 0, "request": 9, "length": 1 }),
                "block",
                &["writes"],
            ),
        ],
    );
}

#[test]
fn a_bad_declaration_stops_start_up_and_names_its_setting() {
    let output = "direction = 'output', pin";
    let cases = [
        (
            format!("gpio.a = {{ {output} = 40 }}"),
            "gpio.a.pin must be a BCM number",
        ),
        (format!("gpio.a = {{ {output} = 273 }}"), "config.toml:1"),
        (
            format!("gpio.a = {{ {output} = 4 }}\ngpio.b = {{ {output} = 4 }}"),
            "gpio.a and gpio.b are both BCM 4",
        ),
        (
            format!("gpio.a = {{ {output} = 4, max_on_sec = 1 }}"),
            "did you mean `max_on_secs`",
        ),
        (
            format!("gpio.a = {{ {output} = 4, max_on_secs = -1 }}"),
            "from 0",
        ),
        (
            format!("gpio.a = {{ {output} = 4, max_on_secs = nan }}"),
            "finite",
        ),
        (
            format!("gpio.a = {{ {output} = 4, max_on_secs = 0 }}"),
            "gpio.a.max_on_secs",
        ),
        (
            format!("gpio.a = {{ {output} = 4, max_on_secs = 5, safe = 'hold' }}"),
            "needs safe",
        ),
        (
            format!("gpio.a = {{ {output} = 4, rest_secs = 5 }}"),
            "needs max_on_secs",
        ),
        (
            format!("gpio.a = {{ {output} = 4, pull = 'up' }}"),
            "gpio.a.pull is only for an input",
        ),
        (
            format!("gpio.'a b' = {{ {output} = 4 }}"),
            "letters, digits",
        ),
        (
            "gpio.a = { pin = 4, direction = 'input', max_on_secs = 1 }".into(),
            "only for an output",
        ),
        ("gpio.a = { pin = 4 }".into(), "direction"),
        (
            "[gpio.a]\npin = 4\ndirection = 'input'\npul = 'up'".into(),
            "config.toml:4: unknown key `pul`",
        ),
        (
            "[gpio.a]\npin = 4\ndirection = 'inptu'".into(),
            "config.toml:3: unknown value `inptu`",
        ),
        ("[gpio]\npin = 4".into(), "such as [gpio.led]"),
        (
            "spi.a = { bus = 0, select = 0, mode = 4 }".into(),
            "spi.a.mode",
        ),
        (
            "spi.a = { bus = 0, select = 1 }\nspi.b = { bus = 0, select = 1 }".into(),
            "both /dev/spidev0.1",
        ),
        ("i2c.a = { bus = 1, addresses = [0x90] }".into(), "7-bit"),
        (
            "i2c.a = { bus = 1, addresses = [9, 10] }\ni2c.b = { bus = 1, addresses = [10] }"
                .into(),
            "both 0x0a",
        ),
        (
            "serial.a = { path = 'ttyUSB0', baud = 9600 }".into(),
            "serial.a.path",
        ),
        (
            "serial.a = { path = '/x', baud = 9600, format = '9N1' }".into(),
            "serial.a.format",
        ),
        (
            "serial.a = { path = '/x', baud = 50 }\nserial.b = { path = '//x', baud = 50 }".into(),
            "both",
        ),
        ("usb.a = { id = '403:6001' }".into(), "lsusb"),
        (
            "usb.a = { id = '0403:6001' }\nusb.b = { id = '0403:6001', serial = 'B' }".into(),
            "both 0403:6001",
        ),
    ];
    for (config, words) in cases {
        let done = World::new(&config).tollgate(&["check"]);
        assert_eq!(done.status, Some(2), "{config}");
        holds(&done.stderr, &[words]);
    }
}

#[test]
fn the_model_sees_names_descriptions_and_limits() {
    let engine = tollgate::Config::parse(&BENCH.replace("@ROOT@", ""))
        .unwrap()
        .engine()
        .unwrap();
    let specs = engine
        .toolsets
        .iter()
        .filter(|set| set.owns("gpio_read"))
        .flat_map(|set| set.specs(&Default::default()));
    let specs: Vec<_> = specs.collect();
    holds(
        &specs[0].description,
        &[
            "pump: output",
            "at most 30 s",
            "2 writes a minute",
            "Waters the beans",
        ],
    );
    assert_eq!(
        specs[1].schema["properties"]["pin"]["enum"],
        json!(["button", "door", "led", "pump"])
    );
    assert_eq!(
        specs.iter().map(|spec| spec.read_only).collect::<Vec<_>>(),
        [true, false, false, true]
    );
}

#[test]
fn the_manuals_example_gives_the_verdicts_that_the_manual_shows() {
    verdicts(
        include_str!("../../../../docs/examples/pi/config.toml"),
        &[
            (
                "gpio_pulse",
                json!({ "pin": "led", "ms": 250, "times": 5 }),
                "allow",
                &[],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 5000 }),
                "ask 2",
                &[],
            ),
            (
                "gpio_pulse",
                json!({ "pin": "pump", "ms": 60_000 }),
                "block 3",
                &["gpio.pump.max_on_secs"],
            ),
        ],
    );
}
