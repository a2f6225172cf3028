//! `file_list`.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use tollgate_kernel::Cancel;
use tollgate_paths::Rules;
use tollgate_text::visible_line;

use crate::place::Place;

/// One name a line, in order. Past `max_bytes` bytes, the first names are kept and the rest
/// counted.
pub(crate) fn list(
    path: &Path,
    rules: &Rules,
    max_bytes: usize,
    cancel: &Cancel,
) -> io::Result<String> {
    let place = Place::find(path)?;
    if !place.metadata()?.is_dir() {
        return Err(io::Error::other(
            "it is not a folder; file_read shows a file",
        ));
    }
    let folder = place.open_folder()?;
    let mut lines = BTreeSet::new();
    let mut size = 0;
    let mut left_out = 0;
    for entry in folder.entries()? {
        cancel.check().map_err(io::Error::other)?;
        let entry = entry?;
        let name = entry.file_name();
        let kind = entry.file_type()?;
        if rules.forbids(&path.join(&name)) {
            continue;
        }
        let mark = if kind.is_dir() {
            "/".into()
        } else if kind.is_symlink() {
            let target = folder.read_link_contents(&name).unwrap_or_default();
            format!(" -> {}", target.display())
        } else {
            String::new()
        };
        let line = visible_line(&format!("{}{mark}", name.display())) + "\n";
        size += line.len();
        lines.insert(line);
        while size > max_bytes
            && let Some(last) = lines.pop_last()
        {
            size -= last.len();
            left_out += 1;
        }
    }
    let notice = match left_out {
        0 if lines.is_empty() => "[the folder is empty]".into(),
        0 => String::new(),
        _ => format!("[{left_out} more entries left out: over files.max_output_bytes]"),
    };
    Ok(lines.into_iter().chain([notice]).collect())
}
