//! A failure that the sandbox caused names its setting, and no other failure does.

use serde_json::json;

use super::open_session::{ANY_LINE, OpenSession};
use super::rig::{Rig, assert_has};

under_each_backend!(
    a_closed_path_is_named_with_its_setting,
    a_missed_network_is_named needs "needs Python",
);

fn a_closed_path_is_named_with_its_setting(rig: Rig) {
    rig.write("shared/notes.txt", "notes");
    rig.set("sandbox.read_paths = ['@ROOT@/shared']");
    let cases = [
        (
            "cat @ROOT@/outside/secret.txt",
            "sandbox.read_paths",
            "secret.txt",
        ),
        (
            "echo x >> @ROOT@/shared/notes.txt",
            "sandbox.write_paths",
            "notes.txt",
        ),
        ("cat ~/.ssh/id_test", "workspace.forbidden_paths", "id_test"),
    ];
    for (line, setting, name) in cases {
        let reply = rig.run("writer", line);
        assert_has(&reply["error"], setting);
        assert_has(&reply["error"], name);
    }
    let hidden_by_pipe = rig.run("writer", "cat @ROOT@/outside/secret.txt 2>&1 | tail -1");
    assert_has(&hidden_by_pipe["hints"][0], "sandbox.read_paths");
    for line in [
        "cat missing",
        "cat /no/such/file",
        "./a.txt",
        "cat $TMPDIR/missing",
        "false",
        "echo \"ModuleNotFoundError: No module named 'dep'\" >&2; false",
        "echo \"FileNotFoundError: No such file or directory: 'a'\" >&2; false",
        "echo \"Couldn't resolve './a.js': name resolution failed\"; false",
    ] {
        let reply = rig.run("writer", line);
        assert!(
            !reply["error"].as_str().unwrap().contains("sandbox"),
            "{line}: {reply}"
        );
    }
}

/// The sandbox lets no packet out, and the name is one that is never given to a host.
fn a_missed_network_is_named(rig: Rig) {
    rig.set(ANY_LINE);
    let connect = "import socket; socket.create_connection((\"registry.invalid\", 443))";
    let line = format!("python3 -c '{connect}'");
    let mut session = OpenSession::new(&rig);
    assert_has(&session.shell(&line)["error"], "sandbox.allowed_hosts");
    let job = session.start(&line);
    assert_has(&session.wait(job)["value"], "sandbox.allowed_hosts");
    if rig.backend != "landlock" {
        let silent = format!("sleep 1; {line} 2> /dev/null");
        assert_has(&session.shell(&silent)["error"], "sandbox.allowed_hosts");
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let local = line.replace("registry.invalid\", 443", &format!("127.0.0.1\", {port}"));
        assert_has(
            &session.shell(&local)["error"],
            &format!("\"127.0.0.1:{port}\" to"),
        );
    }
    let unrelated = session.shell("sleep 0.1; python3 -c 'raise SystemExit(3)'");
    assert_eq!(unrelated["error"], "exited with status 3");
}

#[test]
fn the_systems_files_can_be_named_but_not_changed() {
    let rig = Rig::new("landlock");
    rig.set("workspace.forbidden_paths = ['/usr/include/stdio.h']");
    let header = "/usr/include/stdlib.h";
    let shell = |line: &str| ("shell_exec", json!({ "command": line }));
    let allowed = [
        shell("grep malloc /usr/include/stdlib.h"),
        shell("cd /usr/include && grep malloc stdlib.h"),
        ("file_read", json!({ "path": header })),
        (
            "file_search",
            json!({ "pattern": "malloc", "path": header }),
        ),
        (
            "file_list",
            json!({ "path": "/usr/include", "glob": "malloc.h" }),
        ),
    ];
    for (tool, args) in allowed {
        assert_has(&rig.call(tool, args)["value"], "malloc");
    }
    let refused = [
        shell("cat /usr/include/stdio.h"),
        shell("cat /usr/../etc/passwd"),
        shell("cat /proc/cpuinfo"),
        shell("echo x > /usr/include/new.h"),
        ("file_read", json!({ "path": "/usr/include/stdio.h" })),
        (
            "file_read",
            json!({ "path": "/usr/local/etc/service.conf" }),
        ),
        ("file_read", json!({ "path": "/etc/alternatives/awk" })),
        (
            "file_write",
            json!({ "path": "/usr/include/new.h", "content": "" }),
        ),
        ("file_delete", json!({ "path": header })),
    ];
    for (tool, args) in refused {
        assert_eq!(rig.check(tool, args.clone())["verdict"], "block", "{args}");
    }
}
