use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig};

use super::*;

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "Test authority");
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    fn issue(&self, name: &str) -> (rcgen::Certificate, KeyPair) {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &self.0).unwrap(), key)
    }

    /// A server under this name that demands a client certificate.
    async fn serve(&self, name: &str) -> Server {
        let provider = Arc::new(mcpgen_net::crypto_provider());
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let (certificate, key) = self.issue(name);
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier.build().unwrap())
            .with_single_cert(
                vec![certificate.der().clone()],
                key.serialize_der().try_into().unwrap(),
            );
        Server::listen(Arc::new(|_, _| ok()), Some(Arc::new(config.unwrap()).into())).await
    }
}

#[tokio::test]
async fn a_private_authority_and_a_client_certificate_are_both_needed() {
    let authority = Authority::new();
    let (server, misnamed) =
        (authority.serve("127.0.0.1").await, authority.serve("other.example").await);
    let (certificate, key) = authority.issue("client.example");
    let stranger = Authority::new().issue("client.example");
    let saved_on_windows = |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let ca = saved_on_windows(authority.0.pem());
    let identity = saved_on_windows(certificate.pem() + &key.serialize_pem());
    let both = options().ca_pem(ca.as_str()).identity_pem(identity.as_str());

    Caller::new(&server, both.clone()).send("GET").await.unwrap();
    for (server, options) in [
        (&server, options().ca_pem(ca)),
        (&server, options().identity_pem(identity)),
        (&server, both.clone().identity_pem(stranger.0.pem() + &stranger.1.serialize_pem())),
        (&misnamed, both),
    ] {
        let caller = Caller::new(server, options);
        let error = caller.send("GET").await.unwrap_err();
        assert!(error.message().starts_with("TLS") && !error.is_retryable(), "{error}");
        assert_eq!(caller.timing.retries(), 0);
    }
    assert_eq!((server.seen().len(), misnamed.seen().len()), (1, 0));
}

async fn serve_with(certificate: &rcgen::Certificate, key: &KeyPair) -> Server {
    let config = ServerConfig::builder_with_provider(mcpgen_net::crypto_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
    Server::listen(Arc::new(|_, _| ok()), Some(Arc::new(config.unwrap()).into())).await
}

#[tokio::test]
async fn a_servers_own_certificate_is_trusted_for_its_name_and_its_time() {
    let self_signed = |name: &str, last_year| {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        let key = KeyPair::generate().unwrap();
        (params.self_signed(&key).unwrap(), key)
    };
    let stranger = self_signed("127.0.0.1", 3000).0.pem();
    for ((certificate, key), is_valid) in [
        (self_signed("127.0.0.1", 3000), true),
        (Authority::new().issue("127.0.0.1"), true),
        (self_signed("other.example", 3000), false),
        (self_signed("127.0.0.1", 2001), false),
    ] {
        let server = serve_with(&certificate, &key).await;
        let trusting =
            async |pem: &str| Caller::new(&server, options().ca_pem(pem)).send("GET").await;
        assert_eq!(trusting(&certificate.pem()).await.is_ok(), is_valid);
        assert!(trusting(&stranger).await.unwrap_err().message().starts_with("TLS"));
    }
}
