//! docs/examples/home-server, with stand-ins for systemd's programs.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::daemon::{Daemon, OWNER};
use crate::common::finish;

fn home_server() -> Daemon {
    let daemon = Daemon::new("");
    let world = &daemon.world;
    let url = &daemon.mock.url;
    let example = include_str!("../../../../docs/examples/home-server/config.toml");
    let example = example
        .replace("http://127.0.0.1:11434", url)
        .replace("Europe/Berlin", "UTC");
    let example = example.replace("[telegram]", &format!("[telegram]\napi_url = \"{url}\""));
    world.configure(&format!("gateway.bind = \"127.0.0.1:0\"\n{example}"));
    world.write("home/tollgate/notes.txt", "");
    for program in ["bin/systemctl", "bin/journalctl", "bin/sudo"] {
        world.write(
            program,
            world.fill("#!/bin/sh\necho \"${0##*/} $*\" | tee -a @ROOT@/ran"),
        );
        std::fs::set_permissions(world.path(program), PermissionsExt::from_mode(0o755)).unwrap();
    }
    daemon
}

fn call(daemon: &Daemon, tool: &str, args: Value) -> Value {
    let mut command = daemon.command(&[
        "--json",
        "call",
        &json!({ "tool": tool, "args": args }).to_string(),
    ]);
    finish(
        command.env("PATH", daemon.world.fill("@ROOT@/bin:/usr/bin:/bin")),
        "",
    )
    .json()
}

#[test]
fn it_looks_freely_and_restarts_only_with_approval() {
    let mut daemon = home_server();
    for (tool, args, shows) in [
        ("disk", json!({}), "Use%"),
        ("memory", json!({}), "MemAvailable"),
        ("service_status", json!({ "unit": "nginx" }), "ActiveState"),
        (
            "service_log",
            json!({ "unit": "ssh", "lines": 5 }),
            "--lines 5 --unit ssh",
        ),
    ] {
        let reply = call(&daemon, tool, args);
        assert!(
            reply["ok"] == true && reply["value"].as_str().unwrap().contains(shows),
            "{reply}"
        );
    }
    assert!(
        call(&daemon, "temperature", json!({}))["exit_code"].is_number(),
        "it runs, with or without a sensor"
    );
    assert_eq!(
        call(&daemon, "restart", json!({ "unit": "--force" }))["layer"],
        4
    );
    assert_eq!(
        call(&daemon, "restart", json!({ "unit": "nginx" }))["layer"],
        2
    );
    assert!(!daemon.world.read("ran").contains("restart"));

    daemon.spawn(
        daemon
            .command(&["serve"])
            .env("PATH", daemon.world.fill("@ROOT@/bin:/usr/bin:/bin")),
    );
    daemon
        .mock
        .write(OWNER, "call restart {\"unit\":\"nginx\"}\nThat is all.");
    daemon.mock.press(
        OWNER,
        &daemon.mock.expect(OWNER, "systemctl restart nginx"),
        0,
    );
    daemon.mock.expect(OWNER, "ran: restart");
    assert!(
        daemon
            .world
            .read("ran")
            .ends_with("sudo -n systemctl restart nginx\n")
    );
}

#[test]
#[ignore = "needs procps"]
fn it_sees_the_machines_own_processes() {
    let reply = call(&home_server(), "processes", json!({}));
    assert!(
        reply["value"]
            .as_str()
            .unwrap()
            .contains(&format!("{} ", std::process::id())),
        "{reply}"
    );
}
