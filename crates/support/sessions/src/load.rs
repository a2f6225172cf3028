//! Puts a session together from its rows.

use rusqlite::{Connection, Result};
use serde_json::{Map, Value};
use tollgate_kernel::Session;

use crate::version1;

/// The JSON of one session, as it is stored.
pub(crate) struct Rows {
    version: u32,
    body: String,
    messages: Vec<String>,
    records: Vec<String>,
}

impl Rows {
    pub(crate) fn read(db: &Connection, id: &str) -> Result<Self> {
        let bodies = |table: &str| -> Result<Vec<String>> {
            let query = format!("SELECT body FROM {table} WHERE session = ?1 ORDER BY position");
            let mut query = db.prepare_cached(&query)?;
            query.query_map([id], |row| row.get(0))?.collect()
        };
        let query = "SELECT version, body FROM sessions WHERE id = ?1";
        let (version, body) = db.query_one(query, [id], |row| row.try_into())?;
        Ok(Self {
            version,
            body,
            messages: bodies("messages")?,
            records: bodies("records")?,
        })
    }

    /// The parts are joined as text, since a tree of `Value`s would take many times the memory.
    pub(crate) fn parse(self) -> serde_json::Result<Session> {
        if self.version == 1 {
            return serde_json::from_str(&version1::upgrade(&self.body)?);
        }
        let ledger_bytes: usize = self.records.iter().map(String::len).sum();
        let mut json = format!(r#"{{"ledger_bytes":{ledger_bytes},"ledger":["#);
        for (index, record) in self.records.into_iter().enumerate() {
            let comma = if index == 0 { "" } else { "," };
            json += &format!("{comma}[{record},{}]", record.len());
        }
        json += &format!(r#"],"transcript":[{}]"#, self.messages.join(","));
        for (name, value) in serde_json::from_str::<Map<String, Value>>(&self.body)? {
            if !matches!(name.as_str(), "ledger_bytes" | "ledger" | "transcript") {
                json += &format!(",{}:{value}", Value::String(name));
            }
        }
        json.push('}');
        serde_json::from_str(&json)
    }
}
