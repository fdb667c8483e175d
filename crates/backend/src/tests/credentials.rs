use super::*;

fn schemes() -> Value {
    let key = |name, place| json!({"type": "api_key", "name": name, "in": place});
    json!({
        "basic": {"type": "basic"},
        "bearer": {"type": "bearer"},
        "cookie": key("sid", "cookie"),
        "header": key("X-Key", "header"),
        "oauth": {"type": "oauth2"},
        "prefixed": {"type": "api_key", "name": "Authorization", "in": "header", "prefix": "token"},
        "query": key("key", "query"),
    })
}

/// Alternatives, each of which joins its schemes with `+`.
fn security(alternatives: &[&str]) -> Value {
    let requirement =
        |names: &&str| names.split_terminator('+').map(|name| (name, json!([]))).collect::<Value>();
    alternatives.iter().map(requirement).collect()
}

/// Every credential that reaches the backend.
async fn presented(
    catalog: &Catalog,
    options: BackendOptions,
    token: Option<&'static str>,
) -> String {
    let server = Server::always(ok()).await;
    let caller = Caller { token, ..Caller::of(catalog, options.base_url(&server.url)) };
    caller.call(&catalog.operations[0], json!({})).await.unwrap();
    let seen = &server.seen()[0];
    let mut places =
        ["authorization", "x-key", "cookie"].map(|name| (name, seen.header(name))).to_vec();
    places.extend(seen.line.split_once('?').map(|(_, query)| ("query", query.to_owned())));
    let filled = places.iter().filter(|(_, value)| !value.is_empty());
    filled.map(|(name, value)| format!("{name}: {value}")).collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn the_token_goes_where_the_operation_asks() {
    for (alternatives, token, wanted) in [
        (&["bearer"][..], "t\n", "authorization: Bearer t"),
        (&["bearer"], "Bearer t", "authorization: Bearer t"),
        (&["oauth"], "t", "authorization: Bearer t"),
        (&["basic"], "me:é", "authorization: Basic bWU6w6k="),
        (&["basic"], "key", "authorization: Basic a2V5Og=="),
        (&["header"], "t", "x-key: t"),
        (&["prefixed"], "t", "authorization: token t"),
        (&["query"], "a&b", "query: key=a%26b"),
        (&["cookie"], "YQ==", "cookie: sid=YQ=="),
        (&["", "header"], "t", "x-key: t"),
        (&["basic", "query", "header", "prefixed"], "t", "authorization: token t"),
        (&["bearer", "basic"], "a:b", "authorization: Basic YTpi"),
        (&["bearer+header", "query"], "t", "query: key=t"),
        (&[], "t", ""),
    ] {
        let catalog = catalog(schemes(), security(alternatives));
        assert_eq!(
            presented(&catalog, options().token(token), None).await,
            wanted,
            "{alternatives:?}"
        );
    }
}

#[tokio::test]
async fn a_silent_description_still_gets_the_token() {
    let token = || options().token("t");
    for security in [json!(null), json!([])] {
        assert_eq!(
            presented(&catalog(json!({}), security), token(), None).await,
            "authorization: Bearer t"
        );
    }
    let unapplied = catalog(json!({"header": schemes()["header"]}), json!(null));
    assert_eq!(presented(&unapplied, token(), None).await, "x-key: t");
}

#[tokio::test]
async fn an_operation_has_its_own_requirement() {
    for (own, wanted) in [(&["query"][..], "query: key=t"), (&[], "")] {
        let operations = vec![operation_with("GET", json!({"security": security(own)}))];
        let catalog = Catalog { operations, ..catalog(schemes(), security(&["bearer"])) };
        assert_eq!(presented(&catalog, options().token("t"), None).await, wanted);
    }
}

#[tokio::test]
async fn configured_credentials_combine() {
    let scheme = |name| options().scheme_credential(name, Credential::token("s"));
    let general = |credential| options().credential(credential);
    for (alternatives, options, wanted) in [
        (&["header+query"][..], scheme("header").token("t"), "x-key: s, query: key=t"),
        (
            &["bearer", "cookie"],
            scheme("cookie").header("Cookie", "a=1;sid=old"),
            "cookie: a=1; sid=s",
        ),
        (&["bearer"], scheme("header"), ""),
        (
            &["bearer+header"],
            options().header("X-Key", "h").token("t"),
            "authorization: Bearer t, x-key: h",
        ),
        (&[], general(Credential::token("g")), "authorization: Bearer g"),
        (&["query"], general(Credential::token("g").prefix("token")), "authorization: token g"),
        (&["query"], general(Credential::token("g").in_header("X-Key")), "x-key: g"),
        (&["query"], general(Credential::basic("a", "b")), "authorization: Basic YTpi"),
    ] {
        let catalog = catalog(schemes(), security(alternatives));
        assert_eq!(presented(&catalog, options, None).await, wanted);
    }
}

#[tokio::test]
async fn a_caller_with_its_own_token_never_acts_as_the_operator() {
    let scheme = |name| options().scheme_credential(name, Credential::token("s"));
    for (alternatives, options, wanted) in [
        (
            &["header"][..],
            options().token("t").header("Authorization", "x").header("Cookie", "sid=1"),
            "x-key: own",
        ),
        (&["query", "bearer"], scheme("query").header("X-Key", "h"), "authorization: Bearer own"),
        (&["bearer"], scheme("bearer"), "authorization: Bearer own"),
        (&["bearer+header"], scheme("header"), "authorization: Bearer own, x-key: s"),
        (&["bearer+header"], options().header("X-Key", "h"), "authorization: Bearer own, x-key: h"),
        (&["bearer"], options().credential(Credential::token("g").in_query("k")), "query: k=own"),
    ] {
        let catalog = catalog(schemes(), security(alternatives));
        assert_eq!(presented(&catalog, options, Some("own")).await, wanted);
    }
}

#[tokio::test]
async fn an_argument_cannot_displace_a_credential() {
    let server = Server::always(ok()).await;
    let spread = |name, place| json!({"name": name, "in": place, "style": "form", "explode": true});
    let parameters = [spread("q", "query"), spread("c", "cookie"), spread("x-key", "header")];
    let token = || Credential::token("ours");
    let options = options()
        .credential(token().in_query("key"))
        .credential(token().in_cookie("key"))
        .credential(token().in_header("X-Key"));
    let theirs = json!({"key": "theirs", "a": 1});
    let operation = operation_with("GET", json!({"parameters": parameters}));
    Caller::new(&server, options)
        .call(&operation, json!({"q": theirs, "c": theirs, "x-key": "theirs"}))
        .await
        .unwrap();
    assert_eq!(server.lines(), ["GET /thing?a=1&key=ours"]);
    assert_eq!([server.headers("cookie"), server.headers("x-key")], [["a=1; key=ours"], ["ours"]]);
}

#[tokio::test]
async fn a_password_in_the_base_url_is_basic() {
    let server = Server::always(ok()).await;
    let options = options().base_url(server.url.replace("://", "://a:b%40@"));
    Caller::of(&Catalog::default(), options).send("GET").await.unwrap();
    assert_eq!(server.headers("authorization"), ["Basic YTpiQA=="]);
}

#[tokio::test]
async fn a_missing_credential_is_named_at_the_start_and_in_the_error() {
    let server = Server::always(answer(401, &[], "")).await;
    let catalog = catalog(schemes(), security(&["header"]));
    let caller = Caller::of(&catalog, options().base_url(&server.url));
    let error = caller.send("GET").await.unwrap_err();
    for said in [&caller.backend.notices()[0], error.message()] {
        assert!(
            said.contains("`header` (header X-Key)") && said.contains("MCPGEN_TOKEN"),
            "{said}"
        );
    }
    for options in [options().token("t"), options().header("x-key", "h")] {
        let caller = Caller::of(&catalog, options.base_url(&server.url));
        assert_eq!(caller.backend.notices(), [""; 0]);
        assert!(caller.send("GET").await.unwrap_err().message().contains("wrong or has expired"));
    }
}

#[test]
fn plain_http_beyond_loopback_is_noticed_when_there_are_secrets() {
    for (url, options, notices) in [
        ("http://api.example", options().token("t"), 1),
        ("http://api.example", options().header("X-Api-Key", "h"), 1),
        ("http://api.example", options().header("X-Api-Version", "1"), 0),
        ("http://api.example", options().token("t").allow_plain_http(true), 0),
        ("https://api.example", options().token("t"), 0),
        ("http://[::1]", options().token("t"), 0),
        ("http://localhost", options().token("t"), 0),
    ] {
        let backend = HttpBackend::new(&Catalog::default(), options.base_url(url)).unwrap();
        assert_eq!(backend.notices().len(), notices, "{url}");
    }
}

#[tokio::test]
async fn echoed_secrets_are_hidden_and_harmless_headers_are_not() {
    let echo = "the-password the-key the-cookie the-extra the-callers 2022-11-28 alice";
    let options = options()
        .header("Authorization", "Basic bWU6dGhlLXBhc3N3b3Jk")
        .header("X-ApiKey", "Key the-key")
        .header("Cookie", "sid=the-cookie")
        .header("X-Auth-Version", "2022-11-28")
        .header("X-Author", "alice")
        .secret("the-extra");
    let server = Server::in_turn(vec![answer(200, &[], echo), answer(400, &[], echo)]).await;
    let caller = Caller { token: Some("the-callers"), ..Caller::new(&server, options) };
    let wanted = "[redacted] ".repeat(5) + "2022-11-28 alice";
    assert_eq!(caller.send("GET").await.unwrap().content()[0].as_text(), Some(wanted.as_str()));
    assert_eq!(caller.send("GET").await.unwrap_err().details().unwrap()["body"], wanted);
}

#[tokio::test]
async fn a_cut_never_leaves_half_a_secret() {
    let body = json!({"message": "opensesame".repeat(1000)}).to_string();
    let server = Server::always(answer(400, &[], body)).await;
    let error = Caller::new(&server, options().token("opensesame")).send("GET").await.unwrap_err();
    assert!(!error.to_json().contains("op"), "{error}");
}
