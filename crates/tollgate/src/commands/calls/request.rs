//! Reads the lines that `check` and `call` answer.

use std::io::{BufRead, Read};

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_kernel::{Call, Error, Risk, Sender};

const MAX_BYTES: u64 = 16 << 20;

/// What one line asks for.
pub(super) enum Request {
    Call(Sender, Call),
    Claim(Claim),
}

/// That a call gave a value.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claim {
    pub(super) tool: String,
    #[serde(default = "no_args")]
    pub(super) args: Value,
    pub(super) value: String,
}

/// A misspelt `sender` must not make its line the operator's, so unknown fields are refused.
#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with \"tool\" and \"args\""
)]
struct Fields {
    tool: Option<String>,
    args: Option<Value>,
    risk: Option<Risk>,
    /// Nor must a null one, as from a lookup that found nobody.
    #[serde(default, deserialize_with = "present")]
    sender: Option<Value>,
    chat: Option<Value>,
    cites: Option<Vec<String>>,
    claim: Option<Claim>,
}

fn present<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(field).map(Some)
}

fn no_args() -> Value {
    json!({})
}

impl Request {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let text = str::from_utf8(bytes)
            .map_err(|_| Error::new("it is not UTF-8 text; save it as UTF-8"))?;
        tollgate_text::json::check(text).map_err(Error::new)?;
        let fields: Fields =
            serde_json::from_str(tollgate_text::without_bom(text)).map_err(|error| {
                Error::new(format!(
                    "it is not a call in JSON: {error}; a call is one object on one line"
                ))
            })?;
        let tool = match (fields.tool, fields.claim) {
            (Some(tool), None) => tool,
            (None, Some(claim)) => return Ok(Self::Claim(claim)),
            _ => return Err(Error::new("it needs either \"tool\" or \"claim\"")),
        };
        let mut call = Call::new(tool, fields.args.unwrap_or_else(no_args));
        call.risk = fields.risk.unwrap_or_default();
        call.cites = fields.cites.unwrap_or_default();
        let sender = match id(fields.sender)? {
            Some(user) => Sender::remote("terminal", user, id(fields.chat)?),
            None => Sender::operator("terminal"),
        };
        Ok(Self::Call(sender, call))
    }

    /// One word is a whole command line. Several are a program and its arguments, each kept as it
    /// is.
    pub(super) fn shell(words: &[String]) -> Result<Self, Error> {
        let command = match words {
            [line] => line.clone(),
            words => {
                let quoted: Result<Vec<_>, _> = words.iter().map(|word| quote(word)).collect();
                quoted?.join(" ")
            }
        };
        let call = Call::new("shell_exec", json!({ "command": command }));
        Ok(Self::Call(Sender::operator("terminal"), call))
    }
}

/// shlex would also quote a word such as `--color=auto`, which is harder to read and no safer.
fn quote(word: &str) -> Result<String, Error> {
    let is_plain =
        |character: char| character.is_alphanumeric() || "-_./=:,+@%".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return Ok(word.into());
    }
    shlex::try_quote(word).map(String::from).map_err(Error::new)
}

fn id(value: Option<Value>) -> Result<Option<String>, Error> {
    match value {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(Value::Number(number)) => Ok(Some(number.to_string())),
        Some(other) => Err(Error::new(format!(
            "a sender or chat is a string or a number, not {other}"
        ))),
    }
}

/// A stream with one request on each line. The outer error ends the stream; the inner is one
/// bad line.
pub(super) struct Requests<R> {
    source: R,
    number: u64,
}

impl<R: BufRead> Requests<R> {
    pub(super) fn new(source: R) -> Self {
        Self { source, number: 0 }
    }

    fn read(&mut self) -> std::io::Result<Option<Result<Request, Error>>> {
        loop {
            let mut bytes = Vec::new();
            self.number += 1;
            let mut limited = self.source.by_ref().take(MAX_BYTES + 1);
            let size = limited.read_until(b'\n', &mut bytes)? as u64;
            if size == 0 {
                return Ok(None);
            }
            let request = if size > MAX_BYTES && !bytes.ends_with(b"\n") {
                self.source.skip_until(b'\n')?;
                Err(Error::new(format!(
                    "it is over the limit of {} MiB",
                    MAX_BYTES >> 20
                )))
            } else if is_blank(&bytes) {
                continue;
            } else {
                Request::parse(bytes.trim_ascii_end())
            };
            let with_number = |error| Error::new(format!("line {}: {error}", self.number));
            return Ok(Some(request.map_err(with_number)));
        }
    }
}

impl<R: BufRead> Iterator for Requests<R> {
    type Item = Result<Result<Request, Error>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read()
            .map_err(|error| Error::new(format!("cannot read standard input: {error}")))
            .transpose()
    }
}

fn is_blank(line: &[u8]) -> bool {
    str::from_utf8(line).is_ok_and(|text| tollgate_text::without_bom(text).trim().is_empty())
}
