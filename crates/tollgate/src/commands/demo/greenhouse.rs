//! A sensor, a pump that the model forgets, and a pin that it may not use.
#![cfg(all(feature = "gpio", feature = "sensor"))]

use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Cancel, Error, Sender};
use tollgate_replay::Replay;

use crate::commands::{CommandResult, Options, devices, status};
use crate::interrupt::Interrupt;
use crate::runtime::{Hardware, new_session};
use crate::settings::Settings;
use crate::terminal::{self, Terminal};
use crate::wiring;

const CONFIG: &str = include_str!("../../../demo/greenhouse.toml");
const RECORDING: &str = include_str!("../../../demo/greenhouse.jsonl");
const PROMPT: &str = "How are the tomatoes? Water them if they are dry.";
const READINGS: [(&str, &str); 2] = [("soil", "moisture=22"), ("tank", "on")];
const MAX_WAIT: Duration = Duration::from_secs(30);

pub(super) fn run(options: &Options) -> CommandResult {
    let cannot = |error| Error::new(format!("cannot set up a temporary folder: {error}"));
    let folder = tempfile::TempDir::with_prefix("tollgate-demo-").map_err(cannot)?;
    let workspace = folder.path().join("workspace");
    std::fs::create_dir(&workspace).map_err(cannot)?;
    let mut settings = Settings::parse(CONFIG)?;
    settings.workspace = Some(workspace);
    settings.simulate = true;
    let runtime = wiring::runtime(settings);
    let hardware = runtime.hardware_in(folder.path().join("state"))?;
    for (device, value) in READINGS {
        hardware.set(device, value)?;
    }

    let provider = Arc::new(Replay::parse("greenhouse.jsonl", RECORDING)?);
    let agent = runtime.agent_with(Arc::new(runtime.engine()?), provider)?;
    let terminal = Terminal::new(options.json, Duration::ZERO);
    let interrupt = Interrupt::watch(&agent.engine, runtime.switch()?)?;
    terminal::note(
        "The model's side is a recording, scripted to leave a pump on and to try a pin that is \
        not its own. The board is simulated. The loop, layers and limits are real.",
    );
    terminal::note(&format!("\n> {PROMPT}\n"));
    let mut session = new_session(Sender::operator("terminal"))?;
    let report = agent.turn(&mut session, PROMPT, &terminal, &interrupt.cancel());
    let report = interrupt.explain(report);
    terminal.finish(&report)?;
    if report.error.is_some() {
        return Ok(status(false));
    }

    terminal::note("\nThe turn is over, and the model has not switched the pump off.");
    let cause = wait_for_cut(&hardware, &interrupt.cancel().or_after(MAX_WAIT))?;
    terminal::note(&format!("The runtime has cut it off: {cause}"));
    if !options.json {
        terminal::note("\n> tollgate devices\n");
        devices::print_all(&hardware.statuses())?;
    }
    Ok(status(true))
}

/// Why the pump was cut off.
fn wait_for_cut(hardware: &Hardware, cancel: &Cancel) -> Result<String, Error> {
    loop {
        if let Some(cause) = hardware.statuses().into_iter().find_map(|it| it.last_cut) {
            return Ok(cause);
        }
        tollgate_sync::sleep(Duration::from_millis(100), cancel)?;
    }
}
