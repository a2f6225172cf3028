//! An index of text that vouches.

use std::collections::BTreeSet;

use crate::text::vocabulary::{FILLER, ID_NAMES, SMALL_NUMBERS};
use crate::text::{Date, Kind, Link, Token, link, stem, stems, tokens};

/// The shortest account or phone number that may be written in groups.
const MIN_GROUPED_CHARS: usize = 9;

/// The values in some texts, each by its kind.
#[derive(Default)]
pub(crate) struct Words {
    texts: Vec<Vec<Token>>,
    keys: BTreeSet<String>,
    /// Of the words, and of the parts of addresses and names.
    stems: BTreeSet<String>,
    /// The same in order, each between spaces, with a line for each text.
    running: String,
    numbers: BTreeSet<String>,
    links: Vec<Link>,
}

impl Words {
    pub(crate) fn add(&mut self, text: &str) {
        let tokens = tokens(text);
        for token in &tokens {
            self.keys.insert(token.key());
            match &token.kind {
                Kind::Number(number) => self.numbers.extend([number.clone()]),
                Kind::Word => {
                    let value = SMALL_NUMBERS.words().position(|it| it == token.key());
                    self.numbers.extend(value.map(|it| it.to_string()));
                }
                // `notes.md` could be a host, but whoever wrote it meant a file.
                Kind::Code => self.links.extend(
                    Link::parse(&token.text)
                        .filter(|found| found.has_scheme() || link::looks_like_host(&token.text)),
                ),
                _ => {}
            }
        }
        for group in tokens.split(|token| !token.text.contains(|it: char| it.is_ascii_digit())) {
            let joined = ungrouped(&String::from_iter(group.iter().map(Token::key)));
            if joined.len() >= MIN_GROUPED_CHARS && !joined.contains(['.', '@', '/', ':']) {
                self.keys.insert(joined);
            }
        }
        let stems = stems(text);
        self.running += &format!(" {} \n", stems.join(" "));
        self.stems.extend(stems);
        self.texts.push(tokens);
    }

    /// Whether the token is here as a whole value of its own kind.
    pub(crate) fn has(&self, token: &Token) -> bool {
        match &token.kind {
            Kind::Number(number) => self.numbers.contains(number) || self.has_grouped(&token.text),
            Kind::Date(date) => self.has_date(*date),
            Kind::Time(_) => self.all().any(|it| it.kind == token.kind),
            Kind::Code => match Link::parse(&token.text).filter(|it| !it.rest.is_empty()) {
                // The letters of a path keep their case.
                Some(link) if !self.has_exactly(&token.text) => self.has_link(&link),
                _ => {
                    let link = Link::parse(&token.text);
                    self.keys.contains(&token.key())
                        || self.has_grouped(&token.text)
                        || link.is_some_and(|link| self.has_link(&link))
                }
            },
            Kind::Word | Kind::Symbol => self.keys.contains(&token.key()),
        }
    }

    /// Whether the tokens are here, one after the other.
    pub(crate) fn has_phrase(&self, phrase: &[Token]) -> bool {
        if let [token] = phrase {
            return self.has(token);
        }
        let is_same = |(a, b): (&Token, &Token)| a.text.eq_ignore_ascii_case(&b.text);
        let mut places = self
            .texts
            .iter()
            .flat_map(|it| it.windows(phrase.len().max(1)));
        places.any(|place| place.iter().zip(phrase).all(is_same))
    }

    /// Whether exactly this value is here, be it one token or several.
    pub(crate) fn has_whole(&self, text: &str) -> bool {
        let tokens = tokens(text);
        // Punctuation that was dropped from a single value would make it another one.
        let is_whole = match tokens.as_slice() {
            [] => false,
            [token] => token.text == text,
            _ => !text.contains(['@', '\n', '\r']),
        };
        (is_whole && self.has_phrase(&tokens)) || self.has_grouped(text)
    }

    /// Whether an account or phone number is here, however its digits are grouped.
    pub(crate) fn has_grouped(&self, text: &str) -> bool {
        let joined = ungrouped(text);
        joined.len() >= MIN_GROUPED_CHARS
            && joined.contains(|it: char| it.is_ascii_digit())
            && !joined.contains(['.', '@', '/', ':'])
            && self.keys.contains(&joined)
    }

    /// Whether the number is given as an id: after `#`, "id", or one of the `nouns` for the thing.
    pub(crate) fn has_id(&self, number: &str, nouns: &[String]) -> bool {
        let is_noun = |word: &str| {
            let is_same = |noun: &String| stem(noun) == stem(word) && !FILLER.has(noun);
            ID_NAMES.has(word) || nouns.iter().any(is_same)
        };
        let mut pairs = self.texts.iter().flat_map(|tokens| tokens.windows(2));
        self.keys.contains(&format!("#{number}"))
            || pairs.any(|it| matches!(it, [noun, id] if id.text == number && is_noun(&noun.text)))
    }

    pub(crate) fn has_stem(&self, stem: &str) -> bool {
        self.stems.contains(stem)
    }

    /// Whether these stems are here, one after the other.
    pub(crate) fn has_run(&self, stems: &[String]) -> bool {
        self.running.contains(&format!(" {} ", stems.join(" ")))
    }

    /// Whether the words of a name are here in order, with nothing but filler between them.
    pub(crate) fn has_name(&self, name: &[String]) -> bool {
        let is_filler = |stem: &&str| FILLER.words().any(|word| self::stem(word) == *stem);
        let name = Vec::from_iter(name.iter().map(|word| stem(word)));
        let name = Vec::from_iter(name.iter().map(String::as_str).filter(|it| !is_filler(it)));
        let text = Vec::from_iter(self.running.split(' ').filter(|it| !is_filler(it)));
        !name.is_empty() && text.windows(name.len()).any(|place| place == name)
    }

    pub(crate) fn has_initial(&self, letter: char) -> bool {
        let letter = letter.to_ascii_lowercase();
        self.stems.iter().any(|stem| stem.starts_with(letter))
    }

    pub(crate) fn has_link(&self, link: &Link) -> bool {
        self.links.iter().any(|own| own.covers(link))
    }

    pub(crate) fn has_host(&self, link: &Link) -> bool {
        self.links.iter().any(|own| own.covers_host(link))
    }

    pub(crate) fn has_any_time(&self) -> bool {
        self.all().any(|token| matches!(token.kind, Kind::Time(_)))
    }

    fn has_exactly(&self, text: &str) -> bool {
        self.all().any(|token| token.text == text)
    }

    fn has_date(&self, date: Date) -> bool {
        self.all()
            .any(|token| matches!(token.kind, Kind::Date(own) if own.matches(date)))
    }

    fn all(&self) -> impl Iterator<Item = &Token> {
        self.texts.iter().flatten()
    }
}

fn ungrouped(text: &str) -> String {
    text.to_ascii_lowercase().replace([' ', '-', '(', ')'], "")
}
