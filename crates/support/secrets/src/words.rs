//! Tells secret names and values from harmless ones.

use std::ops::Range;

const SECRET_WORDS: &[&str] = &[
    "keys",
    "secrets",
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "credential",
    "credentials",
    "dsn",
    "extraheader",
    "jwt",
    "mnemonic",
    "pat",
    "pepper",
    "private",
    "salt",
    "seed",
    "signature",
    "webhook",
];
const SECRET_ENDINGS: &[&str] = &["key", "secret", "token"];
const PASSWORD_ENDINGS: &[&str] = &[
    "pass",
    "passwd",
    "password",
    "passphrase",
    "passcode",
    "pwd",
];
/// As the last word of a name, each says something about a secret without being it.
const DESCRIBING_WORDS: &[&str] = &[
    "algorithm",
    "audience",
    "dir",
    "domain",
    "driver",
    "email",
    "enabled",
    "expiration",
    "expiry",
    "file",
    "host",
    "in",
    "ip",
    "issuer",
    "length",
    "method",
    "mode",
    "name",
    "path",
    "port",
    "prefix",
    "provider",
    "region",
    "timeout",
    "ttl",
    "type",
    "user",
    "username",
];
/// Each names a subject, which has ordinary options beside its secrets.
const SUBJECTS: &[&str] = &[
    "auth",
    "authorization",
    "cookie",
    "jwt",
    "private",
    "signature",
    "webhook",
];
/// As the last word of a name, each marks an option, though `AUTH_HEADER` may hold a token too.
const OPTION_WORDS: &[&str] = &[
    "backend", "claim", "column", "encoder", "encoding", "field", "format", "hasher", "header",
    "location", "manager", "param", "policy", "scheme", "scope", "scopes", "source", "storage",
    "store", "strategy", "table",
];
/// Before `key`, each says that it finds something and unlocks nothing.
const LOOKUP_WORDS: &[&str] = &[
    "cache",
    "foreign",
    "group",
    "index",
    "lookup",
    "object",
    "order",
    "partition",
    "primary",
    "project",
    "queue",
    "range",
    "routing",
    "row",
    "shard",
    "sort",
];
const SWITCHES: &[&str] = &[
    "true", "false", "yes", "no", "on", "off", "null", "none", "nil",
];

/// What a name says about its value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hint {
    Nothing,
    /// Secret, unless it is a small number such as a count.
    Secret,
    /// Secret, however short.
    Password,
}

pub(crate) fn hint(name: &str) -> Hint {
    let words = split_name(name);
    let ends_in = |endings: &[&str]| {
        words
            .iter()
            .any(|word| endings.iter().any(|ending| word.ends_with(ending)))
    };
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    if words
        .last()
        .is_some_and(|last| DESCRIBING_WORDS.contains(&last.as_str()))
    {
        Hint::Nothing
    } else if ends_in(PASSWORD_ENDINGS) || has(&["pw", "pin", "psk"]) {
        Hint::Password
    } else if ends_in(SECRET_ENDINGS) || has(SECRET_WORDS) {
        Hint::Secret
    } else {
        Hint::Nothing
    }
}

/// Whether a setting only picks something by its name, as `AUTH_STRATEGY=session` and
/// `SORT_KEY=created_at` do. The project's code is full of such words.
pub(crate) fn is_option(name: &str, value: &[u8]) -> bool {
    let words = split_name(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let names_option = match words.as_slice() {
        [.., last] if OPTION_WORDS.contains(last) => true,
        [.., kind, "key"] => LOOKUP_WORDS.contains(kind),
        // `BASIC_AUTH` is the secret itself.
        [.., last] if SUBJECTS.contains(last) => false,
        [] => false,
        _ => words
            .iter()
            .all(|word| SUBJECTS.contains(word) || hint(word) == Hint::Nothing),
    };
    let is_plain = |byte: &u8| byte.is_ascii_alphabetic() || b" ,_-".contains(byte);
    let is_credential = value.to_ascii_lowercase().starts_with(b"bearer ");
    names_option && !is_credential && value.iter().all(is_plain) && is_readable(value)
}

/// The words of `snake_case`, `kebab-case` or `camelCase`, in lower case and without their digits.
fn split_name(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter.to_ascii_lowercase());
        after_lower = letter.is_lowercase();
    }
    spaced
        .split(|letter: char| !letter.is_alphabetic())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Whether a value only switches something, or refers to a value that is kept elsewhere.
pub(crate) fn is_placeholder(value: &[u8]) -> bool {
    let is_variable = |name: &[u8]| {
        name.iter()
            .all(|byte| byte.is_ascii_uppercase() || *byte == b'_')
    };
    match value {
        [] | [b'$', b'(', .., b')'] | [b'{', b'{', .., b'}', b'}'] | b"[redacted]" => true,
        [b'$', b'{', name @ .., b'}'] | [b'$', name @ ..] => is_variable(name),
        _ => SWITCHES
            .iter()
            .any(|switch| value.eq_ignore_ascii_case(switch.as_bytes())),
    }
}

/// Whether a word is made of what people write: `us-east-1`, `gpt-4o-mini`, `db.example.com`.
pub(crate) fn is_readable(word: &[u8]) -> bool {
    word.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .all(|piece| {
            let digits = piece
                .iter()
                .rev()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            let letters = piece.get(..piece.len() - digits).unwrap_or_default();
            let is_number = letters.is_empty() && digits <= 9;
            let is_word =
                digits <= 2 && letters.len() <= 20 && !letters.iter().any(u8::is_ascii_digit);
            piece.len() <= 5 || is_number || !piece.is_ascii() || is_word && !looks_random(letters)
        })
}

/// Whether digits, capitals and small letters alternate more than they do in words.
pub(crate) fn looks_random(text: &[u8]) -> bool {
    let switches = text.array_windows().filter(|[one, next]: &&[u8; 2]| {
        let both_count = one.is_ascii_alphanumeric() && next.is_ascii_alphanumeric();
        let to_capital = one.is_ascii_lowercase() && next.is_ascii_uppercase();
        both_count && (to_capital || one.is_ascii_digit() != next.is_ascii_digit())
    });
    switches.count() * 5 > text.len()
}

/// The longest stretches of `text` whose bytes are all `wanted`.
pub(crate) fn runs(text: &[u8], wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split(move |&byte| !wanted(byte))
        .filter_map(move |run| {
            let range = start..start + run.len();
            start = range.end + 1;
            (!run.is_empty()).then_some(range)
        })
}

/// The bytes of `text` in `range`, or none if it lies outside.
pub(crate) fn part(text: &[u8], range: Range<usize>) -> &[u8] {
    text.get(range).unwrap_or_default()
}

/// The first place at or after `from` whose byte is `wanted`, or the end of `text`.
pub(crate) fn seek(text: &[u8], from: usize, wanted: impl Fn(u8) -> bool) -> usize {
    let rest = text.get(from..).unwrap_or_default();
    rest.iter()
        .position(|&byte| wanted(byte))
        .map_or(text.len(), |offset| from + offset)
}
