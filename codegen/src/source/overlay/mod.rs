//! OpenAPI Overlays 1.0 and 1.1: the user's edits to a description that is not theirs.

mod action;
mod edit;
mod target;

use std::path::PathBuf;

use super::error::{Problem, PullError};
use super::load::Loader;
use super::site::Document;
use crate::Warning;

/// Applies each file in turn, and warns of the actions that changed nothing.
pub(super) fn apply(
    files: &[PathBuf],
    description: &mut Document,
    loader: &Loader<'_>,
) -> Result<Vec<Warning>, PullError> {
    let mut warnings = Vec::new();
    for file in files {
        let overlay = loader.read(file)?;
        let actions = action::read(&overlay.value)
            .map_err(|fault| Problem::Setting(fault).at(&overlay.name))?;
        let mut warn = |location, message| {
            warnings.push(Warning { operation: None, location, message });
        };
        overlay.remarks.iter().for_each(|remark| warn(overlay.name.clone(), remark.clone()));
        for (index, action) in actions.iter().enumerate() {
            let place = format!("{}#/actions/{index}", overlay.name);
            match edit::apply(action, &mut description.value, loader.budget()) {
                Ok(0) => warn(place, format!("`{}` matches nothing", action.target)),
                Ok(_) => {}
                Err(problem) => return Err(problem.at(place)),
            }
        }
    }
    Ok(warnings)
}
