//! A session keeps what it has prepared for a command. The next one must not be able to tell.

use std::fs;

use super::open_session::{ANY_LINE, OpenSession, wait_for_file};
use super::rig::{MODES, Rig, SECRET};

under_each_backend!(what_changes_between_commands_is_followed);
under_namespaces!(
    a_command_finds_nothing_of_the_last,
    mounts_alone_contain_a_command,
    a_stopped_job_gets_to_clean_up,
);

fn what_changes_between_commands_is_followed(rig: Rig) {
    rig.write("data/in", "old\n");
    rig.write("ws/deep/key", SECRET);
    rig.write("ws/deep/vault/key", SECRET);
    rig.set("sandbox.read_paths = ['../data', '../late']\nworkspace.forbidden_paths = ['deep/key', 'deep/vault']");
    let mut session = OpenSession::new(&rig);
    let mut read = |mode, files: &str| {
        let reply = session.script(&rig, mode, &format!("cat {files}; true"));
        assert_eq!(reply["ok"], true, "{reply}");
        reply["value"].as_str().unwrap().to_owned()
    };
    for mode in MODES {
        for round in 0..2 {
            assert_eq!(read(mode, "deep/key deep/vault/key"), "", "{mode}, {round}");
            // Each may well get the inode of the one before.
            fs::remove_file(rig.path("ws/deep/key")).unwrap();
            rig.write("ws/deep/key", SECRET);
            fs::remove_dir_all(rig.path("ws/deep/vault")).unwrap();
            rig.write("ws/deep/vault/key", SECRET);
        }
        assert_eq!(read(mode, "deep/key deep/vault/key"), "");
        fs::rename(rig.path("data"), rig.path(&format!("data-{mode}"))).unwrap();
        rig.write("data/in", mode);
        assert_eq!(read(mode, "../data/in"), mode);
    }
    rig.write("late/in", "late");
    assert_eq!(read("reader", "../late/in"), "late");
    for name in ["FIRST", "SECOND"] {
        rig.write("ws/.env", format!("{name}_TOKEN={SECRET}\n"));
        let shown = read("reader", ".env | rev");
        assert!(!shown.contains("70c15") && shown.len() > 12, "{shown}");
        assert!(read("reader", ".env").starts_with(name));
    }
}

fn a_command_finds_nothing_of_the_last(rig: Rig) {
    rig.add_probe();
    let mut session = OpenSession::new(&rig);
    for mode in MODES {
        for script in [
            "./probe segment",
            "mkdir /dev/shm/x",
            "test -w /dev/shm && chmod 0 /dev/shm; test -d /dev/shm",
            "./probe terminal",
            "! grep -qs '^slee[p]' /proc/*/comm && { setsid sleep 20 & sleep 0.05; }",
            "[ $(ulimit -n) != 200 ] && ! ./probe limit 1",
            "! grep -as -- --jso[n] /proc/*/cmdline",
        ] {
            for _ in 0..2 {
                let reply = session.script(&rig, mode, script);
                assert_eq!(reply["ok"], true, "{mode}: {script}: {reply}");
            }
        }
    }
}

/// As on Raspberry Pi OS, which has no Landlock.
fn mounts_alone_contain_a_command(mut rig: Rig) {
    rig.pretend_landlock(-rustix::io::Errno::NOSYS.raw_os_error());
    rig.add_probe();
    rig.write("ws/.env", format!("TOKEN={SECRET}\n"));
    assert!(!rig.doctor().stdout.contains("seccomp and Landlock"));
    for mode in MODES {
        #[rustfmt::skip]
        rig.refuses(mode, &[
            "cat ../outside/secret.txt", "echo x > ../new", "touch /usr/new", "touch /new",
            "umount /tmp", "mount -o remount,rw /usr", "echo x > /proc/sys/kernel/hostname",
            "grep -a TOLLGATE /proc/1/environ", "./probe trace 1 && [ $(cat /proc/1/comm) != bwrap ]",
        ]);
    }
    rig.refuses(
        "reader",
        &["echo x > a.txt", "touch new", "grep 'canary[-]5' .env"],
    );
    rig.output("writer", "touch new");
}

fn a_stopped_job_gets_to_clean_up(rig: Rig) {
    rig.set(ANY_LINE);
    rig.write(
        "ws/job.sh",
        "trap 'sleep 0.1; touch cleaned; exit' TERM; touch up; sleep 30 & wait",
    );
    let mut session = OpenSession::new(&rig);
    session.start("touch a.txt; exec bash job.sh");
    wait_for_file(&rig, "up");
    session.stop(1);
    assert!(rig.path("ws/cleaned").exists());
}
