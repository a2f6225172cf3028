//! The official Python client, which `.ci/needs/acp` installs.

use std::path::Path;
use std::process::Command;

use super::editor::{runs, says, world, writes};
use crate::common::Done;

#[test]
#[ignore = "needs the Python agent-client-protocol package: .ci/needs/acp"]
fn the_official_python_client_approves_cancels_and_loads() {
    let python =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/ci/acp-python/bin/python");
    assert!(python.exists(), "{python:?} is missing; run .ci/needs/acp");
    let replies = [
        writes("a.txt"),
        says("That is all."),
        runs("echo begun; sleep 600"),
    ];
    let world = world("", &replies);
    let tollgate = world.command(&[]);
    let variables = tollgate
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    let mut client = Command::new(python);
    client
        .args(["-c", include_str!("client.py")])
        .arg(tollgate.get_program());
    client
        .current_dir(world.path("ws"))
        .env_clear()
        .envs(variables);
    let done = Done::from(client.output().unwrap());
    // The client only logs a message that does not fit its schema.
    assert_eq!((done.status, &*done.stderr), (Some(0), ""));
    assert_eq!(world.read("ws/a.txt"), "hello from a\n");
}
