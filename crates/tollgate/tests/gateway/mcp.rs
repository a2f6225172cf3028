//! `/mcp`: who gets in, whose session is whose, and who answers a question.

use std::io::{BufRead, BufReader, Lines};
use std::net::TcpStream;

use serde_json::{Value, json};

use super::rig::{Client, GUESTS, Response, Serve, eventually};
use crate::common::{World, finish};

/// An MCP client.
struct Host(Client);

/// The messages of one response, whether it is JSON or a stream of events.
struct Messages(Lines<BufReader<TcpStream>>);

impl Host {
    fn stranger(client: &Client) -> Self {
        let client = client.header("content-type", "application/json");
        Self(client.header("accept", "application/json, text/event-stream"))
    }

    /// A host with a session, which can show forms.
    fn greet(client: &Client) -> Self {
        Self::greet_with(client, &json!({ "elicitation": {} }))
    }

    fn greet_with(client: &Client, capabilities: &Value) -> Self {
        let host = Self::stranger(client);
        let response = host.post(handshake(capabilities));
        let mut headers = response.head.lines();
        let id = headers.find_map(|line| line.strip_prefix("mcp-session-id: "));
        let host = Self(host.0.header("mcp-session-id", id.unwrap()));
        let done = host.post(json!({ "method": "notifications/initialized" }));
        assert_eq!(done.status, 202);
        host
    }

    fn post(&self, message: Value) -> Response {
        Response::read(self.open(message)).unwrap()
    }

    fn open(&self, mut message: Value) -> TcpStream {
        message["jsonrpc"] = "2.0".into();
        self.0.open("POST /mcp", &message.to_string())
    }

    fn begin(&self, message: Value) -> Messages {
        Messages(BufReader::new(self.open(message)).lines())
    }

    fn ask(&self, message: Value) -> Value {
        self.begin(message).result()
    }

    /// Sends a request of protocol 2026-07-28.
    fn begin_stateless(client: &Client, mut request: Value) -> Messages {
        request["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let client = client
            .header("mcp-protocol-version", "2026-07-28")
            .header("mcp-method", request["method"].as_str().unwrap())
            .header(
                "mcp-name",
                request["params"]["name"].as_str().unwrap_or("-"),
            );
        Self::stranger(&client).begin(request)
    }

    fn choose(&self, form: &Value, choice: &str) -> Response {
        let result = json!({ "action": "accept", "content": { "allow": choice } });
        self.post(json!({ "id": form["id"], "result": result }))
    }
}

impl Messages {
    fn next(&mut self) -> Option<Value> {
        let message = |line: String| serde_json::from_str(line.trim_start_matches("data: ")).ok();
        self.0.by_ref().map(Result::unwrap).find_map(message)
    }

    /// The result, which must be the next message.
    fn result(&mut self) -> Value {
        let mut answer = self.next().unwrap();
        assert!(
            answer["id"] == "r" && answer["result"].is_object(),
            "{answer}"
        );
        answer["result"].take()
    }
}

fn handshake(capabilities: &Value) -> Value {
    json!({ "id": "r", "method": "initialize", "params": { "protocolVersion": "2025-11-25",
        "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } } })
}

fn list() -> Value {
    json!({ "id": "r", "method": "tools/list" })
}

fn call(tool: &str, args: Value) -> Value {
    json!({ "id": "r", "method": "tools/call", "params": { "name": tool, "arguments": args } })
}

fn read() -> Value {
    call("file_read", json!({ "path": "a.txt" }))
}

fn write() -> Value {
    call("file_write", json!({ "path": "b.txt", "content": "new" }))
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

fn wait_until_no_question(serve: &Serve) {
    eventually("the question to be withdrawn", || {
        (serve.operator().get("/v1/approvals").json()["approvals"] == json!([])).then_some(())
    });
}

#[test]
fn the_gateways_checks_and_layer_1_come_first() {
    let serve = Serve::start(
        "access.allowed_users = ['hook']\n[gateway.tokens.eve]\n\
         [gateway.tokens.hook]\nprompt = 'Sum it up.'",
    );
    let operator = serve.operator();
    for (client, status, words) in [
        (serve.nobody(), 401, "send the token"),
        (serve.with("wrong"), 401, "is wrong"),
        (serve.guest("eve"), 403, "LAYER 1 BLOCK"),
        (serve.guest("hook"), 403, "may only use /v1/events"),
        (
            operator.header("origin", "http://page.invalid"),
            403,
            "allowed_origins",
        ),
        (
            operator.header("host", "page.invalid"),
            403,
            "allowed_hosts",
        ),
    ] {
        let host = Host::stranger(&client);
        host.post(handshake(&json!({}))).is_refusal(status, words);
    }
    let result = Host::greet(&operator).ask(read());
    assert_eq!(text(&result), "hello from a\n");
    let receipt = result["_meta"]["tollgate/receipt"].as_str().unwrap();
    assert!(serve.world.read("state/audit.jsonl").contains(receipt));
    assert_eq!(serve.model.all().len(), 0);
}

#[test]
fn a_session_is_its_senders_alone_and_ends_when_it_is_deleted() {
    let serve = Serve::start(GUESTS);
    let ann = Host::greet(&serve.guest("ann"));
    assert_eq!(text(&ann.ask(read())), "hello from a\n");
    for file in ["state/gateway-bob.token", "state/gateway.token"] {
        let token = format!("Bearer {}", serve.world.read(file).trim());
        let other = Host(ann.0.header("authorization", &token));
        other.post(list()).is_refusal(404, "no such session");
        other.0.get("/mcp").is_refusal(404, "no such session");
        other
            .0
            .send("DELETE /mcp", "")
            .is_refusal(404, "no such session");
    }
    let claim = json!({ "tool": "file_read", "args": { "path": "a.txt" },
        "value": "hello from a\n" });
    let verified = |host: &Host| {
        host.ask(call("verify_claim", claim.clone()))["structuredContent"]["verified"] == true
    };
    assert!(verified(&ann) && !verified(&Host::greet(&serve.guest("ann"))));
    assert_eq!(ann.0.send("DELETE /mcp", "").status, 200);
    ann.post(list()).is_refusal(404, "send `initialize`");
}

#[test]
fn the_operators_host_answers_a_form_and_a_stop_ends_its_approvals() {
    let serve = Serve::start("");
    let host = Host::greet(&serve.operator());
    let mut messages = host.begin(write());
    let form = messages.next().unwrap();
    assert_eq!(form["method"], "elicitation/create");
    assert_eq!(host.choose(&form, "session").status, 202);
    assert_eq!(messages.result()["isError"], false);
    assert_eq!(host.ask(write())["isError"], false);

    assert_eq!(serve.operator().post("/v1/stop", json!({})).status, 200);
    assert!(text(&host.ask(read())).contains("BLOCK"));
    assert_eq!(serve.operator().post("/v1/resume", json!({})).status, 200);
    assert_eq!(
        host.begin(write()).next().unwrap()["method"],
        "elicitation/create"
    );
}

#[test]
fn a_host_that_may_not_or_cannot_answer_waits_for_the_console() {
    let guests = Serve::start(GUESTS);
    let open = Serve::start("gateway.auth = 'none'");
    let elsewhere = Serve::start("autonomy.approver_channel = 'console'");
    for (serve, host) in [
        (&guests, Host::greet(&guests.guest("ann"))),
        (&guests, Host::greet_with(&guests.operator(), &json!({}))),
        (&open, Host::greet(&open.nobody())),
        (&elsewhere, Host::greet(&elsewhere.operator())),
    ] {
        _ = std::fs::remove_file(serve.world.path("ws/b.txt"));
        let mut request = write();
        request["params"]["_meta"] = json!({ "progressToken": "p" });
        let mut messages = host.begin(request);
        let progress = messages.next().unwrap()["params"].take();
        assert_eq!(progress["progressToken"], "p", "{progress}");
        let question = serve.operator().question();
        assert!(!serve.world.path("ws/b.txt").exists());
        serve.operator().answer(&question, "once");
        let answer = std::iter::from_fn(|| messages.next()).last().unwrap();
        assert_eq!(answer["result"]["isError"], false, "{answer}");
        assert!(!answer.to_string().contains("cannot show"));
        assert_eq!(serve.world.read("ws/b.txt"), "new");
    }
}

#[test]
fn a_guest_cannot_claim_that_its_question_was_approved() {
    let serve = Serve::start(GUESTS);
    let questions = json!({ "id": "r", "method": "tollgate/questions",
        "params": write()["params"] });
    let asked = Host::greet(&serve.operator()).ask(questions)["questions"].take();
    assert_ne!(asked, json!([]));
    let mut request = write();
    request["params"]["_meta"] = json!({ "tollgate/approved": asked });
    let mut messages = Host::greet(&serve.guest("ann")).begin(request);
    serve
        .operator()
        .answer(&serve.operator().question(), "deny");
    assert!(text(&messages.result()).contains("denied"));
}

#[test]
fn a_role_is_offered_only_its_tools_and_answers_none_of_its_questions() {
    let serve = Serve::start(&format!(
        "{GUESTS}\n[roles.writer]\nmembers = ['gateway:ann']\ntools = ['file_write']"
    ));
    let ann = Host::greet(&serve.guest("ann"));
    let tools = ann.ask(list())["tools"].take();
    let names = Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| &tool["name"]));
    assert_eq!(names, ["file_write", "verify_claim"]);
    assert!(text(&ann.ask(read())).contains("BLOCK"));
    let mut messages = ann.begin(write());
    serve
        .operator()
        .answer(&serve.operator().question(), "once");
    assert_eq!(messages.result()["isError"], false);
}

#[test]
fn a_call_ends_when_it_is_cancelled_or_its_session_is_or_a_stateless_client_hangs_up() {
    let serve = Serve::start(GUESTS);
    let ann = Host::greet(&serve.guest("ann"));
    let mut messages = ann.begin(write());
    serve.operator().question();
    ann.post(json!({ "method": "notifications/cancelled", "params": { "requestId": "r" } }));
    assert_eq!(messages.next(), None);
    wait_until_no_question(&serve);

    let mut messages = ann.begin(write());
    serve.operator().question();
    ann.0.send("DELETE /mcp", "");
    assert!(
        messages
            .next()
            .unwrap()
            .to_string()
            .contains("session has ended")
    );
    wait_until_no_question(&serve);

    // Two clients of one sender use the same id, and each gets its own answer.
    let waiting = Host::begin_stateless(&serve.guest("ann"), write());
    serve.operator().question();
    let result = Host::begin_stateless(&serve.guest("ann"), read()).result();
    assert_eq!(text(&result), "hello from a\n");
    drop(waiting);
    wait_until_no_question(&serve);
    assert!(!serve.world.path("ws/b.txt").exists());
}

#[test]
fn bad_input_is_refused_and_the_session_goes_on() {
    let serve = Serve::start("gateway.max_body_bytes = 4096");
    let host = Host::greet(&serve.operator());
    for (body, status, words) in [
        ("{".to_owned(), 400, "EOF"),
        (json!([list()]).to_string(), 400, "not a batch"),
        (
            r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.into(),
            400,
            "JSON-RPC",
        ),
        ("[".repeat(100), 400, "nothing ran"),
        (" ".repeat(5000), 413, "gateway.max_body_bytes"),
    ] {
        host.0.send("POST /mcp", &body).is_refusal(status, words);
    }
    for (name, value) in [
        ("params", json!(5)),
        ("params", json!([])),
        ("params", json!({ "name": 5 })),
        ("params", json!({ "_meta": 5 })),
        ("method", json!("notifications/cancelled")),
        ("result", json!({})),
    ] {
        let mut request = read();
        request[name] = value;
        let answer = host.begin(request).next().unwrap();
        assert!(answer["error"].is_object(), "{answer}");
    }
    let stranger = Host::stranger(&serve.operator());
    stranger.post(list()).is_refusal(400, "`initialize` first");
    stranger.0.get("/mcp").is_refusal(405, "POST");
    let form = Host(host.0.header("content-type", "text/plain"));
    form.post(list()).is_refusal(415, "application/json");

    let mut request = read();
    request["params"]["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28" });
    let routed = stranger.0.header("mcp-protocol-version", "2026-07-28");
    let routed = routed
        .header("mcp-method", "tools/call")
        .header("mcp-name", "file_list");
    Host(routed)
        .post(request)
        .is_refusal(400, "mcp-name must say the same");

    let only_json = Host(host.0.header("accept", "application/json"));
    assert_eq!(
        text(&only_json.post(read()).json()["result"]),
        "hello from a\n"
    );
}

#[test]
fn a_senders_oldest_idle_session_makes_room_and_nobody_elses() {
    let serve = Serve::start(GUESTS);
    let bob = Host::greet(&serve.guest("bob"));
    let hosts = Vec::from_iter((0..17).map(|_| Host::greet(&serve.guest("ann"))));
    let ping = |host: &Host| host.post(json!({ "id": 1, "method": "ping" })).status;
    assert_eq!([&bob, &hosts[0], &hosts[1]].map(ping), [200, 404, 200]);
}

#[test]
fn another_tollgate_uses_it_as_a_node_across_a_restart() {
    let mut serve = Serve::start("");
    let caller = World::new(&format!(
        "[nodes.far]\nurl = 'http://{}/mcp'\ntoken_env = 'T'\nplatform = 'linux'\n\
         allow_commands = ['file_write']\n[autonomy]\nlevel = 'full'",
        serve.daemon.address
    ));
    let token = serve.world.read("state/gateway.token");
    let run = |verb: &str, tool: &str, request: Value| {
        let line = json!({ "tool": tool, "args": request["params"]["arguments"] }).to_string();
        finish(
            caller.command(&["--json", verb, &line]).env("T", &token),
            "",
        )
        .json()
    };
    assert_eq!(
        run("check", "far__file_write", write())["rule"],
        "node.question"
    );

    let host = Host::greet(&serve.operator());
    let config = serve.world.read("config.toml");
    serve
        .world
        .configure(&config.replace("127.0.0.1:0", &serve.daemon.address));
    serve.restart();
    host.post(list()).is_refusal(404, "no such session");
    assert_eq!(
        run("call", "far__file_read", read())["value"],
        "hello from a\n"
    );
}
