//! Killed writers, shared logs, and logs that cannot be written.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tollgate::kernel::Journal;
use tollgate_audit::{Reader, Status};

use super::setup::*;
use crate::common::{World, finish};

#[test]
fn no_acknowledged_record_is_lost_at_200_kill_points() {
    let mut random = fastrand::Rng::with_seed(200);
    // Each log lives through ten kills.
    for _ in 0..20 {
        let world = audited(FULL);
        let ([secret, _], mut acknowledged) = (trusts(&world), BTreeSet::new());
        for round in 0..10 {
            let request = |number| match random.bool() {
                true => write(
                    &format!("out-{round}-{number}"),
                    &"x".repeat(random.usize(..1200)),
                ),
                false => read("a.txt"),
            };
            let input: String = (0..30)
                .map(request)
                .map(|request| format!("{request}\n"))
                .collect();
            let mut child = world.command(&["--json", "call"]).spawn().unwrap();
            child
                .stdin
                .as_mut()
                .unwrap()
                .write_all(input.as_bytes())
                .unwrap();
            let mut replies = BufReader::new(child.stdout.take().unwrap())
                .lines()
                .map(Result::unwrap);
            let mut seen: Vec<String> = replies
                .by_ref()
                .take(random.usize(usize::from(round == 0)..4))
                .collect();
            std::thread::sleep(Duration::from_micros(random.u64(..6000)));
            child.kill().and_then(|()| child.wait()).unwrap();
            seen.extend(replies);
            let receipt =
                |reply: &String| serde_json::from_str::<Value>(reply).unwrap()["receipt"].clone();
            acknowledged.extend(
                seen.iter()
                    .map(|reply| receipt(reply).as_str().unwrap().to_owned()),
            );

            assert_eq!(fault(&world, &secret), None);
            let calls = calls(&world);
            assert!(
                acknowledged.is_subset(
                    &calls
                        .iter()
                        .filter_map(|call| call.receipt.clone())
                        .collect()
                )
            );
            assert!(
                calls
                    .iter()
                    .all(|call| matches!(call.status, Status::Ok | Status::Interrupted))
            );
            let names = fs::read_dir(world.path("ws"))
                .unwrap()
                .map(|entry| entry.unwrap().file_name());
            for name in names
                .map(|name| name.into_string().unwrap())
                .filter(|name| name.starts_with("out-"))
            {
                assert!(
                    calls.iter().any(|call| call.args["path"] == name),
                    "{name} was written with no record"
                );
            }
        }
    }
}

/// A real kill seldom lands inside a write, so this cuts the last two lines at every byte.
#[test]
fn a_line_torn_at_any_byte_is_no_fault_and_the_next_writer_mends_it() {
    let world = audited("");
    let (lines, [secret, public]) = (fill(&world, 1), trusts(&world));
    let good = lines.concat().into_bytes();
    for cut in lines[..3].concat().len()..good.len() {
        let whole = good[..=cut].iter().filter(|&&byte| byte == b'\n').count();
        let kept = lines[..whole].concat();
        // A power cut may leave zeros where the rest should be.
        let zeros = if cut % 3 == 0 && good[cut] != b'\n' {
            50
        } else {
            0
        };
        world.write(LOG, [&good[..cut], &vec![0; zeros]].concat());
        let found = summary(&world, &secret, None);
        let torn = cut.saturating_sub(kept.len()) + zeros;
        assert_eq!(
            (found.fault, found.records, found.torn_bytes),
            (None, whole as u64, torn as u64),
            "{cut}"
        );

        log(&world).seal().unwrap();
        assert_eq!(fault(&world, &public), None, "{cut}");
        let mended = world.read(LOG);
        assert!(
            mended.starts_with(&kept)
                && mended.contains(&format!("\"bytes\":{torn},")) == (torn > 0),
            "{cut}"
        );
        assert_eq!(calls(&world)[1].status == Status::Ok, whole >= 4);
    }
}

#[test]
fn an_unconfined_action_shows_as_running_and_then_as_interrupted() {
    let action =
        "[actions.nap]\ndescription = 'Waits'\ncommand = ['sleep', '20']\nsandbox = false\n";
    let world = audited(&format!("{FULL}{action}"));
    world.write(LOG, "");
    let mut child = world
        .command(&["call", r#"{"tool":"nap"}"#])
        .spawn()
        .unwrap();
    let start = Instant::now();
    while show(&world, &["--verdict", "running"]).is_empty() {
        assert!(
            start.elapsed() < Duration::from_secs(15),
            "{:?}",
            show(&world, &[])
        );
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    world.lines("call", &[read("a.txt")]);

    let facts: Vec<Value> = show(&world, &[])
        .iter()
        .map(|c| json!([c["tool"], c["status"], c["sandbox"]]))
        .collect();
    assert_eq!(
        json!(facts),
        json!([["nap", "interrupted", "none"], ["file_read", "ok", null]])
    );
    let text = world
        .tollgate(&["audit", "show", "--verdict", "interrupted"])
        .stdout;
    assert!(
        text.contains("interrupted  nap")
            && text.contains("sandbox: none")
            && !text.contains("file_read")
    );
}

#[test]
fn a_call_that_ends_while_the_log_is_being_listed_is_not_taken_for_interrupted() {
    let world = audited("");
    world.lines("call", &[read("a.txt")]);
    let whole = world.read(LOG);
    let (begin, rest) = whole.split_at(whole.find('\n').unwrap() + 1);
    world.write(LOG, begin);
    let reader = Reader::open(&world.path(LOG)).unwrap();
    assert_eq!(listed(&reader)[0].status, Status::Interrupted);
    append(&world, rest.as_bytes());
    assert_eq!(listed(&reader)[0].status, Status::Running);
}

#[test]
fn a_resumed_session_that_reuses_a_number_does_not_hide_the_interrupted_call() {
    let world = audited("");
    let log = log(&world);
    let session = session("s");
    let record = record(1, json!({}));
    log.begin(&session, &record)
        .and_then(|()| log.begin(&session, &record))
        .unwrap();
    log.end(&session, &record).unwrap();
    assert_eq!(
        calls(&world)
            .iter()
            .map(|call| call.status)
            .collect::<Vec<_>>(),
        [Status::Interrupted, Status::Ok]
    );
}

#[test]
fn processes_and_threads_share_one_log_while_it_is_being_verified() {
    let world = &audited(FULL);
    world.write(LOG, "");
    let (shared, [secret, public]) = (&log(world), trusts(world));
    std::thread::scope(|scope| {
        let process = |name| {
            let requests: Vec<Value> = (0..25)
                .flat_map(|_| [write(name, "x"), read(name)])
                .collect();
            scope.spawn(move || {
                assert!(
                    world
                        .lines("call", &requests)
                        .iter()
                        .all(|reply| reply["ok"] == true)
                )
            })
        };
        let thread = |name| {
            let call = move |seq| shared.end(&session(name), &record(seq, json!({}))).unwrap();
            scope.spawn(move || (1..=50).for_each(call))
        };
        let writers = [
            process("p"),
            process("q"),
            process("r"),
            process("s"),
            thread("t"),
            thread("u"),
        ];
        while !writers.iter().all(|writer| writer.is_finished()) {
            let found = summary(world, &secret, None);
            assert_eq!((found.fault, found.torn_bytes), (None, 0));
        }
    });
    shared.seal().unwrap();
    assert_eq!(fault(world, &public), None);
    assert_eq!(
        calls(world)
            .iter()
            .filter(|call| call.status == Status::Ok)
            .count(),
        300
    );
}

fn assert_blocked(world: &World, reply: &Value, cause: &str) {
    let error = reply["error"].as_str().unwrap_or_default();
    assert!(
        reply["layer"] == 6 && error.contains("receipts.audit_log") && error.contains(cause),
        "{reply}"
    );
    assert!(reply["value"].is_null() && !world.path("ws/new.txt").exists());
}

#[test]
fn nothing_runs_while_the_log_cannot_be_written() {
    let places = [
        ("home", "directory"),
        ("file/log", "directory"),
        ("/dev/null", "regular file"),
        ("file", "this key"),
    ];
    for (place, cause) in places {
        let world = audited(&format!("audit_log = '{place}'\n{FULL}"));
        world.write("file", "not a log");
        for reply in world.lines("call", &[write("new.txt", "x"), read("a.txt")]) {
            assert_blocked(&world, &reply, cause);
        }
        assert_eq!(world.read("file"), "not a log");
    }
}

#[test]
fn a_full_log_blocks_the_call_and_is_left_whole() {
    let world = audited(FULL);
    let before = fill(&world, 1).concat();
    // A limit on file size cuts a write short as a full disk does. It counts blocks of 512 bytes.
    let limit = format!(
        "trap '' XFSZ; ulimit -f {}; exec \"$0\" --json call",
        before.len() / 512 + 1
    );
    let plain = world.command(&[]);
    let mut limited = Command::new("/bin/sh");
    limited
        .args(["-c", &limit])
        .arg(plain.get_program())
        .current_dir(world.path("ws"))
        .env_clear();
    limited.envs(
        plain
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    limited.stdin(Stdio::piped()).stdout(Stdio::piped());
    assert_blocked(
        &world,
        &finish(&mut limited, write("new.txt", &"x".repeat(600)).to_string()).json(),
        "too large",
    );
    assert_eq!(world.read(LOG), before);
    assert_eq!(world.lines("call", &[write("new.txt", "x")])[0]["ok"], true);
}

#[test]
fn junk_at_the_end_is_kept_as_evidence_and_blocks_calls() {
    for junk in ["junk", "junk\n", "\n"] {
        let world = audited(FULL);
        let before = fill(&world, 1).concat() + junk;
        append(&world, junk.as_bytes());
        assert_blocked(
            &world,
            &world.lines("call", &[write("new.txt", "x")])[0],
            "move the file away",
        );
        assert_eq!(world.read(LOG), before);
    }
}

#[test]
fn a_log_that_is_moved_away_is_followed_by_a_new_one() {
    let world = audited("");
    let log = log(&world);
    let session = session("s");
    log.end(&session, &record(1, json!({}))).unwrap();
    fs::rename(world.path(LOG), world.path("old.jsonl")).unwrap();
    log.end(&session, &record(2, json!({}))).unwrap();
    assert_eq!(
        [
            &verify(&world, &[])["records"],
            &verify(&world, &["../old.jsonl"])["records"]
        ],
        [1, 1]
    );
}
