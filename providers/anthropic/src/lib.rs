//! The provider for streaming Messages: Anthropic's API, which llama.cpp and Ollama also speak.

mod reply;
mod request;

use tollgate_kernel::{Cancel, Error, Event, Prompt, Provider, Reply};
use tollgate_wire::{Client, Endpoint};

/// Anthropic's own service.
pub const BASE_URL: &str = "https://api.anthropic.com";
/// The model to use there when none is named.
pub const DEFAULT_MODEL: &str = "claude-sonnet-5-5";
/// The variable that usually holds the key.
pub const KEY_ENV: &str = "ANTHROPIC_API_KEY";

/// A model behind a Messages API.
pub struct Anthropic(Client<request::Messages>);

impl Anthropic {
    /// Fails on a URL or key that cannot be used. It opens no connection.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        Client::new(endpoint, request::Messages::default()).map(Self)
    }
}

impl Provider for Anthropic {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        self.0.complete(prompt, show, cancel)
    }

    fn context_window(&self) -> Option<usize> {
        self.0.context_window()
    }
}
