//! `tollgate doctor`: what this build holds, and what this machine can enforce.

use serde_json::{Value, json};
use tollgate_kernel::{Cancel, Error};

use super::{Fault, Outcome, status};
use crate::cli::Options;
use crate::config::places;
use crate::terminal::{self, BAD, GOOD, PLAIN, WARN, styled};
use crate::{Config, image};

/// What was found on one topic.
pub(super) struct Finding {
    topic: &'static str,
    health: Health,
    lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Good,
    /// Worth knowing, but some uses need nothing more.
    Warning,
    Broken,
}

impl Finding {
    /// Lines about something that works, or why it does not.
    fn of(topic: &'static str, found: Result<Vec<String>, Error>) -> Self {
        match found {
            Ok(lines) => Self {
                topic,
                health: Health::Good,
                lines,
            },
            Err(error) => Self {
                topic,
                health: Health::Broken,
                lines: error.to_string().lines().map(Into::into).collect(),
            },
        }
    }

    fn good(topic: &'static str, line: String) -> Self {
        Self::of(topic, Ok(vec![line]))
    }

    /// The same, where a fault is only a warning.
    fn optional(topic: &'static str, found: Result<String, Error>) -> Self {
        let finding = Self::of(topic, found.map(|line| vec![line]));
        Self {
            health: if finding.health == Health::Good {
                Health::Good
            } else {
                Health::Warning
            },
            ..finding
        }
    }
}

pub(crate) fn run(options: &Options) -> Outcome {
    let findings = examine(&options.load()?.for_inspection()).map_err(Fault::Usage)?;
    let healthy = findings
        .iter()
        .all(|finding| finding.health != Health::Broken);
    if options.json {
        let entry = |one: &Finding| json!({ "topic": one.topic, "ok": one.health == Health::Good, "lines": one.lines });
        let findings: Vec<Value> = findings.iter().map(entry).collect();
        terminal::print_json(
            &json!({ "ok": healthy, "features": image::features(), "findings": findings }),
        )?;
    } else {
        findings.iter().try_for_each(print)?;
    }
    Ok(status(healthy))
}

fn examine(config: &Config) -> Result<Vec<Finding>, Error> {
    // What would stop `run` at start-up stops this too.
    config.approver_channel()?;
    config.system_prompt()?;
    let tools: Vec<String> = config
        .engine()?
        .specs(&Cancel::default())
        .into_iter()
        .map(|spec| spec.name)
        .collect();
    let file = config.file.as_ref().map(|file| file.display().to_string());
    let findings = [
        Finding::good(
            "build",
            format!(
                "{} with {}",
                env!("CARGO_PKG_VERSION"),
                image::features().join(", ")
            ),
        ),
        Finding::good(
            "config",
            file.unwrap_or_else(|| "the defaults; `tollgate init` writes a file".into()),
        ),
        Finding::optional(
            "state",
            places::state().map(|folder| folder.display().to_string()),
        ),
        #[cfg(any(feature = "memory", feature = "sessions"))]
        Finding::of("stores", config.check_stores()),
        #[cfg(feature = "workspace")]
        Finding::good("workspace", config.rules()?.root().display().to_string()),
        Finding::good(
            "tools",
            if tools.is_empty() {
                "none".into()
            } else {
                tools.join(", ")
            },
        ),
        Finding::optional("model", model(config)),
        #[cfg(feature = "sandbox")]
        Finding::of(
            "sandbox",
            tollgate_sandbox::Sandbox::new(
                &config.sections.sandbox,
                config.rules()?.into(),
                Default::default(),
            )?
            .diagnose(),
        ),
        #[cfg(feature = "audit")]
        audit_log(config)?,
        #[cfg(any(
            feature = "gpio",
            feature = "spi",
            feature = "i2c",
            feature = "serial",
            feature = "usb"
        ))]
        Finding::of("hardware", config.describe_hardware()),
        #[cfg(feature = "actions")]
        Finding::of("actions", config.describe_actions()),
        #[cfg(feature = "remote")]
        Finding::of("nodes", config.describe_nodes()),
        #[cfg(feature = "gateway")]
        Finding::of("gateway", config.describe_gateway()),
        #[cfg(feature = "telegram")]
        Finding::of("telegram", config.describe_telegram()),
        #[cfg(feature = "schedule")]
        Finding::of("schedules", config.describe_schedules()),
        Finding::of(
            "stop",
            crate::wiring::switch()?.check().map(|()| Vec::new()),
        ),
    ];
    Ok(findings
        .into_iter()
        .filter(|finding| !finding.lines.is_empty())
        .collect())
}

fn model(config: &Config) -> Result<String, Error> {
    config.provider(&tollgate_text::Secrets::default())?;
    let settings = &config.sections.provider;
    let kind = format!("{:?}", config.provider_kind()?).to_ascii_lowercase();
    let facts: Vec<String> = [Some(kind), settings.model.clone()]
        .into_iter()
        .flatten()
        .collect();
    Ok(format!("{} (not contacted)", facts.join(", ")))
}

#[cfg(feature = "audit")]
fn audit_log(config: &Config) -> Result<Finding, Error> {
    let Some(key) = config.key()? else {
        return Ok(Finding::good(
            "audit log",
            format!("{}, from the first call", config.audit_log()?.display()),
        ));
    };
    let log = config.log(&key)?;
    let line = format!("{}, public key {}", log.path().display(), key.public());
    Ok(Finding::of("audit log", log.check().map(|()| vec![line])))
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
