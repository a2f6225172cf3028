//! Tells systemd that `serve` is ready, and feeds its watchdog for as long as `serve` works.
#![cfg(feature = "serve")]

use std::ffi::OsStr;
use std::io;
#[cfg(target_os = "linux")]
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use tollgate_inbox::{Inbox, Service};
use tollgate_kernel::{Cancel, Error};
use tollgate_sync::sleep;

use super::Runtime;

/// The watchdog is fed this often in each of its periods, so one slow check does not trip it.
const FEEDS_PER_PERIOD: u32 = 3;
const MIN_INTERVAL: Duration = Duration::from_millis(10);

impl Runtime {
    /// Adds that task, if a service manager has asked to be told.
    pub(crate) fn report_to_systemd(&self, service: &mut Service) -> Result<(), Error> {
        let Some(name) = std::env::var_os("NOTIFY_SOCKET").filter(|name| !name.is_empty()) else {
            return Ok(());
        };
        #[cfg(feature = "devices")]
        let machine = self.hardware()?.machine;
        // Each check goes through what a turn needs, so one that hangs withholds the feed too.
        let check = move |inbox: &Inbox| {
            inbox.queue().cursor("")?;
            #[cfg(feature = "devices")]
            machine.check_health()?;
            Ok(())
        };
        service.task(move |inbox, shutdown| {
            let tell = |message: &str| {
                if let Err(error) = notify(&name, message) {
                    inbox.warn(&format!("systemd was not reached at {name:?}: {error}"));
                }
            };
            tell("READY=1");
            match watchdog_period() {
                Some(period) => feed(inbox, period, &check, &tell, shutdown),
                None => while sleep(Duration::from_secs(86_400), shutdown).is_ok() {},
            }
            tell("STOPPING=1");
            Ok(())
        });
        Ok(())
    }
}

fn feed(
    inbox: &Inbox,
    period: Duration,
    check: &dyn Fn(&Inbox) -> Result<(), Error>,
    tell: &dyn Fn(&str),
    shutdown: &Cancel,
) {
    let mut was_healthy = true;
    loop {
        let health = check(inbox);
        match &health {
            Ok(()) => tell("WATCHDOG=1"),
            Err(error) if was_healthy => {
                inbox.warn(&format!("systemd's watchdog is no longer fed: {error}"));
            }
            Err(_) => {}
        }
        was_healthy = health.is_ok();
        if sleep((period / FEEDS_PER_PERIOD).max(MIN_INTERVAL), shutdown).is_err() {
            return;
        }
    }
}

/// How long systemd waits for a feed, if it waits for one from this process.
fn watchdog_period() -> Option<Duration> {
    let number = |name| std::env::var(name).ok()?.parse::<u64>().ok();
    let is_for_us = number("WATCHDOG_PID").is_none_or(|pid| pid == u64::from(std::process::id()));
    let micros = number("WATCHDOG_USEC").filter(|micros| is_for_us && *micros > 0)?;
    Some(Duration::from_micros(micros))
}

fn notify(name: &OsStr, message: &str) -> io::Result<()> {
    let address = match name.as_encoded_bytes() {
        #[cfg(target_os = "linux")]
        [b'@', rest @ ..] => SocketAddr::from_abstract_name(rest)?,
        _ => SocketAddr::from_pathname(name)?,
    };
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(Duration::from_secs(1)))?;
    socket.send_to_addr(message.as_bytes(), &address).map(drop)
}
