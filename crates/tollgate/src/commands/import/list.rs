//! Finds the servers in a host's file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use tollgate_kernel::Error;

use crate::places;
use crate::text_file::read_text;

const MAX_SERVERS: usize = 200;

/// One entry of the list.
pub(super) struct Server {
    pub(super) name: String,
    pub(super) entry: Value,
    /// The project that it was set up for, unless it is for all.
    pub(super) project: Option<PathBuf>,
}

impl Server {
    /// A field of its entry, or null.
    pub(super) fn get(&self, key: &str) -> &Value {
        self.entry.get(key).unwrap_or(&Value::Null)
    }
}

/// The places where hosts keep the list. The rest of the file, which may be large, is passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Lists {
    /// Claude Desktop, Claude Code and Cursor.
    #[serde(rename = "mcpServers")]
    mcp_servers: Value,
    /// VS Code's `mcp.json`.
    servers: Value,
    /// VS Code's `settings.json`, in which this holds `servers`.
    mcp: Value,
    /// Zed.
    context_servers: Value,
    /// Claude Code's `~/.claude.json`.
    projects: BTreeMap<PathBuf, Lists>,
}

pub(super) fn read(file: &Path) -> Result<Vec<Server>, Error> {
    let text = plain_json(&read_text(file, "the list of servers")?);
    let lists: Lists = serde_json::from_slice(&text).map_err(|error| {
        // An error about a value would quote it, and it may be a secret.
        let cause = if error.is_data() {
            format!("something is out of place on line {}", error.line())
        } else {
            error.to_string()
        };
        Error::new(format!("{file:?} is not a host's JSON config: {cause}"))
    })?;
    let mut servers = Vec::new();
    lists.collect(project_of(file), &mut servers);
    match servers.len() {
        0 => Err(Error::new(format!(
            "{file:?} lists no server under \"mcpServers\" or \"servers\""
        ))),
        1..=MAX_SERVERS => Ok(servers),
        _ => Err(Error::new(format!(
            "{file:?} lists over {MAX_SERVERS} servers; import it in parts"
        ))),
    }
}

impl Lists {
    fn collect(self, project: Option<PathBuf>, servers: &mut Vec<Server>) {
        let nested = self.mcp.get("servers").cloned().unwrap_or_default();
        for list in [self.mcp_servers, self.servers, nested, self.context_servers] {
            let Value::Object(list) = list else { continue };
            for (name, entry) in list {
                let project = project.clone();
                servers.push(Server {
                    name,
                    entry,
                    project,
                });
            }
        }
        for (project, lists) in self.projects {
            lists.collect(Some(project), servers);
        }
    }
}

fn project_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    let folder = file.parent()?;
    let project = match folder.file_name()?.to_str()? {
        ".vscode" | ".cursor" | ".zed" => folder.parent()?,
        _ if file.ends_with(".mcp.json") => folder,
        _ => return None,
    };
    let project = project.canonicalize().ok()?;
    (Some(&project) != places::home().as_ref()).then_some(project)
}

/// Editors allow comments, and a comma after the last item. Spaces take their place, so that an
/// error still names the right line and column.
fn plain_json(text: &str) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut last_comma = None;
    let mut rest = text.as_bytes();
    while let Some(&first) = rest.first() {
        let (token, after) = rest
            .split_at_checked(token_length(rest))
            .unwrap_or((rest, &[]));
        rest = after;
        if first.is_ascii_whitespace() || first == b'/' && token.len() > 1 {
            plain.extend(token.iter().map(|&it| if it == b'\n' { it } else { b' ' }));
            continue;
        }
        if let (b']' | b'}', Some(comma)) = (first, last_comma.and_then(|at| plain.get_mut(at))) {
            *comma = b' ';
        }
        last_comma = (first == b',').then_some(plain.len());
        plain.extend(token);
    }
    plain
}

/// The length of the string or comment that `text` starts with, or else 1.
fn token_length(text: &[u8]) -> usize {
    let length = match text {
        [b'/', b'/', ..] => text.iter().position(|byte| b"\r\n".contains(byte)),
        [b'/', b'*', rest @ ..] => rest.windows(2).position(|it| it == b"*/").map(|at| at + 4),
        [b'"', rest @ ..] => {
            let mut is_escaped = false;
            let end = rest.iter().position(|&byte| {
                let ends = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                ends
            });
            end.map(|at| at + 2)
        }
        _ => Some(1),
    };
    length.unwrap_or(text.len())
}
