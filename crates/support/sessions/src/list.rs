//! What is known about a session without opening it.

use rusqlite::{OptionalExtension, Row};
use tollgate_kernel::{Content, Error, Message, Source};

use crate::Sessions;

const MAX_FIRST_CHARS: usize = 100;

/// A session of version 1 has its first words only in its body.
const LIST: &str = "
    SELECT provider, base_url, model, id, key, time, coalesce(
        first_words,
        CASE WHEN json_valid(body) THEN CAST(body ->> '$.transcript[0].user' AS TEXT) END,
        ''
    )
    FROM sessions WHERE saved > 0 ORDER BY time DESC, saved DESC";

/// One line of the list of sessions.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed {
    /// What [`Sessions::open`] takes.
    pub id: String,
    /// Its conversation. For the terminal, that is `terminal:` and the workspace's path.
    pub key: String,
    /// When it was last saved, in milliseconds since 1970. Version 1 did not keep that.
    pub time: Option<i64>,
    /// The start of its first message, on one line. It is untrusted text.
    pub first_words: String,
    /// What [`Sessions::set_model`] was last given.
    pub model: Option<Model>,
}

/// The model that a session talks to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::exhaustive_structs, reason = "a channel builds it")]
pub struct Model {
    /// The kind of provider, as the config names it.
    pub kind: String,
    /// The server's address, unless it is the provider's default.
    pub base_url: Option<String>,
    /// The model's name, unless it is the provider's default.
    pub name: Option<String>,
}

impl Sessions {
    /// Puts the sessions of one key under another.
    pub fn move_key(&self, old: &str, new: &str) -> Result<(), Error> {
        let sql = "UPDATE sessions SET key = ?2 WHERE key = ?1";
        self.database
            .with(|db| db.execute(sql, [old, new]).map(drop))
    }

    /// Every session in which the model has replied, the latest first.
    pub fn list(&self) -> Result<Vec<Listed>, Error> {
        let listed = |row: &Row<'_>| {
            Ok(Listed {
                model: model(row)?,
                id: row.get(3)?,
                key: row.get(4)?,
                time: row.get(5)?,
                first_words: one_short_line(&row.get::<_, String>(6)?),
            })
        };
        self.database
            .with(|db| db.prepare(LIST)?.query_map([], listed)?.collect())
    }

    /// The key of the session with this id, even if the model has not replied in it yet.
    pub fn key(&self, id: &str) -> Result<Option<String>, Error> {
        let query = "SELECT key FROM sessions WHERE id = ?1";
        self.database
            .with(|db| db.query_one(query, [id], |row| row.get(0)).optional())
    }

    /// Notes the model of the session with this id.
    pub fn set_model(&self, id: &str, model: &Model) -> Result<(), Error> {
        let update = "UPDATE sessions SET provider = ?2, base_url = ?3, model = ?4 WHERE id = ?1";
        let row = (id, &model.kind, &model.base_url, &model.name);
        self.database.with(|db| db.execute(update, row).map(drop))
    }

    /// The model of the session with this id, if one was noted.
    pub fn model(&self, id: &str) -> Result<Option<Model>, Error> {
        let query = "SELECT provider, base_url, model FROM sessions WHERE id = ?1";
        self.database
            .with(|db| Ok(db.query_one(query, [id], model).optional()?.flatten()))
    }
}

pub(crate) fn first_words(transcript: &[Message]) -> Option<String> {
    let Some(Message::User(blocks)) = transcript.first() else {
        return None;
    };
    blocks.iter().find_map(|block| match &block.content {
        Content::Text(text) if block.source != Source::Runtime => Some(one_short_line(text)),
        _ => None,
    })
}

fn one_short_line(text: &str) -> String {
    let start: String = text.trim_start().chars().take(MAX_FIRST_CHARS).collect();
    start.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn model(row: &Row<'_>) -> rusqlite::Result<Option<Model>> {
    let (kind, base_url, name): (Option<String>, _, _) = row.try_into()?;
    Ok(kind.map(|kind| Model {
        kind,
        base_url,
        name,
    }))
}
