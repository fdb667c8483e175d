//! Trusting the certificates in a file that the operator names.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};

/// Trusts the certificates of a file, as authorities and as a server's own.
#[derive(Debug)]
pub struct OwnTrust {
    /// Verifies with the file's certificates as its roots.
    pub verifier: Arc<WebPkiServerVerifier>,
    /// Those that a server may also present as its own.
    pub trusted: Vec<CertificateDer<'static>>,
    /// Whether a certificate must have the host's name.
    pub verifies_name: bool,
    /// Judges a certificate that the file does not vouch for.
    pub otherwise: Option<Arc<dyn ServerCertVerifier>>,
}

impl ServerCertVerifier for OwnTrust {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |by: &dyn ServerCertVerifier| {
            by.verify_server_cert(presented, intermediates, name, ocsp, now).map(drop)
        };
        let lacks_issuer = |cause: &Error| *cause == CertificateError::UnknownIssuer.into();
        // The dates are checked first, and the name last.
        let outcome = match (verify(&*self.verifier), &self.otherwise) {
            // `openssl req -x509` marks a server's self-signed certificate as an authority.
            (Err(cause), _)
                if self.trusted.contains(presented)
                    && (is_authority(&cause) || lacks_issuer(&cause)) =>
            {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)
            }
            (Err(cause), Some(otherwise)) => verify(&**otherwise)
                .map_err(|other| if lacks_issuer(&cause) { other } else { cause }),
            (outcome, _) => outcome,
        };
        match outcome {
            Err(cause) if self.verifies_name || !lacks_name(&cause) => Err(cause),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.verifier.supported_verify_schemes()
    }
}

/// Whether a certificate was refused for being another host's.
pub fn lacks_name(cause: &Error) -> bool {
    use CertificateError::{NotValidForName, NotValidForNameContext};
    matches!(cause, Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }))
}

/// Whether a server's certificate was refused for being marked as an authority's.
pub fn is_authority(cause: &Error) -> bool {
    let Error::InvalidCertificate(CertificateError::Other(other)) = cause else { return false };
    other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
}
