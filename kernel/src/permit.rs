//! Proof that a call has passed the cascade.

use crate::{Call, Effect, Sender};

/// The right to run one call, once. It carries the arguments and effects that were judged.
///
/// A toolset gets one from [`Engine::call`](crate::Engine::call), and can read it:
///
/// ```
/// fn tool(permit: tollgate_kernel::Permit<'_>) -> String { permit.call().tool.clone() }
/// ```
///
/// Nobody else can make one, even from another:
///
/// ```compile_fail,E0451
/// use tollgate_kernel::{Call, Permit};
/// fn forge<'a>(permit: Permit<'a>, call: &'a Call) -> Permit<'a> { Permit { call, ..permit } }
/// ```
///
/// It cannot be cloned:
///
/// ```compile_fail,E0599
/// fn twice(permit: tollgate_kernel::Permit<'_>) { let _ = permit.clone(); }
/// ```
///
/// And it cannot be kept for later:
///
/// ```compile_fail
/// use tollgate_kernel::Permit;
/// fn keep(permit: Permit<'_>) -> Permit<'static> { permit }
/// ```
pub struct Permit<'a> {
    pub(crate) call: &'a Call,
    pub(crate) effects: &'a [Effect],
    pub(crate) sender: &'a Sender,
    pub(crate) shown: Option<&'a str>,
    pub(crate) receipt_for: &'a (dyn Fn(&str) -> Option<String> + Sync),
}

impl<'a> Permit<'a> {
    /// The call that was judged.
    pub fn call(&self) -> &'a Call {
        self.call
    }

    /// The effects that were judged.
    pub fn effects(&self) -> &'a [Effect] {
        self.effects
    }

    /// Who the call is for.
    pub fn sender(&self) -> &'a Sender {
        self.sender
    }

    /// The tool's own [preview](crate::Toolset::preview), if a person approved the call on seeing
    /// it.
    pub fn shown(&self) -> Option<&'a str> {
        self.shown
    }

    /// The receipt that the call will get if it returns `value`, for a tool that stores it with its
    /// work.
    pub fn receipt_for(&self, value: &str) -> Option<String> {
        (self.receipt_for)(value)
    }
}
