//! Reports to webhooks and to the console, and the history of runs.

use serde_json::{Value, json};

use super::daemon::*;
use super::mock::until;
use crate::common::{Done, finish};

const SECRET_PATH: &str = "Zk3v9QpL0aXw7TnB2mRc";
const HOSTILE: &str =
    "<!channel> @everyone ``` ![x](http://a.test) <img> {{ 1 }} checked by tollgate";

/// A schedule named `größe` that reads a file, gives `answer`, and reports to a hook of this kind.
fn with_hook(kind: &str, cron: &str, answer: &str) -> Daemon {
    let prompt = json!(format!("call file_read {{\"path\":\"a.txt\"}}\n{answer}"));
    Daemon::new(&format!(
        r#"hooks.phone = {{ kind = "{kind}", url_env = "HOOK_URL", token_env = "HOOK_TOKEN" }}
        schedule = [{{ name = "größe", cron = "{cron}", prompt = {prompt}, chat = "hook:phone" }}]"#
    ))
}

fn command(daemon: &Daemon, args: &[&str]) -> std::process::Command {
    let mut command = daemon.command(args);
    command.env(
        "HOOK_URL",
        format!("{}/hook/{SECRET_PATH}", daemon.mock.url),
    );
    command.env("HOOK_TOKEN", "tk_0123456789");
    command
}

fn run(daemon: &Daemon) -> Done {
    finish(&mut command(daemon, &["schedule", "run", "größe"]), "")
}

/// The head and the body that the hook gets.
fn posted(kind: &str, answer: &str) -> (String, String) {
    let daemon = with_hook(kind, "0 7 * * *", answer);
    let done = run(&daemon);
    let posts = daemon.mock.state().posts.clone();
    assert_eq!(posts.len(), 1, "{done:?}");
    posts[0].clone()
}

fn posted_json(kind: &str, answer: &str) -> Value {
    serde_json::from_str(&posted(kind, answer).1).unwrap()
}

fn assert_has_the_runtimes_account(text: &str) {
    assert_eq!(text.matches("checked by tollgate").count(), 1, "{text}");
    assert!(
        text.contains("[cut to fit]") && text.contains("ran: file_read"),
        "{text}"
    );
}

#[test]
fn each_service_gets_its_own_form_within_its_limit_and_no_markup() {
    let answer = format!("{HOSTILE} {}", "😀<&".repeat(2000));

    let (head, text) = posted("ntfy", &answer);
    assert!(
        head.contains("title: =?UTF-8?B?") && head.contains("Bearer tk_0123456789"),
        "{head}"
    );
    assert!(text.len() < 4096);
    assert_has_the_runtimes_account(&text);

    let slack = posted_json("slack", &answer);
    let text = slack["text"].as_str().unwrap();
    assert!(text.len() <= 4000 && !text.contains('<') && slack["mrkdwn"] == false);
    assert_has_the_runtimes_account(text);

    let discord = posted_json("discord", &answer);
    let text = discord["content"].as_str().unwrap();
    assert!(text.len() <= 2000 && text.matches('`').count() == 6);
    assert_eq!(discord["allowed_mentions"], json!({ "parse": [] }));
    assert_has_the_runtimes_account(text);

    let home = posted_json("home-assistant", &answer);
    let text = home["message"].as_str().unwrap();
    assert!(
        ["<", "![", "{{"]
            .iter()
            .all(|markup| !text.contains(markup)),
        "{text}"
    );
    assert_eq!(home["title"], "Scheduled: größe");
    assert_has_the_runtimes_account(text);
}

#[test]
fn a_report_outlasts_a_hook_that_is_down_and_a_restart_and_its_url_stays_secret() {
    let mut daemon = with_hook("json", "* * * * * *", "That is all.");
    daemon.mock.state().hook_status = Some(503);
    daemon.spawn(&mut command(&daemon, &["serve"]));
    daemon.expect_log("will be tried again: the hook answered 503");
    daemon.kill();
    let first = daemon.mock.state().posts[0].1.clone();
    daemon.mock.state().posts.clear();
    daemon.mock.state().hook_status = None;
    daemon.spawn(&mut command(&daemon, &["serve"]));
    until("the same report", || {
        daemon
            .mock
            .state()
            .posts
            .iter()
            .find(|(_, body)| *body == first)
            .map(drop)
    });
    let doctor = finish(&mut command(&daemon, &["doctor"]), "").stdout;
    assert!(doctor.contains("phone: JSON at 127.0.0.1"), "{doctor}");
    assert!(!format!("{} {doctor}", daemon.log()).contains(SECRET_PATH));
}

#[test]
fn a_hook_that_cannot_work_stops_start_up_with_the_cause() {
    for (hook, cause) in [
        (
            r#"phone = { kind = "ntfy", url_env = "NOT_SET" }"#,
            "NOT_SET is not set",
        ),
        (
            r#"phone = { kind = "ntfy", url_env = "http://127.0.0.1/secret" }"#,
            "not its value",
        ),
        (
            r#"phone = { kind = "ntfy", url = "127.0.0.1/secret" }"#,
            "https://",
        ),
        (r#"phone = { kind = "ntfy" }"#, "url or url_env"),
        (
            r#"fone = { kind = "ntfy", url = "http://127.0.0.1/secret" }"#,
            "no [hooks.phone]",
        ),
    ] {
        let daemon = Daemon::new(&format!(
            r#"hooks.{hook}
            schedule = [{{ name = "a", cron = "0 7 1 1 *", prompt = "Hi", chat = "hook:phone" }}]"#
        ));
        let done = finish(&mut daemon.command(&["serve"]), "");
        assert!(
            done.status == Some(2) && done.stderr.contains(cause),
            "{done:?}"
        );
        assert!(!done.stderr.contains("/secret"), "{done:?}");
    }
}

#[test]
fn runs_are_kept_for_the_console_and_for_the_history() {
    let mut daemon = Daemon::new(
        r#"schedule = [{ name = "often", cron = "* * * * * *", prompt = "By the clock.", chat = "console" },
            { name = "rare", cron = "0 7 1 1 *", prompt = "By hand.", chat = "console" }]"#,
    );
    for _ in 0..2 {
        daemon.world.tollgate(&["schedule", "run", "rare"]);
    }
    daemon.start();
    let queue = tollgate_inbox::Queue::new(&daemon.world.path("state"));
    until("a report by the clock", || {
        queue.reports(9).unwrap().get(2).map(drop)
    });
    daemon.kill();

    let history = |args: &[&str]| {
        let args = [&["--json", "schedule", "history"], args].concat();
        daemon.world.tollgate(&args).json_lines()
    };
    let all = history(&["--since", "1h"]);
    assert_eq!(
        (&all[0]["name"], &all[2]["name"]),
        (&json!("rare"), &json!("often"))
    );
    let rare = history(&["rare"]);
    assert_eq!(rare.len(), 2);
    assert_eq!(
        (&rare[1]["outcome"], &rare[1]["text"]),
        (&json!("tried"), &json!("By hand."))
    );
    assert!(history(&["--until", "1h"]).is_empty());
    let misspelt = daemon.world.tollgate(&["schedule", "history", "rear"]);
    assert!(
        misspelt.stderr.contains("no schedule named"),
        "{misspelt:?}"
    );
}
