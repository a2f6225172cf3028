//! What an offer says, and what it then covers.

use serde_json::json;
use tollgate::kernel::{Call, Sender};
use tollgate_coverage::Gap;

use crate::common::World;
use crate::desk::{Desk, SECRET, shell, write};

const UNDOABLE: &str = "allow all that can be undone, for this session";

#[test]
fn each_offer_says_what_it_covers() {
    let world = World::new("");
    let desk = Desk::new(&world);
    assert_eq!(
        desk.question(&shell("cargo test --lib 2>&1 | tail -20"))
            .offers,
        [
            UNDOABLE,
            "allow `cargo test …`, for this session",
            "allow `cargo test …`, always in this workspace"
        ]
    );
    for (call, rule) in [
        (shell("./a.out 'a b'"), "exactly `./a.out 'a b'`"),
        (shell("python3 main.py"), "exactly `python3 main.py`"),
        (
            shell("git add -A && git commit -m 'Set a=b'"),
            "`git add …` and `git commit …`",
        ),
        (write("src/deep/a.rs"), "edits under `src/`"),
        (write("a.txt"), "edits of `a.txt`"),
    ] {
        let offer = desk.question(&call).offers.pop().unwrap();
        assert_eq!(offer, format!("allow {rule}, always in this workspace"));
    }
}

#[test]
fn no_rule_is_offered_for_code_a_wrapper_a_secret_or_text_that_misleads() {
    let world = World::new("");
    let desk = Desk::new(&world);
    for line in [
        "python3 -c 'print(1)'",
        "python3",
        "node -e 1",
        "bash -c make",
        "timeout 5 make",
        "env make",
        "CC=x make",
        "export CC=x && make",
        "echo run | gdb a.out",
        "cargo test --config x",
        "go test -exec x",
        "pytest -p x",
        "./a.out 'a\nb'",
        "./a.out 'a` and `b'",
        "./a.out '\u{202e}'",
        &format!("./a.out {SECRET}"),
        &format!("./a.out {}", "x".repeat(80)),
    ] {
        assert_eq!(desk.question(&shell(line)).offers, [UNDOABLE], "{line}");
    }
}

#[test]
fn a_rule_for_a_command_never_widens() {
    let world = World::new("");
    let desk = Desk::new(&world);
    desk.choose(&shell("cargo test"), "`cargo test …`, for this session");
    for line in [
        "cargo test parser -- --nocapture",
        "cargo test -p core --features=a,b \"two words\"",
        "cd sub && cargo test -q 2>&1 | grep -v ok | tail -n 5",
        "cargo test a; cargo test b >/dev/null",
    ] {
        assert!(!desk.asks(&shell(line)), "{line}");
        let by = desk.seen.approved_by.lock().unwrap().clone();
        assert_eq!(by.unwrap(), "ann (standing approval 1)");
    }
    for line in [
        "cargo build",
        "cargo testify",
        "cargo +nightly test",
        "cargo --config x test",
        "cargo test --config x",
        "cargo test --config=x",
        "cargo test '--config' x",
        "cargo test -p --config=x",
        "cargo test -Zx",
        "./cargo test",
        "RUSTC_WRAPPER=x cargo test",
        "RUSTC_WRAPPER=x; cargo test",
        "export RUSTC_WRAPPER=x && cargo test",
        "env cargo test",
        "timeout 5 cargo test",
        "sh -c 'cargo test'",
        "cargo test && make",
        "cargo test\nmake",
        "cargo test & make",
        "cargo test | sh",
        "cargo test | python3",
        "cargo test | tee log",
        "cargo test | head -c 5 a.txt",
        "cargo test | grep -r x",
        "cargo test > a.txt",
        "cargo test >/dev/null2>a.txt",
        "cargo test $x",
        "cargo test \"$(make)\"",
        "cargo test *",
        "cargo() { make; }; cargo test",
    ] {
        let decision = desk
            .engine
            .check(&desk.session, &shell(line), &Default::default());
        let is_blocked = decision.unwrap().blocker().is_some();
        assert!(is_blocked || desk.asks(&shell(line)), "{line}");
    }
}

#[test]
fn an_exact_rule_takes_no_other_word_input_or_folder() {
    let world = World::new("");
    world.write("ws/sub/a.out", "");
    let desk = Desk::new(&world);
    desk.choose(&shell("./a.out 1"), "exactly");
    assert!(!desk.asks(&shell("./a.out '1' | head")));
    let in_sub = |line| Call::new("shell_exec", json!({ "command": line, "cwd": "sub" }));
    assert!(desk.asks(&in_sub("./a.out 1")));
    desk.choose(&in_sub("cargo test"), "workspace");
    assert!(!desk.asks(&shell("cargo test")));
    for line in [
        "./a.out",
        "./a.out 1 2",
        "echo x | ./a.out 1",
        "cd sub && ./a.out 1",
    ] {
        assert!(desk.asks(&shell(line)), "{line}");
    }
}

#[test]
fn an_objection_past_the_fifth_is_not_approved_unseen() {
    let world = World::new("");
    let settings = json!({ "allowed_commands": [] });
    let desk = Desk::with(&world, "ws", settings, |approvals| approvals);
    for program in ["a", "b", "c", "d", "e"] {
        desk.choose(&shell(program), "exactly");
    }
    assert!(!desk.asks(&shell("a; b; c; d; e")));
    for line in ["a; b; c; d; e; f", "a; b; c; d; e | tail", "a | tail"] {
        assert!(desk.asks(&shell(line)), "{line}");
    }
}

#[test]
fn a_rule_for_edits_goes_by_where_a_path_leads() {
    let world = World::new("");
    world.write("ws/src/a.rs", "old");
    std::os::unix::fs::symlink("..", world.path("ws/src/up")).unwrap();
    let desk = Desk::new(&world);
    desk.choose(&write("src/a.rs"), "`src/`, for this session");
    let edit = json!({ "path": "./src/a.rs", "old": "old", "new": "new" });
    assert!(!desk.asks(&Call::new("file_edit", edit)) && !desk.asks(&write("src/new/b.rs")));
    for path in [
        "src2/a.rs",
        "src/../a.txt",
        "src/up/a.txt",
        "src/.git/hooks/pre-commit",
    ] {
        assert!(desk.asks(&write(path)), "{path}");
    }
    assert!(desk.asks(&Call::new("file_delete", json!({ "path": "src/a.rs" }))));
    assert!(desk.asks(&shell("touch src/a.rs")));
}

#[test]
fn all_that_can_be_undone_is_no_more_than_that() {
    let world = World::new("");
    let desk = Desk::new(&world);
    desk.choose(&write("a.txt"), UNDOABLE);
    for line in ["gdb ./a.out", "$x y", "git clean -fdx"] {
        assert!(!desk.asks(&shell(line)), "{line}");
    }
    assert!(
        desk.question(&write(".git/hooks/pre-commit"))
            .offers
            .is_empty()
    );

    *desk.seen.gaps.lock().unwrap() = vec![Gap::new("network", "it has the network")];
    let question = desk.question(&shell("make"));
    assert!(
        question.reasons[0]
            .message
            .ends_with("because it has the network")
    );
    assert_eq!(
        question.offers,
        ["allow exactly `make`, always in this workspace (undo may not cover it)"]
    );
}

#[test]
fn a_rule_covers_no_more_reach_and_no_other_reason_than_was_asked() {
    let world = World::new("");
    let desk = Desk::new(&world);
    let (call, gap) = (shell("cargo test"), |id| Gap::new(id, id));
    desk.choose(&call, "workspace");
    *desk.seen.gaps.lock().unwrap() = vec![gap("network")];
    desk.choose(&call, "workspace (undo may not cover it)");
    assert!(!desk.asks(&call));
    desk.seen.gaps.lock().unwrap().push(gap("writes /x"));
    assert!(desk.asks(&call));

    let stricter = Desk::with(&world, "ws", json!({ "allowed_commands": [] }), |it| it);
    stricter.choose(&call, "workspace");
    assert!(!stricter.asks(&call));
}

#[test]
fn an_approval_is_for_one_sender_and_its_session_or_workspace() {
    let world = World::new("");
    world.write("other/a.txt", "");
    let mut desk = Desk::new(&world);
    let (build, test) = (shell("cargo build"), shell("cargo test"));
    desk.choose(&build, "…`, for this session");
    desk.choose(&test, "workspace");
    for sender in [
        Sender::operator("mcp"),
        Sender::remote("terminal", "bob", None),
    ] {
        desk.session.sender = sender;
        assert!(desk.asks(&build) && desk.asks(&test));
    }
    let mut later = Desk::new(&world);
    assert!(!later.asks(&build));
    later.session.id = "two".into();
    assert!(later.asks(&build) && !later.asks(&test));
    assert!(Desk::with(&world, "other", json!({}), |it| it).asks(&test));
}
