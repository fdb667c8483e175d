//! Calls an HTTP backend: validated arguments in, an output or an error out.
//!
//! `backend.rs` chooses the protocol of an operation. The protocol (`openapi`, `graphql`,
//! `lunora`, `convex` or `jsonrpc`) turns the arguments into a request, and the reply into an output.
//! Between the two, `sender` adds `credentials`, retries and follows redirects, in the same way for all.

mod authorizer;
#[cfg(feature = "aws")]
mod aws;
mod backend;
mod convex;
#[cfg(feature = "cookies")]
mod cookies;
mod credentials;
pub mod downloads;
mod files;
mod forwarded;
mod functions;
mod graphql;
pub mod jobs;
mod jsonrpc;
mod lunora;
pub mod oauth;
mod openapi;
mod options;
pub mod pauses;
mod program;
mod protocol;
mod receive;
mod sender;
#[cfg(test)]
mod tests;
mod transport;

pub use crate::authorizer::{Authorizer, Presentation};
pub use crate::backend::HttpBackend;
pub use crate::functions::internal_function;
pub use crate::graphql::GraphqlSchema;
#[cfg(fuzzing)]
pub use crate::openapi::laws::check_encoding;
pub use crate::options::{Additions, AwsOptions, CsrfOptions};
pub use crate::options::{
    BackendOptions, Credential, LoginIds, LoginPlace, OAuth, OAuthExtras, with_fallback_token,
    with_logins, without_description,
};
pub use crate::program::find_program;
pub use crate::protocol::{CallScope, CallerDetails, SessionOwner};
pub use crate::transport::reply::ReplyHead;
pub use crate::transport::request::random_uuid;
