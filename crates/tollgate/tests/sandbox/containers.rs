//! The container backend, with a real Podman whose store is the test's own.

use std::io::Write;
use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::rig::{MODES, Rig, SECRET, assert_has, eventually};
use crate::common::finish;

const OPTIONS: [&str; 6] = [
    "--runtime=runc",
    "--cgroup-manager=cgroupfs",
    "--storage-driver=vfs",
    "--root=@ROOT@/podman/store",
    "--runroot=@ROOT@/podman/run",
    "--tmpdir=@ROOT@/podman/tmp",
];

/// Makes a root folder that has only BusyBox, and one program that this machine lacks.
const MAKE_ROOT: &str = r#"mkdir -p ../root/bin; cd ../root/bin; cp /bin/busybox .
for name in sh cat chmod touch nc ls; do ln -s busybox $name; done
printf '#!/bin/sh\nexec sh "$@"\n' > only-here; chmod +x only-here"#;

fn rig(settings: &str) -> Rig {
    let rig = Rig::new("container");
    set(&rig, settings);
    rig
}

fn set(rig: &Rig, settings: &str) {
    let options = format!("sandbox.container.options = {OPTIONS:?}");
    rig.set(&rig.fill(&format!("{options}\n{settings}")));
}

fn podman(rig: &Rig, words: &str) -> String {
    rig.bash(&format!("podman {} {words}", OPTIONS.join(" ")))
}

fn containers(rig: &Rig) -> usize {
    podman(rig, "ps --all --quiet").lines().count()
}

#[test]
#[ignore = "needs Podman"]
fn a_command_gets_only_its_view() {
    let rig = rig("workspace.forbidden_paths = ['keys', 'missing/key']");
    rig.write("ws/keys/key", SECRET);
    rig.write("ws/.env", format!("API_TOKEN={SECRET}\n"));
    let _socket = UnixListener::bind(rig.path("ws/socket")).unwrap();
    for mode in MODES {
        let lines = [
            "cat keys/key",
            "cat ../outside/secret.txt",
            "touch ../new",
            "touch /usr/new",
            "mv keys moved",
            "mkdir -p missing/key/inner",
            "unshare --user true",
            "perl -MIO::Socket -e 'IO::Socket::UNIX->new(q(socket)) or die'",
        ];
        rig.refuses(mode, &lines);
    }
    rig.refuses("reader", &["touch new", "grep canary .env"]);
    assert!(!rig.path("ws/missing").exists());

    let script = "cat /tmp/note; echo more >> /tmp/note; touch mine; true";
    let requests = ["writer", "reader", "writer"].map(|mode| rig.request(mode, script));
    let replies = rig.session(&requests);
    assert_eq!(replies[1]["value"], "more\n", "{replies:?}");
    assert_eq!(replies[2]["value"], "more\n", "{replies:?}");
    assert_eq!(replies[1]["sandbox"], "container");
    assert_eq!(rig.bash("test -O mine && ls -A ../tmp"), "");
    assert_eq!(containers(&rig), 0);
}

#[test]
#[ignore = "needs Podman"]
fn odd_characters_in_a_path_stay_data() {
    let name = "a,readonly=false:b\"c'd\ne ";
    let rig = rig(&format!(
        "sandbox.read_paths = [{:?}]\nworkspace.forbidden_paths = [{name:?}]",
        format!("../{name}")
    ));
    rig.write(&format!("{name}/file"), "shown");
    rig.write(&format!("ws/{name}"), SECRET);
    let script = "cat ../a,*/file a,*; touch ../a,*/file && echo WORKED; true";
    assert_eq!(rig.output("writer", script), "shown");
}

#[test]
#[ignore = "needs Podman"]
fn a_writer_reaches_only_the_allowed_port() {
    let [allowed, other] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, closed] = [&allowed, &other].map(|it| it.local_addr().unwrap().port());
    let rig = rig(&format!("sandbox.allowed_hosts = ['127.0.0.1:{open}']"));
    std::thread::spawn(move || allowed.accept().unwrap().0.write_all(b"hello"));
    let script = format!("cat </dev/tcp/127.0.0.1/{open}; ! (: </dev/tcp/127.0.0.1/{closed})");
    assert_eq!(rig.output("writer", &script), "hello");
}

#[test]
#[ignore = "needs Podman"]
fn no_container_outlasts_a_timeout_a_stop_or_the_runtime() {
    let slow = "actions.slow = { description = 'x', command = ['sleep', '600'], risk = 'medium', \
        timeout_secs = 1 }";
    let rig = rig(slow);
    let reply = rig
        .session(&[json!({ "tool": "slow", "args": {} })])
        .remove(0);
    assert_has(&reply["error"], "timed out");
    assert_eq!(containers(&rig), 0);

    for is_killed in [true, false] {
        _ = std::fs::remove_file(rig.path("ws/started"));
        let request = rig.request("writer", "touch started; sleep 600");
        let mut runtime = rig.runtime(&["--json", "call"]).spawn().unwrap();
        writeln!(runtime.stdin.take().unwrap(), "{request}").unwrap();
        eventually("the start", || rig.path("ws/started").exists());
        assert_eq!(containers(&rig), 2);
        if is_killed {
            runtime.kill().unwrap();
        } else {
            finish(&mut rig.runtime(&["stop"]), "");
        }
        runtime.wait().unwrap();
        eventually("the removal", || containers(&rig) == 0);
    }
}

#[test]
#[ignore = "needs Podman"]
fn a_command_past_a_limit_is_ended_and_the_engine_is_not_counted() {
    let rig = rig(
        "sandbox.max_memory_bytes = 33554432\nsandbox.max_processes = 8\n\
        sandbox.max_file_bytes = 4096",
    );
    rig.output("writer", "sleep 0.3");
    for (script, setting) in [
        ("perl -e '$x = 1 x 100e6; sleep 5'", "max_memory_bytes"),
        (
            "for n in {1..12}; do sleep 20 & done; wait",
            "max_processes",
        ),
        ("head -c 8192 /dev/zero > large", "max_file_bytes"),
    ] {
        assert_has(
            &rig.run("reader", &format!("cd $TMPDIR; {script}"))["error"],
            setting,
        );
    }
}

#[test]
#[ignore = "needs Podman and BusyBox"]
fn an_image_or_a_root_folder_brings_its_own_programs() {
    let action = "actions.own = { description = 'x', command = ['only-here', 'script.sh'], \
        risk = 'medium' }";
    let rig = rig("");
    rig.bash(MAKE_ROOT);
    rig.bash("tar -C ../root -cf ../root.tar .");
    podman(&rig, "import --quiet ../root.tar localhost/small");
    rig.write("ws/script.sh", "ls /usr/bin/bash; cat a.txt > copy.txt");
    for root in ["rootfs = '@ROOT@/root'", "image = 'localhost/small'"] {
        _ = std::fs::remove_file(rig.path("ws/copy.txt"));
        set(&rig, &format!("sandbox.container.{root}\n{action}"));
        let reply = rig
            .session(&[json!({ "tool": "own", "args": {} })])
            .remove(0);
        assert_eq!(reply["value"], "", "{reply}");
        assert_eq!(rig.read("ws/copy.txt"), rig.read("ws/a.txt"));
    }
    set(&rig, "sandbox.container.image = 'localhost/absent'");
    assert_has(&rig.run("reader", "true")["error"], "localhost/absent");
}

#[test]
#[ignore = "needs Podman"]
fn options_that_open_the_container_fail_the_self_test() {
    let rig = rig("sandbox.container.run_options = ['--volume=@ROOT@/tmp:@ROOT@/tmp']");
    assert_has(&rig.run("reader", "true")["error"], "failed the self-test");
}

#[test]
fn a_program_in_the_workspace_is_never_the_engine() {
    let rig = rig("sandbox.container.program = '@ROOT@/ws/engine'");
    rig.write_program("ws/engine", "#!/bin/sh\ntouch \"$0.ran\"\n");
    assert_has(&rig.run("reader", "true")["error"], "container.program");
    assert!(!rig.path("ws/engine.ran").exists());
}
