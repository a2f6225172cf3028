//! Finds out whether a command missed the network.

use super::{Trouble, mentions};
use crate::hint::Hint;
use crate::host::{Host, Mode};

/// What the C library, Go, Node, Rust and Java say when there is no route or no name server.
const UNREACHABLE: [&str; 13] = [
    "network is unreachable",
    "enetunreach",
    "failure in name resolution",
    "name or service not known",
    "eai_again",
    "enotfound",
    "could not resolve host",
    "could not resolve proxy",
    "couldn't resolve host",
    "failed to resolve address",
    "failed to lookup address",
    "dial tcp: lookup",
    "unknownhostexception",
];
/// What package managers and clients say without giving the cause. Behind the proxy, these have
/// other causes.
const VAGUE: [&str; 12] = [
    "no matching distribution",
    "failed to establish a new connection",
    "urlopen error",
    "spurious network error",
    "failed to download",
    "failed to fetch",
    "fetch failed",
    "failed to connect",
    "unable to connect",
    "couldn't connect",
    "could not transfer artifact",
    "dial tcp",
];
const NOT_PERMITTED: [&str; 4] = [
    "operation not permitted",
    "eperm",
    "permission denied",
    "eacces",
];
const ABOUT_SOCKETS: [&str; 5] = ["socket", "connect", "listen ", "/dev/tcp", "urlopen"];
const LISTENS: [&str; 5] = ["listen e", "listen tcp", ".listen(", ".bind(", "bind: "];
const REFUSED: [&str; 4] = [
    "connection refused",
    "econnrefused",
    "failed to connect",
    "couldn't connect",
];
/// The state of a listening socket in `/proc/net/tcp`.
const LISTENING: &str = "0A";

pub(super) fn hint(
    host: &Host,
    trouble: &Trouble<'_>,
    has_loopback: bool,
    has_proxy: impl Fn() -> bool,
) -> Option<Hint<'static>> {
    if host.has_network(trouble.mode) {
        return None;
    }
    let says = |signs: &[&str]| trouble.complaints().any(|line| mentions(line, signs));
    let was_refused = trouble.limits.was_kept_off_network();
    // Python names the socket in its traceback, and the others on the line itself.
    let has_no_socket = trouble.complaints().any(|line| {
        let is_pythons = line.starts_with("PermissionError") && !line.contains('\'');
        mentions(line, &NOT_PERMITTED)
            && (mentions(line, &ABOUT_SOCKETS) || (is_pythons && says(&ABOUT_SOCKETS)))
    });
    let is_sure = says(&UNREACHABLE)
        || has_no_socket
        || (was_refused && (trouble.has_failed() || says(&VAGUE)));
    if !is_sure && !says(&VAGUE) && !says(&REFUSED) {
        return None;
    }
    match (trouble.mode, is_sure) {
        (Mode::Reader, _) => Some(Hint::ReaderOffline),
        (_, true) if !has_loopback && says(&LISTENS) => Some(Hint::CannotListen),
        _ if !has_proxy() => Some(Hint::NoNetwork),
        (_, true) => Some(Hint::ProxyIgnored),
        (_, false) => host_port(trouble).map(Hint::OwnLoopback),
    }
}

/// A port that the command names, and on which this machine listens.
fn host_port(trouble: &Trouble<'_>) -> Option<u16> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(std::fs::read_to_string);
    let lines = tables.iter().flatten().flat_map(|table| table.lines());
    let listening: Vec<u16> = lines.filter_map(listening_port).collect();
    let refusals = trouble.complaints().filter(|line| mentions(line, &REFUSED));
    let texts = refusals.chain(trouble.argv.iter().map(String::as_str));
    // Dots stay in the words, so that no part of an address or a version passes for a port.
    let is_gap = |letter: char| !letter.is_ascii_alphanumeric() && letter != '.';
    let mut numbers = texts
        .flat_map(|text| text.split(is_gap))
        .flat_map(str::parse);
    // 111 is also the number of the error itself.
    numbers.find(|port| *port != 111 && listening.contains(port))
}

fn listening_port(line: &str) -> Option<u16> {
    let mut fields = line.split_whitespace();
    let (_, port) = fields.nth(1)?.split_once(':')?;
    (fields.nth(1)? == LISTENING).then(|| u16::from_str_radix(port, 16).ok())?
}
