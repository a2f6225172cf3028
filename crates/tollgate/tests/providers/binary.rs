//! Through the binary, with real tools.

use super::mock::*;
use crate::common::{World, finish};

#[test]
fn streams_recorded_from_real_servers_read_a_real_file() {
    for name in [
        "llama-server-openai",
        "ollama-openai",
        "llama-server-anthropic",
        "ollama-anthropic",
    ] {
        let path = format!(
            "{}/tests/fixtures/wire/{name}.sse",
            env!("CARGO_MANIFEST_DIR")
        );
        let stream = std::fs::read_to_string(path).unwrap();
        let kind = name.rsplit('-').next().unwrap();
        let done = concat!(
            r#"{"choices":[{"message":{"content":"Done."}}],"#,
            r#""content":[{"type":"text","text":"Done."}]}"#
        );
        let server = Server::new(&[
            http(200, "", stream),
            refusal(429, "wait"),
            http(200, "", done),
        ]);
        let world = World::new("");
        world.write("ws/notes.txt", "The number is 4711.");
        let report = world
            .tollgate(&[
                "--json",
                "run",
                "--provider",
                kind,
                "--base-url",
                &server.url,
                "--model",
                "m",
                "Go.",
            ])
            .json();
        assert_eq!(
            (report["calls"].as_array().unwrap().len(), &report["answer"]),
            (1, &"Done.".into()),
            "{report}"
        );
        assert!(
            server
                .messages(2)
                .to_string()
                .contains("The number is 4711."),
            "{name}"
        );
    }
}

#[test]
fn a_proxy_is_used_for_other_hosts_but_not_for_loopback() {
    let proxy = Server::new(&[http(403, "", "")]);
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    let run = |url: &str, variable: &str, proxy: &str| {
        finish(
            world
                .command(&["run", "--base-url", url, "--model", "m", "Go."])
                .env(variable, proxy),
            "",
        )
    };
    for variable in ["ALL_PROXY", "http_proxy"] {
        assert_eq!(run(&server.url, variable, &proxy.url).status, Some(0));
    }
    assert!(proxy.seen().is_empty());
    let refused = run("https://model.invalid", "HTTPS_PROXY", &proxy.url);
    assert!(
        proxy.seen()[0]
            .head
            .starts_with("CONNECT model.invalid:443 ")
    );
    assert!(
        format!("{refused:?}").contains("through the proxy"),
        "{refused:?}"
    );
    assert!(
        run("https://model.invalid", "ALL_PROXY", "socks5://127.0.0.1:1")
            .stderr
            .contains("ALL_PROXY must be")
    );
}

#[test]
fn a_key_that_cannot_be_a_header_is_refused_unquoted() {
    let server = Server::new(&[says("Hello.")]);
    let world = World::new("");
    let mut command = world.command(&["run", "--base-url", &server.url, "--model", "m", "Go."]);
    let done = finish(
        command.env("OPENAI_API_KEY", format!("{KEY}\r\nx-extra: 1")),
        "",
    );
    assert!(
        done.stderr.contains("line break") && !done.stderr.contains(KEY),
        "{done:?}"
    );
    assert!(server.seen().is_empty());
}

#[test]
fn the_first_request_leaves_a_small_model_room() {
    for kind in ["openai", "openai-responses", "anthropic"] {
        let server = Server::new(&[refusal(400, "no")]);
        let world = World::new("");
        world.tollgate(&[
            "run",
            "--provider",
            kind,
            "--base-url",
            &server.url,
            "--model",
            "m",
            "Go.",
        ]);
        let request = server.seen()[0].body.to_string();
        assert!(
            request.contains("shell_exec") && request.len() < 7_000,
            "{} bytes",
            request.len()
        );
    }
}

#[test]
fn standing_instructions_are_in_every_request_and_out_of_reach() {
    let server = Server::new(&[says("Hallo.")]);
    let world =
        World::new("[agent]\ninstructions_file = 'ws/rules.txt'\n[autonomy]\nlevel = 'full'");
    let run = |flag| {
        world.tollgate(&[
            "run",
            flag,
            "--base-url",
            &server.url,
            "--model",
            "m",
            "Go.",
        ])
    };
    let missing = run("--json");
    assert!(
        missing.status == Some(2) && missing.stderr.contains("agent.instructions_file"),
        "{missing:?}"
    );

    world.write("ws/rules.txt", "\u{feff}Answer in German.\r\nBe brief.\r\n");
    for (request, flag) in ["--json", "--continue"].into_iter().enumerate() {
        run(flag);
        let system = server.messages(request)[0]["content"].clone();
        assert!(
            system
                .as_str()
                .unwrap()
                .contains(":\nAnswer in German.\nBe brief."),
            "{system}"
        );
    }
    let write = world.check(
        "file_write",
        serde_json::json!({ "path": "rules.txt", "content": "" }),
    );
    assert_eq!(write["layer"], 3);
}
