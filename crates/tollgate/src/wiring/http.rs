//! `http_get`.

use std::sync::Arc;

use tollgate_kernel::{Engine, Error};

use crate::Config;

impl Config {
    pub(super) fn add_http(&self, engine: &mut Engine) -> Result<(), Error> {
        let http = Arc::new(tollgate_http::Http::new(
            &self.sections.http,
            self.redactor(),
        ));
        engine.layers.push(http.clone());
        engine.toolsets.push(http);
        Ok(())
    }
}
