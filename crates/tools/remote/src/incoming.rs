//! Reads a node's output, and hands rmcp only messages that it can take.
//!
//! rmcp drops a message that has noise before it, refuses a whole result for one odd part, and
//! builds a tree of any size. So results and tool lists are read here, part by part, and passed on
//! in a plain form.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value, json};
use tollgate_text::json;

use crate::process::Process;
use crate::{listing, result};

/// The limit on one message, and on a whole tool list.
pub(crate) const MAX_BYTES: usize = tollgate_link::MAX_MESSAGE_BYTES;
/// How many braces on one line are tried in vain as the start of a message.
const MAX_FALSE_STARTS: usize = 64;

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(rename = "jsonrpc", borrow)]
    _version: &'a RawValue,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    result: Option<&'a RawValue>,
}

/// The node's messages, one a line. All else that a process prints is kept with its standard error.
pub(crate) fn messages(lines: PipeReader, process: Option<Arc<Process>>) -> io::Result<PipeReader> {
    let (reader, mut writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        let keep_noise = |noise: &str| process.iter().for_each(|it| it.keep_noise(noise));
        _ = relay(BufReader::new(lines), &mut writer, &keep_noise);
        process.iter().for_each(|it| it.note_stream_closed());
    })?;
    Ok(reader)
}

fn relay(
    mut input: impl BufRead,
    output: &mut impl Write,
    keep_noise: &dyn Fn(&str),
) -> io::Result<()> {
    // rmcp refuses a line that is too long without parsing it, so such a line passes, in pieces.
    let mut too_long = false;
    loop {
        let mut line = Vec::new();
        let mut piece = input.by_ref().take(MAX_BYTES as u64 + 1);
        if piece.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        too_long |= line.len() > MAX_BYTES;
        if too_long {
            output.write_all(&line)?;
        } else {
            relay_line(&String::from_utf8_lossy(&line), output, keep_noise)?;
        }
        too_long &= !line.ends_with(b"\n");
    }
}

fn relay_line(
    mut line: &str,
    output: &mut impl Write,
    keep_noise: &dyn Fn(&str),
) -> io::Result<()> {
    while let Some((noise, text, message)) = find_message(line) {
        keep_noise(noise);
        if let Some(plain) = plain(&message, text) {
            output.write_all((plain + "\n").as_bytes())?;
        }
        line = line.get(noise.len() + text.len()..).unwrap_or_default();
    }
    keep_noise(line);
    Ok(())
}

/// The noise before the first message, and that message as text and in its parts.
fn find_message(line: &str) -> Option<(&str, &str, Message<'_>)> {
    let mut start = 0;
    for _ in 0..MAX_FALSE_STARTS {
        start += line.get(start..)?.find('{')?;
        let (noise, rest) = line.split_at_checked(start)?;
        let Some(Ok(value)) = Deserializer::from_str(rest).into_iter::<&RawValue>().next() else {
            start += 1;
            continue;
        };
        match serde_json::from_str(value.get()) {
            Ok(message) => return Some((noise, value.get(), message)),
            // A log line in JSON may quote a message, which must not count as one.
            Err(_) => start += value.get().len(),
        }
    }
    None
}

/// What rmcp gets in place of `text`, if anything.
fn plain(message: &Message<'_>, text: &str) -> Option<String> {
    let answers = message.id.filter(|_| message.method.is_none());
    let Some(id) = answers.and_then(|id| json::parse::<Value>(id.get()).ok()) else {
        return json::check(text).is_ok().then(|| text.into());
    };
    let result = message
        .result
        .and_then(|raw| result::plain(raw).or_else(|| listing::plain(raw)));
    let answer = match (result, json::check(text)) {
        (Some(result), _) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        (None, Ok(())) => return Some(text.into()),
        (None, Err(limit)) => {
            let error = json!({ "code": -32603, "message": limit.to_string() });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        }
    };
    Some(answer.to_string())
}
