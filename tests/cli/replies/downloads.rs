use std::fs;

use super::*;
use crate::support::files;

const SECRET: &str = "Zq7Xk2-kiln-9f8e7d6c5b4a";

/// Serves a file that has `end` after `size` other bytes.
fn kiln(settings: &str) -> (Backend, Site, Client) {
    let backend = Backend::start(|request| {
        let header = |name: &str| request.headers.get(name).cloned().unwrap_or_default();
        let body = "x".repeat(header("size").parse().unwrap()) + &header("end");
        let disposition = format!("attachment; filename=\"{}\"", header("name"));
        let reply = Reply::new(200, "application/pdf", body);
        with_headers(reply, &[("content-disposition", &disposition)])
    });
    let parameters = ["size", "end", "name"].map(|name| json!({"name": name, "in": "header"}));
    let paths = json!({"/report": {"get": operation("get_report", json!(parameters))}});
    let site = Site::new(paths, &backend, settings);
    fs::create_dir(site.0.path().join("saved")).unwrap();
    let client = serve(&site);
    (backend, site, client)
}

#[test]
fn a_download_keeps_its_name_and_a_large_one_needs_a_folder() {
    let (_backend, _site, mut client) = kiln("backend.max_reply_size = 1000");
    let result = client.call("get_report", json!({"size": 9, "name": "firing-12.pdf"}));
    assert_eq!(notes(&result), json!({"file": {"name": "firing-12.pdf"}}));
    assert_eq!(result["content"][1]["type"], "resource");
    let error = error_of(&client.call("get_report", json!({"size": 1001})));
    assert_eq!(error["code"], "too_large");
    assert!(error["message"].as_str().unwrap().contains("download_folder"), "{error}");
}

#[test]
fn a_large_download_is_saved_inside_the_folder_under_a_new_name() {
    let (_backend, site, mut client) = kiln("backend.download_folder = 'saved'");
    let folder = site.0.path().join("saved").canonicalize().unwrap();
    let size = (1 << 20) + 1;
    for (name, size, saved_as) in [
        ("../kiln.json", 17 << 20, "kiln.json"),
        ("kiln.json", size, "kiln-2.json"),
        ("..", size, "get_report"),
    ] {
        let result = client.call("get_report", json!({"size": size, "name": name}));
        let file = notes(&result)["file"].take();
        assert_eq!((&file["path"], &file["bytes"]), (&json!(folder.join(saved_as)), &json!(size)));
        assert!(fs::read(folder.join(saved_as)).unwrap() == vec![b'x'; size]);
    }
    let small = client.call("get_report", json!({"size": 9}));
    assert_eq!(small["content"][0]["type"], "resource");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_download_with_a_secret_or_a_masked_field_is_not_kept() {
    let settings = format!(
        "backend.download_folder = 'saved'\nbackend.max_reply_size = 1000\n\
         backend.token = '{SECRET}'\ntools.'*'.mask = ['owner.email']"
    );
    let (_backend, site, mut client) = kiln(&settings);
    let saved = || Vec::from_iter(files(&site.0.path().join("saved")).into_keys());
    for (end, why) in [(SECRET, "credential"), ("<email>ann</email>", "masked")] {
        let notes = notes(&client.call("get_report", json!({"size": 2000, "end": end})));
        assert!(notes["withheld"].as_str().unwrap().contains(why), "{notes}");
        assert_eq!(saved(), [""; 0]);
    }
    client.call("get_report", json!({"size": 2000, "name": format!("{SECRET}.pdf")}));
    assert_eq!(saved(), ["[redacted].pdf"]);
}

#[test]
fn an_export_in_json_lines_is_saved_like_any_file() {
    let lines = "{\"n\":1}\n".repeat(200_000);
    let reply = Reply::new(200, "application/x-ndjson", &lines);
    let reply = with_headers(reply, &[("content-disposition", "attachment; filename=pots.jsonl")]);
    let backend = Backend::start(move |_| reply.clone());
    let paths = json!({"/export": {"get": operation("export", json!([]))}});
    let site = Site::new(paths, &backend, "backend.download_folder = '.'");
    serve(&site).call("export", json!({}));
    assert!(fs::read_to_string(site.0.path().join("pots.jsonl")).unwrap() == lines);
}
