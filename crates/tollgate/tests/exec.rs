//! `tollgate exec`, through the binary.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "helpers of tests"
)]

mod common;
mod exec {
    mod profiles;
    mod running;
    mod terminal;
}

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use common::{Done, World};

/// Prints the first line of the answer from the host and port in `$1`, asked for through the proxy.
const FETCH: &str = r#"proxy=${HTTP_PROXY#http://}; proxy=${proxy%/}
exec 3<>"/dev/tcp/${proxy%:*}/${proxy##*:}"
printf 'GET http://%s/ HTTP/1.1\r\nHost: %s\r\n\r\n' "$1" "$1" >&3
head -n 1 <&3"#;

/// A world for each way of confining that needs nothing installed.
fn worlds(config: &str) -> [World; 2] {
    ["auto", "landlock"].map(|name| World::new(&format!("sandbox.backend = '{name}'\n{config}")))
}

fn sh(world: &World, script: &str) -> Done {
    world.tollgate(&["exec", "--", "sh", "-c", &world.fill(script)])
}

fn install(world: &World, name: &str, script: &str) {
    world.write(name, script);
    std::fs::set_permissions(world.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

/// The port of a server on loopback that answers every request with 200.
fn web_server() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
        }
    });
    port
}

#[track_caller]
fn has(text: &str, words: &str) {
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
