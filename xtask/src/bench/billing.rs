//! Counts a request's tokens and its cache as Anthropic's Messages API does.
//!
//! The rules are those of <https://platform.claude.com/docs/en/build-with-claude/prompt-caching>:
//!
//! 1. A prompt is its tools, its system prompt and its messages, in that order. Only an identical
//!    prefix is read from the cache.
//! 2. An entry is written only at a block with `cache_control`, and a request has at most four.
//! 3. From each such block, the server looks for an entry in at most 20 blocks.
//! 4. A prefix of fewer than 1,024 tokens is not cached.
//! 5. `input_tokens` counts only what is neither read from the cache nor written to it.
//!
//! Entries last five minutes there. Here they never expire, since no request waits that long.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

/// This stands in for the tokenizer, which is not public. Fewer bytes make the goal harder.
const BYTES_PER_TOKEN: usize = 3;
const MAX_BREAKPOINTS: usize = 4;
const LOOKBACK_BLOCKS: usize = 20;
const MIN_CACHED_TOKENS: usize = 1024;

#[derive(Default)]
pub(super) struct Bill {
    entries: HashSet<u64>,
    pub(super) input_tokens: usize,
    pub(super) cached_tokens: usize,
}

/// A prompt up to the end of one block.
struct Prefix {
    hash: u64,
    tokens: usize,
    is_breakpoint: bool,
}

impl Bill {
    /// The reply's `usage`, or the message with which the request is refused.
    pub(super) fn charge(&mut self, request: &Value, window: usize) -> Result<Value, String> {
        let prefixes = prefixes(request);
        let total = prefixes.last().map_or(0, |prefix| prefix.tokens);
        if total > window {
            return Err(format!(
                "prompt is too long: {total} tokens > {window} maximum"
            ));
        }
        let breakpoints = || (1..).zip(&prefixes).filter(|(_, one)| one.is_breakpoint);
        if breakpoints().count() > MAX_BREAKPOINTS {
            return Err("too many blocks with cache_control".into());
        }
        let searched = breakpoints()
            .flat_map(|(blocks, _)| prefixes.iter().take(blocks).rev().take(LOOKBACK_BLOCKS));
        let hits = searched.filter(|prefix| self.entries.contains(&prefix.hash));
        let read = hits.map(|prefix| prefix.tokens).max().unwrap_or(0);
        let mut written = 0;
        for (_, prefix) in breakpoints().filter(|(_, one)| one.tokens >= MIN_CACHED_TOKENS) {
            self.entries.insert(prefix.hash);
            written = prefix.tokens.saturating_sub(read);
        }
        self.input_tokens += total;
        self.cached_tokens += read;
        Ok(json!({
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": 30,
        }))
    }
}

fn prefixes(request: &Value) -> Vec<Prefix> {
    fn list<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let items = object.get(name).and_then(Value::as_array);
        items.into_iter().flatten()
    }
    let content = list(request, "messages").flat_map(|message| list(message, "content"));
    let blocks = list(request, "tools")
        .chain(list(request, "system"))
        .chain(content);
    let mut hasher = DefaultHasher::new();
    let mut bytes = 0;
    let mut prefixes = Vec::new();
    for block in blocks {
        let mut block = block.as_object().cloned().unwrap_or_default();
        let is_breakpoint = block.remove("cache_control").is_some();
        let text = Value::Object(block).to_string();
        text.hash(&mut hasher);
        bytes += text.len();
        prefixes.push(Prefix {
            hash: hasher.finish(),
            tokens: bytes / BYTES_PER_TOKEN,
            is_breakpoint,
        });
    }
    prefixes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tokens read from the cache for a long first block and `more` short ones.
    fn read(bill: &mut Bill, first: &str, more: usize) -> Value {
        let mut blocks = vec![json!({ "text": first.repeat(6_000) })];
        blocks.extend(std::iter::repeat_n(json!({ "text": "more" }), more));
        blocks.last_mut().unwrap()["cache_control"] = json!({ "type": "ephemeral" });
        let request = json!({ "messages": [{ "content": blocks }] });
        bill.charge(&request, 100_000).unwrap()["cache_read_input_tokens"].take()
    }

    #[test]
    fn only_an_identical_prefix_near_a_breakpoint_is_read() {
        let mut bill = Bill::default();
        assert_eq!(read(&mut bill, "a", 0), 0);
        assert_eq!(read(&mut bill, "a", 1), 2003);
        assert_eq!(read(&mut bill, "b", 1), 0);
        assert_eq!(read(&mut bill, "a", 30), 0);
    }
}
