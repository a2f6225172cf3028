//! The words by which servers' errors are told apart, in lower case. Their statuses differ too
//! much.

pub(crate) const TOO_LONG: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context_size",
    "context window",
    "context_window",
    "context limit",
    "context overflow",
    "maximum context",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input too long",
    "maximum prompt length",
    "maximum model length",
    "max_model_len",
    "exceeds the maximum number of tokens",
    "input tokens exceed",
    "prompt token count",
    "model token limit",
    "tokens to keep from the initial prompt",
    "reduce the length of",
    "range of input length",
    "request_too_large",
    "request exceeds the maximum size",
];
/// OpenAI's 429 for one request that is over the limit for a whole minute. No wait helps.
pub(crate) const OVER_RATE_LIMIT: &[&str] = &["request too large"];
pub(crate) const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit balance",
    "insufficient balance",
    "billing_",
];
pub(crate) const DECLINED: &[&str] = &[
    "content_filter",
    "content filtering policy",
    "content_policy_violation",
    "flagged as potentially violating",
    "input was flagged",
];
pub(crate) const NO_TOOLS: &[&str] = &[
    "not support tools",
    "support tool use",
    "--jinja",
    "--enable-auto-tool-choice",
];
pub(crate) const NEEDS_RESPONSES: &[&str] = &[
    "use /v1/responses",
    "only supported in v1/responses",
    "'reasoning_effort' does not support",
];
pub(crate) const NO_IMAGES: &[&str] = &[
    "support image",
    "support vision",
    "support multimodal",
    "image input is not supported",
    "images are not supported",
    "required for image input",
    "not a multimodal model",
    "image_url is only supported",
    "unknown variant `image_url`",
    "content must be a string",
];
/// Enough to blame the images for a request that was rejected. The last is llama.cpp's, for an
/// image in a call's result.
pub(crate) const ABOUT_IMAGES: &[&str] = &["image", "vision", "multimodal", "'input text'"];
pub(crate) const BAD_REASONING: &[&str] = &[
    "invalid `signature`",
    "invalid signature",
    "bound to a different conversation",
    "`redacted_thinking` block",
    "invalid_encrypted_content",
    "encrypted content for item",
    "items are not persisted",
    "without its required",
];

pub(crate) fn says(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}
