//! Triggers and fixed calls, on the simulated board.

use serde_json::Value;

use super::daemon::{Daemon, OWNER, OWNER_ONLY};
use super::mock::{flood, until};
use crate::common::{World, finish, wait_until};

const DEVICES: &str = "
    sensor.soil = { iio = 'ads1115', values = [{ name = 'moisture', channel = 'voltage0', scale = 40, unit = '%' }] }
    gpio.button = { pin = 5, direction = 'input' }
    gpio.pump = { pin = 4, direction = 'output', max_on_secs_per_day = 1 }";
const WATER: &str = "call = { tool = 'gpio_pulse', args = { pin = 'pump', ms = 1 } }";
const QUICK: &str = "poll_secs = 0.01, min_interval_secs = 0.001";

impl Daemon {
    pub fn simulate(&mut self) {
        self.spawn(&mut self.command(&["--simulate", "serve"]));
    }

    pub fn set(&self, device: &str, value: &str) {
        let mut command = self.command(&["--simulate", "devices", "set", device, value]);
        let done = finish(&mut command, "");
        assert_eq!(done.status, Some(0), "{done:?}");
    }

    /// How often this pin has been driven to this level.
    pub fn drives(&self, pin: u8, level: &str) -> usize {
        let trace = format!("state/simulated/board/gpio-{pin}.out");
        let trace = std::fs::read_to_string(self.world.path(&trace));
        trace.unwrap_or_default().matches(level).count()
    }

    /// The audit log's lines for the calls that have ended.
    pub fn audited(&self) -> Vec<Value> {
        let done = finish(&mut self.command(&["--json", "audit", "show"]), "");
        done.json_lines()
    }

    /// Returns once a trigger with `poll_secs = 0.01` has had a turn at this value.
    fn set_soil(&self, moisture: u8) {
        self.set("soil", &moisture.to_string());
        let cause = format!("witness: soil moisture {moisture} %");
        wait_until(&cause, || self.log().matches(&cause).count() >= 10);
    }
}

/// With no model, no Telegram and no gateway.
fn alone(settings: &str) -> Daemon {
    let daemon = Daemon::new("");
    let config = format!("gateway.enabled = false\n{DEVICES}\n{settings}");
    daemon.world.configure(&config);
    daemon
}

/// `trigger`, and another that logs each sample of the soil.
fn with_witness(trigger: &str) -> Daemon {
    alone(&format!(
        "trigger = [{{ {trigger} }}, {{ name = 'witness', sensor = 'soil', above = -1, \
         repeat = true, chat = 'console', {QUICK} }}]"
    ))
}

#[test]
fn a_threshold_makes_its_call_once_until_the_reading_has_come_back() {
    let mut daemon = with_witness(&format!(
        "name = 'dry', sensor = 'soil', below = 30, hysteresis = 5, {QUICK}, {WATER}"
    ));
    daemon.simulate();
    for (moisture, runs) in [(30, 0), (29, 1), (34, 1), (28, 1), (35, 1), (27, 2)] {
        daemon.set_soil(moisture);
        wait_until("the pump has run", || daemon.drives(4, "high") >= runs);
        assert_eq!(daemon.drives(4, "high"), runs, "at {moisture} %");
    }
    daemon.expect_log("[simulated] Trigger dry: soil moisture 29 % is below 30");
    let call = until("the call is audited", || daemon.audited().pop()).to_string();
    for part in ["trigger", "dry", r#""approved_by":"config""#] {
        assert!(call.contains(part), "{call}");
    }
}

#[test]
fn the_rate_limit_outlasts_a_restart() {
    let mut daemon = with_witness(&format!(
        "name = 'dry', sensor = 'soil', below = 30, repeat = true, poll_secs = 0.01, \
         min_interval_secs = 3600, {WATER}"
    ));
    daemon.simulate();
    daemon.set_soil(20);
    let record = daemon.world.path("state/simulated/triggers/dry.json");
    wait_until("it has run", || {
        record.exists() && daemon.drives(4, "high") == 1
    });
    daemon.kill();
    daemon.simulate();
    daemon.set_soil(50);
    daemon.set_soil(10);
    assert_eq!(daemon.log().matches("Trigger dry").count(), 1);
}

#[test]
fn an_edge_fires_but_neither_a_state_at_the_start_nor_a_short_one_with_a_debounce_time() {
    let mut daemon = alone(&format!(
        "trigger = [{{ name = 'press', input = 'button', {QUICK}, {WATER} }},
            {{ name = 'held', input = 'button', debounce_secs = 3600, {QUICK}, {WATER} }},
            {{ name = 'release', input = 'button', becomes = 'off', {QUICK}, chat = 'console' }}]"
    ));
    daemon.set("button", "on");
    daemon.simulate();
    wait_until("all watch", || {
        daemon.log().matches(" watches ").count() == 3
    });
    daemon.set("button", "off");
    daemon.expect_log("Trigger release: button is off");
    assert!(!daemon.log().contains("Trigger press"));
    daemon.set("button", "on");
    wait_until("the pump has run", || daemon.drives(4, "high") == 1);
    assert!(!daemon.log().contains("Trigger held"));
}

#[test]
fn a_fixed_call_meets_every_block() {
    let too_long = WATER.replace("ms = 1", "ms = 2000");
    let role = "roles.a = { members = ['trigger:dry'], tools = ['sensor_read'] }";
    for (call, settings, cause) in [
        (too_long.as_str(), "", "max_on_secs_per_day"),
        (WATER, "autonomy.level = 'readonly'", "readonly"),
        (WATER, role, "roles.a.tools"),
    ] {
        let mut daemon = alone(&format!(
            "{settings}\ntrigger = [{{ name = 'dry', sensor = 'soil', below = 30, {call} }}]"
        ));
        daemon.set("soil", "20");
        daemon.simulate();
        daemon.expect_log("trigger:dry: its call would be refused now");
        daemon.expect_log("trigger:dry: The call failed");
        assert!(daemon.log().contains(cause), "{}", daemon.log());
        assert_eq!(daemon.drives(4, "high"), 0);
    }
}

#[test]
fn a_stop_holds_a_firing_back_until_it_is_lifted() {
    let mut daemon = alone(&format!(
        "trigger = [{{ name = 'dry', sensor = 'soil', below = 30, {QUICK}, {WATER} }}]"
    ));
    daemon.world.tollgate(&["stop"]);
    daemon.set("soil", "20");
    daemon.simulate();
    daemon.expect_log("nothing was started");
    assert_eq!(daemon.drives(4, "high"), 0);
    daemon.world.tollgate(&["resume"]);
    wait_until("the pump has run", || daemon.drives(4, "high") == 1);
}

#[test]
fn a_prompt_gets_its_cause_and_must_ask_and_a_dead_sensor_is_reported() {
    let mut daemon = Daemon::new(&format!(
        r#"{OWNER_ONLY}serve.approvers = ['telegram:4242']{DEVICES}
        trigger = [{{ name = 'dry', sensor = 'soil', below = 30, {QUICK}, chat = 4242, prompt = "call gpio_pulse {{\"pin\":\"pump\",\"ms\":1}}\nThat is all." }}]"#
    ));
    daemon.set("soil", "unplugged");
    daemon.simulate();
    daemon
        .mock
        .expect(OWNER, "cannot fire until its source is back");
    daemon.set("soil", "20");
    let question = daemon.mock.expect(OWNER, "gpio_pulse");
    assert!(question.text.contains("trigger:dry"), "{question:?}");
    assert_eq!(daemon.drives(4, "high"), 0);
    let prompt = daemon.mock.state().prompts[0].to_string();
    assert!(
        prompt.contains("soil moisture 20 % is below 30"),
        "{prompt}"
    );
    daemon.mock.press(OWNER, &question, 0);
    wait_until("the pump has run", || daemon.drives(4, "high") == 1);
}

#[test]
fn a_scheduled_call_runs_while_the_model_holds_every_worker() {
    let mut daemon = Daemon::new(&format!(
        "{OWNER_ONLY}serve.workers = 1{DEVICES}
        schedule = [{{ name = 'water', cron = '* * * * * *', chat = 4242, quiet = true, {WATER} }}]"
    ));
    daemon.mock.state().model_hangs = true;
    daemon.simulate();
    let read = "call gpio_read {\"pin\":\"button\"}\nThat is all.";
    daemon.mock.write(OWNER, read);
    wait_until("the model hangs", || daemon.mock.state().prompts.len() == 2);
    let before = daemon.drives(4, "high");
    wait_until("the pump runs on", || {
        daemon.drives(4, "high") >= before + 2
    });
    assert!(daemon.mock.chat(OWNER).is_empty());
    daemon.mock.state().model_hangs = false;
}

#[test]
fn a_scheduled_call_runs_while_its_reports_cannot_be_sent() {
    let mut daemon = Daemon::new(&format!(
        "{OWNER_ONLY}serve.max_queued = 1{DEVICES}
        schedule = [{{ name = 'water', cron = '* * * * * *', chat = 4242, {WATER} }}]"
    ));
    let mock = &daemon.mock;
    mock.sabotage(|method, _| (method == "sendMessage").then(|| flood(600)));
    daemon.simulate();
    wait_until("the pump runs on", || daemon.drives(4, "high") >= 4);
    assert!(daemon.mock.chat(OWNER).is_empty());
}

#[test]
fn a_scheduled_call_needs_no_model_at_all() {
    let mut daemon = alone(&format!(
        "schedule = [{{ name = 'water', cron = '* * * * * *', {WATER} }},
            {{ name = 'ask', cron = '* * * * * *', prompt = 'Hello' }}]"
    ));
    let args = ["--simulate", "schedule", "run", "water"];
    let done = daemon.world.tollgate(&args);
    assert_eq!(done.status, Some(0), "{done:?}");
    assert!(done.stdout.contains("ran: gpio_pulse pump"), "{done:?}");
    daemon.simulate();
    wait_until("the pump has run", || daemon.drives(4, "high") >= 2);
    daemon.expect_log("no model is chosen; fill in");
}

#[test]
fn a_trigger_that_could_never_work_stops_start_up() {
    for (keys, words) in [
        ("chat = 1", "either an input or a sensor"),
        ("input = 'pump', chat = 1", "not a declared input"),
        ("input = 'soil', chat = 1", "not a declared input"),
        ("input = 'button', becomes = 'high', chat = 1", "\"on\" or"),
        ("input = 'button', above = 1, chat = 1", "takes no value"),
        ("input = 'button'", "a prompt, a call, or a chat"),
        (
            "input = 'button', prompt = 'a', call.tool = 'b'",
            "keep one",
        ),
        ("input = 'button', call = { tool = 'b', arg = 1 }", "`arg`"),
        ("input = 'button', chat = 1, min_interval_secs = 0", "rate"),
        ("sensor = 'air', below = 1, chat = 1", "not a declared"),
        ("sensor = 'soil', below = nan, chat = 1", "above or below"),
        (
            "sensor = 'soil', below = 1, value = 'x', chat = 1",
            "moisture",
        ),
    ] {
        let world = World::new(&format!("{DEVICES}\ntrigger = [{{ name = 'a', {keys} }}]"));
        let done = world.tollgate(&["check"]);
        assert_eq!(done.status, Some(2), "{keys}");
        assert!(done.stderr.contains(words), "{keys}: {done:?}");
    }
}
