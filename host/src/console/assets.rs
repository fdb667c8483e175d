//! The page's files, which hold no data and so need no token.

use axum::Router;
use axum::extract::RawQuery;
use axum::http::header;
use axum::middleware::map_response;
use axum::response::{Redirect, Response};
use axum::routing::get;

use crate::web_page::{self, with_precautions};

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = "text/css; charset=utf-8";

/// The name, the media type and the text of a file in `page/`.
macro_rules! asset {
    ($name:literal, $media_type:expr) => {
        ($name, $media_type, include_str!(concat!("page/", $name)))
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    asset!("address.js", SCRIPT),
    asset!("api.js", SCRIPT),
    asset!("approval-card.js", SCRIPT),
    asset!("calls.css", STYLE),
    asset!("calls.js", SCRIPT),
    asset!("card.js", SCRIPT),
    asset!("elements.js", SCRIPT),
    asset!("entry.css", STYLE),
    asset!("entry.js", SCRIPT),
    asset!("fold.js", SCRIPT),
    asset!("journal-list.js", SCRIPT),
    asset!("journal-row.js", SCRIPT),
    asset!("journal.css", STYLE),
    asset!("journal.js", SCRIPT),
    asset!("page.js", SCRIPT),
    asset!("question-card.js", SCRIPT),
    asset!("text.js", SCRIPT),
    asset!("time.js", SCRIPT),
    asset!("work.js", SCRIPT),
];

const DIRECTIVES: [&str; 3] = ["script-src 'self'", "connect-src 'self'", "form-action 'none'"];

pub(super) fn with_page(api: Router, takes_root: bool) -> Router {
    let add = |router: Router, (name, media_type, text): (&str, &'static str, &'static str)| {
        router
            .route(&format!("/approvals/{name}"), get(([(header::CONTENT_TYPE, media_type)], text)))
    };
    let api = api.route("/approvals/page.css", get(web_page::style(include_str!("page/page.css"))));
    let router = FILES.iter().copied().fold(api, add).route("/approvals", get(to_page));
    (if takes_root { router.route("/", get(to_page)) } else { router }).route_layer(map_response(
        async |response: Response| with_precautions(response, &DIRECTIVES),
    ))
}

/// Relative, since a proxy may serve all this under a path. The query says what the page shows.
async fn to_page(RawQuery(query): RawQuery) -> Redirect {
    Redirect::temporary(&query.map_or("approvals/".into(), |query| format!("approvals/?{query}")))
}
