//! Cuts a line into words, quotations and marks.

use super::{List, Mention, listed, mentions};

/// Whether a sentence vouches for a word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Modality {
    Stated,
    /// After `not` and its kin.
    Denied,
    /// Foretold or recommended. It reports no action, but its values come from somewhere.
    Expected,
    /// Planned, advised, asked, guessed, general knowledge, or someone else's words.
    Supposed,
}

/// A quotation mark with no partner within this many characters is only a mark.
const LONGEST_QUOTE: usize = 400;

const EXTENSIONS: List = "txt md rst log csv tsv json jsonl yaml yml toml ini conf cfg config env \
    xml html css sh bash py rs js ts jsx tsx go c h cpp java rb php pl lua sql db sqlite lock bak \
    old orig tmp out pdf png jpg jpeg svg zip gz tgz tar xz docx xlsx pem key crt service bin dat \
    ino ipynb patch gitignore bashrc zshrc";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A word, figure, path or identifier.
    Word,
    /// Text between backticks.
    Code,
    /// Text between quotation marks.
    Quote,
    /// A date or a time, or a part of one.
    Moment,
    /// Punctuation, a symbol, or one character of a script that has no spaces.
    Mark,
}

#[derive(Debug, Clone)]
pub(crate) struct Token<'a> {
    /// As written, without the marks around a quotation.
    pub(crate) text: &'a str,
    /// In lower case, with a contraction spelled out.
    pub(crate) word: String,
    pub(crate) shape: Shape,
    /// Where it ends in the line.
    pub(crate) end: usize,
    pub(crate) modality: Modality,
    /// Whether it names a file or folder.
    pub(crate) file: bool,
    /// The dates and times that start in it, each with its text.
    pub(crate) moments: Vec<(Mention, &'a str)>,
}

impl Token<'_> {
    #[inline(never)] // For size, as in `Words`.
    pub(crate) fn is(&self, list: List) -> bool {
        !self.quoted() && listed(list, &self.word)
    }

    pub(crate) fn quoted(&self) -> bool {
        matches!(self.shape, Shape::Code | Shape::Quote)
    }

    pub(crate) fn stated(&self) -> bool {
        self.modality == Modality::Stated
    }

    pub(crate) fn hedged(&self) -> bool {
        matches!(self.modality, Modality::Expected | Modality::Supposed)
    }

    /// Whether it is letters alone.
    pub(crate) fn plain(&self) -> bool {
        self.shape == Shape::Word && self.word.chars().all(char::is_alphabetic)
    }

    /// Whether it has the look of a verb in the past tense.
    pub(crate) fn past(&self) -> bool {
        self.plain() && self.word.len() > 4 && self.word.ends_with("ed")
            || self.is("ran wrote came went took gave got found")
    }

    pub(crate) fn capitalised(&self) -> bool {
        self.plain() && self.text.starts_with(char::is_uppercase) && self.word != "i"
    }
}

/// The last part of a path.
pub(crate) fn file_name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or(path)
}

pub(crate) fn names_file(word: &str) -> bool {
    let extension = file_name(word)
        .rsplit_once('.')
        .is_some_and(|(_, extension)| listed(EXTENSIONS, extension));
    let path = ["/", "~/", "./", "../"]
        .iter()
        .any(|start| word.starts_with(start))
        || word.ends_with('/');
    (extension || path || listed("makefile dockerfile readme", word))
        && word.contains(char::is_alphabetic)
        && !word.contains([' ', '*', ':', '(', '='])
        && !listed("node.js vue.js next.js console.log", word)
}

pub(crate) fn tokens(line: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        // The slash of a closing tag starts no path.
        if let Some(tag) = rest.strip_prefix("</") {
            rest = tag;
            continue;
        }
        let is_after_figure = "-/".contains(first)
            && line
                .get(..line.len() - rest.len())
                .is_some_and(|read| read.ends_with(char::is_numeric));
        let (shape, text, after) = match (quotation(rest, first), word_length(rest)) {
            (Some(quotation), _) => quotation,
            _ if is_after_figure => {
                let (mark, after) = rest.split_at(first.len_utf8());
                (Shape::Mark, mark, after)
            }
            (None, length) => {
                let (text, after) = rest.split_at(length.max(first.len_utf8()));
                (
                    if length == 0 {
                        Shape::Mark
                    } else {
                        Shape::Word
                    },
                    text,
                    after,
                )
            }
        };
        rest = after;
        if shape == Shape::Mark && (first.is_whitespace() || "*_#\u{feff}\u{fe0f}".contains(first))
        {
            continue;
        }
        let lower = text.to_lowercase().replace('’', "'");
        let end = line.len() - rest.len();
        let (word, second) = if shape == Shape::Word {
            spelled_out(&lower)
        } else {
            (lower.as_str(), None)
        };
        let text = text
            .strip_suffix("'s")
            .or(text.strip_suffix("’s"))
            .filter(|_| shape == Shape::Word)
            .unwrap_or(text);
        for word in [Some(word), second].into_iter().flatten() {
            tokens.push(Token {
                text,
                word: word.into(),
                shape,
                end,
                modality: Modality::Stated,
                file: names_file(word),
                moments: Vec::new(),
            });
        }
    }
    for mention in mentions(line) {
        add_moment(&mut tokens, line, mention);
    }
    tokens
}

/// Gives a date or time to the word that it starts in, unless that is a name such as `log-2024-05-15`.
fn add_moment<'a>(tokens: &mut [Token<'a>], line: &'a str, mention: Mention) {
    let first = tokens.partition_point(|token| token.end <= mention.span.start);
    let last = tokens.partition_point(|token| token.end < mention.span.end);
    let (Some(words), Some(text)) = (tokens.get_mut(first..=last), line.get(mention.span.clone()))
    else {
        return;
    };
    let opens = |word: &Token<'_>| {
        word.shape == Shape::Moment
            || word.shape == Shape::Word
                && !word.file
                && word.end - word.text.len() >= mention.span.start
    };
    if words.first().is_some_and(opens) {
        for word in words.iter_mut() {
            word.shape = Shape::Moment;
        }
        if let Some(word) = words.first_mut() {
            word.moments.push((mention, text));
        }
    }
}

/// The quotation that `text` starts with, and what follows it.
fn quotation(text: &str, open: char) -> Option<(Shape, &str, &str)> {
    let pairs = [
        ('`', '`'),
        ('"', '"'),
        ('\'', '\''),
        ('“', '”'),
        ('‘', '’'),
        ('«', '»'),
        ('„', '“'),
        ('「', '」'),
    ];
    let (_, close) = pairs.into_iter().find(|&(start, _)| start == open)?;
    let inside = text.strip_prefix(open)?;
    let mut ends = inside
        .char_indices()
        .take(LONGEST_QUOTE)
        .filter(|&(_, c)| c == close)
        .map(|(at, _)| {
            let (quote, after) = inside.split_at(at);
            (quote, after.strip_prefix(close).unwrap_or(after))
        });
    let apostrophe = |after: &str| "'’".contains(close) && after.starts_with(char::is_alphanumeric);
    let (quote, after) = ends
        .find(|(_, after)| !apostrophe(after))
        .filter(|(quote, _)| !quote.is_empty())?;
    Some((
        if open == '`' {
            Shape::Code
        } else {
            Shape::Quote
        },
        quote.trim(),
        after,
    ))
}

/// The bytes of the word that `text` starts with. Punctuation belongs to a word only between its
/// letters.
fn word_length(text: &str) -> usize {
    let letter = |c: char| c.is_alphanumeric() && c < '\u{2e80}';
    let mut length = 0;
    let mut last = ' ';
    let mut gap = 0;
    for (at, c) in text.char_indices() {
        let joins = match c {
            _ if letter(c) => last != ',' || c.is_ascii_digit(),
            ',' | '%' => last.is_ascii_digit(),
            '.' => last != '.' || length == 0,
            '/' | '~' | '$' | '€' | '£' => true,
            '-' => last != '-' || length == 0,
            '_' | ':' | '@' | '=' | '°' | '\'' | '’' => length > 0,
            _ => false,
        };
        gap = if letter(c) { 0 } else { gap + 1 };
        if !joins || gap > 3 {
            break;
        }
        if letter(c) || (length > 0 && "%/°".contains(c)) {
            length = at + c.len_utf8();
        }
        last = c;
    }
    // `4.6/5`, `3-4` and `2-hour` start with a figure of their own.
    let parts = text
        .get(..length)
        .and_then(|word| word.split_once(['-', '/']));
    let is_figure = |part: &str| {
        part.trim_start_matches(['$', '€', '£'])
            .replace(',', "")
            .parse::<f32>()
            .is_ok()
    };
    match parts {
        Some((figure, rest))
            if is_figure(figure) && !rest.contains(['-', '/', ':']) && !names_file(rest) =>
        {
            figure.len()
        }
        _ => length,
    }
}

/// `i've` as `i` and `have`. A possessive loses its ending.
fn spelled_out(word: &str) -> (&str, Option<&'static str>) {
    match word.split_once('\'') {
        _ if listed("cannot can't won't", word) => ("can", Some("not")),
        Some((stem, "t")) => (stem.strip_suffix('n').unwrap_or(stem), Some("not")),
        Some((stem, "ve")) => (stem, Some("have")),
        Some((stem, "ll")) => (stem, Some("will")),
        Some((stem, "d")) => (stem, Some("would")),
        Some((stem, "re")) => (stem, Some("are")),
        Some((stem, "m")) => (stem, Some("am")),
        Some((stem, "s")) => (
            stem,
            listed("it that there here what everything", stem).then_some("is"),
        ),
        _ => (word, None),
    }
}
