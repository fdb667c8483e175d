//! Carries out one action.

use serde_json::Value;

use super::action::{Action, Edit, Version};
use super::target::Step;
use crate::source::error::Problem;
use crate::source::limits::{Budget, Limit, MAX_DEPTH, VALUE_BYTES};

/// Returns how many places the target matched.
pub(super) fn apply(
    action: &Action<'_>,
    document: &mut Value,
    budget: &Budget,
) -> Result<usize, Problem> {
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
                    action.target
                ))
            })?,
            None => {}
        }
    }
    Ok(places.len())
}

fn at<'a>(document: &'a mut Value, place: &[Step]) -> Option<&'a mut Value> {
    place.iter().try_fold(document, |value, step| match step {
        Step::Key(key) => value.get_mut(key),
        Step::Index(index) => value.get_mut(index),
    })
}

fn remove(document: &mut Value, place: &[Step]) -> Result<(), Problem> {
    let (last, parent) = place.split_last().ok_or_else(|| {
        Problem::Setting("the whole description cannot be removed; narrow the target".into())
    })?;
    match (at(document, parent), last) {
        (Some(Value::Object(object)), Step::Key(key)) => drop(object.shift_remove(key)),
        (Some(Value::Array(items)), &Step::Index(index)) => drop(items.remove(index)),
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

/// The memory that a copy takes, and how deep it is.
fn measure(value: &Value) -> (usize, usize) {
    let items = value.as_array().into_iter().flatten().map(|item| (0, item));
    let members = value.as_object().into_iter().flatten().map(|(key, it)| (key.len(), it));
    let own = VALUE_BYTES + value.as_str().map_or(0, str::len);
    items.chain(members).fold((own, 0), |(bytes, depth), (key, inner)| {
        let (inner_bytes, inner_depth) = measure(inner);
        (bytes + key + inner_bytes, depth.max(inner_depth + 1))
    })
}
