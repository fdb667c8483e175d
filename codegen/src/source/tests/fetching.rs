use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use super::{lock, with_schemas};
use crate::source::{Origin, Pull, PullError, Pulled};

const API: &str = "swagger: '2.0'\nbasePath: /v1\npaths: {/a: {get: {operationId: a}}}";

/// Serves on loopback. `answer` maps a request's head to a status, with any headers, and a body.
fn serve(answer: impl Fn(&str) -> (String, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let (status, body) = answer(&lines.take_while(|l| !l.is_empty()).collect::<String>());
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    url
}

fn reply(is_right: bool, body: &str, otherwise: &str) -> (String, String) {
    if is_right { ("200 OK".into(), body.into()) } else { (otherwise.into(), "<html>".into()) }
}

fn pull(url: &str, token: &str) -> Result<Pulled, PullError> {
    Pull { token: Some(token.into()), ..Pull::new(Origin::Url(url.into())) }.run()
}

#[test]
fn a_site_is_searched_and_is_the_base_of_calls() {
    let site = serve(|head| reply(head.starts_with("GET /swagger.v1.json"), API, "200 OK"));
    let pulled = pull(&site, "").unwrap();
    assert_eq!(pulled.url, Some(format!("{site}/swagger.v1.json")));
    assert_eq!(pulled.catalog.base_url, Some(format!("{site}/v1")));

    let error = pull(&serve(|_| reply(false, "", "200 OK")), "").unwrap_err().to_string();
    assert!(error.contains("HTML page") && error.contains("/v3/api-docs"), "{error}");
}

#[test]
fn only_a_passing_fault_counts_as_unreachable() {
    for (status, is_unreachable) in
        [("503 X", true), ("429 X", true), ("401 X", false), ("404 X", false)]
    {
        let site = serve(move |_| reply(false, "", status)).replace("//", "//u:secret@");
        let error = pull(&format!("{site}/api.json?key=secret"), "secret").unwrap_err();
        assert_eq!(error.is_unreachable(), is_unreachable, "{error}");
        assert!(!format!("{error} {error:?}").contains("secret"), "{error}");
    }
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    assert!(pull(&format!("http://{closed}"), "").unwrap_err().is_unreachable());
}

#[test]
fn credentials_are_sent_in_the_form_that_works_and_never_stored() {
    for (user, token, header, scheme) in [
        ("", "secret", "Bearer secret", None),
        ("", "token secret", "token secret", None),
        ("", "u:secret", "Basic dTpzZWNyZXQ=", Some("basic")),
        ("u:secret@", "", "Basic dTpzZWNyZXQ=", Some("basic")),
    ] {
        let site = serve(move |head| reply(head.contains(&format!(": {header}")), API, "401 X"));
        let url = format!("{}/api.json?key=secret", site.replace("//", &format!("//{user}")));
        let pulled = pull(&url, token).unwrap();
        assert_eq!(pulled.catalog.security_schemes.keys().next().map(String::as_str), scheme);
        assert!(!format!("{pulled:?}").contains("secret"), "{pulled:?}");
    }
}

#[test]
fn a_redirect_to_another_origin_carries_no_credential() {
    let other = serve(|head| reply(!head.contains("secret"), API, "400 X"));
    let site = serve(move |_| reply(false, "", &format!("302 X\r\nlocation: {other}/api.json")));
    let mut pull = Pull::new(Origin::Url(format!("{site}/api.json")));
    (pull.token, pull.headers) = (Some("secret".into()), vec![("x-key".into(), "secret".into())]);
    assert_eq!(pull.run().unwrap().catalog.operations.len(), 1);
}

#[test]
fn references_stay_at_home_unless_allowed() {
    let folder = tempfile::tempdir().unwrap();
    let local = folder.path().join("local.yaml");
    fs::write(&local, "type: integer").unwrap();
    let file = url::Url::from_file_path(local).unwrap();
    let other = serve(|head| reply(!head.contains("secret"), "type: string", "400 X"));
    let body =
        format!("{{anyOf: [{{$ref: home.yaml}}, {{$ref: '{other}/far'}}, {{$ref: '{file}'}}]}}");
    let api = with_schemas("3.1.0", &body, "{}");
    fs::write(folder.path().join("api.yaml"), &api).unwrap();
    let site =
        serve(move |head| reply(true, if head.contains("home") { "const: 1" } else { &api }, ""));
    let (remote, on_disk) = (Origin::Url(site), Origin::File(folder.path().join("api.yaml")));
    for (origin, allow_remote_refs, names) in [
        (&remote, false, &["home"][..]),
        (&remote, true, &["far", "home"]),
        (&on_disk, false, &["local"]),
        (&on_disk, true, &["far", "local"]),
    ] {
        let pull =
            Pull { allow_remote_refs, token: Some("secret".into()), ..Pull::new(origin.clone()) };
        let pulled = pull.run().unwrap();
        assert_eq!(pulled.catalog.definitions.keys().collect::<Vec<_>>(), names);
        assert_eq!(pulled.warnings.len(), 3 - names.len());
    }
}

#[test]
fn files_are_relative_to_their_referrer() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("my schemas")).unwrap();
    for (name, text) in [
        (
            "api.json",
            with_schemas("3.0.3", "{$ref: 'my schemas/a.yml'}", "{C: {type: boolean}}").as_str(),
        ),
        ("my schemas/a.yml", "\u{feff}items: {$ref: 'b.yml#/B'}\r\n"),
        ("my schemas/b.yml", "B: {type: list, items: {$ref: '../api.json#/components/schemas/C'}}"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let pulled = Pull::new(Origin::File(folder.path().join("api.json"))).run().unwrap();
    assert_eq!(lock(&pulled)["definitions"]["C"]["type"], "boolean");
    assert_eq!(pulled.files.len(), 3);
    assert_eq!(pulled.warnings[0].location, "my%20schemas/b.yml#/B");
}

/// Pulls the first of these pages, and gives the paths that were asked for.
fn pull_site(pages: &[(&str, &str)]) -> (Result<Pulled, PullError>, Vec<String>) {
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let (seen, first) = (asked.clone(), pages[0].0);
    let pages: Vec<_> =
        pages.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    let site = serve(move |head| {
        let path = head.split(' ').nth(1).unwrap();
        seen.lock().unwrap().push(path.to_owned());
        let page = pages.iter().find(|(known, _)| known == path);
        reply(page.is_some(), page.map_or("", |(_, text)| text), "404 X")
    });
    let pulled = pull(&format!("{site}{first}"), "");
    (pulled, asked.lock().unwrap().clone())
}

#[test]
fn a_documentation_page_leads_to_its_description() {
    let json = r#"{"swagger":"2.0","paths":{"/a":{"get":{"operationId":"a","summary":"} é"}}}}"#;
    let setup = format!(r#"let options = {{"swaggerDoc": {json}, "customOptions": {{}}}};"#);
    let built = format!(r#"<redoc></redoc><script>__redoc_state = {{"spec":{{"data":{json}}}}}"#);
    let scripts = "<script src='./docs/swagger-ui-bundle.js'></script><script src='./docs/swagger-ui-init.js'>";
    let sites: [&[_]; 8] = [
        &[("/ref", "<redoc spec-url='/v1/definition'>"), ("/v1/definition", API)],
        &[("/docs", r#"<script>{"url":"/My API/v1.json"}"#), ("/My%20API/v1.json", API)],
        &[("/docs", scripts), ("/docs/swagger-ui-init.js", &setup)],
        &[
            ("/shop/swagger-ui/index.html", r#"<script src="swagger-initializer.js">"#),
            (
                "/shop/swagger-ui/swagger-initializer.js",
                r#"url: "https://petstore.invalid/swagger.json", "configUrl" : "/shop/settings""#,
            ),
            (
                "/shop/settings",
                r#"{"oauth2RedirectUrl":"/docs/back","url":"\/shop\/v3\/api-docs\/all"}"#,
            ),
            ("/shop/v3/api-docs/all", API),
        ],
        &[
            ("/swagger/index.html", r#"<script src="index.js">"#),
            ("/swagger/index.js", r#"JSON.parse('{"urls":[{"url":"v2/kiln.json"}]}')"#),
            ("/swagger/v2/kiln.json", API),
        ],
        &[("/ref", r#"<redoc spec-url="/static/kiln.yaml?v=2">"#), ("/static/kiln.yaml?v=2", API)],
        &[("/ref", "<script>Redoc.init('kiln.yml')"), ("/kiln.yml", API)],
        &[("/ref", &built)],
    ];
    for site in sites {
        let (pulled, mut asked) = pull_site(site);
        let pulled = pulled.unwrap_or_else(|error| panic!("{site:?}: {error}"));
        assert_eq!((pulled.catalog.operations.len(), pulled.warnings), (1, vec![]));
        asked.retain(|path| !path.contains("_lunora"));
        assert_eq!(asked, Vec::from_iter(site.iter().map(|(path, _)| *path)));
    }
}

#[test]
fn a_page_with_several_descriptions_says_which_is_used() {
    let page = r#"<script>SwaggerUIBundle({urls: [{url: "/a.json"}, {url: "/b.json"}]})"#;
    let warnings =
        pull_site(&[("/ui", page), ("/a.json", API), ("/b.json", API)]).0.unwrap().warnings;
    assert!(
        warnings[0].message.contains("2 descriptions") && warnings[0].message.contains("/a.json")
    );
}

#[test]
fn the_scripts_of_an_ordinary_page_are_not_followed() {
    let page = r#"<script src="/index.js"></script><script>get({url: "/docs/purge"})"#;
    let (pulled, asked) = pull_site(&[("/", page)]);
    assert!(
        pulled.is_err() && !asked.iter().any(|path| path == "/index.js" || path == "/docs/purge")
    );
}
