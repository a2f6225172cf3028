//! Takes requests from the arguments or from standard input, and has each one answered.

use std::io::{BufReader, IsTerminal};
use std::process::ExitCode;

use serde_json::Value;
use tollgate_kernel::{Cancel, Error};

use super::request::{Request, Requests};
use crate::commands::{CommandResult, INTERRUPTED, status};
use crate::failure::Failure;
use crate::terminal::{self, Stdin};

#[derive(clap::Args)]
pub(super) struct Input {
    /// A call such as '{"tool":"file_read","args":{"path":"a.txt"}}'; with none, one a line from
    /// standard input
    call: Option<String>,
    /// A shell command, in place of a call
    #[arg(last = true, conflicts_with = "call")]
    command: Vec<String>,
}

/// What `check` or `call` does with a request.
pub(super) trait Handler {
    /// Answers one request. An error ends the stream.
    fn handle(&mut self, request: Request) -> Result<Handled, Error>;

    /// The JSON that answers an invalid request.
    fn refusal(&self, error: &Error) -> Value;
}

/// What came of one request.
pub(super) enum Handled {
    /// It has been answered; `passed` says whether the call passed or the claim held.
    Answered { passed: bool },
    /// It is invalid, and has not been answered.
    Invalid(Error),
}

impl Input {
    /// Whether it would wait for a person to type requests.
    #[cfg(feature = "roles")]
    pub(super) fn is_typed(&self) -> bool {
        self.call.is_none() && self.command.is_empty() && std::io::stdin().is_terminal()
    }

    /// Answers every request. Only a single request decides the status.
    pub(super) fn answer(
        &self,
        handler: &mut dyn Handler,
        json: bool,
        cancel: &Cancel,
    ) -> CommandResult {
        let passed = match self.single_request()? {
            Some(request) => answer_one(handler, Ok(request), json),
            None => answer_stream(handler, json, cancel).map(|()| true),
        };
        if cancel.check().is_err() {
            return Ok(ExitCode::from(INTERRUPTED));
        }
        Ok(status(passed?))
    }

    fn single_request(&self) -> Result<Option<Request>, Failure> {
        if !self.command.is_empty() {
            return Request::shell(&self.command)
                .map(Some)
                .map_err(Failure::Usage);
        }
        let Some(text) = &self.call else {
            return Ok(None);
        };
        match Request::parse(text.as_bytes()) {
            Ok(request) => Ok(Some(request)),
            Err(error) => Err(Failure::usage(format!(
                "{error}; to give a shell command, put -- before it"
            ))),
        }
    }
}

fn answer_stream(handler: &mut dyn Handler, json: bool, cancel: &Cancel) -> Result<(), Error> {
    if std::io::stdin().is_terminal() {
        terminal::note("Reading one JSON call a line. Ctrl-D ends.");
    }
    for request in Requests::new(BufReader::new(Stdin(cancel.clone()))) {
        cancel.check()?;
        answer_one(handler, request?, json)?;
    }
    Ok(())
}

/// Returns whether the request passed.
fn answer_one(
    handler: &mut dyn Handler,
    request: Result<Request, Error>,
    json: bool,
) -> Result<bool, Error> {
    let handled = match request {
        Ok(request) => handler.handle(request)?,
        Err(error) => Handled::Invalid(error),
    };
    match handled {
        Handled::Answered { passed } => return Ok(passed),
        Handled::Invalid(error) if json => terminal::print_json(&handler.refusal(&error))?,
        Handled::Invalid(error) => terminal::complain(&error.to_string()),
    }
    Ok(false)
}
