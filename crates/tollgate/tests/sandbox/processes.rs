//! The runtime, its neighbours and the kernel are out of reach, and a command's time and output are
//! limited.

use std::fs::File;
use std::io::Write;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::rig::{MODES, Rig, SECRET, assert_has, eventually};
use crate::common::{Done, finish};

under_each_backend!(
    the_environment_is_scrubbed,
    no_descriptor_is_inherited,
    the_runtime_is_out_of_reach,
    ways_around_the_filter_are_shut,
    nothing_outlives_a_command,
    a_timeout_keeps_what_was_printed,
    endless_output_is_cut,
    ctrl_c_and_the_death_of_the_runtime_end_the_tree,
    statuses_are_those_of_a_shell,
);

/// Leaves processes behind in several ways. Each holds the lock on `held`, which shows when all are
/// gone.
const LITTER: &str = "exec 9> held; flock 9
sleep 20 &
(setsid sh -c 'trap \"\" TERM HUP; sleep 20 & sleep 20' &) > /dev/null 2>&1
(set -m; sleep 20 & kill -STOP $!)
";

fn all_gone(rig: &Rig) -> bool {
    File::open(rig.path("ws/held")).unwrap().try_lock().is_ok()
}

/// A runtime that waits for its first line.
fn start(rig: &Rig) -> Child {
    rig.runtime(&["--json", "call"]).spawn().unwrap()
}

fn the_environment_is_scrubbed(mut rig: Rig) {
    rig.variables.extend([
        ("WANTED", "yes".into()),
        ("BASH_ENV", "a.txt".into()),
        ("LC_TIME", "C".into()),
    ]);
    rig.set("sandbox.pass_env = ['WANTED']");
    for mode in MODES {
        let seen = rig.output(
            mode,
            "env; cat /proc/$$/environ /proc/$PPID/environ; test -n \"$XDG_CACHE_HOME\"",
        );
        assert!(
            !seen.contains(SECRET) && !seen.contains("BASH_ENV") && !seen.contains("TOLLGATE"),
            "{seen}"
        );
        assert!(seen.contains("LC_TIME=C"));
        assert_eq!(seen.contains("WANTED=yes"), mode == "writer");
    }
}

fn no_descriptor_is_inherited(rig: Rig) {
    rig.write("home/.gitconfig", "[user]\nname = A\n");
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg(env!("CARGO_BIN_EXE_tollgate"))
            .arg(&rig.root)
            .status()
            .unwrap()
            .success()
    );
    for mode in MODES {
        let request = rig.request(mode, "cat; ls /proc/self/fd");
        let mut leaky = rig.adopt(
            "bash",
            &[
                "-c",
                "exec 7< ../outside/secret.txt 300< ..; exec ../tollgate --json call",
            ],
        );
        let done = finish(&mut leaky, format!("{request}\n{request}\n"));
        // The fourth is that of `ls` itself.
        assert_eq!(done.json_lines()[0]["value"], "0\n1\n2\n3\n", "{done:?}");
    }
}

fn the_runtime_is_out_of_reach(rig: Rig) {
    rig.add_probe();
    let scopes_signals = rig.backend != "landlock" || Rig::landlock_version() >= 6;
    for mode in MODES {
        let mut runtime = start(&rig);
        let script = format!(
            "for p in {} $([ $PPID = 1 ] || echo $PPID); do
               for try in \"cat /proc/$p/environ\" \"cat /proc/$p/maps\" \"head -c0 \
               /proc/$p/mem\" \"readlink /proc/$p/fd/0\" \
               \"ls /proc/$p/cwd/\" \"./probe trace $p\" \"./probe limit $p\" \"./probe renice \
               $p\" {}; do
                 $try > /dev/null 2>&1 && echo $try
               done
             done; (: < /dev/tty) 2> /dev/null && echo terminal; echo over",
            runtime.id(),
            if scopes_signals { "\"kill -0 $p\"" } else { "" },
        );
        writeln!(
            runtime.stdin.take().unwrap(),
            "{}",
            rig.request(mode, &script)
        )
        .unwrap();
        let done = Done::from(runtime.wait_with_output().unwrap());
        assert_eq!(done.json()["value"], "over\n", "{mode}");
    }
}

fn ways_around_the_filter_are_shut(rig: Rig) {
    rig.add_probe();
    for mode in MODES {
        rig.refuses(
            mode,
            &[
                "./probe io_uring",
                "./probe x32",
                "./probe i386",
                "./probe namespace",
                "./probe keyring",
            ],
        );
        // Without the filter, typing into a pipe fails in another way.
        let errors = rig.output(
            mode,
            "./probe type 2>&1; ./probe type-wide 2>&1; grep CapEff /proc/self/status",
        );
        assert_eq!(
            errors.matches("Operation not permitted").count(),
            2,
            "{errors}"
        );
        assert!(errors.contains("0000000000000000"), "{errors}");
    }
}

fn nothing_outlives_a_command(rig: Rig) {
    rig.add_probe();
    let started = std::time::Instant::now();
    assert_eq!(
        rig.output("writer", &format!("{LITTER}./probe hop; echo over")),
        "over\n"
    );
    assert!(all_gone(&rig));
    assert!(
        started.elapsed().as_secs() < 19,
        "they were waited for, not ended"
    );
}

fn a_timeout_keeps_what_was_printed(rig: Rig) {
    rig.set(
        "actions.slow = { description = 'x', command = ['bash', 'script.sh'], risk = \
        'medium', timeout_secs = 2 }",
    );
    let reply = rig.run(
        "slow",
        &format!("echo before; echo noted >&2; {LITTER}exec >&- 2>&-; sleep 20"),
    );
    assert_eq!(
        (&reply["value"], &reply["stderr"]),
        (&json!("before\n"), &json!("noted\n")),
        "{reply}"
    );
    assert_has(
        &reply["error"],
        "timed out after 2s (actions.slow.timeout_secs)",
    );
    assert!(all_gone(&rig));
}

fn endless_output_is_cut(rig: Rig) {
    rig.set("sandbox.keep_output_bytes = 100\nsandbox.max_output_bytes = 1000000");
    let reply = rig.run("reader", "echo first; yes >&2 & yes");
    assert_has(&reply["error"], "sandbox.max_output_bytes");
    let kept = rig.output("reader", "seq 100000");
    assert!(
        kept.starts_with("1\n2\n") && kept.ends_with("99999\n100000\n") && kept.len() < 250,
        "{kept}"
    );
    assert!(kept.contains("sandbox.keep_output_bytes"));
}

fn ctrl_c_and_the_death_of_the_runtime_end_the_tree(rig: Rig) {
    for signal in [Signal::INT, Signal::KILL] {
        let ready = format!("ready{}", signal.as_raw());
        let request = rig.request(
            "writer",
            &format!("{LITTER}touch {ready}; sleep 20; touch late").replace("20", "40"),
        );
        let mut runtime = start(&rig);
        writeln!(runtime.stdin.take().unwrap(), "{request}").unwrap();
        eventually("the command starts", || {
            rig.path("ws").join(&ready).exists()
        });
        assert!(!all_gone(&rig));
        kill_process(Pid::from_child(&runtime), signal).unwrap();
        eventually("its processes end", || all_gone(&rig));
        runtime.wait().unwrap();
        assert!(!rig.path("ws/late").exists());
    }
}

fn statuses_are_those_of_a_shell(rig: Rig) {
    for (script, status) in [
        ("exit 7", 7),
        ("kill -TERM $$", 143),
        ("kill -KILL $$", 137),
        ("absent-program", 127),
    ] {
        let reply = rig.run("writer", script);
        assert_eq!(
            (&reply["ok"], &reply["exit_code"]),
            (&json!(false), &json!(status)),
            "{reply}"
        );
        assert_eq!(reply["sandbox"], rig.backend);
    }
    assert_eq!(
        rig.output("reader", "yes | head -n 1; echo ${PIPESTATUS[0]}"),
        "y\n141\n"
    );
    assert_eq!(
        rig.output(
            "writer",
            "timeout 0.05 sleep 9; echo $?; sleep 9 & kill $!; wait $!; echo $?"
        ),
        "124\n143\n"
    );
}

#[test]
fn a_command_without_a_sandbox_is_still_scrubbed_and_ended() {
    let rig = Rig::new("none");
    let reply = rig.run(
        "writer",
        &format!("{LITTER}env; cat ../outside/secret.txt > copy"),
    );
    assert_eq!(reply["sandbox"], "none");
    assert!(!reply.to_string().contains(SECRET));
    assert_eq!(rig.read("ws/copy"), SECRET);
    assert!(all_gone(&rig));
}

#[test]
fn an_endless_command_costs_little_memory() {
    let rig = Rig::new("landlock");
    let mut runtime = start(&rig);
    let peak = |runtime: &mut Child, script: &str| {
        writeln!(
            runtime.stdin.as_mut().unwrap(),
            "{}",
            rig.request("reader", script)
        )
        .unwrap();
        std::io::BufRead::read_line(
            &mut std::io::BufReader::new(runtime.stdout.as_mut().unwrap()),
            &mut String::new(),
        )
        .unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", runtime.id())).unwrap();
        status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    let (idle, flooded) = (peak(&mut runtime, "true"), peak(&mut runtime, "yes"));
    assert!(flooded - idle < 4096, "{idle} kB, then {flooded} kB");
    runtime.wait().unwrap();
}
