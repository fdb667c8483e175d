//! Lets `jsonwebtoken` verify signatures with ring, which TLS needs anyway.
//!
//! Its own providers are features that add a C library or dozens of crates to every build. And it
//! panics if both are on, so choosing one would break a program that has chosen the other.

use jsonwebtoken::crypto::{CryptoProvider, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::signature::{Error, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind};
use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| {
        let advice = "to sign, install a CryptoProvider before the mcpgen server starts";
        Err(ErrorKind::Provider(advice.into()).into())
    },
    verifier_factory: |algorithm, key| Ok(Box::new(RingVerifier(*algorithm, key.clone()))),
    key_utils: KeyUtils::new_unimplemented(),
};

/// A process has one provider. If the program has installed one, or has its feature on, that stays.
pub(super) fn install() {
    if CryptoProvider::try_get_default().is_none() {
        let _ = RING.install_default();
    }
}

struct RingVerifier(Algorithm, DecodingKey);

impl JwtVerifier for RingVerifier {
    fn algorithm(&self) -> Algorithm {
        self.0
    }
}

impl Verifier<Vec<u8>> for RingVerifier {
    fn verify(&self, message: &[u8], signed: &Vec<u8>) -> Result<(), Error> {
        let rsa = |parameters| match self.1.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                RsaPublicKeyComponents { n, e }.verify(parameters, message, signed).ok()
            }
            DecodingKeyKind::SecretOrDer(_) => None,
        };
        let on_curve = |curve: &'static dyn VerificationAlgorithm| {
            UnparsedPublicKey::new(curve, self.1.try_get_as_bytes().ok()?)
                .verify(message, signed)
                .ok()
        };
        let verified = match self.0 {
            Algorithm::RS256 => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
            Algorithm::RS384 => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
            Algorithm::RS512 => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
            Algorithm::PS256 => rsa(&signature::RSA_PSS_2048_8192_SHA256),
            Algorithm::PS384 => rsa(&signature::RSA_PSS_2048_8192_SHA384),
            Algorithm::PS512 => rsa(&signature::RSA_PSS_2048_8192_SHA512),
            Algorithm::ES256 => on_curve(&signature::ECDSA_P256_SHA256_FIXED),
            Algorithm::ES384 => on_curve(&signature::ECDSA_P384_SHA384_FIXED),
            Algorithm::EdDSA => on_curve(&signature::ED25519),
            _ => None,
        };
        verified.ok_or_else(Error::new)
    }
}
