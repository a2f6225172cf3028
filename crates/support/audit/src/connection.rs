//! What the log says about one connection of a confined process.

use serde::{Deserialize, Serialize};
use tollgate_kernel::Sender;

use crate::Status;

/// Where a connection went, and how much it carried.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::exhaustive_structs, reason = "the caller fills it in")]
pub struct Traffic {
    /// The host that was asked for.
    pub host: String,
    /// Its port.
    pub port: u16,
    /// The address that was dialled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// How many connections this stands for.
    pub count: u64,
    /// The bytes that went to the host.
    pub bytes_sent: u64,
    /// The bytes that came from it.
    pub bytes_received: u64,
}

/// A connection as it opens or closes. Its text must be redacted already.
#[derive(Debug, Clone)]
#[expect(clippy::exhaustive_structs, reason = "the caller fills it in")]
pub struct Connection<'a> {
    /// Tells it from every other of this process.
    pub number: u64,
    /// When it began, in milliseconds since 1970.
    pub time: u64,
    /// The session's id.
    pub session: &'a str,
    /// Who the process runs for.
    pub sender: &'a Sender,
    /// What started the process, such as a tool.
    pub from: &'a str,
    /// Who approved the host, if it is not listed.
    pub approved_by: Option<&'a str>,
    /// `Running` as it opens.
    pub status: Status,
    /// Why it was not made.
    pub error: Option<&'a str>,
    /// Where it went.
    pub traffic: Traffic,
}
