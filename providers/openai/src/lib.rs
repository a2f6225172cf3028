//! The provider for streaming Chat Completions: OpenAI, Ollama, llama.cpp, vLLM, OpenRouter and
//! their like.

mod calls;
mod reasoning;
mod reply;
mod request;
mod usage;

use tollgate_kernel::{Cancel, Error, Event, Prompt, Provider, Reply};
use tollgate_wire::{Client, Endpoint};

/// OpenAI's own service.
pub const BASE_URL: &str = "https://api.openai.com/v1";
/// The model to use there when none is named.
pub const DEFAULT_MODEL: &str = "gpt-5.5";
/// The variable that usually holds the key.
pub const KEY_ENV: &str = "OPENAI_API_KEY";

/// A model behind a Chat Completions API.
pub struct OpenAi(Client<request::ChatCompletions>);

impl OpenAi {
    /// Fails on a URL or key that cannot be used. It opens no connection.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        let dialect = request::ChatCompletions::new(&endpoint);
        Client::new(endpoint, dialect).map(Self)
    }
}

impl Provider for OpenAi {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        self.0.complete(prompt, show, cancel)
    }
}
