//! A call's arguments as a person reads them under an answer and in the audit log.

use serde_json::Value;
use tollgate_kernel::Redactor;
use tollgate_text::Secrets;

use crate::offer::shorten;

const MAX_CHARS: usize = 400;

/// Such as `port="uno" text="PUMP ON"`. The shortest come first, so that a long one does not push
/// them out of view.
pub(crate) fn arguments(args: &Value, secrets: &Secrets) -> String {
    let args = secrets.redact_json(args);
    let fields = args.as_object().into_iter().flatten();
    let mut shown: Vec<String> = fields
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    shown.sort_by_key(String::len);
    shorten(&shown.join(" "), MAX_CHARS)
}
