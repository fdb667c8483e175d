//! How a client is to start the server, from whatever folder it is in.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use mcpgen_config::{Config, DatabaseUrl};
use mcpgen_net::{has_key_in_path, may_hold_secret};
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;

use super::variables::ServerVariables;
use crate::failure::Failure;
use crate::flags::ServerFlags;
use crate::settings::file::SettingsFiles;

/// A server that a client starts.
#[derive(Debug)]
pub struct Launch {
    /// What the client calls it, unless `--name` is given.
    pub name: String,
    /// The program's absolute path.
    pub command: String,
    /// As [`serve_with`](Self::serve_with) gives them.
    pub arguments: Vec<String>,
    /// What it reads from its environment.
    pub variables: ServerVariables,
}

impl Launch {
    /// The running binary, which is a server itself.
    pub(crate) fn of_this_program(
        server: &ServerBuilder,
        files: &SettingsFiles<'_>,
        flags: &ServerFlags,
        mut words: Vec<String>,
    ) -> Result<Self, Failure> {
        let (config, notices) = files.load()?;
        notices.iter().for_each(|notice| eprintln!("note: {notice}"));
        Self::name_file(&mut words, "--config", files.replacement);
        Self::name_file(&mut words, "--add-config", files.addition);
        let settings = Settings::of(server);
        Ok(Self {
            name: settings.name.clone(),
            command: absolute(&env::current_exe().map_err(Failure::failed)?),
            arguments: Self::serve_with(words, flags, &config)?,
            variables: ServerVariables::of(&config, settings.catalog()?),
        })
    }

    /// Adds a file of settings that was not typed, but came from a variable or the working folder.
    pub fn name_file(words: &mut Vec<String>, flag: &str, file: Option<&Path>) {
        if let Some(file) = file.filter(|_| !words.iter().any(|word| word == flag)) {
            words.splice(..0, [flag.to_owned(), absolute(file)]);
        }
    }

    /// The arguments that serve on standard input with these words, which parse as `flags`.
    pub fn serve_with(
        mut words: Vec<String>,
        flags: &ServerFlags,
        config: &Config,
    ) -> Result<Vec<String>, Failure> {
        let has_key = |value: &str| value.split([' ', '=', '\'', '"']).any(has_key_in_path);
        if words.iter().any(|word| may_hold_secret(flag_and_value(word).1) || has_key(word)) {
            return Err(Self::refusal_of_secret());
        }
        let names_http = words.iter().any(|word| flag_and_value(word).0 == "--http");
        if names_http && flags.http.as_ref().is_some_and(|address| !address.is_empty()) {
            return Err(Failure::usage(
                "a client talks to a server that it starts on standard input; \
                 start one with --http yourself, and add it with --remote URL",
            ));
        }
        if !names_http && config.http.listen.is_some() {
            words.push("--http=".to_owned());
        }
        words.insert(0, "serve".to_owned());
        Ok(words)
    }

    /// For a command line that must not be written to a client's file.
    pub fn refusal_of_secret() -> Failure {
        Failure::usage(
            "an address or a command has a part that may be secret; \
             put it in mcpgen.toml, with ${NAME} for the secret part",
        )
    }

    /// Whether an entry starts this server. Only the program's name counts, not its folder. Since
    /// `mcpgen` can serve any description, its entry must also not name another source.
    pub(super) fn is_started_by(&self, command: Option<&str>, arguments: &[&str]) -> bool {
        let program = Path::new(&self.command).file_stem();
        let ours = Vec::from_iter(self.arguments.iter().map(String::as_str));
        let is_other = source(arguments).is_some_and(|theirs| Some(theirs) != source(&ours));
        command.is_some_and(|it| Path::new(it).file_stem() == program)
            && !(is_other && program.is_some_and(|name| name == "mcpgen"))
    }

    /// The flags of an earlier entry that this one lacks, or has with another value. Values are
    /// left out, since the user may have written a secret there.
    pub(super) fn flags_lost_from(&self, earlier: &[&str]) -> BTreeSet<String> {
        let kept = settings(&Vec::from_iter(self.arguments.iter().map(String::as_str)));
        let lost = settings(earlier).into_iter().filter(|setting| !kept.contains(setting));
        lost.map(|(flag, _)| flag.escape_debug().to_string()).collect()
    }
}

/// Each flag, with its value if it has one.
fn settings<'a>(words: &[&'a str]) -> Vec<(&'a str, Option<&'a str>)> {
    let flags = words.iter().enumerate().filter(|(_, word)| word.starts_with("--"));
    let next = |at: usize| words.get(at + 1).copied().filter(|next| !next.starts_with("--"));
    flags
        .map(|(at, &word)| word.split_once('=').map_or((word, next(at)), |it| (it.0, Some(it.1))))
        .collect()
}

fn source<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let settings = settings(arguments);
    let value = |flag: &&str| settings.iter().find(|(name, _)| name == flag)?.1;
    ["--url", "--spec", "--command", "--config"].iter().find_map(value)
}

/// The halves of `--flag=value`. Any other word may be either.
fn flag_and_value(word: &str) -> (&str, &str) {
    word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((word, word))
}

/// Those of a command's flags that were typed, as words that mean the same in any folder.
pub fn typed_flags(command: &Command, matches: &ArgMatches) -> Vec<String> {
    let is_typed = |flag: &&Arg| {
        matches.value_source(flag.get_id().as_str()) == Some(ValueSource::CommandLine)
    };
    let mut words = Vec::new();
    for flag in command.get_arguments().filter(is_typed) {
        let name = format!("--{}", flag.get_long().unwrap_or_default());
        for value in matches.get_raw(flag.get_id().as_str()).into_iter().flatten() {
            let value = match name.as_str() {
                "--config" | "--add-config" => absolute(Path::new(value)),
                "--state" => absolute_database(&value.to_string_lossy()),
                _ => value.to_string_lossy().into_owned(),
            };
            match flag.is_require_equals_set() {
                true if value == "true" => words.push(name.clone()),
                false if !value.starts_with('-') => words.extend([name.clone(), value]),
                _ => words.push(format!("{name}={value}")),
            }
        }
    }
    words
}

fn absolute_database(url: &str) -> String {
    match DatabaseUrl::parse(url) {
        // These name no file, and the server says so.
        Some(DatabaseUrl::Sqlite("" | ":memory:")) => url.to_owned(),
        Some(DatabaseUrl::Sqlite(file)) if !Path::new(file).has_root() => {
            format!("sqlite://{}", absolute(Path::new(file)))
        }
        _ => url.to_owned(),
    }
}

/// Symbolic links are not resolved, since one often points at whichever version is current.
pub fn absolute(path: &Path) -> String {
    std::path::absolute(path).as_deref().unwrap_or(path).to_string_lossy().into_owned()
}
