//! A provider's addresses, as stated or as discovered (RFC 8414, and OpenID Connect).

use mcpgen_core::text::{Length, head};
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_net::{check_redirect, origin, web_url};
use url::Url;

use super::connection::{Answer, Connection};

const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OPENID: &str = "/.well-known/openid-configuration";

/// Where a provider does what.
#[derive(Debug, Clone)]
pub struct Provider {
    /// Its name for itself, if it was discovered.
    pub issuer: Option<String>,
    /// Where tokens are issued.
    pub token_url: Url,
    /// Where a browser is sent.
    pub authorization_url: Option<Url>,
    /// Where the device flow starts.
    pub device_url: Option<Url>,
    /// Where a token is ended.
    pub revocation_url: Option<Url>,
    /// Where a client registers itself.
    pub registration_url: Option<Url>,
    /// Where OpenID Connect tells who a token's person is.
    pub userinfo_url: Option<Url>,
    /// Whether it promises `iss` beside a code (RFC 9207).
    pub sends_issuer: bool,
    /// Whether it lists the form, and not Basic, as a place for a client's secret.
    pub wants_secret_in_form: bool,
    /// The scopes that it lists.
    pub scopes: Vec<String>,
}

impl Provider {
    /// One of which only the token endpoint is known.
    pub fn at(token_url: Url) -> Self {
        Self {
            issuer: None,
            token_url,
            authorization_url: None,
            device_url: None,
            revocation_url: None,
            registration_url: None,
            userinfo_url: None,
            sends_issuer: false,
            wants_secret_in_form: false,
            scopes: Vec::new(),
        }
    }

    /// Asks an issuer for its addresses. `issuer` may also be the address of its document.
    pub async fn discover(connection: &Connection, issuer: &Url) -> Result<Self> {
        let mut trouble = None;
        for url in Self::document_urls(issuer) {
            let answer = connection.get(&url).await?;
            if answer.is_success() && answer.text("token_endpoint").is_some() {
                return Self::read(&answer, issuer);
            }
            trouble = trouble.or(answer.is_passing_trouble().then_some(answer.status));
        }
        let server = origin(issuer);
        Err(match trouble {
            Some(status) => Error::new(
                ErrorCode::Unavailable,
                format!(
                    "{server} answered {status} when asked for its addresses. Try again later."
                ),
            ),
            None => misconfigured(&format!("{server} publishes no OAuth or OpenID document there")),
        })
    }

    /// Where an issuer's document may be, in the order in which to look.
    pub fn document_urls(issuer: &Url) -> Vec<Url> {
        let path = issuer.path().trim_end_matches('/');
        if path.contains("/.well-known/") {
            return vec![issuer.clone()];
        }
        let mut paths = vec![[OAUTH, path], [OPENID, path]];
        paths.extend((!path.is_empty()).then_some([path, OPENID]));
        let at = |path: [&str; 2]| {
            let mut url = issuer.clone();
            url.set_path(&path.concat());
            url
        };
        paths.into_iter().map(at).collect()
    }

    fn read(answer: &Answer, asked: &Url) -> Result<Self> {
        let server = origin(asked);
        let issuer = answer.text("issuer").unwrap_or_default();
        // Otherwise one provider could pass for another, and be sent that one's codes. Whoever names
        // a document names no issuer: those for many tenants state a template.
        let is_named = |it: Url| same_address(it.as_str(), asked.as_str());
        if !asked.path().contains("/.well-known/") && !web_url(issuer, None).is_some_and(is_named) {
            let issuer = head(issuer, Length::Chars(200));
            return Err(misconfigured(&format!("{server} says that its issuer is {issuer:?}")));
        }
        let address = |name: &str| {
            let Some(text) = answer.text(name) else { return Ok(None) };
            let url = web_url(text, Some(asked)).ok_or("it is not a web address");
            let url = url.and_then(|url| check_redirect(asked, &url).map(|()| Some(url)));
            url.map_err(|why| misconfigured(&format!("The {name} of {server} is unfit: {why}")))
        };
        let list = |name: &str| -> Vec<String> {
            let items = answer.json[name].as_array().into_iter().flatten();
            items.filter_map(|item| Some(item.as_str()?.to_owned())).collect()
        };
        let methods = list("token_endpoint_auth_methods_supported");
        let takes = |method: &str| methods.iter().any(|it| it == method);
        Ok(Self {
            issuer: Some(issuer.to_owned()).filter(|issuer| !issuer.is_empty()),
            token_url: address("token_endpoint")?
                .ok_or_else(|| misconfigured(&format!("{server} names no token endpoint")))?,
            authorization_url: address("authorization_endpoint")?,
            device_url: address("device_authorization_endpoint")?,
            revocation_url: address("revocation_endpoint")?,
            registration_url: address("registration_endpoint")?,
            userinfo_url: address("userinfo_endpoint")?,
            sends_issuer: answer.json["authorization_response_iss_parameter_supported"] == true,
            wants_secret_in_form: takes("client_secret_post") && !takes("client_secret_basic"),
            scopes: list("scopes_supported"),
        })
    }
}

/// People and providers differ on the slash at the end.
fn same_address(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

fn misconfigured(what: &str) -> Error {
    let message = format!("{what}. Ask the user to check `issuer`, or to state the addresses.");
    Error::new(ErrorCode::Unauthenticated, message)
}
