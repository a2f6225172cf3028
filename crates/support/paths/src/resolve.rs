//! Follows a path as the operating system would, even where its end does not exist yet.

use std::path::{Component, Path, PathBuf};

use tollgate_kernel::Error;

use crate::{exists_directly, rules};

/// Linux's own limits.
const MAX_LINKS: usize = 40;
const MAX_BYTES: usize = 4096;

/// Where a path leads.
#[non_exhaustive]
pub struct Resolved {
    /// Absolute, with no link, `.` or `..` in it.
    pub path: PathBuf,
    /// Where each link that was followed lies.
    pub links: Vec<PathBuf>,
}

/// Resolves an absolute path. Without `follow_last`, a link at its end stands for itself.
pub fn resolve(path: &Path, follow_last: bool) -> Result<Resolved, Error> {
    let bytes = path.as_os_str().as_encoded_bytes();
    if bytes.len() > MAX_BYTES {
        return Err(rules::too_long(bytes.len(), MAX_BYTES).into());
    }
    if bytes.contains(&0) {
        return Err(rules::holds_nul(path).into());
    }
    let mut resolved = Resolved {
        path: PathBuf::new(),
        links: Vec::new(),
    };
    if exists_directly(path).is_some() {
        resolved.path = path.components().collect();
        return Ok(resolved);
    }
    resolved
        .walk(path, follow_last)
        .ok_or_else(|| rules::link_loop(path))?;
    Ok(resolved)
}

impl Resolved {
    /// Returns `None` for a loop of links.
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
                        if self.links.len() > MAX_LINKS {
                            return None;
                        }
                        self.path.pop();
                        self.walk(&target, true)?;
                    }
                }
            }
        }
        Some(())
    }
}
