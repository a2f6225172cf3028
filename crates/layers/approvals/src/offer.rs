//! The wider approvals that a question offers.

use crate::approval::{Approval, Rule};
use crate::need::Need;

/// An offer is read at a glance, or on a button.
const MAX_RULES: usize = 2;
const MAX_RULES_CHARS: usize = 72;

pub(crate) struct Offer {
    pub(crate) rules: Vec<Rule>,
    pub(crate) scope: Scope,
    pub(crate) text: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Session,
    Workspace,
}

/// At most three offers, each of which would cover the call.
pub(crate) fn for_need(need: &Need, held: &[Approval]) -> Vec<Offer> {
    let mut offers = Vec::new();
    if need.gaps.is_empty() {
        offers.push(Offer::new(vec![Rule::Undoable], Scope::Session, need));
    }
    let mut rules = need.rules.clone();
    rules.retain(|rule| need.approval_of(rule, held).is_none());
    if rules.is_empty() {
        // Each is approved already, but not for all of today's reasons.
        rules.clone_from(&need.rules);
    }
    if (1..=MAX_RULES).contains(&rules.len()) && is_easy_to_read(&rules) {
        // Every question already offers the exact call for the session.
        if rules.iter().any(|rule| !matches!(rule, Rule::Command(_))) {
            offers.push(Offer::new(rules.clone(), Scope::Session, need));
        }
        offers.push(Offer::new(rules, Scope::Workspace, need));
    }
    offers
}

impl Offer {
    fn new(rules: Vec<Rule>, scope: Scope, need: &Need) -> Self {
        let span = match scope {
            Scope::Session => "for this session",
            Scope::Workspace => "always in this workspace",
        };
        let mut text = format!("allow {}, {span}", describe(&rules));
        if !need.gaps.is_empty() {
            text.push_str(" (undo may not cover it)");
        }
        Self { rules, scope, text }
    }
}

fn describe(rules: &[Rule]) -> String {
    Vec::from_iter(rules.iter().map(Rule::to_string)).join(" and ")
}

/// The model chose the words, so they must not be able to hide, or to pass for the offer's own.
fn is_easy_to_read(rules: &[Rule]) -> bool {
    let text = describe(rules);
    let is_visible = |letter: char| letter.is_alphanumeric() || matches!(letter, ' '..='~' | '…');
    text.chars().count() <= MAX_RULES_CHARS
        && text.chars().all(is_visible)
        && text.matches('`').count() == 2 * rules.len()
}
