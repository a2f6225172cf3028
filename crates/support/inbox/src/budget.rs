//! Counts the tokens of all turns of the service by day, and holds them to the daily limit.

use std::sync::Arc;

use tollgate_kernel::{Cancel, Error, Event, Prompt, Provider, Reply};

use crate::Queue;

/// For a server that gives no count. It errs towards too many tokens.
const BYTES_PER_TOKEN: usize = 3;

/// A provider that makes no request once the day's tokens are spent.
pub(crate) struct Budget {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) queue: Arc<Queue>,
    pub(crate) daily_tokens: Option<u64>,
}

/// The local date.
pub(crate) fn today() -> String {
    jiff::ZonedDateTime::now().date().to_string()
}

pub(crate) fn spent(daily_tokens: u64) -> Error {
    Error::new(format!(
        "today's {daily_tokens} tokens are spent (serve.daily_tokens); there are more at midnight"
    ))
}

impl Provider for Budget {
    fn complete(
        &self,
        prompt: &Prompt<'_>,
        show: &dyn Fn(Event<'_>),
        cancel: &Cancel,
    ) -> Result<Reply, Error> {
        if let Some(limit) = self.daily_tokens
            && self.queue.spend(&today(), 0)? >= limit
        {
            return Err(spent(limit));
        }
        let reply = self.provider.complete(prompt, show, cancel)?;
        let tokens = match reply.tokens {
            Some(_) => tollgate_context::cost(&reply),
            None => estimate(prompt, &reply),
        };
        match self.queue.spend(&today(), tokens) {
            // With no limit the count is only shown, and is not worth a reply.
            Err(error) if self.daily_tokens.is_some() => Err(error),
            _ => Ok(reply),
        }
    }

    fn context_window(&self) -> Option<usize> {
        self.provider.context_window()
    }
}

fn estimate(prompt: &Prompt<'_>, reply: &Reply) -> u64 {
    let tools = Vec::from_iter(
        prompt
            .tools
            .iter()
            .map(|tool| (&tool.description, &tool.schema)),
    );
    let all = serde_json::to_vec(&(
        prompt.system,
        tools,
        prompt.messages,
        &reply.text,
        &reply.calls,
    ));
    (all.unwrap_or_default().len() / BYTES_PER_TOKEN) as u64
}
