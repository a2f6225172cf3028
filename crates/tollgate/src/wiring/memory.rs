//! The memory tools.
#![cfg(feature = "memory")]

use tollgate_kernel::{Engine, Error};
use tollgate_store::Database;
use tollgate_text::Secrets;

use crate::places;
use crate::runtime::{Component, Runtime, add_guarded_tools};

pub(super) struct Memory;

impl Component for Memory {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let memory = open_with(runtime, runtime.secrets()?)?;
        #[cfg(feature = "roles")]
        let memory = {
            let roles = runtime.sections().roles.clone();
            memory.with_owner(move |sender| roles.memory_owner(sender))
        };
        add_guarded_tools(engine, memory);
        Ok(())
    }

    fn stores(&self, runtime: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![open(runtime)?.into_database()])
    }
}

/// The memory as the operator sees it, with nothing to redact.
pub(crate) fn open(runtime: &Runtime) -> Result<tollgate_memory::Memory, Error> {
    open_with(runtime, Secrets::default())
}

fn open_with(runtime: &Runtime, secrets: Secrets) -> Result<tollgate_memory::Memory, Error> {
    let file = places::state()?.join("memory.db");
    Ok(tollgate_memory::Memory::new(
        &runtime.sections().memory,
        file,
        secrets,
    ))
}
