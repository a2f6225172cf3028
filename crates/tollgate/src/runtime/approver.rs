//! Where questions go, and how long they wait.

use std::sync::Arc;
use std::time::Duration;

use tollgate_kernel::{Approver, Error};

use super::Runtime;
use crate::features;
use crate::terminal::Terminal;

impl Runtime {
    /// The approver that the operator chose; `None` leaves each question to the channel that its
    /// request came from.
    pub(crate) fn approver(&self) -> Result<Option<Arc<dyn Approver>>, Error> {
        match self.approver_channel()? {
            None => Ok(None),
            Some("terminal") => Ok(Some(Arc::new(Terminal::new(
                false,
                self.approval_timeout(),
            )))),
            Some(channel) => self.first(|component| component.approver(self, channel)),
        }
    }

    /// `autonomy.approver_channel`. It fails unless this build has that channel.
    pub(crate) fn approver_channel(&self) -> Result<Option<&str>, Error> {
        let Some(channel) = self.approval_settings().channel else {
            return Ok(None);
        };
        let feature = match channel {
            "terminal" => "kernel",
            "console" => "gateway",
            "telegram" => "telegram",
            _ => {
                return Err(Error::new(format!(
                    "autonomy.approver_channel is {channel:?}, \
                    but must be \"terminal\", \"console\" or \"telegram\""
                )));
            }
        };
        if !features::has(feature) {
            let setting = format!("autonomy.approver_channel = {channel:?}");
            return Err(features::lacks(&setting, feature));
        }
        Ok(Some(channel))
    }

    /// How long a question waits for its answer.
    pub(crate) fn approval_timeout(&self) -> Duration {
        self.approval_settings().timeout
    }

    fn approval_settings(&self) -> ApprovalSettings<'_> {
        #[cfg(feature = "autonomy")]
        return ApprovalSettings {
            channel: self.sections().autonomy.approver_channel.as_deref(),
            timeout: self.sections().autonomy.approval_timeout(),
        };
        #[cfg(not(feature = "autonomy"))]
        ApprovalSettings::default()
    }
}

#[derive(Default)]
struct ApprovalSettings<'a> {
    channel: Option<&'a str>,
    timeout: Duration,
}
