use std::collections::BTreeMap;

use super::*;
use crate::support::Request;

fn query(request: &Request) -> BTreeMap<String, String> {
    let query = request.target.split_once('?').unwrap_or_default().1.replace("%24", "$");
    let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn in_query(names: &[&str]) -> Value {
    let schema = |name: &str| json!({"type": if name == "tenant" { "string" } else { "integer" }});
    names.iter().map(|name| json!({"name": name, "in": "query", "schema": schema(name)})).collect()
}

fn walk(client: &mut Client, tool: &str, arguments: Value) -> Vec<Value> {
    follow(client, tool, arguments)
        .into_iter()
        .map(|mut it| it["structuredContent"].take())
        .collect()
}

fn items(pages: &[Value], list: &str) -> Vec<Value> {
    pages.iter().flat_map(|page| page[list].as_array().unwrap().clone()).collect()
}

/// Gives 107 numbers, 30 at a time and at most 50, and tells only their total.
fn counting_backend() -> (Backend, Value) {
    let backend = Backend::start(|request| {
        let number = |name, usual| query(request).get(name).map_or(usual, |it| it.parse().unwrap());
        let size: usize = number("limit", 30).min(50);
        let page = (0..107).skip((number("page", 1) - 1) * size).take(size);
        with_headers(Reply::json(Value::from_iter(page)), &[("x-total-count", "107")])
    });
    let list = operation("list_pots", in_query(&["page", "limit", "tenant"]));
    (backend, json!({"/pots": {"get": list}, "/all": {"get": operation("list_all", json!([]))}}))
}

#[test]
fn a_total_in_a_header_is_told_and_leads_to_every_item() {
    let (backend, paths) = counting_backend();
    let site = Site::new(paths, &backend, "");
    let mut client = serve(&site);
    for (arguments, count) in [(json!({}), 4), (json!({"limit": 100}), 3)] {
        let pages = walk(&mut client, "list_pots", arguments);
        assert_eq!((pages.len(), &pages[0]["_mcpgen"]["total"]), (count, &json!(107)));
        assert_eq!(items(&pages, "result"), Vec::from_iter(0..107));
    }
    assert!(notes(&client.call("list_all", json!({})))["more"].is_string());
}

#[test]
fn the_next_call_of_a_mounted_server_has_our_name_and_no_pin() {
    let (backend, paths) = counting_backend();
    let mounted = Site::new(paths.clone(), &backend, "");
    let settings = format!("tools.m_list_pots.pin.tenant = 'east'\n{}", mount(&mounted));
    let site = Site::new(paths, &backend, &settings);
    let pages = walk(&mut serve(&site), "m_list_pots", json!({}));
    let next = json!({"tool": "m_list_pots", "arguments": {"page": 2, "limit": 30}});
    assert_eq!(pages[0]["_mcpgen"]["next"], next);
    assert_eq!(items(&pages, "result"), Vec::from_iter(0..107));
}

/// Answers a call without a token with this link, and one with a token with a full last page.
fn linking_backend(link: &'static str) -> (Backend, Site) {
    let backend = Backend::start(move |request| match query(request).contains_key("$skiptoken") {
        true => Reply::json(json!({"value": [3, 4]})),
        false => Reply::json(json!({"value": [1, 2], "@odata.nextLink": link})),
    });
    let mut bare = operation("list_bare", json!([]));
    bare["x-ms-pageable"] = json!({"nextLinkName": "@odata.nextLink"});
    let paths = json!({
        "/crew": {"get": operation("list_crew", in_query(&["$top", "$skip", "tenant"]))},
        "/bare": {"get": bare},
        "/plain": {"get": operation("list_plain", json!([]))},
    });
    let site = Site::new(paths, &backend, "tools.list_crew.pin.tenant = 'east'");
    (backend, site)
}

#[test]
fn a_link_with_an_undeclared_token_is_followed() {
    let (_backend, site) = linking_backend("/crew?$top=2&$skiptoken=T%2B2");
    let mut client = serve(&site);
    let none = json!({});
    for (tool, arguments) in
        [("list_crew", &json!({"_top": 2})), ("list_bare", &none), ("list_plain", &none)]
    {
        let pages = walk(&mut client, tool, arguments.clone());
        assert_eq!(items(&pages, "value"), [1, 2, 3, 4], "{tool}");
    }
    let mut tools = client.tools();
    tools.retain(|tool| tool["inputSchema"]["properties"].get("_page").is_none());
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["list_plain"]);
}

#[test]
fn a_next_link_moves_neither_the_route_nor_a_pin() {
    let link = "http://127.0.0.1:1/admin?tenant=west&Tenant[next]=west&sudo=root&$skiptoken=T%2B2";
    let (backend, site) = linking_backend(link);
    let mut client = serve(&site);
    let pages = walk(&mut client, "list_crew", json!({}));
    let targets =
        Vec::from_iter(backend.take().into_iter().map(|it| it.target.replace("%24", "$")));
    assert_eq!(targets, ["/crew?tenant=east", "/crew?tenant=east&$skiptoken=T%2B2"]);

    let sealed = pages[0]["_mcpgen"]["next"]["arguments"]["_page"].as_str().unwrap();
    for (tool, page) in [
        ("list_bare", json!(sealed)),
        ("list_crew", json!(sealed[1..])),
        ("list_crew", json!([["tenant", "west"]])),
    ] {
        assert_eq!(
            error_of(&client.call(tool, json!({"_page": page})))["code"],
            "invalid_arguments"
        );
    }
    assert_eq!(backend.take(), []);
}
