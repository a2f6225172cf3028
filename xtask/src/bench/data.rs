//! What it costs to get through much data.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::json;
use sha2::{Digest, Sha256};
use tollgate_kernel::{Signer, digest};

use super::Row;
use super::rig::{Place, Rig, race};
use crate::output;

pub(super) fn receipt(_: &Rig) -> Result<Vec<Row>> {
    let (signer, args, result) = (
        Signer::new(&[7; 32]),
        json!({ "path": "big.txt" }),
        "x".repeat(1_000_000),
    );
    let sign = || Ok(signer.sign("session", 1, "file_read", &args, &digest(&result)));
    let times = race(500, sign, || Ok(Sha256::digest(&result)))?;
    Ok(vec![Row::ratio(
        "A receipt over 1 MB",
        "SHA-256",
        times,
        Some(1.2),
    )])
}

/// Streams `calls` through one `tollgate call`.
fn feed(place: &Place, calls: impl Iterator<Item = String>) -> Result<()> {
    place.write("calls.jsonl", String::from_iter(calls))?;
    output(
        place
            .tollgate(&["call"])
            .stdin(File::open(place.path("calls.jsonl"))?)
            .stdout(Stdio::null()),
    )
    .map(drop)
}

pub(super) fn audit(rig: &Rig) -> Result<Vec<Row>> {
    const VERIFY: [&str; 2] = ["audit", "verify"];
    // The limit keeps all the records in one file.
    let place = Place::new(
        &rig.full,
        "autonomy.level = 'full'\nreceipts.audit_max_bytes = 100_000_000_000",
    )?;
    let read = format!(
        "{}\n",
        json!({ "tool": "file_read", "args": { "path": "notes.txt" } })
    );
    let records = || {
        Ok::<_, anyhow::Error>(
            BufReader::new(File::open(place.path("state/audit.jsonl"))?)
                .split(b'\n')
                .count(),
        )
    };
    feed(&place, std::iter::repeat_n(read.clone(), 10_000))?;
    let (small, few) = (place.peak(&VERIFY)?, records()?);
    feed(
        &place,
        std::iter::repeat_n(read, (1_000_000 - few) * 10_000 / few + 1_000),
    )?;
    let mut sum = place.program("sha256sum", &["../state/audit.jsonl"]);
    let times = race(
        3,
        || output(&mut place.tollgate(&VERIFY)),
        || output(&mut sum),
    )?;
    let work = format!("`audit verify` of {} records", records()?);
    let growth = Row::memory(
        &format!("Its peak memory, over that for {few}"),
        place.peak(&VERIFY)? - small,
        Some(1.0),
    );

    let (plain, write) = (
        Place::new(&rig.lean, "[autonomy]\nlevel = 'full'")?,
        json!({ "tool": "file_write", "args": { "path": "b", "content": "x" } }),
    );
    let (mut on, mut off) = (place.session()?, plain.session()?);
    let writes = Row::ratio(
        "A `file_write` with its audit record and checkpoint",
        "an image without them",
        race(300, || on.call(&write), || off.call(&write))?,
        None,
    );
    Ok(vec![
        Row::ratio(&work, "`sha256sum`", times, Some(4.0)),
        growth,
        writes,
    ])
}

/// A line of made-up words, some common and most not.
fn sentence(random: &mut fastrand::Rng) -> String {
    let words = (0..10).map(|_| {
        let mut letters = fastrand::Rng::with_seed(10_f64.powf(4.0 * random.f64()) as u64);
        String::from_iter((0..letters.usize(3..9)).map(|_| letters.lowercase()))
    });
    Vec::from_iter(words).join(" ")
}

pub(super) fn search(rig: &Rig) -> Result<Vec<Row>> {
    let (place, mut random) = (Place::new(&rig.full, "")?, fastrand::Rng::with_seed(1));
    let mut text = String::from_iter((0..20_000).map(|_| sentence(&mut random) + "\n"));
    text.truncate(1_000_000);
    for number in 0..2_000 {
        let rare = if number % 100 == 0 {
            "\nneedle_4711\n"
        } else {
            "\n"
        };
        let part = text
            .get(random.usize(..950_000)..)
            .and_then(|rest| rest.get(..50_000))
            .unwrap_or_default();
        place.write(
            &format!("ws/{:02}/{number}.txt", number / 50),
            [part, rare].concat(),
        )?;
    }
    let row = |pattern: &str| {
        let mut ours = place.tollgate(&[
            "call",
            &json!({ "tool": "file_search", "args": { "pattern": pattern } }).to_string(),
        ]);
        let mut ripgrep = place.program("rg", &["-n", pattern, "."]);
        ensure!(
            output(&mut ours)?.matches("needle_4711").count() == 20,
            "the search missed some lines"
        );
        let times = race(20, || output(&mut ours), || output(&mut ripgrep))?;
        Ok(Row::ratio(
            &format!("`file_search` of 100 MB for `{pattern}`"),
            "ripgrep",
            times,
            Some(1.1),
        ))
    };
    ["needle_4711", r"[a-z]+_\d{4}"]
        .into_iter()
        .map(row)
        .collect()
}

pub(super) fn memory(rig: &Rig) -> Result<Vec<Row>> {
    let filled = |entries: usize| {
        let (place, mut random) = (
            Place::new(&rig.full, "[autonomy]\nlevel = 'full'")?,
            fastrand::Rng::with_seed(2),
        );
        let store = |number: usize| {
            let value = format!(
                "{} {}",
                if number == 5_000 {
                    "zeppelin"
                } else {
                    "everywhere"
                },
                sentence(&mut random)
            );
            format!(
                "{}\n",
                json!({
                    "tool": "memory_store",
                    "args": { "key": format!("k{number}"), "value": value },
                })
            )
        };
        feed(&place, (0..entries).map(store)).map(|()| place)
    };
    let (large, small) = (filled(100_000)?, filled(10_000)?);
    let (mut large, mut small) = (large.session()?, small.session()?);
    let mut row = |kind: &str, word: &str, rounds: usize, target: f64| {
        let recall = json!({ "tool": "memory_recall", "args": { "query": word } });
        ensure!(
            large.call(&recall)?.contains(word),
            "{word} was not recalled"
        );
        let times = race(rounds, || large.call(&recall), || small.call(&recall))?;
        Ok(Row::ratio(
            &format!("`memory_recall` of a {kind} word among 100,000"),
            "among 10,000",
            times,
            Some(target),
        ))
    };
    [
        row("rare", "zeppelin", 500, 2.0),
        row("common", "everywhere", 30, 10.0),
    ]
    .into_iter()
    .collect()
}
