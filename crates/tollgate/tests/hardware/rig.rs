//! The binary on the simulated board, and that board's own history.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

use crate::common::{World, wait_until};

pub(crate) struct Rig(pub(crate) World);

pub(crate) fn switch(pin: &str, state: &str) -> Value {
    json!({ "tool": "gpio_write", "args": { "pin": pin, "state": state } })
}

pub(crate) fn pulse(pin: &str, ms: u64, times: u32) -> Value {
    json!({ "tool": "gpio_pulse", "args": { "pin": pin, "ms": ms, "times": times } })
}

impl Rig {
    pub(crate) fn new(devices: &str) -> Self {
        let rig = Self(World::new(""));
        rig.configure(devices);
        rig
    }

    pub(crate) fn configure(&self, devices: &str) {
        let config = format!("autonomy.level = 'full'\n{devices}");
        self.0.configure(&config);
    }

    /// One call, in a process of its own.
    pub(crate) fn once(&self, call: &Value) -> Value {
        let args = ["--simulate", "--json", "call", &call.to_string()];
        self.0.tollgate(&args).json()
    }

    pub(crate) fn start(&self) -> Caller {
        Caller::start(&self.0, &["--simulate", "--json", "call"])
    }

    pub(crate) fn device(&self, name: &str) -> Value {
        let done = self.0.tollgate(&["--simulate", "--json", "devices"]);
        let mut lines = done.json_lines().into_iter();
        let found = lines.find(|line| line["name"] == name);
        found.unwrap_or_else(|| panic!("{done:?}"))
    }

    pub(crate) fn set(&self, name: &str, value: &str) {
        let args = ["--simulate", "devices", "set", name, value];
        let done = self.0.tollgate(&args);
        assert_eq!(done.status, Some(0), "{done:?}");
    }

    /// Each time in seconds and value in a file of the board, such as `gpio-4.out`.
    pub(crate) fn trace(&self, file: &str) -> Vec<(f64, String)> {
        let path = self.0.path(&format!("state/simulated/board/{file}"));
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let steps = text.lines().skip(1).filter_map(|line| line.split_once(' '));
        let step = |(time, value): (&str, &str)| (time.parse::<f64>().unwrap() / 1e6, value.into());
        steps.map(step).collect()
    }

    pub(crate) fn wait_for(&self, file: &str, value: &str) {
        wait_until(&format!("{file} is {value}"), || {
            self.trace(file).pop().is_some_and(|last| last.1 == value)
        });
    }
}

/// A `tollgate call` that takes many calls, in a process group of its own.
pub(crate) struct Caller {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Caller {
    pub(crate) fn start(world: &World, args: &[&str]) -> Self {
        let mut child = world.command(args).process_group(0).spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Self { child, replies }
    }

    pub(crate) fn send(&mut self, call: &Value) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{call}").unwrap();
    }

    pub(crate) fn reply(&mut self) -> Value {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub(crate) fn call(&mut self, call: &Value) -> Value {
        self.send(call);
        self.reply()
    }

    #[track_caller]
    pub(crate) fn ok(&mut self, call: &Value) -> String {
        let reply = self.call(call);
        assert_eq!(reply["ok"], true, "{reply}");
        reply["value"].as_str().unwrap().into()
    }

    /// Signals its whole process group.
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Signals the keeper that it has started. Returns false if there is none.
    pub(crate) fn signal_keeper(&self, signal: Signal) -> bool {
        let parent = self.child.id().to_string();
        let keeper = std::fs::read_dir("/proc").unwrap().find_map(|entry| {
            let stat = std::fs::read_to_string(entry.ok()?.path().join("stat")).ok()?;
            let fields: Vec<&str> = stat.split(' ').collect();
            let is_keeper = fields.get(1) == Some(&"(tg-keeper)") && fields[3] == parent;
            Pid::from_raw(fields[0].parse().ok()?).filter(|_| is_keeper)
        });
        keeper.is_some_and(|pid| kill_process(pid, signal).is_ok())
    }

    /// Stops its whole process group, and waits until every thread of it has stopped.
    pub(crate) fn freeze(&self) {
        // The runtime comes first. Its thread that starts a keeper cannot stop while that one is.
        let pid = Pid::from_child(&self.child);
        kill_process(pid, Signal::STOP).unwrap();
        rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
        self.signal(Signal::STOP);
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The call must have been refused, with each of `words` in its error.
#[track_caller]
pub(crate) fn refused(reply: &Value, words: &[&str]) {
    assert_eq!(reply["ok"], false, "{reply}");
    super::bench::holds(reply["error"].as_str().unwrap(), words);
}
