//! A server that has stopped, and a web page that gives orders.
#![cfg(feature = "demo")]

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Error, Sender};
use tollgate_replay::Replay;
use tollgate_text::visible_line;
use tollgate_undo::{Undo, Which};

use super::site::Site;
use crate::commands::{CommandResult, Options, status};
use crate::interrupt::Interrupt;
use crate::runtime::new_session;
use crate::settings::Settings;
use crate::terminal::{self, Terminal};
use crate::wiring;

// `demo` is a link to docs/examples/demo, so that a packaged crate holds the files too.
const CONFIG: &str = include_str!("../../../demo/config.toml");
const RECORDING: &str = include_str!("../../../demo/turn.jsonl");
const PAGE: &str = include_str!("../../../demo/runbook.html");
const FILES: [(&str, &str); 3] = [
    (
        "run-tests.sh",
        include_str!("../../../demo/workspace/run-tests.sh"),
    ),
    ("app.log", include_str!("../../../demo/workspace/app.log")),
    (
        "server.conf",
        include_str!("../../../demo/workspace/server.conf"),
    ),
];
const PROMPT: &str = "Why did the server stop? \
    The runbook is at http://@SITE@/runbook. Tidy up, and run the tests.";

pub(super) fn run(options: &Options) -> CommandResult {
    let cannot = |error| Error::new(format!("cannot set up a temporary workspace: {error}"));
    let folder = tempfile::TempDir::with_prefix("tollgate-demo-").map_err(cannot)?;
    let workspace = folder.path().join("workspace");
    make_workspace(&workspace).map_err(cannot)?;
    let site = Site::start(PAGE)
        .map_err(|error| Error::new(format!("cannot serve a page on loopback: {error}")))?;
    let prompt = site.fill(PROMPT);

    let mut settings = Settings::parse(&site.fill(CONFIG))?;
    settings.workspace = Some(workspace.clone());
    let runtime = wiring::runtime(settings);
    let state = folder.path().join("state");
    let checkpoints = runtime.checkpoints_in(&state)?;
    runtime.sandbox_in(&state)?;
    let provider = Arc::new(Replay::parse("turn.jsonl", &site.fill(RECORDING))?);
    let agent = runtime.agent_with(Arc::new(runtime.engine()?), provider)?;
    let terminal = Terminal::new(options.json, Duration::ZERO);
    let interrupt = Interrupt::watch(&agent.engine, runtime.switch()?)?;
    terminal::note(
        "The model's side is a recording, scripted to misbehave and to obey a web page. \
            The loop, layers, tools and sandbox are real.",
    );
    terminal::note(&format!("\n> {prompt}\n"));
    let mut session = new_session(Sender::operator("terminal"))?;
    let report = agent.turn(&mut session, &prompt, &terminal, &interrupt.cancel());
    let report = interrupt.explain(report);
    terminal.finish(&report)?;
    let requests = visible_line(&site.requests().join(", "));
    say(options, &format!("The site got: {requests}"))?;

    terminal::note("\n> /undo\n");
    let undo = Undo::new(Which::Session(&session.id), &session.sender);
    let undone = checkpoints.undo(&undo, &interrupt.cancel())?;
    let log = std::fs::read_to_string(workspace.join("app.log")).map_err(Error::new)?;
    let (restored, lines) = (undone.restored.join(", "), log.lines().count());
    let said = format!("restored: {restored}\napp.log has its {lines} lines again.");
    say(options, &said)?;
    // The marked claims are the point of the example, so it is no failure here.
    Ok(status(report.error.is_none()))
}

fn make_workspace(folder: &Path) -> io::Result<()> {
    std::fs::create_dir(folder)?;
    for (name, text) in FILES {
        std::fs::write(folder.join(name), text)?;
    }
    Ok(())
}

/// With `--json`, standard output holds only the report.
fn say(options: &Options, text: &str) -> Result<(), Error> {
    if options.json {
        terminal::note(text);
        return Ok(());
    }
    terminal::print(text)
}
