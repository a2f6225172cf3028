//! A question as a message with buttons, and the way back from a press or a reply.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};
use tollgate_inbox::{Choice, Pending};
use tollgate_sync::lock;
use tollgate_text::visible_line;

use crate::markup::{Style, Text};

/// Each plain button's label, the word that it sends back, and what that means.
const BUTTONS: [(&str, &str, Choice); 3] = [
    ("Allow once", "once", Choice::Once),
    ("For the session", "session", Choice::Session),
    ("Deny", "deny", Choice::Deny),
];
/// An offer's button sends this back, followed by its index.
const OFFER: &str = "offer";

pub(crate) fn text(question: &Pending) -> Text {
    let whose = question.sender.identity();
    let heading = format!("{} for {whose} needs approval", question.tool);
    let mut notes = Vec::new();
    if let Some(request) = &question.request {
        let name = question.sender_name.as_ref();
        let of = name.map(|name| format!(" of {name}")).unwrap_or_default();
        notes.push(visible_line(&format!("The request{of}: “{request}”")));
    }
    for (layer, reason) in &question.reasons {
        notes.push(format!("layer {layer}: {}", visible_line(reason)));
    }
    for (number, offer) in (1..).zip(&question.offers) {
        notes.push(format!("Offer {number}: {}", visible_line(offer)));
    }
    notes.push("To deny it and say why, reply to this message.".into());

    let mut text = Text::default();
    text.push(Style::Runtime, &visible_line(&heading));
    text.break_lines(1);
    text.push(Style::Block(String::new()), &question.preview);
    text.break_lines(1);
    text.push(Style::Runtime, &notes.join("\n"));
    text
}

/// An app cuts a long label short, so an offer's button has only the number that the text explains.
pub(crate) fn keyboard(question: &Pending) -> Value {
    let button = |label: &str, word: &str| {
        let data = format!("{word}:{}", question.id);
        json!({ "text": label, "callback_data": data })
    };
    let mut rows = vec![Vec::from(
        BUTTONS.map(|(label, word, _)| button(label, word)),
    )];
    for index in 0..question.offers.len() {
        let label = format!("Allow, with offer {}", index + 1);
        rows.push(vec![button(&label, &format!("{OFFER}{index}"))]);
    }
    json!({ "inline_keyboard": rows })
}

/// The question's id and the choice, from what a button sends back.
pub(crate) fn parse_button(data: &str) -> Option<(&str, Choice)> {
    let (word, question) = data.split_once(':')?;
    let choice = match word.strip_prefix(OFFER) {
        Some(index) => Choice::Offer(index.parse().ok()?),
        None => BUTTONS.into_iter().find(|(_, known, _)| *known == word)?.2,
    };
    Some((question, choice))
}

/// The id of the open question that each message is a part of, by the ids of its chat and itself.
#[derive(Default)]
pub(crate) struct ShownQuestions(Mutex<HashMap<(i64, i64), String>>);

impl ShownQuestions {
    pub(crate) fn add(&self, chat: i64, message: i64, question: &str) {
        lock(&self.0).insert((chat, message), question.into());
    }

    pub(crate) fn get(&self, chat: i64, message: i64) -> Option<String> {
        lock(&self.0).get(&(chat, message)).cloned()
    }

    /// Forgets every part of the question that this message belongs to.
    pub(crate) fn remove(&self, chat: i64, message: i64) {
        if let Some(ended) = self.get(chat, message) {
            lock(&self.0).retain(|_, question| *question != ended);
        }
    }
}
