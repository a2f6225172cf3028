//! How hosts are named in the settings, and which addresses are private.
//!
//! The HTTP tools and the sandbox's proxy both judge by this crate. Apart from [`system_lookup`]
//! it is pure: even a DNS query would carry a name off the machine.

mod address;
mod endpoint;
mod entry;
mod no_proxy;

use std::io;
use std::net::{IpAddr, ToSocketAddrs};

pub use address::special;
pub use endpoint::{Endpoint, host};
pub use entry::{Domain, Private};
pub use no_proxy::bypasses;

/// Finds the addresses of a name.
pub type Lookup = dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync;

/// The addresses that the system gives for `name`.
pub fn system_lookup(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0)
        .to_socket_addrs()?
        .map(|found| found.ip())
        .collect())
}
