//! What an output can depend on: an input's state, and other outputs being off.

use std::fmt::{self, Display};
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tollgate_kernel::{Cancel, Error};

use crate::output::Output;
use crate::{Declaration, rules};

/// A device that an interlock can read, or a trigger wait for.
pub trait Input: Send + Sync {
    /// Its name.
    fn declaration(&self) -> &Declaration;

    /// Refuses a condition, such as `on`, that means nothing for this input. It does no I/O. The
    /// error says what is allowed.
    fn check_condition(&self, wanted: &str) -> Result<(), Error>;

    /// Whether the condition holds now. An error cuts the output, as does a read that takes over
    /// three seconds.
    fn holds(&self, wanted: &str) -> Result<bool, Error>;

    /// The time between two reads while an output depends on it.
    fn interval(&self) -> Duration {
        Duration::from_millis(20)
    }

    /// How often it has changed since this process first asked. With `seen`, it waits until that
    /// is no longer the answer, so a caller that passes its last answer misses no edge.
    fn changes(&self, _seen: Option<Changes>, _cancel: &Cancel) -> Result<Changes, Error> {
        Err(self.declaration().error(&"it has no edges to wait for"))
    }
}

/// How often an input has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "there are two directions")]
pub struct Changes {
    /// From off to on.
    pub to_on: u64,
    /// From on to off.
    pub to_off: u64,
}

/// The key `excludes`: a name, or a list of them.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Names(pub(crate) Vec<String>);

impl TryFrom<Value> for Names {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let list = match value {
            Value::Array(list) => list,
            one => vec![one],
        };
        let names = list.iter().map(|name| name.as_str().map(String::from));
        let names = names.collect::<Option<_>>();
        names
            .map(Self)
            .ok_or(r#"expected the names of devices, such as ["valve"]"#)
    }
}

/// The key `requires`: each input with what is wanted of it. A bare name wants it on.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Conditions(pub(crate) Vec<(String, String)>);

impl TryFrom<Value> for Conditions {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let conditions = match value {
            Value::Object(table) => table
                .into_iter()
                .map(|(name, wanted)| Some((name, wanted.as_str()?.into())))
                .collect(),
            names => Names::try_from(names).ok().map(|Names(names)| {
                let wanted_on = names.into_iter().map(|name| (name, "on".into()));
                wanted_on.collect()
            }),
        };
        conditions
            .map(Self)
            .ok_or(r#"expected inputs with their states, such as { tank = "on" }"#)
    }
}

/// An output's interlocks, with their names resolved.
#[derive(Default)]
pub(crate) struct Interlocks {
    pub(crate) conditions: Vec<Condition>,
    /// The outputs that it excludes or that exclude it, each with the setting that says so.
    pub(crate) excluded: Vec<(Weak<Output>, String)>,
}

pub(crate) struct Condition {
    pub(crate) input: Arc<dyn Input>,
    pub(crate) wanted: String,
}

impl Condition {
    /// Refuses to have `device` on, unless this is known to hold.
    pub(crate) fn check(&self, device: &Declaration) -> Result<(), Error> {
        let finding = match self.input.holds(&self.wanted) {
            Ok(true) => return Ok(()),
            Ok(false) => "it is not".into(),
            Err(error) => format!("that cannot be read: {error}"),
        };
        Err(rules::condition_unmet(device, self, &finding).into())
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.input.declaration().name();
        out.write_str(&describe(name, &self.wanted))
    }
}

/// Such as `tank is on`, `soil is below 60` or `air temperature is above 2`.
pub(crate) fn describe(input: &str, wanted: &str) -> String {
    match wanted.split_once(' ') {
        Some((value, rest)) if rest.contains(' ') => format!("{input} {value} is {rest}"),
        _ => format!("{input} is {wanted}"),
    }
}

/// Resolves the names in each output's `requires` and `excludes`.
pub(crate) fn connect(outputs: &[Arc<Output>], inputs: &[Arc<dyn Input>]) -> Result<(), Error> {
    let mut pairs = Vec::new();
    for output in outputs {
        let device = &output.declaration;
        for name in &output.limits.excludes.0 {
            let found = outputs.iter().filter(|it| it.declaration.is_named(name));
            let other = only(found, device, "excludes", name, "output")?;
            device.require(!Arc::ptr_eq(output, other), "excludes", "names itself")?;
            let rule = format!("names {name}, which needs a safe state that is off");
            device.require(other.limits.can_be_cut, "excludes", &rule)?;
            pairs.push((output, other, device.setting("excludes")));
            pairs.push((other, output, device.setting("excludes")));
        }
    }
    for output in outputs {
        let device = &output.declaration;
        let mut interlocks = Interlocks::default();
        for (name, wanted) in &output.limits.requires.0 {
            let found = inputs.iter().filter(|it| it.declaration().is_named(name));
            let input = Arc::clone(only(found, device, "requires", name, "input")?);
            input
                .check_condition(wanted)
                .map_err(|error| device.bad_setting("requires", &format!("is wrong: {error}")))?;
            let wanted = wanted.clone();
            interlocks.conditions.push(Condition { input, wanted });
        }
        for (one, other, setting) in &pairs {
            if Arc::ptr_eq(one, output) {
                let entry = (Arc::downgrade(other), setting.clone());
                interlocks.excluded.push(entry);
            }
        }
        _ = output.interlocks.set(interlocks);
    }
    Ok(())
}

fn only<T>(
    mut found: impl Iterator<Item = T>,
    device: &Declaration,
    key: &str,
    name: &str,
    role: &str,
) -> Result<T, Error> {
    let problem = match (found.next(), found.next()) {
        (Some(one), None) => return Ok(one),
        (None, _) => format!("is not a declared {role}"),
        _ => format!("several families declare; put the family first, as in \"gpio.{name}\""),
    };
    Err(device.bad_setting(key, &format!("names {name:?}, which {problem}")))
}
