use super::*;

/// Issues `access-0`, `access-1` and so on, slowly enough for calls to queue up.
async fn issuer(life: f64) -> Server {
    Server::start(move |_, n| {
        let grant = json!({
            "access_token": format!("access-{n}"),
            "refresh_token": format!("refresh-{n}"),
            "expires_in": life.to_string(),
        });
        [vec![Step::Sleep(Duration::from_millis(50))], answer(200, &[], grant.to_string())].concat()
    })
    .await
}

fn client(issuer: &Server) -> OAuth {
    OAuth::new("id").token_url(&issuer.url)
}

fn signed_in(server: &Server, client: OAuth) -> Caller {
    Caller::new(server, options().credential(Credential::oauth(client)))
}

fn bodies(server: &Server) -> Vec<String> {
    server.seen().into_iter().map(|seen| seen.body).collect()
}

#[tokio::test]
async fn client_credentials_use_the_descriptions_url_and_scopes() {
    let (issuer, server) = (issuer(3600.0).await, Server::always(ok()).await);
    let schemes = json!({"login": {"type": "oauth2", "token_url": issuer.url}});
    let credential = Credential::oauth(OAuth::new("id").client_secret("a:b").audience("api"));
    let options = options().base_url(&server.url).scheme_credential("login", credential);
    let caller = Caller::of(&catalog(schemes, json!([{"login": ["a", "b"]}])), options);
    let other = operation_with("GET", json!({"security": [{"login": []}]}));
    for operation in [&operation("GET"), &other, &operation("GET")] {
        caller.call(operation, json!({})).await.unwrap();
    }
    assert_eq!(
        bodies(&issuer),
        [
            "grant_type=client_credentials&scope=a+b&audience=api",
            "grant_type=client_credentials&audience=api"
        ]
    );
    assert_eq!(issuer.headers("authorization")[0], "Basic aWQ6YSUzQWI=");
    assert_eq!(
        server.headers("authorization"),
        ["Bearer access-0", "Bearer access-1", "Bearer access-0"]
    );
}

#[tokio::test]
async fn concurrent_calls_share_one_fetch_and_one_renewal() {
    let issuer = issuer(3600.0).await;
    let server = Server::start(|seen, _| match seen.header("authorization").as_str() {
        "Bearer access-0" => answer(401, &[], ""),
        token => answer(200, &[], token),
    })
    .await;
    let caller = signed_in(&server, client(&issuer).scopes(vec!["all".into()]));
    let outcomes = tokio::join!(caller.send("POST"), caller.send("POST"), caller.send("GET"));
    for outcome in <[_; 3]>::from(outcomes) {
        assert_eq!(outcome.unwrap().content()[0].as_text(), Some("Bearer [redacted]"));
    }
    assert_eq!(bodies(&issuer), ["grant_type=client_credentials&scope=all&client_id=id"; 2]);
}

#[tokio::test]
async fn a_second_401_is_final() {
    let (issuer, server) = (issuer(3600.0).await, Server::always(answer(401, &[], "")).await);
    let error = signed_in(&server, client(&issuer)).send("GET").await.unwrap_err();
    assert_eq!(
        (error.code(), server.seen().len(), issuer.seen().len()),
        (ErrorCode::Unauthenticated, 2, 2)
    );
}

#[tokio::test]
async fn a_replaced_refresh_token_survives_a_cancelled_call() {
    let (issuer, server) = (issuer(0.01).await, Server::always(ok()).await);
    let mut caller = signed_in(&server, client(&issuer).refresh_token("initial"));
    caller.time = Duration::from_millis(10);
    assert!(caller.send("POST").await.unwrap_err().is_retryable());
    caller.time = Duration::from_secs(30);
    for _ in 0..2 {
        tokio::time::sleep(Duration::from_millis(100)).await;
        caller.send("GET").await.unwrap();
    }
    let wanted = ["initial", "refresh-0"]
        .map(|token| format!("grant_type=refresh_token&refresh_token={token}&client_id=id"));
    assert_eq!(bodies(&issuer)[..2], wanted);
    assert_eq!(caller.backend.secrets().redact_text("initial refresh-1"), "[redacted] [redacted]");
}

#[tokio::test]
async fn the_secret_moves_to_the_form_for_servers_that_want_it_there() {
    let issuer = Server::start(|seen, _| match seen.body.contains("client_secret=hunter22") {
        true => answer(200, &[], r#"{"access_token": "access-0"}"#),
        false => answer(401, &[], ""),
    })
    .await;
    let server = Server::in_turn(vec![answer(401, &[], ""), ok()]).await;
    signed_in(&server, client(&issuer).client_secret("hunter22")).send("GET").await.unwrap();
    assert_eq!(issuer.headers("authorization"), ["Basic aWQ6aHVudGVyMjI=", "", ""]);
}

#[tokio::test]
async fn a_refused_client_is_explained_and_nothing_is_sent() {
    let server = Server::always(ok()).await;
    let refusal = r#"{"error": "invalid_client", "error_description": "not hunter22"}"#;
    for (steps, wanted) in [
        (answer(400, &[], refusal), "invalid_client: not [redacted]"),
        (answer(307, &[&format!("location: {}", server.url)], ""), "307"),
    ] {
        let issuer = Server::always(steps).await;
        let error = signed_in(&server, client(&issuer).client_secret("hunter22"))
            .send("GET")
            .await
            .unwrap_err();
        assert!(
            error.code() == ErrorCode::Unauthenticated && error.message().contains(wanted),
            "{error}"
        );
    }
    assert_eq!(server.seen().len(), 0);
}

#[cfg(unix)]
fn running(server: &Server, script: &str) -> Caller {
    let command = Credential::command(["sh", "-c", script].map(String::from).into());
    Caller::new(server, options().credential(command))
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_runs_once_and_again_after_a_401() {
    let server = Server::in_turn(vec![ok(), answer(401, &[], ""), ok()]).await;
    let caller = running(&server, "echo process-$$");
    caller.send("GET").await.unwrap();
    caller.send("GET").await.unwrap();
    let sent = server.headers("authorization");
    assert!(sent[0].starts_with("Bearer process-") && sent[0] == sent[1] && sent[1] != sent[2]);
    assert_eq!(caller.backend.secrets().redact_text(&sent[2]), "Bearer [redacted]");
}

#[cfg(unix)]
#[tokio::test]
async fn a_failing_command_is_explained_without_its_output() {
    let server = Server::always(ok()).await;
    for (script, wanted) in [
        ("echo hunter22; exit 3", "3"),
        ("echo hunter22; echo more", "one line"),
        ("cat", "one line"),
        ("yes hunter22", "more than"),
    ] {
        let said = running(&server, script).send("GET").await.unwrap_err().to_json();
        assert!(said.contains(wanted) && !said.contains("hunter22"), "{said}");
    }
}
