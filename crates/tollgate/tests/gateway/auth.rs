use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::rig::{Daemon, GUESTS, Serve, eventually, world};
use crate::common::{World, finish};

const MODELS: &str = "/v1/models";

#[test]
fn every_route_but_health_and_the_page_needs_the_token() {
    let serve = Serve::start("");
    let gets = [
        "/v1/models",
        "/v1/models/tollgate",
        "/v1/events/a/b",
        "/v1/approvals",
        "/console/state",
    ];
    let posts = [
        "/v1/chat/completions",
        "/v1/events",
        "/v1/approvals/a",
        "/v1/stop",
        "/v1/resume",
        "/console/say",
        "/console/cancel",
        "/console/command",
    ];
    gets.iter().for_each(|path| {
        serve
            .nobody()
            .get(path)
            .is_refusal(401, "Authorization: Bearer")
    });
    posts.iter().for_each(|path| {
        serve
            .nobody()
            .post(path, json!({}))
            .is_refusal(401, "Authorization: Bearer")
    });
    let token = serve.world.read("state/gateway.token");
    serve
        .with(token.get(..token.len() - 2).unwrap())
        .get(MODELS)
        .is_refusal(401, "wrong");
    assert_eq!(
        serve.operator().get(MODELS).json()["data"][0]["id"],
        "tollgate"
    );
    assert_eq!(
        serve.nobody().get("/health").json(),
        json!({ "status": "ok" })
    );
    assert!(
        serve
            .nobody()
            .get("/")
            .head
            .contains("content-security-policy: default-src 'none'")
    );
    assert!(!serve.world.read("serve.log").contains(token.trim()));
}

#[test]
fn init_makes_a_private_token_that_no_tool_shows() {
    let world = World::new("");
    std::fs::remove_file(world.path("config.toml")).unwrap();
    assert_eq!(
        world.tollgate(&["--json", "init"]).json()["token_file"],
        json!(world.path("state/gateway.token"))
    );
    assert_eq!(
        world
            .path("state/gateway.token")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    world.write("ws/copy.txt", world.read("state/gateway.token"));
    assert_eq!(
        world.call("file_read", json!({ "path": "copy.txt" }))["value"],
        "[redacted]\n"
    );
}

#[test]
fn a_named_token_meets_layer_1_before_any_model_turn() {
    let serve = Serve::start(&format!("{GUESTS}\n[gateway.tokens.eve]"));
    let chat = json!({ "user": "ann", "messages": [{ "role": "user", "content": "hello" }] });
    serve
        .guest("eve")
        .post("/v1/chat/completions", chat)
        .is_refusal(403, "LAYER 1 BLOCK");
    serve
        .guest("eve")
        .post("/v1/stop", json!({}))
        .is_refusal(403, "access.allowed_users");
    serve
        .guest("ann")
        .post(
            "/v1/events",
            json!({ "text": "hello", "sender": "operator" }),
        )
        .is_refusal(400, "`sender`");
    assert_eq!(
        serve.guest("ann").get("/console/state").json()["you"],
        "gateway:ann"
    );
    assert!(
        serve.model.all().is_empty() && serve.world.read("serve.log").contains("\"eve\" is not in")
    );
}

#[test]
fn a_password_is_stored_with_argon2_and_replaces_the_token() {
    let serve = Serve::prepared("gateway.auth = 'password'", |world| {
        world.write("state/gateway.token", "an-earlier-token");
        assert!(
            world
                .tollgate(&["serve"])
                .stderr
                .contains("tollgate serve --set-password")
        );
        let set =
            |password| finish(&mut world.command(&["serve", "--set-password"]), password).status;
        assert_eq!(
            (set("short\n"), set("\u{feff}grüne Äpfel\r\n")),
            (Some(2), Some(0))
        );
    });
    assert!(
        serve
            .world
            .read("state/gateway.password")
            .starts_with("$argon2id$")
    );
    for wrong in ["an-earlier-token", "grüne Äpfel!"] {
        serve.with(wrong).get(MODELS).is_refusal(401, "wrong");
        assert_eq!(
            serve.with("grüne Äpfel").get("/console/state").json()["you"],
            "operator"
        );
    }
}

#[test]
fn the_first_release_s_password_file_still_opens() {
    let stored = "$argon2id$v=19$m=47104,t=1,p=1$vT5mQdDsq6jWuQQ35YNrsw$\
        0nBrTIm+UTb5OZOXjVwTw8L8PCM2nPAQ420z4V8GVls\n";
    let serve = Serve::prepared("gateway.auth = 'password'", |world| {
        world.write("state/gateway.password", stored)
    });
    assert_eq!(serve.with("a stored password").get(MODELS).status, 200);
}

#[test]
fn guessing_is_slowed_down_and_a_stale_token_locks_nobody_out() {
    let serve = Serve::start("");
    let statuses: Vec<u16> = (0..8)
        .map(|_| serve.with("stale").get(MODELS).status)
        .collect();
    assert_eq!(statuses, [401, 401, 401, 401, 401, 429, 429, 429]);
    assert_eq!(serve.operator().get(MODELS).status, 200);

    let guess = |n| {
        serve
            .with(&format!("guess-{n}"))
            .header("x-forwarded-for", &format!("10.0.0.{n}, 192.0.2.7"))
    };
    let slowed = (0..12)
        .map(|n| guess(n).get(MODELS))
        .find(|response| response.status == 429)
        .unwrap();
    assert!(slowed.head.contains("retry-after: "));
    assert_eq!(serve.operator().get(MODELS).status, 200);
}

#[test]
fn a_web_page_cannot_drive_a_gateway_with_no_auth() {
    let serve = Serve::start(
        "gateway.auth = 'none'\ngateway.allowed_hosts = ['Pi.local']\ngateway.allowed_origins = \
        ['https://chat.test']",
    );
    let client = serve.with("any key");
    let own = format!("http://{}", serve.daemon.address);
    for host in [
        "rebound.test",
        "localhost.rebound.test:80",
        "127.0.0.1.rebound.test",
        "rebound.test@localhost",
        "a.ts.net",
    ] {
        client
            .header("host", host)
            .post("/v1/stop", json!({}))
            .is_refusal(403, "gateway.allowed_hosts");
    }
    for origin in [
        "https://other.test",
        "null",
        "http://127.0.0.1:1",
        &format!("{own}.other.test"),
    ] {
        client
            .header("origin", origin)
            .post("/v1/stop", json!({}))
            .is_refusal(403, "gateway.allowed_origins");
    }
    assert_eq!(
        client.header("origin", &own).get("/console/state").json()["stopped"],
        false
    );
    client
        .header("host", "pi.local:8787")
        .get(MODELS)
        .is_refusal(403, r#"\"anonymous\" is not in access.allowed_users"#);
    let listed = client
        .header("origin", "https://chat.test")
        .header("access-control-request-headers", "authorization");
    let preflight = listed.send("OPTIONS /v1/chat/completions", "");
    assert!(
        preflight.status == 204 && preflight.head.contains("allow-origin: https://chat.test"),
        "{preflight:?}"
    );
    assert!(preflight.head.contains("allow-headers: authorization"));
}

#[test]
fn a_body_past_the_limit_is_refused_at_once() {
    let serve = Serve::start("gateway.max_body_bytes = 1000");
    let client = serve.operator();
    client
        .header("content-length", "1000000000")
        .send("POST /v1/events", "")
        .is_refusal(413, "gateway.max_body_bytes");
    client
        .send("POST /v1/events", &"x".repeat(3 << 20))
        .is_refusal(413, "gateway.max_body_bytes");
    let mut endless = std::io::Read::take(std::io::repeat(b' '), 100_000);
    let request = ureq::post(format!("http://{}/v1/events", serve.daemon.address))
        .config()
        .proxy(None)
        .build();
    let request = request.header(
        "authorization",
        format!("Bearer {}", serve.world.read("state/gateway.token").trim()),
    );
    assert!(matches!(
        request.send(ureq::SendBody::from_reader(&mut endless)),
        Err(ureq::Error::StatusCode(413))
    ));
}

#[test]
fn json_that_would_swell_in_memory_is_refused_on_every_route() {
    let serve = Serve::start("");
    let objects = vec![r#"{"a":0}"#; 100_000].join(",");
    let numbers = vec!["0"; 400_000].join(",");
    for path in [
        "/v1/chat/completions",
        "/v1/events",
        "/v1/approvals/a",
        "/console/say",
    ] {
        for list in [&objects, &numbers] {
            let body = format!(r#"{{"messages":[{{"role":"user","content":[{list}]}}]}}"#);
            serve
                .operator()
                .send(&format!("POST {path}"), &body)
                .is_refusal(413, "over the limit");
        }
    }
    assert_eq!(
        serve
            .operator()
            .post("/v1/events", json!({ "text": objects.get(..500_000) }))
            .status,
        202
    );
}

#[test]
fn settings_that_cannot_work_stop_start_up_and_name_the_fix() {
    for (config, words) in [
        (
            "gateway.token_env = 'ABSENT'",
            "$ABSENT (gateway.token_env)",
        ),
        ("gateway.token_env = 'SHORT'", "8 or more"),
        (
            "gateway.token_env = 'LONG'\ngateway.tokens.ann.token_env = 'LONG'",
            "the same token",
        ),
        ("[gateway.tokens.'../a']", "cannot name a token"),
        ("gateway.callback_url = 'example.org/hook'", "whole address"),
        ("gateway.allowed_hosts = ['http://pi']", "bare name"),
        ("gateway.enabled = false", "nothing to serve"),
        (
            "autonomy.approver_channel = 'slack'",
            "\"terminal\", \"console\" or \"telegram\"",
        ),
        (
            "autonomy.approver_channel = 'telegram'",
            "is not switched on",
        ),
        ("serve.approvers = [4242]", "\"telegram:4242\""),
    ] {
        let world = world("http://127.0.0.1:1", config);
        let done = finish(
            world
                .command(&["serve"])
                .envs([("SHORT", "abc"), ("LONG", "0123456789abcdef")]),
            "",
        );
        assert!(
            done.status == Some(2) && done.stderr.contains(words),
            "{config}: {done:?}"
        );
    }
    let open = World::new("[gateway]\nbind = '0.0.0.0:0'\nauth = 'none'").tollgate(&["serve"]);
    assert!(
        open.status == Some(2) && open.stderr.contains("danger_no_auth_on_network"),
        "{open:?}"
    );
}

#[test]
fn a_token_is_read_as_people_save_it_and_one_serve_owns_a_state_folder() {
    let world = world("http://127.0.0.1:1", "");
    world.write("state/gateway.token", "\u{feff}0123456789abcdef\r\n\r\n");
    let chmod = |mode| {
        std::fs::set_permissions(
            world.path("state/gateway.token"),
            PermissionsExt::from_mode(mode),
        )
    };
    chmod(0o644).unwrap();
    assert!(
        world
            .tollgate(&["serve"])
            .stderr
            .contains("other users can read")
    );
    chmod(0o600).unwrap();
    let serve = Serve {
        daemon: Daemon::start(&world, &mut world.command(&["serve"])),
        world,
        model: Default::default(),
    };
    assert_eq!(serve.with("0123456789abcdef").get(MODELS).status, 200);
    assert!(
        serve
            .world
            .tollgate(&["serve"])
            .stderr
            .contains("another `tollgate serve`")
    );
}

#[test]
fn a_wrong_method_path_or_query_gets_an_error_that_a_client_can_show() {
    let serve = Serve::start("");
    let client = serve.operator();
    let refusal = client.get("/v1/chat/completions");
    refusal.is_refusal(405, "does not take GET");
    assert!(refusal.head.contains("allow: POST"), "{refusal:?}");
    client
        .post("/v1/events?wait=soon", json!({ "text": "hello" }))
        .is_refusal(400, "wait");
    client
        .get("/v1/events/%ff/a")
        .is_refusal(400, "conversation");
}

#[test]
fn an_address_that_cannot_be_had_gives_the_status_that_the_unit_retries() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let done = World::new(&format!("gateway.bind = '{}'", taken.local_addr().unwrap()))
        .tollgate(&["serve"]);
    assert_eq!(done.status, Some(1));
    assert!(
        done.stderr.contains("gateway.bind") && done.stderr.contains("gateway.enabled = false"),
        "{done:?}"
    );
}

#[test]
fn guesses_lock_out_a_short_token_but_not_a_long_one() {
    let serve = Serve::prepared(GUESTS, |world| {
        world.write("state/gateway-ann.token", "short-token");
        std::fs::set_permissions(
            world.path("state/gateway-ann.token"),
            PermissionsExt::from_mode(0o600),
        )
        .unwrap();
    });
    let mut guesses = 0..;
    // The short one is refused before and after, so the lock-out was on in between.
    let long = eventually("a lock-out", || {
        serve.with(&format!("{:064}", guesses.next()?)).get(MODELS);
        let statuses = [serve.guest("ann"), serve.operator(), serve.guest("ann")]
            .map(|one| one.get(MODELS).status);
        if let [429, long, 429] = statuses {
            Some(long)
        } else {
            None
        }
    });
    assert_eq!(long, 200);
}

#[test]
fn doctor_reports_what_serve_would_refuse_and_makes_no_token() {
    for (config, fix) in [
        ("gateway.auth = 'password'", "--set-password"),
        (
            "gateway.tokens.ann.token_env = 'UNSET'",
            "gateway.tokens.ann.token_env",
        ),
        (
            "autonomy.approver_channel = 'telegram'",
            "is not switched on",
        ),
        (
            "autonomy.approver_channel = 'telegram'\n[telegram]",
            "has no approver",
        ),
        (
            "autonomy.approver_channel = 'console'\ngateway.enabled = false",
            "is not switched on",
        ),
    ] {
        let world = World::new(config);
        let done = world.tollgate(&["doctor"]);
        assert!(
            done.status == Some(1) && done.stdout.contains(fix),
            "{done:?}"
        );
        assert!(!world.path("state/gateway.token").exists());
    }
}
