//! Where questions go: `autonomy.approver_channel`.

use std::sync::Arc;

use tollgate_kernel::{Approver, Error};

use crate::terminal::Terminal;
use crate::{Config, image};

impl Config {
    /// The approver that the operator chose; `None` leaves each question to the channel that its
    /// request came from.
    pub(crate) fn approver(&self) -> Result<Option<Arc<dyn Approver>>, Error> {
        let timeout = self.approval_timeout();
        Ok(match self.approver_channel()? {
            None => None,
            #[cfg(feature = "serve")]
            Some(channel) if channel != "terminal" => {
                let state = crate::config::places::state()?;
                tollgate_inbox::install_log(crate::terminal::note);
                Some(Arc::new(tollgate_inbox::Routed::new(
                    &state, channel, timeout,
                )))
            }
            Some(_) => Some(Arc::new(Terminal::new(false, timeout))),
        })
    }

    /// The channel's name, if it is one that this build has.
    pub(crate) fn approver_channel(&self) -> Result<Option<&str>, Error> {
        #[cfg(feature = "autonomy")]
        let channel = self.sections.autonomy.approver_channel.as_deref();
        #[cfg(not(feature = "autonomy"))]
        let channel: Option<&str> = None;
        let lacks = |name: &str, feature| {
            image::lacks(&format!("autonomy.approver_channel = {name:?}"), feature)
        };
        match channel {
            Some(name @ "console") if !cfg!(feature = "gateway") => Err(lacks(name, "gateway")),
            Some(name @ "telegram") if !cfg!(feature = "telegram") => Err(lacks(name, "telegram")),
            None | Some("terminal" | "console" | "telegram") => Ok(channel),
            Some(name) => Err(Error::new(format!(
                "autonomy.approver_channel is {name:?}, but must be \"terminal\", \"console\" or \"telegram\""
            ))),
        }
    }
}
