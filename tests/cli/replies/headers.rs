use super::*;

fn backend() -> Backend {
    Backend::start(|request| {
        let status = if request.method == "POST" { 201 } else { 200 };
        let headers = [
            ("location", "/pots/7"),
            ("etag", "\"v1\""),
            ("x-kiln", "east"),
            ("x-kiln", "west"),
            ("x-owner-email", "ann@example.com"),
            ("x-long", &"x".repeat(5000)),
            ("x-ratelimit-remaining", "9"),
            ("set-cookie", "sid=1"),
            ("x-refresh-token", "fresh"),
        ];
        with_headers(Reply::new(status, "application/json", "{}"), &headers)
    })
}

fn shown(client: &mut Client, tool: &str) -> Value {
    notes(&client.call(tool, json!({})))["headers"].take()
}

#[test]
fn headers_are_shown_when_they_matter_and_not_otherwise() {
    let backend = backend();
    let plain = |id| operation(id, json!([]));
    let mut declared = plain("get_declared");
    declared["responses"]["200"]["headers"] =
        json!({"X-Kiln": {}, "Content-Type": {}, "X-RateLimit-Remaining": {}, "X-Absent": {}});
    let mut paths = json!({
        "/pots": {"get": plain("get_pots"), "post": plain("add_pot")},
        "/declared": {"get": declared},
    });
    let site = Site::new(paths.clone(), &backend, "");
    let mut client = serve(&site);
    assert_eq!(client.call("get_pots", json!({}))["structuredContent"], json!({}));
    assert_eq!(shown(&mut client, "add_pot"), json!({"location": "/pots/7"}));
    assert_eq!(shown(&mut client, "get_declared"), json!({"x-kiln": "east, west"}));

    let if_match = json!([{"name": "If-Match", "in": "header", "schema": {"type": "string"}}]);
    paths["/pots"]["put"] = operation("put_pots", if_match);
    let site = Site::new(paths, &backend, "backend.reply_headers = ['X-RateLimit-Remaining']");
    let wanted = json!({"etag": "\"v1\"", "x-ratelimit-remaining": "9"});
    assert_eq!(shown(&mut serve(&site), "get_pots"), wanted);
}

#[test]
fn a_head_shows_all_but_cookies_credentials_and_what_is_masked() {
    let backend = backend();
    let mut head = operation("check_pots", json!([]));
    head["responses"]["200"]["headers"] = json!({"Set-Cookie": {}, "X-Refresh-Token": {}});
    let site = Site::new(json!({"/pots": {"head": head}}), &backend, "tools.'*'.mask = ['email']");
    let notes = notes(&serve(&site).call("check_pots", json!({})));
    let headers = json!({
        "content-length": "2",
        "content-type": "application/json",
        "etag": "\"v1\"",
        "location": "/pots/7",
        "x-kiln": "east, west",
        "x-long": "[too long]",
    });
    assert_eq!(notes, json!({"headers": headers, "masked": ["email"]}));
}
