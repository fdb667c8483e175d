//! JSON Web Tokens, checked against the keys that a mock issuer publishes.

use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair};

use super::support::*;

pub(super) const AUDIENCE: &str = "urn:example:desk";

type Sign = dyn Fn(&[u8]) -> Vec<u8>;

/// A signing key, whose id is the name of its algorithm.
pub(super) struct Key {
    pub jwk: Value,
    sign: Box<Sign>,
}

impl Key {
    pub(super) fn es256() -> Self {
        Self::ecdsa("ES256", "P-256", &signature::ECDSA_P256_SHA256_FIXED_SIGNING)
    }

    fn es384() -> Self {
        Self::ecdsa("ES384", "P-384", &signature::ECDSA_P384_SHA384_FIXED_SIGNING)
    }

    fn ecdsa(name: &str, curve: &str, algorithm: &'static EcdsaSigningAlgorithm) -> Self {
        let random = SystemRandom::new();
        let secret = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(algorithm, secret.as_ref(), &random).unwrap();
        // The first byte only says that both coordinates follow.
        let point = &pair.public_key().as_ref()[1..];
        let (x, y) = point.split_at(point.len() / 2);
        let (x, y) = (BASE64.encode(x), BASE64.encode(y));
        let jwk = json!({"kid": name, "kty": "EC", "crv": curve, "x": x, "y": y});
        Self { jwk, sign: Box::new(move |it| pair.sign(&random, it).unwrap().as_ref().into()) }
    }

    fn ed25519() -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
        let x = BASE64.encode(pair.public_key());
        let jwk = json!({"kid": "EdDSA", "kty": "OKP", "crv": "Ed25519", "x": x});
        Self { jwk, sign: Box::new(move |it| pair.sign(it).as_ref().into()) }
    }

    pub(super) fn token(&self, claims: &Value) -> String {
        jwt(json!({"alg": self.jwk["kid"], "kid": self.jwk["kid"]}), claims, &self.sign)
    }
}

fn jwt(header: Value, claims: &Value, sign: &Sign) -> String {
    let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64.encode(sign(signed.as_bytes())))
}

pub(super) struct Issuer {
    pub site: Backend,
    keys: Arc<Mutex<Value>>,
}

impl Issuer {
    pub(super) fn publishing(keys: Value) -> Self {
        let keys = Arc::new(Mutex::new(keys));
        let published = keys.clone();
        let site = Backend::start(move |request| {
            let url = format!("http://{}", request.headers["host"]);
            Reply::json(match request.target.as_str() {
                "/keys" => json!({"keys": *published.lock().unwrap()}),
                _ => json!({"issuer": url, "jwks_uri": format!("{url}/keys")}),
            })
        });
        Self { site, keys }
    }

    /// `settings` are more keys of `[auth.oauth]`.
    fn desk(&self, settings: &str) -> Desk {
        let url = &self.site.url;
        Desk::new(&format!("[auth.oauth]\nissuer = '{url}'\naudience = '{AUDIENCE}'\n{settings}"))
    }

    /// Valid claims with some changes, in which null takes a claim out.
    pub(super) fn claims(&self, changes: Value) -> Value {
        let (iss, exp) = (&self.site.url, now() + 3600);
        let valid = json!({"iss": iss, "aud": AUDIENCE, "sub": "u1", "scope": "read", "exp": exp});
        let mut claims = valid.as_object().unwrap().clone();
        claims.extend(changes.as_object().unwrap().clone());
        claims.into_iter().filter(|(_, value)| !value.is_null()).collect()
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

/// The token with the first character of its signature changed.
fn tampered(token: &str) -> String {
    let (signed, signature) = token.rsplit_once('.').unwrap();
    format!("{signed}.{}{}", if signature.starts_with('A') { 'B' } else { 'A' }, &signature[1..])
}

#[track_caller]
fn assert_invalid(server: &Server, token: &str, why: &str) {
    let refusal = server.bearer(token).request("tools/call", &read());
    assert_eq!(refusal.status, 401, "{why}: {refusal:?}");
    assert_has(&refusal.headers["www-authenticate"], &[r#"error="invalid_token""#, why]);
}

#[test]
fn a_reload_keeps_the_issuers_keys_and_gives_a_known_token_its_new_roles() {
    let key = Key::es256();
    let issuer = Issuer::publishing(json!([key.jwk]));
    let desk = issuer.desk("roles = ['write']");
    let (server, token) = (desk.serve(), key.token(&issuer.claims(json!({}))));
    assert_eq!(server.bearer(&token).data(&write("Jam")), done());

    drop(issuer);
    let file = desk.deployment.0.path().join("mcpgen.toml");
    let settings = std::fs::read_to_string(&file).unwrap();
    std::fs::write(file, settings.replace("roles = ['write']", "")).unwrap();
    server.reload();
    assert_eq!(server.bearer(&token).data(&read()), done());
    assert_eq!(server.bearer(&token).request("tools/call", &write("Jam")).status, 403);
}

#[test]
fn a_signature_is_checked_on_each_curve() {
    let keys = [Key::es256(), Key::es384(), Key::ed25519()];
    let issuer = Issuer::publishing(keys.iter().map(|key| key.jwk.clone()).collect());
    let desk = issuer.desk("");
    let server = desk.serve();
    for key in keys {
        let token = key.token(&issuer.claims(json!({"aud": ["another", AUDIENCE]})));
        assert_eq!(server.bearer(&token).data(&read()), done());
        assert_invalid(&server, &tampered(&token), "not signed by its issuer");
        assert_lacks(&format!("{:?}", desk.backend.take()), &[&token]);
    }
}

/// ring makes no RSA keys, so the fixture has a public key and tokens that OpenSSL signed with it.
#[test]
fn a_signature_is_checked_for_each_rsa_algorithm() {
    let fixture: Value = serde_json::from_str(include_str!("rsa.json")).unwrap();
    let issuer = Issuer::publishing(json!([fixture["key"]]));
    let desk = Desk::new(&format!(
        "[auth.oauth]\nissuer = 'urn:example:issuer'\naudience = '{AUDIENCE}'\njwks_url = '{}/keys'",
        issuer.site.url
    ));
    let server = desk.serve();
    for algorithm in ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"] {
        let token = fixture["tokens"][algorithm].as_str().unwrap();
        assert_eq!(server.bearer(token).data(&read()), done(), "{algorithm}");
        assert_invalid(&server, &tampered(token), "not signed by its issuer");
    }
}

#[test]
fn only_a_live_token_that_the_issuer_signed_for_this_server_is_taken() {
    let key = Key::es256();
    let issuer = Issuer::publishing(json!([key.jwk]));
    let desk = issuer.desk("");
    let server = desk.serve();
    for (change, why) in [
        (json!({"iss": "urn:example:another"}), "another issuer"),
        (json!({"iss": null}), "another issuer"),
        (json!({"aud": "urn:example:another"}), "audience"),
        (json!({"aud": null}), "audience"),
        (json!({"exp": now() - 2}), "expired"),
        (json!({"exp": null}), "no expiry"),
        (json!({"nbf": now() + 1800}), "not valid yet"),
        (json!({"sub": null}), "no subject"),
    ] {
        assert_invalid(&server, &key.token(&issuer.claims(change)), why);
    }

    let claims = issuer.claims(json!({}));
    let public = hmac::Key::new(hmac::HMAC_SHA256, key.jwk.to_string().as_bytes());
    let with_public_key = move |signed: &[u8]| hmac::sign(&public, signed).as_ref().to_vec();
    for (token, why) in [
        (Key::es256().token(&claims), "not signed"),
        (jwt(json!({"alg": "none"}), &claims, &|_| Vec::new()), "not signed"),
        (jwt(json!({"alg": "HS256", "kid": "ES256"}), &claims, &with_public_key), "algorithm"),
    ] {
        assert_invalid(&server, &token, why);
    }
    assert_eq!(desk.backend.take(), []);
    assert_eq!(server.bearer(&key.token(&claims)).data(&read()), done());
}

#[test]
fn a_client_learns_where_to_get_a_token_and_which_scope_it_lacks() {
    let key = Key::es256();
    let issuer = Issuer::publishing(json!([key.jwk]));
    let desk = issuer.desk("");
    let server = desk.serve();
    let (origin, path) =
        (format!("http://{}", server.address), "/.well-known/oauth-protected-resource/mcp");
    let challenge = &server.anonymous().list().headers["www-authenticate"];
    assert_has(challenge, &[r#"scope="read""#, &format!(r#"resource_metadata="{origin}{path}""#)]);
    assert_includes(
        &server.anonymous().get(path).json(),
        json!({
            "resource": format!("{origin}/mcp"),
            "authorization_servers": [issuer.site.url],
            "scopes_supported": ["read", "write"],
        }),
    );

    let holder = |scope| server.bearer(&key.token(&issuer.claims(json!({"scope": scope}))));
    assert_eq!(holder("read").names(), ["get_export", "list_tickets"]);
    for (held, wanted) in [("profile", r#"scope="read""#), ("read", r#"scope="read write""#)] {
        let refusal = holder(held).request("tools/call", &write("Jam"));
        assert_eq!(refusal.status, 403);
        assert_has(&refusal.headers["www-authenticate"], &["insufficient_scope", wanted]);
    }
    assert_eq!(desk.backend.take(), []);
    assert_eq!(holder("read write").data(&write("Jam")), done());
}

#[test]
fn roles_come_from_the_named_claim_and_a_subject_has_its_own_backend_credential() {
    let key = Key::es256();
    let issuer = Issuer::publishing(json!([key.jwk]));
    let desk = issuer.desk("roles_claim = 'realm.roles'\nbackend_tokens.u1 = 'the-key-of-u1'");
    let server = desk.serve();
    let holder = |changes| server.bearer(&key.token(&issuer.claims(changes)));
    assert_eq!(holder(json!({"scope": "write"})).list().status, 403);
    assert_eq!(holder(json!({"realm": {"roles": ["write"]}})).data(&write("Jam")), done());
    assert_eq!(desk.backend.take()[0].headers["authorization"], "Bearer the-key-of-u1");
    assert_includes(&desk.journal(&["--type", "tool.called"]), json!([{"caller": "oauth:u1"}]));
}

#[test]
fn a_new_key_is_fetched_and_a_withdrawn_one_stops_working() {
    let (old, new) = (Key::es256(), Key::ed25519());
    let issuer = Issuer::publishing(json!([old.jwk]));
    let desk = issuer.desk("");
    let server = desk.serve();
    let [old_holder, new_holder] =
        [&old, &new].map(|key| server.bearer(&key.token(&issuer.claims(json!({})))));
    assert_eq!(old_holder.list().status, 200);
    *issuer.keys.lock().unwrap() = json!([new.jwk]);
    assert_eq!((new_holder.list().status, old_holder.list().status), (200, 401));
}
