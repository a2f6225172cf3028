//! What the machine has, and the default limits that follow from it.

use std::fs;
use std::path::Path;

use rustix::process::{Resource, getrlimit};

use super::cgroup;

const MIB: u64 = 1 << 20;
const GIB: u64 = 1 << 30;
/// For a system that does not say how much it has.
const ASSUMED_MEMORY_BYTES: u64 = 8 * GIB;

/// What the runtime itself may use: the machine's, or less under a cgroup or a ulimit.
pub(super) struct Machine {
    memory_bytes: u64,
    processes: u64,
}

impl Machine {
    pub(super) fn read() -> Self {
        let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let mut machine = Self::read_under(Path::new("/"), &own);
        let ulimit = getrlimit(Resource::Nproc).current;
        machine.processes = machine.processes.min(ulimit.unwrap_or(u64::MAX));
        machine
    }

    /// Three quarters, which leaves the system and the runtime 100 MiB on the smallest Pi.
    pub(super) fn default_memory_bytes(&self) -> u64 {
        self.memory_bytes / 4 * 3 / MIB * MIB
    }

    /// A browser's tests need a few hundred threads, and a parallel build a few thousand.
    pub(super) fn default_processes(&self) -> u64 {
        let by_memory = (self.memory_bytes / (2 * MIB)).clamp(512, 16_384);
        by_memory.min(self.processes / 4 * 3).max(1)
    }

    /// `own` is the text of `/proc/self/cgroup`.
    fn read_under(top: &Path, own: &str) -> Self {
        let meminfo = fs::read_to_string(top.join("proc/meminfo")).unwrap_or_default();
        let installed = field(&meminfo, "MemTotal:").map(|kib| kib.saturating_mul(1024));
        let inherited = |controller, names: &[&str]| {
            let folders = cgroup::enclosing(top, own, controller).into_iter();
            let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
            files.filter_map(|file| number(&file)).min()
        };
        let memory = inherited("memory", &["memory.max", "memory.limit_in_bytes"]);
        let system = ["pid_max", "threads-max"]
            .iter()
            .filter_map(|name| number(&top.join("proc/sys/kernel").join(name)));
        let processes = system.chain(inherited("pids", &["pids.max"])).min();
        Self {
            memory_bytes: installed
                .unwrap_or(ASSUMED_MEMORY_BYTES)
                .min(memory.unwrap_or(u64::MAX)),
            processes: processes.unwrap_or(u64::MAX),
        }
    }
}

/// Half of the workspace's disk. The floor is what keeps a small disk from filling.
pub(super) fn default_file_bytes(disk_bytes: Option<u64>) -> u64 {
    (disk_bytes.unwrap_or(0) / 2 / GIB).max(1) * GIB
}

/// A twentieth of the disk, and at most 1 GiB. A disk that is nearly full already keeps half of
/// what it has, so that the default does not stop all work there.
pub(super) fn default_free_bytes(disk_bytes: u64, free_bytes: u64) -> u64 {
    let wanted = (disk_bytes / 20).min(GIB);
    wanted.min((free_bytes / 2).max(32 * MIB)) / MIB * MIB
}

/// The number after `name` at the start of a line, as in the files of `/proc` and of a cgroup.
pub(super) fn field(text: &str, name: &str) -> Option<u64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(name))?;
    rest.split_whitespace().next()?.parse().ok()
}

fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(own: &str, files: &[(&str, &str)]) -> Machine {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = top.path().join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        Machine::read_under(top.path(), own)
    }

    #[test]
    fn the_defaults_leave_a_small_pi_room_and_let_a_workstation_build() {
        let pi = machine("", &[("proc/meminfo", "MemTotal:  425984 kB\n")]);
        assert_eq!(pi.default_memory_bytes(), 312 * MIB);
        assert_eq!(pi.default_processes(), 512);
        let large = machine("", &[("proc/meminfo", "MemTotal:  67108864 kB\n")]);
        assert_eq!(large.default_memory_bytes(), 48 * GIB);
        assert_eq!(large.default_processes(), 16_384);
    }

    #[test]
    fn the_tightest_cgroup_above_the_runtime_counts_in_either_version() {
        let meminfo = ("proc/meminfo", "MemTotal:  67108864 kB\n");
        let unified = machine(
            "0::/a/b\n",
            &[
                meminfo,
                ("sys/fs/cgroup/a/memory.max", "1073741824\n"),
                ("sys/fs/cgroup/a/b/memory.max", "max\n"),
                ("sys/fs/cgroup/a/b/pids.max", "200\n"),
            ],
        );
        assert_eq!(unified.default_memory_bytes(), 768 * MIB);
        assert_eq!(unified.default_processes(), 150);
        // A container sees its own cgroup at the top, whatever that is called outside.
        let limit = ("sys/fs/cgroup/memory/memory.limit_in_bytes", "2147483648\n");
        let old = machine("4:memory:/docker/x\n0::/\n", &[meminfo, limit]);
        assert_eq!(old.default_memory_bytes(), 1536 * MIB);
    }

    #[test]
    fn the_floor_fits_the_disk_and_what_is_left_of_it() {
        assert_eq!(default_free_bytes(500 * GIB, 100 * GIB), GIB);
        assert_eq!(default_free_bytes(10 * GIB, 5 * GIB), 512 * MIB);
        assert_eq!(default_free_bytes(500 * GIB, 300 * MIB), 150 * MIB);
        assert_eq!(default_free_bytes(500 * GIB, MIB), 32 * MIB);
        assert_eq!(default_file_bytes(Some(30 * GIB)), 15 * GIB);
    }
}
