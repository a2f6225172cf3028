//! Makes a `[nodes.NAME]` section of one server. It allows no tool and holds no secret.

mod program;
mod url;

use serde_json::Value;
use tollgate_text::visible_line;

use super::list::Server;
use super::values::{expand, has_secret_name, holds_secret, variable_in};

const MAX_NAME_CHARS: usize = 24;

#[derive(Default)]
pub(super) struct Node {
    pub(super) name: String,
    /// What the user must still do, or why it is left out.
    pub(super) notes: Vec<String>,
    /// The lines of its section. With none, it is left out.
    settings: Vec<String>,
    /// It would not work as it stands, so it is written as a comment.
    is_unfinished: bool,
}

/// A server that several projects list in the same way becomes one node.
pub(super) fn convert(servers: &[Server]) -> Vec<Node> {
    let mut nodes: Vec<Node> = Vec::new();
    for (index, server) in servers.iter().enumerate() {
        let mut earlier = servers.iter().take(index);
        if earlier.any(|it| it.name == server.name && it.entry == server.entry) {
            continue;
        }
        let mut node = Node {
            name: free_name(&server.name, &nodes),
            ..Node::default()
        };
        if let Err(cause) = node.read(server) {
            node.leave_out(cause);
        }
        nodes.push(node);
    }
    nodes
}

impl Node {
    pub(super) fn status(&self) -> &'static str {
        match (self.settings.is_empty(), self.is_unfinished) {
            (true, _) => "skipped",
            (false, true) => "unfinished",
            (false, false) => "added",
        }
    }

    pub(super) fn leave_out(&mut self, cause: &str) {
        self.settings.clear();
        self.notes = vec![cause.into()];
    }

    /// Its text for the config, with its notes as comments.
    pub(super) fn section(&self) -> String {
        if self.settings.is_empty() {
            return String::new();
        }
        let mut text = String::from("\n");
        for note in &self.notes {
            text += &format!("# {}\n", visible_line(note));
        }
        let mark = if self.is_unfinished { "# " } else { "" };
        text += &format!("{mark}[nodes.{}]\n", self.name);
        for setting in &self.settings {
            text += &format!("{mark}{setting}\n");
        }
        text + mark + "allow_commands = []    # `tollgate doctor` lists its tools\n"
    }

    fn read(&mut self, server: &Server) -> Result<(), &'static str> {
        if server.get("disabled") == true || server.get("enabled") == false {
            return Err("It is switched off in the host.");
        }
        let urls = ["url", "serverUrl", "httpUrl"].map(|key| server.get(key).as_str());
        match (
            server.get("command").as_str(),
            urls.into_iter().flatten().next(),
        ) {
            (Some(program), _) if !program.trim().is_empty() => self.read_program(program, server),
            (_, Some(url)) => self.read_url(url, server),
            _ => Err("It has neither a command nor a url."),
        }
    }

    /// `place` is where the host's entry has `value`.
    fn ask_for(&mut self, variable: &str, value: &str, place: &str) {
        let source = match variable_in(value) {
            Some(same) if same == variable => String::new(),
            Some(other) => format!(", to the value of {other}"),
            None => format!(", to what the host has in {place}"),
        };
        let note = format!("Set {variable} in Tollgate's environment{source}.");
        self.notes.push(note);
    }

    fn unfinished(&mut self, note: &str) {
        self.is_unfinished = true;
        if !self.notes.iter().any(|it| it == note) {
            self.notes.push(note.into());
        }
    }

    fn set(&mut self, key: &str, value: String) {
        self.settings.push(format!("{key} = {value}"));
    }

    fn set_table(&mut self, key: &str, pairs: &[(&str, String)]) {
        let pair = |(name, value): &(&str, String)| format!("{} = {}", quoted(name), quoted(value));
        if !pairs.is_empty() {
            let pairs = Vec::from_iter(pairs.iter().map(pair));
            self.set(key, format!("{{ {} }}", pairs.join(", ")));
        }
    }
}

/// A name within the rules for a node, which no other has.
fn free_name(wanted: &str, taken: &[Node]) -> String {
    let last_part = wanted.rsplit('/').next().unwrap_or(wanted);
    let last_part = last_part.replace("__", "-");
    let words = last_part.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
    let words = words.map(|word| word.trim_matches('_'));
    let mut base = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
    if !base.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        base.insert_str(0, "mcp-");
    }
    let numbered = |number: usize| {
        let suffix = if number > 1 {
            format!("-{number}")
        } else {
            String::new()
        };
        let start: String = base.chars().take(MAX_NAME_CHARS - suffix.len()).collect();
        format!("{}{suffix}", start.trim_end_matches(['-', '_']))
    };
    let mut names = (1..).map(numbered);
    let name = names.find(|name| taken.iter().all(|node| node.name != *name));
    name.unwrap_or_default()
}

/// The names and values of the entry's `env` or `headers`.
fn pairs<'a>(server: &'a Server, key: &str) -> Result<Vec<(&'a str, String)>, &'static str> {
    const MALFORMED: &str = "Its env or headers are not names with text.";
    let pairs = match server.get(key) {
        Value::Null => return Ok(Vec::new()),
        value => value.as_object().ok_or(MALFORMED)?,
    };
    let pairs = pairs.iter().filter(|(_, value)| !value.is_null());
    let pairs = pairs.map(|(name, value)| {
        let value = text_of(value).ok_or(MALFORMED)?;
        Ok((name.as_str(), expand(&value, server.project.as_deref())))
    });
    pairs.collect()
}

fn text_of(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Whether a variable's or a header's value can stand in the config.
fn is_plain(name: &str, value: &str) -> bool {
    !has_secret_name(name) && !value.contains("${") && !holds_secret(name, value)
}

fn list(words: &[impl AsRef<str>]) -> String {
    let words = Vec::from_iter(words.iter().map(|word| quoted(word.as_ref())));
    format!("[{}]", words.join(", "))
}

/// A JSON string is a TOML string too, but for this one character.
fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\x7f', "\\u007f")
}
