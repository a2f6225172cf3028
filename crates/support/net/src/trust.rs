//! Which certificates are accepted.
//!
//! The rules of the public web refuse what `openssl req -x509` makes: a certificate that is its own
//! authority, often with its host only in the common name. As in curl, one that is itself among the
//! roots is accepted for its host.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

/// The object identifier of a common name, in DER.
const COMMON_NAME: [u8; 5] = [0x06, 0x03, 0x55, 0x04, 0x03];
/// The DER tags of UTF8String and PrintableString.
const TEXT_TAGS: [u8; 2] = [0x0c, 0x13];

#[derive(Debug)]
pub(crate) struct Trust {
    roots: Vec<CertificateDer<'static>>,
    web: Arc<WebPkiServerVerifier>,
}

impl Trust {
    pub(crate) fn load(provider: Arc<CryptoProvider>) -> Result<Self, Error> {
        let roots = rustls_native_certs::load_native_certs().certs;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        if roots.is_empty() {
            store.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        }
        let web = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build();
        let web = web.map_err(|_| Error::InvalidCertificate(CertificateError::UnknownIssuer))?;
        Ok(Self { roots, web })
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self
            .web
            .verify_server_cert(certificate, chain, host, ocsp, now)
        {
            Err(Error::InvalidCertificate(error))
                if is_excusable(&error) && self.roots.contains(certificate) =>
            {
                check_host(certificate, host).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.web
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.web
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.web.supported_verify_schemes()
    }
}

/// webpki looks for each of these only after the dates, so a certificate that has expired is never
/// excused.
fn is_excusable(error: &CertificateError) -> bool {
    match error {
        CertificateError::UnknownIssuer | CertificateError::NotValidForNameContext { .. } => true,
        CertificateError::Other(other) => matches!(
            other.0.downcast_ref(),
            Some(webpki::Error::CaUsedAsEndEntity)
        ),
        _ => false,
    }
}

/// The common name counts only if the certificate lists no other names.
fn check_host(certificate: &CertificateDer<'_>, host: &ServerName<'_>) -> Result<(), Error> {
    match rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, host) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() && has_common_name(certificate, &host.to_str()) => Ok(()),
        verdict => verdict,
    }
}

/// The operator vouches for every byte of this certificate, so it is enough to find the attribute
/// in its subject.
fn has_common_name(certificate: &CertificateDer<'_>, host: &str) -> bool {
    let Ok(parsed) = webpki::EndEntityCert::try_from(certificate) else {
        return false;
    };
    let Ok(length) = u8::try_from(host.len()) else {
        return false;
    };
    TEXT_TAGS.into_iter().any(|tag| {
        let attribute = [&COMMON_NAME[..], &[tag, length], host.as_bytes()].concat();
        parsed
            .subject()
            .windows(attribute.len())
            .any(|bytes| bytes.eq_ignore_ascii_case(&attribute))
    })
}
