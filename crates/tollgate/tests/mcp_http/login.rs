//! `tollgate login` and `logout`, against an authorization server that may be hostile.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::mock::{Mock, Request, field, mcp, ok, response};
use super::rig::{CALL, Running, config, echo, files_with, has, sign_in, visit, world};
use crate::common::World;

const STORED: &str = "state/logins/n.json";
const RESOURCE: &str = "GET /.well-known/oauth-protected-resource/mcp";
const METADATA: &str = "GET /.well-known/oauth-authorization-server";

/// A node that is its own authorization server. Each refresh token is good once.
struct Site {
    mock: Mock,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    /// The number of the latest tokens.
    issued: AtomicU32,
    /// Access tokens below this number are refused.
    oldest_valid: AtomicU32,
    /// For a request's line: fields that replace those of the answer, or a whole response.
    changes: Mutex<Vec<(&'static str, Value)>>,
}

impl Site {
    fn start() -> Self {
        let state = Arc::<State>::default();
        let shared = Arc::clone(&state);
        let mock = Mock::start(move |request| shared.answer(request));
        Self { mock, state }
    }

    fn signed_in() -> (Self, World) {
        let site = Self::start();
        let world = world(&site.mock.origin, "");
        let done = sign_in(&world, &[]);
        assert_eq!(done.status, Some(0), "{done:?}");
        (site, world)
    }

    fn change(&self, line: &'static str, change: Value) {
        self.state.changes.lock().unwrap().push((line, change));
    }

    fn expire_tokens(&self) {
        let next = self.state.issued.load(SeqCst) + 1;
        self.state.oldest_valid.store(next, SeqCst);
    }

    /// A world that holds the stored sign-in of format 1, whose access token is overdue.
    fn with_fixture(&self) -> World {
        let world = world(&self.mock.origin, "");
        let stored = include_str!("../fixtures/v1/login.json");
        world.write(STORED, stored.replace("@ORIGIN@", &self.mock.origin));
        world
    }
}

impl State {
    fn answer(&self, request: &Request) -> String {
        let origin = &request.origin;
        let (line, query) = request.line.split_once('?').unwrap_or((&request.line, ""));
        let changes = self.changes.lock().unwrap().clone();
        let change = changes.into_iter().find(|(changed, _)| *changed == line);
        let change = change.map(|(_, change)| change).unwrap_or_default();
        if let Some(whole) = change.as_str() {
            return whole.into();
        }
        let mut document = match line {
            RESOURCE => json!({ "resource": format!("{origin}/mcp"),
                "authorization_servers": [origin], "scopes_supported": ["read"] }),
            METADATA => json!({ "issuer": origin, "code_challenge_methods_supported": ["S256"],
                "authorization_endpoint": format!("{origin}/authorize"),
                "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"),
                "revocation_endpoint": format!("{origin}/revoke") }),
            "POST /register" => json!({ "client_id": "client-1" }),
            "POST /revoke" => json!({}),
            "POST /token" => match self.tokens(request) {
                Some(tokens) => tokens,
                None => return response("400 Bad Request", r#"{"error":"invalid_grant"}"#),
            },
            "GET /authorize" => {
                let (back, state) = (field(query, "redirect_uri"), field(query, "state"));
                let head = format!("302 Found\r\nlocation: {back}?code=the-code&state={state}");
                return response(&head, "");
            }
            _ if !line.ends_with("/mcp") => return response("404 Not Found", ""),
            _ if self.admits(request) => return mcp(request),
            _ => return response("401 Unauthorized\r\nwww-authenticate: Bearer", ""),
        };
        for (name, value) in change.as_object().into_iter().flatten() {
            document[name] = value.clone();
        }
        ok(&document)
    }

    fn tokens(&self, request: &Request) -> Option<Value> {
        let is_due = |latest: u32| {
            request.field("code") == "the-code"
                || request.field("refresh_token") == format!("refresh-token-{latest}")
        };
        let next = |latest| is_due(latest).then_some(latest + 1);
        let number = self.issued.fetch_update(SeqCst, SeqCst, next).ok()? + 1;
        Some(
            json!({ "access_token": format!("access-token-{number}"), "token_type": "Bearer",
            "refresh_token": format!("refresh-token-{number}"), "expires_in": 3600 }),
        )
    }

    fn admits(&self, request: &Request) -> bool {
        let number = request
            .header("authorization")
            .strip_prefix("Bearer access-token-");
        number
            .is_some_and(|number| number.parse::<u32>().unwrap() >= self.oldest_valid.load(SeqCst))
    }
}

#[test]
fn a_sign_in_is_for_one_resource_and_its_tokens_are_only_in_a_private_file() {
    let site = Site::start();
    let world = world(&site.mock.origin, "");
    has(&echo(&world)["error"], "`tollgate login n`");
    let done = sign_in(&world, &[]);
    has(&done.stdout, "Signed in to n.");
    assert!(!format!("{done:?}").contains("token-1"));

    let seen = site.mock.seen();
    let query = seen
        .iter()
        .find_map(|it| it.line.strip_prefix("GET /authorize?"))
        .unwrap();
    let (resource, token) = (
        format!("{}/mcp", site.mock.origin),
        &site.mock.all("POST /token")[0],
    );
    assert_eq!(
        [field(query, "resource"), token.field("resource")],
        [resource.as_str(); 2]
    );
    assert_eq!(field(query, "scope"), "read");
    assert_eq!(field(query, "code_challenge_method"), "S256");
    assert_eq!(token.field("code_verifier").len(), 43);
    assert!(!query.contains(&token.field("code_verifier")));

    assert_eq!(echo(&world)["value"], "ran Bearer [redacted]");
    assert_eq!(files_with(&world, "token-1"), ["n.json"]);
    let mode = |name| fs::metadata(world.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(STORED), mode("state/logins")), (0o600, 0o700));
    let read = world.call("file_read", json!({ "path": world.path(STORED) }));
    assert_eq!(read["layer"], 3);
}

#[test]
fn with_no_browser_the_address_is_pasted_and_only_the_right_state_counts() {
    let site = Site::start();
    let world = world(&site.mock.origin, "");
    let mut login = Running::start(&mut world.command(&["--json", "login", "n", "--no-browser"]));
    let first: Value = serde_json::from_str(&login.line()).unwrap();
    let (_, back) = visit(first["url"].as_str().unwrap());
    let forged = back
        .replace("the-code", "other")
        .replace("state=", "state=x");
    assert_eq!(visit(&forged).0, 400);
    login.type_line(&forged);
    login.type_line(&format!(" {back}\r"));
    let done = login.finish();
    assert_eq!(done.json()["signed_in"], true);
    has(&done.stderr, "Paste the whole address");
    assert_eq!(site.mock.all("POST /token").len(), 1);
}

#[test]
fn a_refusal_or_an_answer_from_another_issuer_gets_no_tokens() {
    let site = Site::start();
    let world = world(&site.mock.origin, "");
    for (answer, words) in [
        ("error=access_denied", "refused: access_denied"),
        (
            "code=the-code&iss=https://other.invalid",
            "does not come from",
        ),
    ] {
        let mut login = Running::start(&mut world.command(&["login", "n"]));
        let (_, back) = visit(&login.line());
        login.type_line(&back.replace("code=the-code", answer));
        let done = login.finish();
        assert_eq!(done.status, Some(1));
        has(&done.stderr, words);
    }
    assert!(site.mock.all("POST /token").is_empty() && !world.path(STORED).exists());
}

#[test]
fn a_token_that_is_refused_in_mid_session_is_refreshed_and_stays_hidden() {
    let (site, world) = Site::signed_in();
    let mut calls = Running::start(&mut world.command(&["--json", "call"]));
    for _ in 0..3 {
        assert_eq!(calls.ask(CALL)["value"], "ran Bearer [redacted]");
        site.expire_tokens();
    }
    calls.finish();
    assert_eq!(site.mock.all("initialize").len(), 1);
    assert_eq!(files_with(&world, "-token-"), ["n.json"]);

    site.state.issued.store(100, SeqCst);
    site.expire_tokens();
    has(
        &echo(&world)["error"],
        "invalid_grant); run `tollgate login n`",
    );
}

#[test]
fn format_1_opens_and_several_processes_refresh_it_once() {
    let site = Site::start();
    let world = site.with_fixture();
    let calls = [(); 4].map(|()| Running::start(&mut world.command(&["call", CALL])));
    for done in calls.map(Running::finish) {
        assert_eq!(done.status, Some(0), "{done:?}");
    }
    assert_eq!(site.mock.all("POST /token").len(), 1);
    has(&world.read(STORED), "refresh-token-1");
}

#[test]
fn a_stored_sign_in_that_is_newer_or_damaged_is_refused_and_kept() {
    let site = Site::start();
    let world = site.with_fixture();
    let stored = world.read(STORED);
    for (text, words) in [
        (
            stored.replace("\"version\": 1", "\"version\": 2"),
            "a newer Tollgate",
        ),
        (
            stored.replace("true", "\"access-token-0\""),
            "it is damaged",
        ),
        (String::new(), "it is damaged"),
    ] {
        world.write(STORED, &text);
        let error = echo(&world)["error"].to_string();
        assert!(
            error.contains(words) && !error.contains("token-0"),
            "{error}"
        );
        assert_eq!(world.read(STORED), text);
    }
    world.write(STORED, format!("\u{feff}{}", stored.replace('\n', "\r\n")));
    assert_eq!(echo(&world)["ok"], true);
}

#[test]
fn signing_out_revokes_and_holds_for_a_running_process() {
    let (site, world) = Site::signed_in();
    let mut calls = Running::start(&mut world.command(&["--json", "call"]));
    assert_eq!(calls.ask(CALL)["ok"], true);
    has(&world.tollgate(&["logout", "n"]).stdout, "are revoked");
    let revoked = site.mock.all("POST /revoke");
    let revoked = Vec::from_iter(revoked.iter().map(|request| request.field("token")));
    assert_eq!(revoked, ["refresh-token-1", "access-token-1"]);
    assert!(files_with(&world, "token-1").is_empty());
    has(&calls.ask(CALL)["error"], "`tollgate login n`");
    has(&world.tollgate(&["logout", "n"]).stdout, "not signed in");
}

#[test]
fn a_given_client_is_not_registered_and_its_secret_goes_only_to_its_issuer() {
    let site = Site::start();
    let origin = &site.mock.origin;
    let settings = |issuer: &str| {
        let client = "client_id = 'mine', client_secret_env = 'S', scopes = ['a', 'b']";
        format!("oauth = {{ {client}, issuer = '{issuer}' }}")
    };
    let world = world(origin, &settings("https://other.invalid"));
    has(
        &sign_in(&world, &[("S", "secret")]).stderr,
        "not nodes.n.oauth.issuer",
    );
    world.configure(&config(origin, &settings(origin)));
    assert_eq!(sign_in(&world, &[("S", "secret")]).status, Some(0));
    let tokens = site.mock.all("POST /token");
    assert_eq!(
        (tokens.len(), site.mock.all("POST /register").len()),
        (1, 0)
    );
    assert_eq!(tokens[0].header("authorization"), "Basic bWluZTpzZWNyZXQ=");
    assert!(
        site.mock
            .seen()
            .iter()
            .any(|it| it.line.ends_with("scope=a+b"))
    );
}

#[test]
fn a_hostile_document_leads_no_code_or_token_to_another_origin() {
    let other = Mock::start(mcp);
    let elsewhere = format!("{}/x", other.origin);
    let redirect = response(&format!("307 Moved\r\nlocation: {elsewhere}"), "");
    for (line, change, words) in [
        (RESOURCE, json!({ "resource": elsewhere }), "is no part of"),
        (
            RESOURCE,
            json!({ "authorization_servers": ["file:///x"] }),
            "https://",
        ),
        (
            METADATA,
            json!({ "issuer": other.origin }),
            "the name of another",
        ),
        (
            METADATA,
            json!({ "authorization_endpoint": elsewhere }),
            "send the code to",
        ),
        (
            METADATA,
            json!({ "authorization_endpoint": "javascript:x" }),
            "https://",
        ),
        (
            METADATA,
            json!({ "code_challenge_methods_supported": ["plain"] }),
            "S256",
        ),
        (
            METADATA,
            json!({ "registration_endpoint": null }),
            "set client_id",
        ),
        ("POST /token", json!(redirect), "does not follow"),
        (
            "POST /token",
            json!({ "access_token": "a\r\nb: c" }),
            "no bearer token",
        ),
    ] {
        let site = Site::start();
        site.change(line, change);
        let world = world(&site.mock.origin, "");
        let done = sign_in(&world, &[]);
        assert_eq!(done.status, Some(1), "{done:?}");
        has(&done.stderr, words);
        assert!(!world.path(STORED).exists());
    }
    assert_eq!(other.seen().len(), 0);
}

#[test]
fn after_a_sign_in_no_document_and_no_new_url_moves_the_tokens() {
    let (site, world) = Site::signed_in();
    let other = Mock::start(mcp);
    site.change(METADATA, json!({ "token_endpoint": other.origin }));
    site.expire_tokens();
    assert_eq!(echo(&world)["ok"], true);
    assert_eq!(other.seen().len(), 0);

    world.configure(&config(&other.origin, ""));
    assert_eq!(echo(&world)["value"], "ran");
    assert_eq!(world.tollgate(&["logout", "n"]).status, Some(0));
    assert!(!format!("{:?}", other.seen()).contains("-token-"));
}
