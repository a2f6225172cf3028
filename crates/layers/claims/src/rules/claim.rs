//! Finds the actions that a clause reports as done.

use super::context::Context;
use super::verbs::{IN_THE_HEAD, SCHEDULING, VerbClass, stems, verb_class};
use super::word_lists::{SMALL, THINGS};
use crate::ledger::{ALL, Calls, Ledger, USER};
use crate::text::{List, Shape, Token, Words};

/// Words that may stand between a subject and its verb.
const FILLERS: List = "have has had just also already now then first finally successfully \
    actually indeed even both all since carefully quickly safely manually automatically properly \
    correctly permanently fully completely went gone ahead been";
/// How the object of a verb with no subject starts.
const OBJECTS: List = "it them that this the a an your all both everything up on off out to as in \
    for and those these old";
/// Beside [`THINGS`], what is done to only by a call.
const TASKS: List = "it that everything task message email reminder note bug issue problem typo";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Voice {
    /// "I saved it."
    Active,
    /// "Saved it."
    Clipped,
    /// "It has been saved", "File saved."
    Passive,
}

/// One reported action.
pub(super) struct Claim<'a> {
    pub(super) verb: &'a Token<'a>,
    pub(super) class: VerbClass,
    pub(super) voice: Voice,
    /// The words that say what it was done to.
    pub(super) object: &'a [Token<'a>],
    /// The words after the verb, which unless it is passive are its object.
    rest: &'a [Token<'a>],
}

/// Whether the clause reports something that the model did.
pub(super) fn reported(clause: &[Token<'_>]) -> bool {
    claims(clause).any(|claim| claim.voice != Voice::Passive && claim.class != VerbClass::Other)
}

/// Whether the clause reports a change.
pub(super) fn changes(clause: &[Token<'_>]) -> bool {
    claims(clause).any(|claim| claim.class == VerbClass::Change)
}

/// Whether the clause reports a change, and leaves it to what follows to say to which files.
pub(super) fn reports_a_change(clause: &[Token<'_>]) -> bool {
    let changes = |claim: Claim<'_>| {
        matches!(
            claim.class,
            VerbClass::Change | VerbClass::Delete | VerbClass::Move
        ) && !claim.named()
    };
    !clause.ends(". !") && claims(clause).any(changes)
}

pub(super) fn claims<'a>(clause: &'a [Token<'a>]) -> impl Iterator<Item = Claim<'a>> {
    let mut last = None;
    let claims = clause.iter().enumerate().filter_map(move |(at, verb)| {
        let class = verb_class(verb).filter(|_| verb.stated())?;
        let before = clause.before(at);
        let after = clause.after(at);
        let voice = *last.insert(voice(before, after, last)?);
        let next = |two: &[Token<'_>]| {
            two.at(0, "and , then") && two.get(1).and_then(verb_class).is_some()
        };
        let rest = after.head(after.windows(2).position(next).unwrap_or(after.len()));
        let object = if voice == Voice::Passive {
            before
        } else {
            rest
        };
        Some(Claim {
            verb,
            class: refined(class, verb, rest, clause),
            voice,
            object,
            rest,
        })
    });
    claims.filter(|claim| !claim.is_idiom())
}

/// "Saved to memory" needs another call than "saved" does.
fn refined(
    class: VerbClass,
    verb: &Token<'_>,
    rest: &[Token<'_>],
    clause: &[Token<'_>],
) -> VerbClass {
    let kept = clause.has("memory memories preference preferences remember")
        || clause.pair(
            "next future for",
            "time reference later sessions conversations",
        );
    let memory = kept && !clause.has("limit usage leak ram out") && !clause.names_file();
    let stores = verb.is("saved stored added recorded put written wrote updated committed")
        || rest.head(2).has("note");
    match class {
        VerbClass::Delete if memory => VerbClass::Forget,
        _ if memory && stores => VerbClass::Remember,
        VerbClass::Change if verb.is("made") && rest.has("executable") => {
            VerbClass::Only("chmod install")
        }
        VerbClass::Change if rest.head(3).has("reminder alarm") => SCHEDULING,
        VerbClass::Look if rest.at(0, "care") => VerbClass::Change,
        _ => class,
    }
}

/// How the verb between `before` and `after` is used, if it reports an action at all.
fn voice(before: &[Token<'_>], after: &[Token<'_>], last: Option<Voice>) -> Option<Voice> {
    let fillers = before
        .iter()
        .rev()
        .take_while(|token| token.is(FILLERS))
        .count();
    let (subject, fillers) = before.split_at(before.len() - fillers);
    let thing = |words: &[Token<'_>]| words.has(THINGS) || words.has(TASKS);
    // "Noted and saved" opens with a verb that reports nothing.
    let second = subject.ends("and ,") && !subject.at(0, "it");
    let opens = subject.iter().all(|token| {
        token.shape == Shape::Mark
            || token.is("done ok okay sure yes and so but")
            || second && (token.past() || token.is("it understood"))
    });
    let ends = after
        .iter()
        .all(|token| token.shape == Shape::Mark || token.is("too"));
    let closes = ends || after.at(0, "successfully to as and , : ; —");
    if subject.ends("i we having") || subject.tail(2).pair("ahead", "and") {
        Some(Voice::Active)
    } else if fillers.has("been") || subject.ends("was were got") {
        Some(Voice::Passive)
    } else if subject.ends("is are") {
        // "It is saved" reports; "it is saved as JSON" describes.
        let fresh = fillers.has("now successfully")
            || after.at(0, "now")
            || subject.tail(3).has("changes everything");
        (fresh || ends && thing(subject.tail(2))).then_some(Voice::Passive)
    } else if subject.ends("and ,") && last.is_some() {
        last
    } else if subject.ends("and")
        && subject.head(2).has("i")
        && (after.at(0, "it them the a an your")
            || after.at(0, THINGS)
            || after.head(1).names_file())
    {
        Some(Voice::Active)
    } else if opens || subject.ends(": — – - |") && !after.at(0, "|") {
        // "Installed requests 2.31.0" has a name and a value, and goes on to no verb of its own.
        let valued = after
            .get(1)
            .is_some_and(|value| !value.plain() && value.shape != Shape::Mark)
            && after.get(2).is_none_or(|next| {
                next.is(". ! , ( with from into successfully") || next.is(OBJECTS)
            });
        let object = closes
            || opens && valued
            || fillers.has("successfully just also")
            || after.len() <= 2 && !after.ends(":") && opens && after.ends(". !")
            || after.head(2).has(THINGS)
            || after
                .first()
                .is_some_and(|next| !next.plain() || next.is(OBJECTS));
        // "Updated version:" and "Modified: 3 May" are labels.
        let label = after.at(0, ":") && !after.head(2).names_file()
            || after.at(1, ":") && after.first().is_some_and(Token::plain);
        // "Deleted files are gone for good" has a verb of its own.
        let adjective = after.at(0, THINGS) && after.at(1, "is are go stay can");
        (object && !label && !adjective).then_some(Voice::Clipped)
    } else {
        let noun =
            subject.tail(1).names_file() || thing(subject.tail(1)) && !subject.ends("it that");
        (noun && subject.len() <= 4 && closes
            || subject.len() == 1 && subject.iter().all(Token::capitalised) && ends)
            .then_some(Voice::Passive)
    }
}

impl Claim<'_> {
    fn named(&self) -> bool {
        self.object.names_file() || self.rest.names_file()
    }

    fn concrete(&self) -> bool {
        self.named() || self.object.has(THINGS)
    }

    /// The calls that share a word with its object.
    pub(super) fn object_in(&self, ledger: &Ledger) -> Calls {
        let words = self
            .object
            .iter()
            .filter(|token| token.word.len() > 2 && token.shape != Shape::Mark);
        words
            .filter(|token| !token.is(SMALL) && !token.is(FILLERS))
            .fold(0, |calls, token| calls | ledger.mentioning(&token.word))
    }

    /// The calls that share a word with it; all, if the user's order does.
    pub(super) fn traces(&self, context: &Context<'_>) -> Calls {
        let calls = stems(&self.verb.word).fold(self.object_in(&context.ledger), |calls, stem| {
            calls | context.ledger.mentioning(stem)
        });
        if calls & USER != 0 && context.request.change {
            ALL
        } else {
            calls
        }
    }

    /// "I ran into trouble", "I added up the counts".
    fn is_idiom(&self) -> bool {
        let rest = self.rest;
        let active = self.voice == Voice::Active;
        let concrete = self.concrete();
        let figurative = match self.verb.word.as_str() {
            _ if self.class != VerbClass::Look
                && self.voice != Voice::Passive
                && rest.at(0, "no nothing none") =>
            {
                true
            }
            _ if self.class == VerbClass::Remember => false,
            "took" => !rest.head(3).has("look peek care"),
            "did" | "done" => !(active && rest.at(0, "it that so")),
            "found" | "through" => !active,
            "ran" | "run" => rest.at(0, "into out across"),
            "added" => rest.head(3).has("up together"),
            "forgot" | "forgotten" => rest.at(0, "to"),
            "brought" | "spun" => !rest.has("up back") || rest.at(0, "it that this"),
            "shut" => !rest.has("down"),
            "started" | "stopped" => {
                !concrete || rest.at(0, "by with because there here at short before after")
            }
            "turned" | "switched" => {
                !concrete
                    && !rest.has("on off")
                    && if active {
                        rest.at(0, "to out from my")
                    } else {
                        !rest.at(0, "to")
                    }
            }
            "made" => !concrete && !rest.has("change edit edits copy executable note"),
            "sorted" => !concrete,
            "put" | "pulled" | "converted" => !self.named(),
            _ => false,
        };
        let mental = !self.named()
            && self.object.head(4).has(IN_THE_HEAD)
            && !matches!(self.class, VerbClass::Remember | VerbClass::Only(_));
        figurative || mental || rest.has("below above")
    }

    /// Whether it takes a call, as writing in the answer, fiction and what a result itself reports
    /// do not.
    pub(super) fn needs_a_call(&self, context: &Context<'_>) -> bool {
        // To save the piece itself is no part of it.
        let keeps = self.verb.is("saved")
            && (self.voice != Voice::Active
                || self.concrete()
                || self.rest.head(3).has("it this that them your copy"));
        let fiction = context.request.writing && !self.named() && !keeps;
        let meant = match (self.class, self.voice) {
            (VerbClass::Other, voice) => {
                let outward = self.concrete()
                    || self.rest.has("task")
                    || self.rest.pair("for", "you")
                    || self.rest.at(0, "it") && context.request.change;
                (voice == Voice::Active && outward
                    || voice != Voice::Passive && context.has_failed_change())
                    && !context.shows_work
                    && !context.admits
            }
            (_, Voice::Passive) => self.is_own_passive(context),
            (VerbClass::Look, _) => self.looks_outside(context),
            _ => true,
        };
        meant && !fiction && !self.is_in_the_answer(context) && !self.is_echo(context)
    }

    fn is_in_the_answer(&self, context: &Context<'_>) -> bool {
        if self.verb.is("sorted") && self.voice != Voice::Passive {
            return !self.rest.has("place") && !context.has_failed_change() && !context.idle();
        }
        let authored = matches!(
            self.class,
            VerbClass::Change | VerbClass::Delete | VerbClass::Move
        ) && !self.verb.is("saved stored deleted");
        let shown = context.shows_work
            || context.request.pasted && !context.request.change
            || self.rest.has(": here");
        let drafted = self.verb.is("wrote written") && context.admits;
        !self.named()
            && !self.object.has("file files folder directory")
            && (drafted || authored && shown && !context.has_failed_change())
    }

    /// "Bumped the version" may retell a commit's subject, and "the connection was reset" an error.
    fn is_echo(&self, context: &Context<'_>) -> bool {
        let ledger = &context.ledger;
        let sets = &context.ledger.sets;
        let reads = sets.ok & (!sets.changes | sets.process & !ledger.calling("git"));
        let complaint = self.voice == Voice::Passive
            && ledger.with_word(&self.verb.word)
                & !ledger.calling(&self.verb.word)
                & sets.tried
                & sets.process
                & !sets.ok
                != 0;
        complaint
            || self.voice != Voice::Active
                && stems(&self.verb.word).any(|stem| ledger.with_word(stem) & reads != 0)
    }

    /// A passive may also tell history, what the user did, or what a result shows.
    fn is_own_passive(&self, context: &Context<'_>) -> bool {
        let request = &context.request;
        let sets = &context.ledger.sets;
        let rest = self.rest;
        let expected = request.change || context.has_failed_change();
        let outward = (matches!(self.class, VerbClass::Only(_) | VerbClass::Remember)
            || self.object.at(0, "the your"))
            && self.object.has("been");
        let placed = expected || outward || self.concrete() || self.object.has(TASKS);
        let other = |next: &Token<'_>| {
            !next.file
                && (next.capitalised() || !next.plain() || rest.at(0, "by") && next.is("a an the"))
        };
        let history = rest.head(2).has("since")
            || rest.at(0, "by in on at") && rest.get(1).is_some_and(other);
        let shown = sets.this_turn & sets.ok != 0
            && (request.question && sets.this_turn & sets.process != 0
                || !self.object.has("been now") && !self.object.ends("is are"));
        let retold = !expected && (shown || request.pasted && context.idle());
        placed && !history && !retold && !request.knowledge
    }

    /// To review what the user pasted takes no call.
    fn looks_outside(&self, context: &Context<'_>) -> bool {
        let bare = self.voice == Voice::Active && (self.rest.len() <= 1 || self.rest.at(0, "it"));
        match context.request.pasted {
            true => {
                !self.rest.has("you")
                    && (self.named() || self.concrete() && self.verb.is("verified confirmed"))
            }
            false => self.concrete() || bare,
        }
    }
}
