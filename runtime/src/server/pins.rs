//! Arguments that the operator fixes, which confines an agent to one tenant or workspace.

use serde_json::{Map, Value};

use super::entry::Entry;
use crate::schema::Document;
use crate::tool::Arguments;
use crate::{Error, ErrorCode, Result};

/// The pins that apply to one tool.
pub(super) struct Pins(Vec<(Vec<Step>, Value)>);

/// One name on the way to a pinned value.
struct Step {
    name: String,
    /// An array that is left out stays so, where an object is made to hold the pin.
    is_array: bool,
}

impl Pins {
    /// Also gives the schema without them. A pin for an argument that the tool lacks is skipped.
    pub(super) fn of(entry: &Entry, mut input: Document) -> (Self, Document) {
        let mut pins = Vec::new();
        for (path, value) in &entry.rule().pins {
            for path in spellings(entry, path) {
                if let Some(without) = input.without(&path) {
                    let step = |(at, name): (usize, &String)| Step {
                        name: name.clone(),
                        is_array: input.is_array(&path[..=at]),
                    };
                    pins.push((path.iter().enumerate().map(step).collect(), value.clone()));
                    input = without;
                }
            }
        }
        (Self(pins), input)
    }

    pub(super) fn apply(&self, arguments: &mut Arguments) -> Result<()> {
        for (path, value) in &self.0 {
            set(arguments, path, value).ok_or_else(|| {
                let name = Vec::from_iter(path.iter().map(|step| &*step.name)).join(".");
                let message = format!("`{name}` is fixed by this server's operator. Leave it out.");
                Error::new(ErrorCode::Blocked, message)
            })?;
        }
        Ok(())
    }

    /// Takes them out again, from arguments that the model is to repeat.
    pub(super) fn remove(&self, arguments: &mut Value) {
        for (path, _) in &self.0 {
            let Some((Step { name, .. }, parents)) = path.split_last() else { continue };
            let parent = parents.iter().try_fold(&mut *arguments, |at, to| at.get_mut(&to.name));
            parent.and_then(Value::as_object_mut).map(|parent| parent.shift_remove(name));
        }
    }
}

impl Entry {
    /// Whether a pin leads into one of the arguments, and the schema does not say where to.
    pub(crate) fn has_unreachable_pin(&self) -> bool {
        let Ok(input) = self.input() else { return true };
        self.rule().pins.iter().any(|(path, _)| {
            let spellings = spellings(self, path);
            let reaches = |path: &[String]| input.without(path).is_some();
            spellings.iter().any(|path| path.get(..1).is_some_and(reaches))
                && !spellings.iter().any(|path| reaches(path))
        })
    }
}

/// A parameter is pinned by its name on the wire too, since a clash gives its argument another.
pub(super) fn spellings(entry: &Entry, path: &[String]) -> Vec<Vec<String>> {
    let parameters = entry.operation().map_or(&[][..], |operation| operation.binding.parameters());
    let renamed = parameters.iter().filter(|parameter| path.first() == Some(&parameter.name));
    let renamed = renamed.filter_map(|parameter| parameter.argument.clone());
    let renamed = renamed.map(|argument| [&[argument], &path[1..]].concat());
    // A name with dots may be one argument, or the way into one.
    let split = path.iter().flat_map(|name| name.split('.')).map(str::to_owned).collect();
    let mut spellings: Vec<_> = [path.to_vec(), split].into_iter().chain(renamed).collect();
    spellings.dedup();
    spellings
}

/// Fails if the caller gave another value.
fn set(object: &mut Map<String, Value>, path: &[Step], pinned: &Value) -> Option<()> {
    let (Step { name, is_array }, rest) = path.split_first()?;
    // Many backends match keys whatever their case, and take the last.
    if object.keys().any(|key| key != name && key.to_uppercase() == name.to_uppercase()) {
        return None;
    }
    if *is_array && !rest.is_empty() && object.get(name).is_none_or(Value::is_null) {
        return Some(());
    }
    let given = object.entry(name).or_insert(Value::Null);
    if !rest.is_empty() {
        return set_inside(given, rest, pinned);
    }
    (given.is_null() || as_text(given) == as_text(pinned)).then(|| *given = pinned.clone())
}

fn set_inside(value: &mut Value, path: &[Step], pinned: &Value) -> Option<()> {
    match value {
        Value::Object(object) => return set(object, path, pinned),
        Value::Array(items) => {
            return items.iter_mut().try_for_each(|item| set_inside(item, path, pinned));
        }
        Value::Null => *value = Map::new().into(),
        // Validation would decode it later, past the pin.
        Value::String(text) => *value = serde_json::from_str(text).ok()?,
        _ => return None,
    }
    set_inside(value, path, pinned)
}

/// A pin that comes from a variable is text, whatever the argument's type.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
