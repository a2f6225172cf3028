//! An answer that ends by announcing an action, in place of taking it.

use crate::text::{Form, List, Passage, Token, Words};

const ACTIONS: List = "open read check look run execute search list fetch write save create \
    update edit delete remove fix install restart start try retry inspect examine scan query get \
    grab pull find see take make set change turn switch store send test verify apply add move \
    copy rename count call use proceed do investigate dig download";
const UNDER_WAY: List = "opening reading checking looking running executing searching fetching \
    writing saving creating updating editing deleting removing fixing installing restarting \
    working";
/// It waits for the user, or speaks of another time.
const WAITING: List = "once when whenever unless after until ? future";

pub(super) fn ends_with_one(passages: &[Passage<'_>]) -> bool {
    let pause = |passage: &&Passage<'_>| {
        passage.tokens.len() < 7 && passage.tokens.has("moment sec second hold hang wait stand")
    };
    let Some(last) = passages.last() else {
        return false;
    };
    let last = match last.form {
        // A command that is shown and not run, or the steps of a plan.
        Form::Block("" | "sh" | "bash" | "shell") | Form::Item => {
            let lead = last.lead.and_then(|lead| passages.get(lead));
            lead.filter(|lead| lead.tokens.has("run execute now check read open"))
        }
        _ => passages
            .iter()
            .rev()
            .take(2)
            .find(|passage| !pause(passage)),
    };
    last.is_some_and(|passage| announces(&passage.tokens))
}

fn announces(sentence: &[Token<'_>]) -> bool {
    let waits = sentence.iter().enumerate().any(|(at, token)| {
        let before = sentence.before(at);
        match token.word.as_str() {
            "you" => !before.ends("for let to tell"),
            "next" => at > 0,
            "if" => !before.ends("see check"),
            _ => token.is(WAITING),
        }
    });
    let future = sentence.windows(2).enumerate().any(|(at, two)| {
        let intends = two.at(0, "i") && two.at(1, "will shall")
            || two.at(0, "let") && two.at(1, "me")
            || two.at(0, "going about") && two.at(1, "to") && sentence.before(at).tail(3).has("i");
        let mut verbs = sentence
            .after(at + 1)
            .iter()
            .skip_while(|token| token.is("now just first go ahead and quickly also then"));
        intends
            && verbs.next().is_some_and(|verb| verb.is(ACTIONS))
            && !sentence.after(at + 1).head(2).has("not")
    });
    let under_way =
        sentence.at(0, UNDER_WAY) && sentence.tail(4).has("now …") && sentence.len() < 10
            || sentence.at(0, UNDER_WAY) && sentence.tail(3).iter().all(|token| token.is("."))
            || sentence
                .windows(2)
                .any(|two| two.at(0, "am now") && two.at(1, UNDER_WAY))
                && sentence.has("i");
    (future || under_way) && !waits
}
