//! Other servers and backends behind one endpoint. Where a real server will do, it is `mcpgen`.

mod exactness;
mod floods;
mod gateway;
mod library;
mod processes;
mod protocol;
mod puppet;
pub(crate) mod remote;
mod source;
mod writes;

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Backend, Client, Run, fixture, mcpgen};

const MCPGEN: &str = env!("CARGO_BIN_EXE_mcpgen");

/// A folder whose `mcpgen.toml` has no source.
struct Gateway(tempfile::TempDir);

impl Gateway {
    fn new(settings: &str) -> Self {
        let gateway = Self(tempfile::tempdir().expect("a folder"));
        gateway.write("mcpgen.toml", settings);
        gateway
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path().join(name), text).expect("a file");
    }

    /// Waits for a line that a child writes.
    fn read(&self, name: &str) -> String {
        let text = || fs::read_to_string(self.path().join(name)).unwrap_or_default();
        eventually(|| text().ends_with('\n'));
        text().trim().to_owned()
    }

    fn mcpgen(&self, arguments: &[&str]) -> Command {
        let mut command = mcpgen(arguments);
        command.current_dir(self.path()).env("XDG_STATE_HOME", self.path());
        command
    }

    fn serve(&self, flags: &[&str]) -> Client {
        Client::start(self.mcpgen(&["serve"]).args(flags))
    }

    #[track_caller]
    fn status(&self, exit_status: i32) -> Value {
        let printed = self.mcpgen(&["status", "--json"]).exits(exit_status);
        printed.out.parse::<Value>().expect("JSON")["mounts"].take()
    }
}

/// The command that serves the help desk's tools, for a shell.
fn desk_command(backend: &Backend) -> String {
    let (spec, url) = (fixture("desk.yaml"), &backend.url);
    format!("\"{MCPGEN}\" serve --spec \"{spec}\" --base-url {url} --allow-writes")
}

/// A mount of those tools, which runs `before` in the same process first.
fn desk(name: &str, backend: &Backend, before: &str) -> String {
    let command = desk_command(backend);
    format!(
        "[mounts.{name}]\ncommand = 'sh'\nargs = ['-c', '{before}\texec {command}']\n\
         connect_timeout = '1m'\n"
    )
}

#[track_caller]
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(90), "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn next(client: &mut Client, is_wanted: impl Fn(&Value) -> bool) -> Value {
    std::iter::repeat_with(|| client.receive()).find(is_wanted).unwrap_or_default()
}

/// Says whether the process, which the test has started, was there.
fn signal(signal: &str, id: &str) -> bool {
    let kill = Command::new("sh").args(["-c", r#"kill "$@""#, "kill", signal, id]).output();
    kill.expect("a shell").status.success()
}
