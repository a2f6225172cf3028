//! The log with no `init` and no settings.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tollgate_audit::Key;

use super::setup::*;
use crate::common::{World, finish};

#[test]
fn the_first_call_is_recorded_with_no_config() {
    let world = World::new("");
    let tollgate = |args: &[&str]| finish(world.command(args).env_remove("TOLLGATE_CONFIG"), "");
    let reply = tollgate(&["--json", "call", &read("a.txt").to_string()]).json();
    assert_eq!(
        tollgate(&["--json", "audit", "show"]).json()["receipt"],
        reply["receipt"]
    );
    assert_eq!(tollgate(&["audit", "verify"]).status, Some(0));
    assert_eq!(
        world
            .path("state/receipts.key")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
fn processes_that_start_together_share_one_key_and_init_keeps_it() {
    let world = World::new("");
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(world.call("file_list", json!({}))["ok"], true));
        }
    });
    std::fs::remove_file(world.path("config.toml")).unwrap();
    assert_eq!(world.tollgate(&["init"]).status, Some(0));
    assert_eq!(show(&world, &[]).len(), 6);
}

#[test]
fn a_config_with_its_own_key_and_one_without_share_a_state_folder() {
    for configs in [["", KEYED], [KEYED, ""]] {
        let world = World::new("");
        Key::create(&world.path("key")).unwrap();
        for count in 1..=2 {
            for config in configs {
                world.configure(config);
                assert_eq!(world.call("file_list", json!({}))["ok"], true);
                assert_eq!(show(&world, &[]).len(), count);
            }
        }
    }
}

#[test]
fn nothing_runs_if_the_key_cannot_be_made() {
    let world = World::new(FULL);
    world.write("state", "a file where the folder should be");
    let done = world.tollgate(&["call", &write("b", "x").to_string()]);
    assert!(
        done.stderr.contains("TOLLGATE_STATE_DIR") && !world.path("ws/b").exists(),
        "{done:?}"
    );
}
