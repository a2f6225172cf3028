//! Servers send calls with no id, or with one that they have used before.

use std::collections::BTreeSet;

use tollgate_kernel::{Call, Message};

/// Gives each call an id that the transcript does not hold yet. An exact repeat under one id counts
/// once.
pub(crate) fn with_unique_ids(calls: &[Call], transcript: &[Message]) -> Vec<Call> {
    let earlier = transcript.iter().flat_map(Message::exchanges);
    let mut taken = BTreeSet::new();
    taken.extend(earlier.map(|exchange| exchange.call.id.clone()));
    let mut unique = Vec::new();
    for (index, call) in calls.iter().enumerate() {
        let is_repeat = calls.iter().take(index).any(|earlier| earlier == call);
        if is_repeat && !call.id.is_empty() {
            continue;
        }
        let mut call = call.clone();
        let mut number = taken.len();
        while call.id.is_empty() || !taken.insert(call.id.clone()) {
            // Nine letters and digits is the one form that every known server accepts.
            call.id = format!("tg{number:07}");
            number += 1;
        }
        unique.push(call);
    }
    unique
}
