use std::process::Command;

use serde_json::json;

use super::{FULL, error, value};
use crate::common::{Done, World, finish, wait_until};

#[test]
fn stop_ends_a_running_call_and_blocks_all_until_resume() {
    let world = World::new(FULL);
    let running = world
        .command(&["--json", "call", "--", "touch started; sleep 600"])
        .spawn()
        .unwrap();
    wait_until("the command starts", || world.path("ws/started").exists());
    world.configure("a broken config must not get in the way");
    assert_eq!(world.tollgate(&["stop"]).status, Some(0));
    assert!(error(Done::from(running.wait_with_output().unwrap()).json()).contains("cancelled"));

    world.configure(FULL);
    let read = || world.call("file_read", json!({ "path": "a.txt" }));
    assert!(error(read()).starts_with("LAYER 1 BLOCK: tollgate was stopped by \"operator\""));
    let turn = world.replay(&["Hello."], &[json!({ "text": "Hello." })]);
    assert!(
        turn.status == Some(1) && turn.json()["error"].to_string().contains("tollgate resume"),
        "{turn:?}"
    );
    assert_eq!(world.tollgate(&["resume"]).status, Some(0));
    assert_eq!(value(read()), "hello from a\n");
}

/// As a desktop host starts it: with the home folder, and none of the shell's other variables.
fn bare(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(args);
    command
        .env_remove("TOLLGATE_CONFIG")
        .env_remove("TOLLGATE_STATE_DIR");
    command
}

#[test]
fn stop_reaches_and_names_a_server_that_lacks_the_shells_variables() {
    let world = World::new("");
    let mut server = bare(&world, &["mcp"]).spawn().unwrap();
    let stop = || {
        finish(
            world
                .command(&["--json", "stop"])
                .env("XDG_STATE_HOME", world.path("xdg")),
            "",
        )
        .json()
    };
    wait_until("the server is listed", || stop()["reached"] != json!([]));
    let reached = &stop()["reached"][0];
    assert_eq!(
        json!([reached["command"], reached["pid"]]),
        json!(["mcp", server.id()])
    );
    assert!(
        world
            .tollgate(&["stop"])
            .stdout
            .contains(&format!("tollgate mcp, process {}", server.id()))
    );
    let list = || {
        finish(
            &mut bare(&world, &["--json", "call", r#"{"tool":"file_list"}"#]),
            "",
        )
        .json()
    };
    assert_eq!(list()["layer"], 1);

    server.kill().unwrap();
    server.wait().unwrap();
    assert_eq!(stop()["reached"], json!([]));
    world.tollgate(&["resume"]);
    assert_eq!(list()["ok"], true);
}

#[test]
fn stop_and_resume_without_the_variables_reach_a_process_that_has_them() {
    let world = World::new(FULL);
    let running = world
        .command(&["--json", "call", "--", "touch started; sleep 600"])
        .spawn()
        .unwrap();
    wait_until("the command starts", || world.path("ws/started").exists());
    assert_eq!(finish(&mut bare(&world, &["stop"]), "").status, Some(0));
    assert!(error(Done::from(running.wait_with_output().unwrap()).json()).contains("cancelled"));

    world.tollgate(&["stop"]);
    assert_eq!(finish(&mut bare(&world, &["resume"]), "").status, Some(0));
    assert_eq!(world.check("file_list", json!({}))["verdict"], "allow");
}

#[test]
fn stop_says_so_when_it_cannot_reach_everything() {
    let world = World::new("");
    world.write("home/.local", "a file where the folder should be");
    let done = world.tollgate(&["stop"]);
    assert!(
        done.status == Some(1) && done.stderr.contains("is not stopped"),
        "{done:?}"
    );
    assert_eq!(world.check("file_list", json!({}))["layer"], 1);
}

#[test]
fn a_stop_file_that_holds_only_a_name_still_stops() {
    let world = World::new("");
    world.write("state/stopped", "telegram:7");
    assert!(error(world.call("file_list", json!({}))).contains("stopped by \"telegram:7\""));
    world.tollgate(&["resume"]);
    assert_eq!(world.call("file_list", json!({}))["ok"], true);
}
