//! An issuer's public keys (RFC 7517), and the signatures that they vouch for.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};
use serde_json::Value;

use super::jwt::Jwt;

pub(super) struct Key {
    id: Option<String>,
    /// The one algorithm that the issuer allows with it, if it says.
    algorithm: Option<String>,
    material: Material,
}

enum Material {
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
    P256(Vec<u8>),
    P384(Vec<u8>),
    Ed25519(Vec<u8>),
}

impl Key {
    /// Gives nothing for a key that is symmetric, for encryption, or of an unknown kind.
    pub(super) fn parse(jwk: &Value) -> Option<Self> {
        let text = |name: &str| jwk[name].as_str();
        let bytes = |name| BASE64_URL_SAFE_NO_PAD.decode(text(name)?.trim_end_matches('=')).ok();
        let number = |name| Some(bytes(name)?.into_iter().skip_while(|&it| it == 0).collect());
        let point = || Some([vec![4], bytes("x")?, bytes("y")?].concat());
        let material = match (text("kty")?, text("crv")) {
            ("RSA", _) => {
                Material::Rsa(RsaPublicKeyComponents { n: number("n")?, e: number("e")? })
            }
            ("EC", Some("P-256")) => Material::P256(point()?),
            ("EC", Some("P-384")) => Material::P384(point()?),
            ("OKP", Some("Ed25519")) => Material::Ed25519(bytes("x")?),
            _ => return None,
        };
        let verifies = text("use").is_none_or(|purpose| purpose == "sig")
            && jwk["key_ops"].as_array().is_none_or(|uses| uses.iter().any(|it| it == "verify"));
        let [id, algorithm] = ["kid", "alg"].map(|name| text(name).map(str::to_owned));
        verifies.then_some(Self { id, algorithm, material })
    }

    pub(super) fn is_named_by(&self, jwt: &Jwt<'_>) -> bool {
        jwt.key_id.is_some() && jwt.key_id == self.id
    }

    /// The key decides which algorithms are possible, so a token cannot choose `none` or an HMAC.
    pub(super) fn signed(&self, jwt: &Jwt<'_>) -> bool {
        let is_another = jwt.key_id.is_some() && self.id.is_some() && jwt.key_id != self.id;
        if is_another || self.algorithm.as_ref().is_some_and(|only| *only != jwt.algorithm) {
            return false;
        }
        let (message, signature) = (jwt.signed.as_bytes(), jwt.signature.as_slice());
        let on_curve = |algorithm: &'static dyn VerificationAlgorithm, key: &[u8]| {
            UnparsedPublicKey::new(algorithm, key).verify(message, signature).is_ok()
        };
        match (&self.material, jwt.algorithm.as_str()) {
            (Material::P256(key), "ES256") => on_curve(&signature::ECDSA_P256_SHA256_FIXED, key),
            (Material::P384(key), "ES384") => on_curve(&signature::ECDSA_P384_SHA384_FIXED, key),
            (Material::Ed25519(key), "EdDSA" | "Ed25519") => on_curve(&signature::ED25519, key),
            (Material::Rsa(key), algorithm) => {
                rsa(algorithm).is_some_and(|it| key.verify(it, message, signature).is_ok())
            }
            _ => false,
        }
    }
}

fn rsa(algorithm: &str) -> Option<&'static signature::RsaParameters> {
    Some(match algorithm {
        "RS256" => &signature::RSA_PKCS1_2048_8192_SHA256,
        "RS384" => &signature::RSA_PKCS1_2048_8192_SHA384,
        "RS512" => &signature::RSA_PKCS1_2048_8192_SHA512,
        "PS256" => &signature::RSA_PSS_2048_8192_SHA256,
        "PS384" => &signature::RSA_PSS_2048_8192_SHA384,
        "PS512" => &signature::RSA_PSS_2048_8192_SHA512,
        _ => return None,
    })
}
