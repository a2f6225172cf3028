//! A model that answers at once: first with a `file_read`, then with what the file says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde_json::json;

pub(super) struct Model {
    pub(super) url: String,
    /// The first request of each of the two kinds.
    pub(super) requests: Arc<[OnceLock<String>; 2]>,
}

impl Model {
    pub(super) fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr()?),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&model.requests);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let requests = Arc::clone(&requests);
                std::thread::spawn(move || answer(&stream, &requests));
            }
        });
        Ok(model)
    }

    pub(super) fn config(&self) -> String {
        format!("[provider]\nbase_url = '{}'\nmodel = 'mock'\n", self.url)
    }
}

/// Answers requests until the connection closes.
fn answer(mut stream: &TcpStream, [first, second]: &[OnceLock<String>; 2]) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while let Some(body) = read_message(&mut reader)? {
        // Only the end of the last message is looked at, so a long history costs the mock nothing.
        let has_result = body.rfind("\"role\":\"tool\"") > body.rfind("\"role\":\"user\"");
        let function = json!({ "name": "file_read", "arguments": r#"{"path":"notes.txt"}"# });
        let call = json!({ "index": 0, "id": "c1", "function": function });
        let (seen, delta, finish) = match has_result {
            true => (
                second,
                json!({ "content": "notes.txt says that the number is 4711." }),
                "stop",
            ),
            false => (first, json!({ "tool_calls": [call] }), "tool_calls"),
        };
        seen.get_or_init(|| body);
        let events = format!(
            "data: {}\n\ndata: [DONE]\n\n",
            json!({ "choices": [{ "delta": delta, "finish_reason": finish }] })
        );
        let head = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}",
            events.len()
        );
        stream.write_all(format!("{head}\r\n\r\n{events}").as_bytes())?;
    }
    Ok(())
}

/// The body of the next HTTP message, which must state its length.
pub(super) fn read_message(reader: &mut impl BufRead) -> Result<Option<String>> {
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let head = head.to_lowercase();
    let length = head
        .lines()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    Ok(length
        .map(|length| std::io::read_to_string(reader.take(length)))
        .transpose()?)
}
