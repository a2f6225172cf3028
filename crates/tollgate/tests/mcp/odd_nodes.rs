//! Nodes whose results, schemas, pages and output are unusual.

use serde_json::{Value, json};

use super::host::{Host, has};
use super::nodes::{calls, offered, open, sent, tool, world};
use crate::common::{World, finish};

/// What a call gives when the node answers with `result`.
fn reply_to(result: &Value) -> Value {
    let world = open("");
    world.write("result", result.to_string());
    calls(&world, &["echo"]).remove(0)
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

fn declare_schema(world: &World, schema: &Value) {
    world.write(
        "page1",
        json!({ "tools": [{ "name": "echo", "inputSchema": schema }] }).to_string(),
    );
}

#[test]
fn structured_content_is_shown_once() {
    for (said, structured, value) in [
        (
            "1 row",
            json!({ "rows": [{ "id": 7 }] }),
            "1 row\n{\"rows\":[{\"id\":7}]}",
        ),
        ("{ \"id\": 7 }", json!({ "id": 7 }), "{ \"id\": 7 }"),
        ("seven", json!({ "result": "seven" }), "seven"),
    ] {
        assert_eq!(
            reply_to(&json!({ "content": [text(said)], "structuredContent": structured }))["value"],
            value
        );
    }
    has(
        &reply_to(&json!({ "structuredContent": vec![json!({ "id": 7 }); 6000] }))["value"],
        "[{\"id\":7},",
    );
}

#[test]
fn an_odd_part_does_not_cost_the_others() {
    let reply = reply_to(&json!({ "content": [
        text("first"),
        { "type": "image" },
        { "type": "table", "cells": ["odd"] },
        { "type": "text", "text": "annotated", "annotations": 5 },
        { "type": "resource_link", "uri": "file:///a", "description": "the report" },
        { "type": "resource", "resource": { "uri": "file:///b", "blob": "ZGVjb2RlZA==" } },
        null,
        "last",
    ] }));
    for words in [
        "first",
        "image was left out",
        "odd",
        "annotated",
        "file:///a, the report",
        "decoded",
        "last",
    ] {
        has(&reply["value"], words);
    }
}

#[test]
fn a_schema_is_mended_and_the_node_gets_its_own_names_back() {
    let world = open("");
    let by_name = json!({
        "properties": { "filter[name]": { "type": "string" } },
        "required": ["filter[name]"],
    });
    let rows = json!({
        "type": "array",
        "items": { "properties": { "$top": { "type": "integer", "required": true } } },
    });
    declare_schema(
        &world,
        &json!({
            "oneOf": [
                { "$ref": "#/$defs/byName" },
                { "properties": { "rows": rows }, "required": ["rows"] },
            ],
            "allOf": [{
                "properties": { "tags": { "type": ["array", "null"] } },
                "required": ["tags", "absent"],
            }],
            "$defs": { "byName": by_name },
        }),
    );
    let mut host = Host::start(&world, json!({}));
    let schema = offered(&mut host).remove(0)["inputSchema"].take();
    let names =
        |schema: &Value| Vec::from_iter(schema["properties"].as_object().unwrap().keys().cloned());
    let inner = &schema["properties"]["rows"]["items"];
    let (filter, top) = (names(&schema).remove(0), names(inner).remove(0));
    assert!(
        filter.starts_with("filter_name_") && top.starts_with("top_"),
        "{schema}"
    );
    assert_eq!(inner["properties"][&top], json!({ "type": "integer" }));
    assert_eq!(
        (&schema["properties"]["tags"]["items"], &schema["required"]),
        (&json!({}), &json!(["tags"]))
    );
    assert!(schema["type"] == "object" && schema.get("oneOf").or(schema.get("allOf")).is_none());

    host.call("n__echo", json!({ filter: "x", "rows": [{ top: 1 }] }));
    assert_eq!(
        sent(&world, r#"{"filter[name]":"x","rows":[{"$top":1}]}"#),
        1
    );
}

#[test]
fn a_long_list_with_odd_tools_is_read() {
    let world = open("");
    let mut tools = Vec::from_iter((0..3000).map(|number| tool(&format!("t{number}"))));
    tools.extend([
        json!(null),
        json!({ "name": "echo", "description": 5, "inputSchema": null }),
    ]);
    world.write("page1", json!({ "tools": tools }).to_string());
    assert_eq!(calls(&world, &["echo"])[0]["value"], "ran");
}

#[test]
fn an_empty_cursor_is_followed_until_it_brings_nothing_new() {
    let world = open("");
    world.write(
        "page1",
        json!({ "tools": [tool("env")], "nextCursor": "" }).to_string(),
    );
    for cursor in [json!(null), json!("")] {
        world.write(
            "page2",
            json!({ "tools": [tool("echo")], "nextCursor": cursor }).to_string(),
        );
        assert_eq!(calls(&world, &["echo"])[0]["value"], "ran");
    }
}

#[test]
fn noise_before_a_message_is_passed_over_or_shown() {
    let world = open("");
    world.write(
        "node.sh",
        include_str!("node.sh").replace(
            "reply() { ",
            r#"reply() { printf 'starting… { {"a":1}\377'; "#,
        ),
    );
    assert_eq!(calls(&world, &["echo"])[0]["value"], "ran");
    world.write("node.sh", "printf 'Usage: node FOLDER'");
    has(
        &calls(&world, &["echo"])[0]["error"],
        "it printed: Usage: node FOLDER",
    );
}

#[test]
fn the_question_the_footer_and_the_audit_log_say_what_the_node_is_told() {
    let args = json!({ "note": "n".repeat(200), "text": "PUMP ON" });
    let world = world("allow_commands = ['echo']");
    let mut host = Host::start(&world, json!({ "elicitation": {} }));
    host.begin_call("n__echo", args.clone());
    let question = host.receive();
    ["OUTSIDE THE SANDBOX", "PUMP ON"]
        .iter()
        .for_each(|words| has(&question["params"]["message"], words));

    let world = open("[receipts]\nkey_file = '@ROOT@/key'");
    world.tollgate(&["audit", "key", "--create"]);
    let replies = [
        json!({ "calls": [{ "tool": "n__echo", "args": args }] }),
        json!({ "text": "That is all." }),
    ];
    world.write(
        "replay.jsonl",
        replies.map(|reply| reply.to_string()).join("\n"),
    );
    let footer = world
        .tollgate(&["run", "--replay", "../replay.jsonl", "Go."])
        .stdout;
    assert!(
        footer.contains("ran: n__echo n: echo text=\"PUMP ON\""),
        "{footer}"
    );
    let audit = world.tollgate(&["audit", "show"]);
    assert!(audit.stdout.contains("echo text=\"PUMP ON\""), "{audit:?}");
}

#[test]
fn no_cut_in_a_nodes_words_splits_a_secret() {
    const SECRET: &str = "sk-0123456789-abcdefghij-ABCDEFGHIJ";
    let call = |world: &World, tool: &str| {
        let call = json!({ "tool": tool }).to_string();
        finish(
            world
                .command(&["--json", "call", &call])
                .env("OPENAI_API_KEY", SECRET),
            "",
        )
        .stdout
    };
    let world = open("max_output_bytes = 40");
    world.write(
        "result",
        json!({ "content": [text(&format!("{SECRET}{}{SECRET}", "x".repeat(100)))] }).to_string(),
    );
    let clipped = call(&world, "n__echo");
    world.write("node.sh", format!("printf '{SECRET}%0490d' 0 >&2"));
    for reply in [clipped, call(&world, "n__echo")] {
        assert!(
            reply.contains("[redacted]") && !reply.contains("sk-0") && !reply.contains("GHIJ"),
            "{reply}"
        );
    }
}

#[test]
fn a_quoted_number_is_converted_and_only_the_called_node_is_started() {
    let other = "[nodes.other]\ncommand = ['sh', '-c', 'echo other >>log']\nsandbox = false\n\
         allow_commands = ['echo']";
    let world = open(other);
    declare_schema(
        &world,
        &json!({ "properties": { "count": { "type": "integer" } } }),
    );
    assert_eq!(
        world.call("n__echo", json!({ "count": "2" }))["value"],
        "ran"
    );
    assert_eq!(
        (sent(&world, r#"{"count":2}"#), sent(&world, "other")),
        (1, 0)
    );
}
