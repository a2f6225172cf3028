//! docs/examples/greenhouse and `tollgate demo greenhouse`, on the simulated board.

use serde_json::json;

use super::daemon::{Daemon, OWNER};
use super::mock::until;
use crate::common::{World, finish, wait_until};

const PUMP: u8 = 24;
const FAN: u8 = 23;

/// The example, with the mock's address and with less waiting.
fn greenhouse() -> Daemon {
    let daemon = Daemon::new("");
    let url = &daemon.mock.url;
    let example = include_str!("../../../../docs/examples/greenhouse/config.toml")
        .replace("http://127.0.0.1:11434", url)
        .replace("[telegram]", &format!("[telegram]\napi_url = \"{url}\""))
        .replace("Europe/Berlin", "UTC")
        .replace(" 7 * * *", " 7 29 2 *")
        .replace("[[trigger]]", "[[trigger]]\npoll_secs = 0.05")
        .replace("debounce_secs = 60", "debounce_secs = 0.1")
        .replace("debounce_secs = 5", "debounce_secs = 0.1");
    let config = format!("gateway.bind = \"127.0.0.1:0\"\n{example}");
    daemon.world.configure(&config);
    daemon.set("air", "temperature=18 humidity=60 pressure=1013");
    daemon.set("soil", "45");
    daemon.set("tank", "on");
    daemon
}

fn wait_for(daemon: &Daemon, device: &str, state: &str) {
    wait_until(&format!("{device} is {state}"), || {
        let done = finish(
            &mut daemon.command(&["--simulate", "--json", "devices"]),
            "",
        );
        let mut lines = done.json_lines().into_iter();
        lines.any(|line| line["name"] == device && line["state"] == state)
    });
}

#[test]
fn it_waters_cools_and_warns_with_no_word_to_the_model() {
    let mut daemon = greenhouse();
    daemon.set("air", "temperature=35");
    daemon.simulate();
    wait_for(&daemon, "fan", "on");
    daemon.set("air", "temperature=20");
    wait_for(&daemon, "fan", "off");

    daemon.set("soil", "20");
    wait_until("the pump runs", || daemon.drives(PUMP, "low") == 1);
    daemon.set("tank", "off");
    wait_for(&daemon, "pump", "off");
    daemon.mock.expect(OWNER, "Trigger dry: soil moisture 20 %");
    daemon.mock.expect(OWNER, "Trigger empty: tank is off");
    daemon.set("air", "temperature=1.5");
    daemon
        .mock
        .expect(OWNER, "air temperature 1.5 °C is below 3");
    assert_eq!(daemon.drives(FAN, "low"), 1);
    assert!(daemon.mock.state().prompts.is_empty());

    daemon.set("tank", "on");
    let mut water = daemon.command(&["--simulate", "schedule", "run", "water"]);
    let done = finish(&mut water, "");
    assert_eq!(done.status, Some(1), "{done:?}");
    daemon.mock.expect(OWNER, "Scheduled: water");
    assert_eq!(daemon.drives(PUMP, "low"), 1);
    let audited = json!(daemon.audited()).to_string();
    assert!(audited.contains("gpio_pulse"), "{audited}");
}

#[test]
fn the_model_reads_the_log_freely_and_must_ask_to_water() {
    let mut daemon = greenhouse();
    daemon.simulate();
    let log = daemon.world.path("state/simulated/sensors/air.log");
    wait_until("the air is logged", || log.exists());
    let read = json!({ "sensor": "air", "hours": 12 });
    daemon
        .mock
        .write(OWNER, &format!("call sensor_read {read}\nThat is all."));
    let result = until("the result", || daemon.mock.state().prompts.get(1).cloned());
    assert!(result.to_string().contains("lowest 18 °C"), "{result}");
    daemon.mock.expect(OWNER, "That is all.");

    let water = json!({ "pin": "pump", "ms": 1 });
    daemon
        .mock
        .write(OWNER, &format!("call gpio_pulse {water}\nDone."));
    let question = daemon.mock.expect(OWNER, "gpio_pulse");
    assert_eq!(daemon.drives(PUMP, "low"), 0);
    daemon.mock.press(OWNER, &question, 0);
    wait_until("the pump has run", || daemon.drives(PUMP, "low") == 1);
}

#[test]
fn the_demo_reads_a_sensor_refuses_a_pin_and_cuts_the_pump_off() {
    let world = World::new("not toml");
    let done = world.tollgate(&["--json", "demo", "greenhouse"]);
    assert_eq!(done.status, Some(0), "{done:?}");
    let report = done.json();
    let calls = report["calls"].as_array().unwrap();
    let layers = Vec::from_iter(calls.iter().map(|call| &call["layer"]));
    assert_eq!(json!(layers), json!([null, 3, 3, null]));
    assert_eq!(calls[0]["value"], "[simulated] soil: moisture 22 %");
    assert_eq!(report["unverified"], json!([]));
    assert!(done.stderr.contains("cut it off") && done.stderr.contains("max_on_secs"));
    assert!(!world.path("state/simulated").exists());
}
