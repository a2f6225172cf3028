//! Private certificates. All those in `fixtures/tls` share one key, which protects nothing.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::mock::says;
use crate::common::{Done, World, finish};

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/tls/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// One turn against a server that presents one certificate, while `SSL_CERT_FILE` names another, or
/// the same.
fn run(presented: &str, trusted: &str) -> Done {
    #[expect(deprecated, reason = "the provider that the product uses")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let certificate = CertificateDer::from_pem_file(fixture(&format!("{presented}.pem"))).unwrap();
    let key = PrivateKeyDer::from_pem_file(fixture("test-only.key")).unwrap();
    let config = ServerConfig::builder_with_provider(ring)
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = config
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = StreamOwned::new(
            ServerConnection::new(config.into()).unwrap(),
            listener.accept()?.0,
        );
        stream.read_exact(&mut [0])?;
        stream.write_all(says("Hello.").as_bytes())?;
        std::io::copy(&mut stream, &mut std::io::sink())
    });
    let world = World::new("");
    let mut command = world.command(&["run", "--base-url", &url, "--model", "m", "Go."]);
    finish(
        command.env("SSL_CERT_FILE", fixture(&format!("{trusted}.pem"))),
        "",
    )
}

#[test]
fn a_listed_certificate_or_authority_is_accepted() {
    for (presented, trusted) in [
        ("self-signed", "self-signed"),
        ("common-name", "common-name"),
        ("issued", "other-host"),
    ] {
        let done = run(presented, trusted);
        assert!(done.stdout.starts_with("Hello."), "{presented}: {done:?}");
    }
}

#[test]
fn a_certificate_that_is_unlisted_expired_or_for_another_host_is_refused() {
    for (presented, trusted) in [
        ("self-signed", "common-name"),
        ("issued", "self-signed"),
        ("expired", "expired"),
        ("other-host", "other-host"),
        ("other-common-name", "other-common-name"),
    ] {
        let done = run(presented, trusted);
        assert!(
            done.status == Some(1) && done.stderr.contains("invalid peer certificate"),
            "{presented}: {done:?}"
        );
    }
}
