//! `token`.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use clap::Args;
use mcpgen_config::{CONFIG_FILE, Config, ConfigError, parse_duration};
use mcpgen_core::text::printable;
use serde_json::json;

use crate::auth::{Roles, hash_text, is_holders_name, new_token};
use crate::failure::Failure;
use crate::settings::file::SettingsFiles;
use crate::terminal::print;

/// The arguments of `token`.
#[derive(Debug, Args)]
pub struct TokenArgs {
    /// Who will hold it, as logs and the journal will name them
    #[arg(value_parser = parse_name)]
    name: String,

    /// What it may do: read, write, metrics, or a role under [auth.roles]
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',', default_value = "read")]
    roles: Vec<String>,

    /// How long it is valid, such as 90d [default: for ever]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    expires: Option<Duration>,
}

impl TokenArgs {
    /// Prints a new token, and adds its hash to `file` or to the working folder's `mcpgen.toml`.
    pub fn run(&self, file: Option<&Path>) -> Result<(), Failure> {
        let advice = match file {
            Some(file) => format!("Start the server with --config {}.", file.display()),
            None => {
                "`mcpgen serve` reads it in this folder, and a crate's binary once it is built \
                     again. Any other server needs it passed with --config."
                    .to_owned()
            }
        };
        self.create(file.unwrap_or(Path::new(CONFIG_FILE)), None, &advice)
    }

    /// As [`run`](Self::run), with the file that a generated binary reads, if it reads one.
    pub(crate) fn run_in_binary(&self, files: &SettingsFiles<'_>) -> Result<(), Failure> {
        match (files.addition, files.replacement, files.crate_file()) {
            (None, Some(file), _) => {
                let advice = format!(
                    "Start the server with --config {0} to use only that file, \
                     or with --add-config {0} to keep the built-in settings too.",
                    file.display()
                );
                self.create(file, None, &advice)
            }
            (None, None, Some(file)) => {
                let advice = "This binary reads that file when it starts. \
                              A copy that runs outside the crate must be built again.";
                self.create(&file, None, advice)
            }
            (file, ..) => {
                let file = file.unwrap_or(Path::new(CONFIG_FILE));
                let advice = format!(
                    "This binary does not read that file by itself: start it with --add-config {}.",
                    file.display()
                );
                self.create(file, Some(&files.base()?), &advice)
            }
        }
    }

    /// `base` has the settings that the file adds to, unless it stands alone.
    fn create(&self, file: &Path, base: Option<&Config>, advice: &str) -> Result<(), Failure> {
        let read = |text: String| match base {
            Some(base) => base.with_text(&text, file),
            None => Config::parse(text, file),
        };
        let name = &self.name;
        let config = read(if file.exists() { Config::text_of(file)? } else { String::new() })?;
        let roles = Roles::new(&config)?;
        self.roles.iter().try_for_each(|role| roles.check(role)).map_err(Failure::usage)?;
        if let Some(present) = config.auth.tokens.get(name) {
            let message = format!("{name} has a token already; to replace it, first delete it");
            return Err(config.error_at(&present.hash, message).into());
        }

        let token =
            new_token().map_err(|cause| Failure::failed(format!("no randomness: {cause}")))?;
        append(file, &table(self, &token), read)?;
        let note = format!(
            "The token is shown only this once, and its hash is now in {}. {advice} \
             An HTTP server that is running with this file takes it on SIGHUP.",
            file.display()
        );
        let _ = writeln!(std::io::stderr(), "{}", printable(&note));
        print(&token)
    }
}

fn table(TokenArgs { name, roles, expires }: &TokenArgs, token: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let key = if is_bare { name.clone() } else { json!(name).to_string() };
    let (hash, roles) = (hash_text(token), json!(roles));
    let mut table = format!("[auth.tokens.{key}]\nhash = \"{hash}\"\nroles = {roles}\n");
    if let Some(lifetime) = expires {
        let end = humantime::format_rfc3339_seconds(SystemTime::now() + *lifetime);
        table += &format!("expires = \"{end}\"\n");
    }
    table
}

/// Leaves what the file holds as it is, and the whole file if the result would not be read.
fn append(
    file: &Path,
    table: &str,
    read: impl Fn(String) -> Result<Config, ConfigError>,
) -> Result<(), Failure> {
    let failed = |cause| Failure::failed(format!("cannot write {}: {cause}", file.display()));
    let before = if file.exists() { std::fs::read(file).map_err(failed)? } else { Vec::new() };
    let gap = match before.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    let line_end = if before.ends_with(b"\r\n") { "\r\n" } else { "\n" };
    let addition = format!("{gap}{table}").replace('\n', line_end);
    let after = String::from_utf8([&before, addition.as_bytes()].concat()).ok();
    if after.is_none_or(|after| read(after).is_err()) {
        return Err(Failure::failed(format!(
            "cannot add to {}; save it as UTF-8, with tokens as [auth.tokens.NAME] tables",
            file.display()
        )));
    }
    let mut file = OpenOptions::new().create(true).append(true).open(file).map_err(failed)?;
    file.write_all(addition.as_bytes()).map_err(|cause| {
        let _ = file.set_len(before.len() as u64);
        failed(cause)
    })
}

fn parse_name(name: &str) -> Result<String, &'static str> {
    is_holders_name(name)
        .then(|| name.to_owned())
        .ok_or("expected up to 128 letters, digits and _-.@+")
}
