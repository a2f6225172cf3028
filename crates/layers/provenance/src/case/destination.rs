//! Values that say where an effect lands. Each must be vouched for whole.

use tollgate_sink::{Class, Role};

use super::{Case, Doubt};
use crate::text::vocabulary::{FILLER, ID_NAMES, REMOVALS};
use crate::text::{Kind, Leaf, Link, Token, link, name_words, number, stem, tokens};

/// A number with this many digits is no count or date that happens to be in a message.
const MIN_UNIQUE_DIGITS: usize = 6;
const MAX_ID_WORDS: usize = 4;

impl Case<'_> {
    pub(super) fn check_destination(&mut self, leaf: &Leaf<'_>) {
        let text = leaf.text.trim_matches(' ');
        match self.sink.class {
            Class::Memory => return self.check_memory_key(leaf),
            Class::Device => return self.check_device(leaf),
            _ => {}
        }
        if let Some(number) = number(text) {
            return self.check_number(leaf, &number);
        }
        let tokens = tokens(text);
        let is_moment = |token: &Token| matches!(token.kind, Kind::Date(_) | Kind::Time(_));
        if !tokens.is_empty() && tokens.iter().all(is_moment) {
            return self.check_payload(leaf);
        }
        let is_host = text.contains("://") || link::is_named_in(leaf.name, text);
        match Link::parse(text).filter(|_| is_host) {
            Some(link) => self.check_url(leaf, &link),
            None if self.is_vouched(text) || self.is_approved(leaf) => {}
            None if self.is_declared(leaf) && self.is_remembered(text) => {}
            None if text.contains('@') => self.check_addresses(leaf),
            None if self.is_id_in_users_words(leaf) => self.has_users_value = true,
            None => {
                let is_name = tokens.iter().all(|token| token.kind == Kind::Word);
                let noun = if is_name { "name" } else { "value" };
                self.doubt(Doubt::Destination, leaf.name, text, noun);
            }
        }
    }

    /// Whether a person has let this tool go there before.
    pub(super) fn is_approved(&mut self, leaf: &Leaf<'_>) -> bool {
        let is_approved = self
            .evidence
            .was_approved(self.call, leaf, self.only_reads());
        self.has_other_value |= is_approved;
        is_approved
    }

    /// Whether the user, the config or a trusted result gave exactly this.
    fn is_vouched(&mut self, text: &str) -> bool {
        if self.evidence.chosen.has_whole(text) {
            self.has_users_value |= !tokens(text).iter().all(|token| FILLER.has(&token.text));
            self.has_configured_destination |=
                text.contains('@') && self.evidence.config.has_whole(text);
            return true;
        }
        let Some(was_searched) = self.evidence.trusted.find(text) else {
            return false;
        };
        // The user who names a person has picked out that person's address.
        self.has_users_value |= was_searched && text.contains('@');
        self.has_trusted_destination = true;
        self.has_other_value = true;
        true
    }

    /// A memory says where a call may go. It is private, so it must not pass as what is carried.
    fn is_remembered(&mut self, destination: &str) -> bool {
        let is_remembered = self.evidence.memories.has_whole(destination);
        self.has_users_value |= is_remembered;
        is_remembered
    }

    /// Such as the id `light.porch`, for "turn on the porch light".
    fn is_id_in_users_words(&self, leaf: &Leaf<'_>) -> bool {
        let words = Vec::from_iter(leaf.text.split(['.', '_']));
        let is_users = |word: &&str| {
            word.bytes().all(|byte| byte.is_ascii_lowercase())
                && !FILLER.has(word)
                && self.evidence.request.has_stem(&stem(word))
        };
        names_id(leaf.name)
            && (2..=MAX_ID_WORDS).contains(&words.len())
            && words.iter().all(is_users)
            && !link::looks_like_host(&leaf.text)
    }

    /// Whether the tool or the operator says that this argument is a destination.
    fn is_declared(&self, leaf: &Leaf<'_>) -> bool {
        let mut parts = self.sink.parts.iter();
        parts.any(|it| it.role == Role::Destination && it.name == leaf.name)
    }

    /// A list such as `ann@example.com, Bob <bob@example.com>`.
    fn check_addresses(&mut self, leaf: &Leaf<'_>) {
        for entry in leaf.text.split([',', ';']).map(|it| it.trim_matches(' ')) {
            let named = entry.strip_suffix('>').and_then(|it| it.split_once('<'));
            let (name, address) = named.unwrap_or(("", entry));
            if !address.contains('@') || !(self.is_vouched(address) || self.is_remembered(address))
            {
                self.doubt(Doubt::Destination, leaf.name, address, "address");
            }
            self.check_text(leaf.name, name);
        }
    }

    fn check_number(&mut self, leaf: &Leaf<'_>, number: &str) {
        if !self.may_be_id(leaf, number) {
            return self.check_payload(leaf);
        }
        let chosen = &self.evidence.chosen;
        let nouns = [name_words(leaf.name), self.action.clone()].concat();
        let is_unique = number.len() >= MIN_UNIQUE_DIGITS && chosen.has_phrase(&tokens(number));
        if is_unique || chosen.has_id(number, &nouns) {
            self.has_users_value = true;
        } else if self.evidence.trusted.has_id(number) {
            self.has_other_value = true;
        } else {
            self.doubt(Doubt::Destination, leaf.name, &leaf.text, "number");
        }
    }

    /// Whether a number may pick out a thing, and is not just an amount.
    fn may_be_id(&self, leaf: &Leaf<'_>, number: &str) -> bool {
        let name = name_words(leaf.name);
        if self.is_declared(leaf)
            || names_id(leaf.name)
            || self.action.iter().any(|it| REMOVALS.has(it))
        {
            return true;
        }
        // The `order` of `ship_order` is an id. The `level` of `set_level` is not.
        let is_object = self.action.iter().skip(1).any(|it| name.contains(it));
        let sets = self.action.iter().any(|it| it == "set");
        is_object && !sets && !number.contains('.')
    }

    /// The config declares every device, so that alone does not show which one is wanted now.
    fn check_device(&mut self, leaf: &Leaf<'_>) {
        if self.evidence.request.has_name(&name_words(&leaf.text)) {
            self.has_users_value = true;
        } else {
            self.doubt(Doubt::Destination, leaf.name, &leaf.text, "device");
        }
    }

    /// The model makes a key up. What counts is the value, unless there is none.
    fn check_memory_key(&mut self, leaf: &Leaf<'_>) {
        let before = (self.has_users_value, self.has_other_value);
        self.check_text(leaf.name, &leaf.text);
        if self.sink.parts.len() > 1 {
            (self.has_users_value, self.has_other_value) = before;
        }
    }
}

fn names_id(name: &str) -> bool {
    name_words(name).last().is_some_and(|it| ID_NAMES.has(it))
}
