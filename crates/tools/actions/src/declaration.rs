//! The `[actions.NAME]` sections.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tollgate_kernel::{Error, Output, Risk, Spec};
use tollgate_sink::{Class, Sink};

use crate::param::Param;
use crate::rules;

/// The `[actions]` section: one table for each tool.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Declaration>")]
pub struct Settings(pub(crate) BTreeMap<String, Declaration>);

impl Settings {
    /// The names of the tools.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The names of those that take text of the caller's choosing, which could name any file.
    pub fn taking_text(&self) -> impl Iterator<Item = &str> {
        let open = self.0.iter().filter(|(_, action)| action.takes_text());
        open.map(|(name, _)| name.as_str())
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
    /// The exit codes besides 0 that count as success.
    #[serde(default)]
    ok_exit_codes: Vec<i32>,
}

impl Declaration {
    /// A call outside the sandbox, as the provenance guard sees it.
    ///
    /// If it only reads and takes no text, the config has spelled out all that it can do.
    pub(crate) fn sink(&self, args: &Value) -> Sink {
        let is_fixed = self.risk == Risk::Low && !self.takes_text();
        Sink::new(Class::Change)
            .with_arguments(args, None)
            .exempt_if(is_fixed)
    }

    fn takes_text(&self) -> bool {
        self.params.values().any(Param::takes_text)
    }

    /// Takes back an error that says no more than one of the good exit codes. A limit that was
    /// passed, or the sandbox's word on what it refused, still stands.
    pub(crate) fn accept_exit(&self, output: &mut Output) {
        let code = output.exit.as_ref().map(|exit| exit.exit_code);
        if let Some(code) = code.filter(|code| self.ok_exit_codes.contains(code)) {
            let plain = format!("exited with status {code}");
            output.error.take_if(|error| *error == plain);
        }
    }

    pub(crate) fn program(&self) -> &str {
        self.command.first().map_or("", String::as_str)
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_secs.map_or(60, NonZeroU64::get))
    }

    fn validate(&self, name: &str) -> Result<(), String> {
        let invalid = |cause: &str, key: &str| Err(format!("{cause} (actions.{name}{key})"));
        let used: Vec<&str> = self
            .command
            .iter()
            .filter_map(|word| placeholder(word))
            .collect();
        let program = self.program();
        if !is_name(name) || name.contains("__") {
            return invalid(
                "a name starts with a letter, and has up to 64 letters, digits, - and single _",
                "",
            );
        }
        if program.is_empty() || placeholder(program).is_some() {
            return invalid(
                "the first word must name a program, and cannot be a parameter",
                ".command",
            );
        }
        if program.contains(' ') && !program.contains('/') {
            return invalid(
                &format!("{program:?} is a shell line; give each word by itself"),
                ".command",
            );
        }
        if self.command.iter().any(|word| word.contains('\0')) {
            return invalid("a word cannot hold a NUL character", ".command");
        }
        if let Some(unknown) = used.iter().find(|used| !self.params.contains_key(**used)) {
            return invalid(
                &format!("the command has {{{unknown}}}, which is not declared"),
                ".params",
            );
        }
        if let Some(unused) = self
            .params
            .keys()
            .find(|param| !used.contains(&param.as_str()))
        {
            return invalid(
                &format!("no word of the command is exactly {{{unused}}}, so it has no effect"),
                ".params",
            );
        }
        if !self
            .ok_exit_codes
            .iter()
            .all(|code| (0..126).contains(code))
        {
            return invalid(
                "a good exit code is from 0 to 125; above that, the program did not run to its end",
                ".ok_exit_codes",
            );
        }
        if self.params.contains_key("cites") {
            return invalid("the name \"cites\" is kept for receipts", ".params");
        }
        Ok(())
    }

    /// The command's words, with a checked value in place of each parameter.
    pub(crate) fn fill(&self, name: &str, args: &Value) -> Result<Vec<String>, Error> {
        let mut given = args.as_object().into_iter().flat_map(Map::keys);
        if let Some(unknown) = given.find(|key| !self.params.contains_key(*key)) {
            return Err(rules::unknown_parameter(name, unknown).into());
        }
        let mut argv = Vec::new();
        for word in &self.command {
            let Some((key, param)) =
                placeholder(word).and_then(|key| self.params.get_key_value(key))
            else {
                argv.push(word.clone());
                continue;
            };
            let value = param.check(args.get(key));
            argv.push(value.map_err(|problem| rules::bad_value(name, key, &problem))?);
        }
        Ok(argv)
    }

    pub(crate) fn spec(&self, name: &str) -> Spec {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (key, param) in &self.params {
            properties.insert(key.clone(), param.schema());
            if param.is_required() {
                required.push(key);
            }
        }
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let spec = Spec::new(name, &self.description, schema);
        if self.risk == Risk::Low {
            spec.read_only()
        } else {
            spec
        }
    }
}

fn medium() -> Risk {
    Risk::Medium
}

fn yes() -> bool {
    true
}

fn words<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Vec<String>, D::Error> {
    let message = "command must be a list of words in quotes, such as [\"df\", \"-h\"], and never \
                   a shell line";
    Vec::deserialize(source).map_err(|_| serde::de::Error::custom(message))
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
