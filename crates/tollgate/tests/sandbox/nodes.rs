//! A node on a machine with no sandbox. The suite `mcp` tests those that have one.

use serde_json::json;

use super::rig::{Rig, assert_has};
use crate::common::finish;

#[test]
fn with_no_backend_a_node_is_refused_with_the_remedy() {
    let mut rig = Rig::new("landlock");
    rig.pretend_landlock(-rustix::io::Errno::NOSYS.raw_os_error());
    let node = "[nodes.n]\ncommand = ['touch', 'started']\nallow_commands = ['x']";
    rig.configure(&format!("{}\n{node}", rig.read("config.toml")));
    let call = json!({ "tool": "n__x", "args": {} }).to_string();
    let reply = finish(&mut rig.runtime(&["--json", "call", &call]), "").json();
    assert_has(&reply["error"], "not built into this kernel");
    assert_has(&reply["error"], "nodes.n.sandbox = false");
    assert!(!rig.path("started").exists());
}
