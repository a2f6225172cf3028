//! A token with a role.

use serde_json::json;

use super::rig::Serve;

#[test]
fn a_token_that_is_meant_for_one_log_gets_no_more_by_either_route() {
    let config = r#"
        access.allowed_users = ["gateway:alerts"]
        agent.instructions_file = "notes.md"
        gateway.tokens.alerts = {}
        roles.reader = { members = ["gateway:alerts"], tools = ["file_read"], paths = ["app.log"] }
    "#;
    let serve = Serve::prepared(config, |world| {
        world.write("notes.md", "The key is under the mat.");
        world.write("ws/app.log", "The disk is full.");
    });
    let alerts = serve.guest("alerts");
    for (id, prompt) in [
        ("1", r#"file_read {"path":"app.log"}"#),
        ("2", r#"file_read {"path":"a.txt"}"#),
        ("3", r#"shell_exec {"command":"cat a.txt"}"#),
    ] {
        alerts.submit(id, id, prompt);
        alerts.reply(id, id);
        let messages = json!([
            { "role": "system", "content": "Be brief." },
            { "role": "user", "content": prompt },
        ]);
        let chat = alerts.post("/v1/chat/completions", json!({ "messages": messages }));
        assert_eq!(chat.status, 200);
    }
    let requests = serve.model.all();
    assert!(
        requests
            .iter()
            .all(|it| it["tools"].as_array().unwrap().len() == 1)
    );
    let seen = json!(requests).to_string();
    for given in [
        "disk is full",
        "Be brief.",
        "roles.reader.paths",
        "roles.reader.tools",
    ] {
        assert!(seen.contains(given), "{given}");
    }
    assert!(!seen.contains("under the mat") && !seen.contains("hello from a"));
}
