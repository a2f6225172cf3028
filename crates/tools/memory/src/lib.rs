//! Explicit-only memory: nothing is kept except by a `memory_store` that passed the cascade.

mod entries;
mod tools;
mod words;

use std::path::PathBuf;

pub use entries::Entry;
use serde::Deserialize;
use tollgate_kernel::{Action, Error, Kind, Layer, Request, Verdict};
use tollgate_store::Database;

/// Storing, forgetting or recalling. The target is the key, or the query.
const MEMORY: Kind = Kind::new("memory", 2);

/// The `[memory]` section.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    after_outside_text: AfterOutsideText,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum AfterOutsideText {
    Allow,
    #[default]
    Ask,
    Block,
}

/// The memory tools, and their guard at layer 2.
pub struct Memory {
    settings: Settings,
    database: Database,
}

impl Memory {
    /// The memory in this file, which is made on first use.
    pub fn new(settings: &Settings, path: PathBuf) -> Self {
        Self {
            settings: settings.clone(),
            database: Database::new(path, "the memory store", entries::MIGRATIONS).durable(),
        }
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
        let Some(change) = change.filter(|_| request.session.outside_text) else {
            return Ok(Verdict::Pass);
        };
        let fate = if change.action == Action::Delete {
            "forgotten"
        } else {
            "remembered"
        };
        let reason = |rule: &str| {
            let cause = "this session has read outside text, which may have asked for it";
            format!(
                "{:?} would be {fate}, and {cause} (memory.after_outside_text = \"{rule}\")",
                change.target
            )
        };
        Ok(match self.settings.after_outside_text {
            AfterOutsideText::Allow => Verdict::Pass,
            AfterOutsideText::Ask => Verdict::Ask(reason("ask")),
            AfterOutsideText::Block => Verdict::Block(reason("block")),
        })
    }
}
