//! The stored checkpoints: entering a call's changes, and finding them again.

use std::collections::{BTreeSet, HashMap, HashSet};

use rusqlite::types::Type;
use rusqlite::{
    Connection, OptionalExtension, Result, Row, Transaction, TransactionBehavior, params,
};

use crate::api::is_in_git;
use crate::record::Call;
use crate::tree::{Change, Entry, same, shown, split};
use crate::{Checkpoint, FileChange, Which};

/// A checkpoint's row.
#[derive(Debug, Clone)]
pub(crate) struct Stored {
    pub(crate) summary: Checkpoint,
    /// It is an undo that did not take back all of its checkpoint.
    pub(crate) partial: bool,
    pub(crate) interrupted: bool,
    /// What it saved may hold a hook that a command planted, and that was not yet reverted.
    pub(crate) unreviewed: bool,
    pub(crate) left_out: BTreeSet<String>,
}

pub(crate) fn write(connection: &mut Connection) -> Result<Transaction<'_>> {
    connection.transaction_with_behavior(TransactionBehavior::Immediate)
}

pub(crate) fn last_rank(connection: &Connection) -> Result<i64> {
    connection.query_row(
        "SELECT coalesce(max(rank), 0) FROM checkpoints",
        [],
        |row| row.get(0),
    )
}

/// The checkpoints that hold a change, newest first, without their files.
pub(crate) fn all(connection: &Connection, workspace: &[u8]) -> Result<Vec<Stored>> {
    let sql = "SELECT * FROM checkpoints WHERE workspace = ?
        AND EXISTS (SELECT 1 FROM changes WHERE checkpoint = id) ORDER BY rank DESC";
    connection
        .prepare(sql)?
        .query_map([workspace], stored)?
        .collect()
}

impl Which<'_> {
    pub(crate) fn matches(self, checkpoint: &Checkpoint) -> bool {
        match self {
            Self::Newest => true,
            Self::Session(id) => checkpoint.session == id && checkpoint.undoes.is_none(),
            Self::Id(id) => checkpoint.id == id,
        }
    }
}

/// Sorted by path, so a folder comes before what it holds.
pub(crate) fn changes(connection: &Connection, id: &str) -> Result<Vec<Change>> {
    let mut select =
        connection.prepare("SELECT * FROM changes WHERE checkpoint = ? ORDER BY path")?;
    select.query_map([id], change)?.collect()
}

/// The checkpoint of the call's turn, or outside a turn the one that it joins, unless an undo has
/// been at it.
pub(crate) fn of_turn(
    connection: &Connection,
    workspace: &[u8],
    call: &Call,
) -> Result<Option<Stored>> {
    let sql = "SELECT * FROM checkpoints WHERE workspace = ? AND session = ? AND turn = ?
        AND (turn > 0 OR id = ? AND rank = (SELECT max(rank) FROM checkpoints))
        AND id NOT IN (SELECT undoes FROM checkpoints WHERE undoes IS NOT NULL)";
    let key = params![workspace, call.session, call.turn.cast_signed(), call.joins];
    connection.query_row(sql, key, stored).optional()
}

/// Takes out of `changes` what other calls have entered since this one began.
pub(crate) fn remove_others(
    connection: &Connection,
    workspace: &[u8],
    call: &Call,
    changes: &mut Vec<Change>,
) -> Result<()> {
    let sql = "SELECT changes.* FROM changes JOIN checkpoints ON id = checkpoint
        WHERE changes.rank > ? AND workspace = ? ORDER BY changes.rank";
    let mut select = connection.prepare(sql)?;
    let mut theirs = HashMap::new();
    for change in select.query_map(params![call.rank, workspace], change)? {
        let change = change?;
        theirs.insert(change.path, change.new);
    }
    changes.retain_mut(|change| {
        change.old = theirs.get(&change.path).copied().unwrap_or(change.old);
        !same(change.old, change.new)
    });
    Ok(())
}

/// Makes each change start where the turn's earlier change to that path did. Returns the changes
/// to someone's edit, as they were, since the turn's checkpoint cannot hold that version too.
pub(crate) fn merge(
    connection: &Connection,
    id: &str,
    changes: &mut [Change],
) -> Result<Vec<Change>> {
    let mut overwritten = Vec::new();
    let mut select =
        connection.prepare("SELECT * FROM changes WHERE checkpoint = ? AND path = ?")?;
    for later in changes {
        if let Some(earlier) = select
            .query_row(params![id, later.path], change)
            .optional()?
        {
            let unmerged = (!same(earlier.new, later.old)).then(|| later.clone());
            later.edited = earlier.edited || unmerged.is_some();
            // Where the turn only wrote over someone's edit, that edit is what was there before it.
            if !(later.edited && same(earlier.old, later.new)) {
                later.old = earlier.old;
                overwritten.extend(unmerged.filter(|change| {
                    change.old.is_some_and(Entry::has_content) && !is_in_git(&shown(&change.path))
                }));
            }
        }
    }
    Ok(overwritten)
}

pub(crate) fn enter(
    connection: &Connection,
    workspace: &[u8],
    id: &str,
    call: &Call,
    changes: &[Change],
) -> Result<()> {
    let rank = last_rank(connection)? + 1;
    connection.execute(
        "INSERT INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1, 0, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET rank = excluded.rank, left_out = excluded.left_out,
            interrupted = interrupted OR excluded.interrupted,
            unreviewed = unreviewed OR excluded.unreviewed",
        params![
            id,
            workspace,
            rank,
            call.time.cast_signed(),
            call.session,
            call.turn.cast_signed(),
            call.title,
            call.undoes,
            call.interrupted,
            call.unreviewed,
            serde_json::json!(call.left_out).to_string(),
        ],
    )?;
    let mut insert = connection.prepare("REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut delete = connection.prepare("DELETE FROM changes WHERE checkpoint = ? AND path = ?")?;
    for Change {
        path,
        old,
        new,
        edited,
        lines,
    } in changes
    {
        if same(*old, *new) {
            delete.execute(params![id, path])?;
        } else {
            let (added, removed) = lines.unzip();
            let (old, new) = (old.map(encode), new.map(encode));
            insert.execute(params![id, path, rank, old, new, edited, added, removed])?;
        }
    }
    Ok(())
}

/// The changes as a person sees them. A folder that came or went with its files is not listed.
pub(crate) fn files(changes: &[Change]) -> Vec<FileChange> {
    let parents: HashSet<&[u8]> = changes.iter().map(|change| split(&change.path).0).collect();
    let is_implied = |change: &Change| match (change.old, change.new) {
        (Some(only), None) | (None, Some(only)) => {
            only.is_folder() && parents.contains(change.path.as_slice())
        }
        _ => false,
    };
    let file = |change: &Change| FileChange {
        path: shown(&change.path),
        change: match (change.old, change.new) {
            (old, new) if same(old, new) => "restored",
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        },
        added: change.lines.unzip().0,
        removed: change.lines.unzip().1,
    };
    changes
        .iter()
        .filter(|change| !is_implied(change))
        .map(file)
        .collect()
}

pub(crate) fn entry(row: &Row<'_>, column: &str) -> Result<Option<Entry>> {
    let damaged = || rusqlite::Error::InvalidColumnType(0, column.into(), Type::Blob);
    let bytes: Option<Vec<u8>> = row.get(column)?;
    bytes
        .map(|bytes| Entry::decode(&mut bytes.as_slice()).ok_or_else(damaged))
        .transpose()
}

fn encode(entry: Entry) -> Vec<u8> {
    let mut bytes = Vec::new();
    entry.encode(&mut bytes);
    bytes
}

fn change(row: &Row<'_>) -> Result<Change> {
    let added: Option<u32> = row.get("added")?;
    Ok(Change {
        path: row.get("path")?,
        old: entry(row, "old")?,
        new: entry(row, "new")?,
        edited: row.get("edited")?,
        lines: added.zip(row.get("removed")?),
    })
}

fn stored(row: &Row<'_>) -> Result<Stored> {
    Ok(Stored {
        summary: Checkpoint {
            id: row.get("id")?,
            time: row.get("time").map(i64::cast_unsigned)?,
            session: row.get("session")?,
            turn: row.get("turn").map(i64::cast_unsigned)?,
            title: row.get("title")?,
            undoes: row.get("undoes")?,
            undone: row.get("undone")?,
            files: Vec::new(),
        },
        partial: row.get("partial")?,
        interrupted: row.get("interrupted")?,
        unreviewed: row.get("unreviewed")?,
        left_out: serde_json::from_str(&row.get::<_, String>("left_out")?).unwrap_or_default(),
    })
}
