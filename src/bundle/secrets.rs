//! Finds the secrets that are written out in `mcpgen.toml`.

use mcpgen_catalog::names::snake_case;
use mcpgen_config::{Config, Text};
use mcpgen_host::internal::Failure;
use mcpgen_net::{SecretFields, has_key_in_path, holds_key, may_hold_secret, secrets_of_setting};
use toml::Value;

/// These stand for a variable. The second lets an address be read whose port is a variable.
const MARKS: [&str; 2] = ["x-variable", "000000007"];

/// A comment may start at any `#`, since one can also stand in a string. So many are tried in a line.
const MAX_COMMENT_SIGNS: usize = 8;

/// A value in the file, and the keys above it. A list has one for each of its items.
pub(super) struct Leaf {
    pub keys: Vec<String>,
    pub text: Text,
    /// The item before it, which in a command is often its flag.
    previous: String,
}

pub(super) fn leaves(text: &str) -> Vec<Leaf> {
    fn add(value: &Value, keys: &[String], previous: &str, all: &mut Vec<Leaf>) {
        match value {
            Value::String(text) => all.push(Leaf {
                keys: keys.to_vec(),
                text: Text::template(text),
                previous: previous.to_owned(),
            }),
            Value::Array(items) => {
                let before =
                    [""].into_iter().chain(items.iter().map(|it| it.as_str().unwrap_or("")));
                items.iter().zip(before).for_each(|(item, before)| add(item, keys, before, all));
            }
            Value::Table(table) => {
                for (key, value) in table {
                    add(value, &[keys, std::slice::from_ref(key)].concat(), "", all);
                }
            }
            _ => {}
        }
    }
    let mut all = Vec::new();
    add(&Value::Table(toml::from_str(text).unwrap_or_default()), &[], "", &mut all);
    all
}

pub(super) fn refuse_any_in(config: &Config) -> Result<(), Failure> {
    leaves(config.as_written().1).iter().find(|leaf| leaf.is_secret()).map_or(Ok(()), |leaf| {
        Err(Failure::from(config.error(format!(
            "`{}` seems to hold a secret, which whoever gets the bundle could read; \
             write ${{NAME}} in its place, and they will be asked for it",
            leaf.keys.join(".")
        ))))
    })
}

/// For a file that is built into a binary. Each comment is read as a setting, and as a command.
pub(super) fn refuse_any_in_comments(config: &Config) -> Result<(), Failure> {
    let is_secret = |comment: &str| {
        let (keys, text) = (vec!["command".to_owned()], Text::template(comment.trim()));
        Leaf { keys, text, previous: String::new() }.is_secret()
            || leaves(comment).iter().any(Leaf::is_secret)
    };
    let has_secret = |line: &str| {
        line.match_indices('#').take(MAX_COMMENT_SIGNS).any(|(at, _)| is_secret(&line[at + 1..]))
    };
    config.as_written().1.lines().position(has_secret).map_or(Ok(()), |index| {
        Err(Failure::from(config.error(format!(
            "the comment on line {} seems to hold a secret, and is built into the binary; \
             remove it, and build again",
            index + 1
        ))))
    })
}

/// The secrets in an argument or a line for a shell: in headers, logins and addresses.
fn secrets_of_command(previous: &str, line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap_or_else(|| line.split(' ').map(str::to_owned).collect());
    let words = Vec::from_iter([previous].into_iter().chain(words.iter().map(String::as_str)));
    let pairs = words.windows(2).map(|pair| (pair[0], pair[1])).chain([(previous, line)]);
    let secrets = pairs.flat_map(|(flag, word)| {
        let (flag, word) =
            word.split_once('=').filter(|_| word.starts_with("--")).unwrap_or((flag, word));
        let Some((name, value)) = word.split_once(':') else { return Vec::new() };
        // As in `docker run -u 1000:1000` and `python -u C:\server.py`.
        let is_password = !value.starts_with(['/', '\\']) && value.parse::<u32>().is_err();
        let is_header = value.starts_with(' ') && !name.contains(' ');
        match flag {
            "-u" | "--user" | "--proxy-user" if is_password => vec![value.to_owned()],
            _ if is_header || matches!(flag, "-H" | "--header") => {
                secrets_of_setting(name, value.trim(), &[])
            }
            _ if value.starts_with("//") && word != line => secrets_of_setting("", word, &[]),
            _ => Vec::new(),
        }
    });
    // A shell fills in what follows a `$`.
    secrets.filter(|secret| !secret.is_empty() && !secret.contains('$')).collect()
}

/// Whether a secret has a variable, and what is written around it only says whose or what it is:
/// `Bearer ${KEY}`, `ann:${WORD}`, `key=${KEY}; lang=en`. Text that is joined to the variable, or
/// that follows it without a name, may be the secret's other half.
fn only_frames(secret: &str, mark: &str) -> bool {
    let mut pieces = secret.rsplit(mark);
    let mut after = pieces.next().unwrap_or_default().split([' ', ';', ',']);
    let is_blank = |text: &str| !text.contains(char::is_alphanumeric);
    let is_apart = |before: &str| before.rsplit([' ', ':', '=']).take(1).all(is_blank);
    // The parts of an address are judged one by one.
    let is_address = secret.contains("://");
    secret.contains(mark)
        && (is_address
            || (pieces.all(is_apart)
                && after.next().is_none_or(is_blank)
                && after.all(|word| is_blank(word) || word.contains('='))))
}

impl Leaf {
    pub(super) fn path(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    /// Whether the value is an error unless this variable is set.
    pub(super) fn needs(&self, variable: &str) -> bool {
        self.text.resolve(|name| (name != variable).then(|| "-".to_owned())).is_err()
    }

    /// The value with its defaults, and the mark in place of each variable that has none.
    pub(super) fn written(&self, mark: &str) -> String {
        let filled = self.text.resolve(|name| self.needs(name).then(|| mark.to_owned()));
        filled.map_or_else(|_| self.text.as_written().to_owned(), |it| it.text)
    }

    fn is_secret(&self) -> bool {
        MARKS.iter().any(|mark| self.has_secret(&self.written(mark), mark))
    }

    fn has_secret(&self, value: &str, mark: &str) -> bool {
        let flag =
            Some(self.previous.as_str()).filter(|it| it.starts_with("--") && !it.contains('='));
        let has_key = |name: &str, text: &str| {
            holds_key(snake_case(name).trim_end_matches('s'), &text.replace(mark, " "))
        };
        // The name that says whether it is secret, and whether it also is if it looks like a key.
        let (name, by_looks) = match self.path()[..] {
            [.., "headers" | "otlp_headers" | "env", name] => (name, true),
            ["tools", _, "pin", .., name] if SecretFields::default().contains(name) => {
                ("token", false)
            }
            ["tools", _, "pin", .., name] if has_key(name, value) => return true,
            ["tools", _, "pin", ..] => ("", false),
            ["tools", _, "description" | "title"] | ["server", "instructions"] => {
                return has_key("", value);
            }
            ["tools" | "lunora", ..] => return false,
            ["source", "scalars", ..] | ["mounts", _, "scalars", ..] => return false,
            [.., "backend_tokens", _] => ("token", false),
            [.., "args" | "command"] => {
                (flag.filter(|_| !value.starts_with('-')).unwrap_or(""), true)
            }
            [.., "username"] | [.., "webhook", "url"] => ("", true),
            [.., name] if name.ends_with("_header") || name.ends_with("_lifetime") => return false,
            // What follows a variable is often the path of an address.
            [.., name] => (name, value.starts_with(mark)),
            [] => return false,
        };
        // A web address may have a key as its user, but a database's user is only a name.
        let is_user = |it: &str| !value.starts_with("http") && value.contains(&format!("://{it}@"));
        let is_written = |secret: &String| {
            !(only_frames(secret, mark) || is_user(secret)) || has_key("", secret)
        };
        let is_in_command = || secrets_of_command(&self.previous, value).iter().any(is_written);
        // The addresses of an OAuth provider are public, and often have a tenant's id.
        let is_provider = self.keys.iter().any(|key| key == "auth" || key == "schemes");
        secrets_of_setting(name, value, &[]).iter().any(is_written)
            || (by_looks && (has_key(name, value) || is_in_command()))
            || (!is_provider && has_key_in_path(value))
            || (value.starts_with("http") && !value.contains(mark) && may_hold_secret(value))
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn check(text: &str) -> Result<(), Failure> {
        let config = Config::parse(text.to_owned(), Path::new("mcpgen.toml")).unwrap();
        refuse_any_in(&config).and_then(|()| refuse_any_in_comments(&config))
    }

    #[test]
    fn a_secret_that_is_written_out_is_refused_and_not_repeated() {
        for text in [
            "backend.token = 'pear'",
            "backend.token = '${TOKEN:-pear}'",
            "backend.token = 'pear9f8e7d6c5b4a${REST}'",
            "backend.token = '${LOGIN}:pear'",
            "backend.auth = { username = 'ann', password = 'pear-${CODE}' }",
            "backend.headers.Authorization = 'ApiToken=${LOGIN}=pear'",
            "backend.headers.Authorization = '${SCHEME} pear'",
            "backend.base_url = 'https://ann:${CODE}pear@api.example.com'",
            "[backend]\n# token = 'pear'",
            "[backend]\ntimeout = '5s' # token = 'pear'",
            "backend.headers.Authorization = 'token pear'",
            "backend.headers.X-Kiln = 'pear9f8e7d6c5b4a'",
            "backend.headers.Cookie = 'lang=${LANGUAGE}; sid=pear'",
            "backend.auth = { username = 'ann', password = 'pear' }",
            "backend.auth = { username = 'pear9f8e7d6c5b4a' }",
            "backend.schemes.main.client_secret = 'pear'",
            "backend.base_url = 'https://ann:pear@${HOST}/v1'",
            "backend.base_url = 'https://ann:pear@api.example.com:${PORT}'",
            "backend.base_url = 'https://api.example.com/?code=pear'",
            "state.url = 'postgres://ann:pear@db/shop'",
            "server.old_secret_keys = ['${OLD}', 'pear']",
            "tools.get_note.pin = { api_key = 'pear' }",
            "mounts.a = { command = 'run', args = ['--api-key', 'pear'] }",
            "mounts.a = { command = 'run', args = ['--token=pear'] }",
            "mounts.a = { command = 'run', args = ['--header', 'Authorization: Bearer pear'] }",
            "mounts.a = { command = 'run', args = ['--header=X-Api-Key:pear'] }",
            "backend.auth.command = ['curl', '-u', 'ann:pear']",
            "backend.auth.command = ['sh', '-c', 'curl --user ann:pear localhost']",
            "tools.get_note.pin = { key = 'sk_live_pear9f8e7d6c5b4a' }",
            "tools.get_note.pin = { appid = 'pear9f8e7d6c5b4a' }",
            "tools.get_note.description = 'Give pear9f8e7d6c5b4a'",
            "server.instructions = 'use pear9f8e7d6c5b4a'",
            "mounts.a.url = 'http://127.0.0.1:1/mcp/s/pear9f8e7d6c5b4a/mcp'",
            "backend.base_url = 'http://127.0.0.1:${PORT}/bot123456:pear9f8e7d6c5b4a'",
            "backend.base_url = '${ORIGIN}/pear9f8e7d6c5b4a'",
            "# export MCPGEN_TOKEN=pear",
            "# old token: pear9f8e7d6c5b4a",
            "# curl -H 'Authorization: Bearer pear'",
            "# staging: https://ann:pear@127.0.0.1/",
            "[backend.headers]\n# X-Kiln = 'pear9f8e7d6c5b4a'",
            "mounts.a = { command = 'run', env = { GITHUB_PAT = 'pear' } }",
        ] {
            let message = format!("{:?}", check(text).expect_err(text));
            assert!(message.contains("a secret") && !message.contains("pear"), "{message}");
        }
    }

    #[test]
    fn variables_and_ordinary_settings_pass() {
        for text in [
            "backend.token = '${TOKEN}'",
            "backend.token = '${TOKEN:-}'",
            "backend.token = '${LOGIN}:${WORD}'",
            "backend.headers.Authorization = 'Token token=\"${KEY}\", version=2'",
            "mounts.a = { command = 'run', env.DSN = 'postgres://ann:${WORD}@db/shop' }",
            "# headers = { Authorization = \"token ${API_TOKEN}\" }",
            "backend.headers = { X-Api-Version = '2024-06-01', X-Tenant-Id = '9f8e7d6c5b4a3f' }",
            "backend.auth = { token = '${KEY}', cookie = 'session', token_url = 'https://a.example/token' }",
            "backend.base_url = 'https://ann:${PASSWORD}@api.example.com:${PORT}/?key=${KEY}'",
            "state.url = 'postgres://ann@db/shop?sslmode=require'",
            "auth.backend_token_header = 'X-Token'",
            "# This file is yours: keep secrets out of it, and write ${NAME}.",
            "tools.a.pin = { teamId = '9f8e7d6c5b4a3f', project = '9f8e7d6c5b4a3f' }",
            "tools.a.pin.site = '0b9f8e7d-6c5b-4a39-8e7d-6c5b4a3f2e1d'",
            "backend.base_url = 'http://127.0.0.1/0b9f8e7d-6c5b-4a39-8e7d-6c5b4a3f2e1d/bot${KEY}'",
            "backend.auth = { client_id = '9f8e7d6c5b4a3f', issuer = 'https://a.example/9f8e7d6c5b4a' }",
            "backend.auth.command = ['curl', '-u', 'ann:${WORD}', '-H', 'Authorization: Bearer ${KEY}']",
            "mounts.a = { command = 'docker', args = ['run', '-u', '1000:1000', 'auth:latest'] }",
            "tools.get_note = { description = 'Say token=yours', pin = { issue_key = 'A-1' } }",
            "mounts.a = { command = 'run', args = ['--auth', '-v', '--api-key', '${KEY}'] }",
        ] {
            check(text).expect(text);
        }
    }
}
