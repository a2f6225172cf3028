//! Ollama cuts a prompt to its context size without an error, oldest messages first, so the task is
//! the first thing lost. This learns that size from the server, or else from its counts of tokens.
//!
//! Only a loaded model has a size, so all of this happens after a reply.

use serde_json::Value;

use crate::sizes::Sizes;
use crate::text_at;

/// Ollama's default on most machines: <https://docs.ollama.com/context-length>.
const USUAL_WINDOW: usize = 4096;
const MIN_WINDOW: usize = 2048;
/// A smaller count is a placeholder, or leaves out what was cached.
const MIN_COUNT: usize = 512;
/// How far from the window the count of a prompt that fills it may be.
const MARGIN: usize = 16;
/// Most text takes between these two numbers of bytes for a token.
const FEW_BYTES: usize = 3;
const MANY_BYTES: usize = 5;
/// No ordinary text has more characters to a token, once repeated ones are left out.
const MAX_CHARACTERS: usize = 7;

/// What is known of the model's context window.
#[derive(Default)]
pub(crate) struct Window {
    pub(crate) tokens: Option<usize>,
    pub(crate) is_ollama: bool,
    asked: bool,
    /// Whether `tokens` is the server's own word.
    stated: bool,
    /// The largest count that matched the size of its prompt.
    largest_whole: usize,
    /// The last prompt whose count did.
    last_whole: Option<Sizes>,
    /// The size that the user was last told.
    announced: Option<usize>,
}

impl Window {
    /// Ollama is asked after each reply, since it may be restarted with another size. Any other
    /// server is asked once, and only if it may have cut this prompt.
    pub(crate) fn should_ask(&self, sizes: &Sizes) -> bool {
        let may_be_cut = sizes.counted >= MIN_COUNT
            && sizes.bytes / FEW_BYTES > USUAL_WINDOW
            && (sizes.counted <= USUAL_WINDOW || sizes.bytes / MANY_BYTES > sizes.counted);
        self.stated || (!self.asked && (self.is_ollama || may_be_cut))
    }

    /// Takes in Ollama's list of loaded models, or null if the server gave none.
    pub(crate) fn learn(&mut self, loaded: &Value, model: &str) {
        self.asked = true;
        let plain = |name: &str| name.trim_end_matches(":latest").to_lowercase();
        let mut models = loaded["models"].as_array().into_iter().flatten();
        let entry = models.find(|entry| {
            ["/name", "/model"]
                .iter()
                .any(|field| plain(text_at(entry, field)) == plain(model))
        });
        let tokens = entry
            .and_then(|entry| entry["context_length"].as_u64()?.try_into().ok())
            .filter(|tokens| *tokens > 0);
        self.stated |= tokens.is_some();
        self.tokens = tokens.or(self.tokens);
    }

    /// The window's size, if the prompt did not fit it. `known` is the size that was known when the
    /// prompt was made.
    pub(crate) fn overflow(&mut self, sizes: Sizes, known: Option<usize>) -> Option<usize> {
        if !self.stated {
            return self.guess_from_count(sizes);
        }
        let window = self.tokens?;
        let is_full = sizes.counted.saturating_add(MARGIN) >= window;
        let may_be_over = sizes.bytes / FEW_BYTES > window;
        let is_short = sizes.counted > 0 && sizes.characters / MANY_BYTES > sizes.counted;
        (is_full || (may_be_over && (is_short || known != self.tokens))).then_some(window)
    }

    /// The window's size, once, if it is too small for real work.
    pub(crate) fn announcement(&mut self) -> Option<usize> {
        let is_new = std::mem::replace(&mut self.announced, self.tokens) != self.tokens;
        self.tokens
            .filter(|tokens| is_new && *tokens <= 4 * USUAL_WINDOW)
    }

    fn guess_from_count(&mut self, sizes: Sizes) -> Option<usize> {
        let counted = sizes.counted;
        if counted < MIN_COUNT {
            return None;
        }
        let matches_size = sizes.bytes / MANY_BYTES <= counted;
        // A cut inside a message leaves the window full, and windows are powers of two.
        let round = (counted - MARGIN).checked_next_power_of_two()?;
        let is_full = round >= MIN_WINDOW && round.abs_diff(counted) <= MARGIN;
        let is_suspect = self.is_ollama || !matches_size || counted == USUAL_WINDOW;
        let window = if is_full && is_suspect {
            round
        } else if self.has_lost_messages(&sizes) {
            let seen = self.largest_whole.max(counted).max(USUAL_WINDOW);
            seen.checked_next_power_of_two()?
        } else {
            if matches_size {
                self.largest_whole = self.largest_whole.max(counted);
                self.last_whole = Some(sizes);
            }
            self.tokens.take_if(|window| counted > *window + MARGIN);
            return None;
        };
        self.tokens = Some(window);
        self.tokens
    }

    /// Whether the count is too small for the prompt, or has not grown along with it.
    fn has_lost_messages(&self, sizes: &Sizes) -> bool {
        // A server that gives the same count for everything has not counted.
        let counts_truly = self.is_ollama || ![0, sizes.counted].contains(&self.largest_whole);
        // Ollama's usual window is the likely cause of any count below it, so less is excused.
        let is_likely = self.is_ollama && self.largest_whole.max(sizes.counted) <= USUAL_WINDOW;
        let per_token = if is_likely {
            MANY_BYTES
        } else {
            MAX_CHARACTERS
        };
        let least = match &self.last_whole {
            Some(last) if sizes.continues(last) => {
                let added = sizes.characters.saturating_sub(last.characters);
                last.counted.saturating_add(added / per_token)
            }
            _ => sizes.characters / per_token,
        };
        counts_truly && sizes.bytes / FEW_BYTES > USUAL_WINDOW && sizes.counted < least - least / 10
    }
}
