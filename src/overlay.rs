//! `overlay`.

use std::path::PathBuf;

use clap::Args;
use mcpgen_codegen::source::{Origin, Pull};
use mcpgen_host::internal::{Failure, print};

use crate::summary::warn;

#[derive(Args)]
pub(crate) struct OverlayArgs {
    /// A description on disk
    spec: PathBuf,
    /// OpenAPI Overlay files, in the order to apply them
    #[arg(value_name = "OVERLAY", required = true)]
    overlays: Vec<PathBuf>,
}

pub(crate) fn run(OverlayArgs { spec, overlays }: OverlayArgs) -> Result<(), Failure> {
    let pull = Pull { overlays, ..Pull::new(Origin::File(spec)) };
    let (description, warnings) = pull.overlaid().map_err(Failure::failed)?;
    warnings.iter().for_each(warn);
    print(&format!("{description:#}"))
}
