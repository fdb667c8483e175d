//! A JSON Web Token (RFC 7519), taken apart and not yet trusted.

use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

/// By this much, the issuer's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub(super) struct Jwt<'a> {
    pub algorithm: String,
    pub key_id: Option<String>,
    /// The part that the signature covers.
    pub signed: &'a str,
    pub signature: Vec<u8>,
    claims: Value,
}

impl<'a> Jwt<'a> {
    pub(super) fn parse(token: &'a str) -> Option<Self> {
        let bytes = |part| BASE64_URL_SAFE_NO_PAD.decode::<&str>(part).ok();
        let json = |part| serde_json::from_slice::<Value>(&bytes(part)?).ok();
        let (signed, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        // `crit` lists extensions that a reader must know, and we know none.
        let header = json(header).filter(|header| header["crit"].is_null())?;
        Some(Self {
            algorithm: header["alg"].as_str()?.to_owned(),
            key_id: header["kid"].as_str().map(str::to_owned),
            signed,
            signature: bytes(signature)?,
            claims: json(claims)?,
        })
    }

    /// Checks all but the signature, and gives the time of expiry.
    pub(super) fn check(&self, issuer: &str, audience: &str) -> Result<f64, &'static str> {
        let claims = &self.claims;
        let audiences =
            claims["aud"].as_array().map_or(std::slice::from_ref(&claims["aud"]), |it| it);
        let expires = claims["exp"].as_f64().ok_or("The token has no expiry.")?;
        let starts = claims.get("nbf").map_or(Some(0.0), Value::as_f64);
        if self.signature.is_empty() {
            Err("The token is not signed.")
        } else if claims["iss"] != issuer {
            Err("The token is from another issuer.")
        } else if !audiences.iter().any(|it| it == audience) {
            Err("The token is not for this server: its audience differs.")
        } else if expires <= now() {
            Err("The token has expired.")
        } else if starts.is_none_or(|start| start > now() + CLOCK_SKEW_SECONDS) {
            Err("The token is not valid yet.")
        } else {
            Ok(expires)
        }
    }

    pub(super) fn subject(&self) -> Option<&str> {
        self.claims["sub"].as_str().filter(|subject| !subject.is_empty())
    }

    /// A claim that lists names, as an array or with spaces between. Dots lead into objects.
    pub(super) fn names(&self, claim: &str) -> Vec<String> {
        let nested = || claim.split('.').fold(&self.claims, |object, key| &object[key]);
        match self.claims.get(claim).unwrap_or_else(nested) {
            Value::String(names) => names.split_whitespace().map(str::to_owned).collect(),
            Value::Array(names) => names.iter().filter_map(Value::as_str).map(Into::into).collect(),
            _ => Vec::new(),
        }
    }
}

/// In seconds since 1970.
pub(super) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}
