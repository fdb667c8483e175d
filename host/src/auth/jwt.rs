//! Checks a JSON Web Token (RFC 7519) against an issuer's public keys (RFC 7517).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde::Deserialize;
use serde_json::Value;

/// By this much, the issuer's clock may be ahead of ours.
const CLOCK_SKEW_SECONDS: u64 = 60;

/// RFC 9864's name for `EdDSA`, which `jsonwebtoken` does not know.
const ED25519: &str = "Ed25519";

/// `EdDSA` also names Ed448, which only the length of its signature in base64 gives away.
const ED448_SIGNATURE_CHARS: usize = 152;

pub(super) const UNSUPPORTED: &str = "The token's algorithm is not supported. Have the issuer sign \
    with RS256, RS384, RS512, PS256, PS384, PS512, ES256, ES384 or Ed25519.";
const MALFORMED: &str = "The token is not known.";
pub(super) const FORGED: &str = "The token is not signed by its issuer.";

/// One of the issuer's public keys.
pub(super) struct Key {
    id: Option<String>,
    /// The one algorithm that the issuer allows with it, if it says.
    algorithm: Option<String>,
    material: DecodingKey,
}

impl Key {
    /// Gives nothing for a key that is symmetric, for encryption, or of an unknown kind.
    ///
    /// Some issuers pad their base64 or start a number with a zero byte, and
    /// `DecodingKey::from_jwk` would not give a usable key for those.
    pub(super) fn parse(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk[name].as_str();
        let unpadded = |name| Some(text(name)?.trim_end_matches('='));
        let number = |name| {
            let bytes = BASE64.decode(unpadded(name)?).ok()?;
            Some(Vec::from_iter(bytes.into_iter().skip_while(|&byte| byte == 0)))
        };
        let material = match (text("kty")?, text("crv")) {
            ("RSA", _) => DecodingKey::from_rsa_raw_components(&number("n")?, &number("e")?),
            ("EC", Some("P-256" | "P-384")) => {
                DecodingKey::from_ec_components(unpadded("x")?, unpadded("y")?).ok()?
            }
            ("OKP", Some("Ed25519")) => DecodingKey::from_ed_components(unpadded("x")?).ok()?,
            _ => return None,
        };
        let verifies = text("use").is_none_or(|purpose| purpose == "sig")
            && jwk["key_ops"].as_array().is_none_or(|uses| uses.iter().any(|it| it == "verify"));
        let [id, algorithm] = ["kid", "alg"].map(|name| text(name).map(str::to_owned));
        verifies.then_some(Self { id, algorithm, material })
    }
}

/// A token that is not yet trusted.
pub(super) struct Jwt<'a> {
    text: &'a str,
    header: Header,
    validation: Validation,
}

#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    /// Extensions that a reader must know. We know none.
    crit: Option<Value>,
}

impl<'a> Jwt<'a> {
    /// Refuses what no key of this issuer could make valid, so that none is fetched for it.
    pub(super) fn parse(text: &'a str, issuer: &str, audience: &str) -> Result<Self, &'static str> {
        let claims: Value =
            jsonwebtoken::dangerous::insecure_decode_claims(text).or(Err(MALFORMED))?;
        let header = text.split('.').next().and_then(|part| BASE64.decode(part).ok());
        let header = header.and_then(|json| serde_json::from_slice::<Header>(&json).ok());
        let header = header.filter(|header| header.crit.is_none()).ok_or(MALFORMED)?;
        if text.ends_with('.') {
            return Err("The token is not signed.");
        } else if claims["iss"] != issuer {
            return Err("The token is from another issuer.");
        }
        let signature = text.rsplit('.').next().unwrap_or_default();
        let mut validation = Validation::new(algorithm(&header.alg, signature).ok_or(UNSUPPORTED)?);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "aud"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        // The leeway is for `nbf` alone. This takes it from `exp` again, with the second of expiry.
        validation.reject_tokens_expiring_in_less_than = CLOCK_SKEW_SECONDS + 1;
        Ok(Self { text, header, validation })
    }

    pub(super) fn names(&self, key: &Key) -> bool {
        self.header.kid.is_some() && self.header.kid == key.id
    }

    /// The token's claims, or why they are not valid. Gives nothing if this key did not sign it.
    pub(super) fn verify(&self, key: &Key) -> Option<Result<Value, &'static str>> {
        let Header { alg, kid, .. } = &self.header;
        let is_another = kid.is_some() && key.id.is_some() && *kid != key.id;
        // The key decides which algorithms are possible, so a token cannot have it read as another kind.
        let fits = self.validation.algorithms.iter().all(|it| it.family() == key.material.family());
        if is_another || !fits || key.algorithm.as_ref().is_some_and(|only| only != alg) {
            return None;
        }
        let decoded = if alg == ED25519 {
            let (text, material) = as_eddsa(self.text, &key.material)?;
            jsonwebtoken::decode(text, &material, &self.validation)
        } else {
            jsonwebtoken::decode(self.text, &key.material, &self.validation)
        };
        Some(Err(match decoded.map_err(|cause| cause.into_kind()) {
            Ok(token) => return Some(Ok(token.claims)),
            Err(ErrorKind::InvalidSignature) => return None,
            Err(ErrorKind::MissingRequiredClaim(name)) if name == "exp" => {
                "The token has no expiry."
            }
            Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidAudience) => {
                "The token is not for this server: its audience differs."
            }
            Err(ErrorKind::ExpiredSignature) => "The token has expired.",
            Err(ErrorKind::ImmatureSignature | ErrorKind::InvalidClaimFormat(_)) => {
                "The token is not valid yet."
            }
            Err(_) => MALFORMED,
        }))
    }
}

/// The algorithm of this name, if we can check its signatures.
fn algorithm(name: &str, signature: &str) -> Option<Algorithm> {
    match name {
        "RS256" | "RS384" | "RS512" | "PS256" | "PS384" | "PS512" | "ES256" | "ES384" => {
            name.parse().ok()
        }
        "EdDSA" | ED25519 if signature.len() != ED448_SIGNATURE_CHARS => Some(Algorithm::EdDSA),
        _ => None,
    }
}

/// If `key` signed an [`ED25519`] token, the same claims in an `EdDSA` token, and the key of that.
///
/// The library checks claims only together with a signature whose algorithm it knows. The new token
/// goes nowhere else, so its key need not be secret.
fn as_eddsa(token: &str, key: &DecodingKey) -> Option<(String, DecodingKey)> {
    let (signed, signature) = token.rsplit_once('.')?;
    let is_signed =
        jsonwebtoken::crypto::verify(signature, signed.as_bytes(), key, Algorithm::EdDSA);
    let (_, claims) = signed.split_once('.').filter(|_| is_signed == Ok(true))?;
    let own_key = Ed25519KeyPair::from_seed_unchecked(&[0; 32]).ok()?;
    let signed = format!("{}.{claims}", BASE64.encode(r#"{"alg":"EdDSA"}"#));
    let signature = BASE64.encode(own_key.sign(signed.as_bytes()));
    Some((format!("{signed}.{signature}"), DecodingKey::from_ed_der(own_key.public_key().as_ref())))
}
