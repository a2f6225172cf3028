//! Real clients. `.ci/needs/gateway` installs them.

use std::process::Command;

use super::mocks::prompts;
use super::rig::Serve;
use super::scene;

fn drive(script: &str, serve: &Serve) {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut python = Command::new(root.join("../../target/ci/gateway/bin/python"));
    python
        .arg(root.join("tests/gateway").join(script))
        .env("PYTHONDONTWRITEBYTECODE", "1")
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
    assert!(
        asked("what is this?")[0]
            .to_string()
            .contains("data:image/gif;base64,")
    );
    assert_eq!(asked("fail").len(), 1);
}

#[test]
#[ignore = "needs the prometheus-client Python package"]
fn prometheus_own_parser_reads_the_metrics() {
    let serve = Serve::start("");
    serve
        .operator()
        .submit("c", "1", r#"file_read {"path":"a.txt"}"#);
    serve.operator().reply("c", "1");
    drive("metrics.py", &serve);
}

#[test]
#[ignore = "needs chromium and playwright"]
fn the_console_tells_what_happened_overnight() {
    let serve = scene::after_a_night();
    drive("console_pages.py", &serve);
    assert!(!serve.world.path("ws/notes/watering.md").exists());
}

#[test]
#[ignore = "needs chromium and playwright"]
fn the_console_chats_and_approves_on_a_desktop_and_a_phone() {
    let serve = scene::start("");
    drive("console_chat.py", &serve);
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
