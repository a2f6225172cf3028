//! Splits a sentence into clauses, and marks the words that it does not assert.

use super::{List, Modality, Shape, Token, Words};

/// Rules look around within a clause, so its length is bounded to keep their time linear.
const MAX_CLAUSE_TOKENS: usize = 80;

const DENIALS: List =
    "not no never nothing none neither nor without unable rather nobody nicht kein keine pas";
/// Plans, advice, guesses, general knowledge and reported speech.
const SUPPOSITIONS: List = "will would could should can may might must shall let going need needs \
    want wants try trying tried attempted recommend recommended suggest suggested suggestion \
    suggestions suggests consider propose proposed plan please if unless whether until once \
    whenever suppose assuming assume assumed imagine maybe perhaps probably likely possibly \
    presumably guess think thought believe expect expected supposed usually typically normally \
    generally commonly often sometimes always typical common usual normal standard conventional \
    conventionally convention traditionally default defaults well-known alternative alternatively \
    option example examples e.g i.e such means mean meaning stands indicates refers denotes \
    equivalent known requires allows lets ideally introduced arrived supports safer claimed \
    mistakenly wrongly incorrectly falsely können könnten kannst sollten pouvez pourriez puedes \
    podrías puede";
/// Those of them whose values are still the results', unless "I" or "you" is to act.
const EXPECTATIONS: List = "will going recommend recommended can known option which let";
const CONDITIONS: List = "if unless once when whenever suppose assuming imagine to otherwise";
const COMMANDS: List = "run try use set add check see change open edit replace type install make \
    put create save delete remove update restart start stop write read copy move paste call pass \
    enter raise lower increase reduce go look keep ask tell give select click press enable \
    disable switch turn verify confirm ensure feel just rerun re-run fix rename allow approve \
    commit push connect wire rotate free bump review investigate";
const ASKING: List =
    "shall should do does did would will can could is are want what which how why where may need";
const SUBJECTS: List = "i we it its they there";

/// Sets each token's modality, and returns the length of each clause.
pub(super) fn mark(sentence: &mut [Token<'_>]) -> Vec<usize> {
    let question = sentence.tail(2).has("? ？");
    let mut lengths = Vec::new();
    let mut start = 0;
    let mut modality = Modality::Stated;
    let mut conditional = false;
    for at in 0..sentence.len() {
        let (before, rest) = sentence.split_at(at);
        let turns = rest.at(0, "; but however although though whereas");
        if at > start
            && (turns || starts_clause(before, rest, modality) || at - start == MAX_CLAUSE_TOKENS)
        {
            lengths.push(at - start);
            conditional &= !turns;
            start = at;
            modality = if conditional {
                Modality::Supposed
            } else {
                Modality::Stated
            };
        }
        let clause = before.tail(at - start);
        let opening = clause
            .iter()
            .all(|token| token.shape == Shape::Mark || token.is(OPENERS));
        conditional |= opening && rest.at(0, CONDITIONS) && !tells_of_the_past(rest);
        let ordered = (opening || clause.ends(", :")) && commands(rest);
        let asked = question
            && (at == 0 && !sentence.head(40).has(", ; — – -") || rest.at(0, ASKING) && opening);
        if conditional || ordered || asked {
            modality = Modality::Supposed;
        } else if supposes(clause, rest) {
            let is_plan =
                clause.tail(2).has("i we you") && !rest.head(2).has("recommend receive be");
            let expects = rest.at(0, EXPECTATIONS) && !is_plan && modality != Modality::Supposed;
            modality = if expects {
                Modality::Expected
            } else {
                Modality::Supposed
            };
        } else if modality == Modality::Stated && denies(rest) {
            modality = Modality::Denied;
        }
        // In "port 9000 would do", the supposition covers its subject too.
        let near = |token: &&Token<'_>| {
            token.shape != Shape::Mark && !token.is("and that which you so as to i it says")
        };
        let covers = supposes(clause, rest)
            || rest.at(0, "not") && clause.ends("does is was") && modality == Modality::Denied;
        let subject = if covers {
            clause.iter().rev().take(4).take_while(near).count()
        } else {
            0
        };
        for token in sentence.iter_mut().take(at + 1).skip(at - subject) {
            if !token.word.ends_with("ed") || subject == 0 {
                token.modality = modality;
            }
        }
    }
    lengths.push(sentence.len() - start);
    lengths
}

const OPENERS: List = "and but so then now first next finally also however simply or";

fn starts_clause(before: &[Token<'_>], rest: &[Token<'_>], modality: Modality) -> bool {
    let named =
        rest.at(1, "the all your everything") || rest.get(1).is_some_and(|token| token.file);
    let verb = rest
        .after(1)
        .head(3)
        .has("is are was were has have shows says contains");
    match modality {
        _ if rest.at(0, "— – because while") || rest.at(0, "so") && !rest.at(1, "far") => true,
        Modality::Expected | Modality::Supposed => {
            rest.at(0, "and , which") && rest.at(1, "i we")
                || rest.at(0, ")") && before.tail(12).has("(")
        }
        Modality::Denied => rest.at(0, "and , : - )") && (rest.at(1, SUBJECTS) || named && verb),
        Modality::Stated => {
            rest.at(0, ":") && rest.at(1, "i")
                || rest.at(0, "and , -") && (rest.at(1, SUBJECTS) || named && verb)
        }
    }
}

/// "When I ran it" and "to summarise" set no condition.
fn tells_of_the_past(rest: &[Token<'_>]) -> bool {
    rest.at(0, "when once") && rest.at(1, "i") && !rest.at(2, "have get know am can")
        || rest.at(0, "to") && rest.at(1, "summarise summarize sum recap answer confirm")
}

/// Whether a clause that starts here is an order, as "run the tests" is and "run time: 3 s" is not.
fn commands(rest: &[Token<'_>]) -> bool {
    let noun = rest
        .after(0)
        .head(2)
        .has(": is was complete completed successful succeeded finished")
        || rest.at(1, "|");
    let past = rest.get(1).is_some_and(Token::past);
    rest.at(0, COMMANDS) && !noun && !past
}

fn denies(rest: &[Token<'_>]) -> bool {
    rest.at(0, DENIALS)
        || rest.at(0, "failed fails refused") && rest.at(1, "to")
        || rest.at(0, "instead") && rest.at(1, "of")
}

fn supposes(clause: &[Token<'_>], rest: &[Token<'_>]) -> bool {
    let last = clause.tail(1);
    match rest
        .first()
        .filter(|token| token.plain() || token.is("e.g i.e well-known"))
        .map(|token| token.word.as_str())
    {
        Some("can") if rest.at(1, "see confirm tell report") => false,
        Some("can" | "could") if rest.at(1, "not") => false,
        Some("expected" | "suggested" | "recommended" | "usual") if last.has("as") => false,
        Some("will") if last.has("you") && rest.at(1, "find") => false,
        Some("let") if last.has("have") => false,
        Some("came") => rest.at(1, "out") && rest.at(2, "in on last"),
        Some("normally") if rest.after(0).iter().all(|token| token.shape == Shape::Mark) => false,
        Some("say" | "saying" | "claim" | "claiming") if clause.has("wrong sorry mistake") => true,
        Some("default") if last.has("the") && rest.head(4).names_file() => false,
        Some("plan") if last.has("the your") && rest.at(1, "is was has") && !rest.at(2, "to :") => {
            false
        }
        Some("general") => last.has("in"),
        Some("normal") if last.has("looks look seems is") => false,
        Some("mean") => !last.has("the a") && !clause.is_empty(),
        Some("standard") => !rest.at(1, "output error deviation"),
        Some("once") => rest.at(1, "you it the that i they approved"),
        Some("such") => rest.at(1, "as"),
        Some("like") => !last.has("looks look seems") || rest.at(1, "this"),
        Some("which") => {
            !last.has("of")
                && !rest.at(
                    1,
                    "contains says states shows has lists reads printed returned holds sets i",
                )
        }
        Some(
            "said" | "mentioned" | "told" | "stated" | "asked" | "gave" | "wrote" | "say"
            | "reported",
        ) => {
            let speaker = clause.tail(2);
            let own = speaker.has("i") && rest.at(0, "said stated told reported");
            (speaker.has("you") || own) && !clause.tail(3).has("as")
        }
        // With a capital, it is a part of a name, as in "Convention Center".
        Some(_) if rest.head(1).iter().chain(last).all(Token::capitalised) && !last.is_empty() => {
            false
        }
        Some(_) => rest.at(0, SUPPOSITIONS),
        None => false,
    }
}
