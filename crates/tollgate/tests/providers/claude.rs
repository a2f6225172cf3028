//! Against a server that enforces the rules of current Claude models. The pages that are cited lie
//! below <https://platform.claude.com/docs/en/>.

use std::collections::HashMap;

use serde_json::{Value, json};
use tollgate::kernel::{Error, Message};

use super::anthropic::stream;
use super::mock::*;

/// What came before a thinking block when it was written.
struct Signed {
    prefix: Vec<Value>,
    previous: Option<String>,
}

/// Thinks before each reply, calls `read` `steps` times, and then answers.
#[derive(Default)]
struct Claude {
    steps: usize,
    lines: usize,
    output_limit: Option<u64>,
    /// It refuses any request that holds this.
    trigger: Option<&'static str>,
    signed: HashMap<String, Signed>,
}

impl Claude {
    fn chat(mut self) -> Chat {
        let server = Server::with(move |seen| match seen.is_get() {
            true => http(404, "", ""),
            false => self
                .answer(&seen.body)
                .unwrap_or_else(|why| refusal(400, &why)),
        });
        let mut chat = Chat::new(Api::Messages, server);
        chat.endpoint.model = tollgate_anthropic::DEFAULT_MODEL.into();
        chat
    }

    fn answer(&mut self, request: &Value) -> Result<String, String> {
        // models/sonnet-5-5/overview: at most 128K tokens of output.
        let (asked, limit) = (&request["max_tokens"], self.output_limit.unwrap_or(128_000));
        if asked.as_u64().unwrap() > limit {
            return Err(format!(
                "max_tokens: {asked} > {limit}, which is the maximum allowed"
            ));
        }
        // build-with-claude/prompt-caching: at most four breakpoints.
        if request.to_string().matches("cache_control").count() > 4 {
            return Err("A maximum of 4 blocks with cache_control may be provided".into());
        }
        let prefix = self.check_thinking(request)?;
        // test-and-evaluate/strengthen-guardrails/handle-streaming-refusals: refusals go on until
        // the turn that caused them is removed.
        if self
            .trigger
            .is_some_and(|words| request.to_string().contains(words))
        {
            return Ok(stream(&[], "refusal"));
        }
        let signature = format!("sig{}", self.signed.len());
        let thinking = json!({ "type": "thinking", "thinking": "", "signature": signature });
        self.signed.insert(signature.clone(), prefix);
        if self.signed.len() > self.steps {
            let text = json!({ "type": "text", "text": "Done." });
            return Ok(stream(&[(thinking, &[]), (text, &[])], "end_turn"));
        }
        let input = json!({ "lines": self.lines, "step": signature });
        let call = json!({ "type": "tool_use", "id": signature, "name": "read", "input": input });
        Ok(stream(&[(thinking, &[]), (call, &[])], "tool_use"))
    }

    /// build-with-claude/preserved-thinking/prefix-checks: a block fails if `system`, `tools` or an
    /// earlier message has changed, or if a block between others was left out.
    fn check_thinking(&self, request: &Value) -> Result<Signed, String> {
        let mut now = Signed {
            prefix: vec![request["system"].clone(), request["tools"].clone()],
            previous: None,
        };
        for message in items(&request["messages"]) {
            for block in items(&message["content"]) {
                if block["type"] != "thinking" {
                    let mut block = block.clone();
                    block.as_object_mut().unwrap().remove("cache_control");
                    now.prefix.push(json!([message["role"], block]));
                    continue;
                }
                let signature = block["signature"].as_str().unwrap_or_default();
                let invalid = "Invalid `signature` in `thinking` block.";
                let then = self.signed.get(signature).ok_or(invalid)?;
                let has_gap = now.previous.is_some() && now.previous != then.previous;
                if then.prefix != now.prefix || has_gap {
                    return Err(format!(
                        "{invalid} The block is bound to a different conversation."
                    ));
                }
                now.previous = Some(signature.into());
            }
        }
        Ok(now)
    }
}

fn working(steps: usize, lines: usize) -> Claude {
    Claude {
        steps,
        lines,
        ..Claude::default()
    }
}

fn signatures_sent(chat: &Chat) -> Vec<String> {
    let request = chat.server.last_body();
    let blocks = items(&request["messages"])
        .iter()
        .flat_map(|message| items(&message["content"]));
    blocks
        .filter_map(|block| Some(block["signature"].as_str()?.into()))
        .collect()
}

fn edit_reasoning(chat: &mut Chat, edit: impl Fn(&mut tollgate::kernel::Reasoning)) {
    for message in &mut chat.session.transcript {
        if let Message::Assistant {
            reasoning: Some(reasoning),
            ..
        } = message
        {
            edit(reasoning);
        }
    }
}

#[test]
fn thinking_goes_back_until_the_instructions_change_and_then_begins_afresh() {
    let mut chat = working(2, 0).chat();
    chat.turn();
    chat.session = serde_json::from_value(json!(chat.session)).unwrap();
    chat.turn();
    assert_eq!(signatures_sent(&chat), ["sig0", "sig1", "sig2"]);
    chat.system = "Be thorough.".into();
    chat.turn();
    assert_eq!(signatures_sent(&chat), [""; 0]);
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(signatures_sent(&chat), ["sig4"]);
    assert_eq!(chat.server.rejections(), 0);
}

#[test]
fn a_change_of_tools_or_of_a_result_leaves_out_only_the_thinking_after_it() {
    let mut chat = working(2, 0).chat();
    chat.turn();
    let Message::Assistant { exchanges, .. } = &mut chat.session.transcript[2] else {
        panic!("not a reply");
    };
    exchanges[0].result.clear();
    chat.turn();
    assert_eq!(signatures_sent(&chat), ["sig0", "sig1"]);
    super::images::compare_with(&mut chat, "Done.");
    assert_eq!(signatures_sent(&chat), [""; 0]);
    assert_eq!(chat.server.rejections(), 0);
}

#[test]
fn a_turn_that_outgrows_its_window_is_never_rejected() {
    let mut chat = working(20, 100).chat();
    chat.limits.context_tokens = 8000;
    assert_eq!(chat.turn().answer, "Done.");
    assert!(chat.notes.iter().any(|note| note.contains("Compacted")));
    assert_eq!(chat.server.rejections(), 0);
}

#[test]
fn thinking_that_was_stored_without_its_prefix_is_left_out() {
    let mut chat = working(1, 0).chat();
    chat.turn();
    // This is all that earlier releases stored as the origin.
    let origin = format!("{}/v1/messages {}", chat.server.url, chat.endpoint.model);
    edit_reasoning(&mut chat, |reasoning| reasoning.origin = origin.clone());
    chat.system = "Be thorough.".into();
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(
        (signatures_sent(&chat), chat.server.rejections()),
        (vec![], 0)
    );
}

#[test]
fn thinking_that_is_rejected_all_the_same_costs_one_request() {
    let mut chat = working(4, 0).chat();
    chat.limits.max_steps = 1;
    chat.turn();
    edit_reasoning(&mut chat, |reasoning| {
        reasoning.data[0]["signature"] = json!("foreign")
    });
    chat.limits.max_steps = 9;
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(signatures_sent(&chat), ["sig1", "sig2", "sig3"]);
    assert_eq!(chat.server.rejections(), 1);
}

#[test]
fn a_refusal_after_a_result_ends_the_turn_but_not_the_session() {
    let claude = Claude {
        trigger: Some("dull file"),
        ..working(1, 1)
    };
    let mut chat = claude.chat();
    assert!(matches!(chat.turn().error, Some(Error::Declined(_))));
    assert_eq!(chat.turn().answer, "Done.");
    assert_eq!(chat.server.rejections(), 0);
}

#[test]
fn a_refusal_gives_the_servers_reason() {
    let details = json!({ "type": "refusal", "category": "cyber", "explanation": "Not this." });
    let message = json!({ "content": [], "stop_reason": "refusal", "stop_details": details });
    let result = complete(Api::Messages, http(200, "", message));
    assert_eq!(result, Err(Error::Declined("Not this.".into())));
}

#[test]
fn thinking_that_is_cut_off_names_the_limit_that_it_reached() {
    let cut = |reason| {
        stream(
            &[(json!({ "type": "thinking", "thinking": "Hm" }), &[])],
            reason,
        )
    };
    let mut chat = Chat::anthropic(&[cut("max_tokens")]);
    let error = chat.error();
    assert!(error.contains("on thinking") && error.contains("provider.max_output_tokens"));
    assert_eq!(chat.server.seen().len(), 1);
    let result = complete(Api::Messages, cut("model_context_window_exceeded"));
    assert!(matches!(result, Err(Error::ContextFull(_))));
}

#[test]
fn the_output_limit_is_large_unless_the_model_allows_less() {
    let claude = Claude {
        output_limit: Some(32_000),
        ..working(1, 0)
    };
    let mut chat = claude.chat();
    assert_eq!(chat.turn().answer, "Done.");
    let limits = chat
        .server
        .seen()
        .into_iter()
        .map(|seen| seen.body["max_tokens"].clone());
    assert_eq!(Vec::from_iter(limits), [64_000, 32_000, 32_000]);
}

#[test]
fn the_input_counts_what_was_cached() {
    let text = json!({ "type": "text", "text": "Done." });
    let reply = complete(Api::Messages, stream(&[(text, &[])], "end_turn")).unwrap();
    assert_eq!(
        (reply.tokens, reply.input_tokens, reply.cached_tokens),
        (Some(111), 11, 10)
    );
}
