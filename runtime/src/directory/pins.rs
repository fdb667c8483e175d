//! Arguments that the operator fixes, which confines an agent to one tenant or workspace.

use mcpgen_catalog::{Location, Parameter};
use mcpgen_core::json_text::long_numbers;
use mcpgen_core::pins::{LooseName, Pin};
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_schema::Document;
use serde_json::{Map, Value};

use super::entry::Entry;
use crate::context::Arguments;

/// The pins that apply to one tool.
pub(crate) struct Pins {
    /// Those of its own arguments, and then all again, for the arguments inside a selection.
    pins: Vec<Pin>,
    /// For each step of each pin of its own arguments. An array that is left out stays so, where an object is made to
    /// hold the pin.
    is_array: Vec<Vec<bool>>,
    /// The tool's full schema, if it has pins.
    input: Option<Document>,
}

impl Pins {
    /// Also gives the schema without them. A pin for an argument that the tool lacks is skipped.
    pub(super) fn of(entry: &Entry, mut input: Document) -> (Self, Document) {
        let whole = (!entry.rule().pins.is_empty()).then(|| input.clone());
        let (mut pins, mut is_array) = (Vec::new(), Vec::new());
        for (path, value) in &entry.rule().pins {
            for path in spellings(entry, path) {
                let Some(without) = input.without(&path) else { continue };
                is_array.push((1..=path.len()).map(|end| input.is_array(&path[..end])).collect());
                let has_namesake = whole.as_ref().is_some_and(|it| has_namesake(entry, it, &path));
                pins.push(Pin { path, value: value.clone(), has_namesake });
                input = without;
            }
        }
        for (path, value) in entry.rule().pins.iter().filter(|_| entry.selections().is_some()) {
            pins.push(Pin { path: steps(path), value: value.clone(), has_namesake: false });
        }
        (Self { pins, is_array, input: whole }, input)
    }

    /// For a backend, which checks them once more on the request that it makes of the arguments.
    pub(crate) fn all(&self) -> &[Pin] {
        &self.pins
    }

    pub(crate) fn apply(&self, arguments: &mut Arguments) -> Result<()> {
        let Some(input) = &self.input else { return Ok(()) };
        for (pin, is_array) in self.pins.iter().zip(&self.is_array) {
            Setter { pin, is_array, input }.set(arguments, 0).ok_or_else(|| {
                let name = pin.path.join(".");
                let message = format!("`{name}` is fixed by this server's operator. Leave it out.");
                Error::new(ErrorCode::Blocked, message)
            })?;
        }
        Ok(())
    }

    /// Takes them out again, from arguments that the model is to repeat.
    pub(crate) fn remove(&self, arguments: &mut Value) {
        for (name, parents) in self.pins.iter().filter_map(|pin| pin.path.split_last()) {
            let parent = parents.iter().try_fold(&mut *arguments, |at, to| at.get_mut(to));
            parent.and_then(Value::as_object_mut).map(|parent| parent.shift_remove(name));
        }
    }
}

impl Entry {
    pub(super) fn can_be_pinned(&self, path: &[String]) -> bool {
        // Most pins are for parameters, and thousands of schemas need not be read for those.
        let is_parameter =
            matches!(path, [name] if parameters(self).iter().any(|it| is_named(it, name)));
        (is_parameter && self.written().is_none())
            || self.input().is_ok_and(|input| {
                spellings(self, path).iter().any(|path| input.without(path).is_some())
            })
    }

    /// Whether a pin could be meant for an argument inside a selection.
    pub(super) fn can_select_pinned(&self, path: &[String]) -> bool {
        let found = self.selections().zip(steps(path).into_iter().next());
        found.is_some_and(|((selections, _), name)| selections.has_argument(&name))
    }

    /// Whether a pin leads into one of the arguments, and the schema does not say where to.
    #[cfg(feature = "backend")]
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

fn parameters(entry: &Entry) -> &[Parameter] {
    entry.operation().map_or(&[], |operation| operation.binding.parameters())
}

fn is_named(parameter: &Parameter, name: &str) -> bool {
    parameter.name == name
        || (parameter.location == Location::Header && parameter.name.eq_ignore_ascii_case(name))
}

/// A parameter is pinned by its name on the wire too, since a clash gives its argument another.
fn spellings(entry: &Entry, path: &[String]) -> Vec<Vec<String>> {
    // A name with dots may be one argument, or the way into one.
    let split = steps(path);
    let mut spellings = vec![path.to_vec(), split.clone()];
    for (name, rest) in [path, &split].into_iter().filter_map(<[_]>::split_first) {
        let named = parameters(entry).iter().filter(|parameter| is_named(parameter, name));
        spellings.extend(named.map(|it| [&[it.argument().to_owned()], rest].concat()));
    }
    spellings.dedup();
    spellings
}

fn steps(path: &[String]) -> Vec<String> {
    path.iter().flat_map(|name| name.split('.')).map(str::to_owned).collect()
}

fn has_namesake(entry: &Entry, input: &Document, path: &[String]) -> bool {
    let parameters = parameters(entry);
    match (parameters.iter().find(|it| it.argument() == path[0]), path.get(1)) {
        (Some(parameter), _) => input.without(&["body".into(), parameter.name.clone()]).is_some(),
        (None, field) => parameters.iter().any(|parameter| Some(&parameter.name) == field),
    }
}

/// Puts one pin into arguments. It fails if the caller gave another value.
struct Setter<'a> {
    pin: &'a Pin,
    is_array: &'a [bool],
    input: &'a Document,
}

impl Setter<'_> {
    fn set(&self, object: &mut Map<String, Value>, step: usize) -> Option<()> {
        let (Pin { path, value: pinned, .. }, is_last) =
            (self.pin, step + 1 == self.pin.path.len());
        let (name, rest) = (&path[step], LooseName::new(&path[step..]));
        if object.keys().any(|key| key != name && self.could_replace(key, step, &rest)) {
            return None;
        }
        if self.is_array[step] && !is_last && object.get(name).is_none_or(Value::is_null) {
            return Some(());
        }
        let given = object.entry(name).or_insert(Value::Null);
        if !is_last {
            return self.set_inside(given, step + 1);
        }
        (given.is_null() || as_text(given) == as_text(pinned)).then(|| *given = pinned.clone())
    }

    fn set_inside(&self, value: &mut Value, step: usize) -> Option<()> {
        match value {
            Value::Object(object) => return self.set(object, step),
            Value::Array(items) => {
                return items.iter_mut().try_for_each(|item| self.set_inside(item, step));
            }
            Value::Null => *value = Map::new().into(),
            // Validation would decode it later, past the pin.
            Value::String(text) => *value = long_numbers::parse(text).ok()?,
            _ => return None,
        }
        self.set_inside(value, step)
    }

    /// Whether a backend could take another key for the rest of the pin's path. Where the schema
    /// has both `id` and `_id`, the backend tells them apart, but few do so by case alone.
    fn could_replace(&self, key: &str, step: usize, rest: &LooseName) -> bool {
        let path = &self.pin.path;
        let is_declared =
            || self.input.without(&[&path[..step], &[key.to_owned()]].concat()).is_some();
        LooseName::new([key]).overlaps(rest)
            && (key.to_uppercase() == path[step].to_uppercase() || !is_declared())
    }
}

/// A pin that comes from a variable is text, whatever the argument's type.
fn as_text(value: &Value) -> String {
    let text = long_numbers::digits(value).or(value.as_str());
    text.map_or_else(|| value.to_string(), str::to_owned)
}
