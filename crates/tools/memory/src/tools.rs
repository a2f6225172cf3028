//! `memory_store`, `memory_recall` and `memory_forget`.

use std::time::UNIX_EPOCH;

use schemars::JsonSchema;
use serde::Deserialize;
use tollgate_kernel::{
    Action, Call, Cancel, Effect, Error, Output, Permit, Plan, Redactor, Risk, Spec, Toolset,
};
use tollgate_schema::schema_of;
use tollgate_sink::{Class, Label, Recalled, Sink};

use crate::{AfterOutsideText, Entry, MEMORY, Memory};

const MAX_KEY_BYTES: usize = 256;
const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_QUERY_BYTES: usize = 2 << 10;
const MAX_RECALLED: u32 = 10;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Store {
    key: String,
    value: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    query: String,
}

/// A model often repeats the value here, which does no harm.
#[derive(Deserialize, JsonSchema)]
struct Forget {
    key: String,
}

impl Toolset for Memory {
    fn specs(&self, _: &Cancel) -> Vec<Spec> {
        vec![
            Spec::new(
                "memory_store",
                "Remember for later sessions, under a short key.",
                schema_of::<Store>(),
            ),
            Spec::new(
                "memory_recall",
                "Search what was remembered. An empty query gives the newest.",
                schema_of::<Recall>(),
            )
            .read_only(),
            Spec::new(
                "memory_forget",
                "Forget what is remembered under a key.",
                schema_of::<Forget>(),
            ),
        ]
    }

    fn owns(&self, tool: &str) -> bool {
        matches!(tool, "memory_store" | "memory_recall" | "memory_forget")
    }

    fn plan(&self, call: &Call) -> Result<Plan, Error> {
        let sink = Sink::new(Class::Memory)
            .exempt_if(self.settings.after_outside_text == AfterOutsideText::Allow);
        let change = |action, key: &str, sink: Sink| {
            sink.to("key", key)
                .attach(Effect::new(MEMORY, action, key), ())
        };
        let (risk, effect) = match call.tool.as_str() {
            "memory_store" => {
                let Store { key, value } = call.parse()?;
                if key.trim().is_empty() || key.contains(char::is_control) {
                    return Err(Error::new(
                        "a memory key is a short name on one line, such as \"deploy-day\"",
                    ));
                }
                check_length("key", &key, MAX_KEY_BYTES)?;
                check_length("value", &value, MAX_VALUE_BYTES)?;
                (
                    Risk::Medium,
                    change(Action::Write, &key, sink.carrying("value", value)),
                )
            }
            "memory_recall" => {
                let Recall { query } = call.parse()?;
                check_length("query", &query, MAX_QUERY_BYTES)?;
                (Risk::Low, Effect::new(MEMORY, Action::Read, query))
            }
            _ => (
                Risk::Medium,
                change(Action::Delete, &call.parse::<Forget>()?.key, sink),
            ),
        };
        // Whether a recall gives outside text depends on the labels of what it finds.
        Ok(Plan::new(risk, vec![effect]).own_words())
    }

    fn run(&self, permit: Permit<'_>, _: &Cancel) -> Result<Output, Error> {
        let call = permit.call();
        let sender = (self.owner)(permit.sender());
        let result = match call.tool.as_str() {
            "memory_store" => self.run_store(call.parse()?, sender, &permit),
            "memory_recall" => return self.run_recall(&call.parse()?, &sender),
            _ => self.run_forget(&call.parse()?, &sender),
        };
        result.map(Output::new)
    }
}

impl Memory {
    fn run_store(&self, args: Store, sender: String, permit: &Permit<'_>) -> Result<String, Error> {
        let result = format!("Stored {:?}.", args.key);
        let now = UNIX_EPOCH.elapsed().unwrap_or_default();
        let label = permit.effects().iter().find_map(|it| Sink::of(it)?.label());
        self.store(&Entry {
            key: args.key,
            value: args.value,
            label: label.unwrap_or(Label::Outside),
            sender,
            receipt: permit.receipt_for(&result),
            time: now.as_millis().try_into().unwrap_or(i64::MAX),
        })?;
        Ok(result)
    }

    fn run_recall(&self, args: &Recall, sender: &str) -> Result<Output, Error> {
        let entries = self.recall(sender, &args.query, MAX_RECALLED)?;
        if entries.is_empty() {
            return Ok(Output::new("[no memory matches]"));
        }
        let mut result = String::new();
        let mut recalled = Recalled::default();
        for entry in entries {
            recalled.add(&entry.value, entry.label);
            // Indented, so that a value's lines cannot pass for other entries. That would split a
            // secret of several lines, so it is redacted first.
            let value = self.secrets.redact(&entry.value).replace('\n', "\n  ");
            result += &format!("{}: {value}\n", entry.key);
        }
        Ok(recalled.mark(Output::new(result)))
    }

    fn run_forget(&self, Forget { key }: &Forget, sender: &str) -> Result<String, Error> {
        if !self.forget(sender, key)? {
            return Err(Error::new(format!(
                "nothing is remembered under {key:?}; memory_recall shows the keys"
            )));
        }
        Ok(format!("Forgot {key:?}."))
    }
}

fn check_length(name: &str, text: &str, limit: usize) -> Result<(), Error> {
    if text.len() > limit {
        return Err(Error::new(format!(
            "a memory {name} may have {limit} bytes, and this has {}; shorten it",
            text.len()
        )));
    }
    Ok(())
}
