//! `sessions`, `--continue`, `--resume` and `--image`.

use serde_json::json;

use super::model::Model;
use crate::{PLAIN, Screen, World};

#[test]
fn a_listed_session_goes_on_with_a_recap_and_its_model() {
    let (world, model) = (World::new(""), Model::new());
    assert_eq!(world.tollgate(&["--json", "sessions"]).stdout, "");
    for (task, answer) in [("about pears", "Sweet."), ("about plums", "Sour.")] {
        let mut screen = model.chat(&world, &[task]);
        model.request().answer(answer);
        assert_eq!(screen.status(), Some(0));
    }
    let listed = world.tollgate(&["--json", "sessions"]).json_lines();
    assert_eq!(
        (&listed[0]["prompt"], &listed[0]["model"]),
        (&json!("about plums"), &json!("first"))
    );
    let id = listed[1]["id"].as_str().unwrap().get(..8).unwrap();
    assert!(world.tollgate(&["sessions"]).stdout.contains(id));

    for (args, error) in [
        (
            ["--workspace", "../home", "run", "--resume", id],
            "another workspace",
        ),
        (["--workspace", ".", "run", "--resume", "zz"], "no session"),
    ] {
        let done = world.tollgate(&args);
        assert!(
            done.status == Some(2) && done.stderr.contains(error),
            "{done:?}"
        );
    }

    let mut screen = Screen::open(&world, &["run", "--resume", id], PLAIN);
    screen.expect("> about pears");
    screen.expect("│ Sweet.");
    screen.say("/model second");
    screen.say("/exit");
    screen.status();
    let _screen = Screen::open(&world, &["run", "--resume", id, "more"], PLAIN);
    let request = model.request();
    assert!(request.body["model"] == "second" && request.history().contains("Sweet."));
}

#[test]
fn a_paused_turn_goes_on_by_itself_and_a_stopped_one_only_when_asked() {
    let (world, model) = (World::new("[agent]\nmax_steps = 2"), Model::new());
    let mut screen = model.chat(&world, &["go"]);
    model.request().call("file_list", json!({}));
    model
        .request()
        .call("file_read", json!({ "path": "a.txt" }));
    screen.expect("paused");
    assert_eq!(screen.status(), Some(1));

    let mut screen = Screen::open(&world, &["run", "--continue"], PLAIN);
    let request = model.request();
    assert!(request.last().contains("hello from a"));
    request.run("echo more");
    let _unanswered = model.request();
    screen.send("\u{3}");
    screen.say("/exit");
    screen.status();

    let mut screen = Screen::open(&world, &["run", "--continue"], PLAIN);
    screen.say("/continue");
    assert!(model.request().last().contains("more"));
}

#[test]
fn an_image_goes_with_the_prompt_and_another_file_is_refused() {
    let (world, model) = (World::new(""), Model::new());
    world.write(
        "ws/dot.gif",
        b"GIF89a\x01\0\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
    );
    let _screen = model.chat(&world, &["--image", "dot.gif", "what is it?"]);
    assert!(
        model
            .request()
            .last()
            .contains("data:image/gif;base64,R0lGODlh")
    );
    let mut screen = model.chat(&world, &["--image", "a.txt", "what is it?"]);
    screen.expect("it is not a PNG");
    assert_eq!(screen.status(), Some(2));
}
