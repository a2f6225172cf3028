//! With `auth = "none"`, anyone on this machine may give a task, but only a token approves or
//! resumes.

use serde_json::json;

use super::rig::{APPEND, Serve};

const NO_AUTH: &str = "gateway.auth = 'none'";

#[test]
fn only_a_token_answers_a_question() {
    let serve = Serve::start(NO_AUTH);
    serve.nobody().submit("home", "1", APPEND);
    let question = serve.operator().question();
    for client in [serve.nobody(), serve.with("any key")] {
        for answer in ["once", "session", "deny"] {
            client
                .answer(&question, answer)
                .is_refusal(403, "need a token");
        }
        assert_eq!(client.get("/v1/approvals").json()["approvals"], json!([]));
        let state = client.get("/console/state").json();
        assert!(
            state["approver"] == false && state["approvals"] == json!([]),
            "{state}"
        );
    }
    assert_eq!(
        (
            serve.appended(),
            serve.operator().answer(&question, "once").status
        ),
        (0, 200)
    );
    assert_eq!(
        (
            &serve.nobody().reply("home", "1")["calls"][0]["ok"],
            serve.appended()
        ),
        (&json!(true), 1)
    );
}

#[test]
fn anyone_stops_and_only_a_token_resumes() {
    let serve = Serve::start(NO_AUTH);
    assert_eq!(serve.nobody().post("/v1/stop", json!({})).status, 200);
    serve
        .nobody()
        .post("/v1/resume", json!({}))
        .is_refusal(403, "need a token");
    assert_eq!(serve.nobody().get("/health").json()["status"], "stopped");
    assert_eq!(serve.operator().post("/v1/resume", json!({})).status, 200);
    assert_eq!(
        serve.nobody().get("/health").json(),
        json!({ "status": "ok" })
    );
}
