//! Path values that keep their slashes, and still must not lead to another route.

use mcpgen_catalog::{Catalog, HttpBinding, Parameter};
use mcpgen_core::{Error, Result};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::target;

/// Refuses an escaped value that lacks its parameter's [shape](Parameter::shape).
pub(super) fn check(parameter: &Parameter, shape: &str, text: &str) -> Result<()> {
    // A resource's own address may end in a slash.
    let text = text.strip_suffix('/').filter(|_| shape.ends_with("**")).unwrap_or(text);
    let segments: Vec<_> = text.split('/').collect();
    if !segments.contains(&"") && fits(shape, &segments) {
        return Ok(());
    }
    let reason = match shape {
        "**" => "must be a path such as `/a/b`, with no host and no empty segment".to_owned(),
        _ => format!("must have the form `{shape}`, since any other names another route"),
    };
    Err(Error::invalid_argument(parameter.argument(), reason))
}

/// The method and the shape of each route. It is empty if no parameter has a shape.
pub(crate) struct Routes(Vec<(String, String)>);

impl Routes {
    pub(crate) fn of(catalog: &Catalog) -> Self {
        let served = || catalog.operations.iter().filter_map(|it| it.binding.http());
        if served().all(|route| shaped(route).is_none()) {
            return Self(Vec::new());
        }
        let served = served().map(|it| (it.method.clone(), shape_of(&it.path, &it.parameters)));
        let excluded = catalog.excluded.keys().filter_map(|address| address.split_once(' '));
        let excluded = excluded.map(|(method, path)| (method.to_owned(), shape_of(path, &[])));
        Self(served.chain(excluded).collect())
    }

    /// Refuses a path that another route spells out more fully. The backend would take that one,
    /// past whatever rules and pins its tool has.
    pub(crate) fn check(&self, route: &HttpBinding, arguments: &Map<String, Value>) -> Result<()> {
        let Some(parameter) = shaped(route) else { return Ok(()) };
        let path = target::path(route, arguments, "")?;
        let path = percent_decode_str(&path).decode_utf8_lossy().to_ascii_lowercase();
        let segments: Vec<_> = path.split('/').filter(|it| !it.is_empty()).collect();
        let spelt = |shape: &str| shape.bytes().filter(|byte| !b"*/".contains(byte)).count();
        let own = spelt(&shape_of(&route.path, &route.parameters));
        let is_rival = |(method, shape): &(String, String)| {
            *method == route.method && fits(shape, &segments) && spelt(shape) > own
        };
        if self.0.iter().any(is_rival) {
            let reason = "leads to the route of another operation, which this tool cannot call";
            return Err(Error::invalid_argument(parameter.argument(), reason));
        }
        Ok(())
    }
}

fn shaped(route: &HttpBinding) -> Option<&Parameter> {
    route.parameters.iter().find(|parameter| parameter.shape.is_some())
}

/// A template with each placeholder's shape in its place, in lower case since many routers ignore case.
fn shape_of(template: &str, parameters: &[Parameter]) -> String {
    let path = template.split(['?', '#']).next().unwrap_or_default();
    let pieces = path.trim_matches('/').split_inclusive('}').flat_map(|piece| {
        let Some((literal, name)) = piece.split_once('{') else { return [piece, ""] };
        let parameter = parameters.iter().find(|it| it.name == name.trim_end_matches('}'));
        let any = if parameter.is_some_and(|it| it.greedy) { "**" } else { "*" };
        [literal, parameter.and_then(|it| it.shape.as_deref()).unwrap_or(any)]
    });
    pieces.collect::<String>().to_ascii_lowercase()
}

/// What stands between two wildcards is not compared, which keeps the time linear.
fn fits(shape: &str, segments: &[&str]) -> bool {
    let fits_one = |(wanted, segment): (&str, &&str)| match wanted.split_once('*') {
        None => wanted == *segment,
        Some((start, rest)) => {
            segment.starts_with(start) && segment.ends_with(rest.rsplit('*').next().unwrap_or(rest))
        }
    };
    let length = shape.split('/').count();
    match shape.find("**").zip(shape.rfind("**")) {
        None => segments.len() == length && shape.split('/').zip(segments).all(fits_one),
        Some((first, last)) => {
            segments.len() >= length
                && shape[..=first].split('/').zip(segments).all(fits_one)
                && shape[last..].rsplit('/').zip(segments.iter().rev()).all(fits_one)
        }
    }
}
