//! Reaches a node over Streamable HTTP, with a token from a variable or an OAuth sign-in.
//!
//! rmcp's own HTTP client and OAuth need reqwest, and parse a message before any limit applies. So
//! this crate only carries lines, over the one client of `tollgate-net`, and rmcp speaks the
//! protocol at the other end of a pipe.
#![forbid(unsafe_code)]

mod bridge;
mod credentials;
mod events;
mod exchange;
mod message;
mod oauth;
mod routing;
mod server;
mod settings;

use std::io::{PipeReader, PipeWriter};
use std::path::Path;
use std::sync::Arc;

use tollgate_kernel::Error;
use tollgate_link::{Address, Dialer};
use tollgate_sync::Flag;
use tollgate_text::Detector;

pub use crate::oauth::{SignIn, SignedOut};
use crate::server::Server;

/// The way to one node's URL.
pub struct Client(Arc<Server>);

impl Client {
    /// Checks the settings, and sends nothing yet. A sign-in is kept in the folder `state`.
    pub fn new(address: Address<'_>, state: &Path) -> Result<Self, Error> {
        Ok(Self(Arc::new(Server::new(address, state)?)))
    }

    /// The credentials that it has now.
    pub fn secrets(&self) -> Vec<String> {
        self.0.credentials.current()
    }

    /// Finds the authorization server, registers with it if need be, and listens for the redirect.
    pub fn begin_sign_in(&self) -> Result<SignIn<'_>, Error> {
        SignIn::begin(&self.0)
    }

    /// Removes the stored sign-in, and asks the authorization server to revoke its tokens.
    pub fn sign_out(&self) -> Result<SignedOut, Error> {
        oauth::sign_out(&self.0)
    }
}

impl Dialer for Client {
    fn open(&self, input: PipeReader, output: PipeWriter) -> Result<Flag, Error> {
        bridge::start(Arc::clone(&self.0), input, output)
    }

    fn credentials(&self) -> Arc<dyn Detector> {
        self.0.credentials.sent.clone()
    }
}
