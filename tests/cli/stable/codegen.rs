//! `mcpgen-codegen`.

use std::fmt::Debug;
use std::path::PathBuf;

use mcpgen_codegen::{Build, BuildError};

use super::PlainData;

fn build<Text: Into<String>, Place: Into<PathBuf>>() {
    implements!(Build => Default + Debug + PlainData);
    implements!(BuildError => std::error::Error + PlainData);
    let _: fn() -> Build = Build::new;
    let _: fn(Build, Text) -> Build = Build::url;
    let _: fn(Build, Place) -> Build = Build::spec;
    let _: fn(Build, Place) -> Build = Build::folder;
    let _: fn(Build) -> Result<(), BuildError> = Build::run;
}
