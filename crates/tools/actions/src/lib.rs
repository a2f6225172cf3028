//! Tools made from commands that the operator declares.
//!
//! The operator writes the words of a command; a model only fills in parameters, each of which
//! stays one argument.

mod declaration;
mod param;
mod reach;
mod rules;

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
                    .check_command(&words)
                    .map_err(|file| rules::writable_program(name, &file))?;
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
        let mut lines = Vec::new();
        for (name, declared) in &self.actions {
            lines.push(declared.describe(name));
        }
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
    fn describe(&self, name: &str) -> String {
        let declaration = &self.declaration;
        let risk = format!("{:?}", declaration.risk).to_lowercase();
        let place = if declaration.sandbox {
            "in the sandbox"
        } else {
            UNCONFINED
        };
        let command = quoted(&self.with_program(declaration.command.clone()));
        let mut line = format!("{name}: {risk} risk, {place}: {command}");
        if self.is_absent() {
            line += " (the program was not found)";
        }
        line
    }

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
        let mut effects = Vec::new();
        let section = format!("actions.{}", call.tool);
        let mut action = Effect::new(ACTION, action_at(risk), section);
        if let Ok(argv) = declared.argv(call) {
            effects.push(declared.process(&call.tool, argv));
            if !declared.declaration.sandbox {
                action = declared.declaration.sink(&call.args).attach(action, ());
            }
        }
        effects.push(action);
        Ok(Plan::new(risk, effects))
    }

    fn preview(&self, call: &Call) -> Option<String> {
        let declared = self.actions.get(&call.tool)?;
        let line = quoted(&declared.argv(call).ok()?);
        if declared.declaration.sandbox {
            return Some(line);
        }
        let name = &call.tool;
        Some(format!(
            "{line}\nThis runs {UNCONFINED} (actions.{name}.sandbox = false)."
        ))
    }

    fn run(&self, permit: Permit<'_>, cancel: &Cancel) -> Result<Output, Error> {
        let declared = self.declared(&permit.call().tool)?;
        let mut output = self.launcher.launch(permit, cancel)?;
        declared.declaration.accept_exit(&mut output);
        Ok(output)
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
        if request.effects_of(ACTION).next().is_none() {
            return Ok(Verdict::Pass);
        }
        let name = &request.call.tool;
        let declared = self.declared(name)?;
        let argv = declared.argv(request.call)?;
        if declared.is_absent() {
            let program = declared.declaration.program();
            return Err(rules::program_missing(name, program).into());
        }
        // Links may have changed since start-up, and a value may name a script.
        if !declared.declaration.sandbox {
            self.reach
                .check_command(&argv)
                .map_err(|file| rules::writable_program(name, &file))?;
        }
        Ok(Verdict::Pass)
    }
}

/// The words on one line, with quotes wherever a reader could mistake where one ends.
///
/// This is for a person, not for a shell. Shell quoting would leave control characters as they are.
fn quoted(words: &[String]) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=:,@%+{}".contains(letter);
    let mut shown = Vec::new();
    for word in words {
        if !word.is_empty() && word.chars().all(is_plain) {
            shown.push(word.clone());
        } else {
            shown.push(format!("{word:?}"));
        }
    }
    shown.join(" ")
}
