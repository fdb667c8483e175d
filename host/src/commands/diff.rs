//! `diff`. Reading descriptions would be much for every server to compile, so `mcpgen` does it.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use clap::Args;
use mcpgen_config::Config;
use mcpgen_runtime::ServerBuilder;
use mcpgen_runtime::internal::Settings;
use serde_json::json;

use crate::failure::Failure;

/// The arguments of a generated binary's `diff`.
#[derive(Debug, Args)]
pub(crate) struct DiffArgs {
    /// A deployment, or the address of its description [default: the source in mcpgen.toml]
    #[arg(long, conflicts_with = "spec")]
    url: Option<String>,
    /// A description on disk
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    flags: DiffFlags,
}

/// How differences are reported.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct DiffFlags {
    /// Print the changes as JSON
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 only for a breaking change, and not for any
    #[arg(long)]
    pub breaking: bool,
}

pub(crate) fn run(
    DiffArgs { url, spec, flags }: &DiffArgs,
    server: &ServerBuilder,
    config: &Config,
) -> Result<(), Failure> {
    let catalog = Settings::of(server).catalog()?;
    let catalog =
        catalog.ok_or_else(|| Failure::usage("this server has no backend to compare with"))?;
    let lock = catalog.to_lock().map_err(Failure::failed)?;
    let (path, text) = config.as_written();
    let mut built_in = json!({"lock": lock, "config": text, "config_path": path.to_string_lossy()});
    if let Some((path, text)) = config.addition() {
        (built_in["added"], built_in["added_path"]) = (text.into(), path.to_string_lossy().into());
    }

    let mut command = Command::new("mcpgen");
    command.args(["diff", "--built-in"]);
    command.args(flags.json.then_some("--json")).args(flags.breaking.then_some("--breaking"));
    if let Some(url) = url {
        command.arg("--url").arg(url);
    }
    if let Some(spec) = spec {
        command.arg("--spec").arg(spec);
    }
    let mut child = command.stdin(Stdio::piped()).spawn().map_err(|cause| {
        Failure::usage(format!(
            "cannot run `mcpgen`, which reads the backend's description for this command: \
             {cause}; install version {} or later, and put it on the PATH",
            env!("CARGO_PKG_VERSION")
        ))
    })?;
    // If it stops reading, it has failed and said why.
    let _ = child.stdin.take().map(|mut input| input.write_all(built_in.to_string().as_bytes()));
    match child.wait().map_err(Failure::failed)?.code() {
        Some(0) => Ok(()),
        Some(1) => Err(Failure::reported()),
        Some(2) => Err(Failure::usage("")),
        _ => Err(Failure::failed("`mcpgen diff` did not finish; try again")),
    }
}
