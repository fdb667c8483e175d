//! `generate --check`, and the record of which version generated a crate.

use tempfile::tempdir;

use super::*;

fn check(folder: &Path, status: i32) -> Printed {
    let before = files(folder);
    let printed = mcpgen(&["generate", "--check"]).current_dir(folder).exits(status);
    assert!(files(folder) == before, "the check wrote something");
    printed
}

#[test]
fn stale_edited_missing_and_extra_code_is_named_whatever_its_line_ends() {
    let folder = tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    pull(folder.path(), ".").exits(0);
    for (name, text) in files(folder.path()) {
        write(at(&name), &text.replace('\n', "\r\n"));
    }
    check(folder.path(), 0);

    edit(at("mcpgen.lock.json"), "Get a book", "Fetch a book");
    edit(at("src/generated/mod.rs"), "pub fn api", "pub  fn api");
    edit(at("vendor/mcpgen/runtime/src/lib.rs"), "pub use", "pub  use");
    fs::rename(at("src/generated/loans.rs"), at("src/generated/lent.rs")).unwrap();
    let listed = check(folder.path(), 1).out.replace('\\', "/");
    let mut listed = Vec::from_iter(listed.lines());
    listed.sort_unstable();
    let wanted = [
        "differs  ./src/generated/books.rs",
        "differs  ./src/generated/mod.rs",
        "differs  ./vendor/mcpgen/runtime/src/lib.rs",
        "extra    ./src/generated/lent.rs",
        "missing  ./src/generated/loans.rs",
    ];
    assert_eq!(listed, wanted);

    mcpgen(&["generate"]).current_dir(&folder).exits(0);
    check(folder.path(), 0);
}

#[test]
fn what_a_newer_version_wrote_is_not_overwritten() {
    for ours in ["src/generated", "vendor/mcpgen"] {
        let folder = tempdir().unwrap();
        pull(folder.path(), ".").exits(0);
        let stamp = folder.path().join(ours).join(".gitattributes");
        edit(&stamp, env!("CARGO_PKG_VERSION"), "0.100.0");
        let before = files(folder.path());
        for command in [&["pull"][..], &["generate"], &["generate", "--check"]] {
            let refusal = mcpgen(command).current_dir(&folder).exits(1).err;
            assert_has(&refusal, &[ours, "0.100.0", "upgrade mcpgen"]);
            assert!(files(folder.path()) == before);
        }
        edit(&stamp, "0.100.0", "0.1.99");
        mcpgen(&["generate"]).current_dir(&folder).exits(0);
        assert_has(&fs::read_to_string(stamp).unwrap(), &[env!("CARGO_PKG_VERSION")]);
    }
}
