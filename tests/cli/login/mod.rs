//! OAuth as a client: `login` and `logout`, the grants without a person, and who may use them.

mod flows;
mod grants;
mod mishaps;
mod mounts;
mod provider;
mod pulls;
mod released;
mod renewal;

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use self::provider::{Provider, description};
use crate::support::*;

const LOGIN: &str = "[backend.auth]\nlogin = true\nissuer = 'URL'\nclient_id = 'cli'\n";

const AWS: &str = "aws = { service = 'execute-api', region = 'eu-west-1', access_key_id = 'ID', \
                   secret_access_key = 'the-secret-access-key' }";

/// A user's folder, which also holds their state, and the provider that their settings name.
struct Laptop {
    folder: tempfile::TempDir,
    provider: Provider,
}

/// A `login` that has printed its address.
struct Waiting {
    process: Child,
    output: BufReader<ChildStdout>,
    address: String,
}

impl Laptop {
    /// The provider's API is the backend.
    fn new(settings: &str) -> Self {
        let laptop = Self::bare("");
        laptop.describe(json!({}));
        laptop.configure(settings);
        laptop
    }

    /// The settings are the whole file.
    fn bare(settings: &str) -> Self {
        let laptop = Self { folder: tempfile::tempdir().unwrap(), provider: Provider::start() };
        laptop.write("mcpgen.toml", settings);
        laptop
    }

    fn configure(&self, settings: &str) {
        let backend = "source.spec = 'api.json'\nbackend.base_url = 'URL'";
        self.write("mcpgen.toml", &format!("{backend}\n{settings}"));
    }

    fn describe(&self, scheme: Value) {
        self.write("api.json", &description(scheme).to_string());
    }

    /// `URL` stands for the provider's.
    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.path().join(name), text.replace("URL", &self.provider.url)).unwrap();
    }

    fn mcpgen(&self, arguments: &[&str]) -> Command {
        let mut command = mcpgen(arguments);
        command.current_dir(&self.folder).env("XDG_STATE_HOME", self.folder.path());
        command
    }

    fn serve(&self) -> Client {
        Client::start(&mut self.mcpgen(&["serve", "--allow-writes"]))
    }

    /// Calls `get_me` in a process of its own, and gives all that it printed.
    #[track_caller]
    fn call(&self, status: i32) -> String {
        let Printed { out, err } = self.mcpgen(&["call", "get_me"]).exits(status);
        out + &err
    }

    fn begin(&self, flags: &[&str]) -> Waiting {
        let mut command = self.mcpgen(&["login"]);
        let command = command.args(flags).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let address = (&mut output).lines().map(Result::unwrap).find(|it| it.starts_with("  http"));
        let mut waiting = Waiting { process, output, address: address.unwrap_or_default() };
        assert!(!waiting.address.is_empty(), "{}", waiting.ends(0));
        waiting
    }

    #[track_caller]
    fn log_in(&self, flags: &[&str]) -> String {
        let mut waiting = self.begin(flags);
        assert_has(&get(&waiting.way_back()), &["Close this page"]);
        waiting.ends(0)
    }

    fn saved(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.folder.path().join("mcpgen/logins")).into_iter().flatten();
        let files = files.map(|file| file.unwrap().path());
        files.filter(|path| path.extension().unwrap() == "json").collect()
    }
}

impl Waiting {
    /// Agrees at the provider, and gives the address to which it sends the browser.
    fn way_back(&self) -> String {
        get(&self.address)
    }

    /// Gives the rest of what it printed.
    #[track_caller]
    fn ends(&mut self, status: i32) -> String {
        let mut text = String::new();
        self.output.read_to_string(&mut text).unwrap();
        self.process.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        assert_eq!(self.process.wait().unwrap().code(), Some(status), "{text}");
        text
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// The body of a page.
fn get(url: &str) -> String {
    let (host, target) = url.trim().trim_start_matches("http://").split_once('/').unwrap();
    let (mut stream, mut reply) = (TcpStream::connect(host).unwrap(), String::new());
    let request = format!("GET /{target} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply.split_once("\r\n\r\n").unwrap().1.to_owned()
}

/// Calls a tool that must work, and gives its result as text.
#[track_caller]
fn works(client: &mut Client, tool: &str) -> String {
    let result = client.call(tool, json!({}));
    assert_eq!(result["isError"], false, "{result}");
    result.to_string()
}

/// Calls a tool that must fail for want of a login, and gives the message.
#[track_caller]
fn lacks_login(client: &mut Client, tool: &str) -> String {
    let error = error_of(&client.call(tool, json!({})));
    assert_eq!(error["code"], "unauthenticated", "{error}");
    error["message"].as_str().unwrap().to_owned()
}
