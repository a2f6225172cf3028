//! Names the process that wrote a record, so that a running call can be told from an interrupted
//! one.

use std::fs::read_to_string;

use rustix::process::{Pid, test_kill_process};
use tollgate_kernel::digest;

/// `PID-STAMP`. On Linux the stamp covers the boot and the start time, as numbers are used again.
pub(crate) fn name(pid: u32) -> String {
    let boot = read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let stat = read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    // The program's name, in brackets, may hold anything. The state is the first field after it.
    let mut fields = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    let dead = matches!(fields.next(), Some("Z" | "X"));
    let started = fields.nth(18).unwrap_or_default();
    format!("{pid}-{:.12}", digest(format!("{boot} {started} {dead}")))
}

pub(crate) fn is_alive(process: &str) -> bool {
    let Some(pid) = process
        .split('-')
        .next()
        .and_then(|pid| pid.parse::<u32>().ok())
    else {
        return false;
    };
    let exists = |pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH);
    pid.try_into()
        .ok()
        .and_then(Pid::from_raw)
        .is_some_and(exists)
        && name(pid) == process
}
