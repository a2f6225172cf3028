//! The HTTP tools, and their credentials.
#![cfg(feature = "http")]

use tollgate_kernel::{Engine, Error};

use crate::runtime::{Component, Finding, Runtime, add_guarded_tools};

pub(super) struct Http;

impl Component for Http {
    fn install(&self, runtime: &Runtime, engine: &mut Engine) -> Result<(), Error> {
        let tools = tollgate_http::Http::new(&runtime.sections().http, runtime.secrets()?);
        add_guarded_tools(engine, tools);
        Ok(())
    }

    fn secrets(&self, runtime: &Runtime) -> Result<Vec<String>, Error> {
        Ok(runtime.sections().http.secrets())
    }

    fn diagnose(&self, runtime: &Runtime) -> Result<Option<Finding>, Error> {
        let found = runtime.sections().http.describe_credentials();
        Ok(Some(Finding::of("credentials", found)))
    }
}
