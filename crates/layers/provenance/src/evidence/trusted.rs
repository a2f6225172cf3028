//! The values in results that the operator trusts.

use std::collections::{BTreeMap, BTreeSet};

use tollgate_kernel::{Kind as EffectKind, Record, Session};

use super::Words;
use super::results::{Field, fields};
use crate::text::vocabulary::{FILLER, ID_NAMES};
use crate::text::{Kind, Leaf, Token, name_words, number, stems, tokens};

/// A longer value is a text, not a name or an address.
const MAX_VALUE_BYTES: usize = 256;

/// Whole values only: what lies inside one vouches for nothing.
#[derive(Default)]
pub(crate) struct Trusted {
    /// Each name or address, and whether it answers a search for the user's words.
    values: BTreeMap<String, bool>,
    /// The tokens of those that do, by the first.
    phrases: BTreeMap<String, Vec<Vec<String>>>,
    ids: BTreeSet<String>,
    amounts: BTreeSet<String>,
}

impl Trusted {
    pub(super) fn gather(
        session: &Session,
        tools: &BTreeMap<String, Vec<String>>,
        chosen: &Words,
    ) -> Self {
        let mut trusted = Self::default();
        if tools.is_empty() {
            return trusted;
        }
        // What the model has put where a result could give it back.
        let mut stored = BTreeSet::new();
        for record in session.records().filter(|record| record.layer.is_none()) {
            let names = tools.get(&record.tool).filter(|_| record.ok());
            if names.is_none() && record.only_reads() {
                continue;
            }
            let Some(arguments) = Leaf::all("", &record.args) else {
                break;
            };
            let own = trusted.own_tokens(&arguments, chosen);
            if !record.only_reads() {
                stored.extend(own.iter().flat_map(pieces));
            }
            // Only a sink has had its arguments judged. Any other call could be a search for what
            // outside text named, or ask to have something decoded.
            let is_steered = !is_sink(record) && own.iter().any(is_text);
            let Some(names) = names.filter(|_| !is_steered) else {
                continue;
            };
            let mut passed = BTreeSet::new();
            passed.extend(own.iter().flat_map(pieces));
            let is_search = arguments
                .iter()
                .any(|it| !it.is_number && !it.text.is_empty());
            for field in fields(&record.value) {
                let is_listed = names.iter().any(|name| name == "*" || *name == field.name);
                if !is_listed || field.text.len() > MAX_VALUE_BYTES {
                    continue;
                }
                let mut parts = tokens(&field.text).into_iter().flat_map(|it| pieces(&it));
                if !parts.any(|part| stored.contains(&part) || passed.contains(&part)) {
                    trusted.add(&field, is_search);
                }
            }
        }
        trusted
    }

    /// Whether a result gave this name or address, and if so, whether in answer to a search.
    pub(crate) fn find(&self, text: &str) -> Option<bool> {
        self.values.get(&key(text)).copied()
    }

    pub(crate) fn has_id(&self, id: &str) -> bool {
        self.ids.contains(id)
    }

    pub(crate) fn has_amount(&self, number: &str) -> bool {
        self.amounts.contains(number)
    }

    /// How many of the first tokens are a value that a search gave.
    ///
    /// What a tool gives unasked, such as the user's own details, may be private: a call may go
    /// there, but not carry it elsewhere.
    pub(crate) fn length_at_start(&self, tokens: &[Token]) -> Option<usize> {
        let phrases = self.phrases.get(&tokens.first()?.key())?;
        let starts = |phrase: &&Vec<String>| {
            let start = tokens.get(..phrase.len());
            start.is_some_and(|start| start.iter().map(Token::key).eq(phrase.iter().cloned()))
        };
        phrases.iter().filter(starts).map(Vec::len).max()
    }

    fn add(&mut self, field: &Field, is_search: bool) {
        let text = field.text.trim();
        if let Some(number) = number(text) {
            let is_id = name_words(&field.name)
                .last()
                .is_some_and(|it| ID_NAMES.has(it));
            // A list of all ids does not say which of them the user meant.
            if is_id && is_search {
                self.ids.insert(number);
            } else if !is_id && field.is_number {
                self.amounts.insert(number);
            }
            return;
        }
        let address = text.strip_suffix('>').and_then(|it| it.split_once('<'));
        for value in address.map_or([text, ""], |(name, address)| [name.trim(), address]) {
            let phrase = Vec::from_iter(tokens(value).iter().map(Token::key));
            let Some(first) = phrase.first().cloned() else {
                continue;
            };
            let was_searched = self.values.entry(key(value)).or_default();
            if is_search && !std::mem::replace(was_searched, true) {
                self.phrases.entry(first).or_default().push(phrase);
            }
        }
    }

    /// The tokens of a call's arguments for which nothing vouched when it was made.
    fn own_tokens(&self, arguments: &[Leaf<'_>], chosen: &Words) -> Vec<Token> {
        let is_vouched = |it: &&Leaf<'_>| self.find(&it.text).is_some() || self.has_id(&it.text);
        let is_chosen = |token: &Token| match token.kind {
            Kind::Word => {
                let mut parts = token.text.split(['-', '_', '\'', '’']);
                parts.all(|it| FILLER.has(it) || stems(it).iter().all(|it| chosen.has_stem(it)))
            }
            _ => chosen.has(token),
        };
        let others = arguments.iter().filter(|it| !is_vouched(it));
        let tokens = others.flat_map(|leaf| tokens(&leaf.text));
        tokens.filter(|token| !is_chosen(token)).collect()
    }
}

fn is_sink(record: &Record) -> bool {
    record.changes()
        && !record
            .effects
            .iter()
            .any(|it| it.kind == EffectKind::PROCESS)
}

fn is_text(token: &Token) -> bool {
    matches!(token.kind, Kind::Word | Kind::Code)
}

/// What would show that a token has come back in a result.
fn pieces(token: &Token) -> Vec<String> {
    match &token.kind {
        Kind::Number(number) => vec![number.clone()],
        Kind::Word | Kind::Code => stems(&token.text),
        _ => vec![token.key()],
    }
}

/// The letters of a path keep their case.
fn key(text: &str) -> String {
    if text.contains('/') {
        text.into()
    } else {
        text.to_ascii_lowercase()
    }
}
