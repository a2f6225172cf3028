//! Parses a config, and turns an error in it into its file, line, cause and fix.

use serde::de::DeserializeOwned;
use tollgate_kernel::Error;

use super::deserializer;
use crate::features;

pub(super) fn parse<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    deserializer::from_str(text).map_err(|problem| {
        let offset = problem.offset.unwrap_or(0);
        let line = text.get(..offset).unwrap_or_default().matches('\n').count() + 1;
        Error::new(format!("{name}:{line}: {}", explain(&problem.message)))
    })
}

/// Serde says "unknown field `x`, expected one of `a`, `b`". This adds what was most likely meant.
fn explain(message: &str) -> String {
    if message.contains("`0`, expected a nonzero") {
        return "this must be at least 1".into();
    }
    if message == "invalid type: map, expected a sequence" {
        return "this must be a list; a list of tables takes double brackets, as in [[schedule]]"
            .into();
    }
    if let Some((found, _)) = message.split_once(", expected struct ") {
        return format!("{found}, expected a table");
    }
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(wrong) = names.next().filter(|_| message.starts_with("unknown ")) else {
        return message.into();
    };
    let valid: Vec<&str> = names.collect();
    let is_section = valid.contains(&"provider");
    if is_section && let Some(feature) = features::absent_for_section(wrong) {
        return features::lacks(&format!("the section [{wrong}]"), feature).to_string();
    }
    let message = message
        .replacen("unknown field", "unknown key", 1)
        .replacen("unknown variant", "unknown value", 1);
    match nearest(wrong, &valid) {
        Some(name) => format!("{message}; did you mean `{name}`?"),
        None => message,
    }
}

/// The valid name that `wrong` is most likely a misspelling of.
fn nearest<'a>(wrong: &str, valid: &[&'a str]) -> Option<&'a str> {
    let wrong = wrong.to_ascii_lowercase();
    let distances = valid
        .iter()
        .map(|&name| (strsim::osa_distance(&wrong, name), name));
    let (distance, name) = distances.min()?;
    (distance <= wrong.len().div_ceil(3)).then_some(name)
}
