//! Joins the compiled-in crates to the kernel.

#[cfg(feature = "access")]
mod access;
#[cfg(feature = "actions")]
mod actions;
mod agent;
mod approver;
#[cfg(feature = "audit")]
mod audit;
#[cfg(feature = "gateway")]
mod gateway;
#[cfg(any(
    feature = "gpio",
    feature = "spi",
    feature = "i2c",
    feature = "serial",
    feature = "usb"
))]
mod hardware;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "workspace")]
mod paths;
mod provider;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "schedule")]
mod schedule;
#[cfg(feature = "serve")]
mod serve;
mod state;
#[cfg(any(feature = "memory", feature = "sessions"))]
mod stores;
#[cfg(feature = "telegram")]
mod telegram;

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

#[cfg(feature = "audit")]
pub(crate) use audit::default_key_file;
pub(crate) use state::{new_session, switch};
use tollgate_kernel::{Engine, Error, Signer};

use crate::{Config, image};

impl Config {
    /// The cascade with every layer and tool that is compiled in. More can be pushed onto it.
    pub fn engine(&self) -> Result<Engine, Error> {
        let mut secrets = tollgate_text::Secrets::new(self.secrets());
        #[cfg(feature = "workspace")]
        let rules = Arc::new(self.rules()?);
        #[cfg(feature = "workspace")]
        let scanner = Arc::new(tollgate_secrets::Scanner::new(Arc::clone(&rules)));
        #[cfg(feature = "workspace")]
        {
            scanner.add(self.secrets());
            secrets.watch(scanner.clone());
        }
        #[cfg(feature = "audit")]
        if let Some(key) = self.recording_key()? {
            secrets.add(key.secrets());
        }
        _ = self.redactor.set(secrets.clone());
        let mut engine = Engine::new(now, Arc::new(secrets));
        engine.coerce = tollgate_text::coerce_arguments;
        engine.layers.push(Arc::new(image::AbsentTools));
        engine.layers.push(Arc::new(switch()?));
        #[cfg(feature = "access")]
        engine.layers.push(Arc::new(self.access()?));
        #[cfg(feature = "autonomy")]
        engine.layers.push(Arc::new(self.sections.autonomy.clone()));
        #[cfg(feature = "workspace")]
        self.add_files_and_shell(&mut engine, rules, scanner)?;
        #[cfg(feature = "memory")]
        {
            let memory = Arc::new(self.memory()?);
            engine.layers.push(memory.clone());
            engine.toolsets.push(memory);
        }
        #[cfg(feature = "http")]
        self.add_http(&mut engine)?;
        #[cfg(any(
            feature = "gpio",
            feature = "spi",
            feature = "i2c",
            feature = "serial",
            feature = "usb"
        ))]
        self.add_hardware(&mut engine)?;
        // Before the nodes, which take a copy of the secrets.
        self.add_receipts(&mut engine)?;
        #[cfg(feature = "remote")]
        self.add_nodes(&mut engine)?;
        #[cfg(feature = "actions")]
        self.refuse_shadowing(&engine)?;
        Ok(engine)
    }

    fn redactor(&self) -> tollgate_text::Secrets {
        self.redactor.get().cloned().unwrap_or_default()
    }

    /// Layer 6, the signer and the audit log.
    fn add_receipts(&self, engine: &mut Engine) -> Result<(), Error> {
        engine.signer = Some(Signer::new(&state::random()?));
        #[cfg(feature = "audit")]
        if let Some(key) = self.recording_key()? {
            engine.signer = Some(key.signer());
            engine.journals.push(Arc::new(self.log(&key)?));
        }
        #[cfg(feature = "receipts")]
        {
            let settings = &self.sections.receipts;
            if !cfg!(feature = "audit") && settings.key_file.is_some() {
                return Err(image::lacks("receipts.key_file", "audit"));
            }
            if !cfg!(feature = "audit") && settings.audit_log.is_some() {
                return Err(image::lacks("receipts.audit_log", "audit"));
            }
            engine
                .layers
                .push(Arc::new(tollgate_receipts::Receipts::default()));
            engine.signer.take_if(|_| !settings.enabled);
        }
        Ok(())
    }

    /// The values that no tool result, record or prompt may hold.
    fn secrets(&self) -> impl Iterator<Item = String> {
        let named = self
            .sections
            .provider
            .api_key_env
            .iter()
            .chain(&self.sections.agent.redact_env);
        let secrets = provider::KEY_VARIABLES
            .into_iter()
            .chain(named.map(String::as_str))
            .filter_map(secret_in);
        #[cfg(feature = "gateway")]
        let secrets = secrets.chain(self.gateway_secrets());
        #[cfg(feature = "telegram")]
        let secrets = secrets.chain(self.telegram_secrets());
        secrets
    }
}

/// The value of a variable that holds a secret. Pasting one often adds white space.
fn secret_in(variable: &str) -> Option<String> {
    std::env::var(variable)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

fn now() -> u64 {
    let since_epoch = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    since_epoch.as_millis().try_into().unwrap_or(u64::MAX)
}
