//! One command, as the monitor measures it.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::cgroup::{Group, Parent};
use super::disk::{Disk, Gauge};
use super::network::Counters;
use super::processes::{self, Table, Tree, Usage, Written};
use super::{Blame, Breach, Budget};

/// About the most that a command can take in a second, for judging how soon to look again.
const BYTES_PER_SECOND: u64 = 4 << 30;
const PROCESSES_PER_SECOND: u64 = 20_000;
/// A command whose use has not changed for this long, such as an idle server, is looked at seldom.
const RESTING: Duration = Duration::from_secs(10);

pub(super) struct Watched {
    pub(super) roots: Vec<u32>,
    /// Whether all of the command lies below the roots.
    pub(super) is_visible: bool,
    pub(super) usage: Usage,
    pub(super) breach: Option<Breach>,
    pub(super) has_ended: bool,
    pub(super) network: Option<Counters>,
    /// Kills the command.
    pub(super) end: Option<Box<dyn Fn() + Send>>,
    blame: Blame,
    gauges: Vec<Gauge>,
    tree: Tree,
    group: Option<Group>,
    /// What the first look found.
    baseline: Option<Baseline>,
    /// Whether the last look found it over its memory.
    was_over: bool,
    last_change: Instant,
}

#[derive(Clone, Copy)]
struct Baseline {
    oom_kills: Option<u64>,
    /// The session's earlier commands may have left files.
    tmpfs_bytes: u64,
}

impl Watched {
    pub(super) fn new(disks: &[Disk], blame: Blame) -> Self {
        Self {
            roots: Vec::new(),
            is_visible: true,
            usage: Usage::default(),
            breach: None,
            has_ended: false,
            network: None,
            end: None,
            blame,
            gauges: disks.iter().map(Gauge::new).collect(),
            tree: Tree::default(),
            group: None,
            baseline: None,
            was_over: false,
            last_change: Instant::now(),
        }
    }

    /// Measures it, and says how soon it could reach a limit, or which it has passed.
    pub(super) fn look(
        &mut self,
        table: &Table,
        budget: &Budget,
        cgroup: Option<&Parent>,
    ) -> Result<Duration, Breach> {
        self.adopt(table.tree(&self.roots), budget, cgroup);
        if let Some(breach) = self.group.as_ref().and_then(|group| group.breach(budget)) {
            return Err(breach);
        }
        let earlier = std::mem::replace(&mut self.usage, self.tree.usage());
        let Some(processes_left) = budget.processes.checked_sub(self.usage.threads) else {
            return Err(Breach::Processes(budget.processes));
        };
        let mut bytes_left = self.check_memory(budget)?;
        let (tree, is_visible) = (&self.tree, self.is_visible);
        let written = || {
            let written = tree.written().filter(|_| is_visible)?;
            Some(written.by_calls.max(written.to_disk))
        };
        for gauge in &mut self.gauges {
            let left = gauge.check(self.blame, written).map_err(Breach::Disk)?;
            bytes_left = bytes_left.min(left);
        }
        if self.usage != earlier || self.was_over {
            self.last_change = Instant::now();
        } else if self.last_change.elapsed() > RESTING {
            return Ok(Duration::MAX);
        }
        let millis = |left: u64, rate: u64| left.saturating_mul(1000) / rate;
        Ok(Duration::from_millis(
            millis(bytes_left, BYTES_PER_SECOND).min(millis(processes_left, PROCESSES_PER_SECOND)),
        ))
    }

    /// Counts shared pages once, where the quick measure would end a command.
    pub(super) fn measure_exactly(&mut self) {
        self.usage.memory_bytes = self.tree.exact_memory(self.tmpfs_growth());
    }

    pub(super) fn stop(&mut self, breach: Breach) {
        self.usage = Usage::default();
        if self.has_ended {
            return;
        }
        self.breach.get_or_insert(breach);
        if let Some(end) = self.end.take() {
            end();
        }
        if let Some(group) = &self.group {
            group.kill();
        }
    }

    /// The limit that it has passed, now that it has ended.
    pub(super) fn conclude(&mut self, was_killed: bool, budget: impl Fn() -> Budget) {
        self.end = None;
        let by_cgroup = self.group.take().and_then(|group| group.breach(&budget()));
        // A container's cgroup is its engine's, so only the kernel's count shows a kill there.
        let cause = if self.is_visible {
            Breach::OutOfMemory
        } else {
            Breach::Memory
        };
        let by_kernel = || {
            let before = self.baseline.filter(|_| was_killed)?.oom_kills?;
            (processes::oom_kills()? > before).then(|| cause(budget().memory_bytes))
        };
        let by_disk = || {
            let mut gauges = self.gauges.iter().filter(|_| self.blame == Blame::Presumed);
            gauges.find_map(Gauge::crossed).map(Breach::Disk)
        };
        let found = by_cgroup.or_else(by_kernel).or_else(by_disk);
        self.breach = self.breach.take().or(found);
    }

    pub(super) fn written(&self) -> Option<Written> {
        let can_be_seen = self.is_visible && !self.has_ended;
        self.tree.written().filter(|_| can_be_seen)
    }

    /// Takes charge of the processes that are new since the last look.
    fn adopt(&mut self, mut tree: Tree, budget: &Budget, cgroup: Option<&Parent>) {
        if self.baseline.is_none() && !tree.members.is_empty() {
            self.baseline = Some(Baseline {
                oom_kills: processes::oom_kills(),
                tmpfs_bytes: tree.bytes_in_private_tmpfs(),
            });
            // A container has a cgroup already.
            if let (Some(cgroup), [root], true) = (cgroup, &self.roots[..], self.is_visible) {
                self.group = cgroup.group(*root, budget).ok();
            }
        }
        if !self.is_visible {
            tree.members.retain(|pid| !processes::is_engines(*pid));
        }
        let known: HashSet<u32> = self.tree.members.iter().copied().collect();
        for &pid in tree.members.iter().filter(|pid| !known.contains(pid)) {
            processes::prefer_as_victim(pid);
            // A program such as `bwrap` starts on the runtime's network, and only then leaves it.
            if self.network.is_none() && known.len() < 4 {
                self.network = Counters::of(pid);
            }
            if let Some(group) = &self.group {
                group.add(pid);
            }
        }
        self.tree = tree;
    }

    /// Returns the bytes that are left.
    fn check_memory(&mut self, budget: &Budget) -> Result<u64, Breach> {
        let limit = budget.memory_bytes;
        self.usage.memory_bytes += self.tmpfs_growth();
        if self.usage.memory_bytes > limit {
            self.measure_exactly();
        }
        let is_over = self.usage.memory_bytes > limit;
        // Between `vfork` and `exec` a child shows its parent's memory as its own, so among several
        // processes one look is not proof.
        let is_sure = std::mem::replace(&mut self.was_over, is_over) || self.usage.threads == 1;
        if is_over && is_sure {
            return Err(Breach::Memory(limit));
        }
        Ok(limit.saturating_sub(self.usage.memory_bytes))
    }

    fn tmpfs_growth(&self) -> u64 {
        let before = self.baseline.map_or(0, |baseline| baseline.tmpfs_bytes);
        self.tree.bytes_in_private_tmpfs().saturating_sub(before)
    }
}
