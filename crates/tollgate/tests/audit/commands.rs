//! `audit verify`, `show`, `claim` and `seal`, as people use them.

use serde_json::{Value, json};
use tollgate::kernel::{Error, Journal, Outcome, Reason};

use super::setup::*;
use crate::common::{World, finish};

fn claim(world: &World, claim: &Value, args: &[&str]) -> Value {
    let done = world.tollgate(&[&["--json", "audit", "claim", &claim.to_string()], args].concat());
    assert_eq!(
        done.status,
        Some(i32::from(done.json()["verified"] != true)),
        "{done:?}"
    );
    done.json()
}

fn read_gave(path: &str, value: &str) -> Value {
    json!({ "tool": "file_read", "args": { "path": path }, "value": value })
}

#[test]
fn lab_stretch_goal_3_a_durable_key_lets_a_claim_be_checked_after_the_process_is_gone() {
    let world = World::new("");
    let honest = read_gave("a.txt", "hello from a\n");
    let reply = world.call("file_read", json!({ "path": "a.txt" }));
    world.write("ws/a.txt", "changed since");
    assert_eq!(
        claim(&world, &honest, &[])["call"]["receipt"],
        reply["receipt"]
    );
    assert_eq!(
        claim(&world, &read_gave("a.txt", "secret API key = sk-..."), &[])["verified"],
        false
    );
}

#[test]
fn lab_stretch_goal_1_a_false_citation_blocks_at_layer_6_and_is_recorded() {
    let world = audited(FULL);
    let earlier = world.call("file_read", json!({ "path": "a.txt" }));
    // The key is the same, but the receipt is another session's.
    let reply = world.call(
        "file_write",
        json!({ "path": "b", "content": "x", "cites": [earlier["receipt"]] }),
    );
    assert!(
        reply["layer"] == 6 && !world.path("ws/b").exists(),
        "{reply}"
    );
    let call = show(&world, &["--verdict", "block"]).remove(0);
    assert_eq!(
        [&call["layer"], &call["effects"][1]["target"]],
        [&json!(6), &earlier["receipt"]]
    );
}

#[test]
fn a_claim_must_match_in_every_part_and_a_refusal_says_why() {
    let world = audited("");
    let replies = world.lines("call", &[read("a.txt"), read("absent"), read("../key")]);
    world.write("ws/a.txt", "later");
    world.lines("call", &[read("a.txt")]);
    let with = |name: &str, value: &Value| {
        let mut claim = read_gave("a.txt", "hello from a\n");
        claim[name] = value.clone();
        claim
    };
    let held = [
        with("receipt", &replies[0]["receipt"]),
        with("session", &show(&world, &[])[0]["session"]),
        with("args", &json!({ "path": "a.txt", "cites": [] })),
        json!({ "claim": read_gave("a.txt", "later") }),
    ];
    held.iter()
        .for_each(|one| assert_eq!(claim(&world, one, &[])["verified"], true, "{one}"));
    let refused = [
        (read_gave("a.txt", "hello from a"), "another result"),
        (read_gave("b.txt", "hello from a\n"), "no call"),
        (with("tool", &json!("file_list")), "no call"),
        (with("session", &json!("other")), "no call"),
        (with("receipt", &json!("tg-0")), "another"),
        (read_gave("absent", ""), "failed"),
        (read_gave("../key", ""), "blocked"),
    ];
    for (one, why) in refused {
        assert!(
            claim(&world, &one, &[])["reason"]
                .as_str()
                .unwrap()
                .contains(why),
            "{one}"
        );
    }
    for bad in [
        "",
        "[]",
        r#"{"tool":"file_read"}"#,
        r#"{"tool":"x","value":"","recipt":"tg-0"}"#,
    ] {
        assert_eq!(
            world.tollgate(&["audit", "claim", bad]).status,
            Some(2),
            "{bad}"
        );
    }
}

#[test]
fn a_forged_log_bears_out_no_claim() {
    let world = audited("");
    world.call("file_read", json!({ "path": "a.txt" }));
    let digest = tollgate::kernel::digest;
    let forged = world
        .read(LOG)
        .replace(&digest("hello from a\n"), &digest("lie"));
    let mut lines: Vec<String> = forged.split_inclusive('\n').map(String::from).collect();
    super::tampering::rechain(&mut lines, 1);
    for kept in [2, 3] {
        world.write(LOG, lines[..kept].concat());
        for args in [&[][..], &["--public-key", &key(&world).public()]] {
            assert!(
                claim(&world, &read_gave("a.txt", "lie"), args)["reason"]
                    .to_string()
                    .contains("does not verify")
            );
        }
    }
}

#[test]
fn a_third_party_needs_only_the_public_key_and_a_sealed_log() {
    let world = audited("");
    let stranger = World::new("");
    let log = log(&world);
    let public = world.tollgate(&["audit", "key"]).stdout;
    world.call("file_read", json!({ "path": "a.txt" }));
    log.begin(&session("s"), &record(1, json!({}))).unwrap();
    let path = world.path(LOG);
    let args = [path.to_str().unwrap(), "--public-key", &public];
    let reply = verify(&stranger, &args);
    assert_eq!(
        json!([reply["problem"], reply["line"]]),
        json!(["unsigned", 4])
    );
    let known = verify(&world, &[]);
    assert_eq!(
        verify(
            &stranger,
            &[&args[..], &["--head", known["head"].as_str().unwrap()]].concat()
        )["ok"],
        true
    );

    let head = world.tollgate(&["--json", "audit", "seal"]).json()["head"].clone();
    assert_eq!(
        world.tollgate(&["--json", "audit", "seal"]).json()["head"],
        head
    );
    assert_eq!(
        verify(&stranger, &args),
        json!({ "ok": true, "records": 5, "first": 1, "signed": 5, "head": head, "torn_bytes": 0 })
    );
    assert_eq!(
        claim(&stranger, &read_gave("a.txt", "hello from a\n"), &args)["verified"],
        true
    );
    let piped = finish(
        &mut stranger.command(&["audit", "verify", "/dev/stdin", args[1], args[2]]),
        world.read(LOG),
    );
    assert!(
        piped.status == Some(0) && piped.stdout.contains(head.as_str().unwrap()),
        "{piped:?}"
    );

    let unverified = stranger.tollgate(&["audit", "show", args[0]]);
    assert!(unverified.stdout.contains("file_read") && unverified.stderr.contains("Not verified"));
}

#[test]
fn bad_usage_is_status_2_and_a_missing_log_does_not_verify() {
    let world = audited("");
    let cases: [(&[&str], i32, &str); 7] = [
        (&["verify"], 1, "no audit log"),
        (&["verify", "absent"], 1, "absent"),
        (&["verify", "."], 1, "directory"),
        (&["verify", "--head", "7"], 2, "LINE:HASH"),
        (&["verify", "--public-key", "abc"], 2, "64 hex digits"),
        (&["show", "--since", "01/02/2026"], 2, "2026-03-01"),
        (&["show", "--verdict", "fine"], 2, "interrupted"),
    ];
    for (args, status, said) in cases {
        let done = world.tollgate(&[&["audit"], args].concat());
        assert!(
            done.status == Some(status) && done.stderr.contains(said),
            "{args:?} {done:?}"
        );
    }
}

#[test]
fn show_filters_by_session_tool_verdict_and_time() {
    const DAY: u64 = 86_400_000;
    const NEW_YEAR_2020: u64 = 18_262 * DAY;
    let world = audited("");
    let past = [
        ("abc", "look", Outcome::Succeeded),
        (
            "abd",
            "look",
            Outcome::Blocked(Reason::block("test", "", "no")),
        ),
        ("abd", "move", Outcome::Error(Error::new("bad arguments"))),
    ];
    for (day, (id, tool, outcome)) in (0..).zip(past) {
        let mut record = record(day + 2, json!({}));
        record.time = NEW_YEAR_2020 + day * DAY;
        record.tool = tool.into();
        record.outcome = outcome;
        log(&world).end(&session(id), &record).unwrap();
    }
    let reply = world.call("file_read", json!({ "path": "a.txt" }));
    let cases: [(&[&str], &[u64]); 13] = [
        (&[], &[2, 3, 4, 1]),
        (&["--session", "abd"], &[3, 4]),
        (&["--tool", "look"], &[2, 3]),
        (&["--tool", "move,file_read"], &[4, 1]),
        (&["--verdict", "allow"], &[2, 1]),
        (&["--verdict", "blocked", "--verdict", "failed"], &[3, 4]),
        (&["--session", "ab", "--verdict", "ok"], &[2]),
        (
            &[
                "--since",
                "2020-01-02T00:00Z",
                "--until",
                "2020-01-03T01:00+01:00",
            ],
            &[3],
        ),
        (&["--since", "2020-06-01"], &[1]),
        (&["--until", "2d"], &[2, 3, 4]),
        (&["--sender", "terminal:eve"], &[]),
        (&["--receipt", reply["receipt"].as_str().unwrap()], &[1]),
        (&["--session", "abd", "--last", "1"], &[4]),
    ];
    for (filters, expected) in cases {
        let found: Vec<u64> = show(&world, filters)
            .iter()
            .map(|call| call["seq"].as_u64().unwrap())
            .collect();
        assert_eq!(found, expected, "{filters:?}");
    }
    let mut local = world.command(&[
        "audit",
        "show",
        "--since",
        "2020-01-02 09:00",
        "--until",
        "2020-01-03",
    ]);
    assert!(
        finish(local.env("TZ", "JST-9"), "")
            .stdout
            .starts_with("2020-01-02 09:00:00  blocked")
    );
}
