//! Reads a stream of server-sent events.

use std::io::{self, BufRead, ErrorKind};
use std::time::Duration;

use tollgate_link::MAX_MESSAGE_BYTES;

/// Where a stream has got to. It outlasts the connection, so that the stream can be resumed.
#[derive(Default)]
pub(crate) struct Position {
    pub(crate) last_id: Option<String>,
    /// How long the server wants a client to wait before it comes back.
    pub(crate) retry: Option<Duration>,
}

pub(crate) struct Events<R> {
    input: R,
    after_cr: bool,
}

impl<R: BufRead> Events<R> {
    pub(crate) fn new(input: R) -> Self {
        Self {
            input,
            after_cr: false,
        }
    }

    /// The data of the next message. An event that is cut short does not count, and one over the
    /// limit fails with [`ErrorKind::FileTooLarge`].
    pub(crate) fn next(&mut self, position: &mut Position) -> io::Result<Option<String>> {
        let mut data = String::new();
        let mut id = None;
        let mut is_message = true;
        while let Some(line) = self.line(MAX_MESSAGE_BYTES.saturating_sub(data.len()))? {
            let line = String::from_utf8_lossy(&line);
            let line = tollgate_text::without_bom(&line);
            let (field, value) = line.split_once(':').unwrap_or((line, ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            match field {
                "data" => data.extend([value, "\n"]),
                "event" => is_message = matches!(value, "" | "message"),
                "id" => id = Some(value.to_owned()),
                "retry" => position.retry = value.parse().ok().map(Duration::from_millis),
                _ if line.is_empty() => {
                    position.last_id = id.take().or(position.last_id.take());
                    if is_message && !data.trim().is_empty() {
                        return Ok(Some(data));
                    }
                    data.clear();
                    is_message = true;
                }
                _ => {}
            }
        }
        Ok(None)
    }

    /// A line ends with CR, LF or both.
    fn line(&mut self, limit: usize) -> io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        loop {
            let bytes = match self.input.fill_buf() {
                Ok([]) => return Ok(None),
                Ok(bytes) => bytes,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            };
            if std::mem::take(&mut self.after_cr) && bytes.starts_with(b"\n") {
                self.input.consume(1);
                continue;
            }
            let end = bytes.iter().position(|byte| b"\r\n".contains(byte));
            let (text, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            line.extend_from_slice(text);
            self.after_cr = rest.starts_with(b"\r");
            let used = text.len() + usize::from(end.is_some());
            self.input.consume(used);
            if line.len() > limit {
                return Err(ErrorKind::FileTooLarge.into());
            }
            if end.is_some() {
                return Ok(Some(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::BufReader;

    use super::*;

    #[test]
    fn line_ends_and_chunk_borders_do_not_matter() {
        let stream = "\u{feff}id: 1\nretry: 5\ndata:\n\n: ping\n\nevent: other\ndata: x\n\n\
            event: message\nid: 2\ndata: {\"a\":\ndata:\"é\"}\n\nid: 3\ndata: cut short\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', line_end);
            for size in 1..stream.len() {
                let mut events = Events::new(BufReader::with_capacity(size, stream.as_bytes()));
                let mut position = Position::default();
                let first = events.next(&mut position).unwrap();
                assert_eq!(first.as_deref(), Some("{\"a\":\n\"é\"}\n"));
                assert_eq!(events.next(&mut position).unwrap(), None);
                assert_eq!(position.last_id.as_deref(), Some("2"));
                assert_eq!(position.retry, Some(Duration::from_millis(5)));
            }
        }
    }
}
