//! How a client is to start the server, from whatever folder it is in.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Args, FromArgMatches};
use mcpgen_catalog::LOCK_FILE;
use mcpgen_codegen::internal::{TOKEN_VARIABLES, may_hold_secret, read_lock};
use mcpgen_config::{CONFIG_FILE, Config};
use mcpgen_host::internal::{Failure, LunoraVariables, ServerFlags, implied_variables};
use serde_json::Value;

use super::InstallArgs;
use crate::mcp::CommandLine;
use crate::source::absolute;

pub(super) struct Launch {
    pub name: String,
    pub command: String,
    pub arguments: Vec<String>,
    /// What the server reads from its environment. Only the names are ever written.
    pub variables: BTreeSet<String>,
    /// Those among them for which no command that prints a token can stand in.
    pub settings: Vec<&'static str>,
}

impl Launch {
    pub(super) fn of(install: &InstallArgs) -> Result<Self, Failure> {
        let source = install.source.words();
        let is_crate = |folder: &Path| {
            source.is_empty()
                && [LOCK_FILE, "Cargo.toml"].iter().all(|it| folder.join(it).is_file())
        };
        // A crate's settings count even where `LUNORA_URL` would make `mcpgen` pass them over.
        let own = Some(Path::new(CONFIG_FILE)).filter(|it| it.is_file() && is_crate(Path::new("")));
        let (config, notices) = install.source.config(install.config.as_deref().or(own))?;
        notices.iter().for_each(|notice| eprintln!("note: {notice}"));
        let (flags, ServerFlags { base_url, .. }) = server_flags(install, &config)?;
        if source.iter().chain(&flags).any(|word| may_hold_secret(value(word)))
            || install.source.command.as_ref().is_some_and(CommandLine::may_hold_secret)
        {
            return Err(Failure::usage(
                "an address or a command has a part that may be secret; \
                 put it in mcpgen.toml, with ${NAME} for the secret part",
            ));
        }
        let (folder, name) =
            (config.folder(), install.name.as_ref().map(|it| it.as_str().to_owned()));
        let mut arguments = vec!["serve".to_owned()];
        let (name, command, catalog) = if is_crate(folder) {
            let (own_name, binary) = binary(&folder.join("Cargo.toml"))?;
            // The binary has a lock of its own built in, so it may work though this one does not.
            (name.unwrap_or(own_name), binary, read_lock(folder).ok().flatten())
        } else {
            // Opened even for a given name, since a client shows little of why a server fails.
            let opened = install.source.open(install.config.as_deref(), base_url.as_deref())?;
            if opened.is_locked && !config.as_written().0.is_file() {
                arguments.extend(["--spec".to_owned(), absolute(&folder.join(LOCK_FILE))]);
            }
            let mcpgen = env::current_exe().map_err(Failure::failed)?;
            (name.unwrap_or_else(|| opened.name()), mcpgen, opened.catalog)
        };
        arguments.extend(source.into_iter().chain(flags));

        let [pull_token, token] = TOKEN_VARIABLES;
        let mut variables = config.variables();
        variables.insert(token.to_owned());
        // A client passes an unset variable on as empty, and an empty pull token would hide MCPGEN_TOKEN.
        variables.extend(env::var_os(pull_token).map(|_| pull_token.to_owned()));
        let mut settings = catalog.as_ref().map(LunoraVariables::in_use).unwrap_or_default();
        settings.extend(implied_variables(&config));
        variables.extend(settings.iter().map(|&name| name.to_owned()));
        Ok(Self { name, command: absolute(&command), arguments, variables, settings })
    }

    /// Whether an entry starts this server. Only the program's name counts, not its folder. Since
    /// `mcpgen` can serve any description, its entry must also not name another source.
    pub(super) fn is_started_by(&self, command: Option<&str>, arguments: &[&str]) -> bool {
        let program = Path::new(&self.command).file_stem();
        let ours = Vec::from_iter(self.arguments.iter().map(String::as_str));
        let is_other = source(arguments).is_some_and(|theirs| Some(theirs) != source(&ours));
        command.is_some_and(|it| Path::new(it).file_stem() == program)
            && !(is_other && program.is_some_and(|name| name == env!("CARGO_PKG_NAME")))
    }
}

fn source<'a>(arguments: &[&'a str]) -> Option<&'a str> {
    let value = |flag: &&str| arguments.iter().skip_while(|word| *word != flag).nth(1).copied();
    ["--url", "--spec", "--command", "--config"].iter().find_map(value)
}

/// A word of a command line, without any `--flag=` before it.
fn value(word: &str) -> &str {
    word.strip_prefix("--").and_then(|flag| flag.split_once('=')).map_or(word, |(_, value)| value)
}

/// The words, and how the server will read them.
fn server_flags(
    install: &InstallArgs,
    config: &Config,
) -> Result<(Vec<String>, ServerFlags), Failure> {
    let mut flags = Vec::new();
    let (file, _) = config.as_written();
    if file.is_file() {
        flags.extend(["--config".to_owned(), absolute(file)]);
    }
    flags.extend(install.base_url.iter().flat_map(|url| ["--base-url".to_owned(), url.clone()]));
    flags.extend(install.allow_writes.then(|| "--allow-writes".to_owned()));
    flags.extend(install.allow_likely_reads.then(|| "--allow-likely-reads".to_owned()));
    flags.extend_from_slice(&install.flags);

    let serve = ServerFlags::augment_args(clap::Command::new("serve").no_binary_name(true));
    let parsed = serve.try_get_matches_from(&flags);
    let read =
        parsed.and_then(|matches| ServerFlags::from_arg_matches(&matches)).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Failure::usage(format!("the server would not start: {cause}"))
        })?;
    Ok((flags, read))
}

/// The name and the path of a crate's binary. Only Cargo knows where its builds go.
fn binary(manifest: &Path) -> Result<(String, PathBuf), Failure> {
    let failure = |cause: &str| {
        Failure::failed(format!(
            "cannot find the binary of {}: {}; to serve without it, add --spec {LOCK_FILE}",
            manifest.display(),
            cause.trim()
        ))
    };
    let manifest = manifest.canonicalize().map_err(|cause| failure(&cause.to_string()))?;
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version", "1"]);
    let output = (cargo.current_dir(manifest.parent().unwrap_or(&manifest)).output())
        .map_err(|cause| failure(&format!("cargo does not run: {cause}")))?;
    let metadata: Value = serde_json::from_slice(&output.stdout)
        .map_err(|_| failure(&String::from_utf8_lossy(&output.stderr)))?;

    let is_ours = |package: &&Value| {
        let path = package["manifest_path"].as_str().map(Path::new);
        path.is_some_and(|path| path.canonicalize().is_ok_and(|path| path == manifest))
    };
    let package = metadata["packages"].as_array().into_iter().flatten().find(is_ours);
    let targets = package.and_then(|package| package["targets"].as_array()).into_iter().flatten();
    let binaries: Vec<_> = targets.filter(|target| target["kind"][0] == "bin").collect();
    let main =
        binaries.iter().find(|target| package.is_some_and(|it| it["name"] == target["name"]));
    let name = main.or(binaries.first()).and_then(|target| target["name"].as_str());
    let name = name.ok_or_else(|| failure("it declares none"))?;

    let builds = Path::new(metadata["target_directory"].as_str().unwrap_or_default());
    let built = |profile| builds.join(profile).join(format!("{name}{}", env::consts::EXE_SUFFIX));
    let path = ["release", "debug"].map(built).into_iter().find(|path| path.is_file());
    let path = path.unwrap_or_else(|| {
        eprintln!("note: {name} is not built yet; run `cargo build --release`");
        built("release")
    });
    Ok((name.to_owned(), path))
}
