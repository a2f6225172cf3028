//! `check --as` and `check --role`: what someone other than the operator would get.
#![cfg(feature = "roles")]

use serde_json::json;
use tollgate_kernel::{Cancel, Engine, Sender};
use tollgate_roles::Role;

use crate::commands::{CommandResult, Options, status};
use crate::failure::Failure;
use crate::runtime::Runtime;
use crate::terminal;
use crate::wiring::roles::check_declared;

/// The member whom `--role` adds. No schedule can have this name, and layer 1 admits the channel.
const STAND_IN: (&str, &str) = ("schedule", "(any member)");

#[derive(clap::Args)]
pub(super) struct Whom {
    /// Judge as for this sender, such as telegram:5555; with no call, show what they may use
    #[arg(long = "as", value_name = "SENDER")]
    sender: Option<String>,
    /// The same for any member of this role
    #[arg(long, value_name = "NAME", conflicts_with = "sender")]
    role: Option<String>,
}

impl Whom {
    /// The runtime, and the sender that the options name, if they name one.
    pub(super) fn resolve(&self, options: &Options) -> Result<(Runtime, Option<Sender>), Failure> {
        let mut runtime = options.runtime_to_inspect()?;
        let Some(name) = &self.role else {
            let sender = self.sender.as_deref().map(parse_sender).transpose()?;
            // Layer 1 admits a schedule or a trigger of any name, but only a declared one runs.
            if let Some(sender) = sender.as_ref().filter(|it| it.channel != "gateway")
                && runtime.sections().roles.of(sender).is_none()
            {
                check_declared(&runtime, &sender.identity()).map_err(Failure::Usage)?;
            }
            return Ok((runtime, sender));
        };
        let roles = &mut runtime.settings.sections.roles;
        if roles.named(name).is_none() {
            let names = Vec::from_iter(roles.iter().map(Role::name));
            return Err(Failure::usage(format!(
                "there is no role named {name:?}; the config has {names:?}"
            )));
        }
        let sender = Sender::remote(STAND_IN.0, STAND_IN.1, None);
        *roles = roles.with_stand_in(name, &sender);
        Ok((runtime, Some(sender)))
    }
}

fn parse_sender(text: &str) -> Result<Sender, Failure> {
    match text.split_once(':') {
        Some((channel, user)) if !channel.is_empty() && !user.is_empty() => {
            Ok(Sender::remote(channel, user, None))
        }
        None if text == "operator" => Ok(Sender::operator("terminal")),
        _ => Err(Failure::usage(format!(
            "{text:?} needs its channel, as in --as telegram:5555 or --as schedule:water"
        ))),
    }
}

/// Shows what the sender may use. The status says whether they are admitted.
pub(super) fn print(
    runtime: &Runtime,
    engine: &Engine,
    sender: &Sender,
    json: bool,
) -> CommandResult {
    let role = runtime.sections().roles.of(sender);
    let general = Role::default();
    let rights = role.unwrap_or(&general);
    let refusal = engine.admit(sender).err().map(|error| error.to_string());
    let specs = engine.specs(&Cancel::default());
    let names = specs.iter().map(|spec| spec.name.as_str());
    let tools = Vec::from_iter(names.filter(|name| rights.has_tool(name)));
    let level = format!("{:?}", runtime.autonomy_of(rights)?.level).to_lowercase();
    let unasked = Vec::from_iter(rights.unasked.iter().map(ToString::to_string));
    if json {
        terminal::print_json(&json!({
            "role": role.map(Role::name), "admitted": refusal.is_none(), "refusal": refusal,
            "tools": tools, "paths": rights.paths, "autonomy": level, "unasked": unasked,
            "general_instructions": rights.has_general_instructions(),
        }))?;
        return Ok(status(refusal.is_none()));
    }
    let list = |items: String| {
        if items.is_empty() {
            "none".into()
        } else {
            items
        }
    };
    let paths = rights.paths.as_ref().map(|paths| list(paths.join(", ")));
    let instructions = if rights.has_general_instructions() {
        "given"
    } else {
        "withheld"
    };
    let mut rows = vec![
        ("role", role.map_or("none", Role::name).to_owned()),
        ("tools", list(tools.join(", "))),
        (
            "paths",
            paths.unwrap_or("as the general settings allow".into()),
        ),
        ("autonomy", level),
        ("unasked", list(unasked.join(", "))),
        (
            "notes",
            format!("the general instructions and AGENTS.md are {instructions}"),
        ),
    ];
    rows.extend(refusal.clone().map(|refusal| ("refused", refusal)));
    for (label, value) in rows {
        terminal::print(&format!("{label:<9} {value}"))?;
    }
    Ok(status(refusal.is_none()))
}
