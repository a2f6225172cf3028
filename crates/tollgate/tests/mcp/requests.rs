//! `http_request` and credentials, against servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::approvals::{answer, choose};
use super::host::{Host, has};
use crate::common::{Done, World, finish};

const TOKEN: &str = "Qz7/Lw2+Xv9Kp4Rt8Ym3=";
/// Found in the token however it is escaped.
const TOKEN_PART: &str = "Xv9Kp4Rt8Ym3";

/// A server that keeps each request whole.
struct Site {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// `reply` gives what follows `HTTP/1.1 `. If that is empty, the server hangs up.
    fn new(reply: impl Fn(&str) -> String + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&requests);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                log.lock().unwrap().push(request.clone());
                let reply = reply(&request);
                if !reply.is_empty() {
                    _ = write!(stream, "HTTP/1.1 {reply}");
                }
            }
        });
        Self { address, requests }
    }

    fn fixed(head: &str, body: &str) -> Self {
        let reply = format!("{head}\r\nconnection: close\r\n\r\n{body}");
        Self::new(move |_| reply.clone())
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    fn seen(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn post(&self, world: &World) -> Value {
        let args = json!({ "method": "POST", "url": self.url("/"), "body": "x" });
        call(world, "http_request", args)
    }

    fn get(&self, world: &World) -> Value {
        call(world, "http_get", json!({ "url": self.url("/") }))
    }
}

fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap() > 0 {}
    let length = header(&request, "content-length").map_or(0, |it| it.parse().unwrap());
    reader.take(length).read_to_string(&mut request).unwrap();
    request
}

fn header<'a>(request: &'a str, name: &str) -> Option<&'a str> {
    let mut lines = request.lines();
    lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
}

/// Loopback is allowed, nothing asks, and `more` goes on the `[http]` section.
fn world(more: &str) -> World {
    World::new(&format!(
        "[autonomy]\nlevel = 'full'\n[http]\nallowed_private = ['127.0.0.1']\n{more}"
    ))
}

fn credential(site: &Site) -> String {
    let origin = site.url("");
    format!("[http.credentials.home]\norigin = '{origin}'\ntoken_env = 'HOME_TOKEN'\n")
}

fn with_token(world: &World, args: &[&str]) -> Done {
    finish(world.command(args).env("HOME_TOKEN", TOKEN), "")
}

fn call(world: &World, tool: &str, args: Value) -> Value {
    let call = json!({ "tool": tool, "args": args }).to_string();
    with_token(world, &["--json", "call", &call]).json()
}

#[test]
fn each_method_sends_its_body_and_headers() {
    let site = Site::fixed("200 OK", "done");
    let world = world("");
    let text = Some("text/plain; charset=utf-8");
    let json = Some("application/json");
    for (method, body, sent, kind) in [
        ("POST", json!({ "a": [1] }), r#"{"a":[1]}"#, json),
        ("POST", json!(r#"{ "a": 1 }"#), r#"{ "a": 1 }"#, json),
        ("put", json!("größe\r\n"), "größe\r\n", text),
        ("PATCH", json!([1]), "[1]", json),
        ("POST", Value::Null, "", None),
        ("DELETE", Value::Null, "", None),
        ("DELETE", json!("why"), "why", text),
    ] {
        let args = json!({ "method": method, "url": site.url("/a?b"), "body": body,
            "headers": { "X-Count": 2 } });
        let reply = call(&world, "http_request", args);
        assert_eq!(reply["value"], "done", "{reply}");
        assert_eq!(reply["http_status"], 200);
        let request = site.seen().pop().unwrap();
        assert!(request.starts_with(&format!("{} /a?b ", method.to_uppercase())));
        assert!(request.ends_with(&format!("\r\n\r\n{sent}")), "{request}");
        assert_eq!(header(&request, "content-type"), kind);
        assert_eq!(header(&request, "x-count"), Some("2"));
    }
}

#[test]
fn a_bad_request_is_not_sent() {
    let site = Site::fixed("200 OK", "");
    let key = "header = 'X-Api-Key'";
    let world = world(&format!("max_body_bytes = 9\n{}{key}", credential(&site)));
    let many: Value = (0..33).map(|n| (format!("h{n}"), "")).collect();
    for (field, value, words) in [
        ("method", json!("GET"), "call http_get"),
        ("method", json!("TRACE"), "must be POST"),
        ("method", json!("POST / HTTP/1.1\r\n"), "must be POST"),
        ("url", json!("file:///a"), "bad URL"),
        ("body", json!("ten bytes!"), "http.max_body_bytes"),
        ("headers", json!({ "a": "b\r\nc: d" }), "printable"),
        ("headers", json!({ "a: b\r\nc": "d" }), "no valid name"),
        ("headers", json!({ "A": "1", "a": "2" }), "twice"),
        ("headers", json!({ "HOST": "other.test" }), "cannot be set"),
        ("headers", json!({ "Content-Length": 1 }), "cannot be set"),
        ("headers", json!({ "Transfer_Encoding": "" }), "cannot be"),
        ("headers", json!({ "x_api_key": "a" }), "credential home"),
        ("headers", json!({ "Authorization": "" }), "credential home"),
        ("headers", many, "over the limit"),
    ] {
        let mut args = json!({ "method": "POST", "url": site.url("/") });
        args[field] = value;
        has(&world.call("http_request", args)["error"], words);
    }
    assert_eq!(site.seen().len(), 0);
}

#[test]
fn it_is_a_change_under_the_rules_for_hosts() {
    let world = World::new("");
    for (level, url, rule) in [
        ("readonly", "https://listed.test", "autonomy.readonly"),
        ("supervised", "https://listed.test", "autonomy.medium_risk"),
        ("auto", "https://listed.test", "autonomy.medium_risk"),
        ("full", "https://other.test", "http.unlisted_domain"),
        ("full", "http://10.0.0.1", "http.private_address"),
    ] {
        world.configure(&format!(
            "[autonomy]\nlevel = '{level}'\n[http]\nallowed_domains = ['listed.test']"
        ));
        let checked = world.check("http_request", json!({ "method": "PUT", "url": url }));
        has(&checked["rule"], rule);
    }
}

#[test]
fn the_question_shows_the_whole_request_but_for_the_token() {
    let site = Site::fixed("200 OK", "");
    let world = World::new(&format!(
        "[http]\nallowed_private = ['127.0.0.1']\n{}",
        credential(&site)
    ));
    let mut host = Host::start(&world, json!({ "elicitation": {} }));
    let body = format!("{}end", "word ".repeat(2000));
    let args = json!({ "method": "PUT", "url": site.url("/a"), "body": body,
        "headers": { "If-Match": "7" } });
    let (question, result) = answer(&mut host, "http_request", args, choose("no"));
    let first = format!("PUT {}", site.url("/a"));
    for words in [&first, "if-match: 7", "[the credential home]", &body] {
        has(&question, words);
    }
    has(&result, "denied");
    assert_eq!(site.seen().len(), 0);
}

#[test]
fn a_reply_is_reported_as_it_was_and_nothing_is_sent_twice() {
    let elsewhere = Site::fixed("200 OK", "");
    let moved = |status| format!("{status}\r\nlocation: {}", elsewhere.url("/new"));
    let world = world("max_output_bytes = 5000");
    let long = "x".repeat(6000);
    for (head, body, ok, words) in [
        ("204 No Content".into(), "", true, "[HTTP 204 No Content]"),
        ("200 OK".into(), long.as_str(), true, "1000 bytes left out"),
        ("200 OK".into(), "\0", true, "not text"),
        ("200 OK\r\ncontent-length: 9".into(), "a", true, "left out"),
        ("422 Bad".into(), "no such light", false, "no such light"),
        ("503 Busy\r\nretry-after: 0".into(), "", false, "HTTP 503"),
        (moved("303 See Other"), "", true, "/new"),
        (moved("302 Found"), "", false, "not redirected"),
        (moved("307 Moved"), "", false, "/new"),
    ] {
        let site = Site::fixed(&head, body);
        let reply = site.post(&world);
        assert_eq!(reply["ok"], ok, "{reply}");
        has(&reply, words);
        assert_eq!(site.seen().len(), 1);
    }
    assert_eq!(elsewhere.seen().len(), 0);

    let silent = Site::new(|_| String::new());
    has(&silent.post(&world)["error"], "may have been carried out");
    assert_eq!(silent.seen().len(), 1);
}

#[test]
fn a_credential_goes_to_its_own_origin_only() {
    let [own, other] = [(); 2].map(|()| Site::fixed("200 OK", "fine"));
    let basic = "Basic YW5uOlF6Ny9MdzIrWHY5S3A0UnQ4WW0zPQ==";
    for (setting, name, value) in [
        ("", "authorization", format!("Bearer {TOKEN}")),
        ("user = 'ann'", "authorization", basic.into()),
        ("header = 'X-Api-Key'", "x-api-key", TOKEN.into()),
    ] {
        let world = world(&(credential(&own) + setting));
        for send in [Site::get, Site::post] {
            assert_eq!(send(&own, &world)["value"], "fine");
            assert_eq!(header(&own.seen().pop().unwrap(), name), Some(&*value));
            assert_eq!(send(&other, &world)["value"], "fine");
            assert_eq!(header(&other.seen().pop().unwrap(), name), None);
        }
    }
}

#[test]
fn a_credential_crosses_no_redirect() {
    let redirect = |to: &str| Site::fixed(&format!("302 Found\r\nlocation: {to}"), "");
    let other = Site::fixed("200 OK", "fine");
    let away = redirect(&other.url("/"));
    has(&away.get(&world(&credential(&away)))["value"], "fine");
    assert_eq!(header(&other.seen()[0], "authorization"), None);

    let reply = away.get(&world(&credential(&other)));
    has(&reply["error"], "no credential is sent after a redirect");
    let leaky = redirect(&other.url("/?t=Qz7%2fLw2%2bXv9Kp4Rt8Ym3%3d"));
    let reply = leaky.get(&world(&credential(&leaky)));
    has(&reply["error"], "holds a credential");
    assert_eq!(other.seen().len(), 1);
}

#[test]
fn an_echoed_credential_reaches_neither_the_caller_nor_the_log() {
    for (status, setting) in [("200 OK", ""), ("401 No", ""), ("200 OK", "user = 'ann'")] {
        let site = Site::new(move |request| {
            let sent = header(request, "authorization").unwrap();
            let in_json = sent.replace('/', "\\/");
            let in_url = sent.replace('/', "%2F").replace('+', "%2B");
            let in_url = in_url.replace('=', "%3D");
            format!(
                "{status}\r\nlocation: /{sent}\r\nconnection: close\r\n\r\n\
                 {sent} {in_json} {in_url} {TOKEN}"
            )
        });
        let world = world(&(credential(&site) + setting));
        let replies = json!([site.get(&world), site.post(&world)]);
        has(&replies, "[redacted]");
        let all = replies.to_string() + &world.read("state/audit.jsonl");
        assert!(!all.contains(TOKEN_PART), "{all}");
        assert!(!all.contains("WHY5S3A0UnQ4"), "{all}");
    }
    let site = Site::fixed("200 OK", "");
    let world = world(&credential(&site));
    world.write("ws/notes.txt", TOKEN);
    let read = call(&world, "file_read", json!({ "path": "notes.txt" }));
    assert_eq!(read["value"], "[redacted]");
}

#[test]
fn a_credential_that_cannot_be_used_says_why() {
    let site = Site::fixed("200 OK", "");
    let world = world(&credential(&site));
    let get = json!({ "tool": "http_get", "args": { "url": site.url("/") } }).to_string();
    for (token, words) in [
        (" ", "is not set"),
        ("short", "under 8 bytes"),
        ("two\r\nlines: here", "a character"),
    ] {
        for args in [&["--json", "call", &get][..], &["doctor"]] {
            let done = finish(world.command(args).env("HOME_TOKEN", token), "");
            assert!(done.stdout.contains(words), "{done:?}");
        }
    }
    assert_eq!(site.seen().len(), 0);

    for (section, words) in [
        ("origin = 'a.test', token_env = 'T'", "origin must"),
        ("origin = 'https://*.test', token_env = 'T'", "origin must"),
        ("origin = 'https://a.test/b', token_env = 'T'", "no path"),
        ("origin = 'https://a.test', token_env = 'a.b'", "variable"),
        (
            "origin = 'https://a.test', token_env = 'T', header = 'Host'",
            "header must",
        ),
    ] {
        world.configure(&format!("[http.credentials]\nhome = {{ {section} }}"));
        let done = world.tollgate(&["call", &get]);
        assert!(done.stderr.contains(words), "{done:?}");
        assert_eq!(done.status, Some(2));
    }
}

/// The config and the calls are the manual's own.
#[test]
fn the_home_assistant_example_turns_on_a_light() {
    let is_on = Mutex::new(false);
    let site = Site::new(move |request| {
        if header(request, "authorization") != Some(&format!("Bearer {TOKEN}")) {
            return "401 Unauthorized\r\ncontent-length: 0\r\n\r\n".into();
        }
        let mut is_on = is_on.lock().unwrap();
        *is_on |= request.starts_with("POST /api/services/light/turn_on ")
            && header(request, "content-type") == Some("application/json")
            && request.ends_with(r#"{"entity_id":"light.porch"}"#);
        let state = json!({ "state": if *is_on { "on" } else { "off" } });
        format!("200 OK\r\nconnection: close\r\n\r\n{state}")
    });
    let manual = include_str!("../../../../docs/http.md")
        .replace("homeassistant.local:8123", &site.address)
        .replace("HASS_TOKEN", "HOME_TOKEN");
    let (_, example) = manual.split_once("## Home Assistant").unwrap();
    let blocks: Vec<&str> = example.split("```").collect();
    let world = World::new(blocks[1].strip_prefix("toml").unwrap());
    let calls: Vec<&str> = blocks[3].split('\'').skip(1).step_by(2).collect();
    let [turn_on, read] = calls[..] else {
        panic!("{calls:?}")
    };
    let run = |call| with_token(&world, &["--autonomy", "full", "call", call]).stdout;
    assert!(run(read).contains(r#""off""#));
    run(turn_on);
    assert!(run(read).contains(r#""on""#));
}
