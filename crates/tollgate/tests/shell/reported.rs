//! What users of similar runtimes report. The commands here really run, in the sandbox.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tollgate_kernel::{Answer, Approver, Call, Cancel, Engine, Question, Sender, Session};

use crate::common::World;
use crate::{UNASKED, ask, expect, world};

fn allowing(entries: &str) -> World {
    world(&format!("shell.allowed_commands = [{entries}]"))
}

/// Runs a command with nobody to ask.
#[track_caller]
fn output(world: &World, command: &str) -> String {
    let reply = ask(world, "call", &[command]).remove(0);
    assert!(reply["exit_code"].is_number(), "{reply}");
    reply["value"].as_str().unwrap().into()
}

#[test]
fn redirecting_standard_error_is_no_write() {
    let world = allowing("'ls', 'wc'");
    assert_eq!(output(&world, "ls docs 2>&1 | wc -l"), "1\n");
    assert_eq!(output(&world, "ls absent 2>/dev/null"), "");
    expect(&world, &["ls > out.txt"], "ask 2", "medium risk");
    expect(&world, &["ls > ../out.txt"], "block 4", "../out.txt");
}

#[test]
fn quoted_operators_are_text() {
    assert_eq!(
        output(&allowing("'grep'"), "grep -E 'warn|fatal;' app.log"),
        "warn disk\nfatal; out of memory\n"
    );
}

#[test]
fn a_quoted_here_document_is_data() {
    let world = allowing("'wc'");
    assert_eq!(
        output(
            &world,
            "wc -l <<'END'\nrm is only a word here\n$(date)\nEND"
        ),
        "2\n"
    );
    expect(&world, &["wc -l <<END\n$(date)\nEND"], "ask 4", "\"date\"");
}

#[test]
fn a_variable_prefix_matters_only_if_it_picks_the_program() {
    let world = allowing("'sort'");
    assert_eq!(
        output(&world, "LC_ALL=C sort names.txt"),
        "Ada\nmira\nzoe\n"
    );
    expect(
        &world,
        &["PATH=./bin sort names.txt"],
        "ask 2",
        "\"PATH\" is a variable that can change which program",
    );
}

#[test]
fn cd_and_a_pipeline_of_allowed_commands_run() {
    let world = allowing("'cd', 'ls', 'head'");
    assert_eq!(
        output(&world, "cd src && ls 2>/dev/null | head -n 3"),
        "main.py\n"
    );
    assert_eq!(output(&world, "cd src && head ../a.txt"), "hello from a\n");
}

#[test]
fn a_harmless_pattern_runs_and_a_wide_one_shows_no_forbidden_file() {
    let world = world("workspace.forbidden_paths = ['notes/a.key']");
    world.write("ws/notes/a.txt", "one\n");
    world.write("ws/notes/a.key", "secret\n".repeat(77));
    assert_eq!(output(&world, "cd notes && wc -l *.txt"), "1 a.txt\n");
    let shown = output(&world, "cd notes && wc -l *; cat *");
    assert!(
        shown.contains("one") && !shown.contains("77") && !shown.contains("secret"),
        "{shown}"
    );
    expect(
        &world,
        &["cd notes && wc -l a.key"],
        "block 4",
        "notes/a.key",
    );
}

#[test]
fn a_url_is_no_path() {
    let world = world(&format!(
        "{UNASKED}shell = {{ allowed_commands = ['curl'], lift_forbidden = ['curl'] }}"
    ));
    expect(
        &world,
        &[
            "curl -s \"weather.test/Oslo?format=short\"",
            "curl https://a.test/../../../etc",
        ],
        "allow",
        "",
    );
}

#[test]
fn the_most_permissive_settings_let_a_substitution_write() {
    let world = world(&format!("{UNASKED}shell.unlisted_commands = 'allow'"));
    output(&world, "echo \"$(date +%Y)\" > year.txt");
    assert!(world.read("ws/year.txt").trim().parse::<u32>().unwrap() > 2000);
    let refusal =
        ask(&world, "call", &["cat ../outside/secret.txt"]).remove(0)["error"].to_string();
    assert!(
        [
            "LAYER 4",
            "../outside/secret.txt",
            "workspace.workspace_only"
        ]
        .iter()
        .all(|it| refusal.contains(it))
    );
}

#[test]
fn the_rest_of_a_chain_is_judged_before_any_of_it_runs() {
    let world = world(&format!(
        "{UNASKED}shell.allowed_commands = ['git add', 'touch']"
    ));
    let chains = [
        "git add a.txt && git commit -m wip",
        "cd src && git add a.txt && git commit -m wip",
    ];
    expect(
        &world,
        &chains,
        "ask 4",
        "\"git commit\" is not in shell.allowed_commands",
    );
    assert_eq!(
        ask(&world, "call", &["touch first && git commit -m wip"])[0]["layer"],
        4
    );
    assert!(!world.path("ws/first").exists());
}

/// Agrees to the first question for the session, and to no other.
struct OnlyOnce(Mutex<Vec<String>>);

impl Approver for OnlyOnce {
    fn ask(&self, question: &Question, _: &Cancel) -> Answer {
        let mut asked = self.0.lock().unwrap();
        asked.push(question.preview.clone());
        if asked.len() == 1 {
            Answer::ForSession("operator".into())
        } else {
            Answer::Denied
        }
    }
}

#[test]
fn an_approval_for_the_session_does_not_grow_wider() {
    let world = world("");
    world.write("ws/old.bak", "");
    let rules = Arc::new(tollgate_paths::Rules::new(&world.path("ws"), None, true).unwrap());
    let settings = toml::from_str("allowed_commands = []").unwrap();
    let secrets = tollgate_text::Secrets::default();
    let sandbox =
        tollgate_sandbox::Sandbox::new(&Default::default(), Arc::clone(&rules), secrets.clone());
    let sandbox = Arc::new(sandbox.unwrap());
    let mut engine = Engine::new(|| 0, Arc::new(secrets));
    engine.layers = vec![
        Arc::new(tollgate_shell_policy::ShellPolicy::new(&settings, rules).unwrap()),
        sandbox.clone(),
    ];
    engine.toolsets = vec![Arc::new(tollgate_shell::ShellTool::new(
        sandbox,
        Duration::from_secs(60),
    ))];

    let mut session = Session::new("test", Sender::operator("test"));
    let approver = OnlyOnce(Mutex::default());
    let narrow = "find . -name '*.bak'";
    let wide = "find . -name 'old.bak' -delete -name 'x.bak'";
    let ran = [narrow, narrow, wide].map(|command| {
        let call = Call::new("shell_exec", json!({ "command": command }));
        engine
            .call(&mut session, &call, &approver, &Cancel::default())
            .ok()
    });
    assert_eq!(ran, [true, true, false]);
    assert_eq!(*approver.0.lock().unwrap(), [narrow, wide]);
    assert!(world.path("ws/old.bak").exists());
}
