//! Splits a body into JSON events. It goes by what the body holds, since servers mislabel it.

use serde_json::{Deserializer, Value, json};
use tollgate_text::json;

use crate::error::{CHECK_URL, Kind, RequestError};

const MAX_EVENT_MIB: usize = 4;
const MAX_BODY_MIB: usize = 64;

#[derive(Debug, PartialEq)]
pub(crate) enum Item {
    Event(Value),
    /// The `[DONE]` that ends a stream.
    Done,
}

#[derive(Default)]
pub(crate) struct Parser {
    line: Vec<u8>,
    after_cr: bool,
    /// The data lines of the event in hand.
    data: String,
    /// The lines that belong to no event: the whole reply, if the server does not stream.
    plain: String,
    streams: bool,
    total: usize,
}

impl Parser {
    /// Takes in the next bytes, or none at the end of the body, and adds what they complete to
    /// `items`.
    pub(crate) fn push(&mut self, bytes: &[u8], items: &mut Vec<Item>) -> Result<(), RequestError> {
        self.total += bytes.len();
        if self.total > MAX_BODY_MIB << 20 {
            return Err(RequestError::too_large(format_args!(
                "a reply of over {MAX_BODY_MIB} MiB"
            )));
        }
        if self.line.len() + self.data.len() + self.plain.len() > MAX_EVENT_MIB << 20 {
            return Err(RequestError::too_large(format_args!(
                "over {MAX_EVENT_MIB} MiB in one piece"
            )));
        }
        for &byte in bytes {
            match byte {
                b'\n' if self.after_cr => {}
                b'\r' | b'\n' => self.end_line(items)?,
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        if bytes.is_empty() {
            self.end_body(items)
        } else {
            Ok(())
        }
    }

    fn end_line(&mut self, items: &mut Vec<Item>) -> Result<(), RequestError> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = tollgate_text::without_bom(&line);
        match line.split_once(':').unwrap_or((line, "")) {
            _ if line.is_empty() => self.end_event(items)?,
            ("data", done) if done.trim() == "[DONE]" => {
                self.end_event(items)?;
                items.push(Item::Done);
            }
            ("data", data) => self.data.extend([data, "\n"]),
            // Older llama.cpp servers have a field of their own for errors.
            ("error", error) => {
                let error = json::parse(error).unwrap_or_else(|_| json!(error));
                items.push(Item::Event(json!({ "error": error })));
            }
            ("" | "event" | "id" | "retry", _) => {}
            _ => self.plain.extend([line, "\n"]),
        }
        Ok(())
    }

    /// Data that cannot be read may have been part of a call, so the reply is void.
    fn end_event(&mut self, items: &mut Vec<Item>) -> Result<(), RequestError> {
        json::check(&self.data)?;
        for event in Deserializer::from_str(&std::mem::take(&mut self.data)).into_iter() {
            let garbled =
                |_| RequestError::new(Kind::Transient, "the stream held a broken event", "");
            items.push(Item::Event(event.map_err(garbled)?));
            self.streams = true;
        }
        Ok(())
    }

    fn end_body(&mut self, items: &mut Vec<Item>) -> Result<(), RequestError> {
        self.end_line(items)?;
        self.end_event(items)?;
        if self.streams {
            return Ok(());
        }
        json::check(&self.plain)?;
        match serde_json::from_str(&self.plain) {
            Ok(reply) => items.push(Item::Event(reply)),
            Err(error) if error.is_eof() => return Err(RequestError::dropped()),
            Err(_) => return Err(self.not_a_reply()),
        }
        Ok(())
    }

    /// Why the body ended with no whole reply.
    pub(crate) fn unfinished(&self) -> RequestError {
        if self.streams {
            RequestError::dropped()
        } else {
            self.not_a_reply()
        }
    }

    fn not_a_reply(&self) -> RequestError {
        RequestError::new(
            Kind::Permanent,
            format!("the answer is not a model's reply: {}", self.plain),
            CHECK_URL,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_chunk_borders_do_not_matter() {
        let stream = "\u{feff}data: {\"a\":\ndata:\"é🦀\"}\n\n\
            : ping\nevent: x\nid: 1\ndata: 1\ndata: 2\n\ndata: [DONE]";
        let events = [
            Item::Event(json!({"a": "é🦀"})),
            Item::Event(json!(1)),
            Item::Event(json!(2)),
            Item::Done,
        ];
        for line_end in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', line_end);
            for size in 1..stream.len() {
                let mut parser = Parser::default();
                let mut items = Vec::new();
                for chunk in stream.as_bytes().chunks(size).chain([&[][..]]) {
                    parser.push(chunk, &mut items).unwrap();
                }
                assert_eq!(items, events, "{line_end:?} in chunks of {size}");
            }
        }
    }
}
