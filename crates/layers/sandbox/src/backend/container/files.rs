//! The files that one container gets.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tollgate_kernel::Error;
use tollgate_process::Environment;

use super::Root;
use super::mounts::Mounts;
use crate::host::{Host, Mode};
use crate::os::Pins;
use crate::policy::view::{Access, View};
use crate::policy::{Policy, TMP, repository, top_in_tmp};
use crate::space::{Showing, Space, Stub, Stubs, Temporary, stubs_in_tmp};

const GIT_FOLDER: &str = "/run/tollgate";
/// The temporary folder, where the machine's own `/tmp` is granted.
const OTHER_TMP: &str = "/run/tollgate/tmp";

pub(super) struct Files {
    pub(super) view: View,
    pub(super) options: Vec<String>,
    /// The last words before the command's own.
    pub(super) root: Vec<OsString>,
    pub(super) environment: Environment,
    /// They must last as long as the container.
    pub(super) kept: (Temporary, Pins),
}

impl Files {
    /// What has to be made goes in `store`.
    pub(super) fn prepare(
        host: &Host,
        policy: &Policy,
        space: &Space,
        root: &Root,
        argv: &[OsString],
        store: &Path,
    ) -> Result<Self, Error> {
        let mut view = view(host, policy, root)?;
        let pins = match policy.mode {
            Mode::Writer => Pins::place(&mut view)?,
            _ => Pins::default(),
        };
        protect_inner_mounts(&mut view);

        let mut mounts = Mounts::new(store);
        let inside = Path::new(if view.leaves_tmp_free() {
            TMP
        } else {
            OTHER_TMP
        });
        let temporary = temporary(policy.mode, space, argv, &mut view)?;
        mounts.bind(temporary.path(), inside, Access::Write);

        let mount = || -> io::Result<_> {
            let root = match root {
                Root::Image(image) => vec![image.into()],
                Root::Folder(folder) => vec!["--rootfs".into(), folder.into()],
                Root::Machine => vec!["--rootfs".into(), mounts.frame(Path::new("/"))?.into()],
            };
            let git_folder = mounts.frame(Path::new(GIT_FOLDER))?;
            for (name, text) in policy.profile.git.files_in(Path::new(GIT_FOLDER)) {
                std::fs::write(git_folder.join(name), text)?;
            }
            mounts.add_view(host, &view)?;
            mounts.cover(&policy.substitutes)?;
            Ok((root, mounts.finish(&view)?))
        };
        let (root, options) = mount()
            .map_err(|error| Error::new(format!("cannot prepare the container: {error}")))?;
        Ok(Self {
            view,
            options,
            root,
            environment: policy.environment_in(inside, Path::new(GIT_FOLDER)),
            kept: (temporary, pins),
        })
    }
}

fn view(host: &Host, policy: &Policy, root: &Root) -> Result<View, Error> {
    let mut view = policy.view();
    if view.access(Path::new("/")) != Access::Hidden {
        return Err(Error::new(
            "a container cannot be shown the whole machine; leave workspace.workspace_only on, \
             and name the folders in sandbox.read_paths",
        ));
    }
    if !matches!(root, Root::Machine) {
        view = without_system(host, policy, &view);
    }
    repository::keep_linked_work_trees(host, &mut view);
    Ok(view)
}

/// A reader finds the writers' entries through links. An engine mounts by path, and would follow a
/// link that a running job had put in the place of one.
fn temporary(
    mode: Mode,
    space: &Space,
    argv: &[OsString],
    view: &mut View,
) -> Result<Temporary, Error> {
    let mut stubs = Stubs::new();
    if view.leaves_tmp_free() {
        stubs = stubs_in_tmp(view);
        let way = top_in_tmp(space.base()).and_then(Path::file_name);
        let way = way.filter(|_| mode == Mode::Reader);
        stubs.extend(way.map(|name| (name.to_owned(), Stub::Folder)));
    }
    let temporary = space.temporary(mode, argv, Showing::LinksAndStubs(&stubs))?;
    if let Some(writers) = temporary.linked() {
        view.set(writers, Access::Read);
    }
    Ok(temporary)
}

/// The workspace and what was granted by name. The rest would cover the image's own programs.
fn without_system(host: &Host, policy: &Policy, whole: &View) -> View {
    let granted = host.grants.iter();
    let granted = granted.map(|grant| (grant.named.as_path(), grant.resolved.as_path()));
    let mut view = View::default();
    for (named, resolved) in granted.chain([(host.rules.root(), host.rules.root())]) {
        view.show(named, resolved, whole.access(resolved));
    }
    for (path, access) in whole.entries() {
        let is_extra = policy.profile.granted.access(path) < access;
        if is_extra || view.access(path) != Access::Hidden {
            view.set(path, access);
        }
    }
    view
}

/// An engine makes only the top of a mount read-only, so each mount inside gets its own entry.
fn protect_inner_mounts(view: &mut View) {
    let table = std::fs::read("/proc/self/mounts").unwrap_or_default();
    for row in String::from_utf8_lossy(&table).lines() {
        let Some(point) = row.split(' ').nth(1).map(unescape) else {
            continue;
        };
        if view.access(&point) == Access::Read {
            view.set(&point, Access::Read);
        }
    }
}

/// The kernel's table writes these four characters in octal.
fn unescape(field: &str) -> PathBuf {
    let text = field.replace("\\040", " ").replace("\\011", "\t");
    text.replace("\\012", "\n").replace("\\134", "\\").into()
}
