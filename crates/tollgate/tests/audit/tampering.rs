//! Any change to a log is detected, and named.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tollgate::kernel::digest;
use tollgate_audit::{Problem, Reader};

use super::setup::*;

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })
}

/// Mends the chain from line `first` on, as anyone can without the key.
pub(super) fn rechain(lines: &mut [String], first: usize) {
    for index in first - 1..lines.len() {
        let prev = if index == 0 {
            "0".repeat(64)
        } else {
            digest(lines[index - 1].trim_end())
        };
        let (_, rest) = lines[index].split_once(",\"kind\"").unwrap();
        lines[index] = format!(
            "{{\"v\":1,\"n\":{},\"prev\":\"{prev}\",\"kind\"{rest}",
            index + 1
        );
    }
}

#[test]
fn any_change_of_one_byte_is_detected_with_either_key() {
    let world = audited("");
    let (good, [secret, public]) = (fill(&world, 2).concat().into_bytes(), trusts(&world));
    let change = (0..3, any::<Index>(), any::<u8>());
    let held = runner(600).run(&change, |(kind, at, byte)| {
        let mut bytes = good.clone();
        let at = at.index(good.len());
        match kind {
            0 => bytes[at] = byte,
            1 => bytes.insert(at, byte),
            _ => drop(bytes.remove(at)),
        }
        // Without its last newline a log still holds every record, whole.
        prop_assume!(bytes != good && bytes != good[..good.len() - 1]);
        world.write(LOG, &bytes);
        let same = good.iter().zip(&bytes).take_while(|(was, is)| was == is);
        let line = 1 + same.filter(|(byte, _)| **byte == b'\n').count() as u64;
        prop_assert_eq!(fault(&world, &secret).map(|(line, _)| line), Some(line));
        prop_assert!(fault(&world, &public).is_some());
        Ok(())
    });
    held.unwrap();
}

#[test]
fn every_byte_of_the_last_line_is_guarded_though_nothing_follows_it() {
    let world = audited("");
    let lines = fill(&world, 1);
    let trusts = trusts(&world);
    let good = lines.concat().into_bytes();
    for at in good.len() - lines[4].len()..good.len() {
        let mut bytes = good.clone();
        // This turns a hex digit into its other case.
        bytes[at] ^= 0x20;
        world.write(LOG, &bytes);
        assert!(
            trusts.iter().all(|trust| fault(&world, trust).is_some()),
            "byte {at}"
        );
    }
}

#[test]
fn every_removed_moved_or_copied_record_is_named() {
    let world = audited("");
    let good = fill(&world, 2);
    let trusts = trusts(&world);
    let expect = |lines: &[String], index: usize, problem| {
        world.write(LOG, lines.concat());
        for trust in &trusts {
            assert_eq!(
                fault(&world, trust),
                Some((index as u64 + 1, problem)),
                "{lines:#?}"
            );
        }
    };
    for from in 0..good.len() {
        let mut without = good.clone();
        let line = without.remove(from);
        if from < without.len() {
            expect(&without, from, Problem::Removed);
        }
        for to in (0..good.len()).filter(|&to| to != from) {
            let mut moved = without.clone();
            let mut copied = good.clone();
            moved.insert(to, line.clone());
            expect(&moved, from.min(to), Problem::Reordered);
            copied.insert(to, line.clone());
            expect(&copied, to, Problem::Inserted);
        }
    }
}

#[test]
fn an_edited_or_invented_record_is_named() {
    let world = audited("");
    let (good, [secret, public]) = (fill(&world, 2), trusts(&world));
    let mut lines = good.clone();
    lines[6] = lines[6].replace("look", "cook");
    world.write(LOG, lines.concat());
    assert_eq!(
        [fault(&world, &secret), fault(&world, &public)],
        [Some((7, Problem::Edited)); 2]
    );

    for invented in [lines[6].as_str(), "{}\n", "\n"] {
        let mut lines = good.clone();
        lines.insert(6, invented.into());
        world.write(LOG, lines.concat());
        assert_eq!(
            fault(&world, &secret),
            Some((7, Problem::Inserted)),
            "{invented}"
        );
        assert!(
            matches!(fault(&world, &public), Some((7 | 8, Problem::Inserted))),
            "{invented}"
        );
    }
}

#[test]
fn mending_the_chain_does_not_hide_a_change() {
    let world = audited("");
    let (mut lines, [secret, public]) = (fill(&world, 3), trusts(&world));
    lines[7] = lines[7].replace("look", "cook");
    rechain(&mut lines, 8);
    world.write(LOG, lines.concat());
    assert_eq!(fault(&world, &secret), Some((8, Problem::Edited)));
    assert!(
        summary(&world, &public, None)
            .fault
            .unwrap()
            .reason
            .contains("lines 6 to 10")
    );

    // Nor does dropping the checkpoints that would give it away.
    lines.remove(14);
    lines.remove(9);
    rechain(&mut lines, 8);
    world.write(LOG, lines.concat());
    assert_eq!(fault(&world, &public), Some((6, Problem::Unsigned)));
    // And the key's owner is not led to sign it.
    assert!(
        log(&world)
            .seal()
            .unwrap_err()
            .to_string()
            .contains("not written with this key")
    );
}

#[test]
fn a_change_is_placed_among_more_checkpoints_than_one_batch_holds() {
    let world = audited("");
    let (mut lines, [_, public]) = (fill(&world, 900), trusts(&world));
    assert_eq!(summary(&world, &public, None).signed, 4500);
    for (index, first) in [(4496, 4496), (11, 11)] {
        lines[index] = lines[index].replace("look", "cook");
        rechain(&mut lines, index + 1);
        world.write(LOG, lines.concat());
        assert_eq!(fault(&world, &public), Some((first, Problem::Edited)));
    }
}

#[test]
fn a_known_head_shows_a_cut_tail_even_after_the_log_has_grown_again() {
    let world = audited("");
    let lines = fill(&world, 2);
    let trusts = trusts(&world);
    let head = summary(&world, &trusts[0], None).head;
    let found = |trust| {
        summary(&world, trust, Some(head))
            .fault
            .map(|fault| (fault.line, fault.problem))
    };
    fill(&world, 1);
    assert_eq!(trusts.each_ref().map(found), [None; 2]);
    for kept in 0..lines.len() {
        world.write(
            LOG,
            lines[..kept].concat() + lines[kept].split_at(kept * 20).0,
        );
        assert_eq!(
            trusts.each_ref().map(found),
            [Some((kept as u64 + 1, Problem::Cut)); 2]
        );
    }
    fill(&world, 1);
    assert_eq!(
        trusts.each_ref().map(found),
        [Some((10, Problem::Edited)); 2]
    );
}

#[test]
fn another_keys_log_is_told_from_an_edited_one() {
    let world = audited("");
    let other = audited("");
    fill(&world, 1);
    let [secret, public] = trusts(&other);
    assert_eq!(fault(&world, &secret), Some((1, Problem::Foreign)));
    assert!(
        summary(&world, &public, None)
            .fault
            .unwrap()
            .reason
            .contains("another key")
    );
}

#[test]
fn no_bytes_upset_the_reader_or_the_writer() {
    const PIECES: [&[u8]; 9] = [
        b"\n",
        b"\0\0",
        b"\xff\xfe",
        b"18446744073709551615",
        b"0",
        b"{\"v\":2",
        b"\"}",
        b"[[[[[[",
        b"\\u",
    ];
    let world = audited("");
    let good = fill(&world, 2).concat().into_bytes();
    let trusts = trusts(&world);
    let claim = serde_json::from_str(r#"{"tool":"look","value":""}"#).unwrap();
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..1000 {
        let mut bytes = good.clone();
        for _ in 0..random.usize(1..4) {
            // Half of the changes fall near the start of a line, where the fixed fields are.
            let starts: Vec<usize> = (0..bytes.len())
                .filter(|&at| at == 0 || bytes[at - 1] == b'\n')
                .collect();
            let near = random.choice(starts).unwrap_or(0) + random.usize(..16);
            let at = if random.bool() {
                near
            } else {
                random.usize(..=bytes.len())
            }
            .min(bytes.len());
            let end = bytes
                .len()
                .min(at + random.choice([0, 1, 2, 70, 700, 7000]).unwrap());
            let from = random.usize(..good.len() - 200);
            let piece = if random.bool() {
                random.choice(PIECES).unwrap()
            } else {
                &good[from..][..random.usize(..200)]
            };
            bytes.splice(at..end, piece.iter().copied());
        }
        world.write(LOG, &bytes);
        for trust in &trusts {
            let found = summary(&world, trust, None);
            let accepted = bytes.len() - found.torn_bytes as usize;
            assert!(
                found.fault.is_some() || good.starts_with(&bytes[..accepted]),
                "{}",
                bytes.escape_ascii()
            );
        }
        assert!(calls(&world).len() <= 8);
        assert!(
            Reader::open(&world.path(LOG))
                .unwrap()
                .claim(&claim, &trusts[0], None, &|_| {})
                .unwrap()
                .is_err()
        );
        let verified = fault(&world, &trusts[0]).is_none();
        match log(&world).seal() {
            Ok(_) => assert_eq!(
                fault(&world, &trusts[1]).is_none(),
                verified,
                "{}",
                bytes.escape_ascii()
            ),
            Err(_) => assert!(!verified && std::fs::read(world.path(LOG)).unwrap() == bytes),
        }
    }
}

#[test]
fn huge_and_non_utf8_lines_are_faults_and_the_calls_around_them_are_still_listed() {
    let world = audited("");
    let lines = fill(&world, 2);
    for (junk, said) in [
        (vec![b'x'; 5 << 20], "over 1 MiB"),
        (vec![0xc3, 0x28, 0x1b], "not an audit record"),
    ] {
        world.write(
            LOG,
            [
                lines[..5].concat().as_bytes(),
                &junk,
                b"\n",
                lines[5..].concat().as_bytes(),
            ]
            .concat(),
        );
        let reply = verify(&world, &[]);
        assert!(
            reply["line"] == 6 && reply["error"].as_str().unwrap().contains(said),
            "{reply}"
        );
        let done = world.tollgate(&["--json", "audit", "show"]);
        assert_eq!((done.status, done.json_lines().len()), (Some(1), 4));
        assert!(done.stderr.contains("does not verify: line 6"), "{done:?}");
    }
}

#[test]
fn a_log_that_an_editor_saved_is_refused_with_the_cause() {
    let world = audited("");
    let good = fill(&world, 1).concat();
    let saved = [
        (format!("\u{feff}{good}"), "byte-order mark"),
        (good.replace('\n', "\r\n"), "CR LF"),
        (format!("{good}\n"), "blank"),
    ];
    for (text, cause) in saved {
        world.write(LOG, text);
        assert!(
            verify(&world, &[])["error"]
                .as_str()
                .unwrap()
                .contains(cause),
            "{cause}"
        );
    }
}
