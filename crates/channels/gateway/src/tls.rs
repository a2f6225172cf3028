//! TLS from a certificate and a key in PEM files, which may be renewed while the gateway runs.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tollgate_inbox::Inbox;
use tollgate_kernel::Error;
use tollgate_sync::lock;

use crate::error::ApiError;
use crate::settings::Settings;

/// A new connection has the files read again, at most this often. No timer does.
const REREAD_AFTER: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 256 << 10;
/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;

pub(crate) struct Tls {
    cert: PathBuf,
    key: PathBuf,
    state: Mutex<State>,
}

struct State {
    config: Arc<ServerConfig>,
    read_at: Instant,
    /// What the last reading gave, so that each change is tried and logged once.
    last_read: Result<Pem, Error>,
}

#[derive(PartialEq, Eq)]
struct Pem {
    cert: String,
    key: String,
}

impl Tls {
    /// `None` if the settings ask for plain HTTP.
    pub(crate) fn load(settings: &Settings) -> Result<Option<Arc<Self>>, Error> {
        let (cert, key) = match (&settings.tls_cert, &settings.tls_key) {
            (Some(cert), Some(key)) => (cert.clone(), key.clone()),
            (None, None) => return Ok(None),
            _ => {
                return Err(Error::new(
                    "set both gateway.tls_cert and gateway.tls_key, or neither; \
                    they may name the same file",
                ));
            }
        };
        let pem = Pem::read(&cert, &key)?;
        let state = Mutex::new(State {
            config: pem.config(&cert, &key)?,
            read_at: Instant::now(),
            last_read: Ok(pem),
        });
        Ok(Some(Arc::new(Self { cert, key, state })))
    }

    /// Does the handshake. A client that speaks plain HTTP is told so.
    pub(crate) async fn accept<'a>(
        self: &Arc<Self>,
        stream: &'a mut TcpStream,
        inbox: &Arc<Inbox>,
    ) -> Option<TlsStream<&'a mut TcpStream>> {
        let mut first = [0];
        stream.peek(&mut first).await.ok()?;
        if first != [HANDSHAKE] {
            let refusal = ApiError::bad_request("this port speaks TLS; use https://");
            _ = stream.write_all(refusal.as_http().as_bytes()).await;
            return None;
        }
        if self.take_turn_to_read() {
            let (tls, inbox) = (Arc::clone(self), Arc::clone(inbox));
            _ = tollgate_executor::unblock(move || tls.renew(&inbox)).await;
        }
        let config = Arc::clone(&lock(&self.state).config);
        TlsAcceptor::from(config).accept(stream).await.ok()
    }

    fn take_turn_to_read(&self) -> bool {
        let mut state = lock(&self.state);
        let is_due = state.read_at.elapsed() >= REREAD_AFTER;
        if is_due {
            state.read_at = Instant::now();
        }
        is_due
    }

    /// The two files are not replaced in one step, so a pair that cannot be used changes nothing.
    fn renew(&self, inbox: &Inbox) {
        let pem = Pem::read(&self.cert, &self.key);
        if lock(&self.state).last_read == pem {
            return;
        }
        let config = pem.as_ref().map_err(Error::clone);
        match config.and_then(|pem| pem.config(&self.cert, &self.key)) {
            Ok(config) => {
                lock(&self.state).config = config;
                inbox.log(&format!("The certificate {:?} was read again", self.cert));
            }
            Err(error) => inbox.warn(&format!("The earlier certificate stays in use: {error}")),
        }
        lock(&self.state).last_read = pem;
    }
}

impl Pem {
    fn read(cert: &Path, key: &Path) -> Result<Self, Error> {
        Ok(Self {
            cert: read(cert).map_err(|error| unusable("tls_cert", cert, error))?,
            key: read(key).map_err(|error| unusable("tls_key", key, error))?,
        })
    }

    fn config(&self, cert: &Path, key: &Path) -> Result<Arc<ServerConfig>, Error> {
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(self.cert.as_bytes()).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| {
            let cause = "it holds no whole certificate in PEM, which starts with BEGIN CERTIFICATE";
            unusable("tls_cert", cert, cause)
        })?;
        if self.key.contains("ENCRYPTED") {
            let cause = "it has a passphrase; `openssl pkey -in OLD -out NEW` removes that";
            return Err(unusable("tls_key", key, cause));
        }
        // The parser's own message could quote the key.
        let secret = PrivateKeyDer::from_pem_slice(self.key.as_bytes())
            .map_err(|_| unusable("tls_key", key, "it holds no whole private key in PEM"))?;
        #[expect(
            deprecated,
            reason = "the provider of the HTTP client, for the image's size"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder
                    .with_no_client_auth()
                    .with_single_cert(chain, secret)
            });
        config.map(Arc::new).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => unusable(
                "tls_key",
                key,
                format!("it is not the key of the first certificate in {cert:?}"),
            ),
            rustls::Error::InvalidCertificate(error) => {
                let cause = format!("{error}; make one of version 3, with a subjectAltName");
                unusable("tls_cert", cert, cause)
            }
            _ => {
                let cause = "it must be RSA of 2048 to 4096 bits, ECDSA P-256 or P-384, or Ed25519";
                unusable("tls_key", key, cause)
            }
        })
    }
}

fn read(path: &Path) -> io::Result<String> {
    // Asked before it is opened, since opening a pipe waits.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)?;
    Ok(tollgate_text::without_bom(&String::from_utf8_lossy(&bytes)).into())
}

fn unusable(setting: &str, path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot use {path:?} (gateway.{setting}): {cause}"))
}
