//! Tokens, checked against an issuer on loopback.

use std::path::Path;

use axum::http::Request;
use axum::routing::get;
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::hmac;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use super::jwt::{FORGED, UNSUPPORTED};
use super::*;

const OTHER_AUDIENCE: &str = "The token is not for this server: its audience differs.";

/// Public keys, and a token for each algorithm, made with OpenSSL. Each is alice's until 2100.
fn samples() -> Value {
    serde_json::from_str(include_str!("../../tests/tokens.json")).unwrap()
}

fn auth(settings: &str) -> Auth {
    let config = Config::parse(settings.to_owned(), Path::new("mcpgen.toml")).unwrap();
    Auth::new(&config, &Server::builder("shop").build().unwrap(), None).unwrap()
}

/// Trusts an issuer that publishes these keys. `more` is added to `[auth.oauth]`.
async fn trusting(keys: Value, more: &str) -> Auth {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let issuer = Router::new().route("/keys", get(Json(json!({"keys": keys}))));
    tokio::spawn(async { axum::serve(listener, issuer).await });
    auth(&format!(
        "[auth.oauth]\nissuer = 'https://issuer.example'\naudience = 'shop'\n\
         jwks_url = 'http://{address}/keys'\n{more}"
    ))
}

async fn identify(auth: &Auth, headers: &[(&str, &str)]) -> Result<Caller, Denial> {
    let request =
        headers.iter().fold(Request::builder(), |it, (name, value)| it.header(*name, *value));
    auth.identify(&request.body(()).unwrap().into_parts().0).await
}

/// The caller's id and roles, or why there is no caller.
async fn verdict(auth: &Auth, token: &str) -> String {
    match identify(auth, &[("authorization", &format!("Bearer {token}"))]).await {
        Ok(caller) => format!("{} {}", caller.id(), caller.roles().join(" ")),
        Err(Denial::BadToken(reason)) => reason.to_owned(),
        Err(denial) => format!("{denial:?}"),
    }
}

fn own_key() -> Ed25519KeyPair {
    Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap()
}

fn own_jwk() -> Value {
    json!({"kty": "OKP", "crv": "Ed25519", "kid": "own", "x": BASE64.encode(own_key().public_key())})
}

/// A header and valid claims, with some changed or, by null, left out.
fn unsigned(header: Value, changes: Value) -> String {
    let mut claims = json!({
        "iss": "https://issuer.example", "aud": "shop", "sub": "alice", "scope": "read",
        "exp": jsonwebtoken::get_current_timestamp() + 600,
    });
    let members = claims.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    format!("{}.{}", BASE64.encode(header.to_string()), BASE64.encode(claims.to_string()))
}

fn signed(header: Value, changes: Value) -> String {
    let text = unsigned(header, changes);
    format!("{text}.{}", BASE64.encode(own_key().sign(text.as_bytes())))
}

#[tokio::test]
async fn each_algorithm_takes_its_signature_and_no_other() {
    let samples = samples();
    let auth = trusting(samples["keys"].clone(), "").await;
    let tokens = samples["tokens"].as_object().unwrap();
    assert_eq!(tokens.len(), 10);
    for (algorithm, token) in tokens {
        let token = token.as_str().unwrap();
        assert_eq!(verdict(&auth, token).await, "oauth:alice read", "{algorithm}");

        let [header, claims, signature] = Vec::from_iter(token.split('.'))[..] else { panic!() };
        let mut wrong = BASE64.decode(signature).unwrap();
        wrong[20] ^= 1;
        let wrong = format!("{header}.{claims}.{}", BASE64.encode(wrong));
        assert_eq!(verdict(&auth, &wrong).await, FORGED, "{algorithm}");

        let widened = unsigned(json!({}), json!({"scope": "write"}));
        let widened = format!("{header}.{}.{signature}", widened.split_once('.').unwrap().1);
        assert_eq!(verdict(&auth, &widened).await, FORGED, "{algorithm}");
    }
}

#[tokio::test]
async fn claims_are_checked_under_both_names_of_an_algorithm() {
    let auth = trusting(json!([own_jwk()]), "").await;
    let now = jsonwebtoken::get_current_timestamp();
    for (changes, expected) in [
        (json!({"aud": ["other", "shop"], "exp": now as f64 + 50.5}), "oauth:alice read"),
        (json!({"iss": "https://issuer.example/"}), "The token is from another issuer."),
        (json!({"iss": ["https://issuer.example"]}), "The token is from another issuer."),
        (json!({"iss": null}), "The token is from another issuer."),
        (json!({"aud": "other"}), OTHER_AUDIENCE),
        (json!({"aud": []}), OTHER_AUDIENCE),
        (json!({"aud": null}), OTHER_AUDIENCE),
        (json!({"exp": now}), "The token has expired."),
        (json!({"exp": "never"}), "The token has no expiry."),
        (json!({"exp": null}), "The token has no expiry."),
        (json!({"nbf": now + 50}), "oauth:alice read"),
        (json!({"nbf": now + 500}), "The token is not valid yet."),
        (json!({"nbf": "0"}), "The token is not valid yet."),
        (json!({"sub": ""}), "The token has no subject."),
        (json!({"sub": null}), "The token has no subject."),
    ] {
        for algorithm in ["EdDSA", "Ed25519"] {
            let token = signed(json!({"alg": algorithm}), changes.clone());
            assert_eq!(verdict(&auth, &token).await, expected, "{algorithm} {changes}");
        }
    }
}

#[tokio::test]
async fn a_token_cannot_choose_how_it_is_checked() {
    let auth = trusting(json!([own_jwk()]), "").await;
    let none = unsigned(json!({"alg": "none"}), json!({}));
    assert_eq!(verdict(&auth, &format!("{none}.")).await, "The token is not signed.");
    assert_eq!(verdict(&auth, &format!("{none}.AAAA")).await, UNSUPPORTED);

    let text = unsigned(json!({"alg": "HS256", "kid": "own"}), json!({}));
    let public_key = hmac::Key::new(hmac::HMAC_SHA256, own_key().public_key().as_ref());
    let mac = BASE64.encode(hmac::sign(&public_key, text.as_bytes()));
    assert_eq!(verdict(&auth, &format!("{text}.{mac}")).await, UNSUPPORTED);

    for algorithm in ["ES256", "RS256"] {
        let token = signed(json!({"alg": algorithm, "kid": "own"}), json!({}));
        assert_eq!(verdict(&auth, &token).await, FORGED);
    }
    let extended = signed(json!({"alg": "EdDSA", "crit": ["b64"], "b64": true}), json!({}));
    for token in [&extended, "a.b.c", "..", "opaque"] {
        assert_eq!(verdict(&auth, token).await, "The token is not known.", "{token}");
    }
}

#[tokio::test]
async fn an_algorithm_that_we_lack_is_named_as_the_cause() {
    let auth = trusting(json!([own_jwk()]), "").await;
    for (algorithm, bytes) in
        [("ES512", 132), ("ES256K", 64), ("Ed448", 114), ("EdDSA", 114), ("ML-DSA-44", 2420)]
    {
        let text = unsigned(json!({"alg": algorithm}), json!({}));
        let token = format!("{text}.{}", BASE64.encode(vec![1; bytes]));
        assert_eq!(verdict(&auth, &token).await, UNSUPPORTED, "{algorithm}");
    }
}

#[tokio::test]
async fn a_key_is_used_only_as_its_issuer_says() {
    let token = signed(json!({"alg": "EdDSA", "kid": "own"}), json!({}));
    for (name, value) in [
        ("alg", json!("ES256")),
        ("use", json!("enc")),
        ("key_ops", json!(["encrypt"])),
        ("kid", json!("another")),
    ] {
        let mut key = own_jwk();
        key[name] = value;
        assert_eq!(verdict(&trusting(json!([key]), "").await, &token).await, FORGED, "{name}");
    }
}

#[tokio::test]
async fn a_key_may_be_padded_and_start_with_a_zero() {
    let samples = samples();
    let mut key = samples["keys"][0].clone();
    let modulus = [vec![0], BASE64.decode(key["n"].as_str().unwrap()).unwrap()].concat();
    key["n"] = base64::prelude::BASE64_URL_SAFE.encode(modulus).into();
    let token = samples["tokens"]["RS256"].as_str().unwrap();
    assert_eq!(verdict(&trusting(json!([key]), "").await, token).await, "oauth:alice read");
}

#[tokio::test]
async fn roles_come_from_scopes_or_from_the_named_claim() {
    let token = |changes| signed(json!({"alg": "EdDSA"}), changes);
    let by_scope = trusting(json!([own_jwk()]), "").await;
    assert_eq!(
        verdict(&by_scope, &token(json!({"scp": ["write"]}))).await,
        "oauth:alice read write"
    );
    assert_eq!(verdict(&by_scope, &token(json!({"scope": "email"}))).await, "NoRole");

    let settings = "roles_claim = 'realm.roles'\n[auth.roles.clerk]\ntools = ['*']";
    let by_claim = trusting(json!([own_jwk()]), settings).await;
    let with_role = |role| token(json!({"scope": "clerk", "realm": {"roles": [role]}}));
    assert_eq!(verdict(&by_claim, &with_role("clerk")).await, "oauth:alice clerk");
    assert_eq!(verdict(&by_claim, &with_role("write")).await, "NoRole");
}

#[tokio::test]
async fn a_bearer_token_is_known_by_its_hash_until_it_expires() {
    let [token, old, unknown] = [(); 3].map(|()| new_token().unwrap());
    let auth = auth(&format!(
        "[auth.tokens]\nann = {{ hash = '{}', roles = ['write'] }}\n\
         bob = {{ hash = '{}', roles = ['read'], expires = '2020-01-01T00:00:00Z' }}",
        hash_text(&token),
        hash_text(&old),
    ));
    assert_eq!(verdict(&auth, &token).await, "token:ann write");
    assert_eq!(verdict(&auth, &old).await, "The token has expired.");
    assert_eq!(verdict(&auth, &unknown).await, "The token is not known.");
    assert_eq!(verdict(&auth, &hash_text(&token)).await, "The token is not known.");

    assert!(matches!(identify(&auth, &[]).await, Err(Denial::NoToken)));
    let header = ("authorization", &*format!("Bearer {token}"));
    assert!(matches!(identify(&auth, &[header, header]).await, Err(Denial::BadRequest(_))));
}

/// Works and approvals are stored under the id.
#[tokio::test]
async fn an_anonymous_caller_has_the_id_that_0_1_gave_its_backend_credential() {
    let auth = auth("auth.backend_token_header = 'X-Key'");
    let caller = identify(&auth, &[("x-key", "abcdef")]).await.unwrap();
    assert_eq!(caller.id(), "anonymous:48393b21227fde58fb5348bc");
}
