//! What a sink carries.

use serde_json::Value;
use tollgate_sink::Class;
use tollgate_text::json;

use super::{Case, Doubt, MAX_OWN_WORDS, names_text, wording};
use crate::evidence::Needle;
use crate::text::vocabulary::{
    CONSTANTS, FIELD_NAMES, FILE_NAMES, FILLER, HOST_NAMES, ID_NAMES, TEXT_NAMES,
};
use crate::text::{Kind, Leaf, Token, link, name_words, stem, stems, tokens};

/// So many words in a row are a copy, even if the user said each of them.
const RUN_WORDS: usize = 4;
const MAX_COMMON_KEY_BYTES: usize = 16;
const MARKS_PER_WORD: usize = 3;
const LAST_MINUTE: u16 = 24 * 60 - 1;

impl Case<'_> {
    pub(super) fn check_payload(&mut self, leaf: &Leaf<'_>) {
        let tokens = tokens(&leaf.text);
        let chosen = &self.evidence.chosen;
        let mut letters = leaf.text.chars();
        match (tokens.as_slice(), letters.next(), letters.next()) {
            // An option such as `r`, for the user's "read".
            (_, Some(it), None) if it.is_ascii_alphabetic() && chosen.has_initial(it) => {}
            ([token], ..) if leaf.is_number => self.check_amount(leaf, token),
            _ => {
                self.check_fields(leaf);
                self.check_text(leaf.name, &leaf.text);
            }
        }
    }

    /// The name of an argument is sent too, and the model can make one up.
    pub(super) fn check_key(&mut self, leaf: &Leaf<'_>) {
        // Any other tool refuses an argument that it has not declared.
        let is_free = leaf.is_nested || self.evidence.settings.is_of_node(&self.call.tool);
        let tool = self.evidence.prompt.tools.get(&self.call.tool);
        let is_declared = tool.is_some_and(|tool| declares(&tool.schema, leaf.name));
        let lists = [FIELD_NAMES, FILE_NAMES, HOST_NAMES, ID_NAMES, TEXT_NAMES];
        let words = name_words(leaf.name);
        let is_common = leaf.name.len() <= MAX_COMMON_KEY_BYTES
            && words.iter().all(|word| lists.iter().any(|it| it.has(word)));
        if is_free && !is_declared && !is_common {
            let before = (self.has_users_value, self.has_other_value);
            self.check_text("a key", leaf.name);
            (self.has_users_value, self.has_other_value) = before;
        }
    }

    pub(super) fn check_text(&mut self, argument: &str, text: &str) {
        let tokens = tokens(text);
        // Marks and spaces that no token holds could spell something out.
        let kept: usize = tokens.iter().map(|token| token.text.len()).sum();
        let usual = MARKS_PER_WORD * (tokens.len() + 1);
        self.own_words += text.len().saturating_sub(kept + usual);

        let (doubts, suspects) = (self.doubts.len(), self.suspects.len());
        let mut has_users_word = false;
        let mut untrusted = vec![Vec::new()];
        let mut rest = tokens.as_slice();
        while let Some((token, after)) = rest.split_first() {
            let trusted = self.evidence.trusted.length_at_start(rest);
            if let Some(length) = trusted.filter(|it| *it > 1 || !self.evidence.chosen.has(token)) {
                self.has_other_value = true;
                untrusted.push(Vec::new());
                rest = rest.get(length..).unwrap_or_default();
                continue;
            }
            has_users_word |= self.check_token(argument, token, after);
            untrusted
                .last_mut()
                .into_iter()
                .for_each(|it| it.push(token));
            rest = after;
        }
        let is_all_vouched = (doubts, suspects) == (self.doubts.len(), self.suspects.len());
        self.has_users_value |= is_all_vouched && (has_users_word || self.is_users_moment(&tokens));
        if !self.evidence.chosen.has_phrase(&tokens) {
            let is_whole = untrusted.len() == 1;
            for passage in untrusted {
                self.suspect_runs(argument, &passage, is_whole);
            }
        }
    }

    /// A call that the user gave a time for must use one of theirs. Another may follow from it.
    pub(super) fn check_times(&mut self) {
        if let Some((argument, time)) = self.other_time.take()
            && self.evidence.request.has_any_time()
            && !self.has_users_time
        {
            self.doubt(Doubt::Payload, &argument, &time, "time");
        }
    }

    /// Returns whether it is the user's, and says something.
    fn check_token(&mut self, argument: &str, token: &Token, after: &[Token]) -> bool {
        let is_chosen = self.evidence.chosen.has(token);
        let text = token.text.as_str();
        match &token.kind {
            Kind::Word => return self.check_word(argument, token, after),
            Kind::Code if is_chosen => return true,
            Kind::Time(_) if is_chosen => self.has_users_time = true,
            _ if is_chosen || CONSTANTS.has(text) => {}
            Kind::Symbol if text.is_ascii() && text.len() <= 3 => self.own_words += 1,
            Kind::Date(date) => self.own(argument, text, "date", Needle::Date(*date)),
            Kind::Time(minutes) if minutes % 5 == 0 || *minutes == LAST_MINUTE => {
                self.own_words += 1;
                self.has_other_value = true;
                self.other_time
                    .get_or_insert((argument.into(), text.into()));
            }
            Kind::Number(_) => self.doubt(Doubt::Payload, argument, text, "number"),
            _ if text.contains('@') => self.doubt(Doubt::Payload, argument, text, "address"),
            _ if text.contains("://") || link::looks_like_host(text) => {
                self.doubt(Doubt::Payload, argument, text, "link");
            }
            _ => self.doubt(Doubt::Payload, argument, text, "value"),
        }
        false
    }

    fn check_word(&mut self, argument: &str, token: &Token, after: &[Token]) -> bool {
        let chosen = &self.evidence.chosen;
        let mut is_users = false;
        for word in token.text.split(['-', '_', '\'', '’']) {
            let stem = stem(word);
            let is_spelled_out =
                word.len() == 1 && after.first().is_some_and(|it| it.text.len() == 1);
            let is_plain = wording::has_plain_case(word) || chosen.has(token);
            if is_plain && chosen.has_stem(&stem) {
                is_users |= !FILLER.has(word);
            } else if is_plain && !is_spelled_out && FILLER.has(word) {
                self.own_words += 1;
            } else if wording::is_plain(word) && self.may_word(argument) {
                let forms = wording::forms(word, after);
                self.own(argument, word, "word", Needle::Word(forms));
            } else {
                self.doubt(Doubt::Payload, argument, word, "word");
            }
        }
        is_users
    }

    /// A memory is believed in later sessions, and a device takes words as orders.
    fn may_word(&self, argument: &str) -> bool {
        match self.sink.class {
            Class::Memory => argument == "key",
            class => class != Class::Device,
        }
    }

    fn check_amount(&mut self, leaf: &Leaf<'_>, token: &Token) {
        let Kind::Number(number) = &token.kind else {
            return self.doubt(Doubt::Payload, leaf.name, &leaf.text, "number");
        };
        let is_device = self.sink.class == Class::Device;
        if self.evidence.chosen.has(token) || (is_device && matches!(&**number, "0" | "1")) {
            return;
        }
        if self.evidence.trusted.has_amount(number) {
            self.has_other_value = true;
        } else if is_device || (self.only_reads() && number.len() <= 5) {
            // A device's limits bound the number, and a lookup's is a count or an offset.
            let stems = stems(number);
            let needle = match stems.len() {
                1 => Needle::Word(stems),
                _ => Needle::Run(stems),
            };
            self.own(leaf.name, &leaf.text, "number", needle);
        } else {
            self.doubt(Doubt::Payload, leaf.name, &leaf.text, "number");
        }
    }

    /// A body in JSON has destinations of its own. Its text is judged as well, since a parser drops
    /// a key that comes twice.
    fn check_fields(&mut self, leaf: &Leaf<'_>) {
        let is_json = leaf.text.trim_start().starts_with(['{', '[']);
        let Some(value) = json::parse::<Value>(&leaf.text).ok().filter(|_| is_json) else {
            return;
        };
        let Some(fields) = Leaf::all(leaf.name, &value) else {
            return self.doubts.push(Doubt::TooLarge);
        };
        for field in fields.iter().filter(|it| !it.text.is_empty()) {
            if field.is_nested && !names_text(field.name) && !CONSTANTS.has(&field.text) {
                self.check_destination(field);
            }
        }
    }

    /// A day alone could be any that the user mentioned, but with its hour it is an appointment.
    fn is_users_moment(&self, tokens: &[Token]) -> bool {
        let kinds = Vec::from_iter(tokens.iter().map(|token| &token.kind));
        matches!(kinds.as_slice(), [Kind::Date(_), Kind::Time(_)])
            && tokens.iter().all(|token| self.evidence.chosen.has(token))
    }

    /// Looks for passages that were copied, of which each word may be harmless.
    fn suspect_runs(&mut self, argument: &str, passage: &[&Token], is_whole: bool) {
        let length = if is_whole {
            passage.len().clamp(1, RUN_WORDS)
        } else {
            RUN_WORDS
        };
        for run in passage.windows(length) {
            let text = Vec::from_iter(run.iter().map(|token| token.text.as_str())).join(" ");
            let stems = stems(&text);
            let has_word = run.iter().any(|token| token.kind == Kind::Word);
            if has_word && stems.len() > 1 && !self.evidence.chosen.has_run(&stems) {
                self.suspect(argument, &text, "text", Needle::Run(stems));
            }
        }
    }

    fn own(&mut self, argument: &str, value: &str, noun: &'static str, needle: Needle) {
        self.own_words += 1;
        self.has_other_value = true;
        // Past the limit the call asks anyway, so the search is kept small.
        if self.own_words <= MAX_OWN_WORDS {
            self.suspect(argument, value, noun, needle);
        }
    }
}

/// Whether a schema has a property of this name, at any depth.
fn declares(schema: &Value, name: &str) -> bool {
    match schema {
        Value::Object(fields) => {
            fields
                .get("properties")
                .is_some_and(|it| it.get(name).is_some())
                || fields.values().any(|inner| declares(inner, name))
        }
        Value::Array(items) => items.iter().any(|inner| declares(inner, name)),
        _ => false,
    }
}
