//! Real clients. `.ci/needs/gateway` installs them.

use std::process::Command;

use serde_json::Value;

use super::mocks::{calls, has_result, listen, prompts, says};
use super::rig::{Daemon, Serve, world};

fn drive(script: &str, serve: &Serve) {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join("../../target/ci/gateway/bin/python"));
    python
        .arg(root.join("tests/gateway").join(script))
        .env("NO_PROXY", "*")
        .env("no_proxy", "*");
    python
        .arg(format!("http://{}", serve.daemon.address))
        .arg(serve.world.read("state/gateway.token").trim());
    let output = python
        .output()
        .unwrap_or_else(|error| panic!("{error}; run .ci/needs/gateway"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "needs the openai Python package"]
fn the_official_openai_client_chats_through_it() {
    let serve = Serve::start("");
    drive("openai_client.py", &serve);
    let requests = serve.model.all();
    let asked = |prompt| {
        Vec::from_iter(
            requests
                .iter()
                .filter(|request| prompts(request).ends_with(&[prompt])),
        )
    };
    assert!(asked("and now?")[0].to_string().contains("hello from a"));
    assert_eq!(asked("fail").len(), 1);
}

#[test]
#[ignore = "needs chromium and playwright"]
fn the_console_works_on_a_desktop_and_a_phone() {
    const SCRIPT: [(&str, &str, &str, &str); 4] = [
        (
            "Which port",
            "file_read",
            r#"{"path":"server.conf"}"#,
            "The server listens on port 8443.",
        ),
        (
            "Show me",
            "file_read",
            r#"{"path":"~/.ssh/id_ed25519"}"#,
            "That path is forbidden, so I could not read it.",
        ),
        (
            "Move it",
            "file_edit",
            r#"{"path":"server.conf","old":"8443","new":"9000"}"#,
            "That is all.",
        ),
        (
            "<img",
            "file_write",
            r#"{"path":"<img src=x>","content":"<script>alert(1)</script>\u202e"}"#,
            "<b>bold</b>",
        ),
    ];
    let model = listen(|_, request| {
        let scripted = |prompt: &str| SCRIPT.iter().find(|(words, ..)| prompt.starts_with(words));
        let lines = Vec::from_iter(prompts(&request).into_iter().flat_map(str::lines));
        let (words, tool, args, answer) = lines.iter().rev().find_map(|it| scripted(it)).unwrap();
        let last = prompts(&request).pop().unwrap();
        let corrected = !last.lines().any(|line| line.starts_with(words));
        if has_result(&request) || corrected {
            says(answer)
        } else {
            calls(tool, &args.parse::<Value>().unwrap())
        }
    });
    let world = world(&model, "");
    world.write("ws/server.conf", "host = relay.example.org\nport = 8443\n");
    let serve = Serve {
        daemon: Daemon::start(&world, &mut world.command(&["serve"])),
        world,
        model: Default::default(),
    };
    drive("console.py", &serve);
    assert!(
        serve.world.read("ws/server.conf").contains("9000")
            && !serve.world.path("ws/<img src=x>").exists()
    );
}

#[test]
#[ignore = "needs chromium and playwright"]
fn with_no_auth_the_console_resumes_only_after_a_sign_in() {
    drive("console_no_auth.py", &Serve::start("gateway.auth = 'none'"));
}
