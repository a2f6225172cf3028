//! Which of a role's unasked calls need no proof that the user chose them.
#![cfg(feature = "provenance")]

use std::sync::Arc;

use tollgate_kernel::{Layer, Request};
use tollgate_roles::ByRole;
use tollgate_sink::{Class, Part, Sink};

use crate::runtime::Runtime;

/// `guard`, but for the unasked calls in which outside text can choose only among what the config
/// allows.
pub(crate) fn passing_what_is_settled(runtime: &Runtime, guard: Arc<dyn Layer>) -> Arc<dyn Layer> {
    let roles = runtime.sections().roles.clone();
    let bounded_actions = actions_without_text(runtime);
    Arc::new(ByRole::new(roles, guard.clone(), move |role, request| {
        let is_bounded = |argument: &str| {
            bounded_actions.contains(&request.call.tool) || is_device_setting(request, argument)
        };
        (!role.settles(request.call, is_bounded)).then(|| guard.clone())
    }))
}

#[allow(unused_variables, reason = "only some builds have actions")]
fn actions_without_text(runtime: &Runtime) -> Vec<String> {
    #[cfg(feature = "actions")]
    {
        let actions = &runtime.sections().actions;
        let takes_no_text = |name: &&str| actions.taking_text().all(|other| other != *name);
        Vec::from_iter(actions.names().filter(takes_no_text).map(String::from))
    }
    #[cfg(not(feature = "actions"))]
    Vec::new()
}

/// Whether the argument is a device's state, or a number that the device's limits bound.
fn is_device_setting(request: &Request<'_>, argument: &str) -> bool {
    let is_setting = |part: &Part| {
        part.name == argument
            && part.role == tollgate_sink::Role::Payload
            && (part.value.is_number() || matches!(part.value.as_str(), Some("on" | "off")))
    };
    let mut sinks = request.effects.iter().filter_map(Sink::of);
    sinks.any(|sink| sink.class == Class::Device && sink.parts.iter().any(is_setting))
}
