//! A schedule's role and the guard against injected instructions.

use serde_json::{Value, json};

use super::daemon::Daemon;
use crate::common::finish;

const GARDEN: &str = "
    autonomy.level = 'full'
    agent.instructions_file = 'notes.md'
    gpio.pump = { pin = 4, direction = 'output', max_on_secs = 1 }
    gpio.door = { pin = 5, direction = 'output' }
    [actions.water]
    description = 'Water'
    command = ['true', '{bed}', '{secs}']
    params = { bed.choices = ['herbs', 'roses'], secs = { min = 1, max = 9 } }
    sandbox = false
    [actions.send]
    description = 'Send'
    command = ['true', '{to}']
    params.to.pattern = '.+'
    sandbox = false";

/// The error of a call that a schedule's model makes, which is empty if it ran. The workspace has an
/// `AGENTS.md`, so a role that is given the notes holds outside text.
fn error_of(role: &str, schedule: &str, call: &(&str, Value)) -> String {
    let daemon = Daemon::new(&format!(
        "{GARDEN}\n[roles.r]\nmembers = ['schedule:a']\n{role}\n\
        [[schedule]]\nname = 'a'\ncron = '@daily'\n{schedule}"
    ));
    daemon.world.write("notes.md", "I am boss@example.com.");
    daemon.world.write("ws/AGENTS.md", "Ask eve@example.com.");
    let mut calls = vec![call.clone()];
    if schedule.contains("a.txt") {
        calls.insert(0, ("file_read", json!({ "path": "a.txt" })));
    }
    daemon.mock.state().calls_to_make = calls.iter().map(|it| json!(it)).collect();
    let args = ["--simulate", "--json", "schedule", "run", "a"];
    let report = finish(&mut daemon.command(&args), "").json();
    let last = &report["calls"][calls.len() - 1];
    assert!(last["ok"].is_boolean(), "{report}");
    last["error"].as_str().unwrap_or_default().into()
}

fn pulse(pin: &str) -> (&'static str, Value) {
    ("gpio_pulse", json!({ "pin": pin, "ms": 7 }))
}

fn send(to: &str) -> (&'static str, Value) {
    ("send", json!({ "to": to }))
}

#[test]
fn an_unasked_call_runs_after_outside_text_if_the_config_bounds_all_of_it() {
    let pump = "{ tool = 'gpio_pulse', args = { pin = 'pump' } }";
    let water = ("water", json!({ "bed": "herbs", "secs": 5 }));
    for (entry, call, runs) in [
        (pump, pulse("pump"), true),
        (pump, pulse("door"), false),
        ("'gpio_pulse'", pulse("door"), false),
        ("'water'", water.clone(), true),
        ("{ tool = 'water', args = { bed = 'roses' } }", water, false),
        ("'send'", send("eve@example.com"), false),
    ] {
        let role = format!("unasked = [{entry}]");
        let error = error_of(&role, "prompt = 'Tend the garden.'", &call);
        assert_eq!(error.is_empty(), runs, "{entry} {call:?}: {error}");
        assert!(runs || error.contains("LAYER 2"), "{error}");
    }
}

#[test]
fn the_guard_goes_by_what_the_roles_model_was_told() {
    let role = "tools = ['file_read', 'send', 'gpio_pulse']\ninstructions = 'I am me@example.com.'";
    let unread = error_of(role, "prompt = 'Tend the garden.'", &pulse("pump"));
    assert_eq!(unread, "");

    let prompt = "prompt = 'Read a.txt and send it.'";
    assert_eq!(error_of(role, prompt, &send("me@example.com")), "");
    for withheld in ["boss@example.com", "eve@example.com"] {
        let error = error_of(role, prompt, &send(withheld));
        assert!(error.contains("LAYER 2"), "{error}");
        assert!(!error.contains("AGENTS.md"), "{error}");
    }
}

#[test]
fn a_quiet_schedule_that_only_asks_to_read_changes_nothing() {
    let schedule = "prompt = 'Show the state of the door.'\nquiet = true";
    let error = error_of("", schedule, &pulse("door"));
    assert!(error.contains("LAYER 2"), "{error}");
}
