//! The values in a host's list: their variables, and whether they are secret.

use std::path::Path;

use tollgate_secrets::secret_spans;

use crate::places;

/// In the name of a variable or a header, each of these marks its value as secret.
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "AUTHORIZATION", "COOKIE"];

/// Fills in the variables whose values are known and are no secret. The others stay as written.
pub(super) fn expand(text: &str, project: Option<&Path>) -> String {
    let mut parts = text.split("${");
    let mut expanded = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let known = part.split_once('}');
        match known.and_then(|(name, rest)| Some(value_of(name, project)? + rest)) {
            Some(filled) => expanded += &filled,
            None => expanded += &format!("${{{part}"),
        }
    }
    expanded
}

fn value_of(name: &str, project: Option<&Path>) -> Option<String> {
    match name {
        "userHome" | "HOME" | "env:HOME" => places::home()?.to_str().map(String::from),
        "workspaceFolder" | "workspaceRoot" => project?.to_str().map(String::from),
        "pathSeparator" | "/" => Some("/".into()),
        _ => {
            let (variable, default) = name.split_once(":-")?;
            (!has_secret_name(variable)).then(|| default.into())
        }
    }
}

/// The variable that `text` stands for, if it is only `${NAME}` or `${env:NAME}`.
pub(super) fn variable_in(text: &str) -> Option<&str> {
    let name = text.strip_prefix("${")?.strip_suffix('}')?;
    let name = name.strip_prefix("env:").unwrap_or(name);
    is_variable_name(name).then_some(name)
}

pub(super) fn is_variable_name(name: &str) -> bool {
    let fits = |letter: char| letter.is_ascii_alphanumeric() || letter == '_';
    !name.is_empty() && name.chars().all(fits)
}

pub(super) fn has_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

/// Mostly, whether the file tools would mask some of `value` if a `.env` file gave it this name.
pub(super) fn holds_secret(name: &str, value: &str) -> bool {
    let is_size = name.ends_with("size") && value.len() <= "10000x10000".len();
    if is_size || value.starts_with('/') && Path::new(value).exists() {
        return false;
    }
    // As curl takes a password.
    if (name.ends_with("-user") || name.ends_with("-u")) && value.contains(':') {
        let is_id = |part: &str| part.parse::<u32>().is_ok();
        return !value.split(':').all(is_id);
    }
    let line = format!("{name}={value}");
    let has_token = value.contains("Bearer ") && !value.contains("Bearer ${");
    let mut variables = value
        .split("${")
        .skip(1)
        .filter_map(|it| it.split_once(":-"));
    let has_default = variables.any(|(name, _)| has_secret_name(name));
    has_token || has_default || !secret_spans(Path::new(".env"), line.as_bytes()).is_empty()
}
