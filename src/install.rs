//! `install`: whether a client is to start a crate's binary or `mcpgen serve`, and with which flags.

use std::env;

use clap::{ArgMatches, Args, FromArgMatches};
use mcpgen_catalog::LOCK_FILE;
use mcpgen_codegen::internal::{TOKEN_VARIABLES, read_lock};
use mcpgen_host::internal::{
    Failure, InstallArgs, Launch, ServerFlags, ServerVariables, absolute, typed_flags,
};

use crate::mcp::CommandLine;
use crate::project::binary;
use crate::source::SourceFlags;

#[derive(Args)]
pub(crate) struct InstallCommand {
    #[command(flatten)]
    install: InstallArgs,
    /// More flags for `serve`, which are passed on as they are written
    #[arg(last = true, value_name = "SERVER FLAGS")]
    more_flags: Vec<String>,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    flags: ServerFlags,
}

pub(crate) fn run(command: &InstallCommand, matches: &ArgMatches) -> Result<(), Failure> {
    let matches = matches.subcommand().map_or(matches, |(_, given)| given);
    let flags = [typed_flags(&serve(), matches), command.more_flags.clone()].concat();
    let typed = [command.source.words(), flags.clone()].concat();
    command.install.run(None, &typed, || launch(command, flags))
}

fn launch(command: &InstallCommand, mut words: Vec<String>) -> Result<Launch, Failure> {
    let (source, config_flag) = (&command.source, command.flags.config.as_deref());
    let (config, notices) = source.config(source.config_flag_or_crate(config_flag))?;
    notices.iter().for_each(|notice| eprintln!("note: {notice}"));
    let (folder, file) = (config.folder(), Some(config.as_written().0).filter(|it| it.is_file()));
    Launch::name_file(&mut words, "--config", file);
    let flags = parse(&words)?;
    if source.command.as_ref().is_some_and(CommandLine::may_hold_secret) {
        return Err(Launch::refusal_of_secret());
    }
    let mut arguments = Launch::serve_with([source.words(), words].concat(), &flags, &config)?;

    let (name, program, catalog) = if source.means_crate(folder) {
        let (name, path) = binary::find(&folder.join("Cargo.toml"))?;
        if !path.is_file() {
            eprintln!("note: {name} is not built yet; run `cargo build --release`");
        }
        // The binary has a lock of its own built in, so it may work though this one does not.
        (name, path, read_lock(folder).ok().flatten())
    } else {
        // Opened even for a given name, since a client shows little of why a server fails.
        let opened = source.open(config_flag, flags.base_url.as_deref())?;
        if opened.is_locked && file.is_none() {
            arguments.splice(1..1, ["--spec".to_owned(), absolute(&folder.join(LOCK_FILE))]);
        }
        (opened.name(), env::current_exe().map_err(Failure::failed)?, opened.catalog)
    };

    let mut variables = ServerVariables::of(&config, catalog.as_ref());
    // A client passes an unset variable on as empty, and an empty pull token would hide MCPGEN_TOKEN.
    let [pull_token, _] = TOKEN_VARIABLES;
    variables.credentials.extend(env::var_os(pull_token).map(|_| pull_token.to_owned()));
    Ok(Launch { name, command: absolute(&program), arguments, variables })
}

fn serve() -> clap::Command {
    ServerFlags::augment_args(clap::Command::new("serve").no_binary_name(true))
}

/// How the server will read these words.
fn parse(words: &[String]) -> Result<ServerFlags, Failure> {
    let parsed = serve().try_get_matches_from(words);
    parsed.and_then(|matches| ServerFlags::from_arg_matches(&matches)).map_err(|cause| {
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Failure::usage(format!("the server would not start: {cause}"))
    })
}
