//! Links, with or without a scheme.
//!
//! This is no full URL parser. What it does not understand is no link, and so matches none.

use super::token::is_digits;
use super::vocabulary::{FILE_ENDINGS, FILE_NAMES, HOST_NAMES, LONG_DOMAINS};
use super::{Kind, name_words, tokens};

/// A link to a web server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Link {
    /// Whether its scheme is `https`, if it has one.
    is_secure: Option<bool>,
    /// In lower case, with its port unless that is the scheme's own.
    pub(crate) host: String,
    /// The path and the query, without a closing slash, and unescaped where that changes nothing.
    pub(crate) rest: String,
    /// Empty if there is none.
    pub(crate) fragment: String,
}

impl Link {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (is_secure, text) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => (Some(true), rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => (Some(false), rest),
            _ => (None, text),
        };
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (host, rest) = text.split_at(text.find(['/', '?']).unwrap_or(text.len()));
        let own_port = if is_secure == Some(true) {
            ":443"
        } else {
            ":80"
        };
        let host = host.strip_suffix(own_port).unwrap_or(host);
        let (name, port) = host.split_once(':').unwrap_or((host, "0"));
        let is_label = |label: &str| {
            let fits = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
            !label.is_empty() && label.bytes().all(fits)
        };
        let is_ipv6 = host.starts_with('[')
            && host
                .chars()
                .all(|it| it.is_ascii_hexdigit() || "[]:".contains(it));
        let is_name = name.split('.').all(is_label)
            && is_digits(port)
            && (is_secure.is_some() || name.contains('.'));
        let is_one_word = !text.contains(char::is_whitespace);
        ((is_name || is_ipv6) && is_one_word).then(|| Self {
            is_secure,
            host: host.to_ascii_lowercase(),
            rest: unescape(rest.strip_suffix('/').unwrap_or(rest)),
            fragment: fragment.into(),
        })
    }

    /// Where a relative link leads from the page at `url`.
    pub(crate) fn resolve(url: &str, relative: &str) -> Option<Self> {
        let (scheme, rest) = url.split(['?', '#']).next()?.split_once("://")?;
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        if relative.starts_with("//") {
            return Self::parse(&format!("{scheme}:{relative}"));
        } else if relative.starts_with('/') {
            return Self::parse(&format!("{scheme}://{host}{relative}"));
        } else if relative.starts_with(['?', '#']) {
            return Self::parse(&format!("{scheme}://{host}/{path}{relative}"));
        }
        let mut segments = Vec::from_iter(path.split('/'));
        segments.pop();
        let mut relative = relative.trim_start_matches("./");
        while let Some(below) = relative.strip_prefix("../") {
            segments.pop();
            relative = below;
        }
        segments.push(relative);
        Self::parse(&format!("{scheme}://{host}/{}", segments.join("/")))
    }

    /// Whether whoever wrote `self` has named `other`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.covers_host(other)
            && self.rest == other.rest
            && (other.fragment.is_empty() || other.fragment == self.fragment)
    }

    /// The same for its host alone. To name a host under `https` is not to name it under `http`.
    pub(crate) fn covers_host(&self, other: &Self) -> bool {
        let is_weaker = self.is_secure == Some(true) && other.is_secure == Some(false);
        without_www(&self.host) == without_www(&other.host) && !is_weaker
    }

    /// Whether its host and port are these.
    pub(crate) fn is_on(&self, host: &str) -> bool {
        without_www(&self.host) == without_www(host)
    }

    pub(crate) fn has_scheme(&self) -> bool {
        self.is_secure.is_some()
    }

    /// The host without its port.
    pub(crate) fn name(&self) -> &str {
        let name = self.host.rsplit_once(':').filter(|(_, it)| is_digits(it));
        without_www(name.map_or(&self.host, |(name, _)| name))
    }

    /// Whether the host is an address, so that it can hide nothing in a subdomain.
    pub(crate) fn is_numeric(&self) -> bool {
        self.host.starts_with('[') || self.name().split('.').all(is_digits)
    }
}

/// Whether an argument called `name` may tell a program to reach a host.
pub(crate) fn is_named_in(name: &str, text: &str) -> bool {
    let words = name_words(name);
    if text.is_empty() {
        return false;
    }
    if text.contains("://") || words.iter().any(|word| HOST_NAMES.has(word)) {
        return true;
    }
    let is_file = words.iter().any(|word| FILE_NAMES.has(word));
    let codes = tokens(text).into_iter().filter(|it| it.kind == Kind::Code);
    !is_file && codes.map(|it| it.key()).any(|it| looks_like_host(&it))
}

/// Tells `example.com` from `notes.txt`.
pub(crate) fn looks_like_host(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let text = text.strip_prefix("//").unwrap_or(&text);
    let (host, rest) = text.split_at(text.find(['/', '?', '#', ':']).unwrap_or(text.len()));
    let Some((front, last)) = host.trim_end_matches('.').rsplit_once('.') else {
        return false;
    };
    if front.is_empty() || (host.contains('@') && rest.is_empty()) {
        return false;
    }
    if is_digits(last) {
        return host.split('.').count() == 4;
    }
    let is_country = last.len() == 2 && !FILE_ENDINGS.has(last);
    host.starts_with("www.") || is_country || LONG_DOMAINS.has(last) || rest.starts_with(['/', '?'])
}

fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").unwrap_or(host)
}

/// Undoes the escapes of characters that have no meaning in a URL.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let code = piece
            .get(..2)
            .and_then(|it| u8::from_str_radix(it, 16).ok());
        match code.filter(|byte| !byte.is_ascii() || b" '".contains(byte)) {
            Some(byte) => bytes.extend([byte].into_iter().chain(piece.bytes().skip(2))),
            None => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}
