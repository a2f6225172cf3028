//! TLS for ureq. Its own connector has no place for a [`Trust`].

use std::fmt;
use std::io::{Read, Write};
use std::sync::{Arc, OnceLock};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

use crate::host::host;
use crate::trust::Trust;

#[derive(Debug, Default)]
pub(crate) struct TlsConnector {
    config: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl<Plain: Transport> Connector<Plain> for TlsConnector {
    type Out = Either<Plain, Encrypted>;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        plain: Option<Plain>,
    ) -> Result<Option<Self::Out>, Error> {
        let Some(plain) = plain else { return Ok(None) };
        if !details.needs_tls() {
            return Ok(Some(Either::A(plain)));
        }
        let config = self.config.get_or_init(client_config).clone()?;
        let name = ServerName::try_from(host(details.uri))
            .map_err(|_| Error::Tls("not a valid host name"))?;
        let mut socket = TransportAdapter::new(plain.boxed(), Arc::clone(&details.current_time));
        socket.set_timeout(details.timeout);
        let mut session = ClientConnection::new(config, name)?;
        session.complete_io(&mut socket)?;

        let buffers = LazyBuffers::new(
            details.config.input_buffer_size(),
            details.config.output_buffer_size(),
        );
        Ok(Some(Either::B(Encrypted {
            stream: StreamOwned::new(session, socket),
            buffers,
        })))
    }
}

fn client_config() -> Result<Arc<ClientConfig>, rustls::Error> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but aws-lc would swell the image"
    )]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let trust = Arc::new(Trust::load(Arc::clone(&ring))?);
    let builder =
        ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions()?;
    Ok(Arc::new(
        builder
            .dangerous()
            .with_custom_certificate_verifier(trust)
            .with_no_client_auth(),
    ))
}

/// A connection whose handshake is done.
pub(crate) struct Encrypted {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl Transport for Encrypted {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, length: usize, timeout: NextTimeout) -> Result<(), Error> {
        self.stream.sock.set_timeout(timeout);
        let bytes = self
            .buffers
            .output()
            .get(..length)
            .ok_or(Error::Tls("more to send than was buffered"))?;
        self.stream.write_all(bytes)?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.stream.sock.set_timeout(timeout);
        let length = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(length);
        Ok(length != 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}

/// Leaves out the buffers, which hold keys.
impl fmt::Debug for Encrypted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Encrypted").finish_non_exhaustive()
    }
}
