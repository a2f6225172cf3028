//! Which bytes of one file are secret.

use std::ops::Range;
use std::path::Path;

use memchr::memmem;
use tollgate_text::Secrets;

use crate::format::Format;
use crate::private_key::private_keys;
use crate::settings::{Setting, settings};
use crate::words::{Hint, hint, is_placeholder, is_readable, looks_random, part, runs, seek};

/// A random word this long is taken for a token, wherever it stands in a file of secrets.
const MIN_TOKEN_BYTES: usize = 20;
const MAX_URL_BYTES: usize = 2048;

/// One secret value.
pub(crate) struct Secret {
    pub(crate) value: Range<usize>,
    /// The name that it is the value of, if it has one.
    pub(crate) name: Option<Range<usize>>,
}

/// The byte ranges of the secret values in the file at `path`, in order and with no overlap.
///
/// `text` is UTF-8 or another extension of ASCII, so decode UTF-16 first. Outside binary files, no
/// range holds a line end. In a file whose name says nothing, only private keys are found.
pub fn secret_spans(path: &Path, text: &[u8]) -> Vec<Range<usize>> {
    spans_of(&find(Format::of(path), text), text)
}

/// `text` with each of `spans`, which are in order, replaced by [`Secrets::MARK`].
pub fn mask(text: &[u8], spans: &[Range<usize>]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(text.len());
    let mut next = 0;
    for span in spans {
        masked.extend(part(text, next..span.start));
        masked.extend(Secrets::MARK.as_bytes());
        next = span.end;
    }
    masked.extend(part(text, next..text.len()));
    masked
}

pub(crate) fn spans_of(secrets: &[Secret], text: &[u8]) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = secrets.iter().map(|secret| secret.value.clone()).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    if text.contains(&0) {
        spans
    } else {
        spans
            .into_iter()
            .flat_map(|span| lines_of(text, span))
            .collect()
    }
}

/// The pieces of `span` between line ends, so that masking them leaves the lines' numbers as they
/// were.
pub(crate) fn lines_of(text: &[u8], span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let text = part(text, span.clone());
    let ends = memchr::memchr2_iter(b'\r', b'\n', text).chain([text.len()]);
    let mut start = span.start;
    ends.filter_map(move |end| {
        let line = start..span.start + end;
        start = line.end + 1;
        (!line.is_empty()).then_some(line)
    })
}

/// The secrets of a file. They may overlap, as a password does with the connection string that
/// holds it.
pub(crate) fn find(format: Option<Format>, text: &[u8]) -> Vec<Secret> {
    let mut unnamed = private_keys(text);
    let mut secrets = Vec::new();
    match format {
        None => {}
        Some(Format::Key) if text.contains(&0) => unnamed.push(0..text.len()),
        // Certificates and public keys may lie beside a private one, or have a name like its.
        Some(Format::Key) if memmem::find(text, b"-----BEGIN").is_some() => {}
        // A program may have a name such as `token`.
        Some(Format::Credentials) if text.starts_with(b"#!") || text.contains(&0) => {}
        Some(Format::Notes) => unnamed.extend(tokens(text)),
        Some(Format::Netrc) => unnamed.extend(netrc_passwords(text)),
        Some(Format::PasswordList) => unnamed.extend(last_fields(text)),
        Some(Format::GitConfig) => {
            unnamed.extend(url_passwords(text));
            let is_credential = |setting: &Setting| {
                let name = String::from_utf8_lossy(part(text, setting.name.clone()));
                !setting.inner
                    && ["extraheader", "password", "smtppass"]
                        .contains(&name.to_lowercase().as_str())
            };
            secrets.extend(settings(text).into_iter().filter(is_credential).map(whole));
        }
        Some(format @ (Format::Dotenv | Format::Credentials | Format::Key)) => {
            unnamed.extend(url_passwords(text));
            unnamed.extend(tokens(text));
            unnamed.extend(sole_word(text));
            secrets.extend(
                settings(text)
                    .into_iter()
                    .flat_map(|setting| in_setting(text, setting, format)),
            );
        }
    }
    secrets.extend(
        unnamed
            .into_iter()
            .map(|value| Secret { value, name: None }),
    );
    secrets.retain(|secret| !is_placeholder(part(text, secret.value.clone())));
    secrets
}

fn whole(setting: Setting) -> Secret {
    Secret {
        value: setting.value,
        name: Some(setting.name),
    }
}

fn in_setting(text: &[u8], setting: Setting, format: Format) -> Vec<Secret> {
    let name = String::from_utf8_lossy(part(text, setting.name.clone()));
    let value = part(text, setting.value.clone());
    let start = setting.value.start;
    let pieces = |wanted: &dyn Fn(u8) -> bool| {
        let odd = runs(value, wanted).filter(|word| !is_readable(part(value, word.clone())));
        odd.map(|word| Secret {
            value: start + word.start..start + word.end,
            name: None,
        })
        .collect()
    };
    let is_count = value.len() <= 6 && value.iter().all(u8::is_ascii_digit);
    let is_url = memmem::find(value, b"://").is_some();
    let is_path = [&b"/"[..], b"./", b"../", b"~/"]
        .iter()
        .any(|prefix| value.starts_with(prefix));
    match hint(&name) {
        // The lines of a private key have been found already.
        _ if value.starts_with(b"-----BEGIN") => Vec::new(),
        Hint::Password if !is_url => vec![whole(setting)],
        // Whoever knows the address of a webhook can post to it.
        _ if is_url && name.to_lowercase().contains("hook") => vec![whole(setting)],
        _ if is_url => pieces(&|byte| !b"/:@?&=#. ".contains(&byte)),
        Hint::Secret if !(is_count || is_path && is_readable(value)) => vec![whole(setting)],
        _ if format == Format::Dotenv && !setting.inner && !is_path => {
            pieces(&|byte| !byte.is_ascii_whitespace())
        }
        _ => Vec::new(),
    }
}

/// The random words. What stands before a `=` is a name, which the model may learn.
fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let words = runs(text, |byte| {
        byte.is_ascii_alphanumeric() || b"+/_-".contains(&byte)
    });
    words.filter(|range| {
        let word = part(text, range.clone());
        word.len() >= MIN_TOKEN_BYTES && looks_random(word) && !is_readable(word)
    })
}

/// The whole of a file that holds nothing but one word. Base64 may end in `=`.
fn sole_word(text: &[u8]) -> Option<Range<usize>> {
    let start = seek(text, 0, |byte| byte.is_ascii_graphic());
    let word = part(text, start..text.len()).trim_ascii_end();
    let unpadded = word
        .strip_suffix(b"==")
        .or(word.strip_suffix(b"=").filter(|_| word.len() > 40))
        .unwrap_or(word);
    let is_word = unpadded
        .iter()
        .all(|byte| !byte.is_ascii_whitespace() && !b"=:{[".contains(byte));
    (is_word && !word.starts_with(b"#")).then_some(start..start + word.len())
}

/// The password in `scheme://user:password@host`, or the token in `scheme://token@host`.
fn url_passwords(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memmem::find_iter(text, "://").filter_map(|scheme_end| {
        let start = scheme_end + 3;
        let rest = part(text, start..text.len().min(start + MAX_URL_BYTES));
        let url = part(
            rest,
            0..seek(rest, 0, |byte| {
                byte.is_ascii_whitespace() || b"\"'".contains(&byte)
            }),
        );
        // People leave `@` and `/` in a password unescaped, so the last `@` ends it.
        let user_info = part(url, 0..memchr::memrchr(b'@', url)?);
        let end = start + user_info.len();
        let Some(colon) = memchr::memchr(b':', user_info) else {
            return (!user_info.contains(&b'/') && !is_readable(user_info)).then_some(start..end);
        };
        let after_port = seek(user_info, colon + 1, |byte| !byte.is_ascii_digit());
        let is_port_and_path = after_port > colon + 1 && user_info.get(after_port) == Some(&b'/');
        (!is_port_and_path && !part(user_info, 0..colon).contains(&b'/'))
            .then_some(start + colon + 1..end)
    })
}

fn netrc_passwords(text: &[u8]) -> Vec<Range<usize>> {
    let keywords = runs(text, |byte| !byte.is_ascii_whitespace());
    let keywords =
        keywords.filter(|word| matches!(part(text, word.clone()), b"password" | b"account"));
    let value_after = |keyword: Range<usize>| {
        let start = seek(text, keyword.end, |byte| !byte.is_ascii_whitespace());
        match text.get(start) {
            Some(b'"') => start + 1..seek(text, start + 1, |byte| byte == b'"'),
            _ => start..seek(text, start, |byte| byte.is_ascii_whitespace()),
        }
    };
    keywords.map(value_after).collect()
}

/// What follows the user's name: the fifth field of `.pgpass`, or the second of `.htpasswd`.
fn last_fields(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    lines_of(text, 0..text.len()).filter_map(|line| {
        let colon = memchr::memchr_iter(b':', part(text, line.clone()))
            .take(4)
            .last()?;
        Some(line.start + colon + 1..line.end)
    })
}
