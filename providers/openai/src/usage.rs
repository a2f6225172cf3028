//! Reads a reply's counts of tokens, under the names that either API and its servers give them.

use serde_json::Value;
use tollgate_kernel::Reply;

const INPUT: [&str; 2] = ["/prompt_tokens", "/input_tokens"];
const OUTPUT: [&str; 2] = ["/completion_tokens", "/output_tokens"];
const CACHED: [&str; 3] = [
    "/prompt_tokens_details/cached_tokens",
    "/input_tokens_details/cached_tokens",
    "/prompt_cache_hit_tokens",
];

/// Each count is a running total. One that is missing or zero leaves the last as it was.
pub(crate) fn read(reply: &mut Reply, usage: &Value) {
    let count = |places: &[&str]| {
        let mut counts = places
            .iter()
            .filter_map(|place| usage.pointer(place)?.as_u64());
        counts.find(|count| *count > 0)
    };
    let sum = [count(&INPUT), count(&OUTPUT)]
        .into_iter()
        .flatten()
        .reduce(u64::saturating_add);
    reply.tokens = count(&["/total_tokens"]).or(sum).or(reply.tokens);
    reply.input_tokens = count(&INPUT).unwrap_or(reply.input_tokens);
    let cached = count(&CACHED).unwrap_or(reply.cached_tokens);
    reply.cached_tokens = cached.min(reply.input_tokens);
}
