//! Answers, after the fact, whether a call really gave a result.

use serde::Deserialize;
use serde_json::{Value, json};
use tollgate_kernel::{Error, digest};

use crate::call::canonical;
use crate::line::{BEGIN, END, LogLine};
use crate::{Call, Head, Reader, Status, Trust};

/// That a call succeeded with a value.
#[derive(Debug, Clone, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with \"tool\", \"args\" and \"value\""
)]
#[non_exhaustive]
pub struct Claim {
    /// The tool's name.
    pub tool: String,
    /// The arguments, with secrets redacted as they were in the log.
    #[serde(default = "no_args")]
    pub args: Value,
    /// The whole result, as the caller was given it.
    pub value: String,
    /// If given, the call must have had this receipt.
    pub receipt: Option<String>,
    /// If given, the call must have been in this session.
    pub session: Option<String>,
}

fn no_args() -> Value {
    json!({})
}

impl Claim {
    /// Why `call`, which had the claimed tool and arguments, does not bear the claim out.
    fn objection(&self, call: &Call, result: &str) -> Option<&'static str> {
        match call.status {
            Status::Blocked => Some("was blocked"),
            Status::Failed => Some("failed"),
            Status::Running | Status::Interrupted => Some("has no recorded end"),
            Status::Ok if call.digest.as_deref() != Some(result) => Some("gave another result"),
            Status::Ok if self.receipt.is_some() && self.receipt != call.receipt => {
                Some("was given another receipt")
            }
            Status::Ok => None,
        }
    }
}

impl Reader {
    /// The last call that bears `claim` out, with its line, or why there is none. A log that does
    /// not [`verify`](Self::verify) bears out nothing.
    pub fn claim(
        &self,
        claim: &Claim,
        trust: &Trust,
        known: Option<Head>,
        progress: &dyn Fn(u64),
    ) -> Result<Result<(u64, Call), String>, Error> {
        let mut args = claim.args.clone();
        // The engine takes this one out before a call is recorded.
        if let Value::Object(fields) = &mut args {
            fields.remove("cites");
        }
        let args = digest(canonical(&args));
        let result = digest(&claim.value);
        let mut found = Err("no call of this tool with these arguments is recorded".to_owned());
        let mut consider = |line: &LogLine<'_>, bytes: &[u8]| {
            // Looking for the digest first spares parsing nearly every line.
            if (line.is(BEGIN) || line.is(END))
                && str::from_utf8(bytes).is_ok_and(|text| text.contains(&args))
                && let Ok(call) = serde_json::from_slice::<Call>(bytes)
                && call.tool == claim.tool
                && call.args_digest == args
                && claim
                    .session
                    .as_ref()
                    .is_none_or(|session| *session == call.session)
            {
                match claim.objection(&call, &result) {
                    None => found = Ok((line.n, call)),
                    Some(why) if found.is_err() => {
                        found = Err(format!("the last such call, at line {}, {why}", line.n))
                    }
                    Some(_) => {}
                }
            }
        };
        let summary = self.walk(trust, known, progress, &mut consider)?;
        Ok(match summary.fault {
            Some(fault) => Err(format!("the log does not verify: {fault}")),
            None => found,
        })
    }
}
