//! `tollgate doctor`: what this build holds, and what this machine can enforce.

use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Engine, Error};

use super::{Command, CommandResult, Options, status};
use crate::failure::Failure;
use crate::runtime::{Finding, Health, Runtime};
use crate::terminal::{self, BAD, GOOD, PLAIN, WARN, styled};
use crate::{features, places};

#[derive(clap::Args)]
pub(super) struct Args {}

impl Command for Args {
    fn run(self, options: &Options) -> CommandResult {
        let findings = examine(&options.runtime_to_inspect()?).map_err(Failure::Usage)?;
        let healthy = findings
            .iter()
            .all(|finding| finding.health != Health::Broken);
        if options.json {
            let findings: Vec<Value> = findings.iter().map(to_json).collect();
            terminal::print_json(
                &json!({ "ok": healthy, "features": features::built(), "findings": findings }),
            )?;
        } else {
            for finding in &findings {
                print(finding)?;
            }
        }
        Ok(status(healthy))
    }
}

fn examine(runtime: &Runtime) -> Result<Vec<Finding>, Error> {
    // What would stop `run` at start-up stops this too.
    runtime.approver_channel()?;
    runtime.standing_instructions()?;
    let engine = runtime.engine()?;

    let state = places::state().map(|folder| folder.display().to_string());
    let mut findings = vec![
        Finding::good("build", build()),
        Finding::good("config", config(runtime)),
        Finding::optional("state", state),
        #[cfg(any(
            feature = "approvals",
            feature = "memory",
            feature = "remote",
            feature = "sessions",
            feature = "undo"
        ))]
        Finding::of("stores", runtime.check_stores()),
        #[cfg(feature = "workspace")]
        Finding::good("workspace", runtime.rules()?.root().display().to_string()),
        Finding::good("tools", tools(&engine)),
        Finding::optional("model", model(runtime)),
    ];
    for component in runtime.components {
        if let Some(finding) = component.diagnose(runtime)? {
            add(&mut findings, finding);
        }
    }
    let stop = runtime.switch()?.check().map(|()| Vec::new());
    findings.push(Finding::of("stop", stop));
    findings.retain(|finding| !finding.lines.is_empty());
    Ok(findings)
}

/// Components may share a topic, as the device families do.
fn add(findings: &mut Vec<Finding>, new: Finding) {
    match findings.iter_mut().find(|old| old.topic == new.topic) {
        Some(old) => old.merge(new),
        None => findings.push(new),
    }
}

fn build() -> String {
    let features = features::built().join(", ");
    format!("{} with {features}", env!("CARGO_PKG_VERSION"))
}

fn config(runtime: &Runtime) -> String {
    match &runtime.settings.file {
        Some(file) => file.display().to_string(),
        None => "the defaults; `tollgate init` writes a file".into(),
    }
}

fn tools(engine: &Engine) -> String {
    let specs = engine.specs(&Cancel::default());
    if specs.is_empty() {
        return "none".into();
    }
    let names: Vec<String> = specs.into_iter().map(|spec| spec.name).collect();
    names.join(", ")
}

fn model(runtime: &Runtime) -> Result<String, Error> {
    runtime.provider()?;
    let kind = runtime.provider_kind()?.name();
    Ok(match &runtime.sections().provider.model {
        Some(model) => format!("{kind}, {model} (not contacted)"),
        None => format!("{kind} (not contacted)"),
    })
}

fn to_json(finding: &Finding) -> Value {
    let ok = finding.health == Health::Good;
    json!({ "topic": finding.topic, "ok": ok, "lines": finding.lines })
}

fn print(finding: &Finding) -> Result<(), Error> {
    let (style, mark) = match finding.health {
        Health::Good => (GOOD, '✓'),
        Health::Warning => (WARN, '!'),
        Health::Broken => (BAD, '✗'),
    };
    let lines = finding.lines.join(&format!("\n{:13}", ""));
    styled(style, &format!("{mark} {:<11}", finding.topic))
        .add(PLAIN, &lines)
        .add(PLAIN, "\n")
        .print()
}
