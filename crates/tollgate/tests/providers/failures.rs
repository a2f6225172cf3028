//! Servers that fail, stall or send too much.

use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;
use tollgate::kernel::{Cancel, Error};

use super::mock::*;

#[test]
fn passing_faults_are_retried_and_void_what_came_before() {
    let call = json!({
        "content": "Ha",
        "tool_calls": [{ "function": { "name": "list", "arguments": "{}" } }],
    });
    let begun = events(&[delta(&call)]);
    let cases = [
        (refusal(429, KEY), "|Done."),
        (http(502, "", "<html>"), "|Done."),
        (String::new(), "|Done."),
        (http(200, "", "{\"choices\":["), "|Done."),
        (begun.clone(), "Ha|Done."),
        (
            begun.replace("close\r\n", "close\r\ncontent-length: 9999\r\n"),
            "Ha|Done.",
        ),
        (format!("{begun}data: {{\"cho"), "Ha|Done."),
        (
            format!("{begun}data: {{\"error\":{{\"code\":502}}}}\n\ndata: [DONE]\n\n"),
            "Ha|Done.",
        ),
        (deltas(&[call], "error"), "Ha|Done."),
    ];
    std::thread::scope(|scope| {
        for (answer, shown) in &cases {
            scope.spawn(move || {
                let mut chat = Chat::openai(&[answer.clone(), says("Done.")]);
                let report = chat.turn();
                assert_eq!(
                    (report.calls.len(), &*report.answer, &*chat.shown),
                    (0, "Done.", *shown),
                    "{answer}"
                );
            });
        }
    });
}

#[test]
fn retries_end() {
    let mut chat = Chat::openai(&[refusal(503, "busy")]);
    let error = chat.error();
    assert!(
        error.contains("503: busy") && error.contains("provider.max_retries"),
        "{error}"
    );
    assert_eq!(chat.server.seen().len(), 2);
}

#[test]
fn retry_after_is_waited_for() {
    let dated =
        "date: Sun, 06 Nov 1994 08:49:37 GMT\r\nretry-after: Sun, 06 Nov 1994 08:49:38 GMT\r\n";
    for header in ["retry-after: 1\r\n", "retry-after-ms: 1000\r\n", dated] {
        let mut chat = Chat::openai(&[http(429, header, ""), says("Done.")]);
        assert_eq!(chat.turn().answer, "Done.");
        let seen = chat.server.seen();
        assert!(
            seen[1].at - seen[0].at >= Duration::from_secs(1),
            "{header}"
        );
    }
}

#[test]
fn lasting_faults_name_their_fix_and_never_the_key() {
    let elsewhere = Server::new(&[says("Done.")]);
    let flood = Vec::from_iter(
        (0..300).map(|index| json!({ "index": index, "function": { "name": "list" } })),
    );
    for (answer, fix) in [
        (
            refusal(401, &format!("Incorrect key: {KEY}")),
            "[redacted]. Check the API key",
        ),
        (
            refusal(400, &format!("{}{KEY}", "x".repeat(365))),
            "400: xxx",
        ),
        (refusal(404, "model 'm' not found"), "provider.model"),
        (http(404, "", "404 page not found"), "provider.base_url"),
        (
            http(
                429,
                "",
                json!({ "error": { "code": "insufficient_quota" } }),
            ),
            "Add credit",
        ),
        (http(429, "retry-after: 7200\r\n", ""), "7200 seconds"),
        (http(429, "retry-after: 1e99\r\n", ""), "seconds"),
        (
            http(429, "retry-after: Fri, 31 Dec 9999 00:00:00 GMT\r\n", ""),
            "seconds",
        ),
        (
            http(307, &format!("location: {}\r\n", elsewhere.url), ""),
            "Redirects are not followed",
        ),
        (
            http(200, "", "<html>\u{1b}[2JLog in</html>"),
            "not a model's reply",
        ),
        (http(200, "", "{\"status\":\"ok\"}"), "not a model's reply"),
        (
            events(&[json!({ "error": { "type": "authentication_error", "message": KEY } })]),
            "Check the API key",
        ),
        (deltas(&[], "content_filter"), "content filter"),
        (
            http(200, "", format!("data: {}", "x".repeat(5 << 20))),
            "over 4 MiB",
        ),
        (
            deltas(&[json!({ "tool_calls": flood })], "stop"),
            "over 256 calls",
        ),
    ] {
        let mut chat = Chat::openai(&[answer]);
        let error = chat.error();
        assert!(
            error.contains(fix) && !error.contains("sk-test") && !error.contains('\u{1b}'),
            "{fix}: {error}"
        );
        assert_eq!(chat.server.seen().len(), 1, "{fix}");
        assert!(!format!("{:?}", chat.endpoint).contains(KEY));
    }
    assert!(elsewhere.seen().is_empty());
}

#[test]
fn a_wait_that_is_stated_in_the_body_is_honoured() {
    // Gemini's RetryInfo, which its Chat Completions endpoint wraps in a list.
    let gemini = |delay: &str| {
        let info =
            json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay });
        json!({ "error": { "code": 429, "status": "RESOURCE_EXHAUSTED", "details": [info] } })
    };
    let passed_on = json!({ "error": { "metadata": { "raw": gemini("200s").to_string() } } });
    for (answer, wait) in [
        (http(429, "", gemini("121s")), "121 seconds"),
        (
            http(429, "", format!("{:#}", json!([gemini("130.5s")]))),
            "130 seconds",
        ),
        (http(429, "", passed_on), "200 seconds"),
        (
            refusal(429, "Rate limit reached. Please try again in 1h2m3.5s."),
            "3723 seconds",
        ),
        (
            http(429, "retry-after: 500\r\n", gemini("121s")),
            "500 seconds",
        ),
    ] {
        let error = Chat::openai(&[answer]).error();
        assert!(error.contains(wait), "{error}");
    }
    let mut chat = Chat::openai(&[http(429, "", gemini("1.2s")), says("Done.")]);
    assert_eq!(chat.turn().answer, "Done.");
    let seen = chat.server.seen();
    assert!(seen[1].at - seen[0].at >= Duration::from_millis(1200));
}

#[test]
fn a_filter_is_a_refusal_whether_it_stops_the_prompt_or_the_reply() {
    for answer in [
        deltas(&[], "content_filter"),
        http(
            400,
            "",
            json!({ "error": { "code": "content_filter", "message": "No." } }),
        ),
        refusal(
            400,
            "Invalid prompt: your prompt was flagged as potentially violating our policy",
        ),
    ] {
        let result = complete(Api::ChatCompletions, answer);
        assert!(matches!(result, Err(Error::Declined(_))), "{result:?}");
    }
}

#[test]
fn reasoning_that_uses_up_the_output_limit_is_reported_as_that() {
    for thought in [
        json!({ "reasoning_content": "Hm" }),
        json!({ "content": "<think>Hm" }),
    ] {
        let mut chat = Chat::openai(&[deltas(&[thought], "length")]);
        let error = chat.error();
        assert!(error.contains("on thinking") && error.contains("provider.max_output_tokens"));
        assert_eq!(chat.server.seen().len(), 1);
    }
}

#[test]
fn a_closed_port_is_reported_without_a_retry() {
    let mut chat = Chat::openai(&[]);
    // The near end of a connection holds a port on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    chat.endpoint.base_url = held.local_addr().unwrap().to_string();
    assert!(chat.error().contains("Check that the server is running"));
    assert_eq!(chat.shown, "");
}

#[test]
fn a_silent_server_can_be_cancelled_and_times_out() {
    let stalls = [
        HANG.into(),
        events(&[delta(&json!({ "content": "Ha" }))]) + HANG,
    ];
    for answer in stalls
        .iter()
        .chain([&http(429, "retry-after: 100\r\n", "")])
    {
        let mut chat = Chat::openai(std::slice::from_ref(answer));
        chat.cancel = Cancel::default().or_after(Duration::from_millis(200));
        assert_eq!(chat.turn().error, Some(Error::TimedOut));
    }
    for answer in stalls {
        let mut chat = Chat::openai(&[answer]);
        chat.endpoint.timeout = Duration::from_millis(200);
        assert!(chat.error().contains("provider.timeout_secs"));
    }
}

#[test]
fn a_reply_needs_either_of_its_two_endings() {
    for answer in [
        says("Done.") + HANG,
        says("Done.").replace("[DONE]", ""),
        says("Done.").replace("\"stop\"", "null"),
    ] {
        assert_eq!(Chat::openai(&[answer]).turn().answer, "Done.");
    }
}

#[test]
fn a_cancelled_request_hangs_up_on_a_server_that_has_said_nothing() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut chat = Chat::openai(&[]);
    let stream = std::sync::Arc::new(std::sync::OnceLock::new());
    chat.endpoint.base_url = format!("http://{}", listener.local_addr().unwrap());
    let accepted = stream.clone();
    chat.cancel = Cancel::default().or_when(move || accepted.get().is_some());
    std::thread::scope(|scope| {
        scope.spawn(|| stream.set(listener.accept().unwrap().0));
        assert_eq!(chat.turn().error, Some(Error::Cancelled));
    });
    let mut stream = stream.get().unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    std::io::copy(&mut stream, &mut std::io::sink()).unwrap();
}
