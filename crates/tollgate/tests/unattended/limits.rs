//! Servers that send too much, or never finish.

use std::io::Write;
use std::net::TcpListener;
use std::time::Duration;

use serde_json::json;

use super::daemon::*;
use super::mock::*;

#[test]
fn an_update_over_the_json_limits_does_not_hold_up_the_others() {
    let mut daemon = Daemon::new(OWNER_ONLY);
    // The first is over the limit by itself, and the other two only together.
    for (text, objects) in [("first", 6000), ("second", 3000), ("third", 3000)] {
        let mut message = message(OWNER, OWNER, text);
        message["unknown"] = json!(vec![json!({ "a": 0 }); objects]);
        daemon.mock.update("message", message);
    }
    daemon.start();
    daemon.mock.expect(OWNER, "second");
    daemon.mock.expect(OWNER, "third");
    daemon.mock.until_acknowledged();
    daemon.expect_log("telegram: an update was skipped: the JSON is over the limit");
    assert!(
        daemon
            .mock
            .chat(OWNER)
            .iter()
            .all(|message| !message.text.contains("first"))
    );
}

#[test]
fn a_model_that_sends_only_keep_alives_frees_its_worker_and_is_logged() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut daemon = Daemon::new(OWNER_ONLY);
    let address = format!(
        "\"http://{}\", timeout_secs = 2",
        listener.local_addr().unwrap()
    );
    let config = daemon.world.read("config.toml");
    daemon
        .world
        .configure(&config.replacen(&format!("\"{}\"", daemon.mock.url), &address, 1));
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        while stream.write_all(b": ping\n\n").is_ok() {
            std::thread::sleep(Duration::from_millis(50));
        }
    });
    daemon.start();
    daemon.mock.write(OWNER, "Hello.");
    daemon.mock.expect(OWNER, "the model made no progress");
    daemon.expect_log("the model made no progress");
}
