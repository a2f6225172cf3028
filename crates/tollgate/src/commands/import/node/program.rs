//! A server that the host starts.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tollgate_text::Secrets;

use super::{Node, is_plain, list, pairs, text_of};
use crate::commands::import::list::Server;
use crate::commands::import::values::{expand, holds_secret, is_variable_name};

impl Node {
    pub(super) fn read_program(
        &mut self,
        program: &str,
        server: &Server,
    ) -> Result<(), &'static str> {
        let mut words = words_of(program, server)?;
        let program = words.first().and_then(|it| it.rsplit('/').next());
        let program = program.unwrap_or_default().to_owned();
        if program == "tollgate" {
            return Err("It is Tollgate itself, which could start itself for ever.");
        }
        self.anchor(&mut words, server);
        self.hide_arguments(&mut words, server.get("env"));
        self.set("command", list(&words));
        self.read_variables(server)?;
        match program.as_str() {
            "npx" | "bunx" | "pnpx" => self.set("allowed_hosts", list(&["registry.npmjs.org"])),
            "uvx" | "uv" | "pipx" => {
                let hosts = ["pypi.org", "files.pythonhosted.org"];
                self.set("allowed_hosts", list(&hosts));
            }
            "docker" | "podman" | "ssh" => self.notes.push(format!(
                "{program} does not work in the sandbox. To give it your rights, add \
                sandbox = false."
            )),
            _ => {}
        }
        Ok(())
    }

    /// A host starts a server in its project or its `cwd`, but a node starts elsewhere.
    fn anchor(&mut self, words: &mut [String], server: &Server) {
        let project = server.project.as_deref();
        let cwd = server.get("cwd").as_str();
        let cwd = cwd.map(|cwd| project.unwrap_or(Path::new("")).join(expand(cwd, project)));
        if cwd.is_some() {
            let note = "A node has no cwd. Check that it finds its files from another folder.";
            self.notes.push(note.into());
        }
        let Some(start) = cwd.as_deref().or(project).filter(|it| it.is_absolute()) else {
            return;
        };
        let mut runs_project = false;
        for word in words {
            let path: PathBuf = start.join(&*word).components().collect();
            if word.contains(['.', '/']) && path.exists() {
                runs_project |= path.is_file() && project.is_some_and(|it| path.starts_with(it));
                *word = path.display().to_string();
            }
        }
        if runs_project {
            self.unfinished(
                "It names a file of the project, which the agent could rewrite. Move that out, \
                or add allow_writable = true.",
            );
        }
    }

    fn hide_arguments(&mut self, words: &mut [String], variables: &Value) {
        let mut flag = String::new();
        for word in words {
            let (name, value) = match word.split_once('=') {
                Some(pair) if word.starts_with('-') => pair,
                _ if word.starts_with('-') => ("", word.as_str()),
                _ => (flag.as_str(), word.as_str()),
            };
            let hidden = holds_secret(&format!("ARG{name}"), value).then(|| {
                let start = word.strip_suffix(value).unwrap_or_default();
                format!("{start}{}", Secrets::MARK)
            });
            // Some servers fill in their own variables.
            let mut named = word
                .split("${")
                .skip(1)
                .filter_map(|it| it.split('}').next());
            let is_open = named.any(|name| variables.get(name).is_none());
            let is_flag = word.starts_with('-') && !word.contains('=');
            flag = if is_flag { word.clone() } else { String::new() };
            if let Some(hidden) = hidden {
                *word = hidden;
                self.unfinished(
                    "An argument looks like a secret, and was not copied. If the server can take \
                    it from a variable, name that in pass_env; else fill it in.",
                );
            } else if is_open {
                self.unfinished("Fill in each ${…} of its command, as the host would have.");
            }
        }
    }

    fn read_variables(&mut self, server: &Server) -> Result<(), &'static str> {
        let (mut plain, mut passed) = (Vec::new(), Vec::new());
        for (name, value) in pairs(server, "env")? {
            if !is_variable_name(name) {
                return Err("A name in its env is not that of a variable.");
            }
            if is_plain(name, &value) {
                plain.push((name, value));
            } else {
                self.ask_for(name, &value, "its env");
                passed.push(name);
            }
        }
        self.set_table("env", &plain);
        if !passed.is_empty() {
            self.set("pass_env", list(&passed));
        }
        if server.entry.get("envFile").is_some() {
            let note = "Its envFile was not read. Set those variables, and name them in pass_env.";
            self.notes.push(note.into());
        }
        Ok(())
    }
}

/// The program and its arguments. Cursor also takes a whole line as the command.
fn words_of(program: &str, server: &Server) -> Result<Vec<String>, &'static str> {
    let mut words = vec![program.to_owned()];
    if !program.starts_with(['/', '.', '~', '$']) && !program.contains('\\') {
        words = shlex::split(program).ok_or("Its command has a quote that is not closed.")?;
    }
    match server.get("args") {
        Value::Null => {}
        Value::Array(arguments) => {
            for argument in arguments {
                words.push(text_of(argument).ok_or("One of its args is not text.")?);
            }
        }
        _ => return Err("Its args are not a list."),
    }
    if words.first().is_none_or(String::is_empty) {
        return Err("Its command is empty.");
    }
    let project = server.project.as_deref();
    Ok(words.iter().map(|word| expand(word, project)).collect())
}
