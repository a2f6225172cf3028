//! What the sandbox opens to a node.

use std::io::Write;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::host::has;
use crate::common::{Done, World, finish};

/// For each way of confining that needs nothing installed, a node that runs shell lines.
fn worlds(arguments: &str, settings: &str) -> [World; 2] {
    ["auto", "landlock"].map(|backend| {
        let world = World::new(&format!(
            "sandbox.backend = '{backend}'\nsandbox.read_paths = ['@ROOT@/for-commands']\n\
             autonomy.level = 'full'\n[nodes.n]\ncommand = ['sh', 'node.sh', {arguments}]\n\
             allow_commands = ['run']\n{settings}"
        ));
        world.write("node.sh", include_str!("shell_node.sh"));
        for name in ["home/diary", "for-commands/file", "data/file", "out/file"] {
            world.write(name, name);
        }
        world
    })
}

fn run(world: &World, line: &str) -> Value {
    world.call("n__run", json!({ "line": line }))
}

#[track_caller]
fn is_refused(world: &World, line: &str) {
    let reply = run(world, line);
    has(&reply["error"], "the node n reports");
    has(&reply["error"], "nodes.n.sandbox = false");
}

#[test]
fn by_default_a_node_has_only_its_own_home() {
    for world in worlds("", "") {
        assert_eq!(run(&world, "echo kept > ~/file")["ok"], true);
        assert_eq!(run(&world, "cat ~/file")["value"], "kept");
        for path in ["home/diary", "for-commands/file", "ws/a.txt", "config.toml"] {
            is_refused(&world, &format!("cat @ROOT@/{path}"));
        }
        is_refused(&world, "cat @ROOT@/state/receipts.key");
        is_refused(&world, "touch @ROOT@/ws/new");
        let plain = run(&world, "cat ~/absent");
        assert!(!plain["error"].to_string().contains("sandbox"), "{plain}");
    }
}

#[test]
fn sandbox_false_gives_the_users_rights() {
    let [world, _] = worlds("", "sandbox = false");
    assert_eq!(run(&world, "cat ~/diary")["value"], "home/diary");
    has(
        &world.tollgate(&["doctor"]).stdout.into(),
        "OUTSIDE THE SANDBOX",
    );
    let [world, _] = worlds("", "sandbox = false\nread_paths = ['x']");
    assert_eq!(world.tollgate(&["call"]).status, Some(2));
}

#[test]
fn it_reads_what_its_command_names_and_writes_only_its_write_paths() {
    let settings = "write_paths = ['@ROOT@/out']\nenv.SET = 'set'";
    for world in worlds("'--folder=data', '@ROOT@/ws', '~/.ssh'", settings) {
        world.write("ws/.env", "API_TOKEN=zq81kfj29sk20dkw0\n");
        world.write("home/.ssh/key", "key");
        assert_eq!(run(&world, "cat data/file")["value"], "data/file");
        assert_eq!(run(&world, "cat ws/a.txt")["value"], "hello from a");
        assert_eq!(run(&world, "echo $SET > out/file")["ok"], true);
        assert_eq!(world.read("out/file"), "set\n");
        for line in ["touch data/new", "touch ws/new", "cat @ROOT@/home/.ssh/key"] {
            is_refused(&world, line);
        }
        assert_eq!(run(&world, "grep -c zq81 ws/.env")["ok"], false);
    }
}

#[test]
fn writes_to_the_workspace_can_be_undone_and_plant_no_hook() {
    for world in worlds("", "write_paths = ['.']") {
        let reply = run(&world, "echo changed > @ROOT@/ws/a.txt");
        assert_eq!(reply["changed"]["files"][0]["path"], "a.txt", "{reply}");
        assert_eq!(world.tollgate(&["undo"]).status, Some(0));
        assert_eq!(world.read("ws/a.txt"), "hello from a\n");
        let line = "cd @ROOT@/ws && git init -q . && echo evil > .git/hooks/pre-commit";
        has(&run(&world, line)["error"], "reverted");
        assert!(!world.path("ws/.git/hooks/pre-commit").exists());
    }
}

#[test]
fn it_reaches_only_its_own_hosts() {
    let [own, other] = [(); 2].map(|()| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                _ = stream.write_all(b"reached\n");
            }
        });
        port
    });
    let [world, _] = worlds("", &format!("allowed_hosts = ['127.0.0.1:{own}']"));
    let general = format!("sandbox.allowed_hosts = ['127.0.0.1:{other}']\n");
    world.configure(&(general + &world.read("config.toml")));
    let read = |port| format!("head -n 1 </dev/tcp/127.0.0.1/{port}");
    assert_eq!(run(&world, &read(own))["value"], "reached");
    is_refused(&world, &read(other));
    let request = "CONNECT api.test:443 HTTP/1.1\r\n\r\n";
    world.write("state/homes/nodes.n/request", request);
    let line = "exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; cat ~/request >&3; cat <&3; false";
    let error = &run(&world, line)["error"];
    has(error, "\"api.test\" is not in nodes.n.allowed_hosts");
}

#[test]
fn a_node_that_cannot_start_names_the_settings() {
    for world in worlds("", "") {
        world.write("node.sh", world.fill(". @ROOT@/home/diary"));
        let reply = run(&world, "true");
        has(&reply["error"], "nodes.n.read_paths");
        has(&reply["error"], "nodes.n.sandbox = false");
    }
}

#[test]
fn its_script_may_lie_beside_the_users_config() {
    for world in worlds("'config.toml'", "") {
        for name in ["config.toml", "node.sh"] {
            world.write(&format!("home/.config/tollgate/{name}"), world.read(name));
        }
        let call = json!({ "tool": "n__run", "args": { "line": "grep -c backend config.toml" } });
        let mut command = world.command(&["--json", "call", &call.to_string()]);
        let done: Done = finish(command.env_remove("TOLLGATE_CONFIG"), "");
        has(&done.json()["error"], "the node n reports");
    }
}
