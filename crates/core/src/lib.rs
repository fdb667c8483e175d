//! What mcpgen's crates share: errors, outputs, secrets, JSON as text, and the codec of generated
//! types. It knows no protocol and does no I/O.
//!
//! mcpgen-runtime gives users the names at the top. The modules are for our own crates.

// Lets the absolute paths that `#[derive(Model)]` writes work inside this crate too.
extern crate self as mcpgen_runtime;

pub mod capacity;
pub mod compare;
pub mod content;
pub mod decimal;
pub mod error;
mod extension;
pub mod heavy;
pub mod json_text;
pub mod kept_credential;
pub mod model;
pub mod output;
pub mod page_headers;
pub mod pins;
pub mod progress;
pub mod secrets;
pub mod text;
pub mod timing;
pub mod trace;

pub use crate::content::Content;
pub use crate::error::{Error, ErrorCode, Result, SetupError};
pub use crate::extension::Extension;
pub use crate::model::{DecodeError, File, Maybe, Model};
pub use crate::output::Output;

/// A future that a trait object can return. Boxing also has it compiled once, in its own crate,
/// where an `async fn` is compiled again by each crate that awaits it.
pub type BoxFuture<'a, T> = std::pin::Pin<Box<dyn Future<Output = T> + Send + 'a>>;

mod __private {
    pub(crate) use crate::model::derive as model;
}
