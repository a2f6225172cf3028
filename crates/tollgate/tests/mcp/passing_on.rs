//! Images, progress and changes to the tool list, from a node through to the host.

use serde_json::{Value, json};

use super::host::{Host, has, text};
use super::nodes::{offered, open};
use crate::common::World;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9aw\
    AAAABJRU5ErkJggg==";

fn begin_with_progress(host: &mut Host, tool: &str, args: Value) {
    let params = json!({ "name": tool, "arguments": args, "_meta": { "progressToken": "p" } });
    host.begin("tools/call", params);
}

#[test]
fn an_image_is_passed_on_as_what_it_is_and_a_bad_one_costs_nothing_else() {
    let world = open("");
    let image = |data: &str| json!({ "type": "image", "data": data, "mimeType": "text/html" });
    let resource = json!({ "type": "resource", "resource": { "uri": "a:b", "blob": PIXEL } });
    let mut content = vec![image(PIXEL.get(..60).unwrap()), image("!"), resource];
    content.extend(vec![image(PIXEL); 8]);
    world.write("result", json!({ "content": content }).to_string());
    let result = Host::start(&world, json!({})).call("n__echo", json!({}));
    for words in [
        "cut short",
        "not a PNG",
        "may have 8",
        "[PNG image, 1x1 pixels",
    ] {
        assert!(text(&result).contains(words), "{result}");
    }
    let blocks = result["content"].as_array().unwrap().iter();
    let images = Vec::from_iter(blocks.filter(|block| block["type"] == "image"));
    let expected = json!({ "type": "image", "data": PIXEL, "mimeType": "image/png" });
    assert_eq!(images, [&expected; 8]);
}

#[test]
fn a_nodes_progress_reaches_the_host_as_plain_text() {
    let world = open("");
    let mut host = Host::start(&world, json!({}));
    begin_with_progress(&mut host, "n__echo", json!({ "progress": "yes" }));
    let progress = loop {
        let progress = host.receive()["params"].take();
        if progress["message"] != "running" {
            break progress;
        }
    };
    assert_eq!(progress["progressToken"], "p");
    has(&progress["message"], "1/2 half");
    assert!(!progress["message"].as_str().unwrap().contains('\u{1b}'));
}

#[test]
fn a_waiting_approval_is_reported_again_and_again() {
    let world = World::new("");
    let mut host = Host::start(&world, json!({ "elicitation": {} }));
    begin_with_progress(
        &mut host,
        "file_write",
        json!({ "path": "b", "content": "" }),
    );
    let mut counts = Vec::new();
    while counts.len() < 2 {
        let params = host.receive()["params"].take();
        if params["message"] == "waiting for approval" {
            counts.push(params["progress"].as_f64().unwrap());
        }
    }
    assert!(counts[0] < counts[1]);
}

#[test]
fn a_change_to_a_nodes_tools_is_announced_in_both_protocols() {
    for is_modern in [false, true] {
        let world = open("");
        let mut host = match is_modern {
            true => Host::modern(&world, json!({})),
            false => Host::start(&world, json!({})),
        };
        assert!(!offered(&mut host).is_empty());
        if is_modern {
            let wanted = json!({ "notifications": { "toolsListChanged": true } });
            host.begin("subscriptions/listen", wanted);
            has(&host.receive()["method"], "acknowledged");
        }
        assert_eq!(text(&host.call("n__echo", json!({ "then": "go" }))), "ran");
        while host.list_changes == 0 {
            host.next();
        }
        assert!(offered(&mut host).is_empty());
    }
}
