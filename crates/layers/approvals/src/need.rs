//! What it would take to answer a question without a person.

use std::collections::BTreeSet;

use tollgate_coverage::Gap;
use tollgate_kernel::{Action, Effect, Kind, Plan, Question, Reason, Risk};
use tollgate_paths::{PATH, Rules};
use tollgate_shell_syntax::{Analysis, COMMAND, Command, system_name};

use crate::approval::{Approval, Rule};
use crate::{command, line};

const MEDIUM_RISK: &str = "autonomy.medium_risk";
const HIGH_RISK: &str = "autonomy.high_risk";
const UNLISTED: &str = "shell.unlisted";
/// Layer 4 lists at most five objections. Each command of a plain line raises at most one, so with
/// no more commands than this, the question's reasons are all that there are.
const MAX_COMMANDS: usize = 5;
/// These builtins can change what the next command of the line does.
const SHELL_STATE: &str = "export declare typeset local readonly unset set shopt source . alias \
    hash trap eval exec read mapfile readarray printf getopts let pushd popd umask ulimit";

/// Whether each reason is one that the level `auto` would drop for a covered call. The others guard
/// what undo cannot take back, and always go to a person.
pub(crate) fn can_stand(reasons: &[Reason]) -> bool {
    reasons.iter().all(|reason| {
        [MEDIUM_RISK, HIGH_RISK].contains(&reason.rule.as_str())
            || reason.setting.as_deref() == Some("shell.unlisted_commands")
    })
}

/// A question whose reasons [can stand](can_stand), in the terms of approvals.
pub(crate) struct Need {
    /// The rules that would together cover the call. With none, no rule can.
    pub(crate) rules: Vec<Rule>,
    pub(crate) reasons: BTreeSet<String>,
    pub(crate) gaps: Vec<Gap>,
}

impl Need {
    pub(crate) fn of(plan: &Plan, question: &Question, gaps: Vec<Gap>, paths: &Rules) -> Self {
        let reasons: Option<_> = question.reasons.iter().map(key).collect();
        let rules = match reasons {
            Some(_) if plan.risk < Risk::High => rules_for(plan, paths),
            _ => None,
        };
        Self {
            rules: rules.unwrap_or_default(),
            reasons: reasons.unwrap_or_default(),
            gaps,
        }
    }

    /// The approvals that answer the question, if those that are `held` do.
    pub(crate) fn met_by<'a>(&self, held: &'a [Approval]) -> Option<Vec<&'a Approval>> {
        if self.gaps.is_empty()
            && let Some(approval) = held.iter().find(|it| it.rule == Rule::Undoable)
        {
            return Some(vec![approval]);
        }
        let used = self.rules.iter().map(|rule| self.approval_of(rule, held));
        let used: Vec<&Approval> = used.collect::<Option<_>>()?;
        let was_asked = |reason| used.iter().any(|it| it.reasons.contains(reason));
        (!used.is_empty() && self.reasons.iter().all(was_asked)).then_some(used)
    }

    /// Of the approvals of `rule` that reach as far as this call, the one that answers most.
    pub(crate) fn approval_of<'a>(
        &self,
        rule: &Rule,
        held: &'a [Approval],
    ) -> Option<&'a Approval> {
        held.iter()
            .filter(|approval| approval.rule == *rule)
            .filter(|approval| self.gaps.iter().all(|gap| approval.gaps.contains(&gap.id)))
            .max_by_key(|approval| approval.reasons.intersection(&self.reasons).count())
    }
}

/// How a reason is stored, if a rule can answer it.
fn key(reason: &Reason) -> Option<String> {
    match reason.rule.as_str() {
        // Its subject is the tool, and a rule for edits covers both tools that make them.
        MEDIUM_RISK => Some(MEDIUM_RISK.into()),
        UNLISTED => Some(format!("{UNLISTED} {}", reason.subject)),
        _ => None,
    }
}

fn rules_for(plan: &Plan, paths: &Rules) -> Option<Vec<Rule>> {
    let effects = plan.effects.iter().filter(|it| it.kind != Kind::CITATION);
    match Vec::from_iter(effects).as_slice() {
        [path] if path.kind == PATH && path.action == Action::Write => {
            Some(vec![edit_rule(path, paths)?])
        }
        [line, process] if line.kind == COMMAND && process.kind == Kind::PROCESS => {
            command_rules(&line.target)
        }
        _ => None,
    }
}

/// Goes by where the path leads, so that no link takes a rule out of its folder.
fn edit_rule(effect: &Effect, paths: &Rules) -> Option<Rule> {
    let path = paths.check_effect(effect).ok()?;
    let mut parts = path.strip_prefix(paths.root()).ok()?.iter();
    let first = parts.next()?.to_str()?;
    match parts.next() {
        _ if first == ".git" => None,
        Some(_) => Some(Rule::EditsUnder(first.into())),
        None => Some(Rule::EditsOf(first.into())),
    }
}

/// A call that names a folder to run in has that in its line, as a `cd`.
fn command_rules(text: &str) -> Option<Vec<Rule>> {
    let commands = line::split(text)?;
    if commands.len() > MAX_COMMANDS || !agrees(&Analysis::parse(text), &commands) {
        return None;
    }
    let mut rules = Vec::new();
    let mut is_elsewhere = false;
    for line::Simple { words, piped } in &commands {
        match words.as_slice() {
            _ if *piped && command::is_filter(words) => {}
            // Many programs run what they read.
            _ if *piped => return None,
            [program, ..] if program == "cd" => is_elsewhere = true,
            _ => {
                let rule = command::rule_for(words)?;
                // In another folder, `./run` is another program.
                if is_elsewhere && matches!(rule, Rule::Command(_)) {
                    return None;
                }
                if !rules.contains(&rule) {
                    rules.push(rule);
                }
            }
        }
    }
    Some(rules)
}

/// Whether the full analysis finds just these commands. It finds others in a line with a wrapper, a
/// shell's script, an assignment or a keyword.
fn agrees(analysis: &Analysis, commands: &[line::Simple]) -> bool {
    let found = analysis.commands.iter().map(|it| Some(it.program.as_str()));
    let split = commands
        .iter()
        .map(|it| Some(system_name(it.words.first()?)));
    let changes_shell = |it: &Command| SHELL_STATE.split(' ').any(|name| name == it.program);
    analysis.doubts.is_empty()
        && analysis.over_limit.is_none()
        && found.eq(split)
        && !analysis.commands.iter().any(changes_shell)
}
