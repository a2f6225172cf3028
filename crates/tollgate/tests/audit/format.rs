//! The format is a promise: version 1 stays readable, by this program and by others.

use std::process::Command;

use serde_json::{Value, json};

use super::rotation::{archive, rotated};
use super::setup::*;
use super::tampering::rechain;
use crate::common::{Done, World};

/// Written by version 0.1.0, with a key made for these tests. Never write them anew.
const V1_KEY: &str = include_str!("../fixtures/audit/v1.key");
const V1_LOG: &str = include_str!("../fixtures/audit/v1.jsonl");
const V1_PUBLIC: &str = "4dfe148e77d18bb1e7a8a347e6a4b486d4ea33d42cc7d0fd09f09826088894cc";
const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../docs/examples/verify-audit.py"
);

fn version_1() -> World {
    let world = audited(FULL);
    world.write("key", V1_KEY);
    world.write(LOG, V1_LOG);
    world
}

#[test]
fn a_version_1_log_and_key_are_read_and_can_be_added_to() {
    let world = version_1();
    assert_eq!(key(&world).public(), V1_PUBLIC);
    assert_eq!(verify(&world, &["--public-key", V1_PUBLIC])["ok"], true);
    let calls = show(&world, &[]);
    let statuses: Vec<&Value> = calls.iter().map(|call| &call["status"]).collect();
    assert_eq!(
        json!(statuses),
        json!(["ok", "ok", "failed", "blocked", "interrupted", "ok"])
    );

    let text = |name: &str| calls[0][name].as_str().unwrap();
    let receipt = key(&world).signer().sign(
        text("session"),
        1,
        text("tool"),
        &calls[0]["args"],
        text("digest"),
    );
    assert_eq!(receipt, text("receipt"));

    world.lines("call", &[write("b", "x")]);
    assert!(world.read(LOG).starts_with(V1_LOG) && show(&world, &[]).len() == 7);
}

#[test]
fn a_version_1_log_is_kept_whole_when_it_is_rotated() {
    let world = version_1();
    world.configure(&format!("{KEYED}audit_max_bytes = 1\n"));
    world.lines("call", &[read("a.txt")]);
    assert!(
        std::fs::read_to_string(&archive(&world)[0])
            .unwrap()
            .starts_with(V1_LOG)
    );
    assert_eq!(show(&world, &["--public-key", V1_PUBLIC]).len(), 7);
}

#[test]
fn a_newer_log_is_refused_by_reader_and_writer() {
    let world = version_1();
    world.write(
        LOG,
        V1_LOG
            .lines()
            .next()
            .unwrap()
            .replace("{\"v\":1", "{\"v\":2")
            + "\n",
    );
    assert_eq!(verify(&world, &[])["problem"], "newer");
    assert!(
        world.lines("call", &[read("a.txt")])[0]["error"]
            .to_string()
            .contains("version 2; upgrade")
    );
}

#[test]
#[ignore = "needs python3"]
fn the_example_script_agrees_with_the_binary() {
    let world = version_1();
    world.lines(
        "call",
        &[
            write("ü\n.txt", "\u{2028}☃\"}"),
            read("a.txt"),
            read("../key"),
        ],
    );
    let good = world.read(LOG);
    let other = key(&audited("")).public();
    let head = verify(&world, &[])["head"].as_str().unwrap().to_owned();
    let lines: Vec<String> = good.split_inclusive('\n').map(String::from).collect();
    let mut mended: Vec<String> = lines
        .iter()
        .map(|line| line.replace("a.txt", "b.txt"))
        .collect();
    rechain(&mut mended, 1);

    let cases = [
        (good.clone(), V1_PUBLIC, Some(&head), true),
        (good.clone() + "{\"v\":1,\"n", V1_PUBLIC, None, true),
        (V1_LOG.into(), V1_PUBLIC, None, true),
        (V1_LOG.into(), V1_PUBLIC, Some(&head), false),
        (good.clone(), other.as_str(), None, false),
        (good.clone() + "junk", V1_PUBLIC, None, false),
        (good.replacen("a.txt", "b.txt", 1), V1_PUBLIC, None, false),
        (mended.concat(), V1_PUBLIC, None, false),
        (lines[1..].concat(), V1_PUBLIC, None, false),
        (lines[..lines.len() - 1].concat(), V1_PUBLIC, None, false),
    ];
    for (number, (log, public, known, ok)) in cases.into_iter().enumerate() {
        world.write(LOG, log);
        let mut script = Command::new("python3");
        let done = Done::from(
            script
                .arg(SCRIPT)
                .arg(world.path(LOG))
                .arg(public)
                .args(known)
                .output()
                .unwrap(),
        );
        let known = known.iter().flat_map(|head| ["--head", head]);
        let reply = verify(
            &world,
            &["--public-key", public]
                .into_iter()
                .chain(known)
                .collect::<Vec<_>>(),
        );
        assert_eq!(
            [done.status == Some(0), reply["ok"] == true],
            [ok; 2],
            "case {number}: {done:?} {reply}"
        );
        assert_eq!(
            done.stdout.trim().strip_prefix("ok "),
            reply["head"].as_str()
        );
        assert!(ok || done.stderr.starts_with("not verified"), "{done:?}");
    }
}

#[test]
#[ignore = "needs python3"]
fn the_example_script_verifies_a_rotated_log() {
    let world = rotated(200);
    let mut script = Command::new("python3");
    let done = Done::from(
        script
            .arg(SCRIPT)
            .arg(world.path(LOG))
            .arg(key(&world).public())
            .output()
            .unwrap(),
    );
    assert_eq!(
        done.stdout.trim().strip_prefix("ok "),
        verify(&world, &[])["head"].as_str(),
        "{done:?}"
    );
}
