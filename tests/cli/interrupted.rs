//! Commands that run at once on the same files, or are killed on the way.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::tempdir;

use crate::support::*;

fn pull(folder: &Path, spec: &str) -> Command {
    let mut command = mcpgen(&["pull", "--spec", &fixture(spec), "--out", "app"]);
    command.current_dir(folder);
    command
}

fn start(mut command: Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

fn all_succeed(commands: impl Iterator<Item = Command>) {
    for process in commands.map(start).collect::<Vec<_>>() {
        let output = process.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// A pull into a new folder, once it has made the first of these files or has ended.
fn pull_until(folder: &Path, names: &[&str]) -> Child {
    let mut process = start(pull(folder, "library.yaml"));
    let is_there = |name: &&str| folder.join("app").join(name).exists();
    while !names.iter().any(is_there) && process.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    process
}

#[test]
fn pulls_at_once_leave_the_code_of_the_lock_that_stays() {
    let folder = tempdir().unwrap();
    for _ in 0..2 {
        let specs = ["library.yaml", "desk.yaml", "convex.json"].repeat(2);
        all_succeed(specs.into_iter().map(|spec| pull(folder.path(), spec)));
        let pulled = files(folder.path());
        assert!(!pulled.keys().any(|name| name.contains(".mcpgen-")));
        mcpgen(&["generate", "app"]).current_dir(&folder).exits(0);
        assert!(files(folder.path()) == pulled);
    }
}

#[test]
fn after_a_pull_that_is_killed_the_next_one_gives_the_whole_crate() {
    let folder = tempdir().unwrap();
    pull(folder.path(), "library.yaml").exits(0);
    let whole = files(folder.path());
    for reached in [".mcpgen-preparing", "vendor", ".mcpgen-decided", "mcpgen.toml", "Cargo.toml"] {
        fs::remove_dir_all(folder.path().join("app")).unwrap();
        let mut process = pull_until(folder.path(), &[reached]);
        process.kill().and_then(|()| process.wait()).unwrap();
        let left = files(folder.path());
        // Cargo trims its lock once there is a manifest, and the next pull makes up for that.
        let is_whole = whole.iter().all(|(name, text)| {
            left.get(name).is_some_and(|left| left == text || name == "app/Cargo.lock")
        });
        assert_eq!(left.contains_key("app/Cargo.toml"), is_whole, "{reached}");
        pull(folder.path(), "library.yaml").exits(0);
        assert!(files(folder.path()) == whole, "{reached}");
    }
}

#[cfg(unix)]
#[test]
fn a_pull_that_is_told_to_stop_while_it_writes_finishes_first() {
    use rustix::process::{Pid, Signal, kill_process};

    let folder = tempdir().unwrap();
    let mut process = pull_until(folder.path(), &["vendor"]);
    if process.try_wait().unwrap().is_none() {
        kill_process(Pid::from_child(&process), Signal::TERM).unwrap();
    }
    process.wait().unwrap();
    let left = files(folder.path());
    assert_has(&pull(folder.path(), "library.yaml").exits(0).out, &["is up to date"]);
    assert!(files(folder.path()) == left);
}

#[test]
fn processes_open_a_new_database_together() {
    let backend = Backend::start(|_| Reply::json("{}"));
    let desk = Deployment::new("desk.yaml", &backend, "");
    for turn in 0..6 {
        let state = format!("--state=sqlite://{turn}.db");
        let call = ["call", "list_tickets", r#"{"tenant_path": "a"}"#, &state];
        all_succeed((0..8).map(|_| desk.mcpgen(&call)));
        let journal = desk.mcpgen(&["journal", "--json", &state]).exits(0).out;
        assert_eq!(journal.matches("tool.completed").count(), 8, "{journal}");
    }
}
