//! What the pages that people see have in common: their look, and the headers that protect them.

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use axum::response::{IntoResponse, Response};

/// Even if a text became markup it could run nothing, and no other site can frame the buttons.
const CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'";

const PRECAUTIONS: [(HeaderName, &str); 4] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

/// The style sheet of a page that adds these rules to the common ones.
pub(crate) fn style(own: &str) -> impl IntoResponse + Clone + use<> {
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], [include_str!("base.css"), own].concat())
}

/// `directives` are what these pages add to the content policy.
pub(crate) fn with_precautions(mut response: Response, directives: &[&str]) -> Response {
    let headers = response.headers_mut();
    headers.extend(PRECAUTIONS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    let policy = [&[CONTENT_POLICY], directives].concat().join("; ").try_into();
    let policy = policy.unwrap_or(HeaderValue::from_static(CONTENT_POLICY));
    headers.insert(header::CONTENT_SECURITY_POLICY, policy);
    response
}

/// Whether a browser says that a page of another origin made the request.
pub(crate) fn is_from_other_site(headers: &HeaderMap) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none")
}
