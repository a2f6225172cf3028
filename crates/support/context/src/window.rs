//! How much history the model takes, by the config and by what its server has said.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use tollgate_kernel::{Provider, Step};
use tollgate_sync::lock;

use crate::size::{self, BYTES_PER_TOKEN};

/// What a small window keeps free for the reply, up to a quarter of it.
const REPLY_TOKENS: usize = 4096;
/// A count that makes tokens longer than this is not of the whole prompt.
const MAX_BYTES_PER_TOKEN: usize = 8;
/// A token holds at least a byte, but a server's template adds some of its own.
const TEMPLATE_TOKENS: usize = 1000;
/// Room for the task and a short result, however much the system prompt and the tools take.
const MIN_ROOM: usize = 1024;
/// A history is compacted at this size whatever the window, which bounds a session's memory.
const MAX_ROOM: usize = 4 << 20;
const MAX_COUNTS: usize = 64;

#[derive(Default)]
pub(crate) struct Window(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// The provider that all of this is about.
    provider: Option<Weak<dyn Provider>>,
    /// The size to keep prompts to, since the server refused a larger one.
    max_prompt_bytes: Option<usize>,
    /// The last count of each recent session.
    counts: VecDeque<Count>,
}

/// The size of a prompt, and the tokens that the server found in it.
struct Count {
    session: String,
    bytes: usize,
    tokens: usize,
}

impl Window {
    /// The most bytes of history that the next request should carry.
    pub(crate) fn room(&self, step: &Step<'_>) -> usize {
        let tokens = max_prompt_tokens(step);
        let known = self.known(step);
        let mut counts = known.counts.iter();
        let bytes = match counts.find(|count| count.session == step.session.id) {
            Some(count) => count.bytes_for(tokens),
            None => tokens.saturating_mul(BYTES_PER_TOKEN),
        };
        let bytes = bytes.min(known.max_prompt_bytes.unwrap_or(usize::MAX));
        let room = bytes.saturating_sub(fixed_bytes(step));
        room.clamp(MIN_ROOM, MAX_ROOM)
    }

    /// Notes the server's count of the prompt that was just sent.
    pub(crate) fn measure(&self, step: &Step<'_>, tokens: u64) {
        let bytes = fixed_bytes(step) + size::of_messages(&step.session.transcript);
        let tokens = usize::try_from(tokens).unwrap_or(usize::MAX);
        let session = step.session.id.clone();
        let counts = &mut self.known(step).counts;
        counts.retain(|count| count.session != session);
        if tokens > bytes / MAX_BYTES_PER_TOKEN {
            counts.push_front(Count {
                session,
                bytes,
                tokens: tokens.min(bytes + TEMPLATE_TOKENS),
            });
            counts.truncate(MAX_COUNTS);
        }
    }

    /// After a refusal, the server has taken a history that was fitted to `room`.
    pub(crate) fn learn(&self, step: &Step<'_>, room: usize) {
        let taken = size::of_messages(&step.session.transcript);
        self.known(step).max_prompt_bytes = Some(fixed_bytes(step) + room.max(taken));
    }

    fn known(&self, step: &Step<'_>) -> MutexGuard<'_, Known> {
        let mut known = lock(&self.0);
        let provider = Arc::downgrade(&step.agent.provider);
        if !(known.provider.as_ref()).is_some_and(|last| last.ptr_eq(&provider)) {
            *known = Known {
                provider: Some(provider),
                ..Known::default()
            };
        }
        known
    }
}

impl Count {
    /// The size of a prompt of `tokens`. Text that was not counted may be denser than what was.
    fn bytes_for(&self, tokens: usize) -> usize {
        let scaled = (tokens as u64).saturating_mul(self.bytes as u64) / self.tokens as u64;
        let more = tokens.saturating_sub(self.tokens);
        let cautious = more.saturating_mul(BYTES_PER_TOKEN);
        let scaled = usize::try_from(scaled).unwrap_or(usize::MAX);
        scaled.min(self.bytes.saturating_add(cautious))
    }
}

/// The rest of the window is for the reply, and for the error of an estimate.
fn max_prompt_tokens(step: &Step<'_>) -> usize {
    let configured = step.agent.limits.context_tokens;
    let reported = step.agent.provider.context_window();
    let window = reported.map_or(configured, |reported| reported.min(configured));
    window - (window / 10).max(REPLY_TOKENS.min(window / 4))
}

fn fixed_bytes(step: &Step<'_>) -> usize {
    step.agent.system.len() + size::of_tools(step.tools)
}
