//! Tollgate's Telegram channel: a bot that takes messages by long polling.

mod api;
mod content;
mod files;
mod incoming;
mod markup;
mod outgoing;
mod pairing;
mod poll;
mod question;
mod rate_limit;
mod split;
mod update;

use std::sync::Arc;

pub use outgoing::Telegram;
pub use pairing::{Pairings, Person};
use serde::Deserialize;
use tollgate_inbox::Service;

/// The channel's name, in senders and routes.
pub const CHANNEL: &str = "telegram";

/// The `[telegram]` section. To have the section is to switch the channel on.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// Whether `serve` runs the bot.
    #[serde(default = "yes")]
    pub enabled: bool,
    /// Whether a stranger is given a pairing code.
    #[serde(default = "yes")]
    pub pairing: bool,
    token_env: Option<String>,
    api_url: Option<String>,
}

fn yes() -> bool {
    true
}

impl Settings {
    /// The variable that holds the bot's token.
    pub fn token_env(&self) -> &str {
        self.token_env.as_deref().unwrap_or("TELEGRAM_BOT_TOKEN")
    }
}

impl Telegram {
    /// Makes the bot a channel of `service`. With `pairings`, a stranger is given a code.
    pub fn join(self, service: &mut Service, pairings: Option<Pairings>) {
        let bot = Arc::new(self);
        service.outlet(CHANNEL, bot.clone());
        service.task(move |inbox, shutdown| poll::run(&bot, inbox, pairings.as_ref(), shutdown));
    }
}
