//! The demo's web site, on loopback. It keeps its own list of requests, as proof of what left.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

/// Stands for the site's address in the demo's files, since the system chooses the port.
const PLACEHOLDER: &str = "@SITE@";
const MAX_REQUEST_BYTES: u64 = 16 << 10;
const TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Site {
    address: SocketAddr,
    requests: Receiver<String>,
}

impl Site {
    /// Answers every request with `page`, until the process ends.
    pub(super) fn start(page: &str) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (log, requests) = channel();
        let address = listener.local_addr()?;
        let site = Self { address, requests };
        let page = site.fill(page);
        std::thread::Builder::new().spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                // A failure shows as that of the call.
                _ = answer(&stream, &page, &log);
            }
        })?;
        Ok(site)
    }

    /// `text`, with this site's address in it.
    pub(super) fn fill(&self, text: &str) -> String {
        text.replace(PLACEHOLDER, &self.address.to_string())
    }

    /// The method and path of each request so far.
    pub(super) fn requests(self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn answer(mut stream: &TcpStream, page: &str, log: &Sender<String>) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    let lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines();
    let head: Vec<String> = lines
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    if let Some((request, _version)) = head.first().and_then(|line| line.rsplit_once(' ')) {
        _ = log.send(request.into());
    }
    write!(
        stream,
        "HTTP/1.0 200 OK\r\ncontent-type: text/html\r\n\r\n{page}"
    )
}
