//! Assembles the engine.

use std::sync::Arc;

use tollgate_kernel::{Engine, Error, Journal, Layer, Record, Sender, Session, Signer, Toolset};
use tollgate_stop::Switch;
use tollgate_system::{now, random, random_id};

use super::{Component, Runtime};
use crate::features::AbsentTools;

impl Runtime {
    /// The cascade with every layer and tool that is compiled in.
    pub(crate) fn engine(&self) -> Result<Engine, Error> {
        self.engine_of(self.components, Vec::new())
    }

    /// The cascade with only these components, which are installed around `toolsets`.
    pub(crate) fn engine_of(
        &self,
        components: &[&dyn Component],
        toolsets: Vec<Arc<dyn Toolset>>,
    ) -> Result<Engine, Error> {
        let switch = self.switch()?;
        let mut engine = Engine::new(now, Arc::new(self.secrets()?));
        engine.toolsets = toolsets;
        engine.read_arguments = tollgate_text::read_arguments;
        engine.signer = Some(Signer::new(&random()?));
        engine.layers.push(Arc::new(AbsentTools));
        engine.layers.push(Arc::new(switch.clone()));
        for component in components {
            component.install(self, &mut engine)?;
        }
        if engine.signer.is_some() {
            engine.offer = tollgate_text::offer_cites;
        }
        for component in components {
            component.validate(self, &engine)?;
        }
        // It goes first, so that it does not wait for another journal's write.
        let toolsets = engine.toolsets.clone();
        engine
            .journals
            .insert(0, Arc::new(HaltIfStopped { switch, toolsets }));
        Ok(engine)
    }
}

/// Adds a toolset that is also the layer which guards its effects.
pub(crate) fn add_guarded_tools(engine: &mut Engine, tools: impl Toolset + Layer + 'static) {
    let tools = Arc::new(tools);
    engine.layers.push(tools.clone());
    engine.toolsets.push(tools);
}

/// A session that is not stored.
pub(crate) fn new_session(sender: Sender) -> Result<Session, Error> {
    Ok(Session::new(random_id()?, sender))
}

/// Runs `work`, whose calls the user has spelled out, so that no outside text can have chosen them.
pub(crate) fn as_users_own<T>(session: &mut Session, work: impl FnOnce(&mut Session) -> T) -> T {
    #[cfg(feature = "provenance")]
    return tollgate_sink::vouching(session, work);
    #[cfg(not(feature = "provenance"))]
    work(session)
}

/// A call that passed just before a stop may set an output just after the stop has made it safe.
/// This makes it safe again as soon as that call ends.
struct HaltIfStopped {
    switch: Switch,
    toolsets: Vec<Arc<dyn Toolset>>,
}

impl Journal for HaltIfStopped {
    fn begin(&self, _: &Session, _: &Record) -> Result<(), Error> {
        Ok(())
    }

    fn end(&self, _: &Session, record: &Record) -> Result<(), Error> {
        let was_refused = record.layer.is_some();
        if !was_refused && record.changes() && self.switch.is_on() {
            for toolset in &self.toolsets {
                toolset.halt();
            }
        }
        Ok(())
    }
}
