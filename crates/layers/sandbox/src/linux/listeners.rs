//! The Unix sockets that a command could reach in namespaces, where even a read-only mount lets
//! it connect.

use std::collections::BTreeSet;
use std::path::Path;

use crate::policy::view::{Access, View};

/// How the kernel's table writes the type of a datagram socket.
const DATAGRAM: &str = "0002";

pub(super) struct Listeners {
    pub(super) any: bool,
    pub(super) datagram: bool,
}

/// Whether any socket is in reach, and whether a datagram socket is.
pub(crate) fn listeners_in_reach(view: &View, online: bool) -> (bool, bool) {
    let Listeners { any, datagram } = Listeners::in_reach(view, online);
    (any, datagram)
}

impl Listeners {
    /// A command that is `online` shares the host's abstract sockets.
    pub(super) fn in_reach(view: &View, online: bool) -> Self {
        let Ok(table) = std::fs::read("/proc/net/unix") else {
            return Self {
                any: true,
                datagram: true,
            };
        };
        let table = String::from_utf8_lossy(&table);
        let named = table
            .lines()
            .skip(1)
            .filter_map(|row| Some((from_column(row, 7)?, from_column(row, 4)?)));
        let mut sockets: BTreeSet<(&str, bool)> = named
            .map(|(name, kind)| (name, kind.starts_with(DATAGRAM)))
            .collect();
        sockets.retain(|(name, _)| {
            if name.starts_with('@') {
                online
            } else {
                may_show(view, Path::new(name))
            }
        });
        Self {
            any: !sockets.is_empty(),
            datagram: sockets.iter().any(|&(_, datagram)| datagram),
        }
    }
}

/// The rest of a row, since its last column is a name that may hold spaces.
fn from_column(row: &str, column: usize) -> Option<&str> {
    (0..column).try_fold(row, |rest, _| Some(rest.trim_start().split_once(' ')?.1))
}

/// Nothing says where a relative name was bound, so it may be anywhere.
fn may_show(view: &View, file: &Path) -> bool {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    let resolved = folder
        .zip(file.file_name())
        .map(|(folder, name)| folder.join(name));
    file.is_relative() || resolved.is_some_and(|resolved| view.access(&resolved) != Access::Hidden)
}
