//! Layer 4: which commands the agent may run, and which paths they may name.

mod entry;
mod paths;
mod rules;
mod settings;

use std::path::Path;
use std::sync::Arc;

use tollgate_coverage::{Coverage, explain};
use tollgate_kernel::{Error, Kind, Layer, Reason, Request, Verdict};
use tollgate_paths::Rules;
use tollgate_shell_syntax::{Analysis, COMMAND, Command, is_everyday};

use crate::entry::{Entry, Match};
use crate::rules::Objection;
pub use crate::settings::Settings;
use crate::settings::Unlisted;

/// More would bury the question. Standing approvals give no rule to a line that could have more.
const MAX_OBJECTIONS: usize = 5;

/// The layer.
pub struct ShellPolicy {
    /// Whether the everyday programs are allowed as well as the entries.
    everyday: bool,
    allowed: Vec<Entry>,
    forbidden: Vec<Entry>,
    settings: Settings,
    path_rules: Arc<Rules>,
    /// If set, a line that can be undone is not asked about for being unlisted.
    coverage: Option<Arc<dyn Coverage>>,
    explains_gaps: bool,
    is_private: Box<paths::IsPrivate>,
}

impl ShellPolicy {
    /// A layer that applies `settings` to the commands of a line, and `path_rules` to its paths.
    pub fn new(settings: &Settings, path_rules: Arc<Rules>) -> Result<Self, Error> {
        if settings.timeout_secs == 0 {
            return Err(Error::new("shell.timeout_secs must be at least 1"));
        }
        Ok(Self {
            everyday: settings.allowed_commands.is_none(),
            allowed: settings.allowed()?,
            forbidden: settings.forbidden()?,
            settings: settings.clone(),
            path_rules,
            coverage: None,
            explains_gaps: false,
            is_private: Box::new(|_| false),
        })
    }

    /// The same, but it does not ask about an unlisted command in a call that can be undone. With
    /// `explains_gaps`, its question about any other says why that cannot.
    #[must_use]
    pub fn passing_covered(self, coverage: Arc<dyn Coverage>, explains_gaps: bool) -> Self {
        Self {
            coverage: Some(coverage),
            explains_gaps,
            ..self
        }
    }

    /// The same, but a line may name the absolute paths for which `is_private` holds. Those lie in
    /// the temporary folder that the sandbox gives to the command.
    #[must_use]
    pub fn with_private_tmp(
        self,
        is_private: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self {
            is_private: Box::new(is_private),
            ..self
        }
    }

    fn judge_line(&self, line: &Analysis, request: &Request<'_>) -> Result<Vec<Reason>, Error> {
        if let Some(limit) = line.over_limit {
            return Err(rules::over_limit(limit).into());
        }
        self.refuse_forbidden(line)?;
        let path_question = paths::judge(line, &self.path_rules, &self.is_private)?;
        let mut reasons = match self.settings.unlisted_commands {
            Unlisted::Allow => Vec::new(),
            Unlisted::Ask => self.questions(line, request),
            Unlisted::Block => rules::for_objections(&self.objections(line), true),
        };
        reasons.extend(path_question);
        Ok(reasons)
    }

    fn questions(&self, line: &Analysis, request: &Request<'_>) -> Vec<Reason> {
        let mut reasons = rules::for_objections(&self.objections(line), false);
        if let (Some(coverage), Some(last)) = (&self.coverage, reasons.last_mut()) {
            let gaps = coverage.gaps(request.effects, request.cancel);
            if gaps.is_empty() {
                return Vec::new();
            }
            if self.explains_gaps {
                explain(&mut last.message, &gaps);
            }
        }
        reasons
    }

    fn refuse_forbidden(&self, line: &Analysis) -> Result<(), Error> {
        for command in &line.commands {
            if let Some(entry) = self.forbidden_entry(command, Match::Yes) {
                return Err(rules::forbidden(&entry, self.settings.can_lift(&entry)).into());
            }
        }
        Ok(())
    }

    /// The first few objections to a line, each only once.
    fn objections<'a>(&self, line: &'a Analysis) -> Vec<Objection<'a>> {
        let doubts = line.doubts.iter().map(Objection::Doubt);
        let commands = line
            .commands
            .iter()
            .filter_map(|command| self.objection(command));
        let mut objections = Vec::new();
        for objection in doubts.chain(commands) {
            if objections.len() < MAX_OBJECTIONS && !objections.contains(&objection) {
                objections.push(objection);
            }
        }
        objections
    }

    /// Why a command that is not forbidden counts as unlisted.
    fn objection<'a>(&self, command: &Command) -> Option<Objection<'a>> {
        if let Some(entry) = self.forbidden_entry(command, Match::Maybe) {
            return Some(Objection::MaybeForbidden(entry));
        }
        if self.is_allowed(command) {
            return None;
        }
        Some(Objection::Unlisted(self.unlisted_words(command)))
    }

    fn forbidden_entry(&self, command: &Command, wanted: Match) -> Option<String> {
        let mut entries = self.forbidden.iter();
        let entry = entries.find(|entry| entry.covers(command) == wanted)?;
        Some(entry.to_string())
    }

    fn is_allowed(&self, command: &Command) -> bool {
        (self.everyday && is_everyday(&command.program))
            || self.allowed.iter().any(|entry| entry.is_prefix_of(command))
    }

    /// The program, and as many arguments as its entries have. With "git add" on the list, what is
    /// unlisted is "git commit", and not "git".
    fn unlisted_words(&self, command: &Command) -> String {
        let entries = self
            .allowed
            .iter()
            .filter(|entry| entry.program == command.program);
        let count = entries.map(|entry| entry.args.len()).max().unwrap_or(0);
        let mut words = command.program.clone();
        for arg in command.args.iter().take(count) {
            words.push(' ');
            words.push_str(arg.as_deref().unwrap_or("$…"));
        }
        words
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
        let mut reasons = Vec::new();
        for effect in request.effects_of(COMMAND) {
            let line = effect.detail().ok_or_else(rules::no_analysis)?;
            reasons.extend(self.judge_line(line, request)?);
        }
        Ok(Verdict::Because(reasons))
    }
}
