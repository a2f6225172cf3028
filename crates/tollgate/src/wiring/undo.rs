//! Checkpoints around the tools that come before it in the list of components.
#![cfg(feature = "undo")]

use std::sync::Arc;

use tollgate_kernel::{Agent, Engine, Error};
use tollgate_store::Database;
use tollgate_undo::{Checkpointed, UndoNotices, Workspaces};

use crate::places;
use crate::runtime::{Component, Runtime};

pub(super) struct Undo;

impl Component for Undo {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        if let Some(checkpoints) = enabled(runtime)? {
            for tools in &mut engine.toolsets {
                *tools = Arc::new(Checkpointed::new(tools.clone(), checkpoints.clone()));
            }
        }
        Ok(())
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        let folder = places::checkpoints(&places::state()?);
        Ok(vec![Workspaces::new(folder).into_database()])
    }

    fn configure_agent(&self, runtime: &Runtime, agent: &mut Agent) -> Result<(), Error> {
        if let Some(checkpoints) = enabled(runtime)? {
            agent.context = Arc::new(UndoNotices::new(agent.context.clone(), checkpoints));
        }
        Ok(())
    }
}

fn enabled(runtime: &Runtime) -> Result<Option<Arc<tollgate_undo::Checkpoints>>, Error> {
    Ok(Some(runtime.checkpoints()?).filter(|checkpoints| checkpoints.is_enabled()))
}
