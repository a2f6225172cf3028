//! Follows a path as the operating system would, even where its end does not exist yet.

use std::path::{Component, Path, PathBuf};

use tollgate_kernel::Error;

/// Linux's own limits.
const MOST_LINKS: usize = 40;
const MOST_BYTES: usize = 4096;

/// Where a path leads.
pub(crate) struct Resolved {
    /// Absolute, with no link, `.` or `..` in it.
    pub(crate) path: PathBuf,
    /// Where each link that was followed lies.
    pub(crate) links: Vec<PathBuf>,
}

/// Resolves an absolute path. Without `follow_last`, a link at its end stands for itself.
pub(crate) fn resolve(path: &Path, follow_last: bool) -> Result<Resolved, Error> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.len() > MOST_BYTES {
        return Err(Error::new(format!(
            "a path may have {MOST_BYTES} bytes, and this one has {}",
            bytes.len()
        )));
    }
    if bytes.contains(&0) {
        return Err(Error::new(format!(
            "the path {path:?} holds a NUL character"
        )));
    }
    let mut resolved = Resolved {
        path: PathBuf::new(),
        links: Vec::new(),
    };
    resolved
        .walk(path, follow_last)
        .ok_or_else(|| Error::new(format!("{path:?} leads through a loop of links")))?;
    Ok(resolved)
}

impl Resolved {
    fn walk(&mut self, path: &Path, follow_last: bool) -> Option<()> {
        let mut components = path.components().peekable();
        while let Some(component) = components.next() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = self.path.pop(),
                Component::Prefix(_) | Component::RootDir => self.path.push(component),
                Component::Normal(name) => {
                    self.path.push(name);
                    // What cannot be read as a link here cannot be followed as one later.
                    if (follow_last || components.peek().is_some())
                        && let Ok(target) = self.path.read_link()
                    {
                        self.links.push(self.path.clone());
                        (self.links.len() <= MOST_LINKS).then_some(())?;
                        self.path.pop();
                        self.walk(&target, true)?;
                    }
                }
            }
        }
        Some(())
    }
}
