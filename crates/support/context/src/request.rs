//! The stages of a request that do not depend on the model's window.

use tollgate_kernel::{Error, Event, Message, Prompt, Reply, Step};
use tollgate_text::Secrets;

use crate::call_ids::with_unique_ids;
use crate::stream::RedactedStream;
use crate::{message, size};

/// Ends the history with something for the model to answer.
pub(crate) fn prepare(step: &mut Step<'_>, secrets: &Secrets) -> Result<(), Error> {
    message::add_input(step.session, step.channel.take_input(), secrets);
    let transcript = &mut step.session.transcript;
    match transcript.last() {
        None => return Err(Error::new("there is no turn to go on with; give a prompt")),
        // A server would take a prompt that ends with an answer as that answer's start.
        Some(Message::Assistant { exchanges, .. }) if exchanges.is_empty() => {
            transcript.push(Message::Notice("Go on.".into()));
        }
        Some(_) => {}
    }
    Ok(())
}

/// Sends the history, and shows the reply as it comes. The result is as the provider gave it.
pub(crate) fn send(step: &Step<'_>, secrets: &Secrets) -> Result<Reply, Error> {
    step.channel.show(Event::Waiting);
    let stream = RedactedStream::new(step.channel, secrets);
    let show = |event: Event<'_>| stream.show(event);
    let provider = &step.agent.provider;
    let reply = provider.complete(&prompt(step), &show, step.cancel)?;
    stream.finish();
    Ok(reply)
}

/// Gives a reply what the history needs: a count of tokens, no secrets, and an id for each call.
pub(crate) fn accept(step: &Step<'_>, mut reply: Reply) -> Reply {
    size::estimate_tokens(&prompt(step), &mut reply);
    reply.text = step.agent.engine.redactor.redact(&reply.text);
    reply.calls = with_unique_ids(&reply.calls, &step.session.transcript);
    step.channel.show(Event::Replied(&reply));
    reply
}

fn prompt<'a>(step: &'a Step<'_>) -> Prompt<'a> {
    Prompt {
        system: &step.agent.system,
        tools: step.tools,
        messages: &step.session.transcript,
    }
}
