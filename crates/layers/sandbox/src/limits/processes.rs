//! Reads a command's processes and their use of the machine from `/proc`. A system without it shows
//! none.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};

use super::machine::field;

/// In a process's flags: it was forked, and has run no program since.
const PF_FORKNOEXEC: u64 = 0x40;
const ANONYMOUS: [&str; 2] = ["RssAnon:", "VmSwap:"];
const PROPORTIONAL: [&str; 2] = ["Pss_Anon:", "SwapPss:"];

/// Every process's parent. Many kernels keep no list of children, so this is made from all of
/// `/proc`, in which only the new entries are read.
#[derive(Default)]
pub(super) struct Table {
    entries: HashMap<u32, Entry>,
    children: HashMap<u32, Vec<u32>>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// Of its folder. It tells a process from an earlier one with the same number.
    inode: u64,
    parent: u32,
}

/// The processes of one command, each after its parent.
#[derive(Default, Clone)]
pub(super) struct Tree {
    /// Those that start the program. They may share the runtime's memory, so they are neither
    /// counted nor changed.
    pub(super) supervisors: Vec<u32>,
    pub(super) members: Vec<u32>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) struct Usage {
    /// Resident or swapped, without the files that can be read again.
    pub(super) memory_bytes: u64,
    pub(super) threads: u64,
}

impl Table {
    pub(super) fn refresh(&mut self) {
        let mut entries = HashMap::with_capacity(self.entries.len());
        for found in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let name = found.file_name();
            let Some(pid) = name.to_str().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let inode = found.ino();
            let known = self.entries.get(&pid).filter(|known| known.inode == inode);
            let parent = known.map(|known| known.parent);
            if let Some(parent) = parent.or_else(|| Some(stat(pid)?.0)) {
                entries.insert(pid, Entry { inode, parent });
            }
        }
        // An orphan has been given a new parent.
        let is_orphan = |entry: &Entry| entry.parent != 0 && !entries.contains_key(&entry.parent);
        let orphans = entries.iter().filter(|(_, entry)| is_orphan(entry));
        for pid in Vec::from_iter(orphans.map(|(pid, _)| *pid)) {
            if let (Some(entry), Some((parent, _))) = (entries.get_mut(&pid), stat(pid)) {
                entry.parent = parent;
            }
        }
        self.children.clear();
        for (pid, entry) in &entries {
            self.children.entry(entry.parent).or_default().push(*pid);
        }
        self.entries = entries;
    }

    pub(super) fn tree(&self, roots: &[u32]) -> Tree {
        let mut tree = Tree::default();
        let mut pending: Vec<_> = roots.iter().map(|root| (*root, true)).collect();
        // Parents were read at different times, so they could form a loop.
        for _ in 0..self.entries.len() {
            let Some((pid, may_supervise)) = pending.pop() else {
                break;
            };
            let supervises = may_supervise && !has_run_program(pid);
            if supervises {
                tree.supervisors.push(pid);
            } else {
                tree.members.push(pid);
            }
            let children = self.children.get(&pid).into_iter().flatten();
            pending.extend(children.map(|child| (*child, supervises)));
        }
        tree
    }
}

impl Tree {
    /// A quick upper bound: a page that a fork shares with its parent counts for both.
    pub(super) fn usage(&self) -> Usage {
        let mut usage = Usage::default();
        for pid in &self.members {
            let Some((status, _)) = status(*pid) else {
                continue;
            };
            usage.threads += field(&status, "Threads:").unwrap_or(1);
            usage.memory_bytes += bytes(&status, &ANONYMOUS) + bytes(&status, &["RssShmem:"]);
        }
        usage
    }

    /// Counts each page once, which takes a walk of the page tables. `in_files` are the bytes in
    /// memory-backed files, some of which may be mapped as well.
    pub(super) fn exact_memory(&self, in_files: u64) -> u64 {
        let (mut own, mut shared) = (0, 0);
        for pid in &self.members {
            let Some((status, folder)) = status(*pid) else {
                continue;
            };
            let rollup = read(&format!("{folder}/smaps_rollup"));
            let rollup = rollup.filter(|text| text.contains("Pss_Anon:"));
            let (anonymous, mapped) = match rollup {
                Some(text) => (bytes(&text, &PROPORTIONAL), bytes(&text, &["Pss_Shmem:"])),
                None => (bytes(&status, &ANONYMOUS), bytes(&status, &["RssShmem:"])),
            };
            own += anonymous;
            shared += mapped;
        }
        own + shared.max(in_files)
    }

    /// The bytes in the sandbox's own /tmp and /dev/shm, where those are kept in memory.
    pub(super) fn bytes_in_private_tmpfs(&self) -> u64 {
        let Some(pid) = self.members.last() else {
            return 0;
        };
        let mut devices = Vec::new();
        let mut bytes = 0;
        for folder in ["/tmp", "/dev/shm"] {
            let theirs = format!("/proc/{pid}/root{folder}");
            let device = |path: &str| fs::metadata(path).ok().map(|found| found.dev());
            devices.push(device(folder));
            if !devices.contains(&device(&theirs)) {
                devices.push(device(&theirs));
                bytes += tmpfs_bytes(&theirs).unwrap_or(0);
            }
        }
        bytes
    }

    /// The bytes given to `write` and its like, and those of pages that were made dirty, by these
    /// processes and all that they have waited for.
    pub(super) fn written(&self) -> Option<Written> {
        let mut written = None;
        for pid in self.supervisors.iter().chain(&self.members) {
            let text = match fs::read_to_string(format!("/proc/{pid}/io")) {
                Ok(text) => text,
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return None,
                Err(_) => continue,
            };
            let sum: &mut Written = written.get_or_insert_default();
            sum.by_calls += field(&text, "wchar:")?;
            sum.to_disk += field(&text, "write_bytes:")?;
        }
        written
    }
}

/// Two counts of what has been written. Neither sees all of it.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Written {
    /// To files, pipes and terminals alike.
    pub(crate) by_calls: u64,
    pub(crate) to_disk: u64,
}

/// Has the kernel kill this process first if the machine runs out of memory.
pub(super) fn prefer_as_victim(pid: u32) {
    // It may have ended, and the limits hold without this.
    _ = fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
}

/// Whether a process below a container's supervisor lies outside the container.
pub(super) fn is_engines(pid: u32) -> bool {
    let namespace = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/pid")).ok();
    namespace(&pid.to_string()) == namespace("self")
}

/// How many processes the kernel has killed for memory since it started.
pub(super) fn oom_kills() -> Option<u64> {
    field(&read("/proc/vmstat")?, "oom_kill ")
}

/// A process's parent and flags.
pub(super) fn stat(pid: u32) -> Option<(u32, u64)> {
    let text = read(&format!("/proc/{pid}/stat"))?;
    // The name comes before these, in brackets, and may hold anything.
    let mut fields = text.rsplit_once(')')?.1.split_whitespace();
    Some((fields.nth(1)?.parse().ok()?, fields.nth(4)?.parse().ok()?))
}

fn has_run_program(pid: u32) -> bool {
    stat(pid).is_some_and(|(_, flags)| flags & PF_FORKNOEXEC == 0)
}

/// A process's status, and the folder that has it. Once its first thread has ended, only the other
/// threads show its memory.
fn status(pid: u32) -> Option<(String, String)> {
    let with_status = |folder: String| Some((read(&format!("{folder}/status"))?, folder));
    let first = with_status(format!("/proc/{pid}"))?;
    if first.0.contains("\nVmSize:") || field(&first.0, "Threads:") == Some(1) {
        return Some(first);
    }
    let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    let mut others = threads.filter_map(|thread| with_status(thread.path().to_str()?.into()));
    let alive = others.find(|(status, _)| status.contains("\nVmSize:"));
    alive.or(Some(first))
}

/// A process chooses its own name, which need not be UTF-8.
fn read(file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

fn bytes(text: &str, names: &[&str]) -> u64 {
    let kib: u64 = names.iter().filter_map(|name| field(text, name)).sum();
    kib.saturating_mul(1024)
}

fn tmpfs_bytes(folder: &str) -> Option<u64> {
    const TMPFS_MAGIC: u32 = 0x0102_1994;
    if u32::try_from(rustix::fs::statfs(folder).ok()?.f_type) != Ok(TMPFS_MAGIC) {
        return None;
    }
    let disk = rustix::fs::statvfs(folder).ok()?;
    let used = disk.f_blocks.saturating_sub(disk.f_bfree);
    Some(used.saturating_mul(disk.f_frsize))
}
