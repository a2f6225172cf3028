//! OAuth 2.1 as MCP uses it: the authorization code flow with PKCE, for one resource.

mod discovery;
mod redirect;
mod sign_in;
mod store;
mod tokens;
mod web;

pub(crate) use discovery::challenge;
pub use sign_in::SignIn;
pub(crate) use store::{Grant, Store};
pub use tokens::SignedOut;
pub(crate) use tokens::{access_token, sign_out};
