//! A view, as a container's mounts.
//!
//! Only bind mounts are used. Podman fills a tmpfs with a copy of what it covers, so that would
//! hide nothing.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::policy::top_in_tmp;
use crate::policy::view::{Access, View};
use crate::secrecy::Substitute;

/// The engine makes these for each container.
const ENGINES_OWN: [&str; 3] = ["/proc", "/sys", "/dev"];
/// A command can write in these, and nothing of that reaches this machine's own.
const PRIVATE: [&str; 3] = ["/tmp", "/var/tmp", "/run"];

pub(super) struct Mounts<'a> {
    /// Holds the files and folders that are made to be mounted.
    store: &'a Path,
    made: usize,
    /// By their place in the container. A folder comes before what lies in it.
    mounts: BTreeMap<PathBuf, Mount>,
}

struct Mount {
    source: PathBuf,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    Write,
    /// A read-only folder of ours, which holds only links and mount points.
    Frame,
}

impl<'a> Mounts<'a> {
    pub(super) fn new(store: &'a Path) -> Self {
        Self {
            store,
            made: 0,
            mounts: BTreeMap::new(),
        }
    }

    /// Puts an empty, read-only folder at `target`, and returns where it is on this machine.
    pub(super) fn frame(&mut self, target: &Path) -> io::Result<PathBuf> {
        let source = self.new_name();
        fs::create_dir(&source)?;
        self.insert(&source, target, Kind::Frame);
        Ok(source)
    }

    pub(super) fn bind(&mut self, source: &Path, target: &Path, access: Access) {
        let kind = match access {
            Access::Write => Kind::Write,
            _ => Kind::Read,
        };
        self.insert(source, target, kind);
    }

    pub(super) fn add_view(&mut self, host: &Host, view: &View) -> io::Result<()> {
        for (path, access) in view.entries() {
            let is_engines = ENGINES_OWN.iter().any(|own| path.starts_with(own));
            if is_engines && !path.starts_with("/dev/shm") {
                continue;
            }
            let is_shown = |top: &Path| view.tops_in_tmp().any(|shown| shown == top);
            if !top_in_tmp(path).is_none_or(is_shown) && view.leaves_tmp_free() {
                continue;
            }
            let Ok(found) = path.symlink_metadata() else {
                continue;
            };
            if access == Access::Hidden && found.is_symlink() {
                continue;
            }
            // The engine would follow a link that a command has put on the way.
            if path.canonicalize()? != path {
                return Err(io::Error::other(format!("{path:?} has become a link")));
            }
            match access {
                Access::Hidden if found.is_dir() => self.hide_folder(host, view, path)?,
                Access::Hidden => self.put_file(path, &[], 0)?,
                _ => {
                    self.seal_around(view, path)?;
                    self.bind(path, path, access);
                }
            }
        }
        Ok(())
    }

    pub(super) fn cover(&mut self, substitutes: &[Substitute]) -> io::Result<()> {
        for file in substitutes {
            let mode = file.path.metadata()?.permissions().mode();
            self.put_file(&file.path, &file.content, mode & 0o777)?;
        }
        Ok(())
    }

    /// Makes the mount points and links that lie in frames, and returns the engine's options.
    pub(super) fn finish(self, view: &View) -> io::Result<Vec<String>> {
        let mut options = Vec::new();
        for (target, mount) in self.mounts.iter().filter(|(target, _)| *target != "/") {
            self.make_mount_point(target, mount)?;
            options.push(option(&mount.source, target, mount.kind == Kind::Write)?);
        }
        // Links come last, so that nothing is made through one.
        for (link, target) in &view.links {
            if let Some((place, Kind::Frame)) = self.place_of(link)
                && !ENGINES_OWN.iter().any(|own| link.starts_with(own))
                && !link
                    .ancestors()
                    .skip(1)
                    .any(|at| view.links.contains_key(at))
            {
                fs::create_dir_all(place.with_file_name(""))?;
                if place.symlink_metadata().is_err() {
                    symlink(target, place)?;
                }
            }
        }
        Ok(options)
    }

    fn hide_folder(&mut self, host: &Host, view: &View, path: &Path) -> io::Result<()> {
        self.seal_around(view, path)?;
        let source = self.frame(path)?;
        // Git would take a file that is missing for deleted, but passes over one that is refused.
        let is_inside = |(inner, _): (&Path, Access)| inner != path && inner.starts_with(path);
        if crate::git::may_track(host, path) && !view.entries().any(is_inside) {
            fs::set_permissions(source, Permissions::from_mode(0o444))?;
        }
        Ok(())
    }

    /// Or a write beside a workspace that lies in a private folder would seem to succeed.
    fn seal_around(&mut self, view: &View, path: &Path) -> io::Result<()> {
        let is_private = |folder: &Path| PRIVATE.map(Path::new).contains(&folder);
        let mut above = path.ancestors().skip(1);
        let around = above.find(|above| above.parent().is_some_and(is_private));
        match around.filter(|around| view.access(around) == Access::Hidden) {
            Some(around) if !self.mounts.contains_key(around) => self.frame(around).map(drop),
            _ => Ok(()),
        }
    }

    fn put_file(&mut self, target: &Path, content: &[u8], mode: u32) -> io::Result<()> {
        let source = self.new_name();
        fs::write(&source, content)?;
        fs::set_permissions(&source, Permissions::from_mode(mode))?;
        self.insert(&source, target, Kind::Read);
        Ok(())
    }

    /// The engine cannot make one in a frame, which is read-only.
    fn make_mount_point(&self, target: &Path, mount: &Mount) -> io::Result<()> {
        let Some((place, Kind::Frame)) = self.place_of(target) else {
            return Ok(());
        };
        if mount.source.is_dir() {
            return fs::create_dir_all(place);
        }
        fs::create_dir_all(place.with_file_name(""))?;
        fs::write(place, "")
    }

    /// Where a path of the container lies on this machine, by the nearest mount above it.
    fn place_of(&self, target: &Path) -> Option<(PathBuf, Kind)> {
        target.ancestors().skip(1).find_map(|above| {
            let mount = self.mounts.get(above)?;
            let rest = target.strip_prefix(above).ok()?;
            Some((mount.source.join(rest), mount.kind))
        })
    }

    fn insert(&mut self, source: &Path, target: &Path, kind: Kind) {
        let source = source.into();
        self.mounts.insert(target.into(), Mount { source, kind });
    }

    fn new_name(&mut self) -> PathBuf {
        self.made += 1;
        self.store.join(self.made.to_string())
    }
}

/// Both engines read the value as a row of CSV, where quotes make any character plain data.
fn option(source: &Path, target: &Path, is_writable: bool) -> io::Result<String> {
    let field = |key: &str, path: &Path| {
        // Their reader turns CR LF into LF even there, and would then name another file.
        match path.to_str().filter(|text| !text.contains("\r\n")) {
            Some(text) => Ok(format!("\"{key}={}\"", text.replace('"', "\"\""))),
            None => Err(io::Error::other(format!(
                "{path:?} cannot be named to a container's engine; rename it"
            ))),
        }
    };
    let (source, target) = (field("source", source)?, field("target", target)?);
    let access = if is_writable { "" } else { ",readonly" };
    Ok(format!("--mount=type=bind,{source},{target}{access}"))
}

#[cfg(test)]
mod tests {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_path_stays_one_field_or_is_refused() {
        let plain = Path::new("/b");
        assert_eq!(
            option(Path::new("/a\",readonly=false:\n"), plain, false).unwrap(),
            "--mount=type=bind,\"source=/a\"\",readonly=false:\n\",\"target=/b\",readonly"
        );
        for name in [b"/a\r\nb".as_slice(), b"/\xff"] {
            assert!(option(plain, Path::new(OsStr::from_bytes(name)), true).is_err());
        }
    }
}
