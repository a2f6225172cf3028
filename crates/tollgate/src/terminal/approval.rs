//! Asks the person at the terminal.

use std::io::{IsTerminal, stderr, stdin};

use rustix::termios::{QueueSelector, tcflush};
use tollgate_kernel::{Answer, Cancel, Error, Question};
use tollgate_text::visible_line;

use super::draw::diff_style;
use super::input::Stdin;
use super::output::{DIM, PLAIN, WARN, note, styled};

const OPERATOR: &str = "operator";
const HINT: &str = "That is no answer yet. Type one choice alone, \
    or say no with your words, as in: no, use a mask instead";
/// After a longer preview, its first line may have left the screen or the person's mind.
const SHORT_PREVIEW_LINES: usize = 8;
const SHORT_PREVIEW_BYTES: usize = 400;

/// Every tool brings `autonomy`, so a build without it has nothing to ask about.
pub(super) fn is_possible() -> bool {
    cfg!(feature = "autonomy") && stdin().is_terminal() && stderr().is_terminal()
}

pub(super) fn show(question: &Question) {
    let whose = match question.sender.user {
        Some(_) => format!(" for {}", question.sender.identity()),
        None => String::new(),
    };
    let title = visible_line(&format!("{}{whose} needs approval", question.tool));
    let mut text = styled(WARN.bold(), &title);
    // The bar marks every line of the call's own text, so none of it can pass for the runtime's.
    for line in question.preview.trim_end_matches('\n').split('\n') {
        text = text.add(DIM, "\n  │ ").add(diff_style(line), line);
    }
    for reason in &question.reasons {
        let message = visible_line(&reason.message);
        text = text.add(DIM, &format!("\n  layer {}: {message}", reason.layer));
    }
    if let Some(reminder) = reminder(question) {
        text = text.add(PLAIN, "\n").add(WARN.bold(), &reminder);
    }
    for (number, offer) in (1..).zip(&question.offers) {
        text = text.add(WARN, &format!("\n  [{number}] "));
        text = text.add(PLAIN, &visible_line(offer));
    }
    text.add(DIM, "\n  A no can say what to do instead: no, …")
        .add(PLAIN, "\n")
        .say();
}

pub(super) fn read_answer(question: &Question, cancel: &Cancel) -> Answer {
    // Whatever was typed or pasted before the question is not an answer to it.
    _ = tcflush(rustix::stdio::stdin(), QueueSelector::IFlush);
    let scope = tollgate_report::session_scope(question);
    let choices = format!("Allow? [y] once, [a] {scope} for the session, [n] no: ");
    loop {
        styled(WARN.bold(), &choices).say();
        let Ok(Some(line)) = Stdin(cancel.clone()).line() else {
            styled(PLAIN, "\n").say();
            return if cancel.check() == Err(Error::TimedOut) {
                Answer::TimedOut
            } else {
                Answer::Denied
            };
        };
        match parse(line.trim(), question.offers.len()) {
            Some(answer) => return answer,
            None => note(HINT),
        }
    }
}

/// Only a choice by itself approves. `yes, but…` sets a condition that the call would not meet.
fn parse(line: &str, offers: usize) -> Option<Answer> {
    let is_separator = |letter: char| letter.is_whitespace() || ",.:;!–—".contains(letter);
    let (word, rest) = line.split_once(is_separator).unwrap_or((line, ""));
    let words = rest.trim_start_matches(is_separator);
    match (word.to_ascii_lowercase().as_str(), words) {
        ("y" | "yes", "") => Some(Answer::Once(OPERATOR.into())),
        ("a", "") => Some(Answer::ForSession(OPERATOR.into())),
        ("" | "n" | "no", "") => Some(Answer::Denied),
        // The whole line goes, since "no need to" means something else without its first word.
        ("n" | "no", _) => Some(Answer::DeniedWith(line.into())),
        (number, "") => {
            let index = number.parse::<usize>().ok()?.checked_sub(1)?;
            (index < offers).then(|| Answer::Offer(OPERATOR.into(), index))
        }
        _ => None,
    }
}

/// Names the call again after a long preview. A diff starts with its file's name.
fn reminder(question: &Question) -> Option<String> {
    let lines = question.preview.lines().count();
    if lines <= SHORT_PREVIEW_LINES && question.preview.len() <= SHORT_PREVIEW_BYTES {
        return None;
    }
    let first = question.preview.lines().next()?;
    Some(visible_line(&format!(
        "The {} above: {first:.200}",
        question.tool
    )))
}
