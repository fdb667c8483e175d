//! A generated crate in a user's repository.

mod check;
mod libraries;
mod workspace;

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::*;

fn pull(folder: &Path, out: &str) -> Command {
    let mut command = mcpgen(&["pull", "--spec", &fixture("library.yaml"), "--out", out]);
    command.current_dir(folder);
    command
}

fn write(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn edit(path: impl AsRef<Path>, old: &str, new: &str) {
    let text = fs::read_to_string(&path).unwrap();
    assert_has(&text, &[old]);
    fs::write(path, text.replace(old, new)).unwrap();
}

fn git(folder: &Path, arguments: &[&str]) -> String {
    let settings = [
        "user.name=test",
        "user.email=test@example.com",
        "commit.gpgsign=false",
        "tag.gpgsign=false",
    ];
    let mut git = program("git", &Vec::from_iter(settings.into_iter().flat_map(|it| ["-c", it])));
    git.args(arguments).current_dir(folder).exits(0).out.trim().to_owned()
}

/// What Cargo lists as the workspace's members, which it does only if the lock is exact.
fn locked_members(folder: &Path) -> Vec<String> {
    let tree = ["tree", "--locked", "--offline", "--workspace", "--depth", "0"];
    let listed = cargo(folder, &tree).exits(0);
    assert_eq!(listed.err.lines().find(|line| line.contains("warning")), None);
    listed.out.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
}

fn assert_formatted(folder: &Path) {
    cargo(folder, &["fmt", "--all", "--check"]).exits(0);
}
