//! The orchard's crate, built from a script and run.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn answer(request: &Request) -> Reply {
    let tree =
        json!({"__typename": "Tree", "id": "1", "name": "Ash", "planted": null, "height": null});
    let with = |key: &str, value: &str| {
        let mut tree = tree.clone();
        tree[key] = value.into();
        tree
    };
    let hive = json!({"__typename": "Hive", "id": "2", "name": "Hum", "hiveState": 8, "frames": 9});
    let found = [
        with("treeState", "FRUIT"),
        with("treeState", "SNOW"),
        hive,
        json!({"__typename": "Pond"}),
    ];
    let data = match request.body.contains("plantTree") {
        true => json!({"plantTree": {"tree": with("state", "REST"), "errors": []}}),
        false => json!({"search": found}),
    };
    Reply::json(json!({"data": data}))
}

#[test]
fn a_compiled_crate_has_typed_calls_and_follows_its_operation_files() {
    let backend = Backend::start(answer);
    let (sources, folder) = (crate_folder("orchard-sources"), crate_folder("orchard"));
    fs::create_dir(sources.join("queries")).unwrap();
    for (name, text) in files(fixture("orchard").as_ref()) {
        fs::write(sources.join(name), text).unwrap();
    }
    let mut pull = mcpgen(&["pull", "--config", "mcpgen.toml", "--build-script", "--out"]);
    pull.arg(&folder).args(["--runtime-path", CHECKOUT]).current_dir(&sources).exits(0);
    fs::copy(sources.join("tools.rs"), folder.join("src/tools.rs")).unwrap();
    let build = || cargo(&folder, &["build"]).env("MCPGEN_PULL", "1").exits(0).err;
    assert_eq!(build().matches("warning").count(), 1, "only that of the subscription");

    let flags = ["serve", "--allow-writes", "--base-url", &backend.url];
    let mut server = Client::start(&mut compiled("orchard", &flags));
    let survey = server.call("survey", json!({})).to_string();
    let wanted = r#"a tree in Fruit, a tree in SNOW, a hive of Some(8), a \"Pond\", "#;
    assert_has(&survey, &[wanted, "Ash, Ash, Hum of Some(9), more"]);
    let variables =
        || backend.take().pop().unwrap().body.parse::<Value>().unwrap()["variables"].take();
    assert_eq!(server.call("plant_oak", json!({}))["content"][0]["text"], "1");
    assert_eq!(variables(), json!({"input": {"name": "Oak", "planted": null}}));
    server.call("undo_oak", json!({}));
    assert_eq!(variables(), json!({"id": "1"}));
    // The server warns, and so fails this test, if a generated type loses any of these.
    for (tool, arguments) in [
        ("tree", json!({"by": {"id": "7"}})),
        ("tree", json!({"by": {"name": "Ash"}})),
        ("trees", json!({"after": null, "where": {"not": {"not": null, "state": []}}})),
        ("plant_tree", json!({"input": {"name": "", "notes": null, "stake": false}})),
        ("ripe", json!({"year": 2020, "near": null})),
    ] {
        server.call(tool, arguments.clone());
        assert_eq!(variables(), arguments);
    }
    server.finish();

    assert!(!build().contains("Compiling"));
    fs::write(sources.join("queries/new.graphql"), "query Newest { trees { nodes { id } } }")
        .unwrap();
    assert_has(&build(), &["differs from mcpgen.lock.json"]);
    assert_has(&compiled("orchard", &["list"]).exits(0).out, &["newest"]);
}
