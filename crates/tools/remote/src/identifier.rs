//! The names that the model APIs take for a tool or a parameter.

pub(crate) const MAX_NAME_BYTES: usize = 64;

pub(crate) fn fits_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}
