//! The device flow: the person agrees in any browser, while we ask the provider now and then
//! (RFC 8628).

use std::cell::Cell;
use std::io;
use std::time::Duration;

use mcpgen_backend::oauth::{Client, Fault, Grant, TokenError, Tokens, Wanted};
use mcpgen_core::text::{Length, head};
use mcpgen_net::web_url;
use oauth2::basic::BasicClient;
use oauth2::http::StatusCode;
use oauth2::{
    ClientId, DeviceCodeErrorResponseType as Ending, HttpResponse, RequestTokenError,
    StandardDeviceAuthorizationResponse as Codes, TokenUrl,
};
use serde_json::json;
use tokio::time::sleep;

use crate::failure::Failure;
use crate::terminal::print;

const USUAL_PAUSE: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);

/// The library decides when to ask and when to give up. Each request is our own client's, which
/// reads more providers' answers than the library does.
pub(super) async fn ask(client: &Client, wanted: &Wanted) -> Result<Tokens, Failure> {
    let (codes, last) = (begin(client, wanted).await?, Cell::new(None));
    let poll = |_| async {
        let outcome = client.tokens(Grant::Device(codes.device_code().secret()), wanted).await;
        let reply = standard_reply(&outcome);
        last.set(Some(outcome));
        reply
    };
    let flow = BasicClient::new(ClientId::new(client.id.clone()))
        .set_token_uri(TokenUrl::from_url(client.provider.token_url.clone()));
    let polling = flow.exchange_device_access_token(&codes);
    // Otherwise trouble would shorten a pause of over ten seconds.
    let polling = polling.set_max_backoff_interval(codes.interval().max(2 * USUAL_PAUSE));
    let ending = match polling.request_async(&poll, sleep, None).await {
        Err(RequestTokenError::ServerResponse(refusal)) => Some(refusal.error().clone()),
        _ => None,
    };
    match (last.take(), ending) {
        (Some(Ok(tokens)), _) => Ok(tokens),
        (_, Some(Ending::AccessDenied)) => Err(Failure::failed("the login was declined")),
        (None, _) | (_, Some(Ending::ExpiredToken)) => {
            Err(Failure::failed("the code has expired; log in again"))
        }
        (Some(Err(failure)), _) => Err(Failure::failed(failure.error)),
    }
}

/// An outcome as the RFC would have it answered. After an error, the library pauses and goes on.
fn standard_reply(outcome: &Result<Tokens, TokenError>) -> io::Result<HttpResponse> {
    let (status, body) = match outcome {
        Ok(tokens) => {
            (StatusCode::OK, json!({"access_token": tokens.access_token, "token_type": "bearer"}))
        }
        Err(TokenError { fault: Fault::Provider, code, error })
            if code.as_deref() != Some("slow_down") =>
        {
            return Err(io::Error::other(error.to_string()));
        }
        Err(failure) => (StatusCode::BAD_REQUEST, json!({"error": failure.code})),
    };
    let mut reply = HttpResponse::new(body.to_string().into_bytes());
    *reply.status_mut() = status;
    Ok(reply)
}

/// Gets the codes, and tells the person what to do.
async fn begin(client: &Client, wanted: &Wanted) -> Result<Codes, Failure> {
    let unusable = || Failure::failed("the provider's answer is not that of the device flow");
    let url = client.provider.device_url.as_ref().ok_or_else(unusable)?;
    let scope = wanted.scopes.join(" ");
    let mut form = Vec::from_iter((!scope.is_empty()).then_some(("scope", &*scope)));
    form.extend(wanted.targets());
    let answer = client.post(url, &form, &[]).await.map_err(|it| Failure::failed(it.error))?;

    // The last is Google's name for it.
    let pages = ["verification_uri_complete", "verification_uri", "verification_url"];
    let page = pages.into_iter().find_map(|name| web_url(answer.text(name)?, None));
    let (Some(page), Some(user_code), Some(device_code)) =
        (page, answer.text("user_code"), answer.text("device_code"))
    else {
        return Err(unusable());
    };
    let user_code = head(user_code, Length::Chars(100)).escape_debug();
    print(&format!(
        "Open this address in a browser, on any device:\n\n  {page}\n\n\
         and enter or confirm the code {user_code}"
    ))?;
    let pause = answer.seconds("interval").unwrap_or(USUAL_PAUSE);
    let codes = json!({
        "device_code": device_code,
        "user_code": user_code.to_string(),
        "verification_uri": page.as_str(),
        "interval": pause.clamp(SHORTEST_PAUSE, LONGEST_WAIT).as_secs(),
        "expires_in": answer.seconds("expires_in").unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT).as_secs(),
    });
    serde_json::from_value(codes).map_err(|_| unusable())
}
