//! The other ways to a GraphQL tool: search, scripts, mounts, and the commands.

use serde_json::json;

use super::served::*;
use crate::support::*;

#[test]
fn a_tool_is_found_asked_about_and_called_in_search_mode() {
    let studio = Studio::new("");
    let mut client = studio.deployment.serve(&["--tools", "search"]);
    let found = client.data("find_tools", json!({"query": "kiln"}))["tools"][0].take();
    assert_eq!(found["name"], "kiln");
    assert_has(&found["inputSchema"].to_string(), &["_select"]);
    let calls =
        ["?Potter", "keeper { name }"].map(|it| json!({"tool": "kiln", "arguments": kiln(it)}));
    let results = client.data("call_tool", json!({"calls": calls}))["results"].take();
    assert_eq!(results[0]["result"]["__type"]["has"][2], "email: String");
    assert_eq!(results[1]["result"], json!({"keeper": {"name": "P"}}));
}

#[test]
fn a_script_looks_up_types_reads_every_page_and_is_told_of_a_failed_mutation() {
    let studio = Studio::new("scripts.enabled = true");
    let mut client = studio.serve();
    let code = "let count = 0;
        for await (const page of pages('pots', {first: 7, _select: 'nodes { id }'})) count += page.nodes.length;
        return [count, (await tools.add_pot({_select: '?'})).__type.name]";
    let answer = client.data("run_script", json!({"code": code}));
    assert_eq!(answer["result"], json!([POTS, "AddPot"]));
    assert!(!answer.to_string().contains("add_pot"), "a look-up is no write: {answer}");

    let answer = client.data("run_script", json!({"code": "await tools.add_pot({glaze: 'lead'})"}));
    assert_has(&answer["_mcpgen"]["warnings"].to_string(), &["add_pot", "failed"]);
}

#[test]
fn a_mount_takes_selections_and_none_passes_a_mask_of_the_gateway() {
    let backend = Backend::start(execute);
    let (spec, url, program) =
        (fixture("studio.graphql"), &backend.url, env!("CARGO_BIN_EXE_mcpgen"));
    let settings = format!(
        "tools.'*_kiln'.mask = ['name']\n\
         [mounts.near]\nspec = '{spec}'\nbackend.base_url = '{url}'\n\
         [mounts.far]\ncommand = '{program}'\ntrust_hints = true\nconnect_timeout = '1m'\n\
         args = ['serve', '--config', 'empty.toml', '--spec', '{spec}', '--base-url', '{url}']"
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mcpgen.toml"), settings).unwrap();
    std::fs::write(folder.path().join("empty.toml"), "").unwrap();
    let mut client = Client::start(mcpgen(&["serve"]).current_dir(&folder));
    let found = client.data("near_kiln", kiln("heat other: name"));
    assert_eq!(found, json!({"heat": 1280, "_mcpgen": {"masked": ["other"]}}));
    client.fails("far_kiln", kiln("other: name"), "invalid_arguments");
    for tool in ["near_pots", "far_pots"] {
        let arguments = json!({"first": 1, "_select": "nodes { id }"});
        let next = json!({"first": 1, "_select": "nodes { id }", "after": "c0"});
        assert_eq!(
            client.data(tool, arguments)["_mcpgen"]["next"],
            json!({"tool": tool, "arguments": next})
        );
    }
}

#[test]
fn a_dry_run_shows_the_query_and_check_finds_a_pin_that_names_nothing() {
    let studio = Studio::new("tools.kiln.pin = { since = 3 }");
    let arguments = kiln("log").to_string();
    let shown = studio.deployment.mcpgen(&["call", "kiln", &arguments, "--dry-run"]).exits(0).out;
    assert_has(&shown, &["POST ", "log(since: $v2)"]);
    assert_eq!(studio.backend.take(), []);
    studio.deployment.mcpgen(&["check"]).exits(0);

    let studio = Studio::new("tools.kiln.pin = { sinse = 3 }");
    assert_has(&studio.deployment.mcpgen(&["check"]).exits(2).err, &["`sinse` is pinned"]);
}
