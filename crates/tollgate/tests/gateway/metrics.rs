//! `/metrics`: who may read it, and what it says.

use serde_json::json;

use super::rig::{APPEND, Serve};

const TOKENS: &str = "access.allowed_users = ['ann', 'prometheus']
    [gateway.tokens.ann]
    [gateway.tokens.prometheus]
    metrics = true";

#[test]
fn it_needs_a_credential_and_a_monitors_token_opens_nothing_else() {
    let serve = Serve::start(TOKENS);
    assert_eq!(serve.nobody().get("/metrics").status, 401);
    serve
        .guest("ann")
        .get("/metrics")
        .is_refusal(403, "metrics = true");
    let monitor = serve.guest("prometheus");
    assert_eq!(monitor.get("/metrics").status, 200);
    for route in [
        "/v1/events",
        "/v1/stop",
        "/v1/chat/completions",
        "/console/say",
        "/mcp",
    ] {
        let status = monitor.post(route, json!({ "text": "hello" })).status;
        assert_eq!(status, 403, "{route}");
    }
    assert!(serve.model.all().is_empty());

    let open = Serve::start("gateway.auth = 'none'");
    open.nobody()
        .get("/metrics")
        .is_refusal(401, "needs a token");
    assert_eq!(open.operator().get("/metrics").status, 200);
}

#[test]
fn it_counts_what_happened_and_repeats_nobodys_words() {
    let serve = Serve::start("");
    let client = serve.operator();
    let prompts = [
        r#"file_read {"path":"a.txt"}"#,
        r#"file_read {"path":"../private-name"}"#,
        "private-tool {}",
        "private-words fail",
    ];
    for (id, prompt) in ["1", "2", "3", "4"].into_iter().zip(prompts) {
        client.submit("private-chat", id, prompt);
        client.reply("private-chat", id);
    }
    client.submit("private-chat", "5", APPEND);
    client.question();

    let page = client.get("/metrics");
    assert!(page.head.contains("text/plain; version=0.0.4"));
    for line in [
        r#"tollgate_calls_total{tool="file_read",outcome="ok"} 1"#,
        r#"tollgate_calls_total{tool="file_read",outcome="blocked"} 1"#,
        r#"tollgate_calls_total{tool="other",outcome="blocked"} 1"#,
        r#"tollgate_blocks_total{layer="3"} 1"#,
        r#"tollgate_events{state="running"} 1"#,
        "tollgate_waiting_questions 1",
        "tollgate_recent_failed_turns 1",
        "tollgate_failing_stores 0",
        "tollgate_stopped 0",
    ] {
        assert!(
            page.body.lines().any(|it| it == line),
            "{line}\n{}",
            page.body
        );
    }
    assert!(
        !page.body.contains("private") && !page.body.contains("tokens_today 0"),
        "{page:?}"
    );
    client.post("/v1/stop", json!({}));
    assert!(
        client
            .get("/metrics")
            .body
            .contains("\ntollgate_stopped 1\n")
    );
}
