//! Finding and reading the config, `init` and `doctor`.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "tests")]

mod common;

use common::{World, finish};
use serde_json::json;

fn config_error(config: impl AsRef<[u8]>) -> String {
    let world = World::new("");
    world.write("config.toml", config);
    let done = world.tollgate(&["check", "--", "ls"]);
    assert_eq!(
        (done.status, done.stdout.as_str()),
        (Some(2), ""),
        "{done:?}"
    );
    done.stderr
}

#[test]
fn a_wrong_key_stops_start_up_with_file_line_and_the_valid_keys() {
    let error = config_error("# mine\n[provider]\nbase_ulr = \"x\"\n");
    for part in [
        "config.toml:3:",
        "`base_ulr`",
        "`api_key_env`",
        "did you mean `base_url`?",
    ] {
        assert!(error.contains(part), "{error}");
    }
    assert!(config_error("[sandbx]\n").contains("did you mean `sandbox`?"));
    assert!(config_error("[autonomy]\nlevel = \"Full\"").contains("did you mean `full`?"));
    assert!(config_error("[autonomy]\nhigh_risk = \"allow\"").contains("config.toml:2:"));
    assert!(
        config_error("[agent]\nmax_steps = 0").contains("config.toml:2: this must be at least 1")
    );
    assert!(config_error("[schedule]\nname = 'x'").contains("[[schedule]]"));
    assert!(
        config_error("[workspace]\nforbidden_paths = ['*.env']")
            .contains("patterns are not matched")
    );
    assert!(config_error("[workspace]\nroot = \"absent\"").contains("workspace.root"));
    assert!(config_error(b"\xff\xfe[\0a\0").contains("save it as UTF-8"));
}

#[test]
fn a_value_of_the_wrong_type_is_named_with_its_line() {
    for (setting, found) in [
        ("max_steps = 1.5", "floating point `1.5`"),
        ("max_steps = 'a'", "string \"a\""),
        ("redact_env = [1]", "integer `1`"),
        ("instructions_file = true", "boolean `true`"),
    ] {
        let error = config_error(format!("[agent]\n{setting}"));
        let expected = format!("config.toml:2: invalid type: {found}, expected");
        assert!(error.contains(&expected), "{error}");
    }
}

#[test]
fn forbidden_paths_add_to_the_defaults_and_one_is_lifted_by_name() {
    let verdicts = |lists: &str| {
        let world = World::new(&format!("[workspace]\nworkspace_only = false\n{lists}"));
        let paths = ["notes/a", "~/.ssh/id_test", "~/.kube/config"];
        paths.map(|path| world.check("file_read", json!({ "path": path }))["verdict"].clone())
    };
    assert_eq!(
        verdicts("forbidden_paths = []"),
        ["allow", "block", "block"]
    );
    assert_eq!(
        verdicts("forbidden_paths = ['notes']"),
        ["block", "block", "block"]
    );
    assert_eq!(
        verdicts("lift_forbidden = ['~/.kube/']"),
        ["allow", "block", "allow"]
    );
    assert_eq!(
        verdicts("lift_forbidden = ['@ROOT@/home/.kube']"),
        ["allow", "block", "allow"]
    );
    assert_eq!(
        verdicts("lift_forbidden = ['~/.kube']\nforbidden_paths = ['~/.kube']"),
        ["allow", "block", "block"]
    );
}

#[test]
fn lifting_what_is_no_default_is_an_error_that_lists_the_defaults() {
    let error = config_error("[workspace]\nlift_forbidden = ['~/.ssh/config']");
    assert!(
        error.contains("workspace.lift_forbidden") && error.contains("~/.gnupg"),
        "{error}"
    );
    let error = config_error("[shell]\nlift_forbidden = ['systemctl']");
    assert!(
        error.contains("shell.lift_forbidden") && error.contains("systemctl reboot"),
        "{error}"
    );
}

#[test]
fn doctor_refuses_what_run_would() {
    for config in [
        "[agent]\ninstructions_file = 'absent'",
        "[autonomy]\napprover_channel = 'pigeon'",
    ] {
        assert_eq!(
            World::new(config).tollgate(&["doctor"]).status,
            Some(2),
            "{config}"
        );
    }
}

#[test]
fn a_configured_key_stays_secret_under_another_provider() {
    let world = World::new("[provider]\nkind = 'openai'\napi_key_env = 'MY_KEY'");
    world.write("ws/env", "sk-0123456789");
    let replies = [
        json!({ "calls": [{ "tool": "file_read", "args": { "path": "env" } }] }),
        json!({ "text": "Read." }),
    ];
    world.write("turn.jsonl", format!("{}\n{}\n", replies[0], replies[1]));
    let mut run = world.command(&["--json", "run", "--replay", "../turn.jsonl", "go"]);
    assert_eq!(
        finish(run.env("MY_KEY", "sk-0123456789"), "").json()["calls"][0]["value"],
        "[redacted]"
    );
}

#[test]
fn a_null_sender_is_not_the_operator() {
    let reply = World::new("")
        .lines("check", &[json!({ "tool": "file_list", "sender": null })])
        .remove(0);
    assert_eq!(reply["verdict"], "block");
}

#[test]
fn a_config_saved_on_windows_means_the_same() {
    let world = World::new("\u{feff}[autonomy]\r\n\r\nlevel = \"readonly\"\r\n");
    assert_eq!(
        world.check("shell_exec", json!({ "command": "ls" }))["layer"],
        2
    );
}

#[test]
fn a_named_config_must_exist_and_none_is_taken_from_the_workspace() {
    let world = World::new("");
    assert_eq!(
        world
            .tollgate(&["--config", "absent.toml", "doctor"])
            .status,
        Some(2)
    );
    for planted in ["ws/config.toml", "ws/tollgate/config.toml"] {
        world.write(planted, "[autonomy]\nlevel = \"full\"");
    }
    let mut command = world.command(&["--json", "check", "--", "touch", "b"]);
    let done = finish(
        command
            .env_remove("TOLLGATE_CONFIG")
            .env("XDG_CONFIG_HOME", "."),
        "",
    );
    assert_eq!(done.json()["verdict"], "ask");
}

#[test]
fn a_relative_root_starts_at_the_config_and_the_flag_wins() {
    let world = World::new("[workspace]\nroot = \"other\"");
    world.write("other/a.txt", "other");
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["value"],
        "other"
    );
    let done = world.tollgate(&[
        "--workspace",
        ".",
        "call",
        r#"{"tool":"file_read","args":{"path":"a.txt"}}"#,
    ]);
    assert_eq!(done.stdout, "hello from a\n");
}

#[test]
fn the_controls_are_out_of_reach_even_inside_the_workspace() {
    let world = World::new("[autonomy]\nlevel = \"full\"\n[workspace]\nroot = \".\"");
    for path in [
        "config.toml",
        "state/memory.db",
        "home/.config/tollgate/config.toml",
        "~/.local/state/tollgate/x",
    ] {
        assert_eq!(
            world.check("file_write", json!({ "path": path, "content": "" }))["layer"],
            3,
            "{path}"
        );
    }
    for (path, verdict) in [
        ("ws/.git/hooks/pre-commit", "ask"),
        (".git/config", "ask"),
        ("ws/config", "allow"),
    ] {
        assert_eq!(
            world.check("file_write", json!({ "path": path, "content": "" }))["verdict"],
            verdict,
            "{path}"
        );
    }
}

#[test]
fn what_init_writes_loads_and_is_never_overwritten() {
    let world = World::new("");
    std::fs::remove_file(world.path("config.toml")).unwrap();
    assert_eq!(world.tollgate(&["init"]).status, Some(0));
    let (written, doctor) = (
        world.read("config.toml"),
        world.tollgate(&["--json", "doctor"]),
    );
    assert_eq!(
        (doctor.status, doctor.stderr.as_str()),
        (Some(0), ""),
        "{doctor:?}"
    );
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
    assert_eq!(world.tollgate(&["audit", "verify"]).status, Some(0));
    assert_eq!(
        (world.tollgate(&["init"]).status, world.read("config.toml")),
        (Some(1), written)
    );
}

#[test]
fn every_setting_that_init_mentions_is_real() {
    let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let lines = include_str!("../src/settings/template.toml")
        .lines()
        .map(|line| line.trim_start_matches("# "));
    let uncommented = lines.filter(is_setting).collect::<Vec<_>>().join("\n");
    assert!(uncommented.contains("max_steps = 500"));
    assert_eq!(tollgate::Config::parse(&uncommented).err(), None);
}
