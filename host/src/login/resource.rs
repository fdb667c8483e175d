//! Asking a backend which provider issues its tokens (RFC 9728).

use mcpgen_backend::oauth::{Answer, Login};
use mcpgen_core::text::{Length, head, split_unquoted};
use mcpgen_net::{check_redirect, origin, web_url};
use reqwest::header::WWW_AUTHENTICATE;
use serde_json::json;
use url::{Position, Url};

use crate::failure::Failure;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// What a backend says of itself.
#[derive(Default)]
pub(super) struct Resource {
    pub issuer: Option<Url>,
    /// For the parameter `resource`.
    pub name: Option<String>,
    pub scopes: Vec<String>,
}

impl Resource {
    pub(super) async fn discover(login: &Login) -> Result<Self, Failure> {
        let (address, connection) = (&login.address, &login.connection);
        let challenge = if login.is_mcp { challenge(login).await? } else { String::new() };
        let scopes = parameter(&challenge, "scope").unwrap_or_default();
        let scopes: Vec<String> = scopes.split_whitespace().map(Into::into).collect();
        let named = parameter(&challenge, "resource_metadata");
        let mut places = Vec::from_iter(named.map(|url| linked(url, address)).transpose()?);
        for path in [address.path().trim_end_matches('/'), ""] {
            places.extend(address.join(&[WELL_KNOWN, path].concat()));
        }
        places.dedup();
        for place in places {
            let answer = connection.get(&place).await.map_err(Failure::failed)?;
            if answer.is_success() && answer.text("resource").is_some() {
                return Self::read(&answer, address, scopes);
            }
        }
        // Before MCP had that document, a server was its own provider.
        let issuer = address.join("/").ok().filter(|_| login.is_mcp);
        Ok(Self { issuer, name: None, scopes })
    }

    fn read(answer: &Answer, address: &Url, mut scopes: Vec<String>) -> Result<Self, Failure> {
        let name = answer.text("resource").unwrap_or_default();
        // Otherwise a server could have us fetch, and hand it, a token that is meant for another.
        if !web_url(name, None).is_some_and(|it| covers(&it, address)) {
            return Err(Failure::failed(format!(
                "{} asks for a token for {:?}, which is not its own address; correct the address, \
                 or set `issuer` and `resource`",
                origin(address),
                head(name, Length::Chars(200)),
            )));
        }
        if scopes.is_empty() {
            let listed = answer.json["scopes_supported"].as_array().into_iter().flatten();
            scopes = listed.filter_map(|scope| Some(scope.as_str()?.to_owned())).collect();
        }
        let issuer = answer.json["authorization_servers"][0].as_str();
        let issuer = issuer.map(|url| linked(url, address)).transpose()?;
        Ok(Self { issuer, name: Some(name.to_owned()), scopes })
    }
}

/// An MCP server's address as a `resource`. Its query may hold a key.
pub(super) fn name_of(address: &Url) -> String {
    match address.path() {
        "/" => origin(address),
        _ => address[..Position::AfterPath].to_owned(),
    }
}

/// What an MCP server says to a request without a credential. A ping changes nothing.
async fn challenge(login: &Login) -> Result<String, Failure> {
    let ping = json!({"jsonrpc": "2.0", "id": 0, "method": "ping"});
    let answer = login.connection.post_json(&login.address, &ping).await;
    let headers = answer.map_err(Failure::failed)?.headers;
    let all = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    Ok(Vec::from_iter(all).join(", "))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    split_unquoted(challenge, ',').find_map(|part| {
        let (before, value) = part.split_once('=')?;
        let is_named = before.split_whitespace().next_back()?.eq_ignore_ascii_case(name);
        is_named.then(|| value.trim().trim_matches('"'))
    })
}

/// An address that the backend names. It may lead only where a redirect may.
fn linked(text: &str, address: &Url) -> Result<Url, Failure> {
    let url = web_url(text, Some(address)).ok_or("it is not a web address");
    url.and_then(|url| check_redirect(address, &url).map(|()| url)).map_err(|why| {
        let server = origin(address);
        Failure::failed(format!("the provider that {server} names is not asked, since {why}"))
    })
}

fn covers(resource: &Url, address: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == address.origin() && folder(address).starts_with(&folder(resource))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_is_found_in_any_challenge_and_not_inside_another() {
        let challenge = r#"Basic realm="a, scope=b", Bearer SCOPE="c d",resource_metadata=/e?f=g"#;
        assert_eq!(parameter(challenge, "scope"), Some("c d"));
        assert_eq!(parameter(challenge, "resource_metadata"), Some("/e?f=g"));
        assert_eq!(parameter("Bearer", "scope"), None);
    }

    #[test]
    fn a_resource_covers_only_the_addresses_under_it() {
        let address = "https://a.example/team/mcp?key=1".parse().unwrap();
        for (resource, is_covered) in [
            ("https://a.example", true),
            ("https://a.example/team/mcp/", true),
            ("https://a.example/te", false),
            ("https://a.example/other/mcp", false),
            ("https://b.example/team/mcp", false),
        ] {
            assert_eq!(covers(&resource.parse().unwrap(), &address), is_covered, "{resource}");
        }
    }

    #[test]
    fn a_remote_backend_cannot_name_a_provider_on_this_machine() {
        let address = "https://a.example/mcp".parse().unwrap();
        assert!(linked("https://b.example", &address).is_ok());
        for text in ["https://localhost", "http://b.example", "file:///a"] {
            assert!(linked(text, &address).is_err(), "{text}");
        }
    }
}
