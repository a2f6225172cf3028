//! A parameter, and the values that it admits.

use std::ops::RangeInclusive;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_BYTES: usize = 1024;

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Param {
    admits: Admits,
    description: Option<String>,
    default: Option<Value>,
}

#[derive(Debug, Clone)]
enum Admits {
    Choices(Vec<String>),
    Range(RangeInclusive<i64>),
    Pattern { written: String, whole: Regex },
}

/// A parameter as the config gives it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    choices: Option<Vec<Value>>,
    min: Option<i64>,
    max: Option<i64>,
    pattern: Option<String>,
    description: Option<String>,
    default: Option<Value>,
}

impl TryFrom<Written> for Param {
    type Error = String;

    fn try_from(
        Written {
            choices,
            min,
            max,
            pattern,
            description,
            default,
        }: Written,
    ) -> Result<Self, String> {
        let admits = match (choices, min, max, pattern) {
            (Some(choices), None, None, None) if choices.is_empty() => {
                return Err("choices is empty".into());
            }
            (Some(choices), None, None, None) => {
                Admits::Choices(choices.iter().map(word).collect::<Result<_, _>>()?)
            }
            (None, Some(min), Some(max), None) if min > max => {
                return Err(format!("min {min} is above max {max}"));
            }
            (None, Some(min), Some(max), None) => Admits::Range(min..=max),
            (None, None, None, Some(written)) => {
                // By itself first: `a)|(b` is valid only inside the anchors, which it would then
                // escape.
                let whole =
                    Regex::new(&written).and_then(|_| Regex::new(&format!(r"\A(?:{written})\z")));
                Admits::Pattern {
                    whole: whole.map_err(|error| format!("the pattern is not valid: {error}"))?,
                    written,
                }
            }
            _ => {
                return Err(
                    "a parameter needs exactly one of: choices, both min and max, or pattern"
                        .into(),
                );
            }
        };
        let param = Self {
            admits,
            description,
            default,
        };
        if !param.is_required() {
            param
                .check(None)
                .map_err(|cause| format!("the default {cause}"))?;
        }
        Ok(param)
    }
}

/// A value as one argument. Models send `5` and `"5"` alike.
fn word(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) if text.len() > MAX_BYTES => Err(format!(
            "a value may have {MAX_BYTES} bytes, and this one has {}",
            text.len()
        )),
        Value::String(text) if text.contains('\0') => {
            Err(format!("{text:?} holds a NUL character"))
        }
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err("a value must be one string or number".into()),
    }
}

impl Param {
    pub(crate) fn is_required(&self) -> bool {
        self.default.is_none()
    }

    /// The argument for `value`, or why it is refused.
    pub(crate) fn check(&self, value: Option<&Value>) -> Result<String, String> {
        let value = value
            .filter(|value| !value.is_null())
            .or(self.default.as_ref());
        let word = word(value.ok_or("a value is missing")?)?;
        match &self.admits {
            Admits::Choices(choices) if choices.contains(&word) => Ok(word),
            Admits::Choices(choices) => Err(format!("{word:?} is not one of {choices:?}")),
            // JSON Schema counts `5.0` as whole. The number is written out anew, since a program
            // may read `010` as octal.
            Admits::Range(range) => match word.strip_suffix(".0").unwrap_or(&word).parse::<i64>() {
                Ok(number) if range.contains(&number) => Ok(number.to_string()),
                _ => Err(format!(
                    "{word:?} is not a whole number from {} to {}",
                    range.start(),
                    range.end()
                )),
            },
            Admits::Pattern { .. } if word.starts_with('-') => Err(format!(
                "{word:?} starts with a dash, so the program could take it for an option"
            )),
            Admits::Pattern { whole, .. } if whole.is_match(&word) => Ok(word),
            Admits::Pattern { written, .. } => {
                Err(format!("{word:?} does not match the pattern {written}"))
            }
        }
    }

    pub(crate) fn schema(&self) -> Value {
        // A pattern goes in the description: servers that turn a schema into a grammar fail on much
        // of its syntax.
        let (mut schema, hint) = match &self.admits {
            Admits::Choices(choices) => (json!({ "type": "string", "enum": choices }), None),
            Admits::Range(range) => (
                json!({ "type": "integer", "minimum": range.start(), "maximum": range.end() }),
                None,
            ),
            Admits::Pattern { written, .. } => (
                json!({ "type": "string" }),
                Some(format!("must match {written}")),
            ),
        };
        let default = self
            .default
            .as_ref()
            .map(|default| format!("default {default}"));
        let notes: Vec<String> = [self.description.clone(), hint, default]
            .into_iter()
            .flatten()
            .collect();
        if let Some(fields) = schema.as_object_mut().filter(|_| !notes.is_empty()) {
            fields.insert("description".into(), notes.join("; ").into());
        }
        schema
    }
}
