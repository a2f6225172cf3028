//! A throwaway home, workspace and state folder, and the binary run inside them.
#![allow(
    dead_code,
    unreachable_pub,
    clippy::unwrap_used,
    clippy::panic,
    reason = "shared by several tests"
)]

pub mod site;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

pub struct World {
    _folder: tempfile::TempDir,
    /// Holds `ws`, `home`, `state` and `config.toml`.
    pub root: PathBuf,
}

impl World {
    /// `@ROOT@` in the config stands for the root. The workspace is `ws`, and holds `a.txt`.
    pub fn new(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self {
            root: folder.path().canonicalize().unwrap(),
            _folder: folder,
        };
        fs::create_dir(world.path("home")).unwrap();
        world.write("ws/a.txt", "hello from a\n");
        world.configure(config);
        world
    }

    pub fn configure(&self, config: &str) {
        self.write("config.toml", self.fill(config));
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace("@ROOT@", self.root.to_str().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary, started in the workspace with a clean environment and nobody to ask.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tollgate"));
        command.args(args).current_dir(self.path("ws")).env_clear();
        command
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .env("LANG", "C.UTF-8")
            .env("HOME", self.path("home"));
        command
            .env("TOLLGATE_CONFIG", self.path("config.toml"))
            .env("TOLLGATE_STATE_DIR", self.path("state"));
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn tollgate(&self, args: &[&str]) -> Done {
        finish(&mut self.command(args), "")
    }

    /// Streams `requests` to `check` or `call` as one session, and returns one reply for each.
    pub fn lines(&self, verb: &str, requests: &[Value]) -> Vec<Value> {
        let input: String = requests
            .iter()
            .map(|request| format!("{request}\n"))
            .collect();
        let done = finish(&mut self.command(&["--json", verb]), self.fill(&input));
        let replies = done.json_lines();
        assert_eq!(replies.len(), requests.len(), "{done:?}");
        replies
    }

    pub fn check(&self, tool: &str, args: Value) -> Value {
        self.lines("check", &[json!({ "tool": tool, "args": args })])
            .remove(0)
    }

    pub fn call(&self, tool: &str, args: Value) -> Value {
        self.lines("call", &[json!({ "tool": tool, "args": args })])
            .remove(0)
    }

    /// One `run --json` whose model gives `replies`, each `{"text":…}` or
    /// `{"calls":[{"tool":…,"args":…}]}`.
    pub fn replay(&self, args: &[&str], replies: &[Value]) -> Done {
        self.write(
            "replay.jsonl",
            replies
                .iter()
                .map(|reply| format!("{reply}\n"))
                .collect::<String>(),
        );
        self.tollgate(&[&["--json", "run", "--replay", "../replay.jsonl"], args].concat())
    }
}

/// Polls until `holds`, and fails after a minute.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !holds() {
        assert!(
            start.elapsed().as_secs() < 60,
            "waited in vain until {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

/// Runs a command to its end with this standard input.
pub fn finish(command: &mut Command, input: impl Into<Vec<u8>>) -> Done {
    let (mut child, input) = (command.spawn().unwrap(), input.into());
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap().into()
}

#[derive(Debug)]
pub struct Done {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Done {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
