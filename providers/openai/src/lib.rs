//! The providers for OpenAI's two APIs: Responses for OpenAI itself, and Chat Completions for
//! Ollama, llama.cpp, vLLM, OpenRouter and their like.

mod cache;
mod calls;
mod reasoning;
mod reply;
mod request;
mod responses;
mod usage;

use tollgate_kernel::{Cancel, Error, Event, Prompt, Provider, Reply};
use tollgate_wire::{Client, Endpoint};

/// OpenAI's own service.
pub const BASE_URL: &str = "https://api.openai.com/v1";
/// The model to use there when none is named.
pub const DEFAULT_MODEL: &str = "gpt-6.1-sol";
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

    fn context_window(&self) -> Option<usize> {
        self.0.context_window()
    }
}

/// A model behind a Responses API. The server is asked to store nothing.
pub struct OpenAiResponses(Client<responses::Responses>);

impl OpenAiResponses {
    /// Fails on a URL or key that cannot be used. It opens no connection.
    pub fn new(endpoint: Endpoint) -> Result<Self, Error> {
        Client::new(endpoint, responses::Responses::default()).map(Self)
    }
}

impl Provider for OpenAiResponses {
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

/// Whether a base URL is best served by the Responses API: it names that API, or it is OpenAI's
/// own, where current models take tools through no other. One that names Chat Completions is not.
pub fn prefers_responses(base_url: &str) -> bool {
    let path = base_url.split('?').next().unwrap_or_default();
    let path = path.trim().trim_end_matches('/');
    let is_openai = tollgate_wire::is_service(base_url, BASE_URL);
    path.ends_with("/responses") || (is_openai && !path.ends_with("/chat/completions"))
}
