//! What counts as an answer.

use serde_json::json;

use super::model::Model;
use crate::World;

#[test]
fn a_no_carries_its_words_and_a_yes_with_words_is_no_yes() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &["go"]);
    let content = "a line\n".repeat(40);
    model.request().call(
        "file_write",
        json!({ "path": "long.txt", "content": content }),
    );
    let question = screen.expect("Allow?");
    assert!(
        question
            .rsplit("+a line")
            .next()
            .unwrap()
            .contains("create \"long.txt\"")
    );
    for line in [
        "yes, but shorter\n",
        "y please\n",
        "a mask is better\n",
        "99\n",
        "0\n",
    ] {
        screen.send(line);
        screen.expect("no answer yet");
    }
    screen.send("No, use a Mask instead\n");
    assert!(model.request().last().contains("use a Mask instead"));
    assert!(!world.path("ws/long.txt").exists());
}

#[test]
fn nothing_that_was_begun_before_the_question_answers_it() {
    let (world, model) = (World::new(""), Model::new());
    let mut screen = model.chat(&world, &[]);
    screen.say("go");
    let request = model.request();
    screen.send("y\roka");
    screen.expect("» oka");
    request.run("echo a > n");
    screen.expect("First finish your line");
    screen.send("y\r");
    screen.expect("Allow?");
    screen.send("n\n");
    let history = model.request().history();
    assert!(
        history.contains("denied") && history.contains("okay"),
        "{history}"
    );
    assert!(!world.path("ws/n").exists());
}

#[test]
fn an_offer_is_chosen_by_its_number_and_then_covers_the_call() {
    let (world, model) = (World::new(""), Model::new());
    world.write("ws/t.sh", "echo a >> n");
    let mut screen = model.chat(&world, &["go"]);
    model.request().run("sh t.sh");
    screen.expect("[1] allow");
    screen.expect("Allow?");
    screen.send("1\n");
    model.request().run("sh t.sh");
    model.request().answer("I see.");
    assert!(!screen.expect("checked by tollgate").contains("Allow?"));
    assert_eq!(world.read("ws/n"), "a\na\n");
}
