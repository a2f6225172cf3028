//! Nodes that have a URL.
#![cfg(feature = "remote-http")]

use tollgate_kernel::Error;
use tollgate_remote::Address;
use tollgate_remote_http::Client;

use crate::places;
use crate::runtime::{Component, Runtime};

pub(super) struct RemoteHttp;

impl Component for RemoteHttp {
    /// A section that is wrong is reported when the nodes are installed.
    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        let clients = runtime.sections().nodes.addresses().flat_map(client);
        Ok(clients.flat_map(|client| client.secrets()).collect())
    }
}

pub(crate) fn client(address: Address<'_>) -> Result<Client, Error> {
    Client::new(address, &places::state()?)
}
