//! Explicit-only memory: nothing is kept except by a `memory_store` that passed the cascade.

mod entries;
mod rules;
mod tools;
mod words;

use std::path::PathBuf;

pub use entries::Entry;
use serde::Deserialize;
use tollgate_kernel::{Error, Kind, Layer, Request, Sender, Verdict};
use tollgate_store::Database;
use tollgate_text::Secrets;

/// Storing, forgetting or recalling. The target is the key, or the query.
const MEMORY: Kind = Kind::new("memory", 2);

/// The `[memory]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    after_outside_text: AfterOutsideText,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AfterOutsideText {
    Allow,
    #[default]
    Ask,
    Block,
}

/// The memory tools, and their layer. What outside text may store is for the provenance guard to say.
pub struct Memory {
    settings: Settings,
    database: Database,
    secrets: Secrets,
    owner: Box<dyn Fn(&Sender) -> String + Send + Sync>,
}

impl Memory {
    /// The memory in this file, which is made on first use.
    pub fn new(settings: &Settings, path: PathBuf, secrets: Secrets) -> Self {
        Self {
            settings: settings.clone(),
            database: Database::new(path, "the memory store", entries::MIGRATIONS).durable(),
            secrets,
            owner: Box::new(Sender::identity),
        }
    }

    /// Lets `owner` say whose memories a sender uses. Without it, each has only their own.
    #[must_use]
    pub fn with_owner(self, owner: impl Fn(&Sender) -> String + Send + Sync + 'static) -> Self {
        let owner = Box::new(owner);
        Self { owner, ..self }
    }

    /// Its file, to be checked.
    pub fn into_database(self) -> Database {
        self.database
    }
}

impl Layer for Memory {
    fn number(&self) -> u8 {
        2
    }

    fn guards(&self, kind: &Kind) -> bool {
        *kind == MEMORY
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let change = request.effects_of(MEMORY).find(|effect| effect.changes());
        let blocks = self.settings.after_outside_text == AfterOutsideText::Block;
        let blocked = change.filter(|_| blocks && request.session.outside_text);
        Ok(blocked.map(rules::change_blocked).into_iter().collect())
    }
}
