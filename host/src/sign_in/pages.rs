//! The pages that a person sees. They have no scripts, and their own addresses are relative.

use axum::response::{Html, IntoResponse, Redirect, Response};
use mcpgen_config::SignInMethod;
use mcpgen_core::text::abridge;
use mcpgen_records::sign_in::grants::Grant;
use mcpgen_records::store::Time;
use url::Url;

use super::browser::{Browser, FORM_TOKEN};
use super::consent::Request;
use super::html::{Markup, text, value};
use super::people::Person;
use super::refusal::Refusal;
use super::{SignIn, account, approvers, clients, redirects};

const MAX_TITLE_CHARS: usize = 60;

/// Where a browser's way ends early.
pub(super) enum Stop {
    /// With the reason, and perhaps an address to go back to.
    Page(Refusal, Option<String>),
    Redirect(String),
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Page(refusal, None)
    }
}

impl IntoResponse for Stop {
    fn into_response(self) -> Response {
        let (refusal, back) = match self {
            Self::Redirect(address) => return Redirect::to(&address).into_response(),
            Self::Page(refusal, back) => (refusal, back),
        };
        let link = back.map(|back| {
            let place = Url::parse(&back).map_or(text("your page"), |url| destination(&url));
            Markup::new(r#"<p><a href="{}">Go back to {}</a></p>"#, [value(&back), place])
        });
        let parts = [problem(Some(&refusal)), link.unwrap_or_default()];
        page(
            "That did not work",
            Markup::new("<h1>That did not work</h1>{}{}", parts),
            Some(&refusal),
        )
    }
}

pub(super) fn consent(
    sign_in: &SignIn,
    browser: &Browser<'_>,
    (request, query): (&Request, &str),
    refusal: Option<Refusal>,
) -> Response {
    let parts = [
        text(&request.client_name),
        text(sign_in.settings.name()),
        problem(refusal.as_ref()),
        Url::parse(&request.redirect).map(|url| destination(&url)).unwrap_or_default(),
        text(&request.redirect),
        provenance(&request.client_id),
        access(request.scopes.as_deref()),
        form_token(browser, query),
        value(query),
        way_in(sign_in),
    ];
    let content = Markup::new(include_str!("page/consent.html"), parts);
    browser.remembered(page("Allow a client", content, refusal.as_ref()))
}

pub(super) fn signed_out(
    sign_in: &SignIn,
    browser: &Browser<'_>,
    refusal: Option<Refusal>,
) -> Response {
    let token = form_token(browser, account::PAGE);
    let parts = [text(sign_in.settings.name()), token, way_in(sign_in), problem(refusal.as_ref())];
    let content = Markup::new(include_str!("page/signed_out.html"), parts);
    browser.remembered(page("Sign in", content, refusal.as_ref()))
}

/// `query` is that of the approvals page, to which the browser goes on.
pub(super) fn for_approvers(
    sign_in: &SignIn,
    browser: &Browser<'_>,
    query: &str,
    refusal: Option<Refusal>,
) -> Response {
    let parts = [
        text(sign_in.settings.name()),
        form_token(browser, approvers::PAGE),
        value(approvers::QUERY),
        value(query),
        way_in(sign_in),
        problem(refusal.as_ref()),
    ];
    let content = Markup::new(include_str!("page/approvers.html"), parts);
    browser.remembered(page("Sign in", content, refusal.as_ref()))
}

pub(super) fn account(
    sign_in: &SignIn,
    browser: &Browser<'_>,
    person: &Person,
    grants: &[Grant],
) -> Response {
    let item = |grant: &Grant| {
        let parts = [
            text(&grant.client_name),
            Url::parse(&grant.redirect).map(|url| destination(&url)).unwrap_or_default(),
            access(grant.scopes.as_deref()),
            day(grant.created_at),
            day(grant.renewed_at),
            value(&grant.id),
        ];
        Markup::new(include_str!("page/client.html"), parts)
    };
    let list = match grants {
        [] => Markup::new(r#"<p class="quiet">No client is connected.</p>"#, []),
        _ => Markup::new("<ul>{}</ul>", [grants.iter().map(item).collect()]),
    };
    let parts = [
        text(sign_in.settings.name()),
        text(&person.name),
        form_token(browser, account::PAGE),
        list,
    ];
    let content = Markup::new(include_str!("page/account.html"), parts);
    browser.remembered(page("Your clients", content, None))
}

fn page(title: &str, content: Markup, refusal: Option<&Refusal>) -> Response {
    let html =
        Html(Markup::new(include_str!("page/frame.html"), [text(title), content]).into_string());
    match refusal {
        Some(refusal) => refusal.respond(html),
        None => html.into_response(),
    }
}

/// The part of an address that says who gets the code. A host is in ASCII, so that it cannot be
/// made of letters that look like another's.
fn destination(url: &Url) -> Markup {
    let host = text(url.host_str().unwrap_or_default());
    match url.scheme() {
        _ if redirects::is_loopback(url) => Markup::new("a program on this device ({})", [host]),
        "https" => host,
        scheme => Markup::new("the app that opens {}: links", [text(scheme)]),
    }
}

fn provenance(client_id: &str) -> Markup {
    match Url::parse(client_id).ok().filter(|_| clients::has_document(client_id)) {
        Some(url) => Markup::new("Published by {}", [text(url.host_str().unwrap_or_default())]),
        None => text("Chosen by the client, and not checked"),
    }
}

fn access(scopes: Option<&str>) -> Markup {
    text(&scopes.map_or("All your roles".to_owned(), |scopes| scopes.replace(' ', ", ")))
}

fn way_in(sign_in: &SignIn) -> Markup {
    match sign_in.people.method() {
        SignInMethod::Token => {
            let title = abridge(&sign_in.title, MAX_TITLE_CHARS);
            let whose =
                (!title.is_empty()).then(|| Markup::new(" for <bdi>{}</bdi>", [text(&title)]));
            Markup::new(include_str!("page/key.html"), [whose.unwrap_or_default()])
        }
        SignInMethod::Oauth => {
            Markup::new(r#"<p class="quiet">Next, you sign in with your own account.</p>"#, [])
        }
    }
}

fn form_token(browser: &Browser<'_>, subject: &str) -> Markup {
    let parts = [value(FORM_TOKEN), value(&browser.form_token(subject))];
    Markup::new(r#"<input type="hidden" name="{}" value="{}">"#, parts)
}

fn problem(refusal: Option<&Refusal>) -> Markup {
    let line =
        |it: &Refusal| Markup::new(r#"<p class="error" role="alert">{}</p>"#, [text(&it.message)]);
    refusal.map(line).unwrap_or_default()
}

fn day(time: Time) -> Markup {
    text(&format!("{:.10}", time.to_string()))
}
