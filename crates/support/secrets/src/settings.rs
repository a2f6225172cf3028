//! Finds `name = value` and `name: value` in dotenv, INI, JSON, TOML and YAML.
//!
//! A parser for each would refuse a damaged file and pass over comments, where old keys are often
//! kept.

use std::ops::Range;

use crate::words::{part, seek};

/// Longer names and values are not looked at to their end, so the time to read a file stays linear.
const MAX_NAME_BYTES: usize = 256;
const MAX_VALUE_BYTES: usize = 16 << 10;
/// A value may itself hold settings, as a connection string does, but only so many are looked for.
const MAX_INNER_SETTINGS: usize = 32;

pub(crate) struct Setting {
    pub(crate) name: Range<usize>,
    /// Without its quotes.
    pub(crate) value: Range<usize>,
    /// Whether it lies in a comment, or in another setting's value.
    pub(crate) inner: bool,
}

pub(crate) fn settings(text: &[u8]) -> Vec<Setting> {
    let mut found: Vec<Setting> = Vec::new();
    let mut outer = 0..0;
    let mut inner_count = 0;
    for separator in memchr::memchr2_iter(b'=', b':', text) {
        let inner = outer.contains(&separator);
        inner_count = if inner { inner_count + 1 } else { 0 };
        if inner_count > MAX_INNER_SETTINGS || part(text, separator..separator + 3) == b"://" {
            continue;
        }
        let Some(name) = name_before(text, separator) else {
            continue;
        };
        let limit = if inner {
            outer.end
        } else {
            text.len().min(separator + MAX_VALUE_BYTES)
        };
        let Some(value) = value_after(part(text, 0..limit), separator, inner) else {
            continue;
        };
        if !inner {
            outer = value.clone();
        }
        found.push(Setting { name, value, inner });
    }
    found
}

fn name_before(text: &[u8], separator: usize) -> Option<Range<usize>> {
    let before = part(text, separator.saturating_sub(MAX_NAME_BYTES)..separator);
    let padding = before
        .iter()
        .rev()
        .take_while(|byte| b" \t\"'".contains(byte))
        .count();
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.-".contains(byte);
    let length = before
        .iter()
        .rev()
        .skip(padding)
        .take_while(is_name)
        .count();
    let end = separator - padding;
    (length > 0).then_some(end - length..end)
}

fn value_after(text: &[u8], separator: usize, inner: bool) -> Option<Range<usize>> {
    let start = seek(text, separator + 1, |byte| !matches!(byte, b' ' | b'\t'));
    let rest = text.get(start..)?;
    let line = bare_value(text, start, inner);
    match rest.first()? {
        b'"' | b'\'' | b'`' => Some(quoted_value(text, start).unwrap_or(line)),
        // A table, whose own settings follow.
        b'{' | b'[' if matches!(rest.get(1..)?.trim_ascii_start().first(), Some(b'"' | b'{')) => {
            None
        }
        // In YAML, the value is then on the next line.
        _ if matches!(part(text, line.clone()), b"|" | b"|-" | b">" | b">-") => Some(bare_value(
            text,
            seek(text, line.end, |byte| !byte.is_ascii_whitespace()),
            inner,
        )),
        _ => Some(line),
    }
}

/// `None` if the quote is never closed, or if the value goes on after it.
fn quoted_value(text: &[u8], open: usize) -> Option<Range<usize>> {
    let quote = *text.get(open)?;
    let width = if part(text, open..open + 3) == [quote; 3] {
        3
    } else {
        1
    };
    let start = open + width;
    let mut end = start;
    while text
        .get(end..end + width)?
        .iter()
        .any(|&byte| byte != quote)
    {
        end += if text.get(end) == Some(&b'\\') && quote == b'"' {
            2
        } else {
            1
        };
    }
    let is_closed = text
        .get(end + width)
        .is_none_or(|next| next.is_ascii_whitespace() || b",;}]#)/>".contains(next));
    is_closed.then_some(start..end)
}

fn bare_value(text: &[u8], start: usize, inner: bool) -> Range<usize> {
    let ends: &[u8] = if inner { b"\r\n;&\"' " } else { b"\r\n" };
    let line = part(text, start..seek(text, start, |byte| ends.contains(&byte)));
    let comment = memchr::memmem::find(line, b" #").unwrap_or(line.len());
    start..start + part(line, 0..comment).trim_ascii_end().len()
}
