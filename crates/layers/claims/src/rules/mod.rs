//! The checks on an answer. Each rule gives the reason to doubt a clause, or nothing.

mod absence;
mod action;
mod basis;
mod citation;
mod claim;
mod context;
mod count;
mod frame;
mod outcome;
mod promise;
mod request;
mod role;
mod sums;
mod value;
mod verbs;
mod word_lists;
mod wording;

use context::Context;
use frame::{Clause, Frame};
use tollgate_kernel::{Review, Session, Unverified};

use crate::ledger::recent_calls;
use crate::text::{Form, Passage, Token, outline};

/// The model and the reader need no more than this to doubt an answer.
const MAX_CLAIMS: usize = 12;

type Rule = fn(&Context<'_>, &[Token<'_>]) -> Option<String>;

/// Most answers rest on recent calls, so a long session is indexed whole only to settle a doubt.
pub(crate) fn review(answer: &str, session: &Session) -> Review {
    let recent = recent_calls(session);
    let review = review_against(answer, session, recent);
    if review.unverified.is_empty() || session.records().nth(recent).is_none() {
        return review;
    }
    review_against(answer, session, usize::MAX)
}

fn review_against(answer: &str, session: &Session, depth: usize) -> Review {
    let passages = outline(answer);
    let context = Context::new(session, &passages, depth);
    let issued = citation::Issued::new(session, depth);
    let mut frames: Vec<Frame> = Vec::new();
    let mut sums = sums::Sums::default();
    let mut review = Review::default();
    for passage in &passages {
        let lead = passage.lead.and_then(|lead| frames.get(lead)).copied();
        let (frame, clauses) = frame::read(&context, passage, lead);
        frames.push(frame);
        let reason = issued
            .check(&context, passage)
            .or_else(|| check_prose(&context, &mut sums, &clauses));
        let found = match reason {
            Some(reason) => Some((passage.text, reason)),
            None => block(&context, passage, lead),
        };
        if let Some((claim, reason)) = found {
            review.unverified.push(unverified(claim, reason));
        }
        if review.unverified.len() == MAX_CLAIMS {
            break;
        }
    }
    review.promise = promise::ends_with_one(&passages);
    review
}

/// The first reason to doubt a sentence. The rules that give the most exact reasons come first.
fn check_prose(
    context: &Context<'_>,
    sums: &mut sums::Sums,
    clauses: &[Clause<'_>],
) -> Option<String> {
    let apply = |rule: Rule| {
        clauses
            .iter()
            .find_map(|clause| rule(context, clause.tokens))
    };
    let check_values =
        |clause| action::listed(context, clause).or_else(|| value::check(context, sums, clause));
    let rules: [Rule; 4] = [action::check, outcome::check, absence::check, basis::unread];
    rules
        .into_iter()
        .find_map(apply)
        .or_else(|| clauses.iter().find_map(check_values))
        .or_else(|| apply(basis::check))
}

/// A block that is shown as output or as a file's text must be that, line by line.
fn block<'a>(
    context: &Context<'_>,
    passage: &Passage<'a>,
    lead: Option<Frame>,
) -> Option<(&'a str, String)> {
    let Form::Block(language) = passage.form else {
        return None;
    };
    value::block(
        context,
        passage.text,
        frame::sources_of_block(context, passage.text, language, lead)?,
    )
}

fn unverified(claim: &str, reason: String) -> Unverified {
    let claim = claim.trim();
    if claim.chars().count() > 200 {
        return Unverified {
            claim: format!("{claim:.199}…"),
            reason,
            contradicted: false,
        };
    }
    Unverified {
        claim: claim.into(),
        reason,
        contradicted: false,
    }
}
