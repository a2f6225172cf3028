//! The gateway channel.

use tollgate_gateway::{Gateway, Keys, StartError};
use tollgate_kernel::Error;

use crate::Config;
use crate::config::places;

impl Config {
    /// The gateway with its port taken, unless it is switched off.
    ///
    /// This comes before the engine, which must know the tokens that it may make, to redact them.
    pub(crate) fn gateway(&self) -> Result<Option<Gateway>, StartError> {
        let settings = &self.sections.gateway;
        if !settings.enabled {
            return Ok(None);
        }
        let state = places::state().map_err(StartError::Config)?;
        let stores = self.stores().map_err(StartError::Config)?;
        Gateway::bind(settings, &state, stores).map(Some)
    }

    /// The values to redact.
    pub(super) fn gateway_secrets(&self) -> Vec<String> {
        places::state()
            .map(|state| Keys::new(&state).secrets(&self.sections.gateway))
            .unwrap_or_default()
    }

    /// Lines for `doctor`; none if it is switched off.
    pub(crate) fn describe_gateway(&self) -> Result<Vec<String>, Error> {
        let settings = &self.sections.gateway;
        self.check_asking_on(tollgate_inbox::CONSOLE, settings.enabled)?;
        if !settings.enabled {
            return Ok(Vec::new());
        }
        let keys = Keys::new(&places::state()?);
        Gateway::check(settings, &keys)?;
        Ok(vec![settings.describe(&keys)])
    }
}
