//! The checks on an answer. Each rule gives the reason to doubt a clause, or nothing.

mod absence;
mod action;
mod arithmetic;
mod basis;
mod checker;
mod citation;
mod claim;
mod context;
mod field;
mod frame;
mod line_number;
mod moment;
mod name;
mod number;
mod outcome;
mod passing;
mod promise;
mod quotation;
mod request;
mod verbs;
mod word_lists;

use context::Context;
use frame::{Clause, Frame};
use tollgate_kernel::{Review, Session, Unverified};

use crate::ledger::recent_calls;
use crate::text::{Form, Passage, Token, outline};

/// The model and the reader need no more than this to doubt an answer.
const MAX_CLAIMS: usize = 12;

/// Why a claim is marked.
struct Doubt {
    reason: String,
    contradicted: bool,
}

impl Doubt {
    /// The ledger says otherwise, and `reason` is the evidence.
    fn contradicted(reason: String) -> Self {
        Self {
            reason,
            contradicted: true,
        }
    }

    /// Nothing in the ledger backs it.
    fn unsupported(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            contradicted: false,
        }
    }
}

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
    let mut review = Review::default();
    for (index, passage) in passages.iter().enumerate() {
        let lead = passage.lead.and_then(|lead| frames.get(lead)).copied();
        let (frame, clauses) = frame::read(&context, &passages, index, lead);
        frames.push(frame);
        let doubt = issued
            .check(&context, passage)
            .map(Doubt::contradicted)
            .or_else(|| check_prose(&context, &clauses));
        let found = match doubt {
            Some(doubt) => Some((passage.text, doubt)),
            None => block(&context, passage, lead),
        };
        review.unverified.extend(found.map(unverified));
        if review.unverified.len() == MAX_CLAIMS {
            break;
        }
    }
    review.promise = promise::ends_with_one(&passages);
    review.verdicts = passing::verdicts(&context);
    review
}

/// The first reason to doubt a sentence. The rules that give the most exact reasons come first.
fn check_prose(context: &Context<'_>, clauses: &[Clause<'_>]) -> Option<Doubt> {
    let on_words = |rule: fn(&Context<'_>, &[Token<'_>]) -> Option<Doubt>| {
        clauses
            .iter()
            .find_map(|clause| rule(context, clause.tokens))
    };
    let on_values = |rule: fn(&Context<'_>, &Clause<'_>) -> Option<Doubt>| {
        clauses.iter().find_map(|clause| rule(context, clause))
    };
    let deeds = [
        passing::check,
        checker::check,
        action::check,
        outcome::check,
        absence::check,
        basis::unread,
    ];
    let values = [
        action::listed,
        line_number::check,
        number::check,
        moment::check,
        field::check,
        quotation::check,
        name::check,
    ];
    let doubt = deeds.into_iter().find_map(on_words);
    doubt
        .or_else(|| values.into_iter().find_map(on_values))
        .or_else(|| on_words(basis::check))
}

/// A block that is shown as output or as a file's text must be that, line by line.
fn block<'a>(
    context: &Context<'_>,
    passage: &Passage<'a>,
    lead: Option<Frame>,
) -> Option<(&'a str, Doubt)> {
    let Form::Block(language) = passage.form else {
        return None;
    };
    let sources = frame::sources_of_block(context, passage.text, language, lead)?;
    quotation::block(context, passage.text, sources)
}

fn unverified((claim, doubt): (&str, Doubt)) -> Unverified {
    let claim = claim.trim();
    let is_long = claim.chars().count() > 200;
    Unverified {
        claim: if is_long {
            format!("{claim:.199}…")
        } else {
            claim.into()
        },
        reason: doubt.reason,
        contradicted: doubt.contradicted,
    }
}
