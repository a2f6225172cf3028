//! The single values in an argument or a result, however they are nested.

use serde_json::Value;

const MAX_LEAVES: usize = 4096;

/// A string or a number.
#[derive(Debug, Clone)]
pub(crate) struct Leaf<'a> {
    /// The nearest key above it.
    pub(crate) name: &'a str,
    pub(crate) text: String,
    pub(crate) is_number: bool,
    /// Whether it lies in an object inside the value.
    pub(crate) is_nested: bool,
}

impl<'a> Leaf<'a> {
    /// The leaves of `value`, unless there are too many. A flag or a null gives an empty one, so
    /// that its key is not lost; so does a key whose value is an object or a list.
    pub(crate) fn all(name: &'a str, value: &'a Value) -> Option<Vec<Self>> {
        let mut leaves = Vec::new();
        let mut waiting = vec![(name, value, false)];
        while let Some((name, value, is_nested)) = waiting.pop() {
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Number(number) => number.to_string(),
                Value::Array(items) => {
                    waiting.extend(items.iter().rev().map(|item| (name, item, is_nested)));
                    String::new()
                }
                Value::Object(fields) => {
                    waiting.extend(
                        fields
                            .iter()
                            .rev()
                            .map(|(key, it)| (key.as_str(), it, true)),
                    );
                    String::new()
                }
                Value::Bool(_) | Value::Null => String::new(),
            };
            leaves.push(Self {
                name,
                text,
                is_number: value.is_number(),
                is_nested,
            });
            if leaves.len() > MAX_LEAVES {
                return None;
            }
        }
        Some(leaves)
    }
}
