//! The HTTP that the proxy speaks: `CONNECT`, or one plain request for each connection.
//!
//! A plain request is written out anew, and exactly its body is passed on. So nothing that follows
//! it can reach a server, or a further proxy, as a request that was never judged.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use httparse::{EMPTY_HEADER, Header, Status};
use tollgate_hosts::Endpoint;
use url::{Position, Url};

use crate::relay::{self, Sink};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 256;
const MAX_CHUNK_LINE_BYTES: u64 = 1 << 10;
/// They are about one hop, and are not passed on.
const HOP_HEADERS: [&str; 5] = [
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "upgrade",
];

pub(crate) const ESTABLISHED: &[u8] = b"HTTP/1.1 200 Connection established\r\n\r\n";

pub(crate) type Reader<'a> = BufReader<&'a TcpStream>;

/// What a client asks for.
pub(crate) struct Request {
    pub(crate) endpoint: Endpoint,
    /// `None` for a `CONNECT`.
    pub(crate) plain: Option<Plain>,
}

/// A request for an `http:` URL.
pub(crate) struct Plain {
    method: String,
    /// The host, and the port unless it is 80.
    authority: String,
    /// The path and query, as the client wrote them.
    path: String,
    minor_version: u8,
    /// Whole lines.
    headers: Vec<u8>,
    body: Body,
}

#[derive(Clone, Copy)]
enum Body {
    Bytes(u64),
    Chunked,
}

impl Request {
    pub(crate) fn read(client: &mut impl BufRead) -> io::Result<Self> {
        let head = read_head(client)?;
        let mut headers = [EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(invalid)?;
        let (Some(method), Some(target)) = (parsed.method, parsed.path) else {
            return Err(invalid("it has no request line"));
        };
        if method == "CONNECT" {
            let endpoint =
                Endpoint::parse(target).ok_or_else(|| invalid("it names no host:port"))?;
            return Ok(Self {
                endpoint,
                plain: None,
            });
        }
        let (url, path) = split_target(target)
            .ok_or_else(|| invalid("it must be a CONNECT, or name a whole http:// URL"))?;
        let endpoint = Endpoint::parse(&Endpoint::of(&url).to_string());
        let plain = Plain {
            method: method.into(),
            authority: url[Position::BeforeHost..Position::AfterPort].into(),
            path,
            minor_version: parsed.version.unwrap_or_default(),
            headers: lines_except(parsed.headers, &["host"]),
            body: Body::of(parsed.headers)?,
        };
        Ok(Self {
            endpoint: endpoint.ok_or_else(|| invalid("its host is not well formed"))?,
            plain: Some(plain),
        })
    }
}

impl Plain {
    /// Sends it on. With `upstream`, which holds the lines for that proxy, it keeps its whole URL.
    pub(crate) fn send(
        &self,
        upstream: Option<&str>,
        client: &mut impl BufRead,
        server: &mut impl Write,
    ) -> io::Result<()> {
        let Self {
            method,
            authority,
            path,
            minor_version,
            ..
        } = self;
        let origin = upstream.map(|_| format!("http://{authority}"));
        let start = format!(
            "{method} {}{path} HTTP/1.{minor_version}\r\nHost: {authority}\r\n{}",
            origin.unwrap_or_default(),
            upstream.unwrap_or_default()
        );
        server.write_all(&[start.as_bytes(), &self.headers, CLOSE].concat())?;
        match self.body {
            Body::Bytes(length) => copy_exactly(client, length, server)?,
            Body::Chunked => copy_chunks(client, server)?,
        }
        // The server must not see an end before the client makes one.
        io::copy(client, &mut io::sink()).map(drop)
    }
}

const CLOSE: &[u8] = b"Connection: close\r\n\r\n";

/// Passes a response on, and tells the client that no other will follow on this connection.
pub(crate) fn receive(server: &TcpStream, client: &mut Sink<'_>) -> io::Result<()> {
    let mut reader = BufReader::new(server);
    loop {
        let head = read_head(&mut reader)?;
        let mut headers = [EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head).map_err(invalid)?;
        if parsed.code.is_some_and(|code| code < 200) {
            client.write_all(&head)?;
            continue;
        }
        let status = head.split_inclusive(|&byte| byte == b'\n').next();
        let headers = lines_except(parsed.headers, &[]);
        let status = status.unwrap_or_default();
        client.write_all(&[status, &headers, CLOSE, reader.buffer()].concat())?;
        return relay::copy(server, client);
    }
}

/// Asks a further proxy for a tunnel. `lines` are more headers.
pub(crate) fn connect(mut proxy: &TcpStream, endpoint: &Endpoint, lines: &str) -> io::Result<()> {
    let request = format!("CONNECT {endpoint} HTTP/1.1\r\nHost: {endpoint}\r\n{lines}\r\n");
    proxy.write_all(request.as_bytes())?;
    // Byte by byte, since the server may speak first.
    let head = read_head(&mut BufReader::with_capacity(1, proxy))?;
    let mut headers = [EMPTY_HEADER; MAX_HEADERS];
    let mut parsed = httparse::Response::new(&mut headers);
    parsed.parse(&head).map_err(invalid)?;
    match parsed.code.unwrap_or_default() {
        200..300 => Ok(()),
        code => Err(io::Error::other(format!("it answered with status {code}"))),
    }
}

/// An answer of the proxy's own.
pub(crate) fn answer(mut client: &TcpStream, status: &str, text: &str) -> io::Result<()> {
    let answer = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{text}\n",
        text.len() + 1
    );
    client.write_all(answer.as_bytes())
}

impl Body {
    /// Refuses whatever two parsers could read differently.
    fn of(headers: &[Header<'_>]) -> io::Result<Self> {
        let values = |name: &str| -> Vec<&[u8]> {
            let named = headers
                .iter()
                .filter(|it| it.name.eq_ignore_ascii_case(name));
            named.map(|it| it.value).collect()
        };
        let length = |digits: &[u8]| {
            let digits = Some(digits).filter(|it| it.iter().all(u8::is_ascii_digit))?;
            str::from_utf8(digits).ok()?.parse().ok()
        };
        let body = match (&*values("content-length"), &*values("transfer-encoding")) {
            ([], []) => Some(Self::Bytes(0)),
            ([digits], []) => length(digits).map(Self::Bytes),
            ([], [coding]) if coding.eq_ignore_ascii_case(b"chunked") => Some(Self::Chunked),
            _ => None,
        };
        body.ok_or_else(|| invalid("the length of its body is not clear"))
    }
}

/// The URL up to its path, parsed, and the rest as it was written.
fn split_target(target: &str) -> Option<(Url, String)> {
    const SCHEME: &str = "http://";
    let (scheme, rest) = target.split_at_checked(SCHEME.len())?;
    let (authority, path) = rest.split_at_checked(rest.find(['/', '?']).unwrap_or(rest.len()))?;
    let url = Url::parse(&format!("{SCHEME}{authority}")).ok()?;
    let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
    scheme.eq_ignore_ascii_case(SCHEME).then_some((url, path))
}

/// Reads up to and with the first empty line.
fn read_head(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut from = from.take(MAX_HEAD_BYTES);
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        if from.read_until(b'\n', &mut head)? == 0 {
            return Err(match from.limit() {
                0 => invalid(format!("its head is over {MAX_HEAD_BYTES} bytes")),
                _ => io::ErrorKind::UnexpectedEof.into(),
            });
        }
    }
    Ok(head)
}

fn lines_except(headers: &[Header<'_>], names: &[&str]) -> Vec<u8> {
    let mut lines = Vec::new();
    for Header { name, value } in headers {
        let mut dropped = HOP_HEADERS.iter().chain(names);
        if !dropped.any(|dropped| name.eq_ignore_ascii_case(dropped)) {
            lines.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
    }
    lines
}

fn copy_exactly(from: &mut impl BufRead, length: u64, to: &mut impl Write) -> io::Result<()> {
    match io::copy(&mut from.take(length), to)? {
        copied if copied == length => Ok(()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Extensions and trailers are left out.
fn copy_chunks(from: &mut impl BufRead, to: &mut impl Write) -> io::Result<()> {
    loop {
        let Ok(Status::Complete((_, length))) = httparse::parse_chunk_size(&read_line(from)?)
        else {
            return Err(invalid("a chunk has no size"));
        };
        if length == 0 {
            return to.write_all(b"0\r\n\r\n");
        }
        to.write_all(format!("{length:x}\r\n").as_bytes())?;
        copy_exactly(from, length, to)?;
        if read_line(from)? != b"\r\n" {
            return Err(invalid("a chunk is longer than its size"));
        }
        to.write_all(b"\r\n")?;
    }
}

fn read_line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    from.take(MAX_CHUNK_LINE_BYTES)
        .read_until(b'\n', &mut line)?;
    Ok(line)
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed_on(upstream: Option<&str>, mut bytes: &[u8]) -> io::Result<String> {
        let plain = Request::read(&mut bytes)?
            .plain
            .ok_or_else(|| invalid("a tunnel"))?;
        let mut sent = Vec::new();
        plain.send(upstream, &mut bytes, &mut sent)?;
        Ok(String::from_utf8_lossy(&sent).into())
    }

    #[test]
    fn a_request_gets_the_host_that_was_judged_and_keeps_its_path() {
        let request = b"GET http://u:p@A.test:81/a/../%2f?q HTTP/1.1\r\nHost: b.test\r\n\
            Proxy-Authorization: x\r\nConnection: keep-alive\r\nAccept: */*\r\n\r\n";
        let rest = "HTTP/1.1\r\nHost: a.test:81\r\nAccept: */*\r\nConnection: close\r\n\r\n";
        let sent = passed_on(None, request).unwrap();
        assert_eq!(sent, format!("GET /a/../%2f?q {rest}"));
        let sent = passed_on(Some(""), request).unwrap();
        assert_eq!(sent, format!("GET http://a.test:81/a/../%2f?q {rest}"));
    }

    #[test]
    fn nothing_after_the_body_is_passed_on() {
        for (framing, end) in [
            ("\r\n", "close\r\n\r\n"),
            ("Content-Length: 2\r\n\r\nhi", "close\r\n\r\nhi"),
            (
                "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\nA: b\r\n\r\n",
                "close\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
            ),
        ] {
            let second = "GET http://b.test/ HTTP/1.1\r\n\r\n";
            let request = format!("POST http://a.test HTTP/1.1\r\n{framing}{second}");
            let sent = passed_on(Some(""), request.as_bytes()).unwrap();
            assert!(sent.ends_with(end), "{sent}");
        }
    }

    #[test]
    fn an_unclear_or_oversized_request_is_refused() {
        let long = format!("GET http://a.test/ HTTP/1.1\r\nA: {}", "a".repeat(64 << 10));
        for head in [
            "GET / HTTP/1.1",
            "GET https://a.test/ HTTP/1.1",
            "GET http://a$b.test/ HTTP/1.1",
            "CONNECT a.test HTTP/1.1",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: +1",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
            "PUT http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
            "PUT http://a.test/ HTTP/1.1\r\nTransfer-Encoding: gzip, chunked",
            &long,
        ] {
            let error = Request::read(&mut format!("{head}\r\n\r\n").as_bytes()).err();
            assert_eq!(
                error.unwrap().kind(),
                io::ErrorKind::InvalidData,
                "{head:.80}"
            );
        }
    }

    #[test]
    fn a_damaged_request_is_refused_or_goes_to_the_host_that_was_judged() {
        let whole = b"POST http://a.test:81/p HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n\
            2\r\nhi\r\n0\r\n\r\n";
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..5000 {
            let mut bytes = whole.to_vec();
            for _ in 0..random.usize(1..4) {
                let byte = random.choice(b"@#\\/?:. \r\n\0\xff%a1").unwrap();
                bytes.insert(random.usize(..bytes.len()), *byte);
            }
            if let Ok(sent) = passed_on(Some(""), &bytes) {
                let url = Url::parse(sent.split(' ').nth(1).unwrap()).unwrap();
                let judged = Request::read(&mut bytes.as_slice()).unwrap().endpoint;
                assert_eq!(Endpoint::of(&url), judged, "{sent}");
            }
        }
    }
}
