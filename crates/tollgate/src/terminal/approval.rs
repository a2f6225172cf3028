//! Asks the person at the terminal.

use std::io::{IsTerminal, stderr, stdin};

use rustix::termios::{QueueSelector, tcflush};
use tollgate_kernel::{Answer, Cancel, Error, Question};
use tollgate_text::visible_line;

use super::input::Stdin;
use super::output::{BAD, DIM, GOOD, PLAIN, WARN, styled};

const CHOICES: &str = "Allow? [y] once, [a] this exact call for the session, [n] no: ";

pub(super) fn ask(question: &Question, cancel: &Cancel) -> Answer {
    if !(stdin().is_terminal() && stderr().is_terminal()) {
        return Answer::Nobody;
    }
    // Whatever was typed or pasted before the question is not an answer to it.
    _ = tcflush(rustix::stdio::stdin(), QueueSelector::IFlush);
    show(question);
    loop {
        styled(WARN.bold(), CHOICES).say();
        let Ok(Some(line)) = Stdin(cancel.clone()).line() else {
            styled(PLAIN, "\n").say();
            return if cancel.check() == Err(Error::TimedOut) {
                Answer::TimedOut
            } else {
                Answer::Denied
            };
        };
        match line.trim().to_ascii_lowercase().as_str() {
            "y" | "yes" => return Answer::Once("operator".into()),
            "a" => return Answer::ForSession("operator".into()),
            "" | "n" | "no" => return Answer::Denied,
            _ => {}
        }
    }
}

fn show(question: &Question) {
    let whose = match question.sender.user {
        Some(_) => format!(" for {}", question.sender.identity()),
        None => String::new(),
    };
    let title = visible_line(&format!("{}{whose} needs approval", question.tool));
    let mut text = styled(WARN.bold(), &title);
    // The bar marks every line of the call's own text, so none of it can pass for the runtime's.
    for line in question.preview.trim_end_matches('\n').split('\n') {
        let style = match line.chars().next() {
            Some('+') => GOOD,
            Some('-') => BAD,
            _ => PLAIN,
        };
        text = text.add(DIM, "\n  │ ").add(style, line);
    }
    for reason in &question.reasons {
        text = text.add(
            DIM,
            &format!(
                "\n  layer {}: {}",
                reason.layer,
                visible_line(&reason.message)
            ),
        );
    }
    text.add(PLAIN, "\n").say();
}
