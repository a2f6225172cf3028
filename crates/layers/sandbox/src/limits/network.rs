//! Evidence that a command tried to leave its own network, whatever it printed about that.

use std::fs::{self, File};
use std::io::{self, Seek};

/// A connection to an address with no route, and a datagram to a closed port, as each DNS query is.
const REFUSALS: [(&str, &str); 2] = [("Ip:", "OutNoRoutes"), ("Udp:", "NoPorts")];

/// The kernel's counters for one network namespace. They can be read after the command has ended.
pub(super) struct Counters {
    file: File,
    refusals: u64,
}

impl Counters {
    /// Those of this process, unless it is on the runtime's network.
    pub(super) fn of(pid: u32) -> Option<Self> {
        let theirs = fs::read_link(format!("/proc/{pid}/ns/net")).ok()?;
        if theirs == fs::read_link("/proc/self/ns/net").ok()? {
            return None;
        }
        let mut file = File::open(format!("/proc/{pid}/net/snmp")).ok()?;
        let refusals = count(&mut file)?;
        Some(Self { file, refusals })
    }

    pub(super) fn have_risen(&mut self) -> bool {
        let now = count(&mut self.file).unwrap_or(self.refusals);
        std::mem::replace(&mut self.refusals, now) < now
    }
}

/// Each protocol has a line of names, and then a line of numbers.
fn count(file: &mut File) -> Option<u64> {
    file.rewind().ok()?;
    let text = io::read_to_string(file).ok()?;
    let counter = |(protocol, name): &(&str, &str)| {
        let mut lines = text.lines().filter(|line| line.starts_with(protocol));
        let column = lines.next()?.split(' ').position(|it| it == *name)?;
        lines.next()?.split(' ').nth(column)?.parse::<u64>().ok()
    };
    REFUSALS.iter().map(counter).sum()
}
