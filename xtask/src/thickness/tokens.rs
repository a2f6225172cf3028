//! What the tokens tell before they are parsed: which lines are code, and what stands inside
//! macros.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

use super::cfg::Cfg;

/// The parser recurses, so a file that could take it deeper than this is not parsed.
pub(super) const MAX_DEPTH: usize = 4096;

/// A pass over all of a file's tokens.
pub(super) struct Scan {
    /// For each line, whether a token other than a doc comment lies on it.
    pub(super) code: Vec<bool>,
    /// For each line, how many tokens start on it. A pair of brackets is one token.
    pub(super) tokens: Vec<usize>,
    /// Each `cfg`, `cfg_attr` and `cfg!` whose condition names a feature.
    pub(super) cfg_features: usize,
}

impl Scan {
    /// None if the tokens nest too deeply.
    pub(super) fn of(tokens: TokenStream, lines: usize) -> Option<Self> {
        let mut scan = Self {
            code: vec![false; lines],
            tokens: vec![0; lines],
            cfg_features: 0,
        };
        scan.group(tokens, 0, false).map(|()| scan)
    }

    fn group(&mut self, tokens: TokenStream, depth: usize, in_macro: bool) -> Option<()> {
        let tokens: Vec<TokenTree> = tokens.into_iter().collect();
        let mut rest = tokens.as_slice();
        let mut run = Run::default();
        while let [token, after @ ..] = rest {
            let before = tokens.get(..tokens.len() - rest.len())?;
            rest = after;
            // What a macro is given is not parsed, so only its brackets nest.
            let nesting = if in_macro {
                1
            } else {
                run.add(before.last(), token)
            };
            let depth = depth + nesting;
            if depth > MAX_DEPTH {
                return None;
            }
            if is_punct(token, '#') && is_doc_comment(token.span()) {
                let is_inner = after.first().is_some_and(|next| is_punct(next, '!'));
                rest = after.get(1 + usize::from(is_inner)..)?;
                continue;
            }
            if !is_trailing_comma(token, after) {
                self.count(token.span());
            }
            let TokenTree::Group(group) = token else {
                self.mark(token.span());
                continue;
            };
            self.mark(group.span_open());
            self.mark(group.span_close());
            self.group(group.stream(), depth, in_macro || calls_macro(before))?;
            let names_feature = |cfg: Cfg| cfg.mentions(&|part| matches!(part, Cfg::Feature(_)));
            self.cfg_features +=
                usize::from(condition(before, group.stream()).is_some_and(names_feature));
        }
        Some(())
    }

    fn count(&mut self, span: Span) {
        if let Some(count) = self.tokens.get_mut(span.start().line.saturating_sub(1)) {
            *count += 1;
        }
    }

    fn mark(&mut self, span: Span) {
        if let Some(lines) = self
            .code
            .get_mut(span.start().line.saturating_sub(1)..span.end().line)
        {
            lines.fill(true);
        }
    }
}

/// The tokens since the last point at which the parser was surely back at this group's level.
/// Without any bracket, each of them may still nest: `!!!x`, `a + b + c`, `A<B, A<B, C>>`.
#[derive(Default)]
struct Run {
    length: usize,
    angles: usize,
    in_bars: bool,
}

impl Run {
    fn add(&mut self, previous: Option<&TokenTree>, token: &TokenTree) -> usize {
        let after = |mark| previous.is_some_and(|previous| is_punct(previous, mark));
        let after_block = match previous {
            Some(TokenTree::Group(group)) => group.delimiter() == Delimiter::Brace,
            _ => false,
        };
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => *self = Self::default(),
                '#' if after_block => *self = Self::default(),
                ',' if self.angles == 0 && !self.in_bars => *self = Self::default(),
                '>' if after('=') => *self = Self::default(),
                '<' if after('<') => self.angles = self.angles.saturating_sub(1),
                '<' => self.angles += 1,
                '>' if !after('-') => self.angles = self.angles.saturating_sub(1),
                '|' => self.in_bars = !self.in_bars,
                _ => {}
            },
            TokenTree::Ident(word) if after_block && word != "else" && word != "as" => {
                *self = Self::default()
            }
            _ => {}
        }
        self.length += 1;
        self.length
    }
}

fn is_punct(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == mark)
}

/// A formatter adds one when it breaks a list over several lines.
fn is_trailing_comma(token: &TokenTree, after: &[TokenTree]) -> bool {
    is_punct(token, ',') && after.first().is_none_or(|next| is_punct(next, '>'))
}

/// A doc comment arrives as `#[doc = "…"]`, with every token spanning all of the comment.
fn is_doc_comment(hash: Span) -> bool {
    let start = hash.start();
    let end = hash.end();
    (start.line, start.column + 1) != (end.line, end.column)
}

/// Whether a group after these tokens is a macro's input. In `if !(…)` and the like, it is not.
fn calls_macro(before: &[TokenTree]) -> bool {
    match before {
        [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => {
            syn::parse_str::<syn::Ident>(&name.to_string()).is_ok()
        }
        [.., TokenTree::Ident(rules), bang, TokenTree::Ident(_)] => {
            rules == "macro_rules" && is_punct(bang, '!')
        }
        _ => false,
    }
}

/// The condition, if the group that holds `inside` is the body of `#[cfg(…)]`, `#[cfg_attr(…)]` or
/// `cfg!(…)`.
fn condition(before: &[TokenTree], inside: TokenStream) -> Option<Cfg> {
    match before {
        [.., TokenTree::Ident(name), bang] if name == "cfg" && is_punct(bang, '!') => {
            return Some(Cfg::parse(inside));
        }
        [.., hash] if is_punct(hash, '#') => {}
        [.., hash, bang] if is_punct(hash, '#') && is_punct(bang, '!') => {}
        _ => return None,
    }
    let mut inside = inside.into_iter();
    match (inside.next()?, inside.next()?) {
        (TokenTree::Ident(name), TokenTree::Group(args)) if name == "cfg" || name == "cfg_attr" => {
            Some(Cfg::parse(args.stream()))
        }
        _ => None,
    }
}

/// The impl blocks written in a macro's input or definition: each `impl` that stands where an item
/// can start.
pub(super) fn impls_in_macro(tokens: TokenStream) -> usize {
    let mut count = 0;
    let mut item_may_start = true;
    for token in tokens {
        item_may_start = match token {
            TokenTree::Ident(word) => {
                count += usize::from(item_may_start && word == "impl");
                word == "unsafe"
            }
            TokenTree::Group(group) => {
                count += impls_in_macro(group.stream());
                group.delimiter() != Delimiter::Parenthesis
            }
            TokenTree::Punct(punct) => matches!(punct.as_char(), ';' | '*'),
            TokenTree::Literal(_) => false,
        };
    }
    count
}
