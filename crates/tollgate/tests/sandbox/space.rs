//! What the commands of one session share: a temporary folder, and a loopback.

use std::fs;

use serde_json::json;

use super::open_session::{ANY_LINE, OpenSession, wait_for_file};
use super::rig::{Rig, assert_has, each_user, eventually};
use crate::common::finish;

under_each_backend!(
    tmpdir_lasts_for_the_session_and_no_longer,
    a_reader_plants_nothing_for_a_writer,
    a_killed_runtimes_folders_go_at_the_next_start,
    no_session_reads_anothers_folder,
);

under_namespaces!(
    tmp_is_the_sessions_own,
    a_workspace_may_lie_in_tmp_or_be_it,
    only_the_sessions_writers_reach_its_servers,
    the_tmp_in_memory_is_bounded,
);

fn open(rig: &Rig) -> OpenSession {
    rig.set(ANY_LINE);
    OpenSession::new(rig)
}

fn left_behind(rig: &Rig) -> usize {
    fs::read_dir(rig.path("tmp")).unwrap().count()
}

fn tmpdir_lasts_for_the_session_and_no_longer(rig: Rig) {
    let mut session = open(&rig);
    session.output("echo one > $TMPDIR/note");
    assert_eq!(session.output("cat $TMPDIR/note"), "one\n");
    // A writer takes it over, and it can still be read and changed.
    assert_eq!(session.output("cp $TMPDIR/note copy; cat copy"), "one\n");
    session.output("echo two >> $TMPDIR/note");
    assert_eq!(session.output("cat $TMPDIR/note"), "one\ntwo\n");

    let folder = session.output("d=$(mktemp -d); echo in > $d/f; echo -n $d");
    assert_eq!(
        session
            .output(&format!("cp {folder}/f copy; cat copy"))
            .as_str(),
        "in\n"
    );
    session.output("touch copy; mv $TMPDIR/note $TMPDIR/moved");
    assert_eq!(session.output("ls $TMPDIR | grep -v tmp"), "moved\n");

    assert_eq!(rig.output("writer", "ls $TMPDIR"), "");
    session.close();
    assert_eq!(left_behind(&rig), 0);
}

fn a_reader_plants_nothing_for_a_writer(rig: Rig) {
    let mut session = open(&rig);
    let mut run = |mode, script| session.script(&rig, mode, script);
    let made = run(
        "writer",
        "cd $TMPDIR; mkdir build; echo kept | tee run.sh build/run.sh",
    );
    assert_eq!(made["ok"], true, "{made}");
    let planted = run(
        "reader",
        "cd $TMPDIR; cat run.sh build/run.sh; mkdir -p $XDG_CACHE_HOME; exec 2> /dev/null
         for f in run.sh build/{run.sh,new} .gitconfig json.py .cache/x $GIT_CONFIG_GLOBAL; do
             echo planted > $f
         done
         unlink run.sh; mv build other; ln json.py second; ls json.py second; true",
    );
    assert_eq!(planted["value"], "kept\nkept\njson.py\n");
    let seen = run(
        "writer",
        "grep -Rsx -e kept -e planted $TMPDIR $XDG_CACHE_HOME $GIT_CONFIG_GLOBAL -h; true",
    );
    assert_eq!(seen["value"], "kept\nkept\n");
}

fn a_killed_runtimes_folders_go_at_the_next_start(rig: Rig) {
    let (mut killed, mut living) = (open(&rig), OpenSession::new(&rig));
    for session in [&mut killed, &mut living] {
        session.output("echo x > $TMPDIR/read");
        session.output("mkdir -p made $TMPDIR/a/b; echo kept > $TMPDIR/c; chmod 0 $TMPDIR/a");
    }
    drop(killed);
    rig.output("reader", "true");
    assert_eq!(living.output("cat $TMPDIR/c"), "kept\n");
    drop(living);
    assert_eq!(left_behind(&rig), 1);
    // Its supervisor holds the locks for a moment longer.
    eventually("the folders go", || {
        rig.output("reader", "true");
        left_behind(&rig) == 0
    });
}

#[test]
fn without_a_sandbox_the_folder_lasts_and_goes_too() {
    each_user("none", a_killed_runtimes_folders_go_at_the_next_start);
}

fn no_session_reads_anothers_folder(rig: Rig) {
    let mut session = open(&rig);
    session.output("touch made; echo private > $TMPDIR/note");
    rig.set("sandbox.read_paths = ['../tmp']");
    for mode in ["reader", "writer"] {
        assert_eq!(rig.output(mode, "grep -rs private ../tmp; true"), "");
    }
}

fn tmp_is_the_sessions_own(rig: Rig) {
    let theirs = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&theirs, "the machine's").unwrap();
    let name = theirs.path().display();
    let mut session = open(&rig);
    assert_has(
        &session.shell(&format!("cat {name}"))["stderr"],
        "No such file",
    );
    session.output(&format!(
        "echo ours > {name}; mkdir /tmp/d; echo deep > /tmp/d/f"
    ));
    assert_eq!(fs::read_to_string(&theirs).unwrap(), "the machine's");
    assert_eq!(
        session.output(&format!("cat {name} $TMPDIR/d/f")),
        "ours\ndeep\n"
    );
    assert_eq!(session.output("cd /tmp/d && find . -type f"), "./f\n");
    session.output("echo anew > /tmp/d/g; mv /tmp/d /tmp/e; mv /tmp/e/g /tmp/d");
    assert_eq!(session.output("cat /tmp/d"), "anew\n");

    let beside = rig.path("outside/secret.txt");
    for line in [
        "cat /tmp/../etc/shadow".into(),
        "cd /tmp && cat ../etc/shadow".into(),
        format!("cat {}", beside.display()),
    ] {
        assert_eq!(session.shell(&line)["layer"], 4, "{line}");
    }
}

#[test]
fn without_mounts_tmp_stays_closed() {
    for backend in ["landlock", "none"] {
        let rig = Rig::new(backend);
        let line = json!({ "tool": "shell_exec", "args": { "command": "echo x > /tmp/x" } });
        let checked = finish(&mut rig.runtime(&["--json", "check"]), format!("{line}\n")).json();
        assert_eq!(checked["layer"], 4, "{checked}");
        assert_has(&checked["reason"], "$TMPDIR");
    }
}

fn a_workspace_may_lie_in_tmp_or_be_it(rig: Rig) {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let everyone = std::os::unix::fs::PermissionsExt::from_mode(0o777);
    fs::set_permissions(&folder, everyone).unwrap();
    let root = folder.path().display();
    rig.set(&format!("{ANY_LINE}\nworkspace.root = '{root}'"));
    let mut session = OpenSession::new(&rig);
    session.output(&format!("echo one > {root}/a; echo two > /tmp/b"));
    assert_eq!(session.output("cat a /tmp/b"), "one\ntwo\n");
    assert_eq!(
        fs::read_to_string(folder.path().join("a")).unwrap(),
        "one\n"
    );

    rig.set("sandbox.read_paths = ['/tmp']");
    let script = format!("cat {root}/a && echo three > $TMPDIR/c && cat $TMPDIR/c");
    assert_eq!(rig.output("writer", &script), "one\nthree\n");
}

fn only_the_sessions_writers_reach_its_servers(rig: Rig) {
    rig.add_probe();
    let mut session = open(&rig);
    session.start("mkdir /tmp/run; ./probe serve 80 /tmp/run/s");
    wait_for_file(&rig, "serving");
    let script = "./probe tcp 80 && echo port; ./probe unix /tmp/run/s && echo file; true";
    assert_eq!(
        session.script(&rig, "writer", script)["value"],
        "port\nfile\n"
    );
    assert_eq!(session.script(&rig, "reader", script)["value"], "");
    assert_eq!(rig.output("writer", script), "");
    assert_eq!(rig.output("writer", "grep -c : /proc/net/dev"), "1\n");
}

fn the_tmp_in_memory_is_bounded(rig: Rig) {
    let sizes = rig.output(
        "writer",
        "stat -f -c '%T %b %S' /tmp /dev/shm; ! touch /dev/x /x",
    );
    let memory = rustix::system::sysinfo();
    for line in sizes.lines() {
        let words: Vec<&str> = line.split(' ').collect();
        let bytes = words[1].parse::<u64>().unwrap() * words[2].parse::<u64>().unwrap();
        assert!(
            words[0] != "tmpfs" || bytes <= memory.totalram / 7,
            "{sizes}"
        );
    }
}

/// As on Ubuntu 24.04, where only bubblewrap may make a user namespace.
#[test]
#[ignore = "needs bubblewrap"]
fn bubblewrap_makes_the_sessions_network_where_we_may_not() {
    each_user("bubblewrap", |mut rig| {
        rig.add_probe();
        rig.wrapper = Some("without-unshare");
        let mut session = open(&rig);
        session.start("./probe serve 8080 /tmp/s");
        wait_for_file(&rig, "serving");
        session.output("./probe tcp 8080");
    });
}
