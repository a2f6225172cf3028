//! What the proxy costs a large download.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use anyhow::{Result, ensure};
use serde_json::json;

use super::Row;
use super::rig::{Place, Rig, race};
use crate::output;

const BYTES: usize = 1_000_000_000;
const PIECE_BYTES: usize = 1_000_000;
/// 80% of the speed is this much of the time.
const TARGET: f64 = 1.25;

pub(super) fn proxy(rig: &Rig) -> Result<Vec<Row>> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|stream| _ = serve(&stream))
    });
    let url = format!("http://{address}/");
    let curl = [
        "curl",
        "-sf",
        "-o",
        "/dev/null",
        "-w",
        "%{size_download}",
        &url,
    ];
    // A tunnel is what an https: URL gets.
    let tunnelled = [&curl[..], &["--proxytunnel", "--noproxy", ""]].concat();
    let config = format!(
        "autonomy.level = 'full'\nundo.enabled = false\nsandbox.allowed_hosts = ['{address}']\n\
         actions.download = {{ description = 'x', risk = 'medium', command = {} }}",
        json!(tunnelled)
    );
    let place = Place::new(&rig.full, &config)?;
    let (mut session, mut direct) = (place.session()?, place.program("curl", &curl[1..]));
    let whole = |size: String| {
        ensure!(size.trim() == BYTES.to_string(), "only {size} bytes came");
        Ok(())
    };
    let call = json!({ "tool": "download", "args": {} });
    let times = race(
        7,
        || whole(session.call(&call)?),
        || whole(output(&mut direct)?),
    )?;
    Ok(vec![Row::ratio(
        "A 1 GB download through the proxy, on loopback",
        "`curl`, direct",
        times,
        Some(TARGET),
    )])
}

fn serve(mut stream: &TcpStream) -> std::io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).for_each(drop);
    write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {BYTES}\r\n\r\n")?;
    let piece = vec![b'x'; PIECE_BYTES];
    (0..BYTES / PIECE_BYTES).try_for_each(|_| stream.write_all(&piece))
}
