//! Against a server that cuts prompts in silence, as Ollama does.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tollgate::kernel::{Block, Error, Report, Source};

use super::mock::*;

const TASK: &str = "Count the lines of each file.";
/// <https://docs.ollama.com/context-length>
const WINDOW: usize = 4096;

#[derive(Debug, Clone, Copy)]
struct Ollama {
    /// A proxy in front of it may hide either of these.
    fingerprint: bool,
    lists_models: bool,
    /// How long the model wants each result to be.
    lines: usize,
}

impl Ollama {
    /// Also returns the size of each prompt that was answered after a cut.
    fn chat(self, window: usize) -> (Chat, Arc<Mutex<Vec<usize>>>) {
        let cuts = Arc::new(Mutex::new(Vec::new()));
        let seen_cuts = cuts.clone();
        let mut steps = 0;
        let server = Server::with(move |seen| {
            if seen.head.starts_with("GET /api/ps ") && self.lists_models {
                let other = json!({ "name": "other:latest", "context_length": 2048 });
                let model = json!({ "name": "m:latest", "context_length": window });
                return http(200, "", json!({ "models": [other, model] }));
            }
            if seen.is_get() {
                return http(404, "", "");
            }
            // server/prompt.go in ollama/ollama: the system prompt and the last message stay, and
            // the others go from the front. What is still too long is cut to the window.
            let mut messages = items(&seen.body["messages"]).to_vec();
            let whole = tokens(&messages);
            while tokens(&messages) > window && messages.len() > 2 {
                messages.remove(1);
            }
            let message = if whole > window {
                seen_cuts.lock().unwrap().push(whole);
                json!({ "content": "What was the task?" })
            } else if steps < 6 {
                steps += 1;
                let args = json!({ "lines": self.lines, "step": steps });
                json!({ "tool_calls": [{ "function": { "name": "read", "arguments": args } }] })
            } else {
                json!({ "content": "Done." })
            };
            events(&[json!({
                "system_fingerprint": self.fingerprint.then_some("fp_ollama"),
                "choices": [{ "delta": message, "finish_reason": "stop" }],
                "usage": { "prompt_tokens": tokens(&messages).min(window) },
            })])
        });
        (Chat::new(Api::ChatCompletions, server), cuts)
    }
}

fn tokens(messages: &[Value]) -> usize {
    json!(messages).to_string().len() / 4
}

fn work(chat: &mut Chat, task: &str) -> Report {
    chat.turn_with(vec![Block::text(task, Source::User)], Arc::new(Tools))
}

const PLAIN: Ollama = Ollama {
    fingerprint: true,
    lists_models: true,
    lines: 150,
};

#[test]
fn the_window_is_learnt_before_anything_is_cut_and_the_user_is_told_once() {
    let (mut chat, cuts) = PLAIN.chat(WINDOW);
    assert_eq!(work(&mut chat, TASK).answer, "Done.");
    assert_eq!(*cuts.lock().unwrap(), [0; 0]);
    assert!(chat.server.last_body().to_string().contains(TASK));
    let advice = chat
        .notes
        .iter()
        .filter(|note| note.contains("OLLAMA_CONTEXT_LENGTH"));
    assert_eq!(advice.count(), 1);
}

#[test]
fn a_reply_to_a_prompt_that_was_cut_is_never_the_answer() {
    for (fingerprint, lists_models) in [(false, true), (true, false), (false, false)] {
        for lines in [150, 250, 600] {
            let ollama = Ollama {
                fingerprint,
                lists_models,
                lines,
            };
            let (mut chat, _) = ollama.chat(WINDOW);
            assert_eq!(work(&mut chat, TASK).answer, "Done.", "{ollama:?}");
            assert!(chat.server.last_body().to_string().contains(TASK));
        }
    }
}

#[test]
fn a_count_just_below_the_usual_window_does_not_hide_a_cut() {
    let counted = |count: usize, answer: String| {
        let end = json!({ "system_fingerprint": "fp_ollama", "usage": { "prompt_tokens": count } });
        answer.replace("data: [DONE]", &format!("data: {end}\n\ndata: [DONE]"))
    };
    let mut is_first = true;
    let server = Server::with(move |seen| {
        if seen.is_get() {
            return http(404, "", "");
        }
        let whole = tokens(items(&seen.body["messages"]));
        if std::mem::take(&mut is_first) {
            counted(whole, reads(&json!({ "lines": 440 })))
        } else if whole > WINDOW {
            // Little enough is lost that long words could explain it.
            counted(whole * 3 / 5, says("What was the task?"))
        } else {
            counted(whole, says("Done."))
        }
    });
    let mut chat = Chat::new(Api::ChatCompletions, server);
    assert_eq!(work(&mut chat, TASK).answer, "Done.");
}

#[test]
fn a_large_window_is_used_whole() {
    for lists_models in [true, false] {
        let (mut chat, _) = Ollama {
            lists_models,
            ..PLAIN
        }
        .chat(32_768);
        assert_eq!(work(&mut chat, TASK).answer, "Done.");
        assert_eq!((chat.server.seen().len(), chat.notes.len()), (7, 0));
    }
}

#[test]
fn a_task_that_cannot_fit_fails_with_the_fix() {
    let (mut chat, _) = PLAIN.chat(WINDOW);
    let error = work(&mut chat, &TASK.repeat(1000)).error;
    let names_fix = |why: &str| why.contains("4096") && why.contains("OLLAMA_CONTEXT_LENGTH");
    assert!(
        matches!(&error, Some(Error::ContextFull(why)) if names_fix(why)),
        "{error:?}"
    );
}

#[test]
fn a_server_that_does_not_count_is_not_taken_to_cut() {
    for count in [10, 1500] {
        let usage = format!(
            "data: {}\n\ndata: [DONE]",
            json!({ "usage": { "prompt_tokens": count } })
        );
        let answers = [reads(&json!({ "lines": 900 })), says("Done.")];
        let mut chat = Chat::openai(&answers.map(|answer| answer.replace("data: [DONE]", &usage)));
        assert_eq!(
            (&*chat.turn().answer, chat.server.seen().len()),
            ("Done.", 2)
        );
    }
}
