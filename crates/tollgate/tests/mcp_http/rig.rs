//! A world with one node that has a URL, and a person who signs in to it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command};

use serde_json::{Value, json};

use crate::common::{Done, World, finish};

pub(super) const CALL: &str = r#"{"tool":"n__echo","args":{}}"#;

/// `settings` go on in the section of the node `n`.
pub(super) fn config(origin: &str, settings: &str) -> String {
    format!(
        "[nodes.n]\nurl = '{origin}/mcp'\nrisk = 'low'\n\
         allow_commands = ['echo', 'picture', 'count', 'shrink', 'spare']\n{settings}"
    )
}

pub(super) fn world(origin: &str, settings: &str) -> World {
    World::new(&config(origin, settings))
}

pub(super) fn echo(world: &World) -> Value {
    world.call("n__echo", json!({}))
}

pub(super) fn echo_with(world: &World, variables: &[(&str, &str)]) -> Done {
    let mut command = world.command(&["--json", "call", CALL]);
    finish(command.envs(variables.iter().copied()), "")
}

#[track_caller]
pub(super) fn has(value: &(impl ToString + ?Sized), words: &str) {
    let text = value.to_string();
    assert!(text.contains(words), "{words:?} is not in {text:.2000}");
}

/// The names of the state folder's files that hold `text`.
pub(super) fn files_with(world: &World, text: &str) -> Vec<String> {
    let mut folders = vec![world.path("state")];
    let mut found = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().flatten() {
            if entry.path().is_dir() {
                folders.push(entry.path());
            } else if String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).contains(text) {
                found.push(entry.file_name().into_string().unwrap());
            }
        }
    }
    found
}

/// A process that is killed when this is dropped.
pub(super) struct Running(pub(super) Option<Child>);

impl Running {
    pub(super) fn start(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    /// The next line that it prints, or nothing once it has ended.
    pub(super) fn line(&mut self) -> String {
        let stdout = self.0.as_mut().unwrap().stdout.as_mut().unwrap();
        let mut line = String::new();
        BufReader::with_capacity(1, stdout)
            .read_line(&mut line)
            .unwrap();
        line.trim().into()
    }

    pub(super) fn type_line(&mut self, line: &str) {
        let stdin = self.0.as_mut().unwrap().stdin.as_mut().unwrap();
        writeln!(stdin, "{line}").unwrap();
    }

    pub(super) fn ask(&mut self, line: &str) -> Value {
        self.type_line(line);
        serde_json::from_str(&self.line()).unwrap()
    }

    pub(super) fn finish(mut self) -> Done {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Visits a page as a browser does, and gives the status and where it redirects to.
pub(super) fn visit(address: &str) -> (u16, String) {
    let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
    let agent = config.http_status_as_error(false).build().new_agent();
    let response = agent.get(address).call().unwrap();
    let location = response.headers().get("location");
    let location = location.map_or("", |it| it.to_str().unwrap());
    (response.status().as_u16(), location.into())
}

/// `tollgate login n`, with a browser on this machine whose user agrees.
pub(super) fn sign_in(world: &World, variables: &[(&str, &str)]) -> Done {
    let mut command = world.command(&["login", "n"]);
    let mut login = Running::start(command.envs(variables.iter().copied()));
    let address = login.line();
    if !address.is_empty() {
        let (status, back) = visit(&address);
        assert_eq!((status, visit(&back).0), (302, 200), "{back}");
    }
    login.finish()
}
