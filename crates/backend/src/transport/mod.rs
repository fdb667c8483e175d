//! One HTTP request and its reply, whatever the protocol.

pub(crate) mod client;
pub(crate) mod failure;
pub(crate) mod headers;
pub(crate) mod media;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod shown;
pub(crate) mod sign_in;

pub(crate) use self::reply::HttpReply;
pub(crate) use self::request::{HttpRequest, random_id};
