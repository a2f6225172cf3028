//! A route that another crate answers, behind the same checks as a chat.

use std::pin::Pin;
use std::sync::Arc;

use axum::Extension;
use axum::http::{HeaderMap, Method, Request};
use axum::response::Response;
use axum::routing::{MethodRouter, any};
use tollgate_kernel::Sender;

use super::body::Text;
use crate::app::App;
use crate::auth::Proof;

/// The response of a mounted route, once it is ready.
pub type Responding = Pin<Box<dyn Future<Output = Response> + Send>>;

pub(crate) type Mounted = Vec<(&'static str, MethodRouter<Arc<App>>)>;

pub(crate) fn route(
    answer: impl Fn(Sender, bool, Request<String>) -> Responding + Clone + Send + Sync + 'static,
) -> MethodRouter<Arc<App>> {
    any(
        move |Extension(sender),
              Extension::<Proof>(proof),
              method: Method,
              headers: HeaderMap,
              Text(body)| {
            let mut request = Request::new(body);
            *request.method_mut() = method;
            *request.headers_mut() = headers;
            answer(sender, proof == Proof::Credential, request)
        },
    )
}
