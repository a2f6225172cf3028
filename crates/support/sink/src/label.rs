//! Where a sink's values came from, for a tool that keeps them or acts on them later.

use serde_json::{Value, json};
use tollgate_kernel::{Output, Record};

const FACT: &str = "recalled";

/// What the guard has found of a sink's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::exhaustive_enums, reason = "a store must keep every one")]
pub enum Label {
    /// They are the user's words.
    User,
    /// The model chose them, and had read no outside text.
    Private,
    /// Outside text may have chosen them.
    Outside,
}

/// The labels of what a tool has given back from its store.
#[derive(Debug, Default)]
pub struct Recalled {
    users_words: Vec<String>,
    has_outside_text: bool,
}

impl Recalled {
    /// Notes one text, with the label that it was stored under.
    pub fn add(&mut self, text: &str, label: Label) {
        match label {
            Label::User => self.users_words.push(text.into()),
            Label::Private => {}
            Label::Outside => self.has_outside_text = true,
        }
    }

    /// Enters the labels among the facts of the call.
    pub fn mark(self, mut output: Output) -> Output {
        let fact = json!({
            "users_words": self.users_words,
            "outside_text": self.has_outside_text,
        });
        output.facts.insert(FACT.into(), fact);
        output
    }

    /// Whether the call gave back something that was stored.
    pub fn is_in(record: &Record) -> bool {
        record.facts.contains_key(FACT)
    }

    /// Whether any of that was outside text.
    pub fn held_outside_text(record: &Record) -> bool {
        field(record, "outside_text").is_some_and(|flag| *flag == true)
    }

    /// The parts of it that were the user's words.
    pub fn users_words(record: &Record) -> impl Iterator<Item = &str> {
        let texts = field(record, "users_words").and_then(Value::as_array);
        texts.into_iter().flatten().filter_map(Value::as_str)
    }
}

fn field<'a>(record: &'a Record, name: &str) -> Option<&'a Value> {
    record.facts.get(FACT)?.get(name)
}
