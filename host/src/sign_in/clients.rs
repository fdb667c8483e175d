//! What a client says of itself, in a registration (RFC 7591) or in a document of its own.

use std::time::{SystemTime, UNIX_EPOCH};

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use mcpgen_core::text::abridge;
use mcpgen_records::sign_in::clients::{self, Client};
use mcpgen_records::store::Time;
use serde::Deserialize;
use serde_json::{Value, json};

use super::limits::{Action, Party};
use super::refusal::Refusal;
use super::{Shared, SignIn, random, redirects};

pub(super) const AUTHENTICATION_METHODS: [&str; 3] =
    [PUBLIC, "client_secret_basic", "client_secret_post"];
pub(super) const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

pub(super) const UNKNOWN: &str = "This client is not registered, or its registration has expired. \
    Remove the server from the client, and add it again.";

/// The method of a client that has no secret.
const PUBLIC: &str = "none";
const ID_PREFIX: &str = "client_";
const MAX_REDIRECTS: usize = 16;
const MAX_NAME_CHARS: usize = 80;

/// The members that matter here. Logos and links are never fetched or shown.
#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Option<Vec<String>>,
    grant_types: Option<Vec<String>>,
    token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new("invalid_client_metadata", message)
}

impl Metadata {
    fn parse(bytes: &[u8]) -> Result<Self, Refusal> {
        let text = mcpgen_config::decode_text(bytes, None).unwrap_or_default();
        // serde's own words would repeat what was fetched, which may be anything that we can reach.
        serde_json::from_str(&text).map_err(|cause| {
            let place = format!("line {}, column {}", cause.line(), cause.column());
            invalid(format!("The client's metadata is not the JSON that OAuth expects ({place})."))
        })
    }

    /// The method that the client prefers if we have it, and otherwise one that it also lists.
    fn method(&self, ours: &[&'static str]) -> Result<&'static str, Refusal> {
        let preferred = self.token_endpoint_auth_method.as_deref().unwrap_or(PUBLIC);
        let others = self.token_endpoint_auth_methods_supported.iter().flatten();
        let mut theirs = [preferred].into_iter().chain(others.map(String::as_str));
        theirs.find_map(|method| ours.iter().find(|it| **it == method)).copied().ok_or_else(|| {
            let ours = ours.join(", ");
            invalid(format!("The client's `token_endpoint_auth_method` must be one of: {ours}."))
        })
    }

    fn client(&self, id: String) -> Result<Client, Refusal> {
        if self.grant_types.as_ref().is_some_and(|all| !all.iter().any(|it| it == GRANT_TYPES[0])) {
            return Err(invalid("The client's `grant_types` must have authorization_code."));
        }
        let addresses = self.redirect_uris.as_deref().unwrap_or_default();
        if !(1..=MAX_REDIRECTS).contains(&addresses.len()) {
            let message = format!("The client must have 1 to {MAX_REDIRECTS} `redirect_uris`.");
            return Err(Refusal::new("invalid_redirect_uri", message));
        }
        if let Some(fault) = addresses.iter().find_map(|it| redirects::parse(it).err()) {
            let message = format!("A redirect address {fault}.");
            return Err(Refusal::new("invalid_redirect_uri", message));
        }
        let name = abridge(self.client_name.as_deref().unwrap_or_default(), MAX_NAME_CHARS);
        let name = if name.is_empty() { "A client without a name" } else { &name }.to_owned();
        Ok(Client { id, name, redirects: addresses.join(" "), secret_hash: None })
    }
}

pub(super) async fn register(
    State(sign_in): Shared,
    party: Party,
    body: Bytes,
) -> Result<(StatusCode, Json<Value>), Refusal> {
    sign_in.limits.take(Action::Register, &party)?;
    let metadata = Metadata::parse(&body)?;
    let method = metadata.method(&AUTHENTICATION_METHODS)?;
    let mut client = metadata.client(random(ID_PREFIX)?)?;
    let mut addresses = client.redirects.split(' ').flat_map(redirects::parse);
    if !addresses.any(|url| sign_in.settings.redirects.allows(&url)) {
        let message = "None of the redirect addresses is in this server's `allowed_redirects`.";
        return Err(Refusal::new("invalid_redirect_uri", message));
    }
    let mut reply = json!({
        "client_id": client.id,
        "client_id_issued_at": SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs(),
        "client_name": client.name,
        "redirect_uris": metadata.redirect_uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if method != PUBLIC {
        let secret = random("mcpgen_cs_")?;
        client.secret_hash = Some(sign_in.hash(&secret));
        (reply["client_secret"], reply["client_secret_expires_at"]) = (secret.into(), 0.into());
    }
    let (server, until) = (sign_in.id.clone(), Time::now() + sign_in.settings.unused_lifetime);
    sign_in.store.write(move |db| clients::register(db, &server, client, until)).await?;
    Ok((StatusCode::CREATED, Json(reply)))
}

/// Whether an id is the address of a document, and not one that we gave out.
pub(super) fn has_document(id: &str) -> bool {
    id.starts_with("https://") || id.starts_with("http://")
}

/// The client that the document at `id` describes.
pub(super) fn from_document(id: &str, document: &[u8]) -> Result<Client, Refusal> {
    let metadata = Metadata::parse(document)?;
    if metadata.client_id.as_deref() != Some(id) {
        return Err(invalid("The client's document must have its own address as `client_id`."));
    }
    // Whatever is in a document is public, so it can hold no secret.
    metadata.method(&[PUBLIC])?;
    metadata.client(id.to_owned())
}

impl SignIn {
    pub(super) async fn client(&self, id: &str, party: &Party) -> Result<Client, Refusal> {
        if has_document(id) {
            return self
                .documents
                .client(id, || self.limits.take(Action::FetchDocument, party))
                .await;
        }
        self.registered(id).await?.ok_or_else(|| Refusal::new("invalid_client", UNKNOWN))
    }

    pub(super) async fn registered(&self, id: &str) -> Result<Option<Client>, Refusal> {
        let (server, id) = (self.id.clone(), id.to_owned());
        Ok(self.store.read(move |db| clients::find(db, &server, &id)).await?)
    }
}
