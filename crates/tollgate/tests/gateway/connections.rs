//! More connections than the gateway holds.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::json;

use super::mocks;
use super::rig::{Client, Daemon, Response, Serve, eventually, world};

const FEW: &str = "gateway.max_connections = 4";
const HANG: &str = r#"{"messages":[{"role":"user","content":"hang"}]}"#;
const SLOW_HEAD: &str = "POST /v1/events HTTP/1.1\r\nhost: localhost\r\nx-slow: ";
const SLOW_BODY: &str =
    "POST /v1/events HTTP/1.1\r\nhost: localhost\r\ncontent-length: 100\r\n\r\n{";
const KEPT_ALIVE: &str = "GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n";

/// Opens connections that each send `start`, and then nothing.
fn stall(serve: &Serve, count: usize, start: &str) -> Vec<TcpStream> {
    let open = |_| {
        let mut stream = TcpStream::connect(&serve.daemon.address).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        // It may have been shed already.
        _ = stream.write_all(start.as_bytes());
        stream
    };
    (0..count).map(open).collect()
}

/// Starts four chats that the model never answers.
fn fill(serve: &Serve, client: &Client) -> Vec<TcpStream> {
    let chats = (0..4)
        .map(|_| client.open("POST /v1/chat/completions", HANG))
        .collect();
    serve.wait_for_model(4);
    chats
}

#[test]
fn stalled_connections_with_no_credential_lock_nobody_out() {
    for config in ["", "gateway.auth = 'none'"] {
        let serve = Serve::start(config);
        for start in ["", SLOW_HEAD, SLOW_BODY, KEPT_ALIVE] {
            let _stalled = stall(&serve, 200, start);
            assert_eq!(
                serve.nobody().get("/health").status,
                200,
                "{config} {start:?}"
            );
            assert_eq!(
                serve.operator().get("/v1/models").status,
                200,
                "{config} {start:?}"
            );
            assert_eq!(
                serve.operator().post("/v1/stop", json!({})).status,
                200,
                "{config} {start:?}"
            );
        }
    }
}

#[test]
fn stalled_connections_leave_descriptors_for_the_stop_switch() {
    let (url, model) = mocks::model();
    let world = world(&url, "");
    let tollgate = world.command(&[]);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"ulimit -n 100 && exec "$0" serve"#])
        .arg(tollgate.get_program());
    shell.env_clear().envs(
        tollgate
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let serve = Serve {
        daemon: Daemon::start(&world, shell.current_dir(world.path("ws"))),
        world,
        model,
    };
    let _stalled = stall(&serve, 200, "");
    assert_eq!(serve.nobody().get("/health").status, 200);
    assert_eq!(serve.operator().post("/v1/stop", json!({})).status, 200);
}

#[test]
fn the_oldest_with_no_credential_is_shed_and_an_older_upload_with_one_is_kept() {
    let serve = Serve::start(FEW);
    let body = r#"{"text":"hello"}"#;
    let client = serve
        .operator()
        .header("content-length", &body.len().to_string());
    let mut upload = client.open("POST /v1/events", "");
    let mut stalled = stall(&serve, 100, "");
    let mut told = String::new();
    stalled[0].read_to_string(&mut told).unwrap();
    assert!(
        told.starts_with("HTTP/1.1 429") && told.contains("gateway.max_connections"),
        "{told}"
    );
    upload.write_all(body.as_bytes()).unwrap();
    assert_eq!(Response::read(upload).unwrap().status, 202);
}

#[test]
fn at_the_limit_more_work_is_refused_and_the_controls_still_answer() {
    let serve = Serve::start(FEW);
    let operator = serve.operator();
    let chats = fill(&serve, &operator);
    let _stalled = stall(&serve, 100, "");
    operator
        .get("/v1/models")
        .is_refusal(429, "gateway.max_connections");
    assert_eq!(
        (
            operator.get("/health").status,
            operator.get("/v1/approvals").status
        ),
        (200, 200)
    );
    assert_eq!(operator.post("/v1/stop", json!({})).status, 200);
    for chat in chats {
        Response::read(chat).unwrap().is_refusal(502, "stopped");
    }
    eventually("a free place", || {
        (operator.get("/v1/models").status == 200).then_some(())
    });
}

#[test]
fn with_no_auth_a_credential_takes_the_place_of_a_request_without_one() {
    let serve = Serve::start(&format!("{FEW}\ngateway.auth = 'none'"));
    let mut chats = fill(&serve, &serve.nobody());
    serve
        .nobody()
        .get("/v1/models")
        .is_refusal(429, "gateway.max_connections");
    assert_eq!(serve.operator().get("/v1/models").status, 200);
    Response::read(chats.remove(0))
        .unwrap()
        .is_refusal(429, "gateway.max_connections");
}
