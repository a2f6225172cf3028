//! What checkpoints cost, beside git on the same tree.

use anyhow::Result;
use serde_json::{Value, json};

use super::Row;
use super::rig::{Place, Rig, Session, race, seconds};
use crate::output;

const FULL: &str = "autonomy.level = 'full'";

/// `UNDO_FILES` sets the size of the smaller tree, to try the benchmark quickly.
pub(super) fn undo(rig: &Rig) -> Result<Vec<Row>> {
    let files = std::env::var("UNDO_FILES").map_or(Ok(50_000), |files| files.parse())?;
    let mut rows = measure(rig, files, 10_000)?;
    rows.extend(measure(rig, files * 10, 1_000)?);
    Ok(rows)
}

fn measure(rig: &Rig, files: usize, file_bytes: usize) -> Result<Vec<Row>> {
    let place = Place::new(&rig.full, FULL)?;
    place.fill(files, file_bytes, 100)?;
    let git = |args: &[&str]| {
        // The repository lies outside, so that both have the same files to read.
        let options = ["--git-dir=../git", "--work-tree=.", "-c", "gc.auto=0"];
        output(&mut place.program("git", &[&options, args].concat()))
    };
    let command = json!({ "tool": "shell_exec", "args": { "command": "echo 1 >> count.txt" } });
    let read = json!({ "tool": "file_read", "args": { "path": "notes.txt" } });
    let mut on = place.session()?;
    on.call(&read)?;
    place.write("config.toml", format!("{FULL}\nundo.enabled = false"))?;
    let mut off = place.session()?;
    off.call(&command)?;

    git(&["init", "-q"])?;
    let first = [
        seconds(|| on.call(&command))?,
        seconds(|| git(&["add", "-A"]))?,
    ];
    git(&[
        "-c",
        "user.name=A",
        "-c",
        "user.email=a@example.org",
        "commit",
        "-qm",
        "all",
    ])?;
    let [with, status] = race(9, || on.call(&command), || git(&["status", "--short"]))?;
    let [without, _] = race(9, || off.call(&command), || Ok(()))?;

    let small = Place::new(&rig.full, FULL)?;
    let mut in_small = small.session()?;
    let edits = race(50, || edit_twice(&mut on), || edit_twice(&mut in_small))?;
    let [edit_without, _] = race(50, || edit_twice(&mut off), || Ok(()))?;
    let reads = race(200, || on.call(&read), || off.call(&read))?;

    let work = |what: &str| format!("{what}, {files} files");
    let [edit, edit_in_small] = edits.map(|time| time / 2.0);
    let added = [(with - without).max(0.0), status];
    Ok(vec![
        Row::ratio(
            &work("The first checkpoint"),
            "`git add -A`",
            first,
            Some(1.0),
        ),
        Row::ratio(
            &work("A checkpoint around a command"),
            "`git status`",
            added,
            Some(1.0),
        ),
        Row::ratio(
            &work("`file_edit`"),
            "in a tree of one file",
            [edit, edit_in_small],
            Some(1.2),
        ),
        Row::ratio(
            &work("`file_edit`"),
            "with undo off",
            [edit, edit_without / 2.0],
            None,
        ),
        Row::ratio(&work("`file_read`"), "with undo off", reads, Some(1.1)),
    ])
}

fn edit_twice(session: &mut Session) -> Result<String> {
    let edit = |old: &str, new: &str| -> Value {
        json!({ "tool": "file_edit", "args": { "path": "notes.txt", "old": old, "new": new } })
    };
    session.call(&edit("4711", "4712"))?;
    session.call(&edit("4712", "4711"))
}
