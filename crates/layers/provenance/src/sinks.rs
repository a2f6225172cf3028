//! Which of a call's effects are sinks.

use std::borrow::Cow;

use tollgate_kernel::{Effect, Kind, Process, Request, Risk};
use tollgate_sink::{Class, Part, Role, Sink};

use crate::Workspace;
use crate::text::{Leaf, link};

/// The sinks that the tool describes, and one more if it leaves an effect undescribed.
pub(crate) fn of<'a>(request: &Request<'a>, workspace: &dyn Workspace) -> Vec<Cow<'a, Sink>> {
    let mut sinks = Vec::new();
    let effects = request.effects.iter();
    let effects: Vec<&Effect> = effects.filter(|it| it.kind != Kind::CITATION).collect();
    let mut is_undescribed = effects.is_empty() && request.known && request.risk > Risk::Low;
    let is_described = effects.iter().any(|effect| Sink::of(effect).is_some());
    for effect in effects {
        match Sink::of(effect) {
            Some(sink) if is_plain_lookup(sink) => {}
            Some(sink) => sinks.push(Cow::Borrowed(sink)),
            // A process has no room for a description, so the effect beside it carries that.
            None if effect.kind == Kind::PROCESS && is_described => {}
            None => is_undescribed |= leaves_workspace(effect, workspace),
        }
    }
    if is_undescribed {
        let sink = Sink::new(Class::Change).with_arguments(&request.call.args, None);
        sinks.push(Cow::Owned(sink));
    }
    sinks
}

/// Whether it only asks a program that the operator chose, and tells it to reach nobody else.
fn is_plain_lookup(sink: &Sink) -> bool {
    let is_host = |leaf: &Leaf<'_>| link::is_named_in(leaf.name, &leaf.text);
    let is_plain = |part: &Part| {
        let leaves = Leaf::all(&part.name, &part.value);
        part.role != Role::Destination && leaves.is_some_and(|it| !it.iter().any(is_host))
    };
    sink.class == Class::Lookup && sink.parts.iter().all(is_plain)
}

/// A kind of effect that is not named here does, if it changes anything.
fn leaves_workspace(effect: &Effect, workspace: &dyn Workspace) -> bool {
    match &*effect.kind.name {
        "process" => !effect.detail::<Process>().is_some_and(|it| it.confined),
        // These only describe a process, which is judged by itself.
        "command" | "action" | "job" => false,
        "path" => effect.changes() && !workspace.holds(effect),
        _ => effect.changes(),
    }
}
