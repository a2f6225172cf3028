//! Keeps the store within its limits. The oldest go first, from whichever workspace.

use std::collections::HashSet;
use std::fs;

use rusqlite::Connection;
use tollgate_kernel::Error;

use crate::tree::{Folder, Hash};
use crate::{Checkpoints, history};

/// How many checkpoints and notices are kept, over all workspaces.
const MAX_ROWS: i64 = 5000;
/// About what an object's row and index entry take.
const ROW_BYTES: u64 = 128;

/// The objects that are needed, and their size.
#[derive(Default)]
struct Needed {
    hashes: HashSet<Hash>,
    bytes: u64,
}

/// Something that keeps objects in the store.
enum Holder {
    Checkpoint(String),
    Head(Hash),
}

impl Checkpoints {
    /// It needs the store's lock. The newest checkpoint and this workspace's last tree always stay.
    pub(crate) fn prune(&self) -> Result<(), Error> {
        let max_bytes = self.settings.max_bytes();
        let (bytes, rows) = self.query(|connection| usage(connection))?;
        if bytes <= max_bytes && rows <= MAX_ROWS {
            return Ok(());
        }
        let mut needed = Needed::default();
        let trees: Vec<Hash> = self.query(|connection| {
            let sql = "SELECT tree FROM running UNION SELECT tree FROM heads WHERE workspace = ?";
            connection
                .prepare(sql)?
                .query_map([self.workspace()], |row| row.get(0))?
                .collect()
        })?;
        for tree in trees {
            self.add_objects(&Holder::Head(tree), &mut needed)?;
        }
        // Going well below the limit makes this rare.
        let goal = max_bytes / 4 * 3;
        let mut dropped = Vec::new();
        let mut has_checkpoint = false;
        for (age, holder) in (0..).zip(self.query(|store| holders(store, self.workspace()))?) {
            let is_newest = !has_checkpoint && matches!(holder, Holder::Checkpoint(_));
            has_checkpoint |= is_newest;
            if !is_newest && (!dropped.is_empty() || age >= MAX_ROWS / 4 * 3) {
                dropped.push(holder);
                continue;
            }
            let bytes_before = needed.bytes;
            let added = self.add_objects(&holder, &mut needed)?;
            if !is_newest && needed.bytes > goal.max(bytes_before) {
                needed.hashes.retain(|hash| !added.contains(hash));
                dropped.push(holder);
            }
        }
        self.query(|connection| delete(connection, self.workspace(), &dropped, &needed.hashes))?;
        self.delete_files(&needed.hashes)
            .map_err(|error| self.store.failed(error))
    }

    /// Returns the objects that were not needed before.
    fn add_objects(&self, holder: &Holder, needed: &mut Needed) -> Result<HashSet<Hash>, Error> {
        let mut objects = Vec::new();
        match holder {
            Holder::Head(hash) => {
                if let Some(tree) = self.store.tree(*hash)? {
                    objects_in(&tree, &mut objects);
                }
            }
            Holder::Checkpoint(id) => {
                let changes = self.query(|connection| history::changes(connection, id))?;
                needed.bytes += changes.len() as u64 * 2 * ROW_BYTES;
                let entries = changes
                    .iter()
                    .flat_map(|change| [change.old, change.new])
                    .flatten();
                objects.extend(
                    entries
                        .filter(|it| it.has_content())
                        .map(|it| (it.hash, it.size)),
                );
            }
        }
        objects.retain(|(hash, _)| needed.hashes.insert(*hash));
        needed.bytes += objects
            .iter()
            .map(|(_, size)| size + ROW_BYTES)
            .sum::<u64>();
        Ok(objects.into_iter().map(|(hash, _)| hash).collect())
    }

    /// This also takes the drafts of a process that was killed.
    fn delete_files(&self, needed: &HashSet<Hash>) -> std::io::Result<()> {
        for entry in self.store.folder().join("objects").read_dir()? {
            let entry = entry?;
            let mut hash = Hash::default();
            let is_object = hex::decode_to_slice(entry.file_name().as_encoded_bytes(), &mut hash);
            if is_object.is_err() || !needed.contains(&hash) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

fn objects_in(folder: &Folder, objects: &mut Vec<(Hash, u64)>) {
    objects.push((folder.hash, folder.nodes.len() as u64 * ROW_BYTES));
    for node in &folder.nodes {
        match &node.folder {
            Some(folder) => objects_in(folder, objects),
            None if node.entry.has_content() => objects.push((node.entry.hash, node.entry.size)),
            None => {}
        }
    }
}

/// The bytes in use, and the number of checkpoints.
fn usage(connection: &Connection) -> rusqlite::Result<(u64, i64)> {
    let sql = "SELECT (page_count - freelist_count) * page_size
            + (SELECT coalesce(sum(size), 0) FROM objects WHERE bytes IS NULL),
            (SELECT count(*) FROM checkpoints)
        FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    connection.query_row(sql, [], |row| {
        Ok((row.get(0).map(i64::cast_unsigned)?, row.get(1)?))
    })
}

/// Newest first.
fn holders(connection: &Connection, workspace: &[u8]) -> rusqlite::Result<Vec<Holder>> {
    let sql = "SELECT id, NULL, time FROM checkpoints
        UNION ALL SELECT NULL, tree, time FROM heads WHERE workspace != ? ORDER BY time DESC";
    let holder = |row: &rusqlite::Row<'_>| match row.get(0)? {
        Some(id) => Ok(Holder::Checkpoint(id)),
        None => row.get(1).map(Holder::Head),
    };
    connection
        .prepare(sql)?
        .query_map([workspace], holder)?
        .collect()
}

fn delete(
    connection: &mut Connection,
    workspace: &[u8],
    dropped: &[Holder],
    needed: &HashSet<Hash>,
) -> rusqlite::Result<()> {
    let writing = history::write(connection)?;
    for holder in dropped {
        match holder {
            Holder::Checkpoint(id) => {
                writing.execute("DELETE FROM changes WHERE checkpoint = ?", [id])?;
                writing.execute("DELETE FROM checkpoints WHERE id = ?", [id])?;
            }
            Holder::Head(tree) => {
                let sql = "DELETE FROM heads WHERE tree = ? AND workspace != ?";
                writing.execute(sql, (tree, workspace))?;
            }
        }
    }
    let sql = "DELETE FROM notices WHERE rowid <= (SELECT max(rowid) FROM notices) - ?";
    writing.execute(sql, [MAX_ROWS])?;
    let stored: Vec<Hash> = writing
        .prepare("SELECT hash FROM objects")?
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for hash in stored.iter().filter(|hash| !needed.contains(*hash)) {
        writing
            .prepare_cached("DELETE FROM objects WHERE hash = ?")?
            .execute([hash])?;
    }
    writing.commit()
}
