//! Keeps a `serve` that runs for months from holding on to memory that it needed only once.
#![cfg(all(feature = "serve", target_os = "linux", target_env = "gnu"))]
#![expect(
    unsafe_code,
    reason = "the allocator and the page tables have no safe interface"
)]

use std::ops::Range;
use std::time::Duration;

use tollgate_inbox::Service;
use tollgate_sync::sleep;

const MMAP_THRESHOLD_BYTES: libc::c_int = 128 << 10;
/// By then the channels have started.
const FIRST_TRIM: Duration = Duration::from_millis(500);
const TRIM_INTERVAL: Duration = Duration::from_secs(60);

pub(crate) fn keep_small(service: &mut Service) {
    // Once glibc has freed a large buffer, it keeps later ones of that size for good, unless this
    // threshold is fixed. One chat with images would leave `serve` many times its size.
    // SAFETY: it takes two integers, and sets a parameter under the allocator's own lock.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES) };

    let code = own_code();
    service.task(move |_, shutdown| {
        let mut wait = FIRST_TRIM;
        while sleep(wait, shutdown).is_ok() {
            trim(code.as_ref());
            wait = TRIM_INTERVAL;
        }
        Ok(())
    });
}

/// Gives back free heap, and unmaps the program's code. The kernel maps many pages around each one
/// that is run, so most of them were never used. They stay in its cache, and return when needed.
fn trim(code: Option<&Range<usize>>) {
    // SAFETY: it frees only what is not in use, under the allocator's own lock.
    unsafe { libc::malloc_trim(0) };
    if let Some(code) = code {
        let start = std::ptr::without_provenance_mut(code.start);
        // SAFETY: the mapping is of a file and is never written, so it reads the same afterwards.
        unsafe { libc::madvise(start, code.len(), libc::MADV_DONTNEED) };
    }
}

/// The addresses of the read-only mapping of a file that holds this function.
fn own_code() -> Option<Range<usize>> {
    let here = (own_code as *const ()).addr();
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    maps.lines().find_map(|line| {
        let mut fields = line.split_whitespace();
        let (start, end) = fields.next()?.split_once('-')?;
        let address = |hex| usize::from_str_radix(hex, 16).ok();
        let range = address(start)?..address(end)?;
        let is_code_of_file = fields.next()? == "r-xp" && fields.nth(2)? != "0";
        (is_code_of_file && range.contains(&here)).then_some(range)
    })
}
