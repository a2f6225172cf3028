//! `tollgate login` and `tollgate logout`: a node's OAuth sign-in.
#![cfg(feature = "remote-http")]

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::process::{self, ExitCode, Stdio};

use serde_json::json;
use tollgate_remote_http::{Client, SignedOut};

use super::{Command, CommandResult, Options};
use crate::failure::Failure;
use crate::{terminal, wiring};

#[derive(clap::Args)]
pub(crate) struct Login {
    /// The node's name in the config
    node: String,
    /// Only print the address, to open it on another machine
    #[arg(long)]
    no_browser: bool,
}

#[derive(clap::Args)]
pub(crate) struct Logout {
    /// The node's name in the config
    node: String,
}

impl Command for Login {
    fn run(self, options: &Options) -> CommandResult {
        let node = &self.node;
        let client = client(options, node)?;
        let sign_in = client.begin_sign_in()?;
        let (site, address) = (sign_in.site(), sign_in.address());
        terminal::note(&format!("To sign in to {node} at {site}, open:"));
        if options.json {
            terminal::print_json(&json!({ "node": node, "url": address.as_str() }))?;
        } else {
            terminal::print(address.as_str())?;
        }
        if !self.no_browser {
            open_in_browser(address.as_str());
        }
        terminal::note(
            "A browser on another machine ends on a page that does not load. Paste that page's \
             address here.",
        );
        sign_in.finish(BufReader::new(io::stdin()), terminal::note)?;
        if options.json {
            terminal::print_json(&json!({ "node": node, "signed_in": true }))?;
        } else {
            terminal::print(&format!(
                "Signed in to {node}. `tollgate doctor` lists its tools."
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Command for Logout {
    fn run(self, options: &Options) -> CommandResult {
        let node = &self.node;
        let outcome = client(options, node)?.sign_out()?;
        if options.json {
            let revoked = matches!(outcome, SignedOut::Revoked);
            terminal::print_json(&json!({ "node": node, "signed_in": false, "revoked": revoked }))?;
            return Ok(ExitCode::SUCCESS);
        }
        terminal::print(&match outcome {
            SignedOut::WasNotSignedIn => format!("You are not signed in to {node}."),
            SignedOut::Revoked => format!("Signed out of {node}; its tokens are revoked."),
            SignedOut::NotRevoked(cause) => format!(
                "Signed out of {node}. Its tokens are removed here, but were not revoked: {cause}"
            ),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn client(options: &Options, node: &str) -> Result<Client, Failure> {
    let runtime = options.runtime_to_inspect()?;
    let address = runtime.sections().nodes.address(node);
    address
        .and_then(wiring::remote_http::client)
        .map_err(Failure::Usage)
}

/// A failure needs no message, since the address has been printed.
fn open_in_browser(address: &str) {
    let Some(program) = browser() else { return };
    _ = process::Command::new(program)
        .arg(address)
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}

fn browser() -> Option<OsString> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    if let Some(chosen) = variable("BROWSER") {
        return Some(chosen);
    }
    if cfg!(target_os = "macos") {
        return Some("/usr/bin/open".into());
    }
    let display = variable("DISPLAY").or(variable("WAYLAND_DISPLAY"));
    display.map(|_| "xdg-open".into())
}
