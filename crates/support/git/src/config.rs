//! Reads git's config syntax, and remembers where each setting lies so that one can be cut out.
//!
//! Git itself cannot do this for us: it may not be installed, and it does not say where a setting
//! lies.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// One setting. The names of its section and its own are in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Setting {
    pub(crate) section: String,
    pub(crate) subsection: Option<Vec<u8>>,
    pub(crate) name: String,
    pub(crate) value: Vec<u8>,
}

/// A setting, and the bytes of the file that state it.
pub(crate) struct Entry {
    pub(crate) setting: Setting,
    pub(crate) span: Range<usize>,
}

impl Setting {
    pub(crate) fn key(&self) -> String {
        match &self.subsection {
            Some(subsection) => format!(
                "{}.{}.{}",
                self.section,
                String::from_utf8_lossy(subsection),
                self.name
            ),
            None => format!("{}.{}", self.section, self.name),
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.value)
    }

    pub(crate) fn path(&self) -> &Path {
        OsStr::from_bytes(&self.value).as_ref()
    }

    pub(crate) fn is_core(&self, name: &str) -> bool {
        self.section == "core" && self.subsection.is_none() && self.name == name
    }

    pub(crate) fn is_include(&self) -> bool {
        matches!(self.section.as_str(), "include" | "includeif") && self.name == "path"
    }

    /// The setting under a header of its own, to be added at the end of a file.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = format!("\n[{}", self.section).into_bytes();
        if let Some(subsection) = &self.subsection {
            bytes.push(b' ');
            bytes.extend(quoted(subsection));
        }
        bytes.extend(format!("]\n\t{} = ", self.name).as_bytes());
        bytes.extend(quoted(&self.value));
        bytes.push(b'\n');
        bytes
    }
}

fn quoted(text: &[u8]) -> Vec<u8> {
    let mut bytes = vec![b'"'];
    for &byte in text {
        match byte {
            b'\n' => bytes.extend(b"\\n"),
            b'"' | b'\\' => bytes.extend([b'\\', byte]),
            _ => bytes.push(byte),
        }
    }
    bytes.push(b'"');
    bytes
}

/// The entries of a file, or `None` if git would reject it or might read it in another way.
pub(crate) fn parse(bytes: &[u8]) -> Option<Vec<Entry>> {
    // Git cuts names and values short at a NUL.
    if bytes.contains(&0) {
        return None;
    }
    let start = if bytes.starts_with(BYTE_ORDER_MARK) {
        BYTE_ORDER_MARK.len()
    } else {
        0
    };
    Parser { bytes, at: start }.entries()
}

/// The settings of a file. One that cannot be parsed has none.
pub(crate) fn settings(bytes: &[u8]) -> Vec<Setting> {
    parse(bytes)
        .into_iter()
        .flatten()
        .map(|entry| entry.setting)
        .collect()
}

/// The keys and values of a config file, as `git config --list` gives them.
pub fn list_config(bytes: &[u8]) -> Vec<(String, String)> {
    let pair = |setting: &Setting| (setting.key(), setting.text().into_owned());
    settings(bytes).iter().map(pair).collect()
}

#[derive(Default)]
struct Header {
    section: String,
    subsection: Option<Vec<u8>>,
}

struct Parser<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Parser<'_> {
    fn entries(mut self) -> Option<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut header = Header::default();
        while let Some(byte) = self.peek() {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                b'#' | b';' => self.skip_line(),
                b'[' => header = self.header()?,
                _ if byte.is_ascii_alphabetic() => entries.push(self.entry(&header)?),
                _ => return None,
            }
        }
        Some(entries)
    }

    fn header(&mut self) -> Option<Header> {
        self.at += 1;
        let name = self.word(b"-.");
        let quoted = match self.next() {
            b']' => None,
            b' ' | b'\t' => Some(self.subsection()?),
            _ => return None,
        };
        // `[section.subsection]` is the older spelling, and the two can be mixed.
        match name.split_once('.') {
            None => Some(Header {
                section: name,
                subsection: quoted,
            }),
            Some((section, dotted)) => {
                let parts: Vec<Vec<u8>> = [dotted.into()].into_iter().chain(quoted).collect();
                Some(Header {
                    section: section.into(),
                    subsection: Some(parts.join(&b'.')),
                })
            }
        }
    }

    fn subsection(&mut self) -> Option<Vec<u8>> {
        self.skip_blanks();
        if self.next() != b'"' {
            return None;
        }
        let mut subsection = Vec::new();
        loop {
            let byte = match self.next() {
                b'"' => return (self.next() == b']').then_some(subsection),
                b'\\' => self.next(),
                byte => byte,
            };
            if byte == b'\n' {
                return None;
            }
            subsection.push(byte);
        }
    }

    fn entry(&mut self, header: &Header) -> Option<Entry> {
        let start = self.at;
        let name = self.word(b"-");
        self.skip_blanks();
        let value = match self.next() {
            b'\n' => b"true".into(),
            b'=' => self.value()?,
            _ => return None,
        };
        let setting = Setting {
            section: header.section.clone(),
            subsection: header.subsection.clone(),
            name,
            value,
        };
        Some(Entry {
            setting,
            span: start..self.at,
        })
    }

    fn value(&mut self) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        // Blanks count only inside quotes, or between other characters.
        let mut blanks = Vec::new();
        let mut in_quotes = false;
        loop {
            match self.next() {
                b'\n' => return (!in_quotes).then_some(value),
                b'#' | b';' if !in_quotes => {
                    self.skip_line();
                    return Some(value);
                }
                b' ' | b'\t' | b'\r' if !in_quotes && value.is_empty() => {}
                blank @ (b' ' | b'\t' | b'\r') if !in_quotes => blanks.push(blank),
                byte => {
                    value.append(&mut blanks);
                    match byte {
                        b'"' => in_quotes = !in_quotes,
                        b'\\' => value.extend(self.escape()?),
                        _ => value.push(byte),
                    }
                }
            }
        }
    }

    fn escape(&mut self) -> Option<&'static [u8]> {
        match self.next() {
            b'\n' => Some(b""),
            b'n' => Some(b"\n"),
            b't' => Some(b"\t"),
            b'b' => Some(b"\x08"),
            b'"' => Some(b"\""),
            b'\\' => Some(b"\\"),
            _ => None,
        }
    }

    fn word(&mut self, punctuation: &[u8]) -> String {
        let mut word = String::new();
        while let Some(byte) = self
            .peek()
            .filter(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(byte))
        {
            word.push(byte.to_ascii_lowercase().into());
            self.at += 1;
        }
        word
    }

    fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.at += 1;
        }
    }

    fn skip_line(&mut self) {
        while self.next() != b'\n' {}
    }

    fn peek(&self) -> Option<u8> {
        self.bytes.get(self.at).copied()
    }

    /// The next byte. CR LF, and the end of the file, both read as a line feed.
    fn next(&mut self) -> u8 {
        let Some(byte) = self.peek() else {
            return b'\n';
        };
        self.at += 1;
        if byte == b'\r' && self.peek() == Some(b'\n') {
            self.next()
        } else {
            byte
        }
    }
}
