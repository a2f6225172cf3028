//! The question about a host, in the middle of a command.

use serde_json::{Value, json};

use super::approvals::{answer, choose};
use super::host::{Host, has};
use crate::common::World;
use crate::common::site::Site;

const AUTO: &str = "autonomy.level = 'auto'\n";

fn world(settings: &str) -> (World, Site) {
    let world = World::new("");
    let site = Site::start(&world);
    world.configure(&format!(
        "{AUTO}{}{settings}",
        site.setting(&["listed.test"])
    ));
    (world, site)
}

fn start(world: &World, site: &Site) -> Host {
    let mut command = world.command(&["mcp"]);
    Host::greet(
        command.envs(site.variables.clone()),
        json!({ "elicitation": {} }),
    )
}

fn get(site: &Site, host: &str) -> Value {
    json!({ "command": site.get(host) })
}

#[test]
fn a_yes_lasts_for_the_command_the_session_or_the_workspace_until_it_is_revoked() {
    let (world, site) = world("");
    let mut host = start(&world, &site);
    // At the level `auto`, a listed host raises no question.
    has(
        &host.call("shell_exec", get(&site, "listed.test")),
        "the page",
    );
    let line = format!("{0} & {0} & wait; {0}", site.get("once.test"));
    for _ in 0..2 {
        let args = json!({ "command": line });
        let (question, result) = answer(&mut host, "shell_exec", args, choose("once"));
        has(
            &question,
            "layer 5: the command is waiting to connect to once.test",
        );
        has(
            &question,
            "offer 1: allow connections to `once.test`, always in this workspace",
        );
        assert_eq!(result["isError"], false, "{result}");
    }
    for (name, choice) in [("session.test", "session"), ("always.test", "offer 1")] {
        answer(&mut host, "shell_exec", get(&site, name), choose(choice));
        has(&host.call("shell_exec", get(&site, name)), "the page");
    }
    assert_eq!(host.hang_up(), Some(0));

    let mut host = start(&world, &site);
    has(
        &host.call("shell_exec", get(&site, "always.test")),
        "the page",
    );
    let kept = world.tollgate(&["--json", "approvals"]).json();
    assert_eq!(kept["rule"], json!({ "host": "always.test" }));
    let log = world
        .tollgate(&["audit", "show", "--tool", "connection"])
        .stdout;
    assert!(
        log.contains(&format!("operator (standing approval {})", kept["id"])),
        "{log}"
    );
    world.tollgate(&["approvals", "revoke", &kept["id"].to_string()]);
    site.requests();
    for name in ["session.test", "always.test"] {
        let (_, result) = answer(&mut host, "shell_exec", get(&site, name), choose("no"));
        has(&result, "approval was denied");
    }
    assert!(site.requests().is_empty());
}

#[test]
fn the_wait_for_an_answer_is_not_the_commands_time() {
    let (world, site) = world("shell.timeout_secs = 5");
    let mut host = start(&world, &site);
    host.begin_call("shell_exec", get(&site, "slow.test"));
    let question = host.receive();
    std::thread::sleep(std::time::Duration::from_secs(6));
    assert_eq!(world.read("lookups"), "");
    host.send(json!({ "id": question["id"], "result": choose("once") }));
    let result = &host.receive()["result"];
    assert_eq!(result["isError"], false, "{result}");
}

#[test]
fn a_host_without_a_handshake_answers_by_repeating_the_call() {
    let (world, site) = world("");
    let mut host = Host::modern(&world, json!({ "elicitation": {} }));
    let args = get(&site, "other.test");
    let asked = host.call("shell_exec", args.clone());
    has(&asked["inputRequests"], "session: this host");
    let again = json!({ "name": "shell_exec", "arguments": args,
        "requestState": asked["requestState"], "inputResponses": { "approval": choose("no") } });
    has(&host.request("tools/call", again), "approval was denied");
}
