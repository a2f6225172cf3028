//! The file and memory tools, standing instructions and the stop switch, through the binary.
#![allow(
    missing_docs,
    clippy::unwrap_used,
    clippy::indexing_slicing,
    reason = "tests"
)]

mod common;

mod tools {
    mod changes;
    mod edits;
    mod encodings;
    mod finding;
    mod folders;
    mod images;
    mod live;
    mod memory;
    mod own;
    mod reads;
    mod schemas;
    mod secrets;
    mod stop;
    mod stored;

    const FULL: &str = "[autonomy]\nlevel = 'full'\n";

    fn error(reply: serde_json::Value) -> String {
        assert!(
            reply["ok"] == false && reply.get("receipt").is_none(),
            "{reply}"
        );
        reply["error"].as_str().unwrap().into()
    }

    fn value(reply: serde_json::Value) -> String {
        assert_eq!(reply["ok"], true, "{reply}");
        reply["value"].as_str().unwrap().into()
    }
}
