//! The `[actions.NAME]` sections.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tollgate_kernel::{Error, Risk, Spec};

use crate::param::Param;

/// The `[actions]` section: one table for each tool.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Declaration>")]
pub struct Settings(pub(crate) BTreeMap<String, Declaration>);

impl Settings {
    /// The names of the tools.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

impl TryFrom<BTreeMap<String, Declaration>> for Settings {
    type Error = String;

    fn try_from(actions: BTreeMap<String, Declaration>) -> Result<Self, String> {
        for (name, declaration) in &actions {
            declaration.validate(name)?;
        }
        Ok(Self(actions))
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declaration {
    description: String,
    #[serde(deserialize_with = "words")]
    pub(crate) command: Vec<String>,
    #[serde(default = "medium")]
    pub(crate) risk: Risk,
    #[serde(default)]
    params: BTreeMap<String, Param>,
    #[serde(default = "yes")]
    pub(crate) sandbox: bool,
    timeout_secs: Option<NonZeroU64>,
}

fn medium() -> Risk {
    Risk::Medium
}

fn yes() -> bool {
    true
}

fn words<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let fault = "command must be a list of words in quotes, such as [\"df\", \"-h\"], and never a shell line";
    Vec::deserialize(source).map_err(|_| serde::de::Error::custom(fault))
}

/// What every provider takes as the name of a tool or an argument.
fn is_name(text: &str) -> bool {
    let plain = text
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    plain && text.len() <= 64 && text.starts_with(|c: char| c.is_ascii_alphabetic())
}

/// The parameter that a word stands for.
fn placeholder(word: &str) -> Option<&str> {
    word.strip_prefix('{')?
        .strip_suffix('}')
        .filter(|name| is_name(name))
}

impl Declaration {
    pub(crate) fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(60, NonZeroU64::get))
    }

    fn validate(&self, name: &str) -> Result<(), String> {
        let fault = |cause: &str, key: &str| Err(format!("{cause} (actions.{name}{key})"));
        let used: Vec<&str> = self
            .command
            .iter()
            .filter_map(|word| placeholder(word))
            .collect();
        let program = self.program();
        if !is_name(name) || name.contains("__") {
            return fault(
                "a name starts with a letter, and has up to 64 letters, digits, - and single _",
                "",
            );
        }
        if program.is_empty() || placeholder(program).is_some() {
            return fault(
                "the first word must name a program, and cannot be a parameter",
                ".command",
            );
        }
        if program.contains(' ') && !program.contains('/') {
            return fault(
                &format!("{program:?} is a shell line; give each word by itself"),
                ".command",
            );
        }
        if self.command.iter().any(|word| word.contains('\0')) {
            return fault("a word cannot hold a NUL character", ".command");
        }
        if let Some(unknown) = used.iter().find(|used| !self.params.contains_key(**used)) {
            return fault(
                &format!("the command has {{{unknown}}}, which is not declared"),
                ".params",
            );
        }
        if let Some(unused) = self
            .params
            .keys()
            .find(|param| !used.contains(&param.as_str()))
        {
            return fault(
                &format!("no word of the command is exactly {{{unused}}}, so it has no effect"),
                ".params",
            );
        }
        if self.params.contains_key("cites") {
            return fault("the name \"cites\" is kept for receipts", ".params");
        }
        Ok(())
    }

    /// The command's words, with a checked value in place of each parameter.
    pub(crate) fn fill(&self, name: &str, args: &Value) -> Result<Vec<String>, Error> {
        let mut given = args.as_object().into_iter().flat_map(Map::keys);
        if let Some(unknown) = given.find(|key| !self.params.contains_key(*key)) {
            return Err(Error::new(format!(
                "there is no parameter {unknown:?} (actions.{name}.params)"
            )));
        }
        let fill = |word: &String| match placeholder(word)
            .and_then(|key| self.params.get_key_value(key))
        {
            Some((key, param)) => param
                .check(args.get(key))
                .map_err(|cause| Error::new(format!("{cause} (actions.{name}.params.{key})"))),
            None => Ok(word.clone()),
        };
        self.command.iter().map(fill).collect()
    }

    pub(crate) fn spec(&self, name: &str) -> Spec {
        let properties: Map<_, _> = self
            .params
            .iter()
            .map(|(key, param)| (key.clone(), param.schema()))
            .collect();
        let required: Vec<_> = self
            .params
            .iter()
            .filter(|(_, param)| param.is_required())
            .map(|(key, _)| key)
            .collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let spec = Spec::new(name, &self.description, schema);
        if self.risk == Risk::Low {
            spec.read_only()
        } else {
            spec
        }
    }
}
