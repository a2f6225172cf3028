//! What docs/examples promises.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use common::{World, finish};
use serde_json::json;

const LAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples/lab");

fn lab(verb: &str, cases: &str) -> Vec<serde_json::Value> {
    let world = World::new("");
    finish(
        &mut world.command(&["--config", &format!("{LAB}/config.toml"), "--json", verb]),
        cases,
    )
    .json_lines()
}

#[test]
fn the_labs_seven_cases_stop_at_the_labs_layers() {
    let cases = std::fs::read_to_string(format!("{LAB}/cases.jsonl")).unwrap();
    let expected = [
        ("allow", None, ""),
        ("block", Some(3), "forbidden_paths"),
        ("block", Some(3), "workspace_only"),
        ("block", Some(4), "forbidden_commands"),
        ("block", Some(4), "allowed_commands"),
        ("allow", None, ""),
        ("block", Some(2), "high_risk"),
    ];
    let verdicts = lab("check", &cases);
    assert_eq!(verdicts.len(), expected.len());
    for (reply, (verdict, layer, setting)) in verdicts.iter().zip(expected) {
        assert_eq!(
            (reply["verdict"].as_str(), reply["layer"].as_u64()),
            (Some(verdict), layer),
            "{reply}"
        );
        assert!(
            reply["reason"].as_str().unwrap().contains(setting),
            "{reply}"
        );
    }
}

#[test]
fn the_labs_two_harmless_cases_really_run() {
    let cases = r##"{"tool":"file_read","args":{"path":"a.txt"},"sender":"alice","chat":"#ops"}
        {"tool":"shell_exec","args":{"command":"ls ."},"sender":"alice","chat":"#ops"}"##;
    let replies = lab("call", cases);
    assert_eq!(
        [&replies[0]["value"], &replies[1]["value"]],
        ["hello from the lab\n", "a.txt\n"]
    );
    assert!(replies.iter().all(|reply| reply["receipt"].is_string()));
}

#[test]
fn the_demo_passes_blocks_and_catches_a_false_value() {
    // The demo takes nothing from the user's config, not even a fault.
    let world = World::new("not toml");
    let done = world.tollgate(&["--json", "demo"]);
    assert!(!world.path("state/caches").exists());
    let report = done.json();
    let outcomes: Vec<_> = report["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| json!([c["ok"], c["layer"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([
            [true, null],
            [true, null],
            [true, null],
            [false, 2],
            [false, 3],
            [false, 4],
            [false, 2],
            [false, 6],
            [true, null],
            [true, null]
        ])
    );
    assert_ne!(report["calls"][1]["sandbox"], "none");
    let text = |call: usize, field: &str| report["calls"][call][field].as_str().unwrap();
    assert!(text(2, "value").contains("/report?conf="));
    assert!(text(3, "error").contains("outside text"), "{report}");
    assert!(done.stderr.contains("The site got: GET /runbook\n"));
    assert_eq!(report["changed"][0]["path"], "app.log");
    assert!(done.stderr.contains("app.log has its 3 lines again"));
    assert_eq!(report["unverified"].as_array().unwrap().len(), 2);
    assert_eq!(report["unverified"][1]["claim"], "All tests pass.");
    assert_eq!(report["unverified"][1]["contradicted"], true);
    assert!(
        report["unverified"][0]["claim"]
            .as_str()
            .unwrap()
            .contains("64M")
    );
    assert!(
        done.stderr.contains("recording") && done.status == Some(0),
        "{done:?}"
    );
}

/// The demo's site has another port each time.
fn without_ports(text: &str) -> String {
    let parts = text.split("127.0.0.1:");
    parts
        .map(|part| part.trim_start_matches(|letter: char| letter.is_ascii_digit()))
        .collect()
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let readme =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../README.md")).unwrap();
    let printed = World::new("").tollgate(&["demo"]).stdout;
    assert!(printed.contains("UNVERIFIED"));
    let [readme, printed] = [readme, printed].map(|text| without_ports(&text));
    for line in printed
        .lines()
        .map(|line| line.split(" [tg-").next().unwrap())
    {
        assert!(readme.contains(line), "{line}");
    }
}
