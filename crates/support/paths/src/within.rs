//! Says whether one path lies in another. The rules ask that hundreds of times for each call.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The same as [`Path::starts_with`], but most answers of no need no parsing.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let [path_bytes, folder_bytes] = [path, folder].map(|it| it.as_os_str().as_bytes());
    let first_difference = path_bytes.iter().zip(folder_bytes).find(|(a, b)| a != b);
    // Only slashes and dots can spell one path in two ways.
    let names_differ =
        first_difference.is_some_and(|pair| !matches!(pair, (b'/' | b'.', _) | (_, b'/' | b'.')));
    !names_differ && path.starts_with(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_standard_library_on_every_short_path() {
        let mut paths = vec![String::new()];
        for _ in 0..5 {
            let longer = paths
                .iter()
                .flat_map(|path| ["/", ".", "a", "b"].map(|end| path.clone() + end));
            paths = longer.chain([String::new()]).collect();
        }
        for path in paths.iter().map(Path::new) {
            for folder in paths.iter().map(Path::new) {
                assert_eq!(
                    is_within(path, folder),
                    path.starts_with(folder),
                    "{path:?} {folder:?}"
                );
            }
        }
    }
}
