//! Requests that are signed for AWS. The signatures themselves are tested beside the signer.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::cookies::{sent, status};
use super::support::*;
use crate::support::Deployment;

const VARIABLES: [(&str, &str); 4] = [
    ("AWS_DEFAULT_REGION", "eu-west-1"),
    ("AWS_ACCESS_KEY_ID", "AKIDKILN"),
    ("AWS_SECRET_ACCESS_KEY", "the-secret-access-key"),
    ("AWS_SESSION_TOKEN", "the-session-token-of-the-role"),
];

/// With the scheme and the parameters that descriptions of AWS's services have.
fn queues(backend: &Backend, settings: &str) -> Deployment {
    let settings = format!("backend.aws.service = 'sqs'\n{settings}\n");
    let deployment = Deployment::of_paths(json!({}), backend, &settings);
    let date = json!({"name": "X-Amz-Date", "in": "header", "required": true});
    let hmac = json!({"type": "apiKey", "name": "Authorization", "in": "header"});
    let description = json!({
        "openapi": "3.1.0",
        "security": [{"hmac": []}],
        "components": {"securitySchemes": {"hmac": hmac}},
        "paths": {"/": {"get": {"operationId": "queues", "parameters": [date]}}},
    });
    std::fs::write(deployment.0.path().join("api.json"), description.to_string()).unwrap();
    deployment
}

fn run(deployment: &Deployment, arguments: &[&str]) -> Command {
    let mut command = deployment.mcpgen(arguments);
    command.env_remove("AWS_REGION").envs(VARIABLES);
    command
}

#[test]
fn each_attempt_and_hop_is_signed_and_none_to_another_origin() {
    let other = Backend::start(|_| Reply::json(done()));
    let (url, number) = (other.url.clone(), AtomicUsize::new(0));
    let backend = Backend::start(move |_| match number.fetch_add(1, SeqCst) {
        0 => status(503, &[("retry-after", "0")]),
        1 => status(307, &[("location", "/moved")]),
        _ => status(307, &[("location", &url)]),
    });
    let said = run(&queues(&backend, ""), &["call", "queues"]).exits(0);
    assert_lacks(&said.err, &["no credential"]);
    let signatures = sent(&backend, "authorization");
    assert_eq!(signatures.len(), 3);
    for signature in &signatures {
        let parts = ["Credential=AKIDKILN/", "/eu-west-1/sqs/aws4_request", "x-amz-security-token"];
        assert_has(signature, &parts);
    }
    assert_ne!(signatures[1], signatures[2]);
    assert_lacks(&format!("{:?}", other.take()[0]), &["x-amz", "authorization"]);
}

#[test]
fn a_caller_with_or_in_need_of_its_own_credential_never_gets_the_operators_signature() {
    let backend = Backend::start(|_| Reply::json(done()));
    let settings = "auth = { backend_token_header = 'X-Own', require_own_credential = true }";
    let deployment = queues(&backend, settings);
    let (server, call) = (Server::start(run(&deployment, &["serve"])), tool("queues", json!({})));
    server.anonymous().fails(&call, "unauthenticated");
    server.anonymous().header("x-own", "its-own-key").data(&call);
    let requests = backend.take();
    assert_eq!((requests.len(), &*requests[0].headers["authorization"]), (1, "its-own-key"));
    assert_lacks(&format!("{requests:?}"), &["x-amz"]);
}

#[test]
fn no_key_or_signature_is_in_a_result_or_a_dry_run() {
    let backend = Backend::start(|request| Reply::json(json!(request.headers)));
    let deployment = queues(&backend, "");
    let echo = run(&deployment, &["call", "queues"]).exits(0).out;
    let dry_run = run(&deployment, &["call", "queues", "--dry-run"]).exits(0).out;
    for text in [echo, dry_run] {
        assert_has(&text, &["Credential=AKIDKILN/", "Signature=[redacted]", "security-token"]);
        assert_lacks(&text, &[VARIABLES[2].1, VARIABLES[3].1]);
    }
}

#[test]
fn written_keys_are_not_mixed_with_variables_and_faulty_settings_are_refused() {
    let backend = Backend::start(|_| Reply::json(done()));
    let written = "backend.aws.region = 'local'\nbackend.aws.access_key_id = 'WRITTEN'\n\
                   backend.aws.secret_access_key = 'another-secret-access-key'";
    run(&queues(&backend, written), &["call", "queues"]).exits(0);
    let request = format!("{:?}", backend.take());
    assert_has(&request, &["Credential=WRITTEN/", "/local/sqs/"]);
    assert_lacks(&request, &["security-token"]);
    let with_token = queues(&backend, &format!("{written}\nbackend.aws.session_token = 'written'"));
    run(&with_token, &["call", "queues"]).exits(0);
    assert_eq!(sent(&backend, "x-amz-security-token"), ["written"]);

    for (settings, said) in [
        ("backend.aws.access_key_id = 'WRITTEN'", "both `access_key_id` and `secret_access_key`"),
        ("backend.aws.region = 'eu west'", "`aws.region`"),
        ("backend.token = 'a-token'", "where another credential goes too"),
    ] {
        assert_has(&run(&queues(&backend, settings), &["serve"]).exits(2).err, &[said]);
    }
    let deployment = queues(&backend, "");
    let said = run(&deployment, &["serve"]).env_remove("AWS_DEFAULT_REGION").exits(2).err;
    assert_has(&said, &["a `region`"]);
}
