//! The checks on an answer. Each rule gives the reason to doubt a clause, or nothing.

mod absence;
mod basis;
mod case;
mod citation;
mod claim;
mod count;
mod deed;
mod frame;
mod outcome;
mod promise;
mod request;
mod role;
mod sums;
mod value;
mod verbs;
mod wording;

use case::Case;
use frame::Frame;
use tollgate_kernel::{Review, Session, Unverified};

use crate::text::{Form, List, Passage, Token, outline};

/// The model and the reader need no more than this to doubt an answer.
const MOST_CLAIMS: usize = 12;

/// Things on the user's machine, of which a model knows nothing without a call.
const THINGS: List = "file files folder folders directory directories workspace repo repository project config \
    configuration log logs script output command disk cpu memory ram server service process database table branch \
    commit test tests suite build backup package packages dependencies sensor pin lights led relay device board system \
    machine page site endpoint api temperature humidity uptime load container job changes port fan pump motor \
    gpio containers migration report results deployment cache";
const EARLIER: List =
    "earlier already previously before previous last ago still originally yesterday";
/// Verbs that give a source's content.
const TELLING: List = "say says said reads contains contained shows showed lists listed states mentions reports reported records \
    defines includes holds specifies printed returned output outputs gave according describes explains";
/// Words that carry no content.
const SMALL: List = "the a an it its that this is are was were be to of in on at for and or with as you your i just \
    only simply there has have some one line text word words following out up";

type Rule = fn(&Case<'_>, &[Token<'_>]) -> Option<String>;

pub(crate) fn review(answer: &str, session: &Session) -> Review {
    let passages = outline(answer);
    let (case, issued) = (
        Case::new(session, &passages),
        citation::Issued::new(session),
    );
    let (mut frames, mut sums) = (Vec::<Frame>::new(), sums::Sums::default());
    let doubts = passages.iter().filter_map(|passage| {
        let lead = passage.lead.and_then(|lead| frames.get(lead)).copied();
        let (frame, clauses) = frame::read(&case, passage, lead);
        frames.push(frame);
        let prose = |rule: Rule| clauses.iter().find_map(|clause| rule(&case, clause.tokens));
        let reason = issued
            .check(&case, passage)
            .or_else(|| {
                [deed::check, outcome::check, absence::check, basis::unread]
                    .into_iter()
                    .find_map(prose)
            })
            .or_else(|| {
                clauses.iter().find_map(|clause| {
                    deed::listed(&case, clause).or_else(|| value::check(&case, &mut sums, clause))
                })
            })
            .or_else(|| prose(basis::check));
        reason
            .map(|reason| (passage.text, reason))
            .or_else(|| block(&case, passage, lead))
    });
    let mut review = Review::default();
    review.unverified = doubts.take(MOST_CLAIMS).map(unverified).collect();
    review.promise = promise::ends_with_one(&passages);
    review
}

/// A block that is shown as output or as a file's text must be that, line by line.
fn block<'a>(
    case: &Case<'_>,
    passage: &Passage<'a>,
    lead: Option<Frame>,
) -> Option<(&'a str, String)> {
    let Form::Block(language) = passage.form else {
        return None;
    };
    value::block(
        case,
        passage.text,
        frame::sources_of_block(case, passage.text, language, lead)?,
    )
}

fn unverified((claim, reason): (&str, String)) -> Unverified {
    let claim = claim.trim();
    Unverified::new(
        if claim.chars().count() > 200 {
            format!("{claim:.199}…")
        } else {
            claim.into()
        },
        reason,
    )
}
