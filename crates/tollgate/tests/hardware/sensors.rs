//! Sensors: on a folder laid out like sysfs, on a pseudo-terminal, and on the simulated board.

use std::io::{BufRead, BufReader, Write};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tollgate_device::Devices;
use tollgate_sensor::Settings;
use tollgate_text::Secrets;

use super::bench::{Bench, holds};
use super::rig::{Rig, refused, switch};
use super::serial::plug_in;
use crate::common::World;

const PROBE: &str = "sys/bus/w1/devices/28-0316a2794d1f/w1_slave";

fn bench(world: &World, sensors: &str) -> Bench {
    let settings: Settings = toml::from_str(sensors).unwrap();
    let ports = world.fill("uno = { path = '@ROOT@/port', baud = 115200, line_ending = \"\\n\" }");
    let ports: tollgate_serial::Settings = toml::from_str(&ports).unwrap();
    Bench::new(|machine| {
        let ports: Arc<dyn Devices> = Arc::new(ports.family(machine, Secrets::default())?);
        let declared = settings.declare(machine, &world.path("sys"), Some(&ports))?;
        Ok(declared.family)
    })
}

/// A device's folder under `parent`, and the link to it in its class.
fn add_chip(world: &World, link: &str, parent: &str, files: &[(&str, &str)]) {
    let (class, name) = link.rsplit_once('/').unwrap();
    let folder = format!("sys/devices/{parent}/{name}");
    for (file, text) in files {
        world.write(&format!("{folder}/{file}"), format!("{text}\n"));
    }
    std::fs::create_dir_all(world.path(&format!("sys/{class}"))).unwrap();
    std::os::unix::fs::symlink(world.path(&folder), world.path(&format!("sys/{link}"))).unwrap();
}

fn x() -> Value {
    json!({ "sensor": "x" })
}

fn read(sensor: &str) -> Value {
    json!({ "tool": "sensor_read", "args": { "sensor": sensor } })
}

fn world_with_chips() -> World {
    let world = World::new("");
    let iio = |number: u8, parent, files: &[_]| {
        let link = format!("bus/iio/devices/iio:device{number}");
        add_chip(&world, &link, parent, files);
    };
    let bme280 = [
        ("name", "bme280"),
        ("in_temp_input", "21370"),
        ("in_humidityrelative_input", "48560"),
        ("in_pressure_input", "101.325195312"),
    ];
    iio(0, "i2c-1/1-0076", &bme280);
    let dht22 = [
        ("name", "dht11@4"),
        ("in_temp_input", "-3100"),
        ("in_humidityrelative_input", "3276800"),
    ];
    iio(1, "dht11@4", &dht22);
    let ads1115 = [
        ("name", "ads1015"),
        ("in_voltage0_raw", "15200"),
        ("in_voltage0_scale", "0.125000000"),
        ("in_voltage1_raw", "0"),
        ("in_voltage1_scale", "0.125000000"),
    ];
    iio(2, "i2c-1/1-0048", &ads1115);
    let with_shared_scale = [
        ("name", "ads1015"),
        ("in_voltage0-voltage1_raw", "-90"),
        ("in_voltage-voltage_scale", "2"),
        ("in_voltage-voltage_offset", "-10"),
        ("in_voltage_scale", "7"),
    ];
    iio(3, "i2c-1/1-0049", &with_shared_scale);
    let sht3x = [
        ("name", "sht3x"),
        ("temp1_input", "31500"),
        ("humidity1_input", "55010"),
        ("temp2_input", "0"),
        ("temp2_fault", "1"),
    ];
    add_chip(&world, "class/hwmon/hwmon2", "1-0044/hwmon", &sht3x);
    let zone = [("type", "cpu-thermal"), ("temp", "47236")];
    add_chip(&world, "class/thermal/thermal_zone0", "thermal", &zone);
    world
}

#[test]
fn each_class_of_driver_gives_values_with_units() {
    let world = world_with_chips();
    let soil = "iio = 'ads1115', address = '1-0048', values = [{ name = 'moisture', unit = '%', \
        channel = 'voltage0', calibration = [[2.6, 0], [1.2, 100]] }]";
    for (keys, expected) in [
        (
            "iio = 'bme280'",
            "temperature 21.37 °C, humidity 48.56 %, pressure 1013.252 hPa",
        ),
        (
            "hwmon = 'sht31', address = '1-0044'",
            "temperature 31.5 °C, humidity 55.01 %",
        ),
        ("thermal = 'cpu-thermal'", "temperature 47.236 °C"),
        (
            "iio = 'dht22', values = [{ name = 'temperature', scale = 1.8, offset = 32, unit = '°F' }]",
            "temperature 26.42 °F",
        ),
        (soil, "moisture 50 %"),
        (
            "iio = 'ads1115', address = '1-0049', values = ['voltage0-voltage1']",
            "voltage0-voltage1 -0.2 V",
        ),
    ] {
        let bench = bench(&world, &format!("x = {{ {keys} }}"));
        assert_eq!(bench.ok("sensor_read", x()), format!("x: {expected}"));
    }
}

#[test]
fn a_fault_is_an_error_and_no_reading() {
    let world = world_with_chips();
    // To read a folder fails, as an attribute does whose chip gives a wrong checksum.
    world.write(
        "sys/devices/i2c-1/1-0076/iio:device0/in_voltage_input/x",
        "",
    );
    for (keys, words) in [
        ("iio = 'bmp280'", "(found: "),
        ("w1 = 'ds18b20'", "dtoverlay"),
        ("iio = 'ads1115', values = ['voltage0']", "`address`"),
        ("iio = 'bme280', values = ['illuminance']", "no channel"),
        ("iio = 'bme280', values = ['voltage']", "checksum"),
        ("hwmon = 'sht3x', values = ['temperature2']", "a fault"),
        (
            "iio = 'ads1115', address = '1-0048', values = [{ name = 'voltage1', min = 0.5 }]",
            "0 V is below its min",
        ),
    ] {
        let bench = bench(&world, &format!("x = {{ {keys}, timeout_secs = 60 }}"));
        bench.fails("sensor_read", x(), &["no reading", words]);
    }
    let text = bench(&world, "x = { iio = 'dht22', timeout_secs = 60 }").ok("sensor_read", x());
    holds(&text, &["temperature -3.1 °C", "humidity has no reading"]);
    assert!(!text.contains("3276"), "{text}");
}

#[test]
fn a_ds18b20_gives_a_reading_only_when_it_has_measured() {
    let world = World::new("");
    let answer = |bytes: &str, verdict: &str, number: i32| {
        world.write(
            PROBE,
            format!("{bytes} : crc=57 {verdict}\n{bytes} t={number}\n"),
        );
    };
    let bytes = "72 01 4b 46 7f ff 0e 10 57";
    for name in ["ds18b20", "28-0316a2794d1f"] {
        let bench = bench(
            &world,
            &format!("x = {{ w1 = '{name}', timeout_secs = 60 }}"),
        );
        answer(bytes, "YES", -10_125);
        assert_eq!(bench.ok("sensor_read", x()), "x: temperature -10.125 °C");
        for (bytes, verdict, number, words) in [
            (bytes, "NO", 23_125, "checksum"),
            (bytes, "YES", 85_000, "after a reset"),
            (bytes, "YES", 127_937, "cannot measure"),
            ("00 00 00 00 00 00 00 00 00", "YES", 0, "only zeros"),
        ] {
            answer(bytes, verdict, number);
            bench.fails("sensor_read", x(), &[words]);
        }
        world.write(PROBE, "");
        bench.fails("sensor_read", x(), &["did not answer"]);
    }
}

#[test]
fn a_driver_that_hangs_fails_the_call() {
    let world = World::new("");
    world.write("sys/class/thermal/thermal_zone0/type", "cpu-thermal");
    let file = world.path("sys/class/thermal/thermal_zone0/temp");
    rustix::fs::mkfifoat(rustix::fs::CWD, &file, rustix::fs::Mode::RWXU).unwrap();
    let bench = bench(
        &world,
        "x = { thermal = 'cpu-thermal', timeout_secs = 0.1 }",
    );
    for _ in 0..2 {
        bench.fails("sensor_read", x(), &["in time"]);
    }
}

#[test]
fn a_serial_sensor_answers_a_request() {
    let world = World::new("");
    let device = plug_in(&world);
    let bench = bench(
        &world,
        "x = { serial = 'uno', request = 'READ', timeout_secs = 60, values = [
            { name = 'level', channel = 'cm', unit = 'cm' }, 'ph'] }",
    );
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut requests = BufReader::new(&device).lines();
            for answer in ["ready\r\ncm=41.5\r\npH: 6.8\r\n", "cm=nan ph=ignore-this\n"] {
                assert_eq!(requests.next().unwrap().unwrap(), "READ");
                (&device).write_all(answer.as_bytes()).unwrap();
            }
        });
        assert_eq!(bench.ok("sensor_read", x()), "x: level 41.5 cm, ph 6.8");
        bench.fails("sensor_read", x(), &["no number as the field cm"]);
    });
}

#[test]
fn of_a_device_that_sends_unasked_only_a_whole_line_counts() {
    let world = World::new("");
    let device = plug_in(&world);
    let sensor =
        "x = { serial = 'uno', timeout_secs = 60, values = [{ name = 'n', channel = 1 }] }";
    let bench = bench(&world, sensor);
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| [(); 3].map(|()| bench.ok("sensor_read", x())));
        while !reader.is_finished() {
            _ = (&device).write_all(b"34,7\n12");
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(reader.join().unwrap(), ["x: n 1234"; 3]);
    });
}

#[test]
fn a_simulated_sensor_gives_what_it_was_set_to() {
    let rig = Rig::new("sensor.air = { iio = 'dht22' }\nsensor.pond = { w1 = 'ds18b20' }");
    refused(&rig.once(&read("air")), &["[simulated]", "devices set air"]);
    rig.set("air", "temperature=-2.5 humidity=80");
    rig.set("air", "humidity=75");
    let values = "temperature -2.5 °C, humidity 75 %";
    let expected = format!("[simulated] air: {values}");
    assert_eq!(rig.once(&read("air"))["value"], expected);
    assert_eq!(rig.device("air")["value"], values);
    for (value, words) in [
        ("85", "after a reset"),
        ("900", "cannot measure"),
        ("unplugged", "unplugged"),
    ] {
        rig.set("pond", value);
        refused(&rig.once(&read("pond")), &[words]);
    }
    for value in ["", "warm", "nan", "wind=3", "1 2"] {
        let done = rig
            .0
            .tollgate(&["--simulate", "devices", "set", "air", value]);
        assert_eq!(done.status, Some(2), "{value}");
    }
    refused(&rig.once(&read("other")), &["LAYER 3", "[sensor.NAME]"]);
}

#[test]
fn the_log_says_what_was_lowest_and_when() {
    let rig = Rig::new("sensor.pond = { w1 = 'ds18b20', log_secs = 600 }");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    let hour = now.as_secs() / 3600;
    let mut log = String::from("tollgate-sensor-log 1\n");
    for (hours_ago, number) in [(30, -20.0), (9, 4.0), (8, 1.5), (6, 6.5)] {
        let entry = json!([(hour - hours_ago) * 3600, { "temperature °C": number }]);
        log += &format!("{entry}\n");
    }
    rig.0.write("state/simulated/sensors/pond.log", log);
    for (value, status) in [("12", 0), ("85", 1)] {
        rig.set("pond", value);
        let done = rig.0.tollgate(&["--simulate", "devices", "log"]);
        assert_eq!(done.status, Some(status), "{done:?}");
    }
    let ask = |args: Value| {
        let call = json!({ "tool": "sensor_read", "args": args }).to_string();
        let mut command = rig.0.command(&["--simulate", "--json", "call", &call]);
        let output = command.env("TZ", "TEST-2").output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let night = ask(json!({ "sensor": "pond", "hours": 12, "until_hours_ago": 2 }));
    let coldest = format!("{:02}:00, highest 6.5 °C", (hour - 8 + 2) % 24);
    let words = ["UTC+02:00", "lowest 1.5 °C at", &coldest, "mean 4 °C of 3"];
    holds(night["value"].as_str().unwrap(), &words);
    let day = ask(json!({ "sensor": "pond", "hours": 24 }));
    let words = ["highest 12 °C", "of 4 readings", "no readings"];
    holds(day["value"].as_str().unwrap(), &words);
    refused(&ask(json!({ "sensor": "pond", "hours": -1 })), &["`hours`"]);
    let empty = json!({ "sensor": "pond", "hours": 5, "until_hours_ago": 4 });
    refused(&ask(empty), &["no readings in that time"]);
}

#[test]
fn the_keeper_cuts_an_output_at_a_threshold_while_the_runtime_is_frozen() {
    for (value, cause) in [("2", "it is not"), ("unplugged", "cannot be read")] {
        let rig = Rig::new(
            "sensor.air = { iio = 'dht22' }
             gpio.pump = { pin = 4, direction = 'output', requires.air = 'temperature above 2' }",
        );
        let mut caller = rig.start();
        rig.set("air", "2.5");
        caller.ok(&switch("pump", "on"));
        caller.freeze();
        rig.set("air", value);
        rig.wait_for("gpio-4.out", "low");
        refused(
            &rig.once(&switch("pump", "on")),
            &["LAYER 3", "air temperature is above 2", cause],
        );
    }
}

#[test]
fn a_declaration_that_could_mislead_stops_start_up() {
    let value = |keys| format!("w1 = 'ds18b20', values = [{{ name = 'temperature', {keys} }}]");
    let pump = |condition| {
        format!(
            "iio = 'dht22' }}\ngpio.a = {{ pin = 4, direction = 'output', requires.x = '{condition}'"
        )
    };
    for (keys, words) in [
        ("log_secs = 5".into(), "exactly one of"),
        ("iio = 'bme280', w1 = 'ds18b20'".into(), "exactly one of"),
        ("iio = 'ads1115'".into(), "sensor.x.values"),
        (
            "iio = 'a', values = ['temperature/../x']".into(),
            "a name is",
        ),
        ("iio = 'a', values = ['wind']".into(), "must be one of"),
        ("serial = 'uno', values = ['a']".into(), "[serial.uno]"),
        ("w1 = 'ds18b20', log_secs = 0".into(), "at least 1"),
        (value("unit = '°F'"), "another unit needs"),
        (value("scale = nan"), "finite"),
        (value("scael = 2"), "scael"),
        (
            value("unit = 'x', calibration = [[1, 0], [1, 9]]"),
            "differ",
        ),
        (pump("above 2"), "temperature, humidity"),
        (pump("on"), "below 60"),
    ] {
        let done = World::new(&format!("sensor.x = {{ {keys} }}")).tollgate(&["check"]);
        assert_eq!(done.status, Some(2), "{keys}");
        holds(&done.stderr, &[words]);
    }
}
