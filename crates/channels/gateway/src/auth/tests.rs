//! `truth-table.csv` is the whole truth table of the TLA+ model of gateway auth, as TLC computed
//! it.

use std::net::SocketAddr;

use axum::http::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::*;
use crate::settings::reachable;

const PROXY: [(&str, &str); 2] = [
    ("x-forwarded-for", "100.64.0.7"),
    ("x-forwarded-host", "pi.tail.ts.net"),
];
const USER: (&str, &str) = ("tailscale-user-login", "ann@example.org");

fn rows() -> Vec<(SocketAddr, Facts, bool)> {
    let row = |line: &str| {
        let cells: Vec<&str> = line.split(',').collect();
        let flags: Vec<bool> = cells[2..]
            .iter()
            .map(|cell| cell.parse().unwrap())
            .collect();
        let [
            allow_tailscale,
            local_direct,
            has_user,
            has_proxy_headers,
            has_credential,
            authorized,
        ] = flags.try_into().unwrap();
        let bind = if cells[0] == "loopback" {
            "127.0.0.1:1"
        } else {
            "0.0.0.0:1"
        };
        let mode = Mode::deserialize(json!(cells[1])).unwrap();
        let facts = Facts {
            mode,
            allow_tailscale,
            local_direct,
            has_user,
            has_proxy_headers,
            has_credential,
        };
        (bind.parse().unwrap(), facts, authorized)
    };
    include_str!("truth-table.csv")
        .lines()
        .skip(1)
        .map(row)
        .collect()
}

/// Who a request is from, where `secret` is the operator's credential.
fn identify(settings: &Settings, peer: &str, headers: &[(&str, &str)]) -> Option<String> {
    let tokens = vec![(digest("secret"), Sender::operator(CHANNEL))];

    let auth = Arc::new(Auth {
        tokens,
        password: None,
        verified: OnceLock::new(),
        hashing: Arc::default(),
        throttle: Mutex::default(),
    });
    let all = [("host", "localhost:8787")].iter().chain(headers);
    let headers: HeaderMap = all
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    let caller = Caller {
        settings,
        peer: peer.parse().unwrap(),
        headers: &headers,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    runtime
        .block_on(auth.identify(&caller))
        .ok()
        .map(|(sender, _)| sender.identity())
}

fn settings(settings: Value) -> Settings {
    Settings::deserialize(settings).unwrap()
}

#[test]
fn the_decision_matches_every_row_of_the_model() {
    let rows = rows();
    assert_eq!(rows.len(), 192);
    for (number, (bind, request, authorized)) in rows.into_iter().enumerate() {
        assert_eq!(
            reachable(bind) && authorize(&request),
            authorized,
            "line {}",
            number + 2
        );
    }
}

#[test]
fn real_headers_give_the_same_rows() {
    // No request is both direct and relayed.
    let possible =
        |facts: &Facts| !(facts.local_direct && (facts.has_user || facts.has_proxy_headers));
    for (number, (bind, facts, authorized)) in rows()
        .into_iter()
        .enumerate()
        .filter(|(_, row)| possible(&row.1))
    {
        let mut settings = settings(json!({ "trusted_proxies": ["192.0.2.1"] }));
        settings.auth = facts.mode;
        settings.allow_tailscale = facts.allow_tailscale;
        let mut headers = vec![(
            "authorization",
            if facts.has_credential {
                "Bearer secret"
            } else {
                "Bearer other"
            },
        )];
        headers.extend(facts.has_user.then_some(USER));
        headers.extend(PROXY.iter().filter(|_| facts.has_proxy_headers));
        let sender = identify(
            &settings,
            if facts.local_direct {
                "127.0.0.1"
            } else {
                "192.0.2.1"
            },
            &headers,
        );
        assert_eq!(
            reachable(bind) && sender.is_some(),
            authorized,
            "line {}",
            number + 2
        );
    }
}

#[test]
fn tailscale_headers_count_only_whole_and_from_a_trusted_proxy() {
    let tailscale = settings(json!({ "auth": "none", "allow_tailscale": true }));
    let all = [PROXY.as_slice(), &[USER]].concat();
    assert_eq!(
        identify(&tailscale, "127.0.0.1", &all).unwrap(),
        "tailscale:ann@example.org"
    );
    assert_eq!(identify(&tailscale, "192.0.2.9", &all), None);
    for missing in 0..all.len() {
        let mut fewer = all.clone();
        fewer.remove(missing);
        assert_eq!(identify(&tailscale, "127.0.0.1", &fewer), None, "{fewer:?}");
    }
    assert_eq!(
        identify(&tailscale, "127.0.0.1", &[all.as_slice(), &[USER]].concat()),
        None
    );
    let elsewhere = settings(
        json!({ "auth": "none", "allow_tailscale": true, "trusted_proxies": ["192.0.2.1"] }),
    );
    assert_eq!(identify(&elsewhere, "127.0.0.1", &all), None);
}

#[test]
fn with_no_auth_only_a_direct_local_caller_is_the_operator() {
    let open = settings(json!({ "auth": "none" }));
    assert_eq!(identify(&open, "::1", &[]).unwrap(), "operator");
    assert_eq!(
        identify(&open, "192.0.2.9", &[]).unwrap(),
        "gateway:anonymous"
    );
    for header in [
        PROXY[0],
        USER,
        ("forwarded", "for=192.0.2.9"),
        ("x-real-ip", "192.0.2.9"),
        ("via", "1.1 edge"),
    ] {
        assert_eq!(
            identify(&open, "127.0.0.1", &[header]).unwrap(),
            "gateway:anonymous"
        );
    }
}

#[test]
fn an_open_bind_with_no_auth_must_be_asked_for_by_name() {
    for bind in ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"] {
        let refusal = settings(json!({ "bind": bind, "auth": "none", "allow_tailscale": true }))
            .check()
            .unwrap_err();
        assert!(
            refusal
                .to_string()
                .contains("gateway.danger_no_auth_on_network")
        );
        assert!(
            settings(json!({ "bind": bind, "auth": "none", "danger_no_auth_on_network": true }))
                .check()
                .is_ok()
        );
    }
    for bind in ["localhost:1", "127.0.0.2:1", "[::1]:1"] {
        assert!(
            settings(json!({ "bind": bind, "auth": "none" }))
                .check()
                .is_ok()
        );
    }
}
