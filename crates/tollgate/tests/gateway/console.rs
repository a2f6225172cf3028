//! The console's routes: what they show, and to whom.

use serde_json::{Value, json};

use super::rig::{APPEND, Client, GUESTS, Serve, eventually};

const UNASKED: &str = "autonomy.medium_risk = 'allow'\n";
const READ: &str = r#"file_read {"path":"a.txt"}"#;
const SCHEDULE: &str = "[[schedule]]\nname = 'look'\ncron = '0 6 1 1 *'\nprompt = 'hang'\n";

fn get(client: &Client, path: &str) -> Value {
    let response = client.get(&format!("/console/{path}"));
    assert_eq!(response.status, 200, "{response:?}");
    response.json()
}

fn all(list: &Value, field: &str) -> Vec<Value> {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}

fn conversations(client: &Client) -> Vec<Value> {
    all(&get(client, "conversations")["conversations"], "id")
}

fn turns(client: &Client, conversation: &str) -> Value {
    get(client, &format!("turns?conversation={conversation}"))["turns"].take()
}

/// Says `text` in a new chat, and gives its turn once that has ended.
fn chat(client: &Client, id: u32, text: &str) -> Value {
    let sent = client.post("/console/say", json!({ "id": id, "text": text }));
    let conversation = sent.json()["conversation"].take();
    eventually("the turn to end", || {
        let turn = turns(client, conversation.as_str().unwrap())[0].take();
        turn["reply"].is_object().then_some(turn)
    })
}

#[test]
fn chats_and_calls_are_there_after_a_restart() {
    let mut serve = Serve::start("");
    let long = "word ".repeat(2000) + "end";
    chat(&serve.operator(), 1, READ);
    chat(&serve.operator(), 2, &long);
    serve.restart();
    let operator = serve.operator();
    assert_eq!(
        conversations(&operator),
        ["console:operator/2", "console:operator/1"]
    );
    assert_eq!(turns(&operator, "console:operator/2")[0]["text"], long);
    assert_eq!(get(&operator, "audit")["calls"][0]["tool"], "file_read");
    let found = get(&operator, "conversations?text=A.TXT");
    assert_eq!(all(&found["conversations"], "id"), ["console:operator/1"]);
    let days = get(&operator, "tokens")["days"].take();
    assert!(days[13]["tokens"].as_u64() > Some(2000), "{days}");
    assert_eq!(days[12]["tokens"], 0);
}

#[test]
fn long_outside_text_says_that_it_was_cut() {
    let serve = Serve::start("");
    let operator = serve.operator();
    operator.submit("home", "1", &"é".repeat(20_000));
    let text = turns(&operator, "webhook:operator/home")[0]["text"].to_string();
    assert!(text.contains("given 3616 more characters"), "{text:.80}");
}

#[test]
fn a_terminals_session_is_shown_and_can_still_go_on() {
    let serve = Serve::start(GUESTS);
    serve.world.tollgate(&["run", READ]);
    let id = conversations(&serve.operator()).remove(0);
    let id = id.as_str().unwrap();
    let shown = turns(&serve.operator(), id);
    assert_eq!(shown[0]["text"], READ);
    assert_eq!(shown[0]["reply"]["account"][0]["kind"], "ran");
    assert_eq!(turns(&serve.guest("ann"), id), json!([]));
    serve.world.tollgate(&["run", "--continue", "again"]);
    assert_eq!(all(&turns(&serve.operator(), id), "text"), [READ, "again"]);
}

#[test]
fn only_the_operator_reads_or_stops_what_others_said() {
    let serve = Serve::start(&format!(
        "gateway.auth = 'none'\nserve.approvers = ['gateway:bob']\n{GUESTS}"
    ));
    let (operator, ann) = (serve.operator(), serve.guest("ann"));
    let hers = "console:gateway:ann/1";
    operator.submit("home", "1", "private");
    ann.post("/console/say", json!({ "id": 1, "text": "hang" }));
    serve.wait_for_model(2);
    assert_eq!(conversations(&ann), [hers]);
    let cancel = json!({ "turn": turns(&operator, hers)[0]["number"] });
    for other in [serve.guest("bob"), serve.nobody()] {
        assert!(conversations(&other).is_empty());
        assert_eq!(turns(&other, hers), json!([]));
        assert_eq!(other.post("/console/cancel", cancel.clone()).status, 410);
    }
    let intrusion = json!({ "id": 2, "text": "hello", "conversation": hers });
    operator
        .post("/console/say", intrusion)
        .is_refusal(403, "your own");
    assert_eq!(operator.post("/console/cancel", cancel).status, 200);
    eventually("her turn to end", || {
        (turns(&ann, hers)[0]["reply"]["failed"] == true).then_some(())
    });
    assert_eq!(chat(&ann, 3, "still here")["reply"]["failed"], false);
}

#[test]
fn the_other_pages_are_for_a_credential_of_the_operator_or_an_approver() {
    let serve = Serve::start(&format!(
        "gateway.auth = 'none'
        serve.approvers = ['gateway:bob', 'gateway:hook', 'gateway:kid']
        access.allowed_users = ['ann', 'bob', 'hook', 'kid']
        gateway.tokens = {{ ann = {{}}, bob = {{}}, kid = {{}}, hook.prompt = 'Look.' }}
        roles.kid = {{ members = ['gateway:kid'], tools = ['file_read'] }}
        {SCHEDULE}"
    ));
    let pages = [
        "audit",
        "changes",
        "schedules",
        "devices",
        "approvals",
        "tokens",
    ];
    let others = ["audit/verify", "reports", "diff?id=1", "sensors"];
    let strangers = ["ann", "hook", "kid"].map(|name| serve.guest(name));
    for client in strangers.into_iter().chain([serve.nobody()]) {
        for path in pages.iter().chain(&others) {
            assert_eq!(
                client.get(&format!("/console/{path}")).status,
                403,
                "{path}"
            );
        }
        for path in ["undo", "run", "revoke"] {
            let refused = client.send(&format!("POST /console/{path}"), "");
            assert_eq!(refused.status, 403, "{path}");
        }
        let undo = json!({ "id": 1, "text": "/undo" });
        assert_eq!(client.post("/console/say", undo).status, 403);
    }
    assert_eq!(get(&serve.guest("ann"), "state")["parts"], json!(["chats"]));
    for path in pages {
        get(&serve.guest("bob"), path);
    }
}

#[test]
fn the_audit_log_is_searched_in_pages_and_an_edit_is_found() {
    let serve = Serve::start("");
    let read = |path| json!({ "tool": "file_read", "args": { "path": path } });
    let mut requests = vec![read("a.txt"); 60];
    requests.push(read("../Outside"));
    serve.world.lines("call", &requests);
    let operator = serve.operator();
    let first = get(&operator, "audit?status=ok");
    assert_eq!(first["counts"], json!({ "ok": 60, "blocked": 1 }));
    let before = &first["calls"][49]["line"];
    let rest = get(&operator, &format!("audit?status=ok&before={before}"));
    assert_eq!(all(&rest["calls"], "status"), ["ok"; 10]);
    assert!(first["more"] == true && rest["more"] == false);
    let found = get(&operator, "audit?text=outside+layer&sender=operator");
    assert_eq!(all(&found["calls"], "layer"), [3]);
    assert_eq!(get(&operator, "audit?until=1")["calls"], json!([]));

    assert!(get(&operator, "audit/verify")["fault"].is_null());
    let log = serve.world.read("state/audit.jsonl");
    let edited = log.replacen("a.txt", "b.txt", 1);
    serve.world.write("state/audit.jsonl", edited);
    assert!(get(&operator, "audit/verify")["fault"].is_string());
}

#[test]
fn a_checkpoint_is_shown_and_taken_back_once() {
    let serve = Serve::start(UNASKED);
    let operator = serve.operator();
    for id in [1, 2] {
        chat(&operator, id, APPEND);
    }
    let id = get(&operator, "changes")["checkpoints"][0]["id"].take();
    let diff = get(&operator, &format!("diff?id={}", id.as_str().unwrap()));
    assert!(diff.to_string().contains("+more"), "{diff}");
    let undo = || operator.post("/console/undo", json!({ "id": id }));
    operator.post("/v1/stop", json!({}));
    undo().is_refusal(503, "resume");
    operator.post("/v1/resume", json!({}));
    assert_eq!(undo().json()["complete"], true);
    undo();
    assert_eq!(serve.appended(), 1);
}

#[test]
fn run_now_never_overlaps_a_run() {
    let serve = Serve::start(SCHEDULE);
    let operator = serve.operator();
    let run = |name| operator.post("/console/run", json!({ "name": name }));
    run("other").is_refusal(409, "no schedule named");
    assert_eq!(run("look").status, 200);
    serve.wait_for_model(1);
    run("look").is_refusal(409, "never overlap");
    let shown = get(&operator, "schedules");
    assert_eq!(all(&shown["schedules"][0]["runs"], "outcome"), ["running"]);
}

#[test]
fn after_a_revocation_the_same_call_asks_again() {
    let serve = Serve::start("");
    let operator = serve.operator();
    let answers = [
        (json!({ "answer": "session" }), "leases", "session", "lease"),
        (
            json!({ "answer": "offer", "offer": 2 }),
            "standing",
            "id",
            "standing",
        ),
    ];
    for (answer, list, field, kind) in answers {
        operator.submit("home", kind, APPEND);
        let question = operator.question();
        assert_eq!(question["covers"], "this exact call");
        let id = question["id"].as_str().unwrap();
        operator.post(&format!("/v1/approvals/{id}"), answer);
        operator.reply("home", kind);
        let id = get(&operator, "approvals")[list][0][field].take();
        assert_eq!(
            operator.post("/console/revoke", json!({ kind: id })).status,
            200
        );
        assert_eq!(get(&operator, "approvals")[list], json!([]));
    }
    operator.submit("home", "last", APPEND);
    operator.question();
    assert_eq!(serve.appended(), 2);
}

#[test]
fn an_answer_becomes_a_shallow_tree_with_no_markup_or_hidden_character() {
    let serve = Serve::start("");
    let text = "<b>a</b>&#x202e; [b](JavaScript:c) ![d](https://example.org/e)";
    let link = json!({ "tag": "a", "href": "https://example.org/e", "children": ["Image: d"] });
    let words = json!({ "tag": "span", "children": ["b (JavaScript:c)"] });
    assert_eq!(
        chat(&serve.operator(), 1, text)["reply"]["answer"][0]["children"],
        json!(["Echo: <b>a</b>\\u{202e} ", words, " ", link])
    );
    let deep = format!("see\n{} the bottom", ">".repeat(5000));
    let answer = chat(&serve.operator(), 2, &deep)["reply"]["answer"].to_string();
    assert!(
        answer.contains("the bottom") && answer.len() < 2000,
        "{answer}"
    );
}
