//! Which redirects are followed, and what goes along.

use reqwest::Method;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderName, LOCATION, RANGE, USER_AGENT};
use url::{Host, Url};

use super::Request;
use super::reply::Reply;
use super::request::{is_loopback, origin, web_url};

pub(super) const MAX_REDIRECTS: usize = 10;

/// Any other header may be a credential under a name that we do not know.
const PUBLIC_HEADERS: [HeaderName; 4] = [ACCEPT, CONTENT_TYPE, RANGE, USER_AGENT];

/// The `Location` of a reply that redirects.
pub(super) fn target(reply: &Reply) -> Option<&str> {
    matches!(reply.status.as_u16(), 301..=303 | 307 | 308).then(|| reply.header(LOCATION))?
}

/// Turns a request into the one that a redirect asks for, or says why it is not followed.
pub(super) fn follow(request: &mut Request, status: u16, target: &str) -> Result<(), String> {
    let url = web_url(target, Some(&request.url))
        .ok_or("The redirect was not followed, since it does not lead to a web address.")?;
    let refusal = |why| format!("The redirect to {} was not followed, since {why}.", origin(&url));
    if request.url.scheme() == "https" && url.scheme() == "http" {
        return Err(refusal("it leaves https"));
    }
    if is_local(&url) && !is_local(&request.url) {
        return Err(refusal("it leads from a remote backend to this machine or its link"));
    }
    match (status, &request.method) {
        // As a GET it would seem to succeed and do nothing, and as a POST it might be done twice.
        (301, &Method::POST) => return Err(refusal("it would turn the POST into a GET")),
        (_, &Method::HEAD) => {}
        (302, method) if method.is_safe() || method == "QUERY" => {}
        // Web frameworks answer a finished DELETE with a 302 to the list, which must not be deleted.
        (302 | 303, _) => {
            request.method = Method::GET;
            request.body = None;
            request.headers.remove(CONTENT_TYPE);
        }
        _ => {}
    }
    request.url = url;
    Ok(())
}

/// The headers that may go to another origin.
pub(super) fn public_headers(headers: &HeaderMap) -> HeaderMap {
    let present = |name| headers.get(&name).cloned().map(|value| (name, value));
    PUBLIC_HEADERS.into_iter().filter_map(present).collect()
}

fn is_local(url: &Url) -> bool {
    let is_local_v4 = |v4: std::net::Ipv4Addr| v4.is_link_local() || v4.is_unspecified();
    is_loopback(url)
        || match url.host() {
            Some(Host::Domain(name)) => {
                name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
            }
            Some(Host::Ipv4(v4)) => is_local_v4(v4),
            Some(Host::Ipv6(v6)) => {
                v6.is_unicast_link_local()
                    || v6.is_unspecified()
                    || v6.to_ipv4_mapped().is_some_and(is_local_v4)
            }
            None => false,
        }
}
