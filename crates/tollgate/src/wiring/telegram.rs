//! The Telegram channel.

use std::time::SystemTime;

use tollgate_inbox::Service;
use tollgate_kernel::{Error, Layer, Sender};
use tollgate_telegram::{CHANNEL, Pairings, Telegram};

use super::secret_in;
use crate::config::places;
use crate::{Config, terminal};

impl Config {
    pub(crate) fn add_telegram(&self, service: &mut Service) -> Result<(), Error> {
        let Some(bot) = self.telegram()? else {
            return Ok(());
        };
        self.check_telegram_approvers()?;
        terminal::note(&format!(
            "Telegram: {}; {}.",
            bot.describe(),
            self.telegram_audience()?
        ));
        bot.join(
            service,
            self.sections
                .telegram
                .pairing
                .then(|| self.pairings())
                .transpose()?,
        );
        Ok(())
    }

    /// The bot, if it is switched on.
    pub(crate) fn telegram(&self) -> Result<Option<Telegram>, Error> {
        let (settings, variable) = (&self.sections.telegram, self.sections.telegram.token_env());
        match secret_in(variable) {
            _ if !settings.enabled => Ok(None),
            Some(token) => Telegram::new(settings, &token).map(Some),
            // It is not quoted, since it may be the token itself.
            None if variable.contains(':') => Err(Error::new(
                "telegram.token_env takes the name of a variable, not the token",
            )),
            None => Err(Error::new(format!(
                "set {variable} to the token that @BotFather gave you (telegram.token_env)"
            ))),
        }
    }

    pub(crate) fn pairings(&self) -> Result<Pairings, Error> {
        Ok(Pairings::new(&places::state()?))
    }

    /// The values to redact: the token, and its secret part alone.
    pub(super) fn telegram_secrets(&self) -> Vec<String> {
        let token = secret_in(self.sections.telegram.token_env());
        let secret = token
            .as_ref()
            .and_then(|token| Some(token.split_once(':')?.1.to_owned()));
        token.into_iter().chain(secret).collect()
    }

    /// Lines for `doctor`; none if nothing is configured.
    pub(crate) fn describe_telegram(&self) -> Result<Vec<String>, Error> {
        self.check_asking_on(CHANNEL, self.sections.telegram.enabled)?;
        let Some(bot) = self.telegram()? else {
            return Ok(Vec::new());
        };
        self.check_telegram_approvers()?;
        Ok(vec![
            format!("{} (not contacted)", bot.describe()),
            self.telegram_audience()?,
        ])
    }

    /// An approver whom layer 1 refuses would be shown buttons that do nothing.
    fn check_telegram_approvers(&self) -> Result<(), Error> {
        let access = self.access()?;
        self.sections.serve.approvers_on(CHANNEL).iter().try_for_each(|user| {
            access.admit(&Sender::remote(CHANNEL, user, Some(user.clone()))).map_err(|refusal| {
                let cause = format!("\"{CHANNEL}:{user}\" of serve.approvers is asked in private, but {refusal}");
                Error::new(format!("{cause}; add it there, or remove the approver"))
            })
        })
    }

    fn telegram_audience(&self) -> Result<String, Error> {
        let paired = self
            .pairings()?
            .list(SystemTime::now())?
            .iter()
            .filter(|person| person.code.is_none())
            .count();
        let admitted = match (self.sections.access.is_closed(), paired) {
            (true, 0) => "access.allowed_users is empty, so it admits nobody".into(),
            (true, _) => {
                format!("access.allowed_users is empty, so it admits only the {paired} paired")
            }
            (false, _) => format!("it admits access.allowed_users and {paired} paired"),
        };
        let strangers = if self.sections.telegram.pairing {
            "gets a code for `tollgate pair`"
        } else {
            "is ignored"
        };
        Ok(format!("{admitted}; a stranger {strangers}"))
    }
}
