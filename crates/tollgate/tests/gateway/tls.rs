//! HTTPS from a certificate and a key.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::json;

use super::rig::{Serve, eventually, world};
use crate::common::World;

const TLS: &str = "gateway.tls_cert = 'ws/site.crt'\ngateway.tls_key = 'ws/site.txt'";
/// Each pair is self-signed, for 127.0.0.1, and was made for these tests.
const FIRST: [&str; 2] = [
    include_str!("../fixtures/tls/gateway-ecdsa.pem"),
    include_str!("../fixtures/tls/gateway-ecdsa.key"),
];
const SECOND: [&str; 2] = [
    include_str!("../fixtures/tls/gateway-rsa.pem"),
    include_str!("../fixtures/tls/gateway-rsa.key"),
];

fn install(world: &World, [cert, key]: [&str; 2]) {
    world.write("ws/site.crt", cert);
    world.write("ws/site.txt", key);
}

/// A request by a client that trusts only `cert`.
fn get(serve: &Serve, cert: &str, path: &str) -> std::io::Result<String> {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_slice(cert.as_bytes()).unwrap())
        .unwrap();
    #[expect(deprecated, reason = "the provider that the product uses")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(ring).with_safe_default_protocol_versions();
    let config = builder
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let client = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap());
    let address = &serve.daemon.address;
    let mut stream = StreamOwned::new(client.unwrap(), TcpStream::connect(address)?);
    let token = serve.world.read("state/gateway.token");
    let head = format!("host: {address}\r\nauthorization: Bearer {}", token.trim());
    stream.write_all(format!("GET {path} HTTP/1.0\r\n{head}\r\n\r\n").as_bytes())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    Ok(response)
}

#[test]
fn it_speaks_https_alone_and_no_tool_reads_the_key() {
    let as_windows_saves = FIRST.map(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let serve = Serve::prepared(TLS, |world| {
        install(world, as_windows_saves.each_ref().map(String::as_str));
    });
    assert!(serve.world.read("serve.log").contains("at https://"));
    assert!(
        get(&serve, FIRST[0], "/v1/models")
            .unwrap()
            .contains(r#""id":"tollgate""#)
    );
    serve
        .nobody()
        .get("/health")
        .is_refusal(400, "use https://");
    let read = serve.world.call("file_read", json!({ "path": "site.txt" }));
    assert_eq!(read["layer"], 3, "{read}");
}

#[test]
fn a_renewed_pair_is_taken_up_and_half_of_one_is_not() {
    let serve = Serve::prepared(TLS, |world| install(world, FIRST));
    serve.world.write("ws/site.crt", SECOND[0]);
    eventually("the warning", || {
        get(&serve, FIRST[0], "/health").unwrap();
        serve
            .world
            .read("serve.log")
            .contains("is not the key of")
            .then_some(())
    });
    serve.world.write("ws/site.txt", SECOND[1]);
    eventually("the new certificate", || {
        get(&serve, SECOND[0], "/health").ok()
    });
    assert!(get(&serve, FIRST[0], "/health").is_err());
}

#[test]
fn handshakes_that_stall_lock_nobody_out() {
    let config = format!("{TLS}\ngateway.max_connections = 2");
    let serve = Serve::prepared(&config, |world| install(world, FIRST));
    let stall = |_| {
        let mut stream = TcpStream::connect(&serve.daemon.address).unwrap();
        stream.write_all(b"\x16\x03\x01\x02").unwrap();
        stream
    };
    let stalled = Vec::from_iter((0..100).map(stall));
    assert!(
        get(&serve, FIRST[0], "/v1/models")
            .unwrap()
            .contains(" 200 ")
    );
    drop(stalled);
}

#[test]
fn a_pair_that_cannot_be_used_is_refused_by_name() {
    let [cert, key] = FIRST;
    let encrypted = key.replace("PRIVATE", "ENCRYPTED PRIVATE");
    for (config, pair, words) in [
        ("gateway.tls_cert = 'ws/site.crt'", FIRST, "set both"),
        (
            &TLS.replace("site.txt", "absent"),
            FIRST,
            "(gateway.tls_key): No such file",
        ),
        (
            TLS,
            [key, cert],
            "(gateway.tls_cert): it holds no whole certificate",
        ),
        (TLS, [cert, cert], "no whole private key"),
        (TLS, [cert, SECOND[1]], "is not the key of"),
        (TLS, [cert, &encrypted], "passphrase"),
    ] {
        let world = world("http://127.0.0.1:1", config);
        install(&world, pair);
        let done = world.tollgate(&["serve"]);
        assert!(
            done.status == Some(2) && done.stderr.contains(words),
            "{done:?}"
        );
    }
}
