//! Long texts, which are read in parts or searched, and the room that a batch shares.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use mcpgen_runtime::{Content, Effect, Server, Tool};

use super::*;
use crate::support::assert_has;

fn log() -> String {
    String::from_iter(
        (1..=2000)
            .map(|n| format!("{n},\"glaçure\",{}\n", ["fine", "cracked"][usize::from(n == 1400)])),
    )
}

/// Its `get_log` and `add_log` give whatever reply was planted last.
fn kiln(settings: &str) -> (Backend, Arc<Mutex<Reply>>, Site) {
    let planted = Arc::new(Mutex::new(Reply::new(200, "text/csv", log())));
    let current = planted.clone();
    let backend = Backend::start(move |request| match request.target.as_str() {
        "/version" => Reply::json(r#"{"v":1}"#),
        _ => current.lock().unwrap().clone(),
    });
    let giving = |id, media_type: &str| {
        let content = json!({media_type: {"schema": {}}});
        json!({"operationId": id, "responses": {"200": {"description": "Done.", "content": content}}})
    };
    let paths = json!({
        "/log": {"get": operation("get_log", json!([])), "post": operation("add_log", json!([]))},
        "/csv": {"get": giving("get_csv", "text/csv")},
        "/version": {"get": giving("get_version", "application/json")},
    });
    let site = Site::new(paths, &backend, settings);
    (backend, planted, site)
}

/// What a result says beside its notes: its text, or else the string at `key`.
fn text(result: &Value, key: &str) -> String {
    let blocks = result["content"].as_array().unwrap().iter().skip(1);
    let texts =
        blocks.map(|block| block.get("resource").unwrap_or(block)["text"].as_str().unwrap());
    let string = result["structuredContent"][key].as_str();
    string.map_or_else(|| texts.collect(), |it| it.trim_end_matches('…').to_owned())
}

fn read(client: &mut Client, tool: &str, arguments: Value, key: &str) -> String {
    follow(client, tool, arguments).iter().map(|part| text(part, key)).collect()
}

/// The results of a batch, whose whole answer is held to the budget.
#[track_caller]
fn batch(client: &mut Client, calls: Value, budget: usize) -> Vec<Value> {
    let answer = client.call("call_tool", json!({ "calls": calls }));
    let size = answer["content"][0]["text"].as_str().unwrap().chars().count();
    assert!(size <= budget, "{size}: {answer}");
    answer["structuredContent"]["results"].as_array().unwrap().clone()
}

#[test]
fn an_export_is_read_to_its_end_in_whole_lines_and_a_change_is_noticed() {
    let (_backend, planted, site) = kiln("server.max_result_chars = 9000");
    let mut client = serve(&site);
    let parts = follow(&mut client, "get_log", json!({}));
    assert!(parts.len() == 5 && parts.iter().all(|part| text(part, "").ends_with('\n')));
    assert_eq!(String::from_iter(parts.iter().map(|part| text(part, ""))), log());
    assert_has(&notes(&parts[0])["cut"]["advice"].to_string(), &["`next`", "`_match`"]);

    // Another replica goes on, until the text changes.
    let (mut replica, next) = (serve(&site), notes(&parts[0])["next"]["arguments"].take());
    assert_eq!(replica.call("get_log", next.clone()), parts[1]);
    planted.lock().unwrap().body += "one more\n";
    let message = error_of(&replica.call("get_log", next))["issues"][0]["message"].to_string();
    assert_has(&message, &["has changed"]);
    let anyway = json!({"_page": message.split('`').nth(1).unwrap()});
    assert_eq!(
        text(&parts[0], "") + &read(&mut replica, "get_log", anyway, ""),
        log() + "one more\n"
    );
}

#[test]
fn a_write_is_never_repeated_and_keeps_its_reply_if_a_field_is_misspelt() {
    let (backend, planted, site) = kiln("");
    let mut client = serve(&site);
    let cut = notes(&client.call("add_log", json!({})));
    assert!(cut["cut"].is_object() && cut.get("next").is_none());
    for arguments in [json!({"_page": "p0-9~"}), json!({"_match": "cracked"})] {
        assert_eq!(error_of(&client.call("add_log", arguments))["code"], "invalid_arguments");
    }
    assert_eq!(backend.take().len(), 1);

    *planted.lock().unwrap() = Reply::json(r#"{"id":7,"by":"Ann"}"#);
    let mut add =
        |field| client.call("add_log", json!({"_fields": [field]}))["structuredContent"].take();
    assert_eq!(add("id"), json!({"id": 7}));
    let whole = add("number");
    assert!(whole["by"] == "Ann" && whole["_mcpgen"]["unmatched"].is_array());
}

#[test]
fn match_is_listed_only_where_text_is_promised() {
    let (_backend, _, site) = kiln("");
    let mut client = serve(&site);
    let mut tools = client.tools();
    tools.retain(|tool| tool["inputSchema"]["properties"].get("_match").is_some());
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), ["get_csv"]);
    let found = text(&client.call("get_log", json!({"_match": "CRACKED"})), "");
    assert!(found.contains("\n1400:1400,\"glaçure\",cracked\n") && found.lines().count() == 5);
}

#[test]
fn a_file_in_base64_is_read_and_searched_as_text() {
    let (_backend, planted, site) = kiln("");
    let plant = |text: &str| {
        let encoded = BASE64_STANDARD.encode(text);
        let lines = Vec::from_iter(encoded.as_bytes().chunks(60).map(String::from_utf8_lossy));
        let file = json!({"name": "log.csv", "content": lines.join("\n"), "encoding": "base64"});
        *planted.lock().unwrap() = Reply::json(&file);
        file
    };
    let mut client = serve(&site);
    let small = plant("short");
    assert_eq!(client.call("get_log", json!({}))["structuredContent"], small);
    plant(&log());
    assert_eq!(client.call("get_log", json!({}))["structuredContent"]["encoding"], "utf-8");
    assert_eq!(read(&mut client, "get_log", json!({"_fields": ["content"]}), "content"), log());
    let found = text(&client.call("get_log", json!({"_match": "cracked"})), "");
    assert!(found.starts_with("content\n1398-1398,"), "{found}");
    plant("\0cracked");
    assert!(
        notes(&client.call("get_log", json!({"_match": "cracked"})))["not_decoded"].is_string()
    );
}

#[test]
fn a_long_string_in_an_item_is_read_before_the_next_item() {
    let body = |n: usize| format!("{n}é\n").repeat([1, 2000, 30][n % 3]);
    let backend = Backend::start(move |request| {
        let number = |name: &str, usual| {
            let value = request.target.replace("%24", "$");
            let value =
                value.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.parse().ok());
            value.unwrap_or(usual)
        };
        let start = number("offset=", number("$skiptoken=", 0));
        let end = 10.min(start + number("limit=", 4));
        let items =
            Value::from_iter((start..end).map(|n| json!({"id": n, "body": body(n), "x": 0})));
        Reply::json(match request.target.starts_with("/linked") {
            true => {
                json!({"value": items, "nextLink": (end < 10).then(|| format!("?$skiptoken={end}"))})
            }
            false => json!({"value": items, "total": 10}),
        })
    });
    let number = |name| json!({"name": name, "in": "query", "schema": {"type": "integer"}});
    let paths = json!({
        "/counted": {"get": operation("counted", json!([number("offset"), number("limit")]))},
        "/linked": {"get": operation("linked", json!([number("limit")]))},
    });
    let site = Site::new(paths, &backend, "server.max_result_chars = 3000");
    for tool in ["counted", "linked"] {
        let mut bodies = Vec::<String>::new();
        for part in follow(&mut serve(&site), tool, json!({"_fields": ["value.id", "value.body"]}))
        {
            if notes(&part)["cut"]["advice"].to_string().contains("smaller page") {
                continue;
            }
            match part["structuredContent"]["value"].as_array() {
                Some(items) => bodies
                    .extend(items.iter().map(|it| it["body"].as_str().unwrap().replace('…', ""))),
                None => *bodies.last_mut().unwrap() += &text(&part, "value[0].body"),
            }
        }
        assert_eq!(bodies, Vec::from_iter((0..10).map(body)), "{tool}");
    }
}

#[test]
fn a_mounted_text_is_read_to_its_end_whichever_server_cuts_it() {
    for (theirs, ours) in [(9000, 25_000), (90_000, 9000), (9000, 9000)] {
        let (_backend, _, mounted) = kiln(&format!("server.max_result_chars = {theirs}"));
        let settings = format!("server.max_result_chars = {ours}\ntools.m_get_log.effect = 'read'");
        let (_backend, _, site) = kiln(&format!("{settings}\n{}", mount(&mounted)));
        let mut client = serve(&site);
        assert_eq!(read(&mut client, "m_get_log", json!({}), ""), log());
        assert_has(
            &read(&mut client, "m_get_log", json!({"_match": "cracked"}), ""),
            &["cracked\n"],
        );
    }
    // Here it counts as a write, and only the server that knows better continues it.
    let (_backend, _, mounted) = kiln("server.max_result_chars = 9000");
    let (_backend, _, site) = kiln(&mount(&mounted));
    assert_eq!(read(&mut serve(&site), "m_get_log", json!({}), ""), log());
}

#[test]
fn a_mounted_server_gives_no_part_that_a_mask_could_not_read() {
    let (_backend, _, mounted) = kiln("");
    let (_other, _, site) = kiln(&format!("tools.'m_*'.mask = ['email']\n{}", mount(&mounted)));
    let mut client = serve(&site);
    let cut = notes(&client.call("m_get_log", json!({})));
    assert!(cut.get("next").is_none() && cut["more"].is_string(), "{cut}");
    assert_has(
        &error_of(&client.call("m_get_csv", json!({"_match": "@"}))).to_string(),
        &["masks"],
    );
}

#[test]
fn a_hand_written_read_is_continued_and_long_arguments_are_not_repeated() {
    let tool = Tool::builder("log").effect(Effect::Read);
    let tool =
        tool.input_schema(json!({"type": "object", "properties": {"why": {"type": "string"}}}));
    let tool =
        tool.handler(|_, _| async { mcpgen_runtime::Output::json(&json!({"log": log(), "n": 1})) });
    let server = Server::builder("kiln").tool(tool).build().unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let call = |arguments| {
        let output = runtime.block_on(server.call("log", arguments)).unwrap();
        let object = mcpgen_core::output::OutputParts::from(output).into_object().unwrap();
        assert!(object.chars().count() <= 25_000);
        object.parse::<Value>().unwrap()
    };
    let first = call(json!({"_fields": ["log"]}));
    let second = call(first["_mcpgen"]["next"]["arguments"].clone());
    let read = [&first, &second].map(|part| part["log"].as_str().unwrap().trim_end_matches('…'));
    assert_eq!((read.concat(), first.get("n")), (log(), None));
    assert_has(
        &call(json!({"why": "x".repeat(30_000)}))["_mcpgen"]["more"].to_string(),
        &["`_page`"],
    );
    let found = runtime.block_on(server.call("log", json!({"_match": "cracked"}))).unwrap();
    assert_has(found.content().iter().find_map(Content::as_text).unwrap(), &["1400:"]);
}

#[test]
fn a_batch_gives_its_spare_room_away_and_keeps_to_the_budget() {
    let (_backend, planted, site) = kiln("server.max_result_chars = 9000");
    let mut client = Client::start(&mut site.mcpgen(&["serve", "--tools", "search"]));
    let (mut next, mut read) = (json!({"tool": "get_log"}), String::new());
    while !next.is_null() {
        let mut calls = vec![json!({"tool": "get_version"}); 9];
        calls.insert(4, next);
        let mut results = batch(&mut client, calls.into(), 9000);
        assert_eq!(results[9]["result"], json!({"v": 1}));
        next = results[4]["result"]["_mcpgen"]["next"].take();
        let part = results[4]["result"]["content"][0]["text"].as_str().unwrap();
        assert!(part.len() > 6000 || next.is_null(), "{}", part.len());
        read += part;
    }
    assert_eq!(read, log());

    let ten = Value::from(vec![json!({"tool": "get_log"}); 10]);
    assert!(
        batch(&mut client, ten.clone(), 9000)
            .iter()
            .all(|it| it["result"]["_mcpgen"]["next"].is_object())
    );
    *planted.lock().unwrap() =
        Reply::new(409, "application/json", json!({"why": "x".repeat(3000)}));
    assert!(batch(&mut client, ten, 9000).iter().all(|it| it["error"]["status"] == 409));
}
