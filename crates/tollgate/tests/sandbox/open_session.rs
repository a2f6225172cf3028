//! A `tollgate call` that stays open, so that a test can act between two of its calls.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::rig::{Rig, eventually};
use crate::common::finish;

/// Any line may run.
pub const ANY_LINE: &str = "shell.unlisted_commands = 'allow'\nshell.lift_forbidden = ['rm']\n";
/// Holds the lock on `held` from processes that are hard to end.
pub const HOLDER: &str = "exec 9> held; flock 9; (setsid sleep 100 &); : > holding; sleep 100";

pub struct OpenSession {
    pub child: Child,
    replies: BufReader<ChildStdout>,
}

impl OpenSession {
    pub fn new(rig: &Rig) -> Self {
        let mut child = rig.runtime(&["--json", "call"]).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Self { child, replies }
    }

    pub fn call(&mut self, tool: &str, args: Value) -> Value {
        let request = json!({ "tool": tool, "args": args });
        writeln!(self.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn shell(&mut self, command: &str) -> Value {
        self.call("shell_exec", json!({ "command": command }))
    }

    /// What a line prints. It must succeed.
    #[track_caller]
    pub fn output(&mut self, command: &str) -> String {
        let reply = self.shell(command);
        assert_eq!(reply["ok"], true, "{command}: {reply}");
        reply["value"].as_str().unwrap().into()
    }

    /// Runs any script as a reader or as a writer.
    pub fn script(&mut self, rig: &Rig, mode: &str, script: &str) -> Value {
        rig.request(mode, script);
        self.call(mode, json!({}))
    }

    /// Starts a job, and gives its number.
    #[track_caller]
    pub fn start(&mut self, command: &str) -> u64 {
        let reply = self.call(
            "shell_exec",
            json!({ "command": command, "background": true }),
        );
        reply["job"].as_u64().unwrap_or_else(|| panic!("{reply}"))
    }

    pub fn read(&mut self, job: u64) -> Value {
        self.call("job_read", json!({ "job": job }))
    }

    pub fn wait(&mut self, job: u64) -> Value {
        self.call("job_read", json!({ "job": job, "wait_secs": 60 }))
    }

    pub fn stop(&mut self, job: u64) -> Value {
        self.call("job_stop", json!({ "job": job }))
    }

    /// Closes its input, and waits until it has exited.
    pub fn close(mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

impl Drop for OpenSession {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn wait_for_file(rig: &Rig, name: &str) {
    eventually(name, || rig.path("ws").join(name).exists());
}

/// Whether nothing of a [`HOLDER`] is left.
pub fn is_released(rig: &Rig) -> bool {
    File::open(rig.path("ws/held")).unwrap().try_lock().is_ok()
}

/// The lines of JSON that another command prints.
pub fn tollgate(rig: &Rig, args: &[&str]) -> Vec<Value> {
    finish(&mut rig.runtime(&[&["--json"], args].concat()), "").json_lines()
}
