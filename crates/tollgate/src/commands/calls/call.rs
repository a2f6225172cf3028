//! `tollgate call`.

use std::sync::Arc;

use serde_json::{Value, json};
use tollgate_kernel::{Approver, Cancel, Engine, Error, Record, Sender, Session};

use super::input::{Handled, Handler, Input};
use super::request::Request;
use crate::commands::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::interrupt::Interrupt;
use crate::runtime::{as_users_own, new_session};
use crate::terminal::{self, Terminal, draw};

#[derive(clap::Args)]
pub(crate) struct Call {
    #[command(flatten)]
    input: Input,
}

impl Command for Call {
    fn run(self, options: &Options) -> CommandResult {
        let runtime = options.runtime()?;
        let engine = Arc::new(runtime.engine().map_err(Failure::Usage)?);
        let interrupt = Interrupt::watch(&engine, runtime.switch()?)?;
        let approver = match runtime.approver().map_err(Failure::Usage)? {
            Some(approver) => approver,
            None => Arc::new(Terminal::new(options.json, runtime.approval_timeout())),
        };
        let mut caller = Caller {
            engine: &engine,
            session: new_session(Sender::operator("terminal"))?,
            approver,
            cancel: interrupt.cancel(),
            json: options.json,
        };
        self.input
            .answer(&mut caller, options.json, &interrupt.signalled())
    }

    fn listed_as(&self) -> Option<&'static str> {
        Some("call")
    }
}

struct Caller<'a> {
    engine: &'a Engine,
    session: Session,
    approver: Arc<dyn Approver>,
    cancel: Cancel,
    json: bool,
}

impl Handler for Caller<'_> {
    fn handle(&mut self, request: Request) -> Result<Handled, Error> {
        let engine = self.engine;
        let passed = match request {
            Request::Call(sender, call) => {
                self.session.sender = sender;
                let record = as_users_own(&mut self.session, |session| {
                    engine.call(session, &call, &*self.approver, &self.cancel)
                });
                self.show_record(&record)?;
                record.ok()
            }
            Request::Claim(claim) => {
                let verified = engine.verify(&self.session, &claim.tool, &claim.args, &claim.value);
                self.show_verified(verified)?;
                verified
            }
        };
        Ok(Handled::Answered { passed })
    }

    fn refusal(&self, error: &Error) -> Value {
        json!({ "ok": false, "error": error.to_string() })
    }
}

impl Caller<'_> {
    fn show_record(&self, record: &Record) -> Result<(), Error> {
        if self.json {
            return terminal::print_json(&tollgate_report::reply(record));
        }
        if !record.value.is_empty() {
            terminal::print(&record.value)?;
        }
        if let Some(exit) = &record.exit
            && !exit.stderr.is_empty()
        {
            terminal::note(exit.stderr.trim_end());
        }
        draw::call(record).say();
        Ok(())
    }

    fn show_verified(&self, verified: bool) -> Result<(), Error> {
        if self.json {
            terminal::print_json(&json!({ "verified": verified }))
        } else if verified {
            terminal::print("verified")
        } else {
            terminal::print("not verified: no receipt matches")
        }
    }
}
