//! Ports that lead between the machine's loopback and a session's.

use std::collections::BTreeMap;
use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use tollgate_kernel::Error;

use crate::accept::{Acceptor, Client};
use crate::connector::Connector;
use crate::hosts::LOCALHOST;
use crate::shared::Share;
use crate::{Hosts, Loopback, Owner, Proxy, relay};

/// Keeps a session's ports published.
pub struct Published {
    _share: Share<Ports>,
}

/// The ports that a session has open in one direction.
#[derive(Default)]
pub(crate) struct Ports {
    acceptors: BTreeMap<u16, Vec<Acceptor>>,
    connectors: Vec<Arc<Connector>>,
}

impl Ports {
    pub(crate) fn take_notes(&self) -> Vec<String> {
        self.connectors
            .iter()
            .flat_map(|it| it.take_notes())
            .collect()
    }
}

/// Has each listed port of the machine's loopback answer in the session's too.
pub(crate) fn forward(
    proxy: &Arc<Proxy>,
    loopback: &dyn Loopback,
    owner: &Owner,
    hosts: &Hosts,
) -> Result<Share<Ports>, Error> {
    let share = proxy.forwarded.share(&owner.session);
    share.with(|ports| {
        for (port, endpoint) in hosts.forwarded() {
            if ports.acceptors.contains_key(&port) {
                continue;
            }
            let failed = |error| {
                let setting = &hosts.setting;
                Error::new(format!(
                    "cannot forward port {port} into the sandbox ({setting}): {error}"
                ))
            };
            let listener = loopback.listen(port).map_err(failed)?;
            let connector = Connector::new(proxy, owner.clone(), hosts.clone());
            ports.connectors.push(Arc::clone(&connector));
            let serve = move |client: &Client| connector.forward(client, &endpoint);
            let acceptor = Acceptor::start(listener, &proxy.slots, serve).map_err(failed)?;
            ports.acceptors.insert(port, vec![acceptor]);
        }
        Ok::<(), Error>(())
    })?;
    Ok(share)
}

pub(crate) fn publish(
    proxy: &Proxy,
    loopback: &Arc<dyn Loopback>,
    session: &str,
    wanted: &[u16],
) -> (Published, Vec<String>) {
    let share = proxy.published.share(session);
    let mut failures = Vec::new();
    share.with(|ports| {
        for &port in wanted {
            if ports.acceptors.contains_key(&port) {
                continue;
            }
            match publish_port(proxy, loopback, port) {
                Ok(acceptors) => _ = ports.acceptors.insert(port, acceptors),
                Err(error) => failures.push(unpublished(port, &error)),
            }
        }
    });
    (Published { _share: share }, failures)
}

/// A browser tries both addresses of `localhost`, so neither may lead to another program.
fn publish_port(
    proxy: &Proxy,
    loopback: &Arc<dyn Loopback>,
    port: u16,
) -> io::Result<Vec<Acceptor>> {
    let mut acceptors = Vec::new();
    for address in LOCALHOST {
        let listener = match TcpListener::bind((address, port)) {
            // Many machines have no IPv6.
            Err(error) if address.is_ipv6() && error.kind() != io::ErrorKind::AddrInUse => continue,
            bound => bound?.into(),
        };
        let loopback = Arc::clone(loopback);
        acceptors.push(Acceptor::start(listener, &proxy.slots, move |client| {
            if let Ok(server) = loopback.connect(port) {
                relay::tunnel(client, &client.adopt(server));
            }
        })?);
    }
    Ok(acceptors)
}

fn unpublished(port: u16, error: &io::Error) -> String {
    let cause = match error.kind() {
        io::ErrorKind::AddrInUse => {
            "another program or session on this machine is using it; end that, or choose another \
             port"
                .into()
        }
        _ => error.to_string(),
    };
    format!("port {port} is not published (sandbox.publish_ports): {cause}")
}
