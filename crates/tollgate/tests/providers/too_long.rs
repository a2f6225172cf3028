//! The many ways to say that a prompt does not fit. The wordings are from users' reports, since the
//! services do not document them.

use serde_json::json;
use tollgate::kernel::Error;

use super::mock::*;

fn answers() -> Vec<String> {
    let in_400 = [
        // Anthropic.
        "prompt is too long: 210000 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000",
        // OpenAI.
        "This model's maximum context length is 8192 tokens.",
        "Your input exceeds the context window of this model.",
        "Input tokens exceed the configured limit of 272000 tokens.",
        // Gemini.
        "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).",
        // vLLM.
        "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
        // llama.cpp.
        "request (9000 tokens) exceeds the available context size (8192 tokens)",
        // LM Studio.
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "Trying to keep the first 15000 tokens when context the overflows. However, the model is \
         loaded with context length of only 4096 tokens",
        // OpenRouter.
        "This endpoint's maximum context length is 131072 tokens.",
        // Groq.
        "Please reduce the length of the messages or completion.",
    ];
    let in_stream = json!({ "code": 400, "type": "exceed_context_size_error" });
    let mut answers = Vec::from_iter(in_400.map(|words| refusal(400, words)));
    answers.extend([
        http(413, "", ""),
        http(200, "", format!("error: {in_stream}\n\n")),
        refusal(500, "Context size has been exceeded."),
        refusal(
            429,
            "Request too large for gpt-6.1-sol on tokens per min (TPM): Limit 30000, \
             Requested 31284.",
        ),
    ]);
    answers
}

#[test]
fn each_wording_is_reported_as_a_full_window() {
    for answer in answers() {
        for api in [Api::ChatCompletions, Api::Responses, Api::Messages] {
            let result = complete(api, answer.clone());
            assert!(
                matches!(result, Err(Error::ContextFull(_))),
                "{answer}: {result:?}"
            );
        }
    }
}

#[test]
fn the_turn_goes_on_with_a_smaller_request() {
    for answer in answers() {
        let mut chat = Chat::openai(&[
            reads(&json!({ "lines": 300 })),
            answer.clone(),
            says("Done."),
        ]);
        assert_eq!(chat.turn().answer, "Done.", "{answer}");
        let size = |request| chat.server.messages(request).to_string().len();
        assert!(size(2) < size(1), "{answer}");
    }
}

#[test]
fn an_ordinary_rate_limit_is_not_a_full_window() {
    let words = "This request would exceed your rate limit. Reduce the length of the prompt.";
    let mut chat = Chat::openai(&[refusal(429, words), says("Done.")]);
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(chat.server.messages(0), chat.server.messages(1));
}
