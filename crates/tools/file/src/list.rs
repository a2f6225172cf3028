//! `file_list`.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use tollgate_kernel::Cancel;
use tollgate_paths::Rules;
use tollgate_text::visible_line;

use crate::place::Place;
use crate::request;
use crate::walk::{Walk, shown_name};

/// One name a line, in order. Past `max_bytes` bytes, the first names are kept and the rest
/// counted.
pub(crate) fn list(
    path: &Path,
    args: &request::List,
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
    if let Some(glob) = args.glob.as_deref().filter(|glob| !glob.is_empty()) {
        return find(
            Walk::new(path, Some(glob), rules, cancel)?,
            rules,
            max_bytes,
            cancel,
        );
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

/// The files of a walk, one path a line, up to `max_bytes` bytes.
fn find(walk: Walk<'_>, rules: &Rules, max_bytes: usize, cancel: &Cancel) -> io::Result<String> {
    let mut text = String::new();
    for found in walk {
        let line = match found {
            Ok(file) => shown_name(&file.path, rules.root()),
            Err((path, error)) => format!(
                "[{} was not searched: {error}]",
                shown_name(&path, rules.root())
            ),
        };
        if text.len() + line.len() >= max_bytes {
            text.push_str(
                "[more files left out: over files.max_output_bytes; narrow the glob or the path]",
            );
            break;
        }
        text.push_str(&line);
        text.push('\n');
    }
    cancel.check().map_err(io::Error::other)?;
    if text.is_empty() {
        text.push_str("[no file matches; links and what .gitignore names are not listed]");
    }
    Ok(text)
}
