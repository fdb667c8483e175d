//! The one HTTP client of mcpgen, and the rules that every request keeps, whether it fetches a
//! description, calls a backend or reaches another service.

mod address;
mod calls;
mod client;
mod failure;
mod placement;
mod presenter;
mod public;
mod request;
mod secret_names;
pub mod trust;

pub use address::{
    MAX_REDIRECTS, check_redirect, is_private, may_hold_secret, origin, user_and_password, web_url,
    without_secrets, without_userinfo,
};
pub use calls::{CallClient, Response};
pub use client::{ConnectionSettings, FRESH_FOR, Route, crypto_provider};
pub use failure::{
    find_cause, is_certificate_failure, is_connect_failure, is_handshake_failure, root_cause,
};
pub use placement::{Placement, PlacementSettings};
pub use presenter::{Presenter, SendOnce};
pub use public::{PublicClient, is_public};
pub use request::{COMPONENT, cookies, header, header_name, remove_query, set_cookie};
pub use secret_names::{
    SecretFields, has_key_in_path, holds_key, is_secret_cookie, is_secret_header,
    is_secret_setting, secrets_of_setting,
};
