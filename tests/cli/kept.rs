//! A pull never changes what code means. `codegen/src/emit/kept` tests the rules themselves.

use std::fs;

use serde_json::{Map, json};
use tempfile::{TempDir, tempdir};

use crate::released::write_crate;
use crate::support::*;

struct Crate(TempDir);

impl Crate {
    /// Two operations take the same arguments, of which these are required.
    fn describe(&self, required: [&str; 2], optional: [&str; 2]) {
        let fields = required.iter().chain(&optional);
        let fields = Map::from_iter(fields.map(|it| (it.to_string(), json!({"type": "string"}))));
        let schema = json!({"type": "object", "properties": fields, "required": required});
        let body = json!({"content": {"application/json": {"schema": schema}}});
        let operation = |id| json!({"operationId": id, "requestBody": body});
        let paths = json!({"/file": {"put": operation("put"), "patch": operation("patch"), "post": operation("post")}});
        let description = json!({"openapi": "3.1.0", "paths": paths});
        fs::write(self.0.path().join("api.json"), description.to_string()).unwrap();
    }

    fn run(&self, arguments: &[&str], status: i32) -> Printed {
        mcpgen(arguments).current_dir(&self.0).exits(status)
    }

    fn pull(&self, flags: &[&str], status: i32) -> Printed {
        self.run(&[&["pull", "--spec", "api.json"], flags].concat(), status)
    }

    fn code(&self) -> String {
        files(&self.0.path().join("src/generated")).into_values().collect()
    }
}

fn first_edition() -> Crate {
    let old = Crate(tempdir().unwrap());
    write_crate(old.0.path(), CHECKOUT);
    old.describe(["content", "sha"], ["a", "b"]);
    old
}

#[test]
fn a_crate_of_either_edition_keeps_the_order_of_a_constructor() {
    for flags in [&[][..], &["--upgrade"]] {
        let it = first_edition();
        it.pull(flags, 0);
        let constructor = "fn new(content: impl Into<String>, sha: impl Into<String>)";
        assert_has(&it.code(), &[constructor]);

        for (required, optional) in
            [(["content", "sha"], ["b", "a"]), (["sha", "content"], ["b", "a"])]
        {
            it.describe(required, optional);
            assert!(!it.pull(&["--check"], 1).out.contains("No changes"));
            it.pull(&[], 0);
            assert_has(&it.pull(&["--check"], 0).out, &["No changes"]);
            it.run(&["diff", "mcpgen.lock.json", "api.json"], 0);
            let pulled = it.code();
            assert!(pulled.contains(constructor) && !pulled.contains("new(sha"), "{pulled}");
            fs::remove_dir_all(it.0.path().join("src/generated")).unwrap();
            it.run(&["generate"], 0);
            assert_eq!(it.code(), pulled);
        }

        it.describe(["branch", "content"], ["a", "b"]);
        it.pull(&[], 0);
        assert_has(
            &it.code(),
            &["fn new_2(content: impl Into<String>, branch: impl Into<String>)"],
        );
        assert!(!it.code().contains("fn new("));
    }
}

#[test]
fn an_upgrade_is_announced_to_give_each_operation_its_own_arguments() {
    let it = first_edition();
    assert_has(&it.pull(&[], 0).err, &["its own argument type (patch and 2 more)", "setters"]);
    assert_has(&it.code(), &["pub type PostArgs = PutArgs;"]);
    it.pull(&["--upgrade"], 0);
    assert_has(&it.code(), &["pub struct PostArgs", "pub struct PutArgs"]);
}
