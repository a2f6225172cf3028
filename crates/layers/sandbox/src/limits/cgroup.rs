//! Gives a command a cgroup of its own, where the runtime's has been delegated to it.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

use super::machine::field;
use super::{Breach, Budget, processes};

const MOUNT: &str = "sys/fs/cgroup";
/// A cgroup that shares out memory may hold no process itself, so the runtime moves here.
const RUNTIME: &str = "tollgate";
const CONTROLLERS: [&str; 2] = ["memory", "pids"];

/// The runtime's cgroup, made ready for one below it for each command.
pub(super) struct Parent {
    folder: PathBuf,
}

/// One command's cgroup. It is removed when this is dropped.
pub(super) struct Group {
    folder: PathBuf,
}

impl Parent {
    /// Fails if another program's processes are in it, since those must not be moved.
    pub(super) fn take(folder: PathBuf) -> io::Result<Self> {
        let held = fs::read_to_string(folder.join("cgroup.procs"))?;
        let held: Vec<u32> = held.lines().filter_map(|pid| pid.parse().ok()).collect();
        if !held.iter().all(|pid| is_ours(*pid)) {
            return Err(io::ErrorKind::ResourceBusy.into());
        }
        let runtime = folder.join(RUNTIME);
        fs::create_dir_all(&runtime)?;
        for pid in held {
            // It may have ended. If it stays, the next step fails.
            _ = write(&runtime, "cgroup.procs", pid);
        }
        // Raspberry Pi OS starts without the memory controller, and pids alone is worth having.
        let enabled =
            CONTROLLERS.map(|name| write(&folder, "cgroup.subtree_control", format!("+{name}")));
        enabled.into_iter().reduce(Result::or).transpose()?;
        for left in folder.read_dir()?.flatten() {
            if left.file_name().to_string_lossy().starts_with("command-") {
                // Only one that a killed runtime has left is empty.
                _ = fs::remove_dir(left.path());
            }
        }
        Ok(Self { folder })
    }

    /// A cgroup for the command whose first process is `root`.
    pub(super) fn group(&self, root: u32, budget: &Budget) -> io::Result<Group> {
        let folder = self.folder.join(format!("command-{root}"));
        fs::create_dir_all(&folder)?;
        let settings = [
            ("memory.max", budget.memory_bytes),
            // Or a command at its limit would go on into swap, and wear out an SD card.
            ("memory.swap.max", 0),
            ("memory.oom.group", 1),
            ("pids.max", budget.processes),
        ];
        for (name, value) in settings {
            // The monitor measures whatever this kernel cannot limit.
            _ = write(&folder, name, value);
        }
        Ok(Group { folder })
    }
}

impl Group {
    /// Its later children follow it.
    pub(super) fn add(&self, pid: u32) {
        // It may have ended, and the monitor measures it either way.
        _ = write(&self.folder, "cgroup.procs", pid);
    }

    /// The limit that the kernel has had to enforce.
    pub(super) fn breach(&self, budget: &Budget) -> Option<Breach> {
        let has_counted = |file: &str, event: &str| {
            let events = fs::read_to_string(self.folder.join(file)).unwrap_or_default();
            field(&events, event).is_some_and(|count| count > 0)
        };
        if has_counted("memory.events", "oom ") {
            return Some(Breach::Memory(budget.memory_bytes));
        }
        has_counted("pids.events", "max ").then_some(Breach::Processes(budget.processes))
    }

    /// Kills all that is in it in one step, which Linux can from 5.14.
    pub(super) fn kill(&self) {
        _ = write(&self.folder, "cgroup.kill", 1);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = fs::remove_dir(&self.folder);
    }
}

/// The runtime's cgroup, if whoever made it has handed it over.
pub(super) fn delegated() -> Option<PathBuf> {
    let own = fs::read_to_string("/proc/self/cgroup").ok()?;
    let name = own.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let mut folder = Path::new("/").join(MOUNT).join(name);
    if folder.ends_with(RUNTIME) && !is_marked(&folder) {
        folder.pop();
    }
    let controllers = fs::read_to_string(folder.join("cgroup.controllers")).ok()?;
    let mut offered = controllers.split_whitespace();
    let is_useful = offered.any(|name| CONTROLLERS.contains(&name));
    let control = folder.join("cgroup.subtree_control");
    let is_writable = rustix::fs::access(control, Access::WRITE_OK).is_ok();
    (is_useful && is_writable && is_handed_over(&folder)).then_some(folder)
}

/// The runtime's cgroup for `controller` and those above it, in either version. `own` is the text
/// of `/proc/self/cgroup`.
pub(super) fn enclosing(top: &Path, own: &str, controller: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in own.lines() {
        let mut parts = line.splitn(3, ':').skip(1);
        if let (Some(controllers), Some(name)) = (parts.next(), parts.next())
            && (controllers.is_empty() || controllers.split(',').any(|it| it == controller))
        {
            let mount = top.join(MOUNT).join(controllers);
            let names = Path::new(name.trim_start_matches('/')).ancestors();
            folders.extend(names.map(|name| mount.join(name)));
        }
    }
    folders
}

/// Being able to write to it is not enough: root can write to any, and systemd manages its own.
fn is_handed_over(folder: &Path) -> bool {
    let owner = |folder: &Path| folder.metadata().ok().map(|found| found.uid());
    let was_given = owner(folder) != folder.parent().and_then(owner);
    // The real top has no type, so this is the top of a container's namespace.
    let is_containers = folder.ends_with(MOUNT) && folder.join("cgroup.type").exists();
    is_marked(folder) || was_given || is_containers
}

/// Whether systemd says that it is delegated.
fn is_marked(folder: &Path) -> bool {
    ["user.delegate", "trusted.delegate"].iter().any(|name| {
        let mut value = [0];
        rustix::fs::getxattr(folder, *name, &mut value).is_ok() && value == *b"1"
    })
}

/// Whether a process is the runtime or one below it, or has ended.
fn is_ours(pid: u32) -> bool {
    let parent = |pid: &u32| Some(processes::stat(*pid)?.0);
    let mut line = std::iter::successors(Some(pid), parent).take(256);
    line.any(|pid| pid == std::process::id()) || (pid != 0 && parent(&pid).is_none())
}

/// Each write to a cgroup's file is one request.
fn write(folder: &Path, name: &str, value: impl std::fmt::Display) -> io::Result<()> {
    let mut file = fs::File::options().append(true).open(folder.join(name))?;
    file.write_all(format!("{value}\n").as_bytes())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use super::*;

    const BUDGET: Budget = Budget {
        memory_bytes: 4096,
        processes: 7,
        total_memory_bytes: 4096,
        total_processes: 7,
    };

    /// Plain files stand in for those that the kernel would make.
    fn lay_out(folder: &Path, files: &[(&str, &str)]) {
        fs::create_dir_all(folder).unwrap();
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
        }
    }

    #[test]
    fn the_runtime_moves_aside_and_each_command_gets_its_limits() {
        let top = tempfile::tempdir().unwrap();
        let read = |name: &str| fs::read_to_string(top.path().join(name)).unwrap();
        let own = format!("{}\n", std::process::id());
        let files = [("cgroup.procs", &*own), ("cgroup.subtree_control", "")];
        lay_out(top.path(), &files);
        lay_out(&top.path().join(RUNTIME), &[("cgroup.procs", "")]);
        lay_out(&top.path().join("command-1"), &[]);
        let parent = Parent::take(top.path().into()).unwrap();
        assert_eq!(read("tollgate/cgroup.procs"), own);
        assert_eq!(read("cgroup.subtree_control"), "+memory\n+pids\n");
        assert!(!top.path().join("command-1").exists());

        let command = top.path().join("command-9");
        lay_out(&command, &[("memory.max", ""), ("pids.max", "")]);
        let group = parent.group(9, &BUDGET).unwrap();
        assert_eq!(read("command-9/memory.max"), "4096\n");
        assert_eq!(read("command-9/pids.max"), "7\n");
        // Reaching memory.max only drops cached pages.
        lay_out(&command, &[("memory.events", "max 5\noom 0\noom_kill 0\n")]);
        assert_eq!(group.breach(&BUDGET), None);
        lay_out(&command, &[("pids.events", "max 1\n")]);
        assert_eq!(group.breach(&BUDGET), Some(Breach::Processes(7)));
        lay_out(&command, &[("memory.events", "max 5\noom 1\noom_kill 1\n")]);
        assert_eq!(group.breach(&BUDGET), Some(Breach::Memory(4096)));
    }

    #[test]
    fn a_cgroup_that_holds_another_program_is_left_alone() {
        let top = tempfile::tempdir().unwrap();
        let parent = std::os::unix::process::parent_id();
        lay_out(top.path(), &[("cgroup.procs", &format!("{parent}\n"))]);
        assert!(Parent::take(top.path().into()).is_err());
        assert!(!top.path().join(RUNTIME).exists());
    }
}
