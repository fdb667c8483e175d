use super::*;

/// The outcome of a request that accepts `accept`, and is redirected to a reply at `target`.
async fn redirected(
    method: &str,
    accept: &str,
    target: &str,
    page: (&str, &str),
) -> Result<Output> {
    let location = format!("location: {target}");
    let (label, body) = (format!("content-type: {}", page.0), page.1.to_owned());
    let script = move |_: &server::Seen, turn| match turn {
        0 => answer(302, &[&location], ""),
        _ => answer(200, &[&label], &body),
    };
    let server = Server::listen(Arc::new(script), None).await;
    let operation = operation_with(method, json!({ "accept": accept }));
    Caller::new(&server, options().token("stale")).call(&operation, json!({})).await
}

#[tokio::test]
async fn a_sign_in_page_in_place_of_json_is_unauthenticated() {
    for (target, html) in [
        ("/users/sign_in?next=/thing", "<div id=app>"),
        ("/Account/Login.aspx", "<div id=app>"),
        ("/#/login?next=x", "<div id=app>"),
        ("/realms/a/protocol/openid-connect/auth", "<div id=app>"),
        ("/gate", "<form><input TYPE='password'>"),
    ] {
        for method in ["GET", "DELETE"] {
            let outcome = redirected(method, "application/json", target, ("text/html", html)).await;
            let error = outcome.unwrap_err();
            assert_eq!((error.code(), error.is_in_doubt()), (ErrorCode::Unauthenticated, false));
        }
    }
}

#[tokio::test]
async fn any_other_redirect_gives_its_page() {
    for (accept, target, page) in [
        ("application/json", "/authors", ("text/html", "<ul>")),
        ("application/json", "/users/login", ("application/json", "{}")),
        ("application/json, text/html", "/login", ("text/html", "<input type=password>")),
    ] {
        redirected("GET", accept, target, page).await.unwrap();
    }
}
