//! The backslash escapes of `$'…'`.

use std::iter::Peekable;
use std::str::Bytes;

type Input<'a> = Peekable<Bytes<'a>>;

pub(super) fn unescape(raw: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = raw.bytes().peekable();
    while let Some(byte) = rest.next() {
        let (b'\\', Some(&kind)) = (byte, rest.peek()) else {
            bytes.push(byte);
            continue;
        };
        match escape(kind, &mut rest) {
            // The string ends at a NUL: `$'rm\0x'` is rm.
            Some(value) if value == [0] => break,
            Some(value) => bytes.extend(value),
            None => bytes.extend([b'\\', kind]),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Takes the escape that starts with `kind`, the next byte. `None` if it stands for itself.
fn escape(kind: u8, rest: &mut Input<'_>) -> Option<Vec<u8>> {
    if matches!(kind, b'0'..=b'7') {
        return Some(vec![number(rest, 8, 3)? as u8]);
    }
    rest.next();
    let byte = match kind {
        b'u' => return number(rest, 16, 4).map(utf8),
        b'U' => return number(rest, 16, 8).map(utf8),
        b'x' => hexadecimal(rest)? as u8,
        b'c' => rest.next()? & 0x1f,
        b'\\' | b'\'' | b'"' | b'?' => kind,
        b'a' => 0x07,
        b'b' => 0x08,
        b'e' | b'E' => 0x1b,
        b'f' => 0x0c,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => 0x0b,
        _ => return None,
    };
    Some(vec![byte])
}

/// Two digits, or any number of them in braces.
fn hexadecimal(rest: &mut Input<'_>) -> Option<u32> {
    if rest.next_if_eq(&b'{').is_none() {
        return number(rest, 16, 2);
    }
    let value = number(rest, 16, usize::MAX).unwrap_or(0);
    rest.next_if_eq(&b'}');
    Some(value)
}

/// `None` if no digit follows.
fn number(rest: &mut Input<'_>, radix: u32, max_digits: usize) -> Option<u32> {
    let mut value = None;
    for _ in 0..max_digits {
        let Some(digit) = rest
            .peek()
            .and_then(|&byte| char::from(byte).to_digit(radix))
        else {
            break;
        };
        rest.next();
        let so_far: u32 = value.unwrap_or(0);
        value = Some(so_far.wrapping_mul(radix).wrapping_add(digit));
    }
    value
}

fn utf8(code: u32) -> Vec<u8> {
    let letter = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
    letter.to_string().into_bytes()
}
