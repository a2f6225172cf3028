//! Turns a fault in a config into its file, line, cause and fix.

use tollgate_kernel::Error;

use super::Sections;
use crate::image;

pub(super) fn parse(name: &str, text: &str) -> Result<Sections, Error> {
    toml::from_str(text).map_err(|error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        Error::new(format!(
            "{name}:{}: {}",
            before.matches('\n').count() + 1,
            explain(error.message())
        ))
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
    let mut names = message.split('`').skip(1).step_by(2);
    let Some(wrong) = names.next().filter(|_| message.starts_with("unknown ")) else {
        return message.into();
    };
    let valid: Vec<&str> = names.collect();
    let is_section = valid.contains(&"provider");
    if let Some(feature) = image::absent_feature(wrong).filter(|_| is_section) {
        return image::lacks(&format!("the section [{wrong}]"), feature).to_string();
    }
    let message = message
        .replacen("unknown field", "unknown key", 1)
        .replacen("unknown variant", "unknown value", 1);
    let distances = valid.iter().map(|name| {
        (
            strsim::osa_distance(&wrong.to_ascii_lowercase(), name),
            name,
        )
    });
    match distances
        .min()
        .filter(|(distance, _)| *distance <= wrong.len().div_ceil(3))
    {
        Some((_, nearest)) => format!("{message}; did you mean `{nearest}`?"),
        None => message,
    }
}
