//! Trading a code or a refresh token for new tokens, and revoking them (RFC 7009).

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use mcpgen_records::sign_in::grants::{self, By, Grant};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::limits::{Action, Party};
use super::parameters::{Parameters, words};
use super::refusal::Refusal;
use super::rotation::{Spent, family_of};
use super::{Shared, SignIn, clients};

pub(super) async fn issue(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let issued = async {
        let form = Parameters::parse(&body)?;
        let client = Claimant::new(&headers, &form)?;
        form.check_resource(&sign_in.settings)?;
        match form.required("grant_type")? {
            "authorization_code" => sign_in.redeem(&form, &client).await,
            "refresh_token" => sign_in.refresh(&form, &client).await,
            _ => {
                let message = "The grant types are authorization_code and refresh_token.";
                Err(Refusal::new("unsupported_grant_type", message))
            }
        }
    };
    issued.await.map(Json).map_err(|refusal| sign_in.counted(refusal, &party))
}

/// Either token ends its whole grant. One that is not known is no error.
pub(super) async fn revoke(
    State(sign_in): Shared,
    party: Party,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let revoked = async {
        let form = Parameters::parse(&body)?;
        let (client, token) = (Claimant::new(&headers, &form)?, form.required("token")?);
        let (by, secret) = family_of(token).map_or((By::AccessToken, token), |it| (By::Family, it));
        if let Some(grant) = sign_in.grant(by, secret, &client).await? {
            sign_in.store.write(move |db| grants::end(db, &grant)).await?;
        }
        Ok(Json(json!({})))
    };
    revoked.await.map_err(|refusal| sign_in.counted(refusal, &party))
}

/// Who a request says that it is from.
struct Claimant {
    id: String,
    secret: Option<String>,
}

impl Claimant {
    /// A secret is taken either way, whichever the client registered. An assertion proves nothing
    /// here, and its client is served as a public one.
    fn new(headers: &HeaderMap, form: &Parameters) -> Result<Self, Refusal> {
        let basic = headers.get(AUTHORIZATION).and_then(|header| {
            let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
            let encoded = scheme.eq_ignore_ascii_case("basic").then_some(encoded.trim())?;
            let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
            let (id, secret) = pair.rsplit_once(':')?;
            Parameters::parse(format!("client_id={id}&client_secret={secret}")).ok()
        });
        let sent = basic.as_ref().unwrap_or(form);
        let (id, secret) = (sent.required("client_id")?, sent.get("client_secret"));
        Ok(Self { id: id.to_owned(), secret: secret.map(str::to_owned) })
    }
}

impl SignIn {
    /// Only failures count, and only they are refused: nothing here can be guessed, and a client
    /// with a good token must not suffer for others at its address.
    fn counted(&self, refusal: Refusal, party: &Party) -> Refusal {
        let counted = refusal.status.is_client_error();
        let limit = counted.then(|| self.limits.take(Action::WrongToken, party));
        limit.and_then(Result::err).unwrap_or(refusal)
    }

    /// The grant that a secret belongs to, if it is this client's.
    async fn grant(
        &self,
        by: By,
        secret: &str,
        client: &Claimant,
    ) -> Result<Option<Grant>, Refusal> {
        let hash = self.hash(secret);
        let Some(grant) = self.store.read(move |db| grants::find(db, by, &hash)).await? else {
            // This is how a client learns that it must register again.
            if !clients::has_document(&client.id) {
                self.registered(&client.id)
                    .await?
                    .ok_or_else(|| Refusal::unauthenticated(clients::UNKNOWN))?;
            }
            return Ok(None);
        };
        if grant.client_id != client.id {
            return Err(Refusal::grant("It was issued to another client."));
        }
        let sent = client.secret.as_deref().map(|secret| self.hash(secret));
        if grant.client_secret_hash.is_some() && sent != grant.client_secret_hash {
            return Err(Refusal::unauthenticated("The client's secret is missing or wrong."));
        }
        Ok(Some(grant))
    }

    /// A wrong request spends nothing, or whoever merely saw a code could end its grant.
    async fn redeem(&self, form: &Parameters, client: &Claimant) -> Result<Value, Refusal> {
        let (code, verifier) = (form.required("code")?, form.required("code_verifier")?);
        let grant = self.grant(By::Code, code, client).await?;
        let grant =
            grant.ok_or_else(|| Refusal::grant("The code has expired, or is not known."))?;
        let challenge = BASE64_URL_SAFE_NO_PAD.encode(digest(&SHA256, verifier.as_bytes()));
        if challenge != grant.challenge || !(43..=128).contains(&verifier.len()) {
            return Err(Refusal::grant(
                "The `code_verifier` must have 43 to 128 characters, and fit the challenge.",
            ));
        }
        if form.get("redirect_uri").is_some_and(|redirect| redirect != grant.redirect) {
            return Err(Refusal::grant("The code was sent to another `redirect_uri`."));
        }
        let scopes = grant.scopes.clone();
        self.rotate(grant, Spent::code(code)?, scopes).await
    }

    async fn refresh(&self, form: &Parameters, client: &Claimant) -> Result<Value, Refusal> {
        let token = form.required("refresh_token")?;
        let (spent, family) = (Spent::refresh_token(token), family_of(token).unwrap_or_default());
        let grant = self.grant(By::Family, family, client).await?;
        let grant = grant.ok_or_else(|| Refusal::grant("The grant has ended. Sign in again."))?;
        let asked = form.scopes(&self.roles);
        if let (Some(asked), Some(granted)) = (&asked, &grant.scopes)
            && self.roles.narrowed(words(granted), Some(words(asked))) != words(asked)
        {
            let message = format!("The grant has only these scopes: {granted}.");
            return Err(Refusal::new("invalid_scope", message));
        }
        let scopes = asked.or(grant.scopes.clone());
        self.rotate(grant, spent, scopes).await
    }
}
