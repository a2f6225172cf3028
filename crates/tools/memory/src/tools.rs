//! `memory_store`, `memory_recall` and `memory_forget`.

use std::time::UNIX_EPOCH;

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Output, Permit, Plan, Redactor, Risk, Spec, Toolset,
};

use crate::{Entry, MEMORY, Memory};

const MOST_KEY_BYTES: usize = 256;
const MOST_VALUE_BYTES: usize = 16 << 10;
const MOST_QUERY_BYTES: usize = 2 << 10;
const MOST_RECALLED: u32 = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Store {
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recall {
    query: String,
}

/// A model often repeats the value here, which does no harm.
#[derive(Deserialize)]
struct Forget {
    key: String,
}

fn within(name: &str, text: &str, most: usize) -> Result<(), Error> {
    if text.len() > most {
        return Err(Error::new(format!(
            "a memory {name} may have {most} bytes, and this has {}; shorten it",
            text.len()
        )));
    }
    Ok(())
}

fn spec(name: &str, description: &str, arguments: &[&str]) -> Spec {
    let properties: Value = arguments
        .iter()
        .map(|&name| (name, json!({ "type": "string" })))
        .collect();
    Spec::new(
        name,
        description,
        json!({ "type": "object", "properties": properties, "required": arguments }),
    )
}

impl Toolset for Memory {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        vec![
            spec(
                "memory_store",
                "Remember something for later sessions, under a short key.",
                &["key", "value"],
            ),
            spec(
                "memory_recall",
                "Search what was remembered. An empty query gives the newest.",
                &["query"],
            )
            .read_only(),
            spec(
                "memory_forget",
                "Forget what is remembered under a key.",
                &["key"],
            ),
        ]
    }

    fn owns(&self, tool: &str) -> bool {
        matches!(tool, "memory_store" | "memory_recall" | "memory_forget")
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let (risk, action, target) = match call.tool.as_str() {
            "memory_store" => {
                let Store { key, value } = call.parse()?;
                if key.trim().is_empty() || key.contains(char::is_control) {
                    return Err(Error::new(
                        "a memory key is a short name on one line, such as \"deploy-day\"",
                    ));
                }
                within("key", &key, MOST_KEY_BYTES).and(within(
                    "value",
                    &value,
                    MOST_VALUE_BYTES,
                ))?;
                (Risk::Medium, Action::Write, key)
            }
            "memory_recall" => {
                let Recall { query } = call.parse()?;
                within("query", &query, MOST_QUERY_BYTES)?;
                (Risk::Low, Action::Read, query)
            }
            _ => (Risk::Medium, Action::Delete, call.parse::<Forget>()?.key),
        };
        // What is recalled has passed the guard on its way in, so it is not outside text.
        Ok(Plan::new(risk, vec![Effect::new(MEMORY, action, target)]).own_words())
    }

    fn run(&self, permit: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let (call, sender) = (permit.call(), permit.sender().identity());
        match call.tool.as_str() {
            "memory_store" => {
                let Store { key, value } = call.parse()?;
                let done = format!("Stored {key:?}.");
                let time = UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_millis()
                    .try_into()
                    .unwrap_or(i64::MAX);
                self.store(&Entry {
                    key,
                    value,
                    sender,
                    receipt: permit.receipt_for(&done),
                    time,
                })?;
                Ok(Output::new(done))
            }
            "memory_recall" => {
                let found = self.recall(&sender, &call.parse::<Recall>()?.query, MOST_RECALLED)?;
                // Indented, so that a value's lines cannot pass for other entries. That would split
                // a secret of several lines, so it is redacted first.
                let indented = |value: &str| self.secrets.redact(value).replace('\n', "\n  ");
                let lines = found
                    .iter()
                    .map(|entry| format!("{}: {}\n", entry.key, indented(&entry.value)));
                Ok(Output::new(if found.is_empty() {
                    "[no memory matches]".into()
                } else {
                    String::from_iter(lines)
                }))
            }
            _ => {
                let Forget { key } = call.parse()?;
                if !self.forget(&sender, &key)? {
                    return Err(Error::new(format!(
                        "nothing is remembered under {key:?}; memory_recall shows the keys"
                    )));
                }
                Ok(Output::new(format!("Forgot {key:?}.")))
            }
        }
    }
}
