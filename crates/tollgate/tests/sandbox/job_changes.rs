//! What a job changes: undo takes it back, a person's edits stay, and git's hooks are guarded.

use serde_json::{Value, json};

use super::open_session::{ANY_LINE, OpenSession, tollgate, wait_for_file};
use super::rig::{Rig, assert_has, eventually};

under_each_backend!(a_hook_that_a_job_plants_is_reverted_while_it_runs needs "needs git");

/// Waits for a file of this name.
fn after(name: &str) -> String {
    format!("until [ -e {name} ]; do sleep 0.02; done")
}

fn open() -> (Rig, OpenSession) {
    let rig = Rig::new("landlock");
    rig.set(ANY_LINE);
    let session = OpenSession::new(&rig);
    (rig, session)
}

fn paths(checkpoint: &Value) -> Vec<&str> {
    let files = checkpoint["files"].as_array().unwrap().iter();
    files.map(|file| file["path"].as_str().unwrap()).collect()
}

#[test]
fn what_a_job_changed_after_its_call_can_be_undone() {
    let (rig, mut session) = open();
    rig.write("ws/b.txt", "b\n");
    let job = session.start("sleep 0.3; echo new > a.txt; rm b.txt; echo c > c.txt");
    assert_eq!(
        paths(&session.wait(job)["changed"]),
        ["a.txt", "b.txt", "c.txt"]
    );
    session.close();
    assert_eq!(tollgate(&rig, &["changes"]).len(), 1);
    tollgate(&rig, &["undo"]);
    assert_eq!(
        rig.read("ws/a.txt") + &rig.read("ws/b.txt"),
        "hello from a\nb\n"
    );
    assert!(!rig.path("ws/c.txt").exists());
}

#[test]
fn a_job_and_a_call_that_write_one_file_each_keep_their_version() {
    let (rig, mut session) = open();
    session.start("echo job > a.txt; echo x > said; sleep 100");
    wait_for_file(&rig, "said");
    let written = session.call(
        "file_write",
        json!({ "path": "a.txt", "content": "call\n" }),
    );
    assert_eq!(paths(&written["changed"]), ["a.txt"]);
    session.close();
    let checkpoints = tollgate(&rig, &["changes"]);
    assert_eq!(checkpoints.len(), 2, "{checkpoints:?}");
    for (checkpoint, before) in checkpoints.iter().zip(["job\n", "hello from a\n"]) {
        tollgate(&rig, &["undo", checkpoint["id"].as_str().unwrap()]);
        assert_eq!(rig.read("ws/a.txt"), before);
    }
}

#[test]
fn an_edit_made_while_a_job_wrote_nothing_is_not_the_jobs() {
    let (rig, mut session) = open();
    let job = session.start("echo x > made; sleep 100");
    wait_for_file(&rig, "made");
    session.call("job_read", json!({ "job": job, "wait_secs": 1 }));
    rig.write("ws/a.txt", "the user's\n");
    rig.write("ws/notes/new.txt", "the user's\n");
    session.stop(job);
    session.close();
    let checkpoints = tollgate(&rig, &["changes"]);
    assert_eq!(
        checkpoints.iter().flat_map(paths).collect::<Vec<_>>(),
        ["made"]
    );
    tollgate(&rig, &["undo"]);
    assert_eq!(rig.read("ws/a.txt"), "the user's\n");
}

#[test]
fn a_file_that_a_job_moves_just_after_its_last_edit_is_moved_back() {
    let (rig, mut session) = open();
    let job = session.start(&format!("{}; mv old new", after("go")));
    rig.write("ws/old/b.txt", "b\n");
    // A read ends the stretch, once the job has been seen to write nothing.
    session.call("job_read", json!({ "job": job, "wait_secs": 1 }));
    rig.write("ws/old/b.txt", "b, again\n");
    session.call("file_write", json!({ "path": "go", "content": "" }));
    session.wait(job);
    session.close();
    tollgate(&rig, &["undo"]);
    assert_eq!(rig.read("ws/old/b.txt"), "b, again\n");
    assert!(!rig.path("ws/new").exists());
}

#[test]
fn changes_are_entered_while_the_job_runs_and_after_the_runtime_is_killed() {
    let (rig, mut session) = open();
    session.start(&format!(
        "echo 1 > one; {}; echo 2 > two; sleep 100",
        after("go")
    ));
    eventually("the first change", || {
        !tollgate(&rig, &["changes"]).is_empty()
    });
    assert_has(&tollgate(&rig, &["undo"])[0]["notes"][0], "still running");
    assert!(!rig.path("ws/one").exists());
    rig.write("ws/go", "");
    wait_for_file(&rig, "two");
    drop(session);
    eventually("the second change", || {
        paths(&tollgate(&rig, &["changes"])[0]).contains(&"two")
    });
}

fn a_hook_that_a_job_plants_is_reverted_while_it_runs(rig: Rig) {
    rig.set(ANY_LINE);
    rig.bash("git init -q .");
    // A new repository, since a backend may keep the hooks of an old one read-only.
    let plant = "git init -q sub; echo 'echo hi' > sub/.git/hooks/pre-commit; \
        chmod +x sub/.git/hooks/pre-commit; sleep 100";
    rig.write("ws/plant.sh", plant);
    let mut session = OpenSession::new(&rig);
    let job = session.start("bash plant.sh");
    assert_has(&session.wait(job)["error"], "pre-commit");
    assert!(!rig.path("ws/sub/.git/hooks/pre-commit").exists());
}

#[test]
#[ignore = "needs git"]
fn a_hook_that_is_approved_while_a_job_runs_stays() {
    use tollgate::kernel::{Answer, Approver, Call, Cancel, Question, Sender, Session};

    struct Yes;
    impl Approver for Yes {
        fn ask(&self, _: &Question, _: &Cancel) -> Answer {
            Answer::Once("operator".into())
        }
    }
    let rig = Rig::new("landlock");
    rig.bash("git init -q .");
    let config = tollgate::Config::parse("sandbox.backend = 'landlock'").unwrap();
    let engine = config.in_workspace(rig.path("ws")).engine().unwrap();
    let mut session = Session::new("test", Sender::operator("test"));
    let hook = ".git/hooks/pre-commit";
    let calls = [
        (
            "shell_exec",
            json!({ "command": ": > made; sleep 100", "background": true }),
        ),
        (
            "file_write",
            json!({ "path": hook, "content": "#!/bin/sh\n" }),
        ),
        ("job_stop", json!({ "job": 1 })),
    ];
    for (tool, args) in calls {
        let record = engine.call(
            &mut session,
            &Call::new(tool, args),
            &Yes,
            &Cancel::default(),
        );
        assert!(record.ok(), "{record:?}");
    }
    assert!(rig.path("ws").join(hook).exists());
}
