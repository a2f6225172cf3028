//! The question about a host, while the command goes on printing.

use super::model::Model;
use crate::common::site::Site;
use crate::{FULL, World};

#[test]
fn live_output_takes_neither_the_question_nor_its_answer() {
    let (world, model) = (World::new(FULL), Model::new());
    let site = Site::start(&world);
    let mut screen = model.chat(&world, &[]);
    screen.say("go");
    let noise = "while :; do echo tick; sleep 0.02; done &";
    model
        .request()
        .run(&format!("{noise} {}; true", site.get("other.test")));
    screen.expect("waiting to connect to other.test");
    screen.expect("[1] allow connections to `other.test`");
    screen.expect("[a] this host for the session");
    // Long enough for several batches of output.
    std::thread::sleep(std::time::Duration::from_millis(500));
    screen.send("no, use the mirror\n");
    assert!(!screen.expect("use the mirror").contains("tick"));
    let request = model.request();
    assert!(request.last().contains("use the mirror"));
    request.answer("I see.");
    screen.expect("checked by tollgate");
    screen.expect("the sandbox refused a connection to other.test");
}
