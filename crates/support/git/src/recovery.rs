//! Reverts a command's changes from its record, also when its runtime was killed.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::disk::Disk;
use crate::report::Report;
use crate::review::review;
use crate::scope::Scope;
use crate::search::Search;
use crate::store::{self, Entry, Record, Store};

/// Reviews the commands whose runtime was killed, and forgets them.
pub(crate) fn recover(store: &Store) -> io::Result<()> {
    for entry in review_abandoned(store)? {
        store.remove(&entry)?;
    }
    Ok(())
}

/// Reviews the commands whose runtime was killed, and returns their entries, which stay for another
/// review.
pub(crate) fn review_abandoned(store: &Store) -> io::Result<Vec<PathBuf>> {
    let mut entries = store.entries()?;
    let mut reviewed = Vec::new();
    for index in 0..entries.len() {
        let mut entry = entries.remove(index);
        if entry.is_abandoned && !is_unreachable(&entry.record.scope) {
            let search = Search::new(&entry.record.scope);
            if let Some(summary) = revert(&mut entry.record, &entries, &search, store.folder()) {
                store.add_unreported(&entry.record.scope, &summary)?;
            }
            store.save(&entry.path, &entry.record)?;
            share(store, &entry.record, &mut entries)?;
            reviewed.push(entry.path.clone());
        }
        entries.insert(index, entry);
    }
    Ok(reviewed)
}

/// Reverts what was approved neither for this command nor for one of the `others`, and renews the
/// snapshot.
pub(crate) fn revert(
    record: &mut Record,
    others: &[Entry],
    search: &Search,
    store_folder: &Path,
) -> Option<String> {
    let mut approvals = record.approvals.clone();
    for other in others {
        if other.record.scope.overlaps(&record.scope) {
            approvals.extend(other.record.approvals.clone());
        }
    }
    let mut report = Report::new(record.scope.root(), &store::backups_folder(store_folder));
    record.snapshot = review(
        &Disk::new(&record.scope),
        search,
        &record.snapshot,
        &approvals,
        &mut report,
    );
    report.summary()
}

/// Tells the `others` what a review let stay, so that they do not revert it later.
pub(crate) fn share(store: &Store, reviewed: &Record, others: &mut [Entry]) -> io::Result<()> {
    for Entry { path, record, .. } in others {
        if !record.scope.overlaps(&reviewed.scope) {
            continue;
        }
        record
            .snapshot
            .copy_overlap(&reviewed.snapshot, [&record.scope, &reviewed.scope]);
        store.save(path, record)?;
    }
    Ok(())
}

/// Under Landlock, a command can change the modes of the folders above the workspace. Its record
/// then stays.
pub(crate) fn is_unreachable(scope: &Scope) -> bool {
    scope
        .root()
        .symlink_metadata()
        .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
}
