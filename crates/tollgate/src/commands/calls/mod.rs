//! `tollgate check` and `tollgate call`: one call from the arguments, or a stream of them.

mod call;
mod check;
mod input;
mod request;
mod rights;

pub(super) use call::Call;
pub(super) use check::Check;
