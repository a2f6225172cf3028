//! A parameter, and the values that it admits.

use std::ops::RangeInclusive;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rules::BadValue;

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

    fn try_from(written: Written) -> Result<Self, String> {
        let admits = match (written.choices, written.min, written.max, written.pattern) {
            (Some(choices), None, None, None) => Admits::choices(&choices)?,
            (None, Some(min), Some(max), None) if min > max => {
                return Err(format!("min {min} is above max {max}"));
            }
            (None, Some(min), Some(max), None) => Admits::Range(min..=max),
            (None, None, None, Some(pattern)) => Admits::pattern(pattern)
                .map_err(|error| format!("the pattern is not valid: {error}"))?,
            _ => {
                let kinds = "choices, both min and max, or pattern";
                return Err(format!("a parameter needs exactly one of: {kinds}"));
            }
        };
        let param = Self {
            admits,
            description: written.description,
            default: written.default,
        };
        if !param.is_required()
            && let Err(problem) = param.check(None)
        {
            return Err(format!("the default {problem}"));
        }
        Ok(param)
    }
}

impl Param {
    /// Whether the caller writes its value, and does not just pick one.
    pub(crate) fn takes_text(&self) -> bool {
        matches!(self.admits, Admits::Pattern { .. })
    }

    pub(crate) fn is_required(&self) -> bool {
        self.default.is_none()
    }

    /// The argument for `value`, or why it is refused.
    pub(crate) fn check(&self, value: Option<&Value>) -> Result<String, BadValue> {
        let value = match value {
            None | Some(Value::Null) => self.default.as_ref().ok_or(BadValue::Missing)?,
            Some(value) => value,
        };
        self.admits.check(word(value)?)
    }

    pub(crate) fn schema(&self) -> Value {
        let mut notes = Vec::new();
        notes.extend(self.description.clone());
        let mut schema = match &self.admits {
            Admits::Choices(choices) => json!({ "type": "string", "enum": choices }),
            Admits::Range(range) => {
                json!({ "type": "integer", "minimum": range.start(), "maximum": range.end() })
            }
            // A pattern goes in the description: servers that turn a schema into a grammar fail on
            // much of its syntax.
            Admits::Pattern { written, .. } => {
                notes.push(format!("must match {written}"));
                json!({ "type": "string" })
            }
        };
        if let Some(default) = &self.default {
            notes.push(format!("default {default}"));
        }
        if !notes.is_empty()
            && let Some(fields) = schema.as_object_mut()
        {
            fields.insert("description".into(), notes.join("; ").into());
        }
        schema
    }
}

impl Admits {
    fn choices(values: &[Value]) -> Result<Self, String> {
        if values.is_empty() {
            return Err("choices is empty".into());
        }
        let words: Result<Vec<String>, BadValue> = values.iter().map(word).collect();
        words
            .map(Self::Choices)
            .map_err(|problem| problem.to_string())
    }

    fn pattern(written: String) -> Result<Self, regex::Error> {
        // By itself first: `a)|(b` is valid only inside the anchors, which it would then escape.
        Regex::new(&written)?;
        let whole = Regex::new(&format!(r"\A(?:{written})\z"))?;
        Ok(Self::Pattern { written, whole })
    }

    fn check(&self, word: String) -> Result<String, BadValue> {
        match self {
            Self::Choices(choices) if choices.contains(&word) => Ok(word),
            Self::Choices(choices) => Err(BadValue::NotAChoice {
                word,
                choices: choices.clone(),
            }),
            // JSON Schema counts `5.0` as whole. The number is written out anew, since a program
            // may read `010` as octal.
            Self::Range(range) => match word.strip_suffix(".0").unwrap_or(&word).parse::<i64>() {
                Ok(number) if range.contains(&number) => Ok(number.to_string()),
                _ => Err(BadValue::OutOfRange {
                    word,
                    min: *range.start(),
                    max: *range.end(),
                }),
            },
            Self::Pattern { .. } if word.starts_with('-') => Err(BadValue::LikeAnOption(word)),
            Self::Pattern { whole, .. } if whole.is_match(&word) => Ok(word),
            Self::Pattern { written, .. } => Err(BadValue::NoMatch {
                word,
                pattern: written.clone(),
            }),
        }
    }
}

/// A value as one argument. Models send `5` and `"5"` alike.
fn word(value: &Value) -> Result<String, BadValue> {
    match value {
        Value::String(text) if text.len() > MAX_BYTES => Err(BadValue::TooLong {
            bytes: text.len(),
            max_bytes: MAX_BYTES,
        }),
        Value::String(text) if text.contains('\0') => Err(BadValue::Nul(text.clone())),
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(BadValue::WrongType),
    }
}
