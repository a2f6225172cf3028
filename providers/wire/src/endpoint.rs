//! Where a model is served, and how to talk to it.

use std::fmt;
use std::time::Duration;

use tollgate_text::Secrets;

/// A model on a server.
#[derive(Clone)]
#[non_exhaustive]
pub struct Endpoint {
    /// The server's address, with or without the API's own path.
    pub base_url: String,
    /// The model's name on that server.
    pub model: String,
    /// A local server needs none.
    pub api_key: Option<String>,
    /// The most tokens in one reply. Unset, it is left to the provider.
    pub max_output_tokens: Option<u32>,
    /// Whether a reply that is nothing but a tool call, written as text, counts as that call.
    pub text_calls: bool,
    /// Whether images are sent. If not, the model gets a notice in the place of each.
    pub images: bool,
    /// The longest silence from the server, and the longest time in which the model writes nothing.
    pub timeout: Duration,
    /// How long a server that keeps the connection alive may take over the prompt. Unset, it is
    /// `timeout`.
    pub first_output_timeout: Option<Duration>,
    /// How often a request is sent again after a transient failure.
    pub max_retries: u32,
    /// Redacted, like the key, from a server's words before they are shortened.
    pub secrets: Secrets,
}

impl Endpoint {
    /// An endpoint with no key, four retries, and a timeout of ten minutes: a Pi is silent while it
    /// reads the prompt.
    pub fn new(base_url: String, model: String) -> Self {
        let timeout = Duration::from_secs(600);
        Self {
            base_url,
            model,
            api_key: None,
            max_output_tokens: None,
            text_calls: false,
            images: true,
            timeout,
            first_output_timeout: None,
            max_retries: 4,
            secrets: Secrets::default(),
        }
    }
}

/// Leaves out the key, and the URL, whose query may hold one.
impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Endpoint")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
