//! Records the connections of confined processes in the audit log.
#![cfg(all(feature = "audit", feature = "sandbox"))]

use tollgate_audit::{Log, Status, Traffic};
use tollgate_kernel::Error;
use tollgate_proxy::{Connection, Journal, Outcome, Owner};

pub(super) struct Audited(pub(super) Log);

impl Audited {
    fn record(&self, owner: &Owner, connection: &Connection) -> Result<(), Error> {
        let (status, error) = match &connection.outcome {
            Outcome::Open => (Status::Running, None),
            Outcome::Closed => (Status::Ok, None),
            Outcome::Refused(why) => (Status::Blocked, Some(why.as_str())),
            Outcome::Failed(why) => (Status::Failed, Some(why.as_str())),
        };
        self.0.connection(&tollgate_audit::Connection {
            number: connection.number,
            time: connection.time,
            session: &owner.session,
            sender: &owner.sender,
            from: &owner.name,
            approved_by: connection.approved_by.as_deref(),
            status,
            error,
            traffic: Traffic {
                host: connection.host.clone(),
                port: connection.port,
                address: connection.address.map(|address| address.to_string()),
                count: connection.count,
                bytes_sent: connection.sent,
                bytes_received: connection.received,
            },
        })
    }
}

impl Journal for Audited {
    fn open(&self, owner: &Owner, connection: &Connection) -> Result<(), Error> {
        self.record(owner, connection)
    }

    fn close(&self, owner: &Owner, connection: &Connection) -> Result<(), Error> {
        self.record(owner, connection)
    }

    fn flush(&self) {
        // If this fails the records still stand, and the next checkpoint covers them.
        _ = self.0.seal();
    }
}
