//! Roles, as `check` and `call` see them.

use serde_json::{Value, json};

use crate::common::World;

const READER: &str = r#"
access.allowed_users = ["telegram:5555", "telegram:7"]
roles.reader = { members = ["telegram:5555"], paths = ["logs"], autonomy = "full" }
"#;
const WATER: &str = r#"
actions.water = { description = "Water", command = ["true", "{bed}"], risk = "high", params.bed.choices = ["a", "b"] }
"#;

fn world(config: &str) -> World {
    let world = World::new(config);
    world.write("ws/logs/app.log", "started\n");
    world.write("ws/logs-old/app.log", "private\n");
    world
}

/// The rule that objects, or else `allow`.
fn rule(world: &World, whom: &[&str], tool: &str, args: Value) -> String {
    let call = world.fill(&json!({ "tool": tool, "args": args }).to_string());
    let reply = world
        .tollgate(&[&["--json", "check"], whom, &[&call]].concat())
        .json();
    reply["rule"]
        .as_str()
        .or(reply["verdict"].as_str())
        .unwrap()
        .into()
}

#[test]
fn no_spelling_of_a_path_leaves_the_roles_folder() {
    let world = world(READER);
    std::os::unix::fs::symlink("../a.txt", world.path("ws/logs/link")).unwrap();
    for whom in [["--as", "telegram:5555"], ["--role", "reader"]] {
        let read = |path| rule(&world, &whom, "file_read", json!({ "path": path }));
        assert_eq!(read("logs/app.log"), "allow");
        assert_eq!(read("@ROOT@/ws/logs/../logs/app.log"), "allow");
        for path in [
            "a.txt",
            "logs/../a.txt",
            "logs/link",
            "logs-old/app.log",
            "/usr/bin/env",
        ] {
            assert_eq!(read(path), "role.path", "{path}");
        }
    }
    let judge = |tool, args| rule(&world, &["--role", "reader"], tool, args);
    assert_eq!(judge("file_search", json!({ "pattern": "." })), "role.path");
    assert_eq!(judge("file_list", json!({ "glob": "logs/*" })), "role.path");
    assert_eq!(
        judge("file_write", json!({ "path": "logs/link", "content": "" })),
        "role.path"
    );
    assert_eq!(
        judge("file_write", json!({ "path": "logs/new", "content": "" })),
        "allow"
    );
    assert_eq!(
        judge("shell_exec", json!({ "command": "cat a.txt" })),
        "role.tool"
    );
    assert_eq!(judge("memory_recall", json!({ "query": "" })), "role.tool");
    let other = rule(
        &world,
        &["--as", "telegram:7"],
        "file_read",
        json!({ "path": "a.txt" }),
    );
    assert_eq!(other, "allow");
}

#[test]
fn a_search_finds_nothing_outside_the_roles_folder() {
    let world = world(READER);
    std::os::unix::fs::symlink("../logs-old", world.path("ws/logs/link")).unwrap();
    let globs = ["*", "../*", "../logs-old/*", "link/*", "@ROOT@/ws/**"];
    let calls = globs.map(|glob| {
        json!({ "sender": "telegram:5555", "tool": "file_search",
            "args": { "pattern": ".", "path": "logs", "glob": glob } })
    });
    let replies = json!(world.lines("call", &calls)).to_string();
    assert!(replies.contains("started"), "{replies}");
    assert!(
        !replies.contains("private") && !replies.contains("hello"),
        "{replies}"
    );
}

#[test]
fn a_role_has_its_own_level_and_its_unasked_calls() {
    let world = world(&format!(
        r#"{WATER}
        [roles.gardener]
        autonomy = "readonly"
        unasked = [{{ tool = "water", args = {{ bed = "a" }} }}]
        [roles.builder]
        autonomy = "auto"
        "#
    ));
    let water = |whom: &[&str], bed| rule(&world, whom, "water", json!({ "bed": bed }));
    assert_eq!(water(&["--role", "gardener"], "a"), "allow");
    assert_eq!(
        water(&["--role", "gardener"], "b"),
        "autonomy.readonly_process"
    );
    assert_eq!(water(&[], "a"), "autonomy.high_risk");
    let held_back = water(&["--role", "gardener", "--autonomy", "readonly"], "a");
    assert_eq!(held_back, "autonomy.readonly_process");

    let write = |whom: &[&str]| {
        rule(
            &world,
            whom,
            "file_write",
            json!({ "path": "b", "content": "" }),
        )
    };
    assert_eq!(write(&["--role", "builder"]), "allow");
    assert_eq!(
        write(&["--role", "builder", "--autonomy", "supervised"]),
        "autonomy.medium_risk"
    );
    assert_eq!(write(&[]), "autonomy.medium_risk");
}

#[test]
fn with_no_call_check_says_what_a_sender_gets() {
    let world = world(READER);
    let rights = world
        .tollgate(&["--json", "check", "--as", "telegram:5555"])
        .json();
    assert_eq!(
        (&rights["role"], &rights["paths"]),
        (&json!("reader"), &json!(["logs"]))
    );
    assert_eq!(rights["tools"].as_array().unwrap().len(), 6);
    let stranger = world.tollgate(&["check", "--as", "telegram:9"]);
    assert_eq!(stranger.status, Some(1));
    assert!(
        stranger.stdout.contains("access.allowed_users"),
        "{stranger:?}"
    );
    assert_eq!(
        world.tollgate(&["check", "--role", "raeder"]).status,
        Some(2)
    );
}

#[test]
fn a_role_that_could_not_hold_is_refused() {
    let others = r#"
        actions.find = { description = "Find", command = ["cat", "{file}"], params.file.pattern = "[a-z.]+" }
        nodes.files.command = ["true"]
        access.allowed_users = ["gateway:alerts"]
        gateway.tokens.alerts = {}
        schedule = [{ name = "borrowed", cron = "0 7 * * *", prompt = "Hi", sender = "telegram:7" }]
    "#;
    for (role, cause) in [
        (
            r#"paths = ["logs"], tools = ["shell_exec"]"#,
            "cannot hold for shell_exec",
        ),
        (
            r#"paths = ["logs"], tools = ["*"]"#,
            "cannot hold for shell_exec",
        ),
        (
            r#"paths = ["logs"], tools = ["find"]"#,
            "cannot hold for the action",
        ),
        (
            r#"paths = ["logs"], tools = ["files__read"]"#,
            "cannot hold for the tools files__",
        ),
        (r#"paths = ["../home"]"#, "write the whole path"),
        (r#"paths = ["~/.ssh"]"#, "forbidden"),
        (r#"paths = ["logs/*.log"]"#, "no pattern"),
        (r#"tools = ["file_raed"]"#, "is no tool"),
        (
            r#"tools = [], unasked = ["find"]"#,
            "add it to the role's tools",
        ),
        (
            r#"unasked = [{ tool = "find", args = { fiel = "a" } }]"#,
            "no argument \"fiel\"",
        ),
        (r#"autonomy = "some""#, "roles.r.autonomy"),
        (r#"members = ["5555"]"#, "telegram:5555"),
        (r#"members = ["telegarm:5555"]"#, "telegram:5555"),
        (r#"members = ["telegram:-100"]"#, "not a name or a group"),
        (r#"members = ["operator"]"#, "cannot have a role"),
        (r#"members = ["gateway:alert"]"#, "names no sender"),
        (r#"members = ["schedule:borrowed"]"#, "its own name"),
        (r#"members = ["telegram:1"]"#, "has only one"),
    ] {
        let config =
            format!("{others}\nroles.q.members = [\"telegram:1\"]\nroles.r = {{ {role} }}");
        let done = world(&config).tollgate(&["check", "--", "true"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(cause),
            "{role}: {done:?}"
        );
    }
}

#[test]
fn the_file_tools_read_a_folder_outside_and_change_nothing_there() {
    let world = world(
        r#"workspace = { read_paths = ["@ROOT@/outside"], forbidden_paths = ["@ROOT@/outside/closed"] }
        autonomy.level = "full"
        roles.reader.paths = ["@ROOT@/outside/logs"]"#,
    );
    world.write("outside/logs/a.log", "a line\n");
    world.write("outside/closed/a.log", "a closed line\n");
    world.write("outside/.env", "API_TOKEN=line-0123456789abcdefghij\n");
    let found = world.call(
        "file_search",
        json!({ "pattern": "line|TOKEN", "path": "@ROOT@/outside" }),
    );
    let dotenv = world.call("file_read", json!({ "path": "@ROOT@/outside/.env" }));
    let shown = format!("{found} {dotenv}");
    assert!(shown.contains("a line"), "{shown}");
    assert!(
        !shown.contains("closed line") && !shown.contains("0123456789"),
        "{shown}"
    );
    let path = "@ROOT@/outside/logs/a.log";
    let write = rule(
        &world,
        &[],
        "file_write",
        json!({ "path": path, "content": "" }),
    );
    assert_eq!(write, "path.outside_workspace");
    assert_eq!(
        rule(
            &world,
            &["--role", "reader"],
            "file_read",
            json!({ "path": path })
        ),
        "allow"
    );
}

#[test]
fn an_action_names_its_good_exit_codes() {
    let world = world(
        r#"[actions.errors]
        description = "Find errors"
        command = ["grep", "ERROR", "{file}"]
        risk = "low"
        params.file.choices = ["logs/app.log", "missing"]
        ok_exit_codes = [1]"#,
    );
    let none = world.call("errors", json!({ "file": "logs/app.log" }));
    assert_eq!(
        (&none["ok"], &none["exit_code"]),
        (&json!(true), &json!(1)),
        "{none}"
    );
    assert_eq!(
        world.call("errors", json!({ "file": "missing" }))["ok"],
        false
    );
}

#[test]
fn a_roles_folder_outside_is_open_to_that_role_alone_and_only_to_read() {
    let world = world(
        r#"access.allowed_users = ["telegram:5555", 6, 7, 8]
        autonomy.level = "auto"
        roles.reader = { members = ["telegram:5555"], paths = ["@ROOT@/outside"] }
        roles.inside = { members = ["telegram:6"], paths = ["logs"] }
        roles.any = { members = ["telegram:7"], tools = ["file_read"] }"#,
    );
    world.write("outside/a.log", "a line\n");
    world.write("outside/.env", "API_TOKEN=line-0123456789abcdefghij\n");
    let search = json!({ "sender": "telegram:5555", "tool": "file_search",
        "args": { "pattern": "line|TOKEN", "path": "@ROOT@/outside" } });
    let found = json!(world.lines("call", &[search])).to_string();
    assert!(found.contains("a line"), "{found}");
    assert!(!found.contains("0123456789"), "{found}");

    let path = "@ROOT@/outside/a.log";
    for other in ["operator", "telegram:6", "telegram:7", "telegram:8"] {
        let read = rule(
            &world,
            &["--as", other],
            "file_read",
            json!({ "path": path }),
        );
        assert_ne!(read, "allow", "{other}");
    }
    let args = json!({ "path": path, "content": "" });
    let write = rule(&world, &["--role", "reader"], "file_write", args);
    assert!(write.contains("path"), "{write}");
}

#[test]
fn a_link_in_the_workspace_opens_nothing_outside_for_a_role() {
    for path in ["link", "@ROOT@/ws/link"] {
        let world = world(&format!("roles.reader.paths = ['{path}']"));
        world.write("outside/a.log", "a line\n");
        std::os::unix::fs::symlink("../outside", world.path("ws/link")).unwrap();
        let done = world.tollgate(&["check", "--role", "reader"]);
        assert!(done.stderr.contains("write the whole path"), "{done:?}");
    }
}

#[test]
fn a_member_that_is_gone_is_an_error_only_if_another_could_be_meant() {
    let role = r#"roles.r.members = ["telegram:5555", "gateway:alerts", "schedule:water"]"#;
    let world = world(role);
    assert_eq!(world.tollgate(&["check", "--role", "r"]).status, Some(0));
    let report = world.tollgate(&["doctor"]).stdout;
    assert!(report.contains("(not in the config)"), "{report}");
    let typo = world.tollgate(&["check", "--as", "schedule:watr"]);
    assert!(typo.stderr.contains("names no schedule"), "{typo:?}");

    let other = "schedule = [{ name = 'watering', cron = '@daily', prompt = 'Hi' }]";
    world.configure(&format!("{role}\n{other}"));
    assert_eq!(world.tollgate(&["check", "--role", "r"]).status, Some(2));
}
