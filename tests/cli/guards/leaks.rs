//! A masked value and a secret are planted in random replies, and must come out nowhere.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use fastrand::Rng;
use mcpgen_runtime::{
    Api, BackendOptions, Context, Result, Server, Tool, mcp_prompt, mcp_resource,
};

use super::*;
use crate::support::{Client, Reply, Run};

/// Each has a marker that no escaping of ours changes, so that a part of one is noticed too.
const SECRET: &str = "Zq7Xk2-kiln/9f8e7d6c5b4a";
const MASKED: &str = "Vw3Jm5@example.com";
const MARKERS: [&str; 5] = ["Zq7Xk2", "9f8e7d6c", "Vw3Jm5", "%5A%71%37", "u005a"];

/// It is in every reply, so that the test can tell a guard from a server that shows nothing.
const HARMLESS: &str = "celadon";

const MASKS: &str = "mask = ['owner.email']";

fn any_reply(rng: &mut Rng) -> Reply {
    let status = rng.choice([200, 200, 200, 201, 400, 404, 409, 422, 500]).unwrap();
    // Around each size at which a quote, the details, a failure's body or a result is cut.
    let size = rng.choice([0, 0, 290, 990, 3990, 8150, 24_950, 65_500, 200_000]).unwrap();
    let filler = "x".repeat(size + rng.usize(..40));
    let spell = |spell: fn(u8) -> String| String::from_iter(SECRET.bytes().map(spell));
    let secret = match rng.u8(..5) {
        0 => spell(|byte| format!("%{byte:02X}")),
        1 => BASE64_STANDARD.encode(format!("{}{SECRET}", "k".repeat(rng.usize(..3)))),
        _ => SECRET.to_owned(),
    };
    let echo = if status >= 400 { MASKED } else { "" };
    let message = format!("{filler} {} {}", [&*secret, echo][size % 2], [echo, &secret][size % 2]);
    let owner = json!({"email": MASKED, "token": secret});
    let value = match rng.bool() {
        true => json!({"glaze": HARMLESS, "message": message, "owner": owner}),
        false => json!({"glaze": HARMLESS, "owner": owner, "message": message}),
    };
    let json = value.to_string();
    let not_quite = json.replacen('{', r#"{"score":NaN,"#, 1);
    let (media_type, body) = match rng.u8(..17) {
        0 => ("application/json", json.replace(SECRET, &spell(|byte| format!("\\u{byte:04x}")))),
        1 => ("application/problem+json", format!("\u{feff}{value:#}")),
        2 => ("application/json", format!("[{json},{json}]")),
        3 => ("application/json", not_quite),
        4 => ("application/json", format!(")]}}'\n{json}")),
        5 => ("application/json", json[..json.len() - 2].to_owned()),
        6 => ("application/json", json!({"payload": json}).to_string()),
        7 => ("application/x-ndjson", format!("{json}\n{not_quite}\n")),
        8 => ("text/event-stream", format!("data: {json}\n\ndata: {not_quite}\n\n")),
        9 => ("text/plain", json),
        10 => ("text/html", format!("<pre>{}</pre>", json.replace('"', "&quot;"))),
        11 => ("text/plain", json.replace('"', "'")),
        12 => ("text/xml", format!("<owner><email>{MASKED}</email>{message}</owner>")),
        13 => ("text/csv", format!("owner,email,note\nann,{MASKED},{message}\n")),
        14 => ("application/octet-stream", format!("\0{}", if rng.bool() { json } else { secret })),
        _ => ("application/json", json),
    };
    let mut reply = Reply::new(status, media_type, body);
    reply.headers.push(("x-request-id", SECRET.into()));
    reply.headers.push(("link", format!("</pot?cursor={SECRET}>; rel=\"next\"")));
    reply.headers.push(("location", format!("/pots/7?key={SECRET}")));
    reply.headers.push(("x-owner-email", MASKED.into()));
    reply.headers.push(("x-next-cursor", SECRET.into()));
    reply.headers.push(("content-disposition", format!("inline; filename=\"{SECRET}.txt\"")));
    reply
}

#[track_caller]
fn assert_clean(place: &str, text: &str) {
    // Files reach a client in base64, and a backend may have put a secret into that as well.
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    let decoded = words.filter_map(|word| BASE64_STANDARD.decode(word).ok());
    let decoded = String::from_iter(decoded.map(|it| String::from_utf8_lossy(&it).into_owned()));
    for text in [text, &decoded] {
        for marker in MARKERS {
            if let Some(at) = text.find(marker) {
                let around = String::from_utf8_lossy(&text.as_bytes()[at.saturating_sub(200)..]);
                panic!("{marker} is in {place}: {around:.400}");
            }
        }
    }
}

/// It gives whatever reply was planted last. A job ends with it, and starts with it unless it fails.
fn kiln() -> (Backend, Arc<Mutex<Reply>>, Value) {
    let planted = Arc::new(Mutex::new(Reply::json("{}")));
    let current = planted.clone();
    let backend = Backend::start(move |request| {
        let mut reply = current.lock().unwrap().clone();
        match request.target.as_str() {
            "/slow" | "/quick" => {
                if reply.status >= 400 {
                    reply = Reply::json("{}");
                }
                reply.status = 202;
                reply.headers.retain(|(name, _)| *name != "location");
                reply.headers.push(("location", format!("{}/status", request.target)));
            }
            "/slow/status" => {
                reply = Reply::json(json!({"status": "running"}));
                reply.headers.push(("retry-after", "60".into()));
            }
            _ => {}
        }
        reply
    });
    let cursor = json!([{"name": "cursor", "in": "query", "schema": {"type": "string"}}]);
    let post = |id| json!({"post": operation(id, json!([]))});
    let paths = json!({
        "/pot": {"get": operation("get_pot", cursor), "post": operation("add_pot", json!([]))},
        "/slow": post("fire_slowly"),
        "/quick": post("fire_quickly"),
    });
    (backend, planted, paths)
}

#[test]
fn nothing_leaks_from_a_call_a_batch_a_job_or_a_mount() {
    let (backend, planted, paths) = kiln();
    // The mounted server knows neither the secret nor the mask, and cuts no result.
    let mounted = Site::new(paths.clone(), &backend, "server.max_result_chars = 9000000");
    let settings = format!(
        "backend.reply_headers = ['location', 'x-owner-email', 'x-request-id']\n\
         backend.token = '{SECRET}'\nstate.url = 'sqlite://state.db'\njournal.enabled = true\n\
         tools.'*'.{MASKS}\n[mounts.m]\ncommand = '{}'\nargs = ['serve']\ncwd = '{}'\n\
         connect_timeout = '1m'",
        env!("CARGO_BIN_EXE_mcpgen"),
        mounted.0.path().display(),
    );
    let site = Site::new(paths, &backend, &settings);
    let mut command = site.mcpgen(&["serve", "--tools", "search", "--scripts"]);
    let mut client = Client::start(command.env("MCPGEN_LOG", "debug"));

    let (mut rng, mut showed) = (Rng::with_seed(13), BTreeSet::new());
    for round in 0..100 {
        let reply = any_reply(&mut rng);
        // The other server would cut a long error, and wrap events, before this one saw them.
        let is_relayed_whole = match reply.status {
            ..300 => reply.headers[0].1 != "text/event-stream",
            _ => reply.body.len() < 290,
        };
        *planted.lock().unwrap() = reply;
        let mut tools = vec!["get_pot", "add_pot", "fire_slowly", "fire_quickly", "call_tool"];
        tools.extend(is_relayed_whole.then_some("m_get_pot"));
        // It turns what it was given round, where no later guard would recognise anything.
        let code = "const got = await tools.get_pot().catch(error => error);
                    const seen = JSON.stringify([got, got?._mcpgen]).replace(/x{9,}|(eHh4)+/g, ' ');
                    return [...seen].reverse().join('')";
        let seen = client.call("run_script", json!({"code": code}))["structuredContent"].take();
        let seen = String::from_iter(seen["result"].as_str().unwrap().chars().rev());
        assert_clean(&format!("round {round} of a script"), &seen);
        showed.extend(seen.contains(HARMLESS).then_some("run_script"));
        for tool in tools {
            let calls = json!({"calls": [{"tool": "get_pot"}, {"tool": "fire_slowly"}]});
            let arguments = if tool == "call_tool" { calls } else { json!({}) };
            let result = client.call(tool, arguments).to_string();
            assert_clean(&format!("round {round} of {tool}"), &result);
            showed.extend(result.contains(HARMLESS).then_some(tool));
        }
    }
    assert_eq!(showed.len(), 7, "{showed:?}");
    assert_clean("the log", &client.finish());
    let journal = site.mcpgen(&["journal", "--json"]).exits(0).out;
    assert!(journal.contains("The backend answered 409"));
    assert_clean("the journal", &journal);
}

#[test]
fn nothing_leaks_from_the_parts_of_a_text_or_from_a_search() {
    let (backend, planted, paths) = kiln();
    let settings = format!("backend.token = '{SECRET}'\ntools.'*'.{MASKS}");
    let site = Site::new(paths, &backend, &settings);
    let mut client = Client::start(&mut site.mcpgen(&["serve"]));
    let (mut rng, mut continued, mut decoded, mut found) = (Rng::with_seed(17), 0, 0, 0);
    for round in 0..220 {
        let mut reply = any_reply(&mut rng);
        if reply.body.len() > 100_000 {
            continue;
        }
        // Wrapped so narrowly that the guard sees nothing until the file is decoded.
        if reply.status == 200 && rng.bool() {
            let encoded = BASE64_STANDARD.encode(&reply.body);
            let lines = Vec::from_iter(encoded.as_bytes().chunks(3).map(String::from_utf8_lossy));
            reply = Reply::json(json!({"encoding": "base64", "content": lines.join("\n")}));
        }
        *planted.lock().unwrap() = reply;
        // Only the number of matches could tell of a word that is hidden.
        for word in ["", HARMLESS, "x", "Zq7X", "Vw3J"] {
            let (mut arguments, mut texts) = (json!({ "_match": word }), String::new());
            while !arguments.is_null() {
                let result = client.call("get_pot", arguments);
                assert_clean(&format!("round {round}, with `{word}`"), &result.to_string());
                let first = result["content"][0]["text"].as_str().unwrap_or_default();
                let first = first.parse::<Value>().unwrap_or_default();
                let notes = &first["_mcpgen"];
                let has_matches = notes["matches"].as_u64().is_some_and(|count| count > 0);
                assert!(!has_matches || word.len() != 4, "round {round}: {word} is found");
                found += usize::from(has_matches);
                decoded += usize::from(notes["decoded"].is_string());
                continued += usize::from(notes["cut"]["parts"][0]["from"].is_number());
                // A secret must not be whole again once the parts are joined.
                let strings = first.as_object().into_iter().flat_map(|it| it.values());
                texts.extend(
                    strings.chain([&result["content"][1]["text"]]).filter_map(Value::as_str),
                );
                arguments = notes["next"]["arguments"].clone();
            }
            assert_clean(&format!("the parts of round {round}"), &texts.replace('…', ""));
        }
    }
    assert!(continued > 20 && decoded > 10 && found > 20, "{continued} {decoded} {found}");
}

#[test]
fn nothing_leaks_through_a_hand_written_tool() {
    let (backend, planted, paths) = kiln();
    let site = Site::new(paths, &backend, "");
    site.mcpgen(&["pull", "--spec", "kiln.json", "--out", "crate", "--name", "kiln"]).exits(0);
    let lock = fs::read_to_string(site.0.path().join("crate/mcpgen.lock.json")).unwrap();
    // It hides what it was given where no mask or search for a secret would find it.
    let reverse = Tool::builder("reverse").handler(|cx, _| async move {
        let seen = format!("{:?}", cx.call("get_pot", json!({})).await);
        mcpgen_runtime::Output::json(&String::from_iter(seen.chars().rev()))
    });
    let relay = Tool::builder("relay").handler(|cx, _| cx.call("get_pot", json!({})).into_future());
    let server = Server::builder("kiln")
        .api(Api::new(lock.leak(), []))
        .backend(|_| BackendOptions::default().base_url(&backend.url).token(SECRET))
        .allow_writes(true)
        .mask("get_pot", "owner.email")
        .tool(reverse)
        .tool(relay)
        .build()
        .unwrap();

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (mut rng, mut shown) = (Rng::with_seed(14), 0);
    for round in 0..200 {
        *planted.lock().unwrap() = any_reply(&mut rng);
        let call = |tool| runtime.block_on(server.context().call(tool, json!({})).into_future());
        let seen = String::from_iter(call("reverse").unwrap().as_json().unwrap().chars().rev());
        assert_clean(&format!("round {round}"), &seen);
        shown += usize::from(seen.contains(HARMLESS));
        let files =
            call("relay").map(|it| it.content().iter().map(|it| it.as_bytes().to_vec()).collect());
        let files: Vec<Vec<u8>> = files.unwrap_or_default();
        assert_clean(
            &format!("a file of round {round}"),
            &String::from_utf8_lossy(&files.concat()),
        );
    }
    assert!(shown > 50, "{shown}");
}

#[test]
fn nothing_leaks_from_a_prompt_or_a_resource() {
    #[mcp_resource(uri = "kiln://bytes")]
    fn bytes(cx: &Context) -> Result<Vec<u8>> {
        Ok(text(cx)?.into())
    }
    #[mcp_resource(uri = "kiln://text")]
    fn text(cx: &Context) -> Result<String> {
        Ok(cx.state::<Reply>()?.body.clone())
    }
    #[mcp_prompt]
    fn quote(cx: &Context) -> Result<String> {
        text(cx)
    }
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let asked = [
        ("resources/read", "uri", "kiln://bytes"),
        ("resources/read", "uri", "kiln://text"),
        ("resources/read", "uri", &format!("kiln://{SECRET}")),
        ("prompts/get", "name", "quote"),
    ];
    let requests = String::from_iter(asked.iter().map(|&(method, key, name)| {
        let params = json!({key: name, "_meta": meta});
        format!(
            "{}\n",
            json!({"jsonrpc": "2.0", "id": name.len(), "method": method, "params": params})
        )
    }));

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (mut rng, mut shown, mut withheld) = (Rng::with_seed(18), 0, 0);
    for reply in (0..120).map(|_| any_reply(&mut rng)).filter(|reply| reply.status < 400) {
        let server = Server::builder("kiln").state(reply).mask("*", "owner.email");
        let server = server.resource(bytes::resource()).resource(text::resource());
        let server = server.prompt(quote::prompt()).build().unwrap();
        server.add_secret(SECRET);
        let ((output, mut read), mut answers) = (tokio::io::duplex(8 << 20), String::new());
        let input = std::io::Cursor::new(requests.clone());
        runtime.block_on(server.serve_streams(input, output, std::future::pending())).unwrap();
        runtime.block_on(tokio::io::AsyncReadExt::read_to_string(&mut read, &mut answers)).unwrap();
        assert_eq!(answers.lines().count(), asked.len());
        assert_clean("a prompt or a resource", &answers);
        shown += answers.matches(HARMLESS).count();
        withheld += answers.matches("is withheld").count();
    }
    assert!(shown > 20 && withheld > 20, "{shown} {withheld}");
}

#[test]
fn nothing_leaks_from_a_compiled_hand_written_tool_into_the_log_or_the_journal() {
    let (backend, planted, paths) = kiln();
    let settings = format!(
        "backend.token = '{SECRET}'\nstate.url = 'sqlite://state.db'\njournal.enabled = true\n\
         tools.'*'.{MASKS}"
    );
    let site = Site::new(paths, &backend, &settings);
    let mut command = crate::compiled::binary(&["--config", "mcpgen.toml"]);
    command.current_dir(&site.0).env("WITH_OWN_TOOLS", "1").env("MCPGEN_LOG", "debug");
    let (mut client, mut rng) = (Client::start(&mut command), Rng::with_seed(16));
    for round in 0..100 {
        *planted.lock().unwrap() = any_reply(&mut rng);
        let result = client.call("copy_book", json!({"id": 1})).to_string();
        assert!(!backend.take().is_empty(), "{result}");
        assert_clean(&format!("round {round}"), &result);
    }
    let (log, journal) = (client.finish(), site.mcpgen(&["journal", "--json"]).exits(0).out);
    assert!(log.contains("copy_book") && journal.contains("copy_book"));
    assert!(journal.contains("[redacted]") && journal.contains("[masked]"));
    assert_clean("the log", &log);
    assert_clean("the journal", &journal);
}
