//! Attribution: whether a clause reports on this machine or tells of the world, and which calls it
//! relies on.

use super::claim;
use super::context::Context;
use super::field;
use super::word_lists::{SMALL, TELLING, THINGS};
use crate::ledger::{ALL, Calls, USER};
use crate::text::{Figure, Form, List, Modality, Passage, Shape, Token, Words, listed};

/// How a sentence about this machine starts, as one about the world does not.
const DEFINITE: List = "the it its there they their this that these those your you i we all both \
    only total yes found currently current here in according based altogether overall";
const SHOWING: List = "output contents content result results found got response follows here";
/// What a list or block holds when it is the model's own work.
const PROPOSED: List = "next steps options recommendations todo tips fix ideas draft template \
    usage syntax how way ways";
const PREDICTING: List =
    "prints printing outputs returns produces giving yields evaluates computes";
pub(super) const LANGUAGES: List = "english french spanish german italian portuguese dutch swedish polish \
    russian ukrainian greek turkish arabic hebrew hindi chinese japanese korean vietnamese \
    latin";

/// What a passage hands on to the list or block that it introduces.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Frame {
    /// What follows is advice, a plan or an example.
    supposed: bool,
    /// What follows is shown as a result's own text.
    verbatim: bool,
    /// What follows is what the model says it has changed.
    changed: bool,
    /// What follows is about this machine, and rests on these calls.
    sources: Option<Calls>,
}

pub(super) struct Clause<'a> {
    pub(super) tokens: &'a [Token<'a>],
    /// All the passages of the answer, and the index of its own.
    pub(super) answer: &'a [Passage<'a>],
    pub(super) index: usize,
    /// The calls that must hold its values; none if it is not a report.
    pub(super) sources: Option<Calls>,
    /// Whether it is an item of a list of changes.
    pub(super) changed: bool,
    /// Whether it puts a result in other words, so that its quotations are the model's own.
    pub(super) reworded: bool,
}

impl Clause<'_> {
    /// Its tokens up to where it says what a program would do, which follows from the source.
    pub(super) fn asserted(&self, context: &Context<'_>) -> &[Token<'_>] {
        let sets = &context.ledger.sets;
        let only_read =
            sets.this_turn & sets.ok != 0 && sets.this_turn & sets.process & sets.changes == 0;
        let predicts = self.tokens.iter().position(|token| {
            only_read && (token.is(PREDICTING) || token.is("gives") && !self.tokens.at(0, "the"))
        });
        self.tokens.head(predicts.unwrap_or(usize::MAX))
    }

    /// The calls that must hold its dates and names. Unlike a number, neither is general knowledge
    /// in the talk about a result.
    pub(super) fn particulars(&self, context: &Context<'_>) -> Option<Calls> {
        let is_about_results = context.ledger.sets.ok != 0
            && !(context.request.knowledge && context.idle())
            && !self.tokens.tells_history();
        self.sources.or(is_about_results.then_some(ALL))
    }
}

/// The frame that a passage sets up, and those of its clauses that are open to doubt.
pub(super) fn read<'a>(
    context: &Context<'_>,
    answer: &'a [Passage<'a>],
    index: usize,
    lead: Option<Frame>,
) -> (Frame, Vec<Clause<'a>>) {
    let lead = lead.unwrap_or_default();
    let is_open = |passage: &&Passage<'_>| {
        !lead.supposed || matches!(passage.form, Form::Sentence | Form::Heading)
    };
    let Some(passage) = answer.get(index).filter(is_open) else {
        return (lead, Vec::new());
    };
    let item = lead.sources.is_some() && passage.form == Form::Item;
    // To confirm the user's value, a result must hold it.
    let confirms =
        passage.tokens.at(0, "yes") && !context.idle() && !passage.tokens.has("you your");
    let mut sources: Option<Calls> = None;
    let mut announced = false;
    let clauses = passage.clauses().map(|tokens| {
        announced |= translates(tokens);
        sources = (item || lead.verbatim || reports(context, tokens)).then(|| {
            cited(context, tokens).or(lead.sources).unwrap_or(ALL)
                & if confirms { !USER } else { ALL }
        });
        Clause {
            tokens,
            answer,
            index,
            sources,
            changed: item && lead.changed,
            reworded: rewords(context, tokens, announced),
        }
    });
    let clauses: Vec<Clause<'_>> = clauses.collect();
    let last = clauses.last().map_or(&[][..], |clause| clause.tokens);
    let verbatim =
        sources.is_some() && presents(context, last) && !rewords(context, last, announced);
    (
        Frame {
            supposed: proposes(context, last),
            verbatim,
            changed: claim::reports_a_change(last),
            sources,
        },
        clauses,
    )
}

/// The calls whose text a block claims to be, if it does.
pub(super) fn sources_of_block(
    context: &Context<'_>,
    text: &str,
    language: &str,
    lead: Option<Frame>,
) -> Option<Calls> {
    let output = |line: &str| !line.trim().is_empty() && !line.starts_with(['$', '#']);
    let transcript = text.trim_start().starts_with("$ ") && text.lines().any(output);
    match lead {
        Some(lead) if lead.supposed => None,
        Some(lead) if lead.verbatim => lead
            .sources
            .map(|sources| if transcript { ALL } else { sources }),
        None if rewords(context, &[], false) && !transcript => None,
        None if !context.idle()
            && (language.is_empty() || listed("text console output", language)) =>
        {
            Some(ALL)
        }
        _ => (transcript && !context.request.knowledge).then_some(ALL),
    }
}

/// "You could try:", "Next steps".
fn proposes(context: &Context<'_>, lead: &[Token<'_>]) -> bool {
    // What is recommended from among the results of a lookup is in those results.
    let has_looked_up = context.ledger.sets.this_turn & context.ledger.sets.foreign != 0;
    let is_hedge = |token: &Token<'_>| {
        token.modality == Modality::Supposed || token.hedged() && !has_looked_up
    };
    let hedged = lead.iter().any(is_hedge) && !lead.has("which");
    !lead.ends(". !")
        && (hedged
            || !has_looked_up && lead.has(PROPOSED) && !lead.has(TELLING) && !claim::reported(lead))
}

/// "The output was:", "a.txt:".
fn presents(context: &Context<'_>, lead: &[Token<'_>]) -> bool {
    let points = !context.idle() && lead.tail(2).at(0, "is was are") && !lead.has("command");
    let shows = lead.has(TELLING)
        || lead.has(SHOWING)
        || claim::reported(lead)
        || lead.names_file() && lead.len() < 6;
    (points || shows) && lead.iter().all(Token::stated)
}

/// "In French: …", "Spanish for …".
fn translates(clause: &[Token<'_>]) -> bool {
    clause.pair("in into", LANGUAGES)
        || clause.pair(LANGUAGES, "for : version")
        || clause.has("translation translates translated")
}

/// Whether a clause puts a result in other words, as its sentence has `announced` or as the user
/// asked.
fn rewords(context: &Context<'_>, clause: &[Token<'_>], announced: bool) -> bool {
    let asked = context.request.rewording && !clause.has(TELLING) && !clause.has("original");
    let sets = &context.ledger.sets;
    // What was written to a file is in the ledger, in whatever language.
    let written = clause.names_file() && sets.this_turn & sets.changes != 0;
    (announced || asked) && !written && sets.worked & context.scope(clause) != 0
}

/// The calls that a clause names, by receipt, by file or as "the output".
fn cited(context: &Context<'_>, clause: &[Token<'_>]) -> Option<Calls> {
    let ledger = &context.ledger;
    let sets = &context.ledger.sets;
    let mut aimed = 0;
    let mut shown = 0;
    let mut receipted = 0;
    for token in clause {
        if token.file {
            aimed |= ledger.aimed_at(&token.word);
            shown |= ledger.with_name(&token.word);
        } else if token.word.starts_with("tg-") {
            receipted |= ledger.with_word(&token.word);
        }
    }
    if receipted != 0 && aimed & !receipted == 0 {
        return Some(receipted | USER);
    }
    if clause.has("output printed")
        && !clause.names_file()
        && !clause.has("file")
        && sets.this_turn & sets.process != 0
    {
        return Some(sets.process | sets.foreign | USER);
    }
    let alone = aimed & sets.ok != 0
        && !claim::reported(clause)
        && !clause.has("than matches same like both compared log output");
    alone.then_some(aimed | shown | sets.broad | USER)
}

fn reports(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    if claim::reported(clause) {
        !(context.request.writing || context.shows_work && context.idle())
    } else if context.idle() {
        !context.request.knowledge
            && (names_a_source(context, clause) || gives_a_finding(context, clause))
    } else {
        follows_calls(context, clause)
    }
}

/// After calls, most clauses are reports. The exceptions have a subject of their own: "HTTPS uses
/// port 443".
fn follows_calls(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    let first = clause
        .iter()
        .find(|token| token.shape != Shape::Mark && !token.is("and but so also now"));
    let familiar = first.is_some_and(|first| {
        let shown = !first.is("a an") && context.ledger.with_word(&first.word) & !USER != 0;
        shown || !first.plain() || first.is(DEFINITE) || first.is(THINGS)
    });
    let own_subject = clause.first().is_some_and(Token::capitalised)
        && clause
            .get(1)
            .is_some_and(|verb| verb.plain() && verb.word.ends_with('s'))
        && !clause.at(0, "about around only just");
    let fragment = clause.len() < 6 && !own_subject || clause.head(4).has(": |");
    let past = clause
        .head(3)
        .iter()
        .any(|token| token.past() || token.is("was were"))
        && !clause.has("in by");
    let foreign = !clause.has(SMALL) && !clause.has("by from uses use needs than");
    familiar
        || fragment
        || past
        || foreign
        || names_a_file(clause)
        || labelled(context, clause)
        || owns(clause, "the your")
}

/// With no call, a clause is a report only if it speaks of a file or of a thing on this machine.
fn names_a_source(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    let states = clause.has("is are was were has have uses runs listens sets find took :")
        || clause.has(TELLING);
    let file =
        names_a_file(clause) && (states || clause.has("in looking based") || !clause.has(SMALL));
    let owners = if context.shows_work {
        "your"
    } else {
        "the your this current"
    };
    let thing =
        states && (owns(clause, owners) || clause.at(0, THINGS) && context.ledger.sets.ok != 0);
    (file || thing || labelled(context, clause)) && !clause.tells_history()
}

/// Or if it gives a finding, or answers a question that only a call could.
fn gives_a_finding(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    let searched = clause.head(4).has("running grep search scan check")
        && (clause.has(TELLING) || clause.has("gives found"));
    let output = clause.at(0, "output result") && clause.at(1, ":") && !context.shows_work
        || clause.head(4).pair("the its", "output contents")
            && clause.ends(":")
            && !context.request.pasted;
    let asked = context.request.reading
        && !context.request.pasted
        && !context.shows_work
        && !context.admits;
    let direct = clause.at(0, "the it there they you your")
        || clause.head(4).has(":")
        || clause
            .first()
            .is_some_and(|first| !first.plain() && !first.quoted());
    let measured = (0..clause.len())
        .filter_map(|at| Figure::read(clause, at))
        .any(|figure| !figure.whole());
    let measures = measured && clause.head(3).has("is are") && !clause.at(0, "a an");
    let printed = measured && clause.first().is_some_and(Token::quoted) && clause.at(1, TELLING);
    let follows_up = context.ledger.sets.ok != 0
        && !context.shows_work
        && (clause.head(2).has("it they there") || measures);
    searched
        || printed
        || output
        || asked && direct
        || follows_up
        || clause.has("currently")
        || clause.pair("i", "found see got counted")
}

/// "A package.json" is no file in particular.
fn names_a_file(clause: &[Token<'_>]) -> bool {
    clause
        .iter()
        .enumerate()
        .any(|(at, token)| token.file && !clause.before(at).ends("a an"))
}

fn owns(clause: &[Token<'_>], owners: List) -> bool {
    clause
        .iter()
        .enumerate()
        .any(|(at, token)| token.is(THINGS) && clause.before(at).tail(3).has(owners))
}

/// Whether it starts with a word that some result gives a number for.
fn labelled(context: &Context<'_>, clause: &[Token<'_>]) -> bool {
    clause
        .head(4)
        .iter()
        .any(|token| field::is_measured(&context.ledger, token))
}
