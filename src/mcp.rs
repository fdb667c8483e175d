//! What the command does for MCP servers and mounts, and a generated binary cannot.

use std::path::Path;
use std::str::FromStr;

use mcpgen_catalog::Catalog;
use mcpgen_catalog::names::snake_case;
use mcpgen_codegen::internal::{Origin, Pull};
use mcpgen_config::{Config, SourceKind, Text};
use mcpgen_host::internal::Description;
use mcpgen_net::{is_secret_setting, may_hold_secret};

/// A program and its arguments, split as a shell would and with nothing expanded.
#[derive(Clone)]
pub(crate) struct CommandLine {
    pub written: String,
    words: Vec<String>,
}

impl FromStr for CommandLine {
    type Err = &'static str;

    fn from_str(line: &str) -> Result<Self, Self::Err> {
        let words = match Path::new(line).is_file() {
            true => Some(vec![line.into()]),
            false if cfg!(windows) => split_keeping_backslashes(line),
            false => shlex::split(line),
        };
        let words = words.filter(|words| !words.is_empty());
        let words = words.ok_or("expected a program and its arguments, with every quote closed")?;
        Ok(Self { written: line.to_owned(), words })
    }
}

impl CommandLine {
    pub(crate) fn origin(&self) -> Origin {
        let words = self.words.iter().map(|word| Text::literal(word).as_written().to_owned());
        Origin::Command(words.collect())
    }

    pub(crate) fn may_hold_secret(&self) -> bool {
        without_secrets(&self.words) != self.words
    }
}

/// On Windows a backslash is part of a path, and escapes nothing.
fn split_keeping_backslashes(line: &str) -> Option<Vec<String>> {
    // No argument of a process can hold a NUL.
    let words = shlex::split(&line.replace('\\', "\0"))?;
    Some(words.iter().map(|word| word.replace('\0', "\\")).collect())
}

/// The words with a `${VARIABLE}` in place of each value that may be secret.
pub(crate) fn without_secrets(words: &[String]) -> Vec<String> {
    let hidden = |name: &str, value: &str| match snake_case(name).to_uppercase() {
        _ if value.starts_with("${") || value.starts_with('-') => None,
        name if is_secret_setting(&name) => Some(format!("${{{name}}}")),
        _ => may_hold_secret(value).then(|| "${SOURCE_URL}".to_owned()),
    };
    let saved = |(index, word): (usize, &String)| {
        let flag = words[..index].last().filter(|it| it.starts_with("--") && !it.contains('='));
        let saved = match word.split_once('=').filter(|(name, _)| !name.contains(':')) {
            Some((name, value)) => hidden(name, value).map(|value| format!("{name}={value}")),
            None => hidden(flag.map_or("", String::as_str), word),
        };
        saved.unwrap_or_else(|| word.clone())
    };
    words.iter().enumerate().map(saved).collect()
}

/// Writes an MCP server that the flags name into `[source]`, since the host reads it from there.
pub(crate) fn set_source(config: &mut Config, origin: Option<Origin>, kind: Option<SourceKind>) {
    let source = &mut config.source;
    match origin {
        Some(Origin::Command(words)) => {
            let mut words = words.iter().map(|word| Text::template(word));
            (source.url, source.command, source.args) = (None, words.next(), words.collect());
            source.cwd =
                std::env::current_dir().ok().map(|it| Text::literal(&it.to_string_lossy()));
        }
        Some(Origin::Url(url)) if kind.or(source.kind) == Some(SourceKind::Mcp) => {
            (source.url, source.command, source.cwd) = (Some(Text::literal(&url)), None, None);
            (source.args, source.env) = Default::default();
        }
        _ => {}
    }
}

/// Reads a mounted description. The backend's own credential, in MCPGEN_TOKEN, is not for it.
pub(crate) fn load(description: &Description) -> Result<(Catalog, usize), String> {
    let Description { url, path, token, headers, credentials, connection, operations, scalars } =
        description.clone();
    let origin = url.map_or(Origin::File(path), Origin::Url);
    let presenter = credentials.map(|it| it.presenter());
    let pull =
        Pull { token, headers, presenter, connection, operations, scalars, ..Pull::new(origin) };
    let pulled = pull.run().map_err(|cause| cause.to_string())?;
    Ok((pulled.catalog, pulled.warnings.len()))
}

#[test]
fn a_windows_command_keeps_its_paths() {
    let words = split_keeping_backslashes(r#"node C:\srv\x.js "\\nas\My Files\" 'a\b'"#).unwrap();
    assert_eq!(words, ["node", r"C:\srv\x.js", r"\\nas\My Files\", r"a\b"]);
}

#[test]
fn a_saved_command_has_variables_in_place_of_its_secrets() {
    let words = |line| shlex::split(line).unwrap();
    let given = "run --api-key k1 --token=k2 DB_PASSWORD=k3 pg://u:k4@h/d --dir /d --auth -v";
    let saved = "run --api-key ${API_KEY} --token=${TOKEN} DB_PASSWORD=${DB_PASSWORD} \
                 ${SOURCE_URL} --dir /d --auth -v";
    assert_eq!(without_secrets(&words(given)), words(saved));
}
