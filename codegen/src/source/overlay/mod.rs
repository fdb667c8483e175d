//! OpenAPI Overlays 1.0 and 1.1: the user's edits to a description that is not theirs.

mod action;
mod target;

use serde_json::Value;

use self::action::{Edit, OverlayAction, Version};
use self::target::PathStep;
use super::error::{Problem, PullError};
use super::limits::{Budget, Limit, MAX_DEPTH, measure};
use super::load::Loader;
use super::node::Document;
use crate::warning::Warning;

/// Applies each file in turn, and warns of the actions that changed nothing.
pub(super) fn apply(
    description: &mut Document,
    loader: &Loader,
) -> Result<Vec<Warning>, PullError> {
    let mut warnings = Vec::new();
    for file in &loader.pull.overlays {
        let overlay = loader.read(file)?;
        let actions = action::read(&overlay.value)
            .map_err(|cause| Problem::Setting(cause).at(&overlay.name))?;
        let mut warn = |location, message| {
            warnings.push(Warning { operation: None, location, message });
        };
        overlay.remarks.iter().for_each(|remark| warn(overlay.name.clone(), remark.clone()));
        for (index, action) in actions.iter().enumerate() {
            let place = format!("{}#/actions/{index}", overlay.name);
            match edit(action, &mut description.value, &loader.budget) {
                Ok(0) => warn(place, format!("`{}` matches nothing", action.target.text)),
                Ok(_) => {}
                Err(problem) => return Err(problem.at(place)),
            }
        }
    }
    Ok(warnings)
}

/// Carries out one action, and returns how many places the target matched.
fn edit(action: &OverlayAction, document: &mut Value, budget: &Budget) -> Result<usize, Problem> {
    let places = action.target.places(document);
    let update = match &action.edit {
        Edit::Nothing => return Ok(places.len()),
        Edit::Remove => {
            places.iter().try_for_each(|place| remove(document, place))?;
            return Ok(places.len());
        }
        Edit::Update(update) => *update,
        Edit::Copy(source) => &source.only_value(document).map_err(Problem::Setting)?.clone(),
    };
    let (bytes, depth) = measure(update);
    for place in &places {
        budget.parsed.spend(bytes)?;
        if place.len() + depth >= MAX_DEPTH {
            return Err(Limit::Depth.into());
        }
        match at(document, place) {
            Some(Value::Array(items)) if !update.is_array() => items.push(update.clone()),
            Some(value) => merge(value, update, action.version).map_err(|path| {
                Problem::Setting(format!(
                    "`{}{path}` cannot be merged with a value of another type; \
                     remove it in an action before this one",
                    action.target.text
                ))
            })?,
            None => {}
        }
    }
    Ok(places.len())
}

fn at<'a>(document: &'a mut Value, place: &[PathStep]) -> Option<&'a mut Value> {
    place.iter().try_fold(document, |value, step| match step {
        PathStep::Key(key) => value.get_mut(key),
        PathStep::Index(index) => value.get_mut(index),
    })
}

fn remove(document: &mut Value, place: &[PathStep]) -> Result<(), Problem> {
    let (last, parent) = place.split_last().ok_or_else(|| {
        Problem::Setting("the whole description cannot be removed; narrow the target".into())
    })?;
    match (at(document, parent), last) {
        (Some(Value::Object(object)), PathStep::Key(key)) => drop(object.shift_remove(key)),
        (Some(Value::Array(items)), &PathStep::Index(index)) => drop(items.remove(index)),
        _ => {}
    }
    Ok(())
}

/// Fails with the path at which the types clash, which only 1.1 forbids.
fn merge(value: &mut Value, update: &Value, version: Version) -> Result<(), String> {
    let is_container = |value: &Value| value.is_object() || value.is_array();
    match (value, update) {
        (Value::Object(object), Value::Object(members)) => {
            for (key, update) in members {
                let value = object.entry(key).or_insert(Value::Null);
                merge(value, update, version).map_err(|path| format!(".{key}{path}"))?;
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
        // In YAML a key with nothing under it is null.
        (Value::Object(_) | Value::Array(_), Value::Null) => {}
        (value, update) => {
            let clashes = !value.is_null() && (is_container(value) || is_container(update));
            if clashes && version == Version::V1_1 {
                return Err(String::new());
            }
            value.clone_from(update);
        }
    }
    Ok(())
}
