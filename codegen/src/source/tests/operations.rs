use super::{check, lock, lower_text};
use crate::source::names::{Naming, Unnamed, snake_case};

const CALL: &str = "/operations/0/call/http";

fn post(version: &str, path: &str, operation: &str, rest: &str) -> String {
    format!("{version}\npaths: {{'{path}': {{post: {{operationId: a, {operation}}}}}}}\n{rest}")
}

#[test]
fn parameters_are_repaired_and_named() {
    #[rustfmt::skip]
    let cases: &[(&str, &str, &str, &str, &[&str])] = &[
        ("/{id}/{id}", "[{name: old, in: path}]", "/{id}/{id}", "[{name: id, in: path, style: simple}]", &["not declared", "not in the path"]),
        ("a/{key+}/:id?x&q={q}#b", "[{name: key, in: path}, {name: id, in: path}]", "'/a/{key}/{id}?x#b'",
         "[{name: key, in: path, style: simple, allow_reserved: true, greedy: true}, {name: id, in: path, style: simple}, {name: q, in: query, style: form, explode: true}]", &[]),
        ("/a?q={q}", "[]", "'/a#q'", "[{name: q, in: query, style: form, explode: true}]", &[]),
        ("/", "[{name: a, in: header}, {name: a, in: query, type: array, collectionFormat: pipes}, {name: Accept, in: header}]", "/",
         "[{name: a, argument: a_header, in: header, style: simple}, {name: a, argument: a_query, in: query, style: pipe_delimited}]", &[]),
        ("/", "[{name: 'a<', in: query, style: deepObject}, {name: a, in: query, content: {application/json: {}}}]", "/",
         "[{name: 'a<', argument: a_query, in: query, style: deep_object, explode: true}, {name: a, in: query, style: json}]", &[]),
    ];
    for (path, declared, lowered, parameters, warnings) in cases {
        let description = post("openapi: 3.1.0", path, &format!("parameters: {declared}"), "");
        let (path, list) = (format!("{CALL}/path"), format!("{CALL}/parameters"));
        check(&description, &[(&path, lowered), (&list, parameters)], warnings);
    }
}

#[test]
fn the_best_media_type_is_sent() {
    let upload =
        "{schema: {properties: {f: {type: array, items: {type: string, format: binary}}}}}";
    #[rustfmt::skip]
    let cases = [
        ("{application/xml: {}, application/*+json: {}}".into(), "{media_type: application/json, format: json}"),
        ("{application/json-patch+json: {}, application/merge-patch+json: {}}".into(), "{media_type: application/merge-patch+json, format: json}"),
        ("{'*/*': {schema: {format: binary}}}".into(), "{media_type: application/octet-stream, format: binary}"),
        ("{text/csv: {schema: {type: string}}}".into(), "{media_type: text/csv, format: text}"),
        ("{application/jsonl: {itemSchema: {}}}".into(), "{media_type: application/jsonl, format: json_lines}"),
        (format!("{{application/json: {upload}, multipart/form-data: {upload}}}"),
         "{media_type: multipart/form-data, format: multipart, fields: {f: {file: true}}}"),
    ];
    for (content, body) in cases {
        let operation = format!("requestBody: {{content: {content}}}");
        check(
            &post("openapi: 3.2.0", "/", &operation, ""),
            &[(&format!("{CALL}/body"), body)],
            &[],
        );
    }
}

#[test]
fn swagger_has_its_own_spellings() {
    let operation = "parameters: [{name: f, in: formData, type: file}, {name: n, in: formData, type: array},
        {name: authorization, in: header, required: true}], responses: {200: {schema: {type: string}}}";
    let rest = "host: h.test\nbasePath: /v1/\nproduces: [application/xml, application/json]\nsecurityDefinitions:
      key: {type: apiKey, in: header, name: Authorization, description: 'Is prepended with \"token\".'}";
    let call = "{method: POST, path: /, accept: application/json, security: [{key: []}],
        body: {media_type: multipart/form-data, format: multipart, fields: {f: {file: true}, n: {style: form}}}}";
    let expected = [
        (CALL, call),
        ("/base_url", "https://h.test/v1"),
        ("/security_schemes/key/prefix", "token"),
        ("/operations/0/result", "{type: string}"),
    ];
    check(&post("swagger: 2.0", "/", operation, rest), &expected, &[]);
}

#[test]
fn every_method_and_server_is_read() {
    let description = "openapi: 3.2.0
servers: [{url: 'https://u:secret@{host}/v{v}?key=secret', variables: {host: {default: h.test}, v: {default: 1.10}}}]
x-shared: &shared {operationId: b, deprecated: true}
paths:
  /a:
    query: {operationId: a, servers: [{url: /other}]}
    additionalOperations: {COPY: {<<: *shared, deprecated: false}}
    fetch: {}";
    let expected = [
        ("/base_url", "https://h.test/v1.10"),
        ("/operations/0/effect", "read"),
        (CALL, "{method: QUERY, path: /a, base_url: 'https://h.test/other'}"),
        ("/operations/1/call/http/method", "COPY"),
        ("/operations/1/deprecated", "null"),
    ];
    check(description, &expected, &["may hold a key", "`fetch` is not a method"]);
}

#[test]
fn a_lock_loads_as_its_catalog() {
    let pulled = lower_text(&post("openapi: 3.1.0", "/{id}", "summary: A", "")).unwrap();
    assert_eq!(lock(&lower_text(&pulled.catalog.to_lock().unwrap()).unwrap()), lock(&pulled));
}

#[test]
fn ids_become_snake_case() {
    let cases = [
        ("getHTTPStatus", "get_http_status"),
        ("listURLsForV2Item", "list_urls_for_v2_item"),
        ("Crew_créer/ａll", "crew_creer_all"),
    ];
    cases.into_iter().for_each(|(id, name)| assert_eq!(snake_case(id), name));
}

#[test]
fn an_earlier_pull_keeps_its_names() {
    let earlier = lower_text(&post("openapi: 3.1.0", "/pears", "", "")).unwrap().catalog;
    let operations =
        ["POST /figs", "POST /pears"].map(|address| Unnamed { id: Some("a"), address });
    assert_eq!(Naming::new(64, None).assign(&operations), ["a", "a_post_pears"]);
    assert_eq!(Naming::new(64, Some(&earlier)).assign(&operations), ["a_post_figs", "a"]);
}

#[test]
fn names_are_distinct_fit_and_ignore_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let words = ["a", "Of", "list", "Orchards", "-", "果", "Averyveryverylongwordwithnobreaks"];
    for _ in 0..300 {
        let mut id =
            || (0..random.usize(..6)).map(|_| words[random.usize(..7)]).collect::<String>();
        let routes: Vec<_> = (0..12).map(|index| (id(), format!("GET /{index}"))).collect();
        let mut operations: Vec<_> =
            routes.iter().map(|(id, address)| Unnamed { id: Some(id), address }).collect();
        let limit = random.usize(16..=64);
        let mut names = Naming::new(limit, None).assign(&operations);
        operations.reverse();
        names.reverse();
        assert_eq!(Naming::new(limit, None).assign(&operations), names);
        assert!(names.iter().all(|name| (1..=limit).contains(&name.len())), "{names:?}");
        assert_eq!(names.iter().collect::<std::collections::HashSet<_>>().len(), routes.len());
    }
}

#[test]
fn what_is_lost_of_a_server_or_taken_for_a_credential_is_said() {
    check(
        "openapi: 3.1.0\nservers: [{url: 'https://a.example/v1/?api-version=2&sig=x'}]\n\
         security: [{bearer: []}]\n\
         components: {securitySchemes: {bearer: {type: http}, old: {type: apiKey, in: query, name: key}}}\n\
         paths: {/a: {get: {operationId: a, servers: [{url: 'https://{zone}'}], parameters: [{name: key, in: query}]}}}",
        &[("/base_url", "https://a.example/v1?api-version=2")],
        &["may hold a key", "taken for the credential `old`", "no server here", "main server"],
    );
}
