//! Rewrites other ways to report an action in the simple past, so that the rules need know only
//! that.

use super::{Token, Words};

/// "I was able to save", "I managed to save", "I did save" and "After saving it, I…" all say
/// "saved".
pub(super) fn simple_past(sentence: &mut Vec<Token<'_>>) {
    let sequel =
        sentence.at(0, "after") && sentence.pair(",", "i") && !sentence.has("will would can could");
    if let (true, [after, verb, ..]) = (sequel, sentence.as_mut_slice())
        && let Some(stem) = verb.word.strip_suffix("ing")
    {
        after.word = "having".into();
        verb.word = past(stem);
    }
    for mut token in std::mem::take(sentence) {
        let helpers = match sentence.tail(3) {
            [was, able, to] if was.is("was") && able.is("able") && to.is("to") => 3,
            [.., managed, to] if managed.is("managed") && to.is("to") => 2,
            [.., i, did] if i.is("i") && did.is("did") && !token.is("not it that so") => 1,
            _ => 0,
        };
        if helpers > 0 && token.plain() {
            sentence.truncate(sentence.len() - helpers);
            token.word = past(&token.word);
        }
        sentence.push(token);
    }
}

fn past(stem: &str) -> String {
    let irregular = "run:ran runn:ran read:read set:set write:wrote writ:wrote send:sent \
         find:found make:made stop:stopped commit:committed copy:copied verify:verified";
    let known = irregular
        .split(' ')
        .find_map(|forms| forms.strip_prefix(stem)?.strip_prefix(':'));
    known.map_or_else(|| format!("{}ed", stem.trim_end_matches('e')), String::from)
}
