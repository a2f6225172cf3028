//! Reads the stored events as conversations and their turns, for a person.

use rusqlite::{OptionalExtension, Row, named_params, params};
use serde::Serialize;
use tollgate_kernel::Error;

use super::{KEEP_MILLIS, Queue, entry, key};
use crate::{Entry, Json, Key};

/// Holds for the events that a [`Scope`] takes in.
const IN_SCOPE: &str = "conversation != '' AND (
    :sender IS NULL
    OR (sender = :sender AND channel = coalesce(:channel, channel))
    OR (:automations AND (conversation GLOB 'schedule:*' OR conversation GLOB 'trigger:*'))
)";

/// Whose turns are read.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "the console builds it")]
pub struct Scope {
    /// Only those of this identity. With none, everyone's.
    pub sender: Option<String>,
    /// Of that sender's, only those on this channel.
    pub channel: Option<&'static str>,
    /// Also the runs of the schedules and triggers.
    pub automations: bool,
}

/// Which turns count towards a list of conversations.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Search {
    /// Those whose message or answer holds this. The case of ASCII letters does not matter.
    pub text: String,
    /// Those from this time on, in milliseconds since 1970.
    pub since: i64,
}

/// One line of a list of conversations. Its text is untrusted.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Conversation {
    /// Its name in [`Event::conversation`](crate::Event::conversation).
    pub id: String,
    /// The channel that it came on.
    pub channel: String,
    /// Who began it.
    pub sender: String,
    /// Its heading, or the start of its first message.
    pub title: String,
    /// When its last turn arrived, in milliseconds since 1970.
    pub time: Option<i64>,
    /// How many turns it has, if that is known.
    pub turns: Option<u32>,
    /// Those that are queued or running.
    pub unfinished: u32,
    /// Those that gave no answer.
    pub failed: u32,
    /// Those with a claim that no receipt supports.
    pub doubted: u32,
    /// Those of them in which the record contradicts one.
    pub contradicted: u32,
}

/// An event, with what a person needs to follow it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Turn {
    /// Goes up in the order of arrival.
    pub number: i64,
    /// The identity of its sender.
    pub sender: String,
    /// Its message and its reply.
    pub entry: Entry,
    /// While it runs, its footer so far.
    pub progress: Vec<String>,
}

impl Queue {
    /// How long a finished turn is kept at most.
    pub const KEPT_DAYS: i64 = KEEP_MILLIS / (24 * 3600 * 1000);

    /// The conversations that were last spoken in, the latest first.
    pub fn conversations(
        &self,
        scope: &Scope,
        search: &Search,
        limit: u32,
    ) -> Result<Vec<Conversation>, Error> {
        let sql = format!(
            "SELECT found.*, first.sender,
                substr(coalesce(first.reply ->> 'heading', first.text), 1, 200) AS title
            FROM (
                SELECT conversation, min(seq) AS first_seq, max(seq) AS last_seq,
                    max(time) AS time, count(*) AS turns,
                    count(*) FILTER (WHERE reply IS NULL) AS unfinished,
                    count(*) FILTER (WHERE reply ->> 'failed') AS failed,
                    count(*) FILTER (WHERE json_array_length(reply, '$.unverified')) AS doubted,
                    count(*) FILTER (WHERE EXISTS (
                        SELECT 1 FROM json_each(reply, '$.unverified') WHERE value ->> 'contradicted'
                    )) AS contradicted
                FROM events
                WHERE {IN_SCOPE} AND time >= :since AND (
                    :text = '' OR instr(lower(text), :text)
                    OR instr(lower(reply ->> 'answer'), :text)
                )
                GROUP BY conversation ORDER BY last_seq DESC LIMIT :limit
            ) AS found JOIN events AS first ON first.seq = first_seq
            ORDER BY last_seq DESC"
        );
        let values = named_params! {
            ":sender": scope.sender,
            ":channel": scope.channel,
            ":automations": scope.automations,
            ":since": search.since,
            ":text": search.text.to_ascii_lowercase(),
            ":limit": limit,
        };
        self.0.with(|db| {
            db.prepare_cached(&sql)?
                .query_map(values, conversation)?
                .collect()
        })
    }

    /// The newest turns of a conversation whose numbers are in this range, newest first.
    pub fn turns(
        &self,
        scope: &Scope,
        conversation: &str,
        numbers: std::ops::Range<i64>,
        limit: u32,
    ) -> Result<Vec<Turn>, Error> {
        let sql = format!(
            "SELECT * FROM events
            WHERE conversation = :conversation AND seq >= :from AND seq < :before AND {IN_SCOPE}
            ORDER BY seq DESC LIMIT :limit"
        );
        let values = named_params! {
            ":sender": scope.sender,
            ":channel": scope.channel,
            ":automations": scope.automations,
            ":conversation": conversation,
            ":from": numbers.start,
            ":before": numbers.end,
            ":limit": limit,
        };
        self.0
            .with(|db| db.prepare_cached(&sql)?.query_map(values, turn)?.collect())
    }

    /// The key of the turn with this number, while it is queued or running.
    pub fn unfinished(&self, scope: &Scope, number: i64) -> Result<Option<Key>, Error> {
        let sql = format!(
            "SELECT channel, chat, id FROM events
            WHERE seq = :number AND reply IS NULL AND {IN_SCOPE}"
        );
        let values = named_params! {
            ":sender": scope.sender,
            ":channel": scope.channel,
            ":automations": scope.automations,
            ":number": number,
        };
        self.0.with(|db| db.query_row(&sql, values, key).optional())
    }

    /// The tokens spent on each of the last `days` local days, oldest first.
    pub fn spending(&self, days: u8) -> Result<Vec<(String, u64)>, Error> {
        let sql = "WITH RECURSIVE ages(age) AS (
                SELECT ?2 - 1 UNION ALL SELECT age - 1 FROM ages WHERE age > 0
            )
            SELECT date(?1, -age || ' days') AS shown, coalesce(tokens, 0)
            FROM ages LEFT JOIN spending ON day = shown ORDER BY age DESC";
        let spent = |row: &Row<'_>| Ok((row.get(0)?, row.get(1).map(i64::unsigned_abs)?));
        self.0.with(|db| {
            db.prepare_cached(sql)?
                .query_map(params![crate::budget::today(), days], spent)?
                .collect()
        })
    }
}

impl Conversation {
    /// The channel of the conversation with this id.
    pub fn channel_of(id: &str) -> &str {
        id.split_once(':').map_or(id, |(channel, _)| channel)
    }
}

fn conversation(row: &Row<'_>) -> rusqlite::Result<Conversation> {
    let id: String = row.get("conversation")?;
    Ok(Conversation {
        channel: Conversation::channel_of(&id).into(),
        id,
        sender: row.get("sender")?,
        title: row.get("title")?,
        time: row.get("time")?,
        turns: row.get("turns")?,
        unfinished: row.get("unfinished")?,
        failed: row.get("failed")?,
        doubted: row.get("doubted")?,
        contradicted: row.get("contradicted")?,
    })
}

fn turn(row: &Row<'_>) -> rusqlite::Result<Turn> {
    let Json::<Option<_>>(progress) = row.get("progress")?;
    Ok(Turn {
        number: row.get("seq")?,
        sender: row.get("sender")?,
        entry: entry(row)?,
        progress: progress.unwrap_or_default(),
    })
}
