//! Gives parameters and the body their names as arguments, and joins them in one input schema.

use std::collections::{HashMap, HashSet};

use mcpgen_catalog::{Location, Parameter, Schema};
use serde_json::{Map, Value};

use super::body::RequestBody;
use super::parameters::Argument;
use crate::source::operations::{MAX_ARGUMENT_LENGTH, argument_name};

const BODY: &str = "body";

pub(super) fn assemble(
    arguments: Vec<Argument>,
    body: Option<&RequestBody>,
) -> (Vec<Parameter>, Value) {
    let names = names(&arguments, body.is_some());
    let (mut parameters, mut properties, mut required) = (Vec::new(), Map::new(), Vec::new());
    for (Argument { mut parameter, mut schema, is_required }, name) in
        arguments.into_iter().zip(names)
    {
        if name != parameter.name {
            // `Date<` and `Date>` differ only in what their arguments' names cannot hold.
            if argument_name(&parameter.name) != parameter.name && !parameter.name.is_empty() {
                let own = schema["description"].as_str().unwrap_or_default();
                let both = format!("Sent as `{}`. {own}", parameter.name);
                schema["description"] = both.trim_end().into();
            }
            parameter.argument = Some(name.clone());
        }
        required.extend(is_required.then(|| name.clone()));
        properties.insert(name, schema);
        parameters.push(parameter);
    }
    if let Some(body) = body {
        properties.insert(BODY.into(), body.schema.clone());
        required.extend(body.is_required.then(|| BODY.to_owned()));
    }
    (parameters, Schema::closed_object(properties, required))
}

fn names(arguments: &[Argument], has_body: bool) -> Vec<String> {
    let parameters = || arguments.iter().map(|argument| &argument.parameter);
    let mut places: HashMap<String, HashSet<Option<Location>>> = HashMap::new();
    places.entry(BODY.into()).or_default().extend(has_body.then_some(None));
    for parameter in parameters() {
        places.entry(argument_name(&parameter.name)).or_default().insert(Some(parameter.location));
    }
    let is_unrivalled = |name: &str| places.get(name).is_some_and(|places| places.len() == 1);
    // A name that is usable as it stands is never given to another parameter.
    let keeps_name =
        |parameter: &Parameter| !parameter.name.is_empty() && is_unrivalled(&parameter.name);
    let mut taken: HashSet<String> =
        parameters().filter(|p| keeps_name(p)).map(|p| p.name.clone()).collect();
    let mut numbers: HashMap<String, usize> = HashMap::new();
    let name = |parameter: &Parameter| {
        let plain = argument_name(&parameter.name);
        if keeps_name(parameter)
            || (!plain.is_empty() && is_unrivalled(&plain) && taken.insert(plain.clone()))
        {
            return plain;
        }
        let stem = &plain[..plain.len().min(MAX_ARGUMENT_LENGTH - 16)];
        let separator = if stem.is_empty() { "" } else { "_" };
        let placed = format!("{stem}{separator}{}", suffix(parameter.location));
        let mut name = placed.clone();
        while !taken.insert(name.clone()) {
            let number = numbers.entry(placed.clone()).or_insert(1);
            *number += 1;
            name = format!("{placed}_{number}");
        }
        name
    };
    parameters().map(name).collect()
}

fn suffix(location: Location) -> &'static str {
    match location {
        Location::Path => "path",
        Location::Query | Location::QueryString => "query",
        Location::Header => "header",
        Location::Cookie => "cookie",
    }
}
