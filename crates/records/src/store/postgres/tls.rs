//! TLS to PostgreSQL. The server's certificate is verified in every mode.

use std::path::PathBuf;
use std::sync::Arc;

use mcpgen_net::trust::{OwnTrust, is_authority, lacks_name};
use rustls::client::WebPkiServerVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::{TLS12, TLS13};
use rustls::{CertificateError, ClientConfig, Error, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;

use super::parameters::{Parameters, read_text};

/// The folder of a user's usual certificates, within the home folder.
const USUAL_FOLDER: &str = if cfg!(windows) { "" } else { ".postgresql/" };

/// Reads the files anew, so that a certificate that was renewed needs no restart.
pub(super) fn config(parameters: &Parameters) -> Result<ClientConfig, String> {
    let provider = Arc::new(mcpgen_net::crypto_provider());
    let versions = [
        (parameters.get("ssl_min_protocol_version") != Some("TLSv1.3")).then_some(&TLS12),
        (parameters.get("ssl_max_protocol_version") != Some("TLSv1.2")).then_some(&TLS13),
    ];
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&Vec::from_iter(versions.into_iter().flatten()))
        .map_err(|_| parameters.fault("ssl_min_protocol_version", "is above the maximum"))?;
    let builder = match own_trust(parameters, provider)? {
        Some(verifier) => builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)),
        None => (builder.with_platform_verifier()).map_err(|cause| {
            format!("needs `sslrootcert`, since the system's are unusable: {cause}")
        })?,
    };
    let certificate = file(parameters, "sslcert", "postgresql.crt");
    let mut config = match certificate.filter(|_| parameters.get("sslcertmode") != Some("disable"))
    {
        Some(path) => {
            let key = file(parameters, "sslkey", "postgresql.key");
            let key = key.ok_or_else(|| parameters.fault("sslcert", "needs an `sslkey`"))?;
            let key: PrivateKeyDer<'_> =
                pem(parameters, "sslkey", key, "unencrypted key")?.remove(0);
            (builder.with_client_auth_cert(pem(parameters, "sslcert", path, "certificate")?, key))
                .map_err(|cause| {
                parameters.fault("sslcert", &format!("is unusable with its key: {cause}"))
            })?
        }
        None if parameters.get("sslkey").is_some() && parameters.get("sslcertmode").is_none() => {
            return Err(parameters.fault("sslkey", "needs an `sslcert`"));
        }
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = parameters.get("sslsni") != Some("0");
    if parameters.get("sslnegotiation") == Some("direct") {
        config.alpn_protocols.push(b"postgresql".into());
    }
    Ok(config)
}

/// What the operator can do about a certificate that was refused.
pub(super) fn advice(cause: &Error) -> &'static str {
    match cause {
        _ if lacks_name(cause) => {
            "; if it is the right server, name its authority in sslrootcert and add sslverifyname=0"
        }
        Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "; name its authority in sslrootcert"
        }
        _ if is_authority(cause) => "; name the server's certificate in sslrootcert",
        _ => "",
    }
}

fn file(parameters: &Parameters, key: &str, usual: &str) -> Option<PathBuf> {
    parameters.file(key, &format!("{USUAL_FOLDER}{usual}"))
}

/// Gives at least one item.
fn pem<T: PemObject>(
    parameters: &Parameters,
    key: &str,
    path: PathBuf,
    what: &str,
) -> Result<Vec<T>, String> {
    let fault = |why: String| parameters.fault(key, &format!("is {}: {why}", path.display()));
    let items: Result<Vec<_>, _> =
        T::pem_slice_iter(read_text(&path).map_err(fault)?.as_bytes()).collect();
    items.ok().filter(|items| !items.is_empty()).ok_or_else(|| fault(format!("no {what} in PEM")))
}

/// Trusts the certificates of `sslrootcert`, and not the system's.
fn own_trust(
    parameters: &Parameters,
    provider: Arc<CryptoProvider>,
) -> Result<Option<OwnTrust>, String> {
    let verifies_name = parameters.get("sslverifyname") != Some("0");
    if !verifies_name && parameters.get("sslmode") == Some("verify-full") {
        return Err(
            parameters.fault("sslverifyname", "contradicts sslmode=verify-full; use verify-ca")
        );
    }
    let path = file(parameters, "sslrootcert", "root.crt").filter(|it| it.as_os_str() != "system");
    let Some(path) = path else {
        // Anyone can get a public authority's certificate for some name.
        let needs_own = (!verifies_name)
            .then_some("sslverifyname")
            .or(parameters.get("sslcrl").and(Some("sslcrl")));
        return needs_own
            .map_or(Ok(None), |key| Err(parameters.fault(key, "needs a file in `sslrootcert`")));
    };
    let mut trusted = pem(parameters, "sslrootcert", path, "certificate")?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let mut builder = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
    let mut at_fault = "sslrootcert";
    if let Some(path) = file(parameters, "sslcrl", "root.crl") {
        let lists = pem(parameters, "sslcrl", path, "revocation list")?;
        (builder, at_fault) = (builder.with_crls(lists).enforce_revocation_expiration(), "sslcrl");
        // A certificate that is trusted by itself would pass the lists by.
        trusted.clear();
    }
    let verifier = builder
        .build()
        .map_err(|cause| parameters.fault(at_fault, &format!("is unusable: {cause}")))?;
    Ok(Some(OwnTrust { verifier, trusted, verifies_name, otherwise: None }))
}
