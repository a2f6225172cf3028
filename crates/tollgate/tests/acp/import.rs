//! `tollgate init --import`.

use serde_json::{Value, json};

use super::editor::has;
use crate::common::{Done, World};

fn import(world: &World, file: &str, text: impl ToString) -> Done {
    world.write(file, text.to_string());
    world.tollgate(&["init", "--import", world.path(file).to_str().unwrap()])
}

fn nodes(world: &World) -> Value {
    toml::from_str::<Value>(&world.read("config.toml")).unwrap()["nodes"].clone()
}

#[test]
fn servers_become_nodes_after_the_users_own_text_and_only_once() {
    let own = "# Mine.\r\n[nodes.old]\r\ncommand = ['mine'] # no line end";
    let world = World::new(own);
    let list = json!({ "globalShortcut": "", "mcpServers": {
        "old": { "command": "theirs" },
        "off": { "command": "x", "disabled": true },
        "self": { "command": "/usr/bin/tollgate", "args": ["mcp"] },
        "broken": 7,
        "My Files!": {
            "command": "npx",
            "args": ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/Users/ann/My Notes"],
            "env": { "LOG_LEVEL": "debug", "PORT": 8080 },
            "alwaysAllow": ["write_file"],
        },
        "My  Files": { "command": "uvx mcp-server-time --local-timezone=Europe/Oslo" },
        "github.com/a/1-name-that-is-far-too-long": { "command": "x", "args": ["a\"\n[b]\u{7f}"] },
    }});
    let done = import(&world, "claude_desktop_config.json", &list);
    assert_eq!(done.status, Some(0), "{done:?}");
    has(&done.stdout, "allow_commands");
    let config = world.read("config.toml");
    assert!(config.starts_with(own) && !config.replace("\r\n", "").contains('\n'));
    let expected = json!({
        "old": { "command": ["mine"] },
        "My-Files": {
            "command": ["uvx", "mcp-server-time", "--local-timezone=Europe/Oslo"],
            "allowed_hosts": ["pypi.org", "files.pythonhosted.org"],
            "allow_commands": [],
        },
        "My-Files-2": {
            "command": ["npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31", "/Users/ann/My Notes"],
            "env": { "LOG_LEVEL": "debug", "PORT": "8080" },
            "allowed_hosts": ["registry.npmjs.org"],
            "allow_commands": [],
        },
        "mcp-1-name-that-is-far-t": { "command": ["x", "a\"\n[b]\u{7f}"], "allow_commands": [] },
    });
    assert_eq!(nodes(&world), expected, "{config}");
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
    has(
        import(&world, "again.json", &list).stdout,
        "Nothing was added",
    );
    assert_eq!(world.read("config.toml"), config);
}

#[test]
fn no_secret_reaches_the_config_or_the_screen() {
    let world = World::new("");
    let url = "https://mcp.example.com/mcp";
    let list = json!({ "mcpServers": {
        "env": { "command": "x", "env": {
            "GITHUB_TOKEN": "hush", "DB": "postgres://ann:hush@db/app", "ID": "hush7Gk2Lq9Xz4Vb8Nm3Rt6",
        }},
        "flag": { "command": "x", "args": ["--api-key", "hush"] },
        "login": { "command": "x", "args": ["--user", "ann:hush"] },
        "plain": { "command": "x", "args": ["--viewport-size=1280x720", "-u", "1000:1000"] },
        "joined": { "command": "x --password=hush" },
        "docker": { "command": "docker", "args": ["run", "-e", "API_TOKEN=hush", "image"] },
        "address": { "command": "x", "args": ["postgresql://ann:hush@localhost/app"] },
        "bridge": { "command": "x", "args": ["--header", "Authorization: Bearer hush"] },
        "key": { "command": "x", "args": ["--header", "X-Api-Key: hush"] },
        "json": { "command": "x", "args": ["--config", "{\"apiKey\":\"hush\"}"] },
        "default": { "command": "x", "args": ["${API_KEY:-hush}"] },
        "web": { "url": url, "headers": { "Authorization": "Bearer hush", "X-Api-Key": "hush" } },
        "query": { "url": format!("{url}?api_key=hush") },
        "path": { "url": format!("{url}/hush7Gk2Lq9Xz4Vb8Nm3Rt6") },
        "user": { "url": "https://ann:hush/x@mcp.example.com/mcp" },
    }});
    let done = import(&world, "mcp.json", list);
    assert_eq!(done.status, Some(0), "{done:?}");
    let all = [world.read("config.toml"), done.stdout, done.stderr].concat();
    assert!(!all.contains("hush"), "{all}");
    assert_eq!(
        nodes(&world)["env"]["pass_env"],
        json!(["DB", "GITHUB_TOKEN", "ID"])
    );
    assert!(nodes(&world)["plain"].is_object());
    has(&all, "Set GITHUB_TOKEN in Tollgate's environment");
    has(&all, r#"# command = ["x", "--api-key", "[redacted]"]"#);
    assert_eq!(nodes(&world)["web"]["token_env"], "WEB_TOKEN");
    has(&all, r#"headers_env = { "X-Api-Key" = "WEB_X_API_KEY" }"#);
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
}

#[test]
fn an_editors_file_may_have_comments_and_variables() {
    let world = World::new("");
    std::fs::remove_file(world.path("config.toml")).unwrap();
    world.write("ws/server.js", "");
    let list = r#"{ // Mine, with a " in it.
        "inputs": [{ "id": "key", "password": true },],
        "servers": { /* "gone": {}, */
            "git": {
                "command": "git-server",
                "args": ["${workspaceFolder}", "${userHome}/a//b", "${MODE:-fast}", "\\",],
                "env": { "API_KEY": "${input:key}", "TEAM": "${env:MY_TEAM}", },
            },
            "asks": { "command": "x", "args": ["${input:folder}"] },
            "local": { "command": "node", "args": ["server.js"] },
            "legacy": { "type": "sse", "url": "https://example.com/events" }, // Old.
        },
    }"#;
    let list = format!("\u{feff}{}", list.replace('\n', "\r\n"));
    let done = import(&world, "ws/.vscode/mcp.json", list);
    let command = ["git-server", "@ROOT@/ws", "@ROOT@/home/a//b", "fast", "\\"];
    let git = json!({
        "command": command.map(|word| world.fill(word)),
        "pass_env": ["API_KEY", "TEAM"],
        "allow_commands": [],
    });
    assert_eq!(nodes(&world), json!({ "git": git }), "{done:?}");
    for note in [
        "Wrote ",
        "to the value of MY_TEAM",
        "Fill in",
        "allow_writable",
        "HTTP+SSE",
    ] {
        has(&done.stdout, note);
    }
    assert_eq!(
        world.call("file_read", json!({ "path": "a.txt" }))["ok"],
        true
    );
}

#[test]
fn an_imported_node_of_a_project_runs_once_its_tool_is_allowed() {
    let world = World::new("");
    let program = world.path("bin/notes");
    world.write("bin/other", "");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_tollgate"), &program).unwrap();
    world.write("node.toml", "");
    let args = [
        "--config",
        "node.toml",
        "--workspace",
        &world.fill("@ROOT@/ws"),
        "mcp",
    ];
    let project = json!({ "mcpServers": { "notes": { "command": program, "args": args } } });
    let history = vec![json!({ "display": "x" }); 6000];
    let list = json!({ "history": history, "projects": { "/a": project, "/b": project } });
    import(&world, "home/.claude.json", list);
    assert_eq!(nodes(&world).as_object().unwrap().len(), 1);
    let read = || world.call("notes__file_read", json!({ "path": "a.txt" }));
    assert_eq!(read()["ok"], false);
    let allowed = "['file_read']\nrisk = 'low'\nsandbox = false";
    world.configure(&world.read("config.toml").replace("[]", allowed));
    has(read(), "hello from a");
}

#[test]
fn a_list_or_a_config_that_cannot_be_used_changes_nothing() {
    let good = r#"{"mcpServers":{"a":{"command":"x"}}}"#;
    for (config, list, cause) in [
        ("", "{\n\"mcpServers\": {\"a\" {}}}", "line 2"),
        ("", "\"hush\"", "out of place"),
        ("", "{\"mcpServers\": {}}", "lists no server"),
        ("", &"{\"mcp\":".repeat(500), "recursion limit"),
        ("[agnet]", good, "did you mean `agent`"),
        ("nodes = {}", good, "left as it is"),
    ] {
        let world = World::new(config);
        let done = import(&world, "mcp.json", list);
        assert_eq!(
            (done.status, &*world.read("config.toml")),
            (Some(2), config)
        );
        has(&done.stderr, cause);
        assert!(!done.stderr.contains("hush"));
    }
}
