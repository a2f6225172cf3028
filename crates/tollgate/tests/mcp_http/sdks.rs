//! The official SDKs, which `.ci/needs/mcp` installs, as servers and as clients.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;

use super::rig::{CALL, Running, echo, has, sign_in, world};
use crate::common::{World, wait_until};

#[derive(Debug, Clone, Copy)]
enum Sdk {
    Python1,
    Python2,
    TypeScript,
}

const SDKS: [Sdk; 3] = [Sdk::Python1, Sdk::Python2, Sdk::TypeScript];

impl Sdk {
    /// Runs the script for this SDK's language.
    fn command(self, python: &str, javascript: &str) -> Command {
        let installed = |name| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/ci");
            let path = folder.join(name);
            assert!(path.exists(), "{path:?} is missing; run .ci/needs/mcp");
            path
        };
        let mut command = match self {
            Self::Python1 => Command::new(installed("mcp-python-1/bin/python")),
            Self::Python2 => Command::new(installed("mcp-python-2/bin/python")),
            Self::TypeScript => Command::new("node"),
        };
        match self {
            Self::TypeScript => command.args(["--input-type=module", "-e", javascript]),
            _ => command.args(["-c", python]),
        };
        command.current_dir(installed("mcp-node")).env_clear();
        command.env("PATH", std::env::var("PATH").unwrap());
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        command
    }

    /// A running server, and its origin.
    fn server(self, mode: &str, port: &str) -> (Running, String) {
        let mut command = self.command(include_str!("server.py"), include_str!("server.mjs"));
        let mut server = Running::start(command.args([mode, port]));
        let origin = server.line();
        assert!(origin.starts_with("http://"), "{self:?} did not start");
        (server, origin)
    }
}

#[test]
#[ignore = "needs the MCP SDKs: .ci/needs/mcp"]
fn each_server_answers_with_events_and_after_a_restart_with_json() {
    for sdk in SDKS {
        let (server, origin) = sdk.server("events", "0");
        let world = world(&origin, "");
        let mut calls = Running::start(&mut world.command(&["--json", "call"]));
        let reply = calls.ask(CALL);
        assert_eq!(reply["value"], "ran", "{sdk:?}: {reply}");
        let picture = calls.ask(r#"{"tool":"n__picture","args":{}}"#);
        has(&picture["value"], "[PNG image, 1x1 pixels");

        drop(server);
        let _again = sdk.server("json", origin.rsplit(':').next().unwrap());
        let reply = calls.ask(CALL);
        assert_eq!(reply["value"], "ran", "{sdk:?}: {reply}");
    }
}

#[test]
#[ignore = "needs the MCP SDKs: .ci/needs/mcp"]
fn each_authorization_server_signs_in_refreshes_and_revokes() {
    for sdk in SDKS {
        let (_server, origin) = sdk.server("oauth", "0");
        let world = world(&origin, "");
        has(&echo(&world)["error"], "`tollgate login n`");
        let done = sign_in(&world, &[]);
        assert_eq!(done.status, Some(0), "{sdk:?}: {done:?}");

        let first = world.read("state/logins/n.json");
        assert_eq!(world.call("n__spare", json!({}))["value"], "expired");
        assert_eq!(echo(&world)["value"], "ran", "{sdk:?}");
        let refreshed = world.read("state/logins/n.json");
        assert_ne!(first, refreshed);

        has(&world.tollgate(&["logout", "n"]).stdout, "are revoked");
        world.write("state/logins/n.json", refreshed);
        has(&echo(&world)["error"], "its sign-in has ended");
    }
}

#[test]
#[ignore = "needs the MCP SDKs: .ci/needs/mcp"]
fn each_client_gets_images_progress_forms_and_list_changes_on_both_transports() {
    // Each client has the next SDK's server behind Tollgate.
    for (client, node) in SDKS.into_iter().zip(SDKS.into_iter().cycle().skip(1)) {
        for over_http in [false, true] {
            let (_node, origin) = node.server("events", "0");
            let world = world(&origin, SERVED);
            let mut command = client.command(include_str!("client.py"), include_str!("client.mjs"));
            let _serve = over_http.then(|| serve(&world, &mut command));
            if !over_http {
                command.arg(env!("CARGO_BIN_EXE_tollgate"));
            }
            let tollgate = world.command(&[]);
            let own = tollgate.get_envs().filter(|(name, _)| *name != "PATH");
            command.envs(own.filter_map(|(name, value)| Some((name, value?))));
            let done = Running::start(command.env("WORKSPACE", world.path("ws"))).finish();
            assert_eq!(done.status, Some(0), "{client:?}, {over_http}: {done:?}");
            assert_eq!(world.read("ws/b.txt"), "new");
            assert_eq!(
                done.stdout == "2026-07-28\n",
                matches!(client, Sdk::Python2)
            );
        }
    }
}

/// The model is never asked. The guard would ask about a path that only a host has named.
const SERVED: &str = "always_allow = ['count']\n[gateway]\nbind = '127.0.0.1:0'\n\
    [provider]\nbase_url = 'http://model.invalid/v1'\nmodel = 'm'";

/// Starts the gateway, and gives `client` its URL and its token.
fn serve(world: &World, client: &mut Command) -> Running {
    let log = std::fs::File::create(world.path("serve.log")).unwrap();
    let serve = Running::start(world.command(&["serve"]).stderr(log));
    let address = || {
        let log = world.read("serve.log");
        Some(
            log.split_once("at http://")?
                .1
                .split_once(' ')?
                .0
                .to_owned(),
        )
    };
    wait_until("the gateway listens", || address().is_some());
    client.arg(format!("http://{}/mcp", address().unwrap()));
    client.env("TOKEN", world.read("state/gateway.token").trim());
    serve
}
