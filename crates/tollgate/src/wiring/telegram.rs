//! The Telegram channel.
#![cfg(feature = "telegram")]

use std::time::SystemTime;

use tollgate_inbox::{Outlet, Service};
use tollgate_kernel::{Error, Layer, Sender};
use tollgate_store::Database;
use tollgate_telegram::{CHANNEL, Pairings};

use super::access;
use crate::places;
use crate::runtime::{Component, Finding, Runtime, secret_in};
use crate::terminal;

pub(super) struct Telegram;

impl Component for Telegram {
    /// The token, and its secret part alone.
    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        let Some(token) = secret_in(runtime.sections().telegram.token_env()) else {
            return Ok(Vec::new());
        };
        let mut secrets = vec![token.clone()];
        if let Some((_, secret)) = token.split_once(':') {
            secrets.push(secret.into());
        }
        Ok(secrets)
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        Ok(Some(Finding::of("telegram", describe(runtime))))
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![pairings()?.into_database()])
    }

    fn join(&self, runtime: &Runtime, service: &mut Service) -> Result<(), Error> {
        let Some(bot) = bot(runtime)? else {
            return Ok(());
        };
        check_approvers(runtime)?;
        let audience = audience(runtime)?;
        terminal::note(&format!("Telegram: {}; {audience}.", bot.describe()));
        let pairings = runtime.sections().telegram.pairing.then_some(pairings()?);
        bot.join(service, pairings);
        Ok(())
    }

    fn outlet(&self, runtime: &Runtime, channel: &str) -> Result<Option<Box<dyn Outlet>>, Error> {
        if channel == CHANNEL
            && let Some(bot) = bot(runtime)?
        {
            return Ok(Some(Box::new(bot)));
        }
        Ok(None)
    }
}

pub(crate) fn pairings() -> Result<Pairings, Error> {
    Ok(Pairings::new(&places::state()?))
}

/// The bot, if it is switched on.
fn bot(runtime: &Runtime) -> Result<Option<tollgate_telegram::Telegram>, Error> {
    let settings = &runtime.sections().telegram;
    if !settings.enabled {
        return Ok(None);
    }
    let variable = settings.token_env();
    match secret_in(variable) {
        Some(token) => tollgate_telegram::Telegram::new(settings, &token).map(Some),
        // It is not quoted, since it may be the token itself.
        None if variable.contains(':') => Err(Error::new(
            "telegram.token_env takes the name of a variable, not the token",
        )),
        None => Err(Error::new(format!(
            "set {variable} to the token that @BotFather gave you (telegram.token_env)"
        ))),
    }
}

fn describe(runtime: &Runtime) -> Result<Vec<String>, Error> {
    runtime.check_asking_on(CHANNEL, runtime.sections().telegram.enabled)?;
    let Some(bot) = bot(runtime)? else {
        return Ok(Vec::new());
    };
    check_approvers(runtime)?;
    Ok(vec![
        format!("{} (not contacted)", bot.describe()),
        audience(runtime)?,
    ])
}

/// An approver whom layer 1 refuses would be shown buttons that do nothing.
fn check_approvers(runtime: &Runtime) -> Result<(), Error> {
    let access = access::layer(runtime)?;
    for user in runtime.sections().serve.approvers_on(CHANNEL) {
        let sender = Sender::remote(CHANNEL, &user, Some(user.clone()));
        if let Err(refusal) = access.admit(&sender) {
            return Err(Error::new(format!(
                "\"{CHANNEL}:{user}\" of serve.approvers is asked in private, but {refusal}; \
                add it there, or remove the approver"
            )));
        }
    }
    Ok(())
}

/// Who can talk to the bot, in words.
fn audience(runtime: &Runtime) -> Result<String, Error> {
    let people = pairings()?.list(SystemTime::now())?;
    let paired = people.iter().filter(|person| person.code.is_none()).count();
    let admitted = match (runtime.sections().access.is_closed(), paired) {
        (true, 0) => "access.allowed_users is empty, so it admits nobody".into(),
        (true, _) => {
            format!("access.allowed_users is empty, so it admits only the {paired} paired")
        }
        (false, _) => format!("it admits access.allowed_users and {paired} paired"),
    };
    let strangers = if runtime.sections().telegram.pairing {
        "gets a code for `tollgate pair`"
    } else {
        "is ignored"
    };
    Ok(format!("{admitted}; a stranger {strangers}"))
}
