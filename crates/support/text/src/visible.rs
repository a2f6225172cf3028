//! Makes characters that act on a screen, or hide on it, visible.

/// `text` with control, invisible and direction-changing characters spelled out. Newlines and tabs
/// stay.
pub fn visible(text: &str) -> String {
    spell_out(text, |character| {
        !matches!(character, '\n' | '\t') && acts_or_hides(character)
    })
}

/// The same on one line: newlines and tabs are spelled out too.
pub fn visible_line(text: &str) -> String {
    spell_out(text, acts_or_hides)
}

fn spell_out(text: &str, wanted: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if wanted(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The joiners U+200C and U+200D are not here: Persian, the Indic scripts and emoji need them.
fn acts_or_hides(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}' | '\u{200e}' | '\u{200f}'
            | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
            | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e007f}'
        )
}
