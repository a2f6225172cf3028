//! A level of autonomy for each session, which an editor chooses as its mode.
#![cfg(feature = "acp")]

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tollgate_autonomy::{Autonomy, Level};
use tollgate_kernel::{Error, Kind, Layer, Request, Sender, Verdict};

use super::Runtime;

impl Runtime {
    /// Lets each session have a level of its own. Call it before the engine is built.
    pub(crate) fn session_levels(&self) -> SessionLevels {
        Arc::clone(self.shared.levels.get_or_init(Arc::default))
    }

    /// The layer that `make` gives, at the level of the session that calls.
    pub(super) fn by_session(
        &self,
        make: impl Fn(&Autonomy) -> Result<Arc<dyn Layer>, Error>,
    ) -> Result<Arc<dyn Layer>, Error> {
        let autonomy = &self.sections().autonomy;
        let mut layers = Vec::new();
        for level in [Level::Readonly, Level::Supervised, Level::Auto, Level::Full] {
            // The operator chooses the mode, so `--autonomy` only sets the first.
            let mut settings = autonomy.clone();
            settings.level = level;
            layers.push((level, make(&settings)?));
        }
        Ok(Arc::new(ByLevel {
            configured: make(autonomy)?,
            layers,
            chosen: self.session_levels(),
        }))
    }
}

/// The level of each session that has chosen one, by its id.
pub(crate) type SessionLevels = Arc<Mutex<HashMap<String, Level>>>;

struct ByLevel {
    configured: Arc<dyn Layer>,
    layers: Vec<(Level, Arc<dyn Layer>)>,
    chosen: SessionLevels,
}

impl Layer for ByLevel {
    fn number(&self) -> u8 {
        self.configured.number()
    }

    fn guards(&self, kind: &Kind) -> bool {
        self.configured.guards(kind)
    }

    fn admit(&self, sender: &Sender) -> Result<(), Error> {
        self.configured.admit(sender)
    }

    fn judge(&self, request: &Request<'_>) -> Result<Verdict, Error> {
        let chosen = tollgate_sync::lock(&self.chosen)
            .get(&request.session.id)
            .copied();
        match self.layers.iter().find(|(level, _)| Some(*level) == chosen) {
            Some((_, layer)) => layer.judge(request),
            None => self.configured.judge(request),
        }
    }
}
