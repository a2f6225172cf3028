//! The device families, and the start of their keeper process.
#![cfg(feature = "devices")]

use std::sync::Arc;

use tollgate_device::Machine;
use tollgate_device::keeper::{self, Setup};
use tollgate_kernel::{
    Agent, Block, ContextPolicy, Engine, Error, Journal, Outcome, Record, Reply, Session, Step,
};
use tollgate_text::Secrets;

use crate::runtime::{Component, Finding, Hardware, Health, Runtime};
use crate::settings::Settings;

pub(super) struct Devices;

impl Component for Devices {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let hardware = runtime.hardware()?;
        for family in &hardware.families {
            engine.layers.push(family.clone());
            engine.toolsets.push(family.clone());
        }
        // It goes first, so that it does not wait for the journal that is failing.
        let journal = Arc::new(HaltIfUnlogged(hardware));
        engine.journals.insert(0, journal);
        Ok(())
    }

    fn configure_agent(&self, runtime: &Runtime, agent: &mut Agent) -> Result<(), Error> {
        let families = runtime.hardware()?.families;
        agent.context = Arc::new(WithoutTools {
            names: families.iter().flat_map(|it| it.unusable_tools()).collect(),
            policy: Arc::clone(&agent.context),
        });
        Ok(())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let mut finding = Finding {
            topic: "hardware",
            health: Health::Good,
            lines: Vec::new(),
        };
        let hardware = runtime.hardware()?;
        for status in hardware.families.iter().flat_map(|it| it.diagnose()) {
            finding.merge(Finding::of("hardware", status.map(|line| vec![line])));
        }
        Ok(Some(finding))
    }
}

/// Leaves tools that have no device out of the prompt, where they would crowd a small model.
struct WithoutTools {
    names: Vec<&'static str>,
    policy: Arc<dyn ContextPolicy>,
}

impl ContextPolicy for WithoutTools {
    fn add_message(&self, session: &mut Session, message: Vec<Block>) {
        self.policy.add_message(session, message);
    }

    fn ask(&self, step: Step<'_>) -> Result<Reply, Error> {
        let mut tools = step.tools.to_vec();
        tools.retain(|tool| !self.names.contains(&tool.name.as_str()));
        self.policy.ask(Step {
            tools: &tools,
            ..step
        })
    }
}

/// A full disk blocks every call, since none can be logged, and so also the one that would switch a
/// heater off. This makes the outputs safe in its place.
struct HaltIfUnlogged(Hardware);

impl Journal for HaltIfUnlogged {
    fn begin(&self, _: &Session, _: &Record) -> Result<(), Error> {
        Ok(())
    }

    fn end(&self, _: &Session, record: &Record) -> Result<(), Error> {
        if matches!(&record.outcome, Outcome::Blocked(it) if it.rule == "journal.unavailable") {
            self.0.halt();
        }
        Ok(())
    }
}

/// Runs before `main`, so that a program which links this crate can be started again as a keeper
/// without having to provide for that.
#[cfg(target_os = "linux")]
#[used]
#[expect(unsafe_code, reason = "only the section's name is unsafe")]
// SAFETY: The C library calls each function in this section once it is ready for use. This one
// only reads a variable, unless the process is a keeper, in which `main` never runs.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = keep_outputs_if_asked;

/// If this process was started as a keeper, does that work and exits.
pub(crate) extern "C" fn keep_outputs_if_asked() {
    keeper::serve_if_asked(keepers_machine);
}

fn keepers_machine(setup: Setup) -> Result<Arc<Machine>, Error> {
    let settings = Settings::parse(&setup.config)?;
    // A keeper reads nothing from a device that could reach a model or a log.
    let hardware = Hardware::new(&settings.sections, setup, false, &Secrets::default())?;
    Ok(hardware.machine)
}
