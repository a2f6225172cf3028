//! Nodes, against a scripted server that misbehaves on request.

use serde_json::{Value, json};

use super::approvals::choose;
use super::host::{Host, Pulse, has, text};
use crate::common::{World, finish, wait_until};

const ALL: [&str; 9] = [
    "echo", "crash", "slow", "hang", "long", "flood", "fail", "noisy", "env",
];

pub(super) fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" },
        "annotations": { "readOnlyHint": true } })
}

fn declare(world: &World, names: &[&str]) {
    world.write(
        "page1",
        json!({ "tools": names.iter().map(|name| tool(name)).collect::<Vec<_>>() }).to_string(),
    );
}

pub(super) fn world(settings: &str) -> World {
    let world = World::new(&format!(
        "[nodes.n]\ncommand = ['sh', 'node.sh']\nsandbox = false\n{settings}"
    ));
    world.write("node.sh", include_str!("node.sh"));
    world.write("log", "");
    declare(&world, &ALL);
    world
}

/// A node on which everything may run unasked.
pub(super) fn open(settings: &str) -> World {
    world(&format!(
        "risk = 'low'\nallow_commands = {ALL:?}\n{settings}"
    ))
}

pub(super) fn calls(world: &World, commands: &[&str]) -> Vec<Value> {
    let calls = commands
        .iter()
        .map(|command| json!({ "tool": format!("n__{command}"), "args": {} }));
    world.lines("call", &calls.collect::<Vec<_>>())
}

pub(super) fn sent(world: &World, words: &str) -> usize {
    world.read("log").matches(words).count()
}

pub(super) fn offered(host: &mut Host) -> Vec<Value> {
    host.tools()
        .into_iter()
        .filter(|tool| tool["name"].as_str().unwrap().starts_with("n__"))
        .collect()
}

#[test]
fn a_refusal_says_which_condition_failed_and_starts_nothing_needlessly() {
    let world = world(
        "risk = 'low'\nallow_commands = ['echo', 'fail', 'absent']\ndeny_commands = ['fail']",
    );
    let replies = calls(&world, &["fail", "env", "file_read"]);
    has(
        &replies[0]["error"],
        "LAYER 3 BLOCK: \"fail\" is in nodes.n.deny_commands",
    );
    has(
        &replies[1]["error"],
        "LAYER 3 BLOCK: \"env\" is not in nodes.n.allow_commands",
    );
    has(
        &replies[2]["error"],
        "with no platform there are no defaults",
    );
    assert_eq!(
        world.lines(
            "call",
            &[json!({ "tool": "n__echo", "args": {}, "sender": "eve" })]
        )[0]["layer"],
        1
    );
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
    assert_eq!(world.read("log"), "");

    let replies = calls(&world, &["absent", "echo"]);
    has(
        &replies[0]["error"],
        "LAYER 3 BLOCK: the node n has not declared \"absent\"",
    );
    assert_eq!(replies[1]["value"], "ran");
    assert_eq!((sent(&world, "start"), sent(&world, "tools/call")), (1, 1));
}

#[test]
fn each_refusal_has_a_rule_and_a_setting() {
    let world = world("risk = 'low'\nallow_commands = ['absent']\ndeny_commands = ['fail']");
    for (tool, rule, setting) in [
        ("n__fail", "node.denied", Some("nodes.n.deny_commands")),
        ("n__env", "node.not_allowed", Some("nodes.n.allow_commands")),
        ("n__absent", "node.not_declared", None),
    ] {
        let checked = world.check(tool, json!({}));
        assert_eq!(checked["rule"], rule);
        assert_eq!(checked["setting"].as_str(), setting);
    }
    world.write("node.sh", "exit 1");
    let checked = world.check("n__absent", json!({}));
    assert_eq!(checked["rule"], "node.unavailable");
}

#[test]
fn only_the_operator_lowers_risk_and_nothing_is_sent_before_approval() {
    let world = world(
        "allow_commands = ['echo', 'env', 'fail']\ncommand_risk = { env = 'low', fail = 'high' }",
    );
    let verdicts = ["n__echo", "n__env", "n__fail"]
        .map(|tool| world.check(tool, json!({ "word": "private" }))["verdict"].clone());
    assert_eq!(verdicts, ["ask", "allow", "block"]);
    assert_eq!(sent(&world, "private"), 0);
    let hints = offered(&mut Host::start(&world, json!({})))
        .into_iter()
        .map(|tool| tool["annotations"]["readOnlyHint"] == true);
    assert_eq!(hints.collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn a_nodes_output_is_outside_text() {
    let world = open("[autonomy]\nlevel = 'full'\n[memory]\nafter_outside_text = 'block'");
    let store = json!({ "tool": "memory_store", "args": { "key": "k", "value": "v" } });
    let replies = world.lines(
        "call",
        &[
            store.clone(),
            json!({ "tool": "n__echo", "args": {} }),
            store,
        ],
    );
    assert_eq!(replies[0]["ok"], true);
    has(&replies[2], "after_outside_text");
}

#[test]
fn the_policy_follows_a_list_that_changes_even_while_a_question_is_open() {
    let world = world("allow_commands = ['echo', 'later']");
    let mut host = Host::start(&world, json!({ "elicitation": {} }));
    assert_eq!(
        offered(&mut host)
            .iter()
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["n__echo"]
    );
    let (_, question) = (host.begin_call("n__echo", json!({})), host.receive());
    declare(&world, &["later", "unlisted"]);
    host.send(json!({ "id": question["id"], "result": choose("once") }));
    has(&host.receive(), "has not declared");
    assert_eq!(world.tollgate(&["nodes", "accept", "n"]).status, Some(0));
    assert_eq!(
        offered(&mut host)
            .iter()
            .map(|tool| &tool["name"])
            .collect::<Vec<_>>(),
        ["n__later"]
    );
    assert_eq!(sent(&world, "tools/call"), 0);
}

#[test]
fn pages_are_followed_but_not_for_ever() {
    let world = open("");
    world.write(
        "page1",
        json!({ "tools": [tool("env")], "nextCursor": "2" }).to_string(),
    );
    world.write("page2", json!({ "tools": [tool("echo")] }).to_string());
    assert_eq!(calls(&world, &["echo"])[0]["value"], "ran");
    world.write(
        "page2",
        json!({ "tools": [tool(&"x".repeat(1 << 20))], "nextCursor": "2" }).to_string(),
    );
    has(
        &calls(&world, &["echo"])[0],
        "its tool list is over the limit",
    );
}

#[test]
fn names_descriptions_and_schemas_are_made_fit_for_a_model() {
    let long = "x".repeat(80);
    let names = ["a.b", "a/b", "a_b", "größe", &long];
    let world = world(&format!("risk = 'low'\nallow_commands = {names:?}"));
    let schema = json!({ "oneOf": [], "properties": { "p": { "type": "string",
        "description": "d".repeat(50_000) } } });
    let description = format!("Reads.\u{e0041}{}", "é".repeat(5000));
    let tools = names
        .iter()
        .chain(&names)
        .map(|name| json!({ "name": name, "description": description, "inputSchema": schema }));
    world.write(
        "page1",
        json!({ "tools": tools.collect::<Vec<_>>() }).to_string(),
    );
    let mut host = Host::start(&world, json!({}));
    let tools = offered(&mut host);
    assert_eq!(tools.len(), names.len());
    for tool in tools {
        let (name, description) = (
            tool["name"].as_str().unwrap(),
            tool["description"].as_str().unwrap(),
        );
        assert!(
            name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'),
            "{name}"
        );
        assert!(description.starts_with("Reads.\\u{e0041}") && description.chars().count() == 1024);
        assert_eq!(
            tool["inputSchema"],
            json!({ "type": "object", "properties": { "p": { "type": "string" } } })
        );
        assert_eq!(text(&host.call(name, json!({}))), "ran");
    }
    assert!(
        names
            .iter()
            .all(|name| sent(&world, &format!("\"name\":\"{name}\"")) == 1)
    );
}

#[test]
fn a_crash_costs_one_error_and_the_call_is_not_sent_again() {
    let world = open("env.API_TOKEN = 'hunter2hunter2'");
    let replies = calls(&world, &["crash", "echo"]);
    for words in [
        "exit status: 3",
        "out of memory with [redacted]",
        "It may have run",
    ] {
        has(&replies[0]["error"], words);
    }
    assert_eq!(
        (
            &replies[1]["value"],
            sent(&world, "\"crash\""),
            sent(&world, "start")
        ),
        (&json!("ran"), 1, 2)
    );
}

#[test]
fn a_slow_call_is_cancelled_and_the_connection_kept() {
    let world = open("timeout_secs = 3");
    let replies = calls(&world, &["slow", "echo"]);
    has(&replies[0]["error"], "nodes.n.timeout_secs");
    assert_eq!(replies[1]["value"], "ran");
    assert_eq!(
        ["\"slow\"", "notifications/cancelled", "start"].map(|words| sent(&world, words)),
        [1, 1, 1]
    );
}

#[test]
fn a_node_that_hangs_is_replaced() {
    let world = open("connect_timeout_secs = 3");
    let mut host = Host::start(&world, json!({}));
    let id = host.begin_call("n__hang", json!({}));
    wait_until("the call has arrived", || sent(&world, "\"hang\"") == 1);
    host.cancel(id);
    assert_eq!(
        (
            text(&host.call("n__echo", json!({}))),
            sent(&world, "start")
        ),
        ("ran", 2)
    );
}

#[test]
fn too_much_output_and_errors_cost_one_call_each() {
    let replies = calls(&open(""), &["long", "flood", "fail", "noisy"]);
    has(&replies[0]["value"], "nodes.n.max_output_bytes");
    has(&replies[1]["error"], "over the limit of 8 MiB");
    assert_eq!(
        replies[2],
        json!({ "tool": "n__fail", "ok": false, "error": "the node n reports: no such row" })
    );
    assert_eq!(replies[3]["value"], "quiet");
}

#[test]
fn a_node_that_is_down_is_explained_and_tried_again_later() {
    let world = open("");
    world.write(
        "node.sh",
        "echo 'Permission denied (publickey).' >&2; exit 255",
    );
    let mut host = Host::start(&world, json!({}));
    assert!(offered(&mut host).is_empty());
    has(
        &host.call("n__echo", json!({})),
        "Permission denied (publickey).",
    );
    assert_eq!(world.tollgate(&["doctor"]).status, Some(1));
    world.write("node.sh", include_str!("node.sh"));
    wait_until("the node is back", || {
        text(&host.call("n__echo", json!({}))) == "ran"
    });

    world.configure("[nodes.n]\ncommand = ['no-such-program']\nallow_commands = ['echo']");
    has(
        &calls(&world, &["echo"])[0]["error"],
        "cannot start \"no-such-program\"",
    );
}

#[test]
fn a_silent_node_is_waited_for_once() {
    let world = open("connect_timeout_secs = 2");
    world.write("node.sh", "echo start >>log; cat >/dev/null");
    calls(&world, &["echo", "echo", "echo"])
        .iter()
        .for_each(|reply| has(reply, "nodes.n.connect_timeout_secs"));
    assert_eq!(sent(&world, "start"), 1);
}

#[test]
fn a_node_without_the_handshake_is_reached_by_discovery() {
    let world = open("");
    world.write("modern", "");
    assert_eq!(calls(&world, &["echo"])[0]["value"], "ran");
}

#[test]
fn a_node_starts_beside_the_config_with_only_the_variables_it_was_given() {
    let world = open("pass_env = ['PASSED', 'UNSET']\nenv.SET = 'here'");
    let mut command = world.command(&["call", r#"{"tool":"n__env","args":{}}"#]);
    let seen = finish(
        command
            .env("OPENAI_API_KEY", "k")
            .env("OTHER", "o")
            .env("SSH_AUTH_SOCK", "s")
            .env("PASSED_ON", "p")
            .env("PASSED", "p"),
        "",
    )
    .stdout;
    assert!(
        seen.starts_with(&format!("{} ", world.root.display())),
        "{seen}"
    );
    assert!(
        [" PASSED=p", " SET=here", " SSH_AUTH_SOCK=s", " HOME="]
            .iter()
            .all(|one| seen.contains(one)),
        "{seen}"
    );
    assert!(
        ["OPENAI", "OTHER", "PASSED_ON", "UNSET", "TOLLGATE_CONFIG"]
            .iter()
            .all(|one| !seen.contains(one)),
        "{seen}"
    );
}

#[test]
fn a_stubborn_node_and_its_children_end_even_if_tollgate_is_killed() {
    let world = open("");
    let mut pulse = Pulse::new(&world, "pulse");
    world.write(
        "node.sh",
        format!(
            "exec 9>pulse; echo >&9; trap '' TERM; sleep 100 &\n{}\nwait",
            include_str!("node.sh")
        ),
    );
    let mut host = Host::start(&world, json!({}));
    assert_eq!(text(&host.call("n__echo", json!({}))), "ran");
    pulse.started();
    host.child.kill().unwrap();
    pulse.ended();
}

#[test]
fn stop_hangs_up_on_a_node_and_resume_connects_again() {
    let world = open("");
    let mut pulse = Pulse::new(&world, "pulse");
    world.write(
        "node.sh",
        format!("exec 9>pulse; echo >&9\n{}", include_str!("node.sh")),
    );
    let mut host = Host::start(&world, json!({}));
    host.call("n__echo", json!({}));
    pulse.started();
    world.tollgate(&["stop"]);
    pulse.ended();
    world.tollgate(&["resume"]);
    wait_until("the node is back", || {
        text(&host.call("n__echo", json!({}))) == "ran"
    });
}

#[test]
fn doctor_lists_what_is_allowed_and_what_is_misspelt() {
    let report = world("allow_commands = ['echo']\ndeny_commands = ['crsh']")
        .tollgate(&["doctor"])
        .stdout;
    for words in [
        "n, allowed: echo\n",
        "n, not allowed: crash, slow",
        "not declared: crsh",
    ] {
        assert!(report.contains(words), "{report}");
    }
}

#[test]
fn a_node_that_the_agent_could_rewrite_needs_the_operators_word() {
    assert!(!open("").tollgate(&["doctor"]).stdout.contains("WARNING"));
    let refused = open("").tollgate(&["--workspace", "..", "check", r#"{"tool":"n__echo"}"#]);
    assert!(
        refused.status == Some(2) && refused.stderr.contains("nodes.n.allow_writable"),
        "{refused:?}"
    );
    let world = open("allow_writable = true");
    let report = world.tollgate(&["--workspace", "..", "doctor"]).stdout;
    assert!(
        report.contains(&world.fill("the agent can change: @ROOT@/node.sh, @ROOT@\n")),
        "{report}"
    );
}

#[test]
fn a_setting_that_could_never_take_effect_is_refused() {
    for (config, words) in [
        (
            "[nodes.n]\ncommand = ['x']\ndeny_commands = ['write_*']",
            "name each tool exactly",
        ),
        (
            "[nodes.n]\ncommand = ['x']\ndeny_commands = ['n__write']",
            "without the node's name",
        ),
        (
            "[nodes.n]\ncommand = ['x']\ndeny_command = []",
            "did you mean `deny_commands`",
        ),
        (
            "[nodes.n]\ncommand = ['x']\nplatform = 'raspberrypi'",
            "did you mean `raspberry-pi`",
        ),
        ("[nodes.a__b]\ncommand = ['x']", "node name"),
        ("[nodes.'my pi']\ncommand = ['x']", "node name"),
    ] {
        let done = World::new(config).tollgate(&["check"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(words),
            "{done:?}"
        );
    }
}
