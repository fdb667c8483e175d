//! The configured credentials, and which of them each call presents.

mod configured;
mod hidden;
mod issuer;
mod oauth;
mod oauth_setup;
mod per_call;
mod supplied;

pub(crate) use self::configured::{Credentials, Setup};
pub(crate) use self::per_call::{CallCredentials, missing_notice, unused_login_notice};
