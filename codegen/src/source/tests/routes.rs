use mcpgen_catalog::Catalog;

use super::{check, lower_text};

#[test]
fn a_resource_name_has_the_shape_that_its_pattern_or_route_gives() {
    for (path, pattern, shape) in [
        ("/v1/{v}:cancel", "kilns/[^/]+/pots/[^/]+", "kilns/*/pots/*"),
        ("/v1/{+v}", r"^(kilns|sheds)\/[^\/]+\/files\/.+$", "*/*/files/**"),
        ("/v1/{v=kilns/*/files/**}", "", "kilns/*/files/**"),
        ("{v}", "", "**"),
        ("{v}firings/", "", "**"),
        ("{v}/pots", "", "null"),
        ("/{v}", "^[^/]+$", "null"),
        ("/{v}", ".+", "null"),
        ("/{v}", ".*/.*", "null"),
        ("/{v}", "arn:aws:kiln:[a-z]+:pot/[^/]+", "null"),
        ("/{v}", "kilns/[^/]+|sheds/[^/]+", "null"),
    ] {
        let parameter = format!("{{name: v, in: path, schema: {{pattern: '{pattern}'}}}}");
        let get = format!("{{operationId: a, parameters: [{parameter}]}}");
        let pulled = lower_text(&format!("openapi: 3.1.0\npaths: {{'{path}': {{get: {get}}}}}"));
        let operation = pulled.unwrap().catalog.operations.remove(0);
        let found = operation.binding.parameters()[0].shape.as_deref();
        assert_eq!(found.unwrap_or("null"), shape, "{path} {pattern}");
    }
}

#[test]
fn a_new_shape_or_likely_read_breaks_nothing_and_changes_no_code() {
    let description = "openapi: 3.1.0\npaths: {'/{v=kilns/*}': {post: {operationId: search}}}";
    let new = lower_text(description).unwrap().catalog;
    let lock = new.to_lock().unwrap().replace("\"shape\"", "\"a\"").replace("likely_read", "b");
    let old = Catalog::from_lock(&lock).unwrap();
    let breaks =
        |old: &Catalog, new| Vec::from_iter(old.changes_to(new).iter().map(|it| it.breaking));
    assert_eq!((breaks(&old, &new), breaks(&new, &old)), (vec![false; 2], vec![true; 2]));
    assert_eq!(crate::emit::generate(&old).files, crate::emit::generate(&new).files);
}

#[test]
fn no_route_is_left_out_without_a_warning() {
    let (get, other) = ("get: {operationId: a}", "{operationId: b}");
    let item = |more: &str| format!("paths: {{/a: {{{get}, {more}}}}}");
    let beside = |more: &str| format!("{}\n{more}", item("x-note: {a: 1}"));
    for (description, warning) in [
        (item("x-amazon-apigateway-any-method: {}"), "`x-amazon-apigateway-any-method` gets no"),
        (item(&format!("x-copy: {other}")), "`x-copy` (`b`) gets no tool"),
        (item(&format!("copy: {other}")), "`copy` is not a method"),
        (item(&format!("GET: {other}")), "has a GET already"),
        (item(&format!("additionalOperations: [{other}]")), "not an object"),
        (item("post: text"), "not an operation"),
        (item("$ref: '#/nowhere'"), "is ignored"),
        (format!("paths: {{/a: {{{get}}}, x-b: {{get: {other}}}}}"), "`x-b` gets no tool"),
        (beside(&format!("webhooks: {{fired: {{post: {other}}}}}")), "webhooks are calls"),
        (beside(&format!("x-webhooks: {{fired: {{post: {other}}}}}")), "webhooks are calls"),
        (beside(&format!("x-beta-paths: {{/b: {{get: {other}}}}}")), "not under `paths`"),
        (beside(&format!("/b: {{get: {other}}}")), "not under `paths`"),
        (beside(&format!("x-ms-paths: [{{/b: {{get: {other}}}}}]")), "not an object"),
        ("paths: {/a: {get: {operationId: a, callbacks: {c: {}}}}}".into(), "callbacks are calls"),
    ] {
        check(&format!("openapi: 3.2.0\n{description}"), &[("/operations/1", "null")], &[warning]);
    }
    let azure = beside(&format!("x-ms-paths: {{'/a?comp=b': {{get: {other}}}}}"));
    check(&format!("swagger: 2.0\n{azure}"), &[("/operations/1/call/http/path", "/a?comp=b")], &[]);
}
