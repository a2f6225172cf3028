//! Standing approvals.
#![cfg(feature = "approvals")]

use std::sync::Arc;

use tollgate_approvals::Store;
use tollgate_kernel::{Engine, Error};
use tollgate_store::Database;

#[cfg(feature = "sandbox")]
use super::host_approvals::{self, Stored};
use crate::runtime::{Component, Runtime};
use crate::{places, terminal};

pub(super) struct Approvals;

impl Component for Approvals {
    /// With no state folder there is nowhere to keep one, so none is offered.
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        if places::state().is_ok() {
            engine.standing = Some(Arc::new(open(runtime, engine)?));
        }
        Ok(())
    }

    #[cfg(feature = "sandbox")]
    fn configure_proxy(
        &self,
        runtime: &Runtime,
        proxy: &mut tollgate_proxy::Proxy,
    ) -> Result<(), Error> {
        if places::state().is_ok() {
            proxy.keep_approvals_in(Stored(host_approvals::open(runtime)?));
        }
        Ok(())
    }

    #[cfg(feature = "serve")]
    fn adapt_to_serve(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        engine.standing = Some(Arc::new(open(runtime, engine)?.served()));
        #[cfg(feature = "sandbox")]
        runtime
            .proxy()?
            .keep_approvals_in(Stored(host_approvals::open(runtime)?.served()));
        Ok(())
    }

    #[cfg(feature = "serve")]
    fn join(&self, _: &Runtime, service: &mut tollgate_inbox::Service) -> Result<(), Error> {
        let store = store()?;
        service.end_approvals_with(move |session| {
            store.revoke(|it| it.session() == Some(session)).map(drop)
        });
        Ok(())
    }

    fn stores(&self, _: &Runtime) -> Result<Vec<Database>, Error> {
        Ok(vec![store()?.into_database()])
    }
}

/// The approvals of every workspace.
pub(crate) fn store() -> Result<Store, Error> {
    Ok(Store::new(&places::state()?, places::stop_switch()?))
}

fn open(runtime: &Runtime, engine: &Engine) -> Result<tollgate_approvals::Approvals, Error> {
    Ok(tollgate_approvals::Approvals::new(
        store()?,
        runtime.rules()?,
        runtime.coverage()?,
        Arc::clone(&engine.redactor),
        terminal::complain,
    ))
}
