//! Text is read in the encoding that it states, or else as UTF-8, and never by a guess.

use std::fs::{self, File};

use tempfile::{TempDir, tempdir};

use crate::support::{Backend, Reply, Run, assert_has, mcpgen};

const DESCRIPTION: &str = "openapi: 3.1.0
paths: {/orders: {get: {operationId: orders, parameters: [{name: list, in: query,
  schema: {type: string, enum: [Заказы]}}]}}}";
const ARGUMENTS: &str = "{\n\n\"list\": \"Заказы\"}";

fn windows_1251(text: &str) -> Vec<u8> {
    let byte = |c| if let 'А'..='я' = c { (c as u32 - 0x350) as u8 } else { c as u8 };
    text.chars().map(byte).collect()
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Each file that a call reads, with a Cyrillic word on its third line.
fn files(backend: &Backend) -> [(&'static str, String); 4] {
    let config = format!(
        "source = {{spec = 'api.yaml', overlays = ['edits.yaml']}}\nbackend.base_url = '{}'\n# Заказы",
        backend.url
    );
    let overlay = "overlay: 1.0.0\nactions: [{target: $, update: {tags: []}}]\n\
                   info: {title: Заказы, version: '1'}";
    [
        ("mcpgen.toml", config),
        ("api.yaml", DESCRIPTION.into()),
        ("edits.yaml", overlay.into()),
        ("standard input", ARGUMENTS.into()),
    ]
}

fn saved(files: &[(&str, String)], encode: impl Fn(&str, &str) -> Vec<u8>) -> TempDir {
    let folder = tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), encode(name, text)).unwrap();
    }
    folder
}

fn call(folder: &TempDir) -> std::process::Command {
    let mut command = mcpgen(&["call", "orders", "-"]);
    command.current_dir(folder).stdin(File::open(folder.path().join("standard input")).unwrap());
    command
}

#[test]
fn cyrillic_reaches_the_backend_from_utf8_and_from_marked_utf16() {
    let backend = Backend::start(|_| Reply::json("{}"));
    for encode in [
        |text: &str| text.into(),
        |text: &str| format!("\u{feff}{text}").into(),
        |text: &str| utf16(&format!("\u{feff}{text}")),
    ] {
        call(&saved(&files(&backend), |_, text| encode(text))).exits(0);
        assert_eq!(backend.take()[0].target, "/orders?list=%D0%97%D0%B0%D0%BA%D0%B0%D0%B7%D1%8B");
    }
}

#[test]
fn a_file_in_another_encoding_is_refused_and_nothing_is_sent() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let files = files(&backend);
    for (encode, cause) in [
        (windows_1251 as fn(&str) -> Vec<u8>, "not valid UTF-8 at line 3"),
        (utf16, "UTF-16 without a byte order mark"),
    ] {
        for ((odd, _), status) in files.iter().zip([2, 1, 1, 2]) {
            let folder =
                saved(&files, |name, text| if name == *odd { encode(text) } else { text.into() });
            assert_has(&call(&folder).exits(status).err, &[odd, cause, "save it as UTF-8"]);
        }
    }
    assert_eq!(backend.take(), []);
}

#[test]
fn a_fetched_description_is_read_in_the_charset_that_its_server_states() {
    let body = String::from_utf8(utf16(DESCRIPTION)).unwrap();
    let site = Backend::start(move |_| Reply::new(200, "text/yaml; Charset=\"utf-16le\"", &body));
    let folder = tempdir().unwrap();
    mcpgen(&["pull", "--url", &site.url, "--out", "out"]).current_dir(&folder).exits(0);
    let lock = folder.path().join("out/mcpgen.lock.json");
    let text = fs::read_to_string(&lock).unwrap();
    assert_has(&text, &["Заказы"]);

    fs::write(&lock, windows_1251(&text)).unwrap();
    let printed = mcpgen(&["generate"]).current_dir(folder.path().join("out")).exits(1);
    assert_has(&printed.err, &["mcpgen.lock.json: not valid UTF-8 at line", "save it as UTF-8"]);
}

#[test]
fn a_first_page_that_cannot_be_decoded_does_not_end_the_search() {
    let site = Backend::start(|request| match request.target.as_str() {
        "/api" => Reply::new(200, "text/plain", String::from_utf8(utf16("Welcome")).unwrap()),
        "/api/openapi.json" => Reply::new(200, "text/yaml", DESCRIPTION),
        _ => Reply::new(404, "text/plain", ""),
    });
    let (folder, url) = (tempdir().unwrap(), format!("{}/api", site.url));
    mcpgen(&["pull", "--url", &url, "--out", "out"]).current_dir(&folder).exits(0);
    assert_has(
        &fs::read_to_string(folder.path().join("out/mcpgen.lock.json")).unwrap(),
        &["Заказы"],
    );
}
