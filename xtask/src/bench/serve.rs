//! The memory of `serve`, idle and after many events.

use std::io::{BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::ops::Range;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Row;
use super::model::{Model, read_message};
use super::rig::{LEAN, Place, Rig, Running};

const TOKEN: &str = "a-token-for-the-benchmark-only-0123456789";

pub(super) fn serve(rig: &Rig) -> Result<Vec<Row>> {
    let model = Model::start()?;
    let (full, lean) = (
        Server::start(&rig.full, &model)?,
        Server::start(&rig.lean, &model)?,
    );
    let (idle, private) = (full.memory("VmRSS:")?, full.memory("RssAnon:")?);
    let early = send(full.address, 0..2_000).and_then(|()| full.memory("VmRSS:"))?;
    let late = send(full.address, 2_000..10_000).and_then(|()| full.memory("VmRSS:"))?;
    Ok(vec![
        Row::memory("`serve`, idle", idle, Some(10.0)),
        Row::memory("Of that, not pages of files", private, None),
        Row::memory(
            &format!("Idle, `{LEAN}`"),
            lean.memory("VmRSS:")?,
            Some(10.0),
        ),
        Row::memory("`serve`, after 10,000 events", late, None),
        Row::memory(
            "Its growth from 2,000 events to 10,000",
            late - early,
            Some(1.0),
        ),
    ])
}

struct Server {
    process: Running,
    address: SocketAddr,
    _place: Place,
}

impl Server {
    fn start(binary: &Path, model: &Model) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let place = Place::new(
            binary,
            &format!(
                "{}[gateway]\nbind = '{address}'\ntoken_env = 'TOKEN'",
                model.config()
            ),
        )?;
        let process = Running(
            place
                .tollgate(&["serve"])
                .env("TOKEN", TOKEN)
                .stderr(Stdio::null())
                .spawn()?,
        );
        Ok(Self {
            process,
            address,
            _place: place,
        })
    }

    /// One field of its status, in megabytes, once it has settled.
    fn memory(&self, field: &str) -> Result<f64> {
        std::thread::sleep(Duration::from_secs(2));
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(field))
            .context("`serve` has ended")?;
        Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0 / 1e6)
    }
}

/// Each event is a whole turn, with one `file_read`. A conversation has ten of them.
fn send(address: SocketAddr, events: Range<u32>) -> Result<()> {
    let mut stream = &TcpStream::connect(address)?;
    let mut replies = BufReader::new(stream);
    for number in events {
        let body =
            json!({ "text": "What is the number?", "conversation": format!("c{}", number / 10) })
                .to_string();
        let head = format!(
            "POST /v1/events?wait=60 HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {TOKEN}"
        );
        stream.write_all(
            format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
        let reply = read_message(&mut replies)?.unwrap_or_default();
        ensure!(reply.contains("4711"), "event {number} got {reply}");
    }
    Ok(())
}
