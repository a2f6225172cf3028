//! Tools made from commands that the operator declares.
//!
//! The operator writes the words of a command; a model only fills in parameters, each of which
//! stays one argument.

mod declaration;
mod param;
mod reach;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use declaration::Declaration;
pub use declaration::Settings;
pub use reach::Reach;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Kind, Launcher, Layer, Output, Permit, Plan, Process,
    Request, Risk, Spec, Toolset, Verdict,
};

/// Running the action that the target, a section of the config, declares. It stands in for a
/// command line, so layer 4 guards it.
const ACTION: Kind = Kind::new("action", 4);
const UNCONFINED: &str = "OUTSIDE THE SANDBOX";

/// The declared actions: a toolset, and its guard at layer 4.
pub struct Actions {
    actions: BTreeMap<String, Declared>,
    reach: Reach,
    launcher: Arc<dyn Launcher>,
}

struct Declared {
    declaration: Declaration,
    /// Where the program of an action outside the sandbox was found at start-up.
    program: Option<PathBuf>,
}

impl Actions {
    /// Fails if an action outside the sandbox would run something within the agent's `reach`.
    pub fn new(
        settings: &Settings,
        reach: Reach,
        launcher: Arc<dyn Launcher>,
    ) -> Result<Self, Error> {
        let mut actions = BTreeMap::new();
        for (name, declaration) in &settings.0 {
            let mut declared = Declared {
                declaration: declaration.clone(),
                program: None,
            };
            if !declaration.sandbox {
                declared.program = reach.find(declaration.program());
                let words = declared.with_program(declaration.command.clone());
                reach
                    .spares(&words)
                    .map_err(|reason| within_reach(name, &reason))?;
            }
            actions.insert(name.clone(), declared);
        }
        Ok(Self {
            actions,
            reach,
            launcher,
        })
    }

    /// One line for each action: its risk, where it runs, and what it runs.
    ///
    /// Fails, with the same lines, if a program is missing.
    pub fn describe(&self) -> Result<Vec<String>, Error> {
        let line = |(name, declared): (&String, &Declared)| {
            let Declaration {
                risk,
                sandbox,
                command,
                ..
            } = &declared.declaration;
            let risk = format!("{risk:?}").to_lowercase();
            let place = if *sandbox {
                "in the sandbox"
            } else {
                UNCONFINED
            };
            let absent = if declared.is_absent() {
                " (the program was not found)"
            } else {
                ""
            };
            format!(
                "{name}: {risk} risk, {place}: {}{absent}",
                quoted(&declared.with_program(command.clone()))
            )
        };
        let lines: Vec<String> = self.actions.iter().map(line).collect();
        if self.actions.values().any(Declared::is_absent) {
            Err(Error::new(lines.join("\n")))
        } else {
            Ok(lines)
        }
    }

    fn declared(&self, name: &str) -> Result<&Declared, Error> {
        self.actions
            .get(name)
            .ok_or_else(|| Error::new(format!("there is no action named {name:?}")))
    }
}

impl Declared {
    fn is_absent(&self) -> bool {
        !self.declaration.sandbox && self.program.is_none()
    }

    fn with_program(&self, mut words: Vec<String>) -> Vec<String> {
        if let (Some(first), Some(program)) = (words.first_mut(), &self.program) {
            *first = program.to_string_lossy().into_owned();
        }
        words
    }

    fn argv(&self, call: &Call) -> Result<Vec<String>, Error> {
        Ok(self.with_program(self.declaration.fill(&call.tool, &call.args)?))
    }

    fn process(&self, name: &str, argv: Vec<String>) -> Effect {
        let Declaration { risk, sandbox, .. } = self.declaration;
        // The warning comes first, so that no shortened title or record can lose it.
        let target = if sandbox {
            quoted(&argv)
        } else {
            format!("[{UNCONFINED}] {}", quoted(&argv))
        };
        let mut process = Process::new(
            argv,
            self.declaration.timeout(),
            format!("actions.{name}.timeout_secs"),
        );
        process.confined = sandbox;
        Effect::new(Kind::PROCESS, action_at(risk), target).with_detail(process)
    }
}

/// Low risk is a promise to change nothing, and the sandbox holds the program to it.
fn action_at(risk: Risk) -> Action {
    if risk == Risk::Low {
        Action::Read
    } else {
        Action::Write
    }
}

fn within_reach(name: &str, reason: &str) -> Error {
    Error::new(format!(
        "{reason}, so it may not run outside the sandbox (actions.{name}.sandbox)"
    ))
}

/// The words on one line, with quotes wherever a reader could mistake where one ends.
fn quoted(words: &[String]) -> String {
    let plain = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./=:,@%+{}".contains(c))
    };
    words
        .iter()
        .map(|word| {
            if plain(word) {
                word.clone()
            } else {
                format!("{word:?}")
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

impl Toolset for Actions {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        self.actions
            .iter()
            .map(|(name, declared)| declared.declaration.spec(name))
            .collect()
    }

    fn owns(&self, tool: &str) -> bool {
        self.actions.contains_key(tool)
    }

    /// Bad values plan no process, and are left for the guard to refuse.
    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let declared = self.declared(&call.tool)?;
        let risk = declared.declaration.risk;
        let process = declared
            .argv(call)
            .ok()
            .map(|argv| declared.process(&call.tool, argv));
        let declaration = Effect::new(ACTION, action_at(risk), format!("actions.{}", call.tool));
        Ok(Plan::new(
            risk,
            process.into_iter().chain([declaration]).collect(),
        ))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let declared = self.actions.get(&call.tool)?;
        let line = quoted(&declared.argv(call).ok()?);
        let warning = format!(
            "{line}\nThis runs {UNCONFINED} (actions.{}.sandbox = false).",
            call.tool
        );
        Some(if declared.declaration.sandbox {
            line
        } else {
            warning
        })
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        self.launcher.launch(permit, cancel)
    }
}

impl Layer for Actions {
    fn number(&self) -> u8 {
        ACTION.layer
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == ACTION
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        if request.effects_of(ACTION).next().is_some() {
            let name = &request.call.tool;
            let declared = self.declared(name)?;
            let argv = declared.argv(request.call)?;
            if declared.is_absent() {
                let program = declared.declaration.program();
                let fix = "install it or name its full path, then start tollgate again";
                return Err(Error::new(format!(
                    "the program {program:?} was not found; {fix} (actions.{name}.command)"
                )));
            }
            // Links may have changed since start-up, and a value may name a script.
            if !declared.declaration.sandbox {
                self.reach
                    .spares(&argv)
                    .map_err(|reason| within_reach(name, &reason))?;
            }
        }
        Ok(Verdict::Pass)
    }
}
