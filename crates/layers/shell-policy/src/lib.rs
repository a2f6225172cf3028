//! Layer 4: which commands the agent may run, and which paths they may name.

mod entry;
mod paths;
mod settings;

use std::sync::Arc;

use entry::{Entry, Fit};
pub use settings::Settings;
use settings::Unlisted;
use tollgate_kernel::{Error, Kind, Layer, Reason, Request, Verdict};
use tollgate_paths::Rules;
use tollgate_shell_syntax::{Analysis, COMMAND, Command, excerpt, is_everyday};

/// More would bury the question.
const MAX_REASONS: usize = 5;
const UNLISTED: &str = "is not in shell.allowed_commands";

/// The layer.
pub struct ShellPolicy {
    /// Whether the everyday programs are allowed as well as the entries.
    everyday: bool,
    allowed: Vec<Entry>,
    forbidden: Vec<Entry>,
    settings: Settings,
    rules: Arc<Rules>,
}

impl ShellPolicy {
    /// A layer that applies `settings` to the commands of a line, and `rules` to its paths.
    pub fn new(settings: &Settings, rules: Arc<Rules>) -> Result<Self, Error> {
        if settings.timeout_secs == 0 {
            return Err(Error::new("shell.timeout_secs must be at least 1"));
        }
        let mut allowed = Entry::list(
            settings.allowed_commands.as_deref().unwrap_or_default(),
            "allowed_commands",
        )?;
        allowed.extend(Entry::list(&settings.also_allowed, "also_allowed")?);
        let forbidden = settings.forbidden()?;
        let everyday = settings.allowed_commands.is_none();
        Ok(Self {
            everyday,
            allowed,
            forbidden,
            settings: settings.clone(),
            rules,
        })
    }

    fn judge_line(&self, line: &Analysis) -> Result<Vec<Reason>, Error> {
        if let Some(refusal) = &line.refusal {
            return Err(Error::new(format!(
                "{refusal}; no setting lifts this, so split it or put it in a file"
            )));
        }
        if let Some(entry) = line
            .commands
            .iter()
            .find_map(|command| self.forbids(command, Fit::Sure))
        {
            let entry = entry.to_string();
            let fix = if self.settings.can_lift(&entry) {
                "; shell.lift_forbidden takes a default away"
            } else {
                ""
            };
            return Err(Error::new(format!(
                "\"{entry}\" is a forbidden command (shell.forbidden_commands){fix}"
            )));
        }
        let paths = paths::judge(line, &self.rules)?;

        let mut reasons = Vec::new();
        for reason in line
            .doubts
            .iter()
            .cloned()
            .chain(line.commands.iter().filter_map(|it| self.objection(it)))
        {
            if reasons.len() < MAX_REASONS && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        if reasons.iter().any(|reason| reason.ends_with(UNLISTED)) {
            reasons.push("to allow a command, add it to shell.also_allowed".into());
        }
        let because = |rule: &str| {
            format!(
                "{} (shell.unlisted_commands = \"{rule}\")",
                reasons.join("; ")
            )
        };
        let commands = match self.settings.unlisted_commands {
            Unlisted::Ask if !reasons.is_empty() => Some(Reason::ask(
                "shell.unlisted",
                reasons.join("; "),
                because("ask"),
            )),
            Unlisted::Block if !reasons.is_empty() => Some(Reason::block(
                "shell.unlisted",
                reasons.join("; "),
                because("block"),
            )),
            _ => None,
        };
        Ok(commands.into_iter().chain(paths).collect())
    }

    fn forbids(&self, command: &Command, fit: Fit) -> Option<&Entry> {
        self.forbidden
            .iter()
            .find(|entry| entry.covers(command) == fit)
    }

    /// Why a command that is not forbidden counts as unlisted.
    fn objection(&self, command: &Command) -> Option<String> {
        if let Some(entry) = self.forbids(command, Fit::Perhaps) {
            return Some(format!(
                "a computed argument may make this \"{entry}\", which is in shell.forbidden_commands"
            ));
        }
        if (self.everyday && is_everyday(&command.program))
            || self.allowed.iter().any(|entry| entry.starts(command))
        {
            return None;
        }
        // With "git add" on the list, the word at fault in `git commit` is the second.
        let kin = self
            .allowed
            .iter()
            .filter(|entry| entry.program == command.program);
        let args = command
            .args
            .iter()
            .take(kin.map(|entry| entry.args.len()).max().unwrap_or(0));
        let words = args.fold(command.program.clone(), |words, arg| {
            words + " " + arg.as_deref().unwrap_or("$…")
        });
        Some(format!("{:?} {UNLISTED}", excerpt(&words)))
    }
}

impl Layer for ShellPolicy {
    fn number(&self) -> u8 {
        4
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == COMMAND
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let verdicts = request.effects_of(COMMAND).map(|effect| {
            self.judge_line(
                effect
                    .detail()
                    .ok_or_else(|| Error::new("the command line came without its analysis"))?,
            )
        });
        Ok(Verdict::Because(
            verdicts.collect::<Result<Vec<_>, Error>>()?.concat(),
        ))
    }
}
