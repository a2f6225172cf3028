//! Damaged streams, made from the recorded ones. `TOLLGATE_FUZZ_ROUNDS` makes the run longer.

use std::sync::Arc;

use tollgate::kernel::{Agent, Cancel, Engine, Nobody, Provider, Sender, Session};
use tollgate_wire::Endpoint;

use super::mock::*;

const PIECES: &[&str] = &[
    "\n",
    "\n\n",
    "\r",
    "data: ",
    "[DONE]",
    "null",
    "-1",
    "1e999",
    "18446744073709551616",
    "[",
    "{",
    "}",
    "\"",
    "\\",
    "\\ud800",
    "雪",
    "\u{feff}",
    "\"index\":4294967295,",
    "\"error\":{},",
    "<tool_call>",
    "[]",
    "true",
];

fn damage(random: &mut fastrand::Rng, stream: &str) -> String {
    let mut text = stream.to_owned();
    for _ in 0..random.usize(1..5) {
        let from = text.floor_char_boundary(random.usize(..=text.len()));
        let to = text.floor_char_boundary(from + random.choice([0, 1, 4, 40, 400, 4000]).unwrap());
        // Replacing a whole value keeps the JSON valid, and so reaches the code behind the parser.
        let value = text[from..]
            .find("\":")
            .map(|at| from + at + 2)
            .and_then(|at| Some(at..at + text[at..].find([',', '}'])?));
        let (piece, copy) = (random.choice(PIECES).unwrap(), text[from..to].repeat(2));
        match (random.u8(..4), value) {
            (0, _) => text.replace_range(from..to, &copy),
            (1 | 2, Some(value)) => text.replace_range(value, piece),
            _ => text.replace_range(from..to, piece),
        }
    }
    text
}

#[test]
fn a_damaged_stream_ends_in_a_report_and_a_request_that_is_still_json() {
    let rounds =
        std::env::var("TOLLGATE_FUZZ_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(7);
    for name in [
        "llama-server-openai",
        "ollama-openai",
        "llama-server-anthropic",
        "ollama-anthropic",
    ] {
        let stream = std::fs::read_to_string(format!(
            "{}/tests/fixtures/wire/{name}.sse",
            env!("CARGO_MANIFEST_DIR")
        ))
        .unwrap();
        let server = Server::new(&Vec::from_iter(
            (0..rounds * 2).map(|_| http(200, "", damage(&mut random, &stream))),
        ));
        let mut endpoint = Endpoint::new(server.url.clone(), "m".into());
        (endpoint.max_retries, endpoint.text_calls) = (0, name.starts_with("ollama"));
        let provider: Arc<dyn Provider> = match name.ends_with("openai") {
            true => Arc::new(tollgate_openai::OpenAi::new(endpoint).unwrap()),
            false => Arc::new(tollgate_anthropic::Anthropic::new(endpoint).unwrap()),
        };
        let mut agent = Agent::new(Arc::new(Engine::new(|| 0)), provider, "");
        agent.limits.max_steps = 2;
        let turn = |_| {
            agent.turn(
                &mut Session::new("fuzz", Sender::operator("test")),
                "Go.",
                &Nobody,
                &Cancel::default(),
            )
        };
        let reports: Vec<_> = (0..rounds).map(turn).collect();
        assert!(reports.iter().all(|report| !report.answer.is_empty()));
        assert!(
            reports.iter().any(|report| report.calls.is_empty())
                && reports.iter().any(|report| !report.calls.is_empty())
        );
        assert!(
            server
                .seen()
                .iter()
                .all(|request| request.body["messages"].is_array())
        );
    }
}
