//! The headers that `tailscale serve` sends, as its source sets them.

use serde_json::json;

use super::rig::{Client, Serve};

const STATE: &str = "/console/state";
const FULL_NAME: &str = "pi.tail.ts.net";

/// It passes `Host` on unchanged, and names the protocol only for HTTPS.
fn proxied(client: &Client, scheme: &str, host: &str) -> Client {
    let client = client
        .header("host", host)
        .header("origin", &format!("{scheme}://{host}"));
    let client = client
        .header("x-forwarded-host", host)
        .header("x-forwarded-for", "100.64.0.7");
    if scheme == "https" {
        client.header("x-forwarded-proto", scheme)
    } else {
        client
    }
}

fn as_user(client: &Client, login: &str) -> Client {
    client.header("tailscale-user-login", login)
}

#[test]
fn the_token_works_under_the_full_name_with_no_setting() {
    let serve = Serve::start("");
    for (scheme, host) in [
        ("https", FULL_NAME),
        ("http", FULL_NAME),
        ("http", "pi.tail.ts.net:8080"),
    ] {
        assert_eq!(
            proxied(&serve.operator(), scheme, host).get(STATE).json()["you"],
            "operator"
        );
        let ann = as_user(&proxied(&serve.nobody(), scheme, host), "ann@example.org");
        assert_eq!(ann.get("/").status, 200);
        ann.get(STATE).is_refusal(401, "Authorization: Bearer");
    }
    proxied(&serve.operator(), "http", "pi")
        .get(STATE)
        .is_refusal(403, "gateway.allow_tailscale");
}

#[test]
fn the_bare_name_works_with_allow_tailscale_and_no_other_site_does() {
    let serve = Serve::start("gateway.allow_tailscale = true");
    assert_eq!(
        proxied(&serve.operator(), "http", "pi").get(STATE).json()["you"],
        "operator"
    );
    proxied(&serve.operator(), "http", "rebound.test")
        .get(STATE)
        .is_refusal(403, "gateway.allowed_hosts");
    serve
        .operator()
        .header("host", "pi")
        .get(STATE)
        .is_refusal(403, "gateway.allowed_hosts");
}

#[test]
fn with_no_auth_a_tailscale_user_is_a_sender_whose_headers_are_no_credential() {
    let serve = Serve::start(
        "gateway.auth = 'none'\ngateway.allow_tailscale = true\naccess.allowed_users = \
        ['tailscale:ann@example.org']
        serve.approvers = ['tailscale:ann@example.org']",
    );
    for scheme in ["https", "http"] {
        let proxied = proxied(&serve.nobody(), scheme, FULL_NAME);
        proxied.get(STATE).is_refusal(401, "tailscale serve");
        as_user(&proxied, "eve@example.org")
            .get(STATE)
            .is_refusal(403, "LAYER 1");
        let ann = as_user(&proxied, "ann@example.org");
        assert_eq!(ann.get(STATE).json()["you"], "tailscale:ann@example.org");
        ann.post("/v1/resume", json!({}))
            .is_refusal(403, "need a token");
        ann.post("/v1/approvals/a", json!({ "answer": "once" }))
            .is_refusal(403, "need a token");
    }
    let bare = as_user(&proxied(&serve.nobody(), "http", "pi"), "ann@example.org");
    bare.get(STATE).is_refusal(403, "gateway.allowed_hosts");
}
