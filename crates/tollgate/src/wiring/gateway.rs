//! The gateway channel.
#![cfg(feature = "gateway")]

use std::path::PathBuf;

use tollgate_gateway::{Keys, Settings, StartError};
use tollgate_inbox::Service;
use tollgate_kernel::Error;

use crate::failure::Failure;
use crate::places;
use crate::runtime::{Component, Credential, Finding, Listener, Resolve, Runtime};
use crate::terminal;

pub(super) struct Gateway;

impl Component for Gateway {
    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        let Ok(state) = places::state() else {
            return Ok(Vec::new());
        };
        Ok(Keys::new(&state).secrets(&runtime.sections().gateway))
    }

    fn protected_paths(&self, runtime: &Runtime, _: &Resolve<'_>) -> Result<Vec<PathBuf>, Error> {
        Ok(settings(runtime).tls_files())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        Ok(Some(Finding::of("gateway", describe(runtime))))
    }

    fn make_credential(&self) -> Result<Option<Credential>, Error> {
        Ok(Some(Credential {
            field: "token_file",
            description: "The gateway's token",
            file: Keys::new(&places::state()?).make_token()?,
        }))
    }

    /// A client of `/mcp` brings its own model.
    fn works_without_model(&self, runtime: &Runtime) -> bool {
        cfg!(feature = "mcp-http") && runtime.sections().gateway.enabled
    }

    fn listen(&self, runtime: &Runtime) -> Result<Option<Listener>, Failure> {
        let settings = &settings(runtime);
        if !settings.enabled {
            return Ok(None);
        }
        let state = places::state().map_err(Failure::Usage)?;
        let stores = runtime.stores().map_err(Failure::Usage)?;
        let mut gateway = match tollgate_gateway::Gateway::bind(settings, &state, stores) {
            Ok(gateway) => gateway,
            Err(StartError::Config(error)) => return Err(Failure::Usage(error)),
            Err(StartError::Listen(error)) => return Err(Failure::Failed(error)),
        };
        gateway.show(super::console::sources(runtime).map_err(Failure::Usage)?);
        #[cfg(feature = "mcp-http")]
        let mcp = super::mcp_http::McpHttp::new(runtime).map_err(Failure::Usage)?;
        Ok(Some(Listener {
            journal: gateway.journal(),
            join: Box::new(|service| {
                note_other_channels(service);
                #[cfg(feature = "mcp-http")]
                let gateway = mcp.mount(gateway, service);
                gateway.join(service);
            }),
        }))
    }
}

fn settings(runtime: &Runtime) -> Settings {
    runtime
        .sections()
        .gateway
        .located(|file| runtime.settings.locate(file))
}

fn note_other_channels(service: &Service) {
    if !service.is_empty() {
        terminal::note(
            "The gateway is on as well; with gateway.enabled = false, no port is opened.",
        );
    }
}

fn describe(runtime: &Runtime) -> Result<Vec<String>, Error> {
    let settings = &settings(runtime);
    runtime.check_asking_on(tollgate_inbox::CONSOLE, settings.enabled)?;
    if !settings.enabled {
        return Ok(Vec::new());
    }
    let keys = Keys::new(&places::state()?);
    tollgate_gateway::Gateway::check(settings, &keys)?;
    Ok(vec![settings.describe(&keys)])
}
