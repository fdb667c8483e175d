//! An operation's parameters: which there are, and how each is written.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use mcpgen_catalog::{Location, Parameter, Requirement, Style};
use serde_json::{Value, json};

use super::routes::{Route, is_token};
use super::template::Placeholder;
use super::{Lowering, media, resource_name};
use crate::source::node::Node;
use crate::source::prose::prose;

/// The headers that the runtime sets itself.
const OWN_HEADERS: [&str; 7] = [
    "accept",
    "content-type",
    "content-length",
    "host",
    "connection",
    "transfer-encoding",
    "accept-encoding",
];

/// A parameter as the description has it.
pub(super) struct DeclaredParameter<'d> {
    pub(super) node: Node<'d>,
    /// Where it is listed, which may be a reference with a description of its own.
    mention: Node<'d>,
    pub(super) name: Cow<'d, str>,
    pub(super) place: DeclaredIn,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum DeclaredIn {
    At(Location),
    /// Swagger's whole body.
    Body,
    /// One field of Swagger's form.
    Form,
}

/// A parameter that is to be an argument.
pub(super) struct Argument {
    pub(super) parameter: Parameter,
    pub(super) schema: Value,
    pub(super) is_required: bool,
}

impl<'d> Lowering<'_, 'd> {
    /// The path's parameters and the operation's, which replace them, without the credentials.
    pub(super) fn declared_parameters(
        &self,
        route: &Route<'d>,
        security: &mut Option<Vec<Requirement>>,
    ) -> Vec<DeclaredParameter<'d>> {
        let owners = route.owners().rev();
        let lists = owners.filter_map(|owner| self.documents.resolve(owner.get("parameters")?));
        let mut declared = IndexMap::new();
        for list in lists {
            if !list.value.is_array() && !list.value.is_null() {
                self.documents.warn(list, "`parameters` is not a list, and is ignored");
            }
            for parameter in list.items().filter_map(|mention| self.declared(route, mention)) {
                let name = match parameter.place {
                    DeclaredIn::At(Location::Header) => parameter.name.to_ascii_lowercase(),
                    _ => parameter.name.to_string(),
                };
                declared.insert((parameter.place, name), parameter);
            }
        }
        declared.into_values().filter(|one| !self.security.claims(one, security)).collect()
    }

    fn declared(&self, route: &Route<'d>, mention: Node<'d>) -> Option<DeclaredParameter<'d>> {
        let node = self.documents.resolve(mention)?;
        let name = node.text("name").unwrap_or_default();
        self.documents.spend(size_of::<Parameter>() + 2 * name.len());
        let place = match node.str("in").unwrap_or_default().to_ascii_lowercase().as_str() {
            "body" => DeclaredIn::Body,
            "querystring" => DeclaredIn::At(Location::QueryString),
            _ if name.is_empty() => {
                self.documents.warn(node, "a parameter with no name is left out");
                return None;
            }
            "path" => DeclaredIn::At(Location::Path),
            "query" => DeclaredIn::At(Location::Query),
            "header" if !is_token(name.trim()) => {
                self.documents.warn(node, format!("`{name}` cannot be a header's name; left out"));
                return None;
            }
            "header" => DeclaredIn::At(Location::Header),
            "cookie" => DeclaredIn::At(Location::Cookie),
            "formdata" | "form" => DeclaredIn::Form,
            _ => {
                let in_path = route.template.placeholders.contains_key(&*name);
                let (word, location) =
                    if in_path { ("path", Location::Path) } else { ("query", Location::Query) };
                self.documents
                    .warn(node, format!("`{name}` has no usable `in`; sent in the {word}"));
                DeclaredIn::At(location)
            }
        };
        Some(DeclaredParameter { node, mention, name, place })
    }

    pub(super) fn parameters(
        &mut self,
        route: &Route<'d>,
        declared: &[DeclaredParameter<'d>],
    ) -> Vec<Argument> {
        let mut arguments = self.path_parameters(route, declared);
        let mut in_query = HashSet::new();
        for parameter in declared {
            let is_own = || OWN_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(&parameter.name));
            let is_in_query = || route.template.query.iter().any(|name| *name == parameter.name);
            let location = match parameter.place {
                DeclaredIn::At(Location::Header) if is_own() => continue,
                DeclaredIn::At(Location::Path) if is_in_query() => Location::Query,
                DeclaredIn::At(Location::Path) | DeclaredIn::Body | DeclaredIn::Form => continue,
                DeclaredIn::At(location) => location,
            };
            if location != Location::Query || in_query.insert(&*parameter.name) {
                arguments.push(self.argument(parameter, location));
            }
        }
        let undeclared = route.template.query.iter().filter(|name| in_query.insert(name));
        arguments.extend(undeclared.map(|name| text_argument(name, Location::Query)));
        arguments
    }

    /// One required argument for each placeholder, whatever was declared.
    fn path_parameters(
        &mut self,
        route: &Route<'d>,
        declared: &[DeclaredParameter<'d>],
    ) -> Vec<Argument> {
        let in_path = || declared.iter().filter(|one| one.place == DeclaredIn::At(Location::Path));
        let mut unused: HashMap<&str, &DeclaredParameter> =
            in_path().map(|one| (one.name.trim_matches(['+', '*']), one)).collect();
        let mut arguments = Vec::new();
        for (name, Placeholder { is_greedy, shape }) in &route.template.placeholders {
            let mut argument = match unused.remove(name.as_str()) {
                Some(parameter) => self.argument(parameter, Location::Path),
                None => {
                    let message = format!("`{{{name}}}` is not declared; it takes any text");
                    self.documents.warn(route.operation, message);
                    text_argument(name, Location::Path)
                }
            };
            argument.parameter.name.clone_from(name);
            argument.parameter.allow_reserved |= is_greedy;
            argument.parameter.greedy |= is_greedy;
            argument.parameter.shape = shape.clone().or(argument.parameter.shape);
            arguments.push(Argument { is_required: true, ..argument });
        }
        for DeclaredParameter { name, mention, .. } in in_path() {
            if unused.contains_key(&**name) && !route.template.query.iter().any(|it| it == name) {
                self.documents.warn(*mention, format!("`{name}` is not in the path; left out"));
            }
        }
        arguments
    }

    fn argument(&mut self, declared: &DeclaredParameter<'d>, location: Location) -> Argument {
        let node = declared.node;
        let content =
            media::offered(self.documents, node).into_iter().min_by_key(|(t, _)| t.rank());
        let (style, explode) = match &content {
            Some((media_type, _)) if media_type.is_json() => (Style::Json, false),
            Some(_) => default_style(location),
            None if node.has("schema") || node.has("style") => self.style(node, location),
            None => collection_format(node, location),
        };
        let schema_node = match content {
            Some((_, media)) => media.get("schema"),
            None => Some(node.get("schema").unwrap_or(node)),
        };
        let name = if location == Location::Header { declared.name.trim() } else { &declared.name };
        // Not GitHub's `x-multi-segment`: it takes `%2F`, and `main/protection` is another route.
        let allows_slashes = node.is("x-ms-skip-url-encoding");
        let pattern = schema_node.filter(|_| location == Location::Path && style == Style::Simple);
        let pattern = pattern.and_then(|schema| self.documents.resolve(schema)?.str("pattern"));
        Argument {
            parameter: Parameter {
                name: name.to_owned(),
                argument: None,
                location,
                style,
                explode,
                allow_reserved: node.is("allowReserved") || allows_slashes,
                greedy: allows_slashes && location == Location::Path,
                shape: pattern.and_then(resource_name::of_pattern),
            },
            schema: self.parameter_schema(declared, schema_node),
            is_required: node.is("required"),
        }
    }

    /// The parameter's schema, with the parameter's own description, deprecation and example.
    pub(super) fn parameter_schema(
        &mut self,
        declared: &DeclaredParameter<'d>,
        node: Option<Node<'d>>,
    ) -> Value {
        let mut schema = node.map_or_else(|| json!({}), |node| self.schema(node));
        let descriptions = [declared.mention, declared.node].into_iter();
        let mut descriptions = descriptions.map(|node| prose(self.documents, node, "description"));
        if let Some(description) = descriptions.find(|text| !text.is_empty()) {
            schema["description"] = description.into();
        }
        if declared.node.is("deprecated") {
            schema["deprecated"] = true.into();
        }
        if let Some(keywords) = schema.as_object_mut() {
            // A schema that a resource's field shares may be `readOnly`, which would hide the argument.
            keywords.shift_remove("readOnly");
        }
        let example = declared.node.str("example").filter(|text| (1..=80).contains(&text.len()));
        if let Some(example) =
            example.filter(|_| schema["type"] == "string" && schema["enum"].is_null())
        {
            schema["examples"] = json!([example]);
        }
        schema
    }

    /// OpenAPI 3's `style` and `explode`, of a parameter or of a form's field.
    pub(super) fn style(&self, node: Node<'d>, location: Location) -> (Style, bool) {
        let (default, _) = default_style(location);
        let style = match (node.str("style"), location) {
            (None, _) => default,
            (Some("label"), Location::Path) => Style::Label,
            (Some("matrix"), Location::Path) => Style::Matrix,
            (Some("simple"), Location::Path | Location::Header) => Style::Simple,
            (Some("form"), Location::Query | Location::Cookie) => Style::Form,
            (Some("cookie"), Location::Cookie) => Style::Cookie,
            (Some("deepObject"), Location::Query) => return (Style::DeepObject, true),
            (Some("spaceDelimited"), _) => Style::SpaceDelimited,
            (Some("pipeDelimited"), _) => Style::PipeDelimited,
            (Some(other), _) => {
                self.documents
                    .warn(node, format!("the style `{other}` does not apply here; ignored"));
                return (default, node.flag("explode").unwrap_or(other == "form"));
            }
        };
        (style, node.flag("explode").unwrap_or(matches!(style, Style::Form | Style::Cookie)))
    }
}

/// The `style` and `explode` of a parameter that states neither.
fn default_style(location: Location) -> (Style, bool) {
    match location {
        Location::Path | Location::Header => (Style::Simple, false),
        Location::Query | Location::QueryString | Location::Cookie => (Style::Form, true),
    }
}

/// Swagger's spelling of a style.
pub(super) fn collection_format(node: Node<'_>, location: Location) -> (Style, bool) {
    let (style, explode) = default_style(location);
    match node.str("collectionFormat") {
        _ if node.str("type") != Some("array") && !node.has("items") => (style, explode),
        Some("ssv") => (Style::SpaceDelimited, false),
        Some("tsv") => (Style::TabDelimited, false),
        Some("pipes") => (Style::PipeDelimited, false),
        Some("multi") => (style, explode),
        _ => (style, false),
    }
}

fn text_argument(name: &str, location: Location) -> Argument {
    let (style, explode) = default_style(location);
    let parameter = Parameter {
        name: name.to_owned(),
        argument: None,
        location,
        style,
        explode,
        allow_reserved: false,
        greedy: false,
        shape: None,
    };
    Argument { parameter, schema: json!({ "type": "string" }), is_required: false }
}
