//! A crate that generates its code in `build.rs`.

use std::fs;
use std::sync::{Arc, Mutex};

use crate::support::*;

#[test]
fn it_builds_from_the_lock_and_pulls_only_on_request() {
    let description = fs::read_to_string(fixture("library.yaml")).unwrap();
    let reply = Arc::new(Mutex::new(Reply::json(&description)));
    let backend = Backend::start({
        let reply = reply.clone();
        move |_| reply.lock().unwrap().clone()
    });
    let folder = crate_folder("scripted");
    let url = format!("{}/openapi.json", backend.url);
    let mut pull = mcpgen(&["pull", "--url", &url, "--build-script", "--runtime-path", CHECKOUT]);
    pull.arg("--out").arg(&folder).exits(0);
    assert!(!folder.join("src/generated").exists());
    let lock = files(&folder).remove("mcpgen.lock.json");
    backend.take();

    let build = |request: &str| {
        let mut build = cargo(&folder, &["build"]);
        build.env("MCPGEN_PULL", request);
        build
    };
    let tools = || compiled("scripted", &["list"]).exits(0).out;
    assert!(!build("").exits(0).err.contains("warning"));
    assert!(!build("").exits(0).err.contains("Compiling"));
    build("1").env("MCPGEN_OFFLINE", "1").exits(0);
    assert_eq!(backend.take(), []);
    assert_has(&tools(), &["get_book"]);

    *reply.lock().unwrap() = Reply::json(description.replace("Get a book", "Fetch a book"));
    assert_has(&build("2").exits(0).err, &["differs from mcpgen.lock.json"]);
    assert!(!build("2").exits(0).err.contains("Compiling"));
    assert_eq!(backend.take().len(), 1);
    assert_has(&tools(), &["Fetch a book"]);

    for (request, status, mentioned) in [("3", 401, "401"), ("4", 403, "403"), ("5", 200, "line 1")]
    {
        *reply.lock().unwrap() = Reply::new(status, "application/json", "{\"openapi\": ");
        assert_has(&build(request).exits(101).err, &[mentioned]);
    }

    drop(backend);
    assert_has(&build("6").exits(0).err, &["warning", "using mcpgen.lock.json"]);
    assert_has(&tools(), &["Get a book"]);

    fs::write(folder.join("mcpgen.toml"), "source.exclude = ['get_book']").unwrap();
    build("").exits(0);
    // Settings that do not exclude it show that it was never compiled in.
    fs::write(folder.join("open.toml"), "").unwrap();
    let mut list = compiled("scripted", &["list", "--config"]);
    assert!(!list.arg(folder.join("open.toml")).exits(0).out.contains("get_book"));
    assert_eq!(files(&folder).remove("mcpgen.lock.json"), lock);
}
