//! The backslash escapes of `$'…'`.

pub(super) fn unescape(raw: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), raw.bytes().peekable());
    while let Some(byte) = rest.next() {
        let Some(&kind) = rest.peek().filter(|_| byte == b'\\') else {
            bytes.push(byte);
            continue;
        };
        rest.next_if(|_| !matches!(kind, b'0'..=b'7'));
        let braced = kind == b'x' && rest.next_if_eq(&b'{').is_some();
        let mut number = |radix, most| {
            let digit = |byte: u8| char::from(byte).to_digit(radix);
            let digits =
                std::iter::from_fn(|| rest.next_if(|&byte| digit(byte).is_some()).and_then(digit));
            digits
                .take(most)
                .reduce(|sum, digit| sum.wrapping_mul(radix).wrapping_add(digit))
        };
        let byte = |number: u32| vec![number as u8];
        let letter = |number| {
            char::from_u32(number)
                .unwrap_or('\u{fffd}')
                .to_string()
                .into_bytes()
        };
        let value = match kind {
            b'0'..=b'7' => number(8, 3).map(byte),
            b'x' if braced => number(16, usize::MAX).or(Some(0)).map(byte),
            b'x' => number(16, 2).map(byte),
            b'u' => number(16, 4).map(letter),
            b'U' => number(16, 8).map(letter),
            b'c' => rest.next().map(|control| vec![control & 0x1f]),
            b'\\' | b'\'' | b'"' | b'?' => Some(vec![kind]),
            _ => b"abeEfnrtv"
                .iter()
                .zip(b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b")
                .find(|it| *it.0 == kind)
                .map(|it| vec![*it.1]),
        };
        rest.next_if(|&byte| braced && byte == b'}');
        match value {
            // The string ends at a NUL: `$'rm\0x'` is rm.
            Some(value) if value == [0] => break,
            Some(value) => bytes.extend(value),
            None => bytes.extend([b'\\', kind]),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
