//! The key file.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tollgate_audit::Key;

use super::setup::*;
use crate::common::World;

#[test]
fn key_and_log_are_for_their_owner_alone_and_a_key_is_never_replaced() {
    let world = World::new("[receipts]\nkey_file = 'keys/one'\n");
    assert!(
        world
            .tollgate(&["audit", "key"])
            .stderr
            .contains("audit key --create")
    );
    let made = world
        .tollgate(&["--json", "audit", "key", "--create"])
        .json();
    assert_eq!(
        world.tollgate(&["audit", "key", "--create"]).status,
        Some(1)
    );
    assert_eq!(world.tollgate(&["--json", "audit", "key"]).json(), made);
    assert_ne!(
        world
            .tollgate(&["--json", "audit", "key", "--create", "other"])
            .json(),
        made
    );

    world.call("file_read", json!({ "path": "a.txt" }));
    let mode = |name| world.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["keys", "keys/one", "state", LOG].map(mode),
        [0o700, 0o600, 0o700, 0o600]
    );
}

#[test]
fn a_key_that_others_can_reach_stops_start_up_with_the_fix() {
    let world = audited("");
    for mode in [0o640, 0o604, 0o620] {
        chmod(&world, "key", mode);
        let done = world.tollgate(&["call", &read("a.txt").to_string()]);
        assert!(
            done.status == Some(2) && done.stderr.contains("chmod 600") && done.stdout.is_empty(),
            "{done:?}"
        );
    }
    chmod(&world, "key", 0o400);
    assert_eq!(world.lines("call", &[read("a.txt")])[0]["ok"], true);
}

#[test]
fn a_key_survives_an_editor_and_a_bad_one_is_refused_without_being_quoted() {
    let world = audited("");
    let good = world.read("key");
    let public = key(&world).public();
    let secret = key(&world).secrets().remove(0);
    world.write("key", format!("\u{feff}\r\n{}\r\n\r\n", good.trim()));
    assert_eq!(key(&world).public(), public);
    let bad = [
        (String::new(), "not a Tollgate key"),
        (format!("\"{secret}\""), "not a Tollgate key"),
        (
            good.replace(&secret, &format!("{secret}00")),
            "not a Tollgate key",
        ),
        (good.replace("\"v\":1", "\"v\":2"), "version 2; upgrade"),
    ];
    for (text, said) in bad {
        world.write("key", text);
        let error = Key::load(&world.path("key")).err().unwrap().to_string();
        assert!(error.contains(said) && !error.contains(&secret), "{error}");
    }
}

#[test]
fn doctor_reports_a_log_that_would_block_every_call() {
    let world = audited("");
    let finding = || {
        let report = world.tollgate(&["--json", "doctor"]).json();
        report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["topic"] == "audit log")
            .unwrap()
            .clone()
    };
    assert!(finding()["ok"] == true && !world.path(LOG).exists());
    fill(&world, 1);
    assert_eq!(finding()["ok"], true);
    append(&world, b"a note\n");
    assert!(finding()["ok"] == false && finding().to_string().contains("move the file away"));
}
