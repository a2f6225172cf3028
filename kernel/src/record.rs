//! What the runtime knows about one call.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Effect, Error, Exit, Kind, Session};

/// How a call ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It ran and succeeded.
    Ok,
    /// Its arguments were bad, or it ran and failed.
    #[default]
    Failed,
    /// A layer stopped it, and nothing ran.
    Blocked,
}

/// One entry of a session's ledger. Known secrets are already redacted.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its number in the session, from 1.
    pub seq: u64,
    /// The turn of the session that it belongs to.
    pub turn: u64,
    /// When it arrived, in milliseconds since 1970.
    pub time: u64,
    /// The tool's name.
    pub tool: String,
    /// The arguments.
    pub args: Value,
    /// The effects that were judged.
    pub effects: Vec<Effect>,
    /// How it ended.
    pub status: Status,
    /// The layer that blocked it.
    pub layer: Option<u8>,
    /// Who approved it, if a layer asked.
    pub approved_by: Option<String>,
    /// The result, or what a failed call printed.
    pub value: String,
    /// The [`digest`](crate::digest) of `value`; empty if the tool gave nothing back.
    pub digest: String,
    /// Why it did not succeed. Beside a success, it says that the journal could not record the end.
    pub error: Option<String>,
    /// How its process ended, if it started one.
    pub exit: Option<Exit>,
    /// Issued with success, and only with it.
    pub receipt: Option<String>,
}

impl Record {
    /// Whether it ran and succeeded.
    pub fn ok(&self) -> bool {
        self.status == Status::Ok
    }

    /// Whether it declares an effect that does more than read.
    pub fn changes(&self) -> bool {
        self.effects.iter().any(Effect::changes)
    }

    /// Whether it is known to only read. A call that declares no effects is not.
    pub fn only_reads(&self) -> bool {
        self.declared().next().is_some() && !self.changes()
    }

    /// The effects that the tool declared. A citation is the caller's, and says nothing of what the
    /// tool does.
    fn declared(&self) -> impl Iterator<Item = &Effect> {
        self.effects
            .iter()
            .filter(|effect| effect.kind != Kind::CITATION)
    }

    /// The tool and its first target, such as `file_read a.txt`, on one short line.
    pub fn title(&self) -> String {
        let target = self.declared().next().map_or("", |effect| &effect.target);
        let title = format!("{} {target}", self.tool)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if title.chars().count() > 100 {
            format!("{title:.99}…")
        } else {
            title
        }
    }

    /// The reply that `tollgate call` prints.
    pub fn reply(&self) -> Value {
        let exit = self.exit.as_ref();
        let fields: [(&str, Option<Value>); 9] = [
            ("tool", Some(self.tool.as_str().into())),
            ("ok", Some(self.ok().into())),
            (
                "value",
                (!self.digest.is_empty()).then(|| self.value.as_str().into()),
            ),
            ("receipt", self.receipt.as_deref().map(Value::from)),
            ("layer", self.layer.map(Value::from)),
            ("error", self.error.as_deref().map(Value::from)),
            ("stderr", exit.map(|exit| exit.stderr.as_str().into())),
            ("exit_code", exit.map(|exit| exit.exit_code.into())),
            ("sandbox", exit.map(|exit| exit.sandbox.as_str().into())),
        ];
        fields
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect::<Map<_, _>>()
            .into()
    }

    /// The result as a model reads it.
    pub(crate) fn for_model(&self) -> String {
        let stderr = self.exit.as_ref().filter(|exit| !exit.stderr.is_empty());
        let parts = [
            self.error.as_ref().map(|error| format!("Error: {error}")),
            (self.ok() || !self.value.is_empty()).then(|| self.value.clone()),
            stderr.map(|exit| format!("[stderr]\n{}", exit.stderr)),
            self.receipt
                .as_ref()
                .map(|receipt| format!("[receipt: {receipt}]")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

/// A lasting account of calls.
pub trait Journal: Send + Sync {
    /// The call has passed and is about to run. On an error it does not run.
    fn begin(&self, session: &Session, record: &Record) -> Result<(), Error>;

    /// The call has ended, in whatever way. A call that never ran had no `begin`.
    fn end(&self, session: &Session, record: &Record) -> Result<(), Error>;
}
