//! The numbers in a line that a serial device sends, such as `t=21.5 h=40` or `21.5,40`.

use crate::value::parse_number;

/// The field after the word `channel`, or with a number as the channel, the field in that place.
/// None if the line has no such field. An error never quotes the line, which is outside text.
pub(crate) fn field(line: &str, channel: &str) -> Option<Result<f64, String>> {
    let mut fields = fields(line);
    let place = channel.parse::<usize>();
    let text = match place {
        Ok(place) => fields.nth(place.checked_sub(1)?)?,
        Err(_) => {
            fields.find(|word| word.eq_ignore_ascii_case(channel))?;
            fields.next().unwrap_or_default()
        }
    };
    // In a plain list such as `21,5` a comma can only part two fields.
    if (place.is_err() || line.contains(';')) && has_decimal_comma(line, text) {
        return Some(Err(format!(
            "the field {channel} seems to have a decimal comma; have the device send a point"
        )));
    }
    let without_unit = text.trim_end_matches(|c: char| c.is_alphabetic() || "%°".contains(c));
    let no_number = || format!("the device sent no number as the field {channel}");
    Some(parse_number(without_unit).ok_or_else(no_number))
}

/// Whether `text` is a whole number that the line joins to another with a comma, as in `21,5`.
fn has_decimal_comma(line: &str, text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    let after = |rest: &str| {
        rest.strip_prefix(',')
            .is_some_and(|it| it.starts_with(is_digit))
    };
    let before = |rest: &str| {
        rest.strip_suffix(',')
            .is_some_and(|it| it.ends_with(is_digit))
    };
    let mut places = line.match_indices(text).map(|(start, _)| start);
    let is_joined = |start: usize| {
        line.get(start + text.len()..).is_some_and(after) || line.get(..start).is_some_and(before)
    };
    text.ends_with(is_digit) && !text.contains('.') && places.any(is_joined)
}

/// An empty field between two commas keeps its place, so that the later ones keep theirs.
fn fields(line: &str) -> impl Iterator<Item = &str> {
    let is_space = |c: char| c.is_whitespace() || "=:\"{}[]".contains(c);
    let line = line.trim();
    let parts = line.split([',', ';']).filter(|_| !line.is_empty());
    parts.flat_map(move |part| {
        let mut words = part.split(is_space).filter(|word| !word.is_empty());
        std::iter::once(words.next().unwrap_or_default()).chain(words)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_is_found_by_its_word_or_its_place() {
        for (line, channel) in [
            ("t=21.5 h=-40\r\n", "h"),
            ("Temp: 21.5 C, Hum: -40%", "hum"),
            (r#"{"t":21.5,"h":-4e1}"#, "h"),
            ("21.5,-40", "2"),
            ("21.5\t-40°C", "2"),
            ("1,,-40", "3"),
        ] {
            assert_eq!(field(line, channel), Some(Ok(-40.0)), "{line}");
        }
    }

    #[test]
    fn what_is_no_number_is_no_reading() {
        for line in [
            "h=nan", "h=inf", "h=1e999", "h=ovf", "h=", "h=,t=3", "h=0x1f",
        ] {
            assert!(field(line, "h").unwrap().is_err(), "{line}");
        }
        for (line, channel) in [("h=21,5", "h"), ("21,5;40,2", "1"), ("21,5;40,2", "2")] {
            assert!(field(line, channel).unwrap().unwrap_err().contains("comma"));
        }
        assert_eq!(field("booting", "h"), None);
        assert_eq!(field("\r\n", "1"), None);
    }
}
