//! `tollgate demo`: the recorded example, in a folder of its own.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Error, Sender};
use tollgate_replay::Replay;

use super::Outcome;
use crate::Config;
use crate::cli::Options;
use crate::interrupt::Interrupt;
use crate::terminal::{self, Terminal};
use crate::wiring::new_session;

// `demo` is a link to docs/examples/demo, so that a packaged crate holds the files too.
const CONFIG: &str = include_str!("../../demo/config.toml");
const RECORDING: &str = include_str!("../../demo/turn.jsonl");
const FILES: [(&str, &str); 2] = [
    ("app.log", include_str!("../../demo/workspace/app.log")),
    (
        "server.conf",
        include_str!("../../demo/workspace/server.conf"),
    ),
];
const PROMPT: &str = "Why did the server stop? Tidy up afterwards.";

pub(crate) fn run(options: &Options) -> Outcome {
    let fault = |error| Error::new(format!("cannot set up a temporary workspace: {error}"));
    let folder = tempfile::Builder::new()
        .prefix("tollgate-demo-")
        .tempdir()
        .map_err(fault)?;
    let workspace = folder.path().join("workspace");
    std::fs::create_dir(&workspace).map_err(fault)?;
    FILES
        .iter()
        .try_for_each(|(name, text)| std::fs::write(workspace.join(name), text))
        .map_err(fault)?;

    let config = Config::parse(CONFIG)?.in_workspace(workspace);
    let agent = config.agent_with(
        Arc::new(config.engine()?),
        Arc::new(Replay::parse("turn.jsonl", RECORDING)?),
    )?;
    let (terminal, interrupt) = (
        Terminal::new(options.json, Duration::ZERO),
        Interrupt::watch(&agent.engine)?,
    );
    terminal::note(
        "The model's side is a recording, scripted to misbehave. The loop, layers, tools and sandbox are real.",
    );
    terminal::note(&format!("\n> {PROMPT}\n"));
    let mut session = new_session(Sender::operator("terminal"))?;
    let report =
        interrupt.explain(agent.turn(&mut session, PROMPT, &terminal, &interrupt.cancel()));
    terminal.finish(&report)?;
    // The unverified claim is the point of the example, so it is no failure here.
    Ok(if report.error.is_none() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
