//! `check`.

use std::fs;

use serde_json::{Map, json};

use crate::support::*;

fn deployment(backend: &Backend) -> std::io::Result<Deployment> {
    let read = |id: &str| json!({"get": {"operationId": id}});
    let described = json!({"type": "string", "enum": ["one of the values", "another of them"]});
    let fields: Map<_, _> = (0..100).map(|n| (format!("field_{n}"), described.clone())).collect();
    let body = json!({"schema": {"type": "object", "properties": fields}});
    let description = json!({
        "openapi": "3.1.0",
        "info": {"title": "Depot of Many Things"},
        "components": {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
        "security": [{"key": []}],
        "paths": {
            "/a": {"post": {"operationId": "me", "x-mcp": {"effect": "read"}}},
            "/me/logout": read("leave"),
            "/me/{id}": read("one"),
            "/up": {"get": {"operationId": "up", "security": []}},
            "/things": read("things"),
            "/profile/of/me": read("profile"),
            "/forms": {"post": {
                "operationId": "file_a_form_with_a_name_that_goes_on_and_on_and_on",
                "requestBody": {"content": {"application/json": body}},
            }},
        },
    });
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("api.json"), description.to_string())?;
    let settings = format!("source.spec = 'api.json'\nbackend.base_url = '{}'", backend.url);
    fs::write(folder.path().join("mcpgen.toml"), settings)?;
    Ok(Deployment(folder))
}

#[test]
fn the_backend_gets_only_a_harmless_read_that_tests_the_credential() {
    let backend = Backend::start(|request| {
        match (request.headers["authorization"].as_str(), request.target.as_str()) {
            ("Bearer good", _) | ("Bearer limited", "/things") => Reply::json("{}"),
            ("Bearer limited", _) => Reply::new(403, "text/plain", "no"),
            (wrong, _) => Reply::new(401, "text/plain", wrong),
        }
    });
    let deployment = deployment(&backend).unwrap();
    let check =
        |token, status| deployment.mcpgen(&["check"]).env("MCPGEN_TOKEN", token).exits(status);
    let sent =
        || Vec::from_iter(backend.take().iter().map(|it| format!("{} {}", it.method, it.target)));

    let report = check("good", 0).out;
    assert_has(&report, &["`depot-of-many`", "tokens", "`profile`, which needs a credential"]);
    assert_eq!(report.matches("  ok").count(), 7, "{report}");
    assert_eq!(sent(), ["GET /profile/of/me"]);

    assert_has(&check("limited", 0).out, &["ok: it answered `things`"]);
    assert_eq!(sent(), ["GET /profile/of/me", "GET /things"]);

    let report = check("mistyped-token", 1).out;
    assert!(report.contains("unauthenticated") && !report.contains("mistyped-token"), "{report}");
    assert_eq!(sent().len(), 1);
}

#[test]
fn each_client_is_held_to_its_own_limits() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let deployment = deployment(&backend).unwrap();
    let check = |flags: &[&str], status| {
        deployment.mcpgen(&["check", "--offline", "--allow-writes"]).args(flags).exits(status).out
    };
    assert_has(
        &check(&[], 1),
        &[
            "claude-code     ok",
            "cursor          refuses names over 47 characters (file_a_form",
            "codex           simplifies schemas over 5000 bytes (file_a_form",
            "gemini          shortens names over 45 characters",
        ],
    );
    check(&["--client", "codex,gemini"], 0);
    check(&["--name", "depot"], 0);
    assert!(!check(&["--tools", "search"], 0).contains("file_a_form"));
    assert_eq!(backend.take(), []);
}
