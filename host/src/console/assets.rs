//! The page's files, which hold no data and so need no token.

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::middleware::map_response;
use axum::response::{Redirect, Response};
use axum::routing::get;

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 6] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("page.css", "text/css; charset=utf-8", include_str!("page/page.css")),
    ("page.js", SCRIPT, include_str!("page/page.js")),
    ("common.js", SCRIPT, include_str!("page/common.js")),
    ("journal.js", SCRIPT, include_str!("page/journal.js")),
    ("waiting.js", SCRIPT, include_str!("page/waiting.js")),
];

/// Even if a text became markup it could run nothing, and no other site can frame the buttons.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

const PRECAUTIONS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub(super) fn with_page(api: Router) -> Router {
    let add = |router: Router, (name, media_type, text): (&str, &'static str, &'static str)| {
        router
            .route(&format!("/approvals/{name}"), get(([(header::CONTENT_TYPE, media_type)], text)))
    };
    // Relative, since a proxy may serve all this under a path.
    let to_page = get(Redirect::temporary("approvals/"));
    (FILES.into_iter().fold(api, add))
        .route("/", to_page.clone())
        .route("/approvals", to_page)
        .route_layer(map_response(with_precautions))
}

async fn with_precautions(mut response: Response) -> Response {
    let headers = PRECAUTIONS.map(|(name, value)| (name, HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}
