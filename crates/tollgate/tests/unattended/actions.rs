//! Declared actions.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::common::{World, finish};

const SAY: &str = r#"
    [actions.say]
    description = "Print the arguments"
    command = ["printf", "[%s]", "{text}", "{unit}", "{lines}", "x{unit}"]
    risk = "low"
    params.text = { pattern = ".*|b", default = "a" }
    params.unit = { choices = ["nginx", 7], default = "nginx" }
    params.lines = { min = 1, max = 50, default = 10 }
    [actions.name]
    description = "Print a name"
    command = ["echo", "{name}"]
    params.name.pattern = "[a-z]+|[0-9]+"
"#;

fn script(world: &World, name: &str, text: &str) {
    world.write(name, world.fill(text));
    std::fs::set_permissions(world.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// Settings and then one action, `job`, that runs outside the sandbox.
fn unconfined(settings: &str, command: &str) -> String {
    format!(
        "autonomy.level = \"full\"\n{settings}\n[actions.job]\ndescription = \"\"\nsandbox = \
        false\ncommand = {command}"
    )
}

#[test]
fn a_value_reaches_the_program_as_one_plain_argument() {
    let world = World::new(SAY);
    let reply = world.call(
        "say",
        json!({ "text": "a; touch x $(id)", "unit": 7, "lines": "010" }),
    );
    assert_eq!(
        reply["value"], "[a; touch x $(id)][7][10][x{unit}]",
        "{reply}"
    );
    assert!(
        reply["receipt"].is_string() && reply["sandbox"] != "none" && !world.path("ws/x").exists()
    );
    assert_eq!(
        world.call("say", json!({ "text": "{unit}" }))["value"],
        "[{unit}][nginx][10][x{unit}]"
    );
    assert_eq!(
        world.call("say", json!({ "lines": 20.0 }))["value"],
        "[a][nginx][20][x{unit}]"
    );
}

#[test]
fn a_bad_value_is_blocked_and_its_setting_named() {
    let cases = [
        (
            "say",
            json!({ "text": "--force" }),
            "starts with a dash, so the program could take it for an option \
            (actions.say.params.text)",
        ),
        ("say", json!({ "text": "a\nb" }), "does not match"),
        ("say", json!({ "text": "a\u{0}" }), "NUL"),
        ("say", json!({ "text": "a".repeat(1025) }), "1024 bytes"),
        ("say", json!({ "text": ["a", "b"] }), "one string"),
        ("say", json!({ "unit": "--force" }), "is not one of"),
        (
            "say",
            json!({ "unit": "nginx " }),
            "actions.say.params.unit",
        ),
        ("say", json!({ "lines": 51 }), "from 1 to 50"),
        ("say", json!({ "lines": 0 }), "from 1 to 50"),
        ("say", json!({ "lines": 1.5 }), "whole number"),
        ("say", json!({ "force": true }), "no parameter \"force\""),
        ("name", json!({}), "missing (actions.name.params.name)"),
        ("name", json!({ "name": "abc1" }), "does not match"),
        ("name", json!({ "name": "abc\n" }), "does not match"),
    ];
    let calls: Vec<Value> = cases
        .iter()
        .map(|(tool, args, _)| json!({ "tool": tool, "args": args }))
        .collect();
    for (reply, (.., reason)) in World::new(SAY).lines("check", &calls).iter().zip(&cases) {
        assert!(
            reply["verdict"] == "block" && reply["layer"] == 4,
            "{reply}"
        );
        assert!(
            reply["reason"].as_str().unwrap().contains(reason),
            "{reply}"
        );
    }
}

#[test]
fn risk_decides_the_question_and_what_the_sandbox_allows() {
    let touch = |name, risk, file| {
        format!(
            "actions.{name} = {{ description = \"\", command = [\"touch\", \"{file}\"]{risk} }}\n"
        )
    };
    let actions = [
        touch("low", ", risk = \"low\"", "l"),
        touch("usual", "", "m"),
        touch("high", ", risk = \"high\"", "h"),
    ];
    let actions = actions.concat() + &touch("away", "", "@ROOT@/away");
    let world = World::new(&actions);
    assert_eq!(
        ["low", "usual", "high"].map(|name| world.check(name, json!({}))["verdict"].clone()),
        ["allow", "ask", "block"]
    );
    world.configure(&format!("autonomy.level = \"readonly\"\n{actions}"));
    assert_eq!(world.check("low", json!({}))["layer"], 2);
    world.configure(&format!("autonomy.level = \"full\"\n{actions}"));
    ["low", "usual", "away"]
        .into_iter()
        .for_each(|name| _ = world.call(name, json!({})));
    assert_eq!(
        ["ws/l", "ws/m", "away"].map(|file| world.path(file).exists()),
        [false, true, false]
    );
}

#[test]
fn an_action_that_runs_too_long_names_its_limit() {
    let world = World::new(
        "actions.nap = { description = \"\", command = [\"sleep\", \"60\"], risk = \"low\", \
        timeout_secs = 1 }",
    );
    assert!(
        world.call("nap", json!({}))["error"]
            .as_str()
            .unwrap()
            .contains("actions.nap.timeout_secs")
    );
}

#[test]
fn running_outside_the_sandbox_is_shown_everywhere() {
    let job = unconfined(
        "receipts.key_file = \"@ROOT@/key\"",
        r#"["touch", "@ROOT@/away"]"#,
    );
    let mut daemon = super::daemon::Daemon::new(
        &job.replace("autonomy.level = \"full\"", super::daemon::OWNER_ONLY),
    );
    assert_eq!(
        daemon
            .world
            .tollgate(&["audit", "key", "--create", "../key"])
            .status,
        Some(0)
    );
    daemon.start();
    daemon.mock.write(4242, "call job {}\nThat is all.");
    daemon.mock.press(
        4242,
        &daemon
            .mock
            .expect(4242, "OUTSIDE THE SANDBOX (actions.job.sandbox = false)"),
        0,
    );
    daemon.mock.expect(4242, "ran: job [OUTSIDE THE SANDBOX]");
    assert!(daemon.world.path("away").exists());
    let log = daemon.world.read("state/audit.jsonl");
    assert_eq!(
        log.lines()
            .filter(|line| line.contains("OUTSIDE THE SANDBOX"))
            .count(),
        2,
        "before and after: {log}"
    );
    assert!(
        daemon
            .world
            .tollgate(&["doctor"])
            .stdout
            .contains("job: medium risk, OUTSIDE THE SANDBOX: /")
    );
}

#[test]
fn what_the_agent_can_write_never_runs_outside_the_sandbox() {
    let world = World::new("");
    ["ws/job.sh", "ws/locked/job.sh", "opt/job.sh"]
        .iter()
        .for_each(|name| script(&world, name, "#!/bin/sh\necho ran"));
    script(&world, "opt/venv.py", "#!@ROOT@/ws/venv/bin/python\n");
    for (target, link) in [
        ("ws/job.sh", "opt/in"),
        ("opt", "ws/out"),
        ("ws/out/job.sh", "opt/through"),
    ] {
        symlink(world.path(target), world.path(link)).unwrap();
    }
    symlink("/bin/sh", world.path("opt/harmless")).unwrap();
    let run = |settings: &str, command: &str| {
        world.configure(&unconfined(settings, command));
        finish(
            world
                .command(&["call", r#"{"tool":"job","args":{}}"#])
                .env("PATH", ".:/usr/bin:/bin"),
            "",
        )
    };
    for (settings, command) in [
        ("", r#"["./job.sh"]"#),
        ("", r#"["job.sh"]"#),
        ("", r#"["@ROOT@/ws/not-yet-written"]"#),
        ("", r#"["@ROOT@/opt/../ws/job.sh"]"#),
        ("", r#"["@ROOT@/opt/in"]"#),
        ("", r#"["@ROOT@/ws/out/job.sh"]"#),
        ("", r#"["@ROOT@/opt/through"]"#),
        ("", r#"["@ROOT@/opt/venv.py"]"#),
        ("", r#"["sh", "job.sh"]"#),
        ("", r#"["sh", "-e", "@ROOT@/ws/job.sh"]"#),
        ("", r#"["sh", "-c", "cd @ROOT@/ws && ./job.sh"]"#),
        ("", r#"["env", "A=1", "nice", "@ROOT@/opt/in"]"#),
        ("", r#"["python3.11", "@ROOT@/ws/job.py"]"#),
        ("", r#"["awk", "-f@ROOT@/ws/job.awk"]"#),
        ("", r#"["@ROOT@/opt/harmless", "@ROOT@/ws/job.sh"]"#),
        (
            "sandbox.write_paths = [\"@ROOT@/opt\"]",
            r#"["@ROOT@/opt/job.sh"]"#,
        ),
        (
            "workspace.workspace_only = false",
            r#"["@ROOT@/opt/job.sh"]"#,
        ),
        (
            "workspace.forbidden_paths = [\"locked\"]",
            r#"["@ROOT@/ws/locked/job.sh"]"#,
        ),
    ] {
        let done = run(settings, command);
        let refused = done.stderr.contains("where the agent can write")
            && done.stderr.contains("(actions.job.sandbox)");
        assert!(refused && done.status == Some(2), "{command}: {done:?}");
    }
    script(&world, "ws/echo", "#!/bin/sh\necho planted");
    for (settings, command) in [
        ("", r#"["@ROOT@/opt/job.sh", "@ROOT@/ws"]"#),
        ("", r#"["sh", "@ROOT@/opt/job.sh"]"#),
        ("", r#"["echo", "ran"]"#),
        ("", r#"["env", "echo", "ran"]"#),
        ("", r#"["sh", "-c", "test -e job.sh || echo ran"]"#),
        (
            "sandbox.read_paths = [\"@ROOT@/opt\"]",
            r#"["@ROOT@/opt/job.sh"]"#,
        ),
        (
            "workspace = { workspace_only = false, forbidden_paths = [\"@ROOT@/opt\", \"/bin\", \
            \"/usr\"] }",
            r#"["@ROOT@/opt/job.sh"]"#,
        ),
    ] {
        let done = run(settings, command);
        assert_eq!(done.stdout, "ran\n", "{command}: {done:?}");
    }
    world.configure(&unconfined(
        "",
        "[\"sh\", \"{script}\"]\nparams.script.pattern = \".+\"",
    ));
    for script in [
        "@ROOT@/ws/job.sh",
        ".@ROOT@/ws/job.sh",
        "/proc/self/cwd/../../a",
    ] {
        assert_eq!(
            world.check("job", json!({ "script": script }))["layer"],
            4,
            "{script}"
        );
    }
    assert_eq!(
        world.check("job", json!({ "script": "@ROOT@/opt/job.sh" }))["verdict"],
        "allow"
    );
}

#[test]
fn a_missing_program_stops_only_its_own_action() {
    let world = World::new(&unconfined("", r#"["no-such-program"]"#));
    assert!(
        world.check("job", json!({}))["reason"]
            .as_str()
            .unwrap()
            .contains("was not found")
    );
    assert!(world.tollgate(&["doctor"]).stdout.contains("✗ actions"));
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
}

#[test]
fn a_fault_in_a_declaration_stops_start_up() {
    for (name, rest, fix) in [
        ("file_read", r#"["true"]"#, "built-in tool"),
        ("shell_exec", r#"["true"]"#, "built-in tool"),
        ("memory_store", r#"["true"]"#, "built-in tool"),
        ("pi__x", r#"["true"]"#, "single _"),
        ("a", r#""df -h""#, "never a shell line"),
        ("a", r#"["df -h"]"#, "each word by itself"),
        ("a", "[]", "must name a program"),
        (
            "a",
            "[\"{p}\"]\nparams.p.choices = [\"ls\"]",
            "cannot be a parameter",
        ),
        ("a", r#"["echo", "{p}"]"#, "not declared"),
        (
            "a",
            "[\"echo\", \"--unit={p}\"]\nparams.p.choices = [\"a\"]",
            "exactly {p}",
        ),
        (
            "a",
            "[\"echo\", \"{p}\"]\nparams.p.min = 1",
            "exactly one of",
        ),
        (
            "a",
            "[\"echo\", \"{p}\"]\nparams.p.pattern = \"a)|(b\"",
            "pattern is not valid",
        ),
        (
            "a",
            "[\"echo\", \"{p}\"]\nparams.p = { min = 1, max = 2, default = 3 }",
            "the default",
        ),
        ("a", "[\"true\"]\nsandox = false", "did you mean `sandbox`"),
    ] {
        let done = World::new(&format!(
            "[actions.{name}]\ndescription = \"\"\ncommand = {rest}"
        ))
        .tollgate(&["check"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(fix),
            "{name} {rest}: {done:?}"
        );
    }
    let usual = World::new(
        "actions.memory_usage = { description = \"\", command = [\"true\"], risk = \"low\" }",
    );
    assert_eq!(usual.check("memory_usage", json!({}))["verdict"], "allow");
}
