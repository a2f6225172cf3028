//! What `auto` and `full` run unasked, through the binary.

use serde_json::{Value, json};

use crate::common::World;

const DOUBTFUL: [&str; 5] = [
    "./a.out",
    "gdb a.out",
    "$x y",
    "cat a.txt | sh",
    "echo 'open",
];

fn world(level: &str, config: &str) -> World {
    let world = World::new(&format!("autonomy.level = '{level}'\n{config}"));
    world.write("outside/b.txt", "");
    world
}

fn check(world: &World, line: &str) -> Value {
    world.check("shell_exec", json!({ "command": line }))
}

#[track_caller]
fn expect(reply: &Value, verdict: &str, words: &str) {
    let reason = reply["reason"].as_str().unwrap();
    assert!(
        reply["verdict"] == verdict && reason.matches(words).count() == 1,
        "{reply}"
    );
}

#[test]
fn a_covered_call_runs_unasked() {
    for level in ["auto", "full"] {
        let world = world(level, "");
        for line in DOUBTFUL {
            expect(&check(&world, line), "allow", "passes");
        }
        let script = json!({ "path": "run", "content": "#!/bin/sh\necho ran > b.txt\n" });
        assert_eq!(world.call("file_write", script)["ok"], true);
        let reply = world.call("shell_exec", json!({ "command": "chmod +x run && ./run" }));
        assert_eq!(reply["ok"], true, "{reply}");
        assert_eq!(world.read("ws/b.txt"), "ran\n");
        assert_eq!(world.tollgate(&["undo"]).status, Some(0));
        assert!(!world.path("ws/b.txt").exists());
    }
}

#[test]
fn the_question_about_any_other_says_why() {
    for (config, why) in [
        ("sandbox.backend = 'none'", "no sandbox confines it"),
        ("sandbox.network = true", "it has the network"),
        (
            "sandbox.write_paths = ['@ROOT@/outside']",
            "(sandbox.write_paths)",
        ),
        ("undo.enabled = false", "(undo.enabled)"),
    ] {
        for level in ["auto", "full"] {
            expect(&check(&world(level, config), "./a.out"), "ask", why);
        }
        expect(&check(&world("auto", config), "make"), "ask", why);
        expect(&check(&world("auto", config), "ls"), "allow", "passes");
    }
}

#[test]
fn a_path_an_action_or_a_memory_beyond_the_workspace_follows_the_supervised_rules() {
    let config = "actions.inside = { description = 'd', command = ['/bin/true'] }
        actions.outside = { description = 'd', command = ['/bin/true'], sandbox = false }";
    let open = world("auto", "workspace.workspace_only = false");
    let world = world("auto", config);
    std::os::unix::fs::symlink("../outside", open.path("ws/away")).unwrap();
    let write = |path| open.check("file_write", json!({ "path": path, "content": "" }));
    expect(&write("b.txt"), "allow", "passes");
    expect(&write("away/b.txt"), "ask", "outside the workspace");
    expect(&world.check("inside", json!({})), "allow", "passes");
    expect(
        &world.check("outside", json!({})),
        "ask",
        "outside the sandbox",
    );
    let memory = json!({ "key": "k", "value": "v" });
    expect(
        &world.check("memory_store", memory),
        "ask",
        "no checkpoint holds a memory",
    );
    expect(
        &world.check("no_such_tool", json!({})),
        "block",
        "not a known tool",
    );
}

#[test]
#[ignore = "needs git"]
fn a_linked_work_tree_is_not_covered() {
    let world = world("auto", "");
    let script = "git init -q && git -c user.name=a -c user.email=a@b commit -qm a --allow-empty \
        && git worktree add -q ../linked";
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", script])
        .current_dir(world.path("outside"));
    assert!(
        shell
            .env("HOME", world.path("home"))
            .status()
            .unwrap()
            .success()
    );
    let done = world.tollgate(&["--workspace", "../linked", "--json", "check", "--", "make"]);
    expect(&done.json(), "ask", "it can change the repository");
}

#[test]
fn blocks_and_the_questions_about_git_stay() {
    for level in ["auto", "full"] {
        let open = world(level, "");
        expect(&check(&open, "rm a.txt"), "block", "file_delete");
        expect(
            &check(&open, "cat ../outside/b.txt"),
            "block",
            "outside the workspace",
        );
        assert_eq!(
            check(&open, "cp a.txt .git/hooks/pre-commit")["rule"],
            "path.git_protected"
        );
        let strict = world(level, "shell.unlisted_commands = 'block'");
        for line in DOUBTFUL {
            expect(&check(&strict, line), "block", "shell.unlisted_commands");
        }
    }
}

#[test]
fn the_option_sets_the_level_for_one_run() {
    let world = World::new("");
    let check = |level| world.tollgate(&["--json", "--autonomy", level, "check", "--", "make"]);
    let verdicts = ["readonly", "supervised", "auto", "full"].map(|it| check(it).json());
    assert_eq!(
        verdicts.map(|it| it["verdict"].clone()),
        ["block", "ask", "allow", "allow"]
    );
    let done = check("most");
    assert!(
        done.status == Some(2) && done.stderr.contains("`auto`"),
        "{done:?}"
    );
}
