//! An operation's parameters: which there are, and how each is written.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use mcpgen_catalog::{Location, Parameter, Requirement, Style};
use serde_json::{Value, json};

use super::media::{self, MediaType};
use super::routes::{Route, is_token};
use super::{Lowering, prose};
use crate::source::site::Site;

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
pub(super) struct Declared<'d> {
    pub(super) site: Site<'d>,
    /// Where it is listed, which may be a reference with a description of its own.
    mention: Site<'d>,
    pub(super) name: Cow<'d, str>,
    pub(super) place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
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
    ) -> Vec<Declared<'d>> {
        let owners = route.items.iter().rev().chain([&route.operation]);
        let lists = owners.filter_map(|owner| self.documents.resolve(owner.get("parameters")?));
        let mut declared: Vec<Declared> = Vec::new();
        let mut indexes = HashMap::new();
        for list in lists {
            if !list.value.is_array() && !list.value.is_null() {
                self.documents.warn(list, "`parameters` is not a list, and is ignored");
            }
            for parameter in list.items().filter_map(|mention| self.declared(route, mention)) {
                let name = match parameter.place {
                    Place::At(Location::Header) => parameter.name.to_ascii_lowercase(),
                    _ => parameter.name.to_string(),
                };
                let index = *indexes.entry((parameter.place, name)).or_insert(declared.len());
                match declared.get_mut(index) {
                    Some(earlier) => *earlier = parameter,
                    None => declared.push(parameter),
                }
            }
        }
        declared.retain(|parameter| !self.security.claims(self.documents, parameter, security));
        declared
    }

    fn declared(&self, route: &Route<'d>, mention: Site<'d>) -> Option<Declared<'d>> {
        let site = self.documents.resolve(mention)?;
        let name = site.text("name").unwrap_or_default();
        self.documents.spend(size_of::<Parameter>() + 2 * name.len());
        let place = match site.str("in").unwrap_or_default().to_ascii_lowercase().as_str() {
            "body" => Place::Body,
            "querystring" => Place::At(Location::QueryString),
            _ if name.is_empty() => {
                self.documents.warn(site, "a parameter with no name is left out");
                return None;
            }
            "path" => Place::At(Location::Path),
            "query" => Place::At(Location::Query),
            "header" if !is_token(name.trim()) => {
                self.documents.warn(site, format!("`{name}` cannot be a header's name; left out"));
                return None;
            }
            "header" => Place::At(Location::Header),
            "cookie" => Place::At(Location::Cookie),
            "formdata" | "form" => Place::Form,
            _ => {
                let in_path = route.template.placeholders.iter().any(|known| known.name == name);
                let (word, location) =
                    if in_path { ("path", Location::Path) } else { ("query", Location::Query) };
                self.documents
                    .warn(site, format!("`{name}` has no usable `in`; sent in the {word}"));
                Place::At(location)
            }
        };
        Some(Declared { site, mention, name, place })
    }

    pub(super) fn parameters(
        &mut self,
        route: &Route<'d>,
        declared: &[Declared<'d>],
    ) -> Vec<Argument> {
        let mut arguments = self.path_parameters(route, declared);
        let mut in_query = HashSet::new();
        for parameter in declared {
            let is_own = || OWN_HEADERS.iter().any(|own| own.eq_ignore_ascii_case(&parameter.name));
            let location = match parameter.place {
                Place::At(Location::Header) if is_own() => continue,
                Place::At(Location::Path)
                    if route.template.query.iter().any(|n| *n == parameter.name) =>
                {
                    Location::Query
                }
                Place::At(Location::Path) | Place::Body | Place::Form => continue,
                Place::At(location) => location,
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
    fn path_parameters(&mut self, route: &Route<'d>, declared: &[Declared<'d>]) -> Vec<Argument> {
        let in_path = || declared.iter().filter(|one| one.place == Place::At(Location::Path));
        let mut unused: HashMap<&str, &Declared> =
            in_path().map(|one| (one.name.trim_matches(['+', '*']), one)).collect();
        let mut arguments = Vec::new();
        for placeholder in &route.template.placeholders {
            let name = &placeholder.name;
            let mut argument = match unused.remove(name.as_str()) {
                Some(parameter) => self.argument(parameter, Location::Path),
                None => {
                    let message = format!("`{{{name}}}` is not declared; it takes any text");
                    self.documents.warn(route.operation, message);
                    text_argument(name, Location::Path)
                }
            };
            argument.parameter.name.clone_from(name);
            argument.parameter.allow_reserved |= placeholder.is_greedy;
            argument.parameter.greedy |= placeholder.is_greedy;
            arguments.push(Argument { is_required: true, ..argument });
        }
        for Declared { name, mention, .. } in
            in_path().filter(|one| unused.contains_key(&*one.name))
        {
            if !route.template.query.iter().any(|known| known == name) {
                self.documents.warn(*mention, format!("`{name}` is not in the path; left out"));
            }
        }
        arguments
    }

    fn argument(&mut self, declared: &Declared<'d>, location: Location) -> Argument {
        let site = declared.site;
        let content =
            media::offered(self.documents, site).into_iter().min_by_key(|(t, _)| t.rank());
        let (style, explode) = match &content {
            Some((media_type, _)) => content_style(media_type, location),
            None if site.has("schema") || site.has("style") => self.style(site, location),
            None => collection_format(site, location),
        };
        let schema_site = match content {
            Some((_, media)) => media.get("schema"),
            None => Some(site.get("schema").unwrap_or(site)),
        };
        let name = if location == Location::Header { declared.name.trim() } else { &declared.name };
        // Not GitHub's `x-multi-segment`: it takes `%2F`, and `main/protection` is another route.
        let allows_slashes = site.is("x-ms-skip-url-encoding");
        Argument {
            parameter: Parameter {
                name: name.to_owned(),
                argument: None,
                location,
                style,
                explode,
                allow_reserved: site.is("allowReserved") || allows_slashes,
                greedy: allows_slashes && location == Location::Path,
            },
            schema: self.parameter_schema(declared, schema_site),
            is_required: site.is("required"),
        }
    }

    /// The schema under what the parameter itself says to its reader.
    pub(super) fn parameter_schema(
        &mut self,
        declared: &Declared<'d>,
        site: Option<Site<'d>>,
    ) -> Value {
        let mut schema = site.map_or_else(|| json!({}), |site| self.schema(site));
        let descriptions = [declared.mention, declared.site].into_iter();
        let mut descriptions = descriptions.map(|site| prose(self.documents, site, "description"));
        if let Some(description) = descriptions.find(|text| !text.is_empty()) {
            schema["description"] = description.into();
        }
        if declared.site.is("deprecated") {
            schema["deprecated"] = true.into();
        }
        if let Some(keywords) = schema.as_object_mut() {
            // Shared with a resource's own field, it would hide an argument that must be given.
            keywords.shift_remove("readOnly");
        }
        let example = declared.site.str("example").filter(|text| (1..=80).contains(&text.len()));
        if let Some(example) =
            example.filter(|_| schema["type"] == "string" && schema["enum"].is_null())
        {
            schema["examples"] = json!([example]);
        }
        schema
    }

    /// OpenAPI 3's `style` and `explode`, of a parameter or of a form's field.
    pub(super) fn style(&self, site: Site<'d>, location: Location) -> (Style, bool) {
        let style = match (site.str("style"), location) {
            (None, _) => default_style(location),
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
                    .warn(site, format!("the style `{other}` does not apply here; ignored"));
                return (default_style(location), site.flag("explode").unwrap_or(other == "form"));
            }
        };
        (style, site.flag("explode").unwrap_or(matches!(style, Style::Form | Style::Cookie)))
    }
}

fn default_style(location: Location) -> Style {
    match location {
        Location::Path | Location::Header => Style::Simple,
        Location::Query | Location::QueryString | Location::Cookie => Style::Form,
    }
}

fn content_style(media_type: &MediaType, location: Location) -> (Style, bool) {
    let style = if media_type.is_json() { Style::Json } else { default_style(location) };
    (style, style == Style::Form)
}

/// Swagger's spelling of a style.
pub(super) fn collection_format(site: Site<'_>, location: Location) -> (Style, bool) {
    let style = default_style(location);
    match site.str("collectionFormat") {
        _ if site.str("type") != Some("array") && !site.has("items") => {
            (style, style == Style::Form)
        }
        Some("ssv") => (Style::SpaceDelimited, false),
        Some("tsv") => (Style::TabDelimited, false),
        Some("pipes") => (Style::PipeDelimited, false),
        Some("multi") => (style, style == Style::Form),
        _ => (style, false),
    }
}

fn text_argument(name: &str, location: Location) -> Argument {
    let style = default_style(location);
    let parameter = Parameter {
        name: name.to_owned(),
        argument: None,
        location,
        style,
        explode: style == Style::Form,
        allow_reserved: false,
        greedy: false,
    };
    Argument { parameter, schema: json!({ "type": "string" }), is_required: false }
}
