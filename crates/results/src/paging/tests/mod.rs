mod walks;

use std::sync::Arc;

use mcpgen_catalog::Operation;
use mcpgen_core::Output;
use serde_json::json;

use super::*;
use crate::{Shape, apply};

/// A tool whose arguments have these schemas. All but `body` are in the query.
fn tool(properties: &Value) -> (Operation, Document) {
    let names = properties.as_object().unwrap().keys().filter(|&name| name != "body");
    let parameters: Vec<_> =
        names.map(|name| json!({ "name": name, "in": "query", "style": "form" })).collect();
    let input = json!({ "type": "object", "properties": properties });
    let call = json!({ "http": { "method": "GET", "path": "/things", "parameters": parameters } });
    let operation = json!({ "name": "list", "effect": "read", "call": call, "input": input });
    (serde_json::from_str(&operation.to_string()).unwrap(), Document::new(input, Arc::default()))
}

/// Schemas for names such as `page# cursor`, where `#` marks an integer.
fn typed(names: &str) -> Value {
    let schema = |name: &str| match name.strip_suffix('#') {
        Some(name) => (name.to_owned(), json!({ "type": "integer" })),
        None => (name.to_owned(), json!({ "type": "string" })),
    };
    names.split(' ').map(schema).collect()
}

#[derive(Default)]
struct Exchange<'a> {
    configured: Option<Paging>,
    link: Option<String>,
    headers: PageHeaders,
    shape: Shape<'a>,
}

impl Exchange<'_> {
    /// The result that a client gets.
    fn result(&self, properties: &Value, arguments: &Value, body: &Value) -> Value {
        let (operation, input) = tool(properties);
        let plan = PagingPlan::new(&operation, &input, self.configured.as_ref()).unwrap();
        let pager = Pager {
            plan: &plan,
            link: self.link.as_deref(),
            headers: &self.headers,
            token: Some("_page"),
            arguments: arguments.as_object().unwrap(),
            note: &Value::Object,
        };
        apply(Output::json(body).unwrap().into(), &Shape { pager: Some(pager), ..self.shape })
            .into_object()
            .unwrap()
            .parse()
            .unwrap()
    }
}

fn next(names: &str, arguments: Value, body: Value) -> Value {
    Exchange::default().result(&typed(names), &arguments, &body)["_mcpgen"]["next"].take()
}

fn linked(names: &str, arguments: Value, link: &str) -> Value {
    let exchange = Exchange { link: Some(link.into()), ..Exchange::default() };
    exchange.result(&typed(names), &arguments, &json!([1, 2]))["_mcpgen"].take()
}

#[test]
fn a_reply_that_says_nothing_of_pages_gets_no_note() {
    for body in [json!([1, 2]), json!({ "title": "One", "next": "https://h/two?page=2" })] {
        let result = Exchange::default().result(&typed("state sort"), &json!({}), &body);
        assert_eq!(result.get("_mcpgen"), None);
    }
}

#[test]
fn a_cursor_in_a_header_is_followed_or_else_told() {
    let headers = PageHeaders { cursor: Some("c".into()), ..PageHeaders::default() };
    let exchange = Exchange { headers, ..Exchange::default() };
    let notes = |names| exchange.result(&typed(names), &json!({}), &json!([1]))["_mcpgen"].take();
    assert_eq!(notes("continuationToken"), json!({ "next": { "continuationToken": "c" } }));
    assert!(notes("sort")["more"].is_string());
}

#[test]
fn a_page_that_may_have_been_capped_is_not_taken_for_the_last() {
    let headers = PageHeaders { total: Some(150), ..PageHeaders::default() };
    let (arguments, body) = (json!({ "page": 2, "limit": 100 }), json!(vec![1; 50]));
    let exchange = Exchange { headers, ..Exchange::default() };
    let result = exchange.result(&typed("page# limit#"), &arguments, &body);
    assert_eq!(result["_mcpgen"]["next"]["page"], 3);
}

#[test]
fn a_total_that_may_be_the_length_of_the_page_does_not_end_the_list() {
    let headers = PageHeaders { total: Some(2), ..PageHeaders::default() };
    let exchange = Exchange { headers, ..Exchange::default() };
    let notes = |page, limit| {
        let arguments = json!({ "page": page, "limit": limit });
        exchange.result(&typed("page# limit#"), &arguments, &json!([1, 2]))["_mcpgen"].take()
    };
    assert_eq!(notes(1, 2), json!({ "next": { "page": 2, "limit": 2 } }));
    assert_eq!(notes(2, 2), json!({ "next": { "page": 3, "limit": 2 } }));
    assert_eq!(notes(1, 3), json!({ "total": 2 }));
}

#[test]
fn a_forwarder_pages_only_the_calls_that_have_pagination_opts() {
    let body = json!({ "page": [1], "continueCursor": "c", "isDone": false });
    let next = |arguments: Value| {
        let pager = Pager {
            plan: &PagingPlan::of_forwarder(),
            link: None,
            headers: &PageHeaders::default(),
            token: None,
            arguments: arguments.as_object().unwrap(),
            note: &Value::Object,
        };
        let shape = Shape { pager: Some(pager), ..Shape::default() };
        apply(Output::json(&body).unwrap().into(), &shape).notes.shift_remove("next")
    };
    let call =
        |cursor| json!({ "args": { "paginationOpts": { "numItems": 1, "cursor": cursor } } });
    assert_eq!(next(call(Value::Null)), Some(call("c".into())));
    assert_eq!(next(json!({ "args": {} })), None);
}

#[test]
fn a_link_gives_typed_arguments_and_nothing_else_of_its_address() {
    let link = r#"<http://h/x?page=1>; title="a, rel=next; <b>"; rel=prev, <http://h/x?a=1,2&appid=K3Y&state=OPEN&page=3&per_page=2>; REL="last next""#;
    assert_eq!(
        linked("page# per_page# state appid", json!({ "state": "open", "page": 2 }), link),
        json!({ "next": { "state": "open", "page": 3, "per_page": 2 } }),
    );
    let link = "</users?since=46&appid=K3Y>; rel=next";
    assert_eq!(linked("since# appid", json!({}), link), json!({ "next": { "since": 46 } }));
    let link = "<?after=007%2B%3D>; rel=next";
    assert_eq!(linked("after", json!({}), link), json!({ "next": { "after": "007+=" } }));
}

#[test]
fn links_without_a_next_end_the_list_even_on_a_full_page() {
    assert_eq!(linked("page# limit#", json!({ "limit": 2 }), "<?page=1>; rel=first"), Value::Null);
}

#[test]
fn a_page_that_no_argument_reaches_is_still_told() {
    let link = "<http://h/x?opaque=1>; rel=next";
    assert_eq!(linked("limit#", json!({}), link)["next"], json!({ "_page": [["opaque", "1"]] }));
    let notes = linked("limit#", json!({}), "<http://h/x/2?limit=2>; rel=next");
    assert!(notes["more"].is_string() && notes.get("next").is_none(), "{notes}");
}

#[test]
fn addresses_in_the_body_are_followed() {
    for body in [
        json!({ "next": "https://h/x?page=2", "results": [1] }),
        json!({ "links": { "pages": { "next": "https://h/x?page=2" } }, "droplets": [1] }),
        json!({ "_links": { "next": { "href": "/x?page=2" } } }),
        json!({ "@odata.nextLink": "https://h/x?page=2", "value": [1] }),
    ] {
        assert_eq!(next("page#", json!({}), body), json!({ "page": 2 }));
    }
}

#[test]
fn cursors_are_recognised() {
    for (name, body) in [
        ("pageToken", json!({ "files": [], "nextPageToken": "c" })),
        ("nextPageToken", json!({ "executions": [1], "nextPageToken": "c" })),
        ("cursor", json!({ "members": [1], "response_metadata": { "next_cursor": "c" } })),
        ("continue", json!({ "items": [1], "metadata": { "continue": "c" } })),
        ("after", json!({ "results": [1], "paging": { "next": { "after": "c" } } })),
        ("after", json!({ "data": [{ "id": "b" }], "last_id": "c", "has_more": true })),
        ("starting_after", json!({ "data": [{ "id": "b" }, { "id": "c" }], "has_more": true })),
        ("page", json!({ "data": [1], "has_more": true, "next_page": "c" })),
    ] {
        assert_eq!(next(name, json!({ name: "a" }), body), json!({ name: "c" }));
    }
}

#[test]
fn pages_and_offsets_are_counted() {
    let (first, second) = (json!({}), json!({ "page": 2 }));
    assert_eq!(next("page#", first.clone(), json!({ "items": [1], "total_pages": 2 })), second);
    assert_eq!(next("page#", first.clone(), json!({ "items": [1], "total_count": 2 })), second);
    let from_zero = json!({ "hits": [1], "page": 0, "pages": 2 });
    assert_eq!(next("page#", first, from_zero), json!({ "page": 1 }));
    let body = json!({ "errors": [], "pets": [1, 2], "meta": { "total": "9" } });
    assert_eq!(next("skip#", json!({ "skip": 4 }), body), json!({ "skip": 6 }));
}

#[test]
fn last_pages_and_doubtful_ones_have_no_next() {
    for (names, arguments, body) in [
        ("pageToken", json!({}), json!({ "files": [1], "nextPageToken": "" })),
        ("cursor", json!({ "cursor": "c" }), json!({ "items": [1], "cursor": "c" })),
        ("cursor", json!({}), json!({ "items": [1], "next_cursor": "c", "has_more": false })),
        (
            "cursor",
            json!({}),
            json!({ "items": [{ "next_cursor": "c" }], "user": { "cursor": "c" } }),
        ),
        ("page", json!({}), json!({ "files": [1], "paging": { "page": 1 } })),
        ("page# limit#", json!({ "limit": 2 }), json!([1])),
        ("page#", json!({}), json!([1, 2])),
        ("page# limit#", json!({ "page": 2, "limit": 2 }), json!({ "items": [1, 2], "total": 4 })),
        ("offset# limit#", json!({ "limit": 1 }), json!({ "cats": [1], "dogs": [2] })),
        ("offset# limit#", json!({ "limit": 1, "offset": u64::MAX }), json!([1])),
        (
            "starting_after ending_before",
            json!({ "ending_before": "z" }),
            json!({ "data": [{ "id": "c" }], "has_more": true }),
        ),
    ] {
        assert_eq!(next(names, arguments, body.clone()), Value::Null, "{body}");
    }
}

#[test]
fn fields_of_the_body_turn_pages() {
    let optional = json!({ "anyOf": [{ "type": "integer" }, { "type": "null" }] });
    let fields = json!({ "offset": { "type": "integer" }, "limit": optional });
    let properties = json!({ "body": { "anyOf": [{ "type": "object", "properties": fields }] } });
    let arguments = json!({ "body": { "sort": "ID", "limit": 2 } });
    let result = Exchange::default().result(&properties, &arguments, &json!([1, 2]));
    assert_eq!(
        result["_mcpgen"]["next"],
        json!({ "body": { "sort": "ID", "limit": 2, "offset": 2 } })
    );
}

#[test]
fn configuration_names_what_no_convention_does() {
    let properties = json!({ "body": { "type": "object", "properties": typed("bookmark") } });
    let paging = Paging {
        cursor: Some("body.bookmark".into()),
        next_cursor: Some("state.mark".into()),
        ..Paging::default()
    };
    assert_eq!(unknown_paging_argument(&paging, &tool(&properties).1), None);
    assert_eq!(
        unknown_paging_argument(&paging, &tool(&typed("bookmark")).1),
        Some("body.bookmark")
    );
    let exchange = Exchange { configured: Some(paging), ..Exchange::default() };
    let result = exchange.result(&properties, &json!({}), &json!({ "state": { "mark": "c" } }));
    assert_eq!(result["_mcpgen"]["next"], json!({ "body": { "bookmark": "c" } }));
}

#[test]
fn a_cursor_need_not_be_selected() {
    let body = json!({ "items": [1], "cursor": "c" });
    let notes = |shape| {
        let exchange = Exchange { shape, ..Exchange::default() };
        exchange.result(&typed("cursor"), &json!({}), &body)["_mcpgen"].take()
    };
    let items = ["items".to_owned()];
    assert_eq!(notes(Shape { fields: Some(&items), ..Shape::default() })["next"]["cursor"], "c");
}

#[test]
fn a_next_page_that_would_skip_cut_items_is_not_called_next() {
    let shape = Shape { budget: Some(1000), is_read: true, ..Shape::default() };
    let body = json!({ "items": vec!["x".repeat(100); 20], "next_cursor": "c" });
    // There is no size to lower, or the backend ignores it.
    for (names, arguments) in [("cursor", json!({})), ("cursor limit#", json!({ "limit": 5 }))] {
        let result =
            Exchange { shape, ..Exchange::default() }.result(&typed(names), &arguments, &body);
        let notes = &result["_mcpgen"];
        assert!(notes.get("next").is_none() && notes["skip_to"]["cursor"] == "c", "{notes}");
    }
}

#[test]
fn pages_that_count_from_zero_are_not_skipped() {
    let spring = json!({"content": [1, 2], "number": 0, "totalPages": 3, "last": false});
    assert_eq!(next("page#", json!({}), spring), json!({"page": 1}));
    let silent = json!({"items": [1, 2], "total": 6});
    assert_eq!(next("page#", json!({"page": 0}), silent), json!({"page": 1}));
}

#[test]
fn a_filter_called_after_is_no_cursor() {
    let (filter, second) =
        (json!({"after": "2024-01-01"}), json!({"after": "2024-01-01", "page": 2}));
    let events = json!({"data": [{"id": "e1"}, {"id": "e2"}], "has_more": true});
    assert_eq!(next("after page#", filter.clone(), events.clone()), second);
    assert_eq!(linked("after page#", filter.clone(), "<?page=2>; rel=next")["next"], second);
    let dated = json!({"after": {"type": "string", "format": "date"}});
    assert_eq!(Exchange::default().result(&dated, &filter, &events)["_mcpgen"].get("next"), None);
}

#[test]
fn a_partial_list_says_so_even_if_no_argument_turns_its_pages() {
    let notes = |names, arguments: Value, body: Value| {
        Exchange::default().result(&typed(names), &arguments, &body)["_mcpgen"].take()
    };
    for (key, fact) in [
        ("has_more", json!(true)),
        ("total", json!(57)),
        ("@odata.count", json!(57)),
        ("nextPageToken", json!("t2")),
        ("next", json!("/pots/page/2")),
    ] {
        let body = json!({ "value": [1], key: fact });
        assert!(
            notes("start_date", json!({ "start_date": "2020" }), body)["more"].is_string(),
            "{key}"
        );
    }
    for whole in
        [json!({ "items": [1], "total": 4999 }), json!({ "data": [1], "next": "2030-01-01" })]
    {
        assert_eq!(notes("id", json!({}), whole), Value::Null);
    }
}

#[test]
fn an_offset_that_is_declared_as_text_counts_items_when_there_is_a_total() {
    let headers = PageHeaders { total: Some(5), ..PageHeaders::default() };
    let exchange = Exchange { headers, ..Exchange::default() };
    let notes = |offset| {
        exchange.result(&typed("offset"), &json!({ "offset": offset }), &json!([1, 2]))["_mcpgen"]
            .take()
    };
    assert_eq!(notes("1")["next"], json!({ "offset": "3" }));
    assert_eq!(notes("3"), json!({ "total": 5 }));
}
