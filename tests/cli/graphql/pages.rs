//! Relay connections, at the top of a result and inside it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::served::*;
use crate::support::Client;

/// The results of a call, and of each `next` after it.
fn walk(client: &mut Client, tool: &str, arguments: Value) -> Vec<Value> {
    let mut pages = vec![client.data(tool, arguments)];
    while let Some(next) = pages[pages.len() - 1]["_mcpgen"].get("next").cloned() {
        assert!(pages.len() < 2 * POTS, "{next}");
        pages.push(client.data(tool, next["arguments"].clone()));
    }
    pages
}

fn ids(pages: &[Value], list: &str) -> Vec<usize> {
    let rows = pages.iter().flat_map(|page| page.pointer(list).and_then(Value::as_array).unwrap());
    rows.map(|row| row.get("node").unwrap_or(row)["id"].as_str().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn a_connection_is_read_forwards_and_backwards_with_the_same_selection() {
    let studio = Studio::new("");
    let mut client = studio.serve();
    let pages = walk(&mut client, "pots", json!({}));
    assert_eq!((pages.len(), &pages[0]["_mcpgen"]["total"]), (2, &json!(POTS)));
    assert_eq!(ids(&pages, "/nodes"), Vec::from_iter(0..POTS));

    let pages = walk(&mut client, "pots", json!({"first": 7, "_select": "edges { node { id } }"}));
    assert_eq!(ids(&pages, "/edges"), Vec::from_iter(0..POTS));

    for (mut arguments, end) in [(json!({"last": 7}), POTS), (json!({"before": "c28"}), 28)] {
        arguments["_select"] = "rows: nodes { id }".into();
        let mut pages = walk(&mut client, "pots", arguments);
        pages.reverse();
        assert_eq!(ids(&pages, "/rows"), Vec::from_iter(0..end));
    }
}

#[test]
fn no_row_is_skipped_when_the_budget_cuts_a_page() {
    let studio = Studio::new("tools.pots.max_result_chars = 2000");
    let mut client = studio.serve();
    for size in ["first", "last"] {
        for (selection, list) in [
            ("", "/nodes"),
            ("edges { cursor node { id note } }", "/edges"),
            ("edges { node { id note } }", "/edges"),
            ("nodes { id } rows: edges { node { id note } }", "/rows"),
            ("edges { cursor } nodes { id note }", "/nodes"),
        ] {
            let pages = walk(&mut client, "pots", json!({size: 20, "_select": selection}));
            assert!(pages[0]["_mcpgen"]["cut"].is_object(), "{}", pages[0]);
            let seen = BTreeSet::from_iter(ids(&pages, list));
            assert_eq!(seen, BTreeSet::from_iter(0..POTS), "{size} {selection}");
        }
    }
}

#[test]
fn a_nested_connection_gets_a_size_and_says_that_it_has_more() {
    let studio = Studio::new("");
    let found = studio
        .serve()
        .data("kiln", kiln("pots { nodes { id } } end: pots(last: 2) { nodes { id } }"));
    assert_eq!(found["pots"]["pageInfo"], json!({"hasNextPage": true, "endCursor": "c9"}));
    assert_eq!(found["end"]["pageInfo"], json!({"hasPreviousPage": true, "startCursor": "c28"}));
}

#[test]
fn an_operation_pages_the_connection_that_its_variables_move() {
    let own = r#"query Load($size: Int, $from: String) { kiln(id: "k") {
        held: pots(first: $size, after: $from) { nodes { id } pageInfo { hasNextPage endCursor } }
    } }"#;
    let studio = Studio::with_operations("", own);
    let pages = walk(&mut studio.serve(), "load", json!({}));
    assert_eq!(ids(&pages, "/kiln/held/nodes"), Vec::from_iter(0..POTS));
}

#[test]
fn an_operation_is_paged_whatever_aliases_it_uses() {
    let own = "query Load($size: Int, $from: String, $few: Int, $to: String) {
        pots(first: $size, after: $from, last: $few, before: $to) {
            rows: nodes { id }
            info: pageInfo { more: hasNextPage endCursor }
            pageInfo { hasPreviousPage hasNextPage: startCursor }
        }
    }";
    let studio = Studio::with_operations("", own);
    let mut client = studio.serve();
    let pages = walk(&mut client, "load", json!({"size": 7}));
    assert_eq!(ids(&pages, "/pots/rows"), Vec::from_iter(0..POTS));
    let mut pages = walk(&mut client, "load", json!({"few": 7}));
    pages.reverse();
    assert_eq!(ids(&pages, "/pots/rows"), Vec::from_iter(0..POTS));
}

#[test]
fn a_page_that_is_cut_going_backwards_is_not_said_to_come_again() {
    let studio = Studio::new("tools.pots.max_result_chars = 2000");
    let pages = walk(&mut studio.serve(), "pots", json!({"last": 20}));
    let (shown, next) = (ids(&pages[..1], "/nodes"), ids(&pages[1..2], "/nodes"));
    assert_eq!((shown[0], next.last()), (POTS - 20, Some(&(POTS - 1))));
    let advice = pages[0]["_mcpgen"]["cut"]["advice"].as_str().unwrap();
    assert!(advice.starts_with("`next` asks for a smaller page from the same place"), "{advice}");
}

#[test]
fn a_page_that_cannot_be_turned_does_not_look_like_the_last() {
    let studio = Studio::new("tools.pots.pin = { after = 'c0' }");
    let page = studio.serve().data("pots", json!({"first": 2}));
    assert!(page["_mcpgen"]["more"].is_string(), "{page}");
}

#[test]
fn an_offset_skips_rows_only_once() {
    let studio = Studio::new("tools.stock.max_result_chars = 2000");
    let mut client = studio.serve();
    for size in [3, 20] {
        let selection = "edges { cursor node { id note } }";
        let arguments = json!({"first": size, "offset": 5, "_select": selection});
        let pages = walk(&mut client, "stock", arguments);
        assert_eq!(pages[0]["_mcpgen"]["cut"].is_object(), size == 20);
        assert_eq!(ids(&pages, "/edges"), Vec::from_iter(5..POTS));
    }
}

#[test]
fn a_default_size_holds_for_null_and_only_in_its_own_direction() {
    let studio = Studio::new("");
    let mut client = studio.serve();
    for (tool, arguments, sent) in [
        ("stock", json!({"first": null}), json!({})),
        ("pots", json!({"first": null}), json!({"first": 25})),
        ("stock", json!({"last": 2}), json!({"first": null, "last": 2})),
        ("stock", json!({"first": 5, "last": 2}), json!({"first": 5, "last": 2})),
    ] {
        client.data(tool, arguments);
        assert_eq!(studio.sent()["variables"], sent);
    }
    let mut pages = walk(&mut client, "stock", json!({"before": "c28"}));
    pages.reverse();
    assert_eq!(ids(&pages, "/nodes"), Vec::from_iter(0..28));
}
