//! Which model a chat talks to.

use tollgate_kernel::{Agent, Error};

use crate::runtime::Runtime;
use crate::settings::ProviderKind;

/// An agent for another model on the same server, since the old one has learned its model's
/// window. After an error, the settings are as before.
pub(super) fn change(runtime: &mut Runtime, old: &Agent, name: &str) -> Result<Agent, Error> {
    if name.contains(char::is_whitespace) {
        return Err(Error::new(
            "a model's name is one word; use it as /model NAME",
        ));
    }
    let before = runtime
        .settings
        .sections
        .provider
        .model
        .replace(name.into());
    let agent = runtime.agent(old.engine.clone());
    if agent.is_err() {
        runtime.settings.sections.provider.model = before;
    }
    agent
}

/// Such as `qwen3 (openai)`. The address is left out, since it may hold a password.
pub(super) fn describe(runtime: &Runtime) -> String {
    match (runtime.provider_kind(), &runtime.sections().provider.model) {
        (Ok(ProviderKind::Replay) | Err(_), _) => "a recording".into(),
        (Ok(kind), Some(name)) => format!("{name} ({})", kind.name()),
        (Ok(kind), None) => format!("the default of {}", kind.name()),
    }
}
