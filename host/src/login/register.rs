//! Getting a client id from a provider that hands them out (RFC 7591).

use mcpgen_backend::oauth::{Client, Connection, Provider};
use mcpgen_net::origin;
use serde_json::json;

use crate::failure::Failure;

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

/// A new client for the browser flow, or without a `redirect_uri` for the device flow.
pub(super) async fn client(
    connection: &Connection,
    mut provider: Provider,
    redirect_uri: Option<&str>,
) -> Result<Client, Failure> {
    let advice = "register an application there, and set its `client_id` beside `login = true`";
    let server = origin(&provider.token_url);
    let Some(url) = &provider.registration_url else {
        return Err(Failure::usage(format!("{server} does not register clients; {advice}")));
    };
    let grant = if redirect_uri.is_some() { "authorization_code" } else { DEVICE_GRANT };
    let request = json!({
        "client_name": "mcpgen",
        "application_type": "native",
        "token_endpoint_auth_method": "none",
        "grant_types": [grant, "refresh_token"],
        "response_types": Vec::from_iter(redirect_uri.map(|_| "code")),
        "redirect_uris": Vec::from_iter(redirect_uri),
    });
    let answer = connection.post_json(url, &request).await.map_err(Failure::failed)?;
    let Some(id) = answer.text("client_id").filter(|_| answer.is_success()) else {
        let said = connection.describe(&answer, &[]);
        return Err(Failure::failed(format!("{server} registered no client; it {said}; {advice}")));
    };
    // A provider may give a secret all the same.
    let method = answer.text("token_endpoint_auth_method");
    let secret = answer.text("client_secret").filter(|_| method != Some("none"));
    provider.wants_secret_in_form |= method == Some("client_secret_post");
    Ok(Client::new(connection.clone(), provider, id.into(), secret.map(Into::into)))
}
