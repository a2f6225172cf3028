//! What it costs to start: a turn, a check, a command.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Row;
use super::model::Model;
use super::rig::{LEAN, Place, Rig, race, seconds};
use crate::output;

const RUN: [&str; 2] = ["run", "What is the number in notes.txt?"];

pub(super) fn turn(rig: &Rig) -> Result<Vec<Row>> {
    let model = Model::start()?;
    let place = Place::new(&rig.full, &model.config())?;
    let report = output(&mut place.tollgate(&RUN))?;
    ensure!(
        report.contains("\"receipt\""),
        "the turn read nothing: {report}"
    );
    for (name, request) in ["first.json", "second.json"]
        .iter()
        .zip(model.requests.iter())
    {
        place.write(
            name,
            request.get().context("the model was not asked twice")?,
        )?;
    }
    let url = format!("{}/chat/completions", model.url);
    let mut curl = place.program(
        "curl",
        &[
            "-sf",
            "--json",
            "@../first.json",
            &url,
            "--next",
            "-sf",
            "--json",
            "@../second.json",
            &url,
        ],
    );
    Ok(vec![
        Row::ratio(
            "A `run` turn with one `file_read`",
            "`curl`",
            race(
                200,
                || output(&mut place.tollgate(&RUN)),
                || output(&mut curl),
            )?,
            Some(0.9),
        ),
        Row::memory("Its peak memory", place.peak(&RUN)?, Some(8.0)),
        Row::memory(
            &format!("The same, `{LEAN}`"),
            Place::new(&rig.lean, &model.config())?.peak(&RUN)?,
            Some(8.0),
        ),
    ])
}

pub(super) fn start(rig: &Rig) -> Result<Vec<Row>> {
    let place = Place::new(&rig.small, "[autonomy]\nlevel = 'supervised'")?;
    let mut check = place.tollgate(&[
        "check",
        r#"{"tool":"file_read","args":{"path":"notes.txt"}}"#,
    ]);
    let mut nothing = place.program("/bin/true", &[]);
    let times = race(1000, || output(&mut check), || output(&mut nothing))?;
    Ok(vec![Row::ratio(
        "One `check` from a cold start",
        "`/bin/true`",
        times,
        Some(3.0),
    )])
}

/// The lines are only ever parsed: by `check`, and by `bash -n`.
pub(super) fn check(rig: &Rig) -> Result<Vec<Row>> {
    let text = rig
        .lines
        .as_ref()
        .map_or(Ok(include_str!("lines.txt").repeat(50)), fs::read_to_string)?;
    let (place, lines) = (Place::new(&rig.full, "")?, Vec::from_iter(text.lines()));
    let call = |line: &&str| {
        format!(
            "{}\n",
            json!({ "tool": "shell_exec", "args": { "command": line } })
        )
    };
    place.write("calls.jsonl", String::from_iter(lines.iter().map(call)))?;
    let ours = seconds(|| {
        let verdicts = output(
            place
                .tollgate(&["check"])
                .stdin(File::open(place.path("calls.jsonl"))?),
        )?;
        ensure!(
            verdicts.lines().count() == lines.len(),
            "some lines got no verdict"
        );
        Ok(())
    })?;
    let theirs = seconds(|| {
        Ok(lines.iter().try_for_each(|line| {
            place
                .program("bash", &["-n", "-c", "--", line])
                .output()
                .map(drop)
        })?)
    })?;
    Ok(vec![Row::ratio(
        &format!("`check` over {} one-liners", lines.len()),
        "`bash -n` for each",
        [ours, theirs],
        Some(0.1),
    )])
}

/// Commands in a project: one that changes a file, with its checkpoint and its audit record, and a
/// reader.
pub(super) fn project(rig: &Rig) -> Result<Vec<Row>> {
    const LINE: &str = "echo 1 >> count.txt";
    let place = Place::new(&rig.full, "autonomy.level = 'auto'")?;
    place.fill(2_000, 4_000, 10)?;
    // The baseline's own file, so that the checkpoints see no change but the call's.
    place.write("plain/count.txt", "")?;
    let mut plain = place.program("/bin/bash", &["-c", LINE]);
    plain.current_dir(place.path("plain"));
    let call = json!({ "tool": "shell_exec", "args": { "command": LINE } });
    let mut session = place.session()?;
    let times = race(300, || session.call(&call), || output(&mut plain))?;
    ensure!(
        output(&mut place.tollgate(&["changes"]))?.contains("count.txt"),
        "the command got no checkpoint"
    );
    let read = json!({ "tool": "shell_exec", "args": { "command": "/bin/true" } });
    let mut plain = place.program("/bin/bash", &["-c", "/bin/true"]);
    let reads = race(300, || session.call(&read), || output(&mut plain))?;
    let work = |what: &str| format!("`shell_exec` of {what}, in 2,000 files");
    Ok(vec![
        Row::ratio(&work("a writer"), "`bash -c`", times, Some(3.0)),
        Row::ratio(&work("`/bin/true`"), "`bash -c`", reads, None),
    ])
}

pub(super) fn shell(rig: &Rig) -> Result<Vec<Row>> {
    const BASH: [&str; 3] = ["/bin/bash", "-c", "/bin/true"];
    let bwrap = [
        &[
            "bwrap",
            "--unshare-all",
            "--ro-bind",
            "/",
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
        ],
        &BASH[..],
    ]
    .concat();
    let measure = |backend: &str, line: &str, name: &str, baseline: &[&str], target: f64| {
        let call = json!({ "tool": "shell_exec", "args": { "command": line } });
        let place = Place::new(&rig.full, &format!("[sandbox]\nbackend = '{backend}'"))?;
        let (program, args) = baseline.split_first().context("no baseline")?;
        let (mut session, mut plain) = (place.session()?, place.program(program, args));
        let times = race(500, || session.call(&call), || output(&mut plain))?;
        Ok(Row::ratio(
            &format!("`shell_exec` of `{line}`, {backend}"),
            name,
            times,
            Some(target),
        ))
    };
    [
        measure("auto", "/bin/true", "`bash -c`", &BASH, 1.3),
        measure(
            "auto",
            "true",
            "`bash -c`",
            &["/bin/bash", "-c", "true"],
            1.3,
        ),
        measure("landlock", "/bin/true", "`bash -c`", &BASH, 1.3),
        measure(
            "bubblewrap",
            "/bin/true",
            "`bwrap --unshare-all`",
            &bwrap,
            1.2,
        ),
    ]
    .into_iter()
    .collect()
}
