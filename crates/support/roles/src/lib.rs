//! Roles: what each sender may use and see. A sender with no role has the general settings.
//!
//! [`Roles`] is the config's section, and the layer that holds a sender to its tools. [`PathLimits`]
//! holds it to its paths, [`ByRole`] lets a role change what another layer says, and [`Briefing`]
//! decides what the model is told.
#![forbid(unsafe_code)]

mod briefing;
mod layers;
mod role;
mod rules;
mod unasked;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;
use tollgate_kernel::Sender;

pub use crate::briefing::Briefing;
pub use crate::layers::{ByRole, PathLimits, Resolver};
pub use crate::role::Role;
pub use crate::unasked::Unasked;

/// The channels that a member can be on.
const CHANNELS: [&str; 6] = [
    "telegram",
    "gateway",
    "tailscale",
    "schedule",
    "trigger",
    "terminal",
];

/// The `[roles]` section. A clone is cheap.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Role>")]
pub struct Roles(Arc<[Role]>);

impl Roles {
    /// The sender's role. The operator has none.
    pub fn of(&self, sender: &Sender) -> Option<&Role> {
        let user = sender.user.as_deref()?;
        // A line of `check` or `call` may name anyone as its sender, such as "telegram:5555".
        let named = Some(user).filter(|_| sender.channel == "terminal");
        self.of_member(&sender.identity())
            .or_else(|| self.of_member(named?))
    }

    /// The role that has this name.
    pub fn named(&self, name: &str) -> Option<&Role> {
        self.iter().find(|role| role.name == name)
    }

    /// Whether the sender may call this tool at all.
    pub fn offers(&self, sender: &Sender, tool: &str) -> bool {
        self.of(sender).is_none_or(|role| role.has_tool(tool))
    }

    /// Whether the model gets the standing instructions and the notes in this sender's turns.
    pub fn has_general_instructions(&self, sender: &Sender) -> bool {
        self.of(sender).is_none_or(Role::has_general_instructions)
    }

    /// The identity whose memories the sender uses. A schedule or trigger works for the operator,
    /// and shares theirs until it has a role.
    pub fn memory_owner(&self, sender: &Sender) -> String {
        let is_automation =
            sender.chat.is_none() && matches!(sender.channel.as_str(), "schedule" | "trigger");
        if is_automation && self.of(sender).is_none() {
            return Sender::operator("").identity();
        }
        sender.identity()
    }

    /// Every role, by name.
    pub fn iter(&self) -> impl Iterator<Item = &Role> {
        self.0.iter()
    }

    /// Whether there is no role.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same roles, with `sender` in the role `name`, to try that role without naming a member.
    #[must_use]
    pub fn with_stand_in(&self, name: &str, sender: &Sender) -> Self {
        let mut roles = self.0.to_vec();
        for role in roles.iter_mut().filter(|role| role.name == name) {
            role.stand_in = Some(sender.identity());
        }
        Self(roles.into())
    }

    fn of_member(&self, identity: &str) -> Option<&Role> {
        self.iter().find(|role| {
            let mut members = role.members.iter().chain(&role.stand_in);
            members.any(|member| is_same(member, identity))
        })
    }
}

/// A Tailscale login is an address, which people do not always write in the same case.
fn is_same(member: &str, identity: &str) -> bool {
    member == identity
        || (member.starts_with("tailscale:") && member.eq_ignore_ascii_case(identity))
}

impl TryFrom<BTreeMap<String, Role>> for Roles {
    type Error = String;

    fn try_from(sections: BTreeMap<String, Role>) -> Result<Self, String> {
        let mut roles: Vec<Role> = Vec::new();
        for (name, mut role) in sections {
            role.name = name;
            role.validate()?;
            for member in &role.members {
                let setting = role.setting("members");
                check_member(member).map_err(|problem| format!("{problem} ({setting})"))?;
                let has = |other: &&Role| other.members.iter().any(|it| is_same(it, member));
                if let Some(other) = roles.iter().find(has) {
                    return Err(format!(
                        "{member:?} is also in the role {:?}, and a sender has only one ({setting})",
                        other.name
                    ));
                }
            }
            roles.push(role);
        }
        Ok(Self(roles.into()))
    }
}

/// A member who is misspelt would keep the general settings, so all that can be checked is.
fn check_member(member: &str) -> Result<(), String> {
    if member == "operator" {
        return Err("the operator has the general settings, and cannot have a role".into());
    }
    let is_user = |user: &str| !user.is_empty() && !user.contains(char::is_whitespace);
    let is_number = |user: &str| user.parse::<u64>().is_ok_and(|id| id.to_string() == user);
    match member.split_once(':') {
        Some(("telegram", user)) if !is_number(user) => Err(format!(
            "{member:?} must be the numeric id of a user, as in \"telegram:5555\", and not a name or a group"
        )),
        Some((_, user)) if user.contains('*') => Err(format!(
            "{member:?} looks like a pattern; name each member exactly"
        )),
        Some((channel, user)) if CHANNELS.contains(&channel) && is_user(user) => Ok(()),
        _ => Err(format!(
            "the member {member:?} must be written as in \"telegram:5555\", with one of the channels {}",
            CHANNELS.join(", ")
        )),
    }
}
