//! The one set of secrets, which the engine, the tools and the provider all redact.

use tollgate_kernel::Error;
use tollgate_text::Secrets;

use super::Runtime;

pub(super) const ANTHROPIC_KEY: &str = "ANTHROPIC_API_KEY";
pub(super) const OPENAI_KEY: &str = "OPENAI_API_KEY";

impl Runtime {
    /// The values that no tool result, record or prompt may hold.
    pub(crate) fn secrets(&self) -> Result<Secrets, Error> {
        self.shared.secrets.get_or_make(|| self.gather_secrets())
    }

    fn gather_secrets(&self) -> Result<Secrets, Error> {
        let mut secrets = Secrets::default();
        #[cfg(feature = "workspace")]
        let scanner = self.scanner()?;
        let mut values = self.secrets_in_environment();
        for component in self.components {
            values.extend(component.secrets(self)?);
        }
        #[cfg(feature = "workspace")]
        {
            scanner.add(values.clone());
            secrets.watch(scanner);
        }
        secrets.add(values);
        Ok(secrets)
    }

    fn secrets_in_environment(&self) -> Vec<String> {
        let sections = self.sections();
        let mut variables = vec![ANTHROPIC_KEY, OPENAI_KEY];
        variables.extend(sections.provider.api_key_env.as_deref());
        variables.extend(sections.agent.redact_env.iter().map(String::as_str));
        variables.into_iter().filter_map(secret_in).collect()
    }
}

/// The value of a variable that holds a secret. Pasting one often adds white space.
pub(crate) fn secret_in(variable: &str) -> Option<String> {
    let value = std::env::var(variable).ok()?;
    let value = value.trim();
    (!value.is_empty()).then(|| value.into())
}
