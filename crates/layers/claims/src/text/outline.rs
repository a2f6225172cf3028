//! Cuts Markdown into sentences and blocks, each with the sentence that introduces it.

use super::{Shape, Token, Words, modality, tense, tokens};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form<'a> {
    Sentence,
    /// A line that is a heading, or is all in bold.
    Heading,
    /// A sentence of a list item, or a row of a table.
    Item,
    /// Text shown verbatim, with the language of its fence.
    Block(&'a str),
}

#[derive(Debug)]
pub(crate) struct Passage<'a> {
    pub(crate) text: &'a str,
    pub(crate) form: Form<'a>,
    /// None for a block.
    pub(crate) tokens: Vec<Token<'a>>,
    /// The index of the passage that introduces its list, table or block.
    pub(crate) lead: Option<usize>,
    clause_lengths: Vec<usize>,
}

impl<'a> Passage<'a> {
    pub(crate) fn clauses(&self) -> impl Iterator<Item = &[Token<'a>]> {
        let mut rest = self.tokens.as_slice();
        self.clause_lengths
            .iter()
            .filter_map(move |&length| rest.split_off(..length))
    }
}

pub(crate) fn outline(answer: &str) -> Vec<Passage<'_>> {
    let mut passages = Vec::<Passage<'_>>::new();
    let mut lead = None;
    let mut rest = answer;
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let indented =
            line.starts_with("    ") && !line.trim().is_empty() && item(line.trim()).is_none();
        let line = line.trim().trim_start_matches('\u{feff}');
        let last = passages.len().checked_sub(1);
        rest = after;
        let block = |text, language, lead| {
            let (tokens, clause_lengths) = Default::default();
            Passage {
                text,
                form: Form::Block(language),
                tokens,
                lead,
                clause_lengths,
            }
        };
        if let Some(fence) = ["```", "~~~"]
            .into_iter()
            .find(|fence| line.starts_with(fence))
        {
            let language = line.trim_start_matches(['`', '~']);
            let text;
            (text, rest) = match language.split_once(fence) {
                Some((inline, _)) => (inline, rest),
                None => rest.split_once(fence).unwrap_or((rest, "")),
            };
            passages.push(block(
                text,
                if language.contains(fence) {
                    ""
                } else {
                    language.trim()
                },
                last,
            ));
        } else if indented && passages.last().is_some_and(|last| last.form != Form::Item) {
            passages.push(block(line, "", lead));
        } else if let Some(quoted) = line.strip_prefix('>') {
            passages.push(block(quoted, "", lead));
        } else if line.starts_with('|')
            && rest.trim_start_matches(['|', ' ', ':']).starts_with("--")
        {
            // The head of a table claims nothing.
        } else if let Some(item) = item(line) {
            sentences(item, Form::Item, lead, &mut passages);
        } else if line.contains(char::is_alphanumeric) {
            let introduced =
                last.filter(|_| passages.last().is_some_and(|last| last.tokens.ends(":")));
            let is_bold = line.starts_with("**") && line.trim_end_matches(':').ends_with("**");
            let form = if line.starts_with('#') || is_bold {
                Form::Heading
            } else {
                Form::Sentence
            };
            sentences(line, form, introduced, &mut passages);
            lead = passages.len().checked_sub(1);
        }
    }
    passages
}

/// A list item without its bullet or number, or a row of a table.
fn item(line: &str) -> Option<&str> {
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let markers: &[&str] = if unnumbered.len() < line.len() {
        &[". ", ") "]
    } else {
        &["- ", "* ", "+ ", "• ", "|"]
    };
    let item = markers
        .iter()
        .find_map(|marker| unnumbered.strip_prefix(marker))?;
    Some(item.strip_prefix("[x]").unwrap_or(item).trim_start())
}

fn sentences<'a>(
    line: &'a str,
    form: Form<'a>,
    lead: Option<usize>,
    passages: &mut Vec<Passage<'a>>,
) {
    let mut start = 0;
    let mut sentence = Vec::<Token<'a>>::new();
    let mut tokens = tokens(line).into_iter().peekable();
    while let Some(token) = tokens.next() {
        let next = tokens.peek();
        let stop = token.is(". ! ? 。 ！ ？")
            && token.shape == Shape::Mark
            && !sentence.ends("e.g i.e vs approx mr mrs ms dr st");
        let quoted_stop = token.shape == Shape::Quote && token.text.ends_with(['.', '!']);
        let ends = stop && next.is_some_and(|next| !next.is(". ! ? )"))
            || quoted_stop && next.is_some_and(Token::capitalised);
        let end = if next.is_none() {
            line.len()
        } else {
            token.end
        };
        sentence.push(token);
        if ends || next.is_none() {
            let text = line.get(start..end).unwrap_or(line).trim();
            let mut tokens = std::mem::take(&mut sentence);
            tense::simple_past(&mut tokens);
            let clause_lengths = modality::mark(&mut tokens);
            passages.push(Passage {
                text,
                form,
                tokens,
                lead,
                clause_lengths,
            });
            start = end;
        }
    }
}
