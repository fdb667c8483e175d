//! The request body: which media type to send, and what the argument `body` then is.

use std::collections::BTreeMap;

use mcpgen_catalog::{Body, BodyFormat, Schema};
use serde_json::{Value, json};

use super::media::{self, BYTES, FORM, Family, JSON, MULTIPART, MediaType};
use super::parameters::{Declared, Place};
use super::routes::Route;
use super::{Lowering, prose};
use crate::source::site::Site;

pub(super) struct RequestBody {
    pub(super) binding: Body,
    pub(super) schema: Value,
    pub(super) is_required: bool,
}

/// A media type, with the object that holds its `schema` and `encoding`.
type Offer<'d> = (MediaType, Site<'d>);

impl<'d> Lowering<'_, 'd> {
    pub(super) fn body(
        &mut self,
        route: &Route<'d>,
        declared: &[Declared<'d>],
    ) -> Option<RequestBody> {
        let in_place = |place| declared.iter().filter(move |parameter| parameter.place == place);
        let consumes = || media::listed(self.documents, route.operation, "consumes");
        let fields: Vec<&Declared> = in_place(Place::Form).collect();
        let (owner, offers) = if let Some(mention) = route.operation.get("requestBody") {
            // What a lost reference held is unknown, so any JSON may be sent.
            let owner = self.documents.resolve(mention).unwrap_or(mention);
            owner.members().next()?;
            (owner, media::offered(self.documents, owner))
        } else if let Some(parameter) = in_place(Place::Body).next_back() {
            (parameter.site, consumes().into_iter().map(|t| (t, parameter.site)).collect())
        } else {
            return (!fields.is_empty()).then(|| self.swagger_form(route, &fields));
        };
        for rival in in_place(Place::Body).chain(fields).filter(|one| one.site.id() != owner.id()) {
            let message = format!("`{}` is left out, since there is another body", rival.name);
            self.documents.warn(rival.site, message);
        }
        let (binding, mut schema) = self.best_offer(owner, offers);
        let description = prose(self.documents, owner, "description");
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        Some(RequestBody { binding, schema, is_required: owner.is("required") })
    }

    fn best_offer(&mut self, owner: Site<'d>, mut offers: Vec<Offer<'d>>) -> (Body, Value) {
        offers.sort_by_key(|(media_type, _)| media_type.rank());
        let best = offers.first().cloned().unwrap_or_else(|| (MediaType::new("*/*"), owner));
        let schema = self.offered_schema(best.1);
        let outline = self.schemas.inline(&schema);
        // JSON and URL-encoded forms cannot carry a file, so an offer that can is better.
        let carries: &[Family] = match best.0.family() {
            _ if is_binary(&outline) => {
                &[Family::Bytes, Family::Unknown, Family::Any, Family::Text]
            }
            Family::Json | Family::Form if self.has_file_field(&outline) => &[Family::Multipart],
            _ => &[],
        };
        let carrier =
            carries.iter().find_map(|kind| offers.iter().find(|(t, _)| t.family() == *kind));
        match carrier {
            Some(offer) => {
                let schema = self.offered_schema(offer.1);
                let outline = self.schemas.inline(&schema);
                self.encode(offer, schema, &outline)
            }
            None => self.encode(&best, schema, &outline),
        }
    }

    fn offered_schema(&mut self, media: Site<'d>) -> Value {
        match (media.get("schema"), media.get("itemSchema")) {
            (Some(schema), _) => self.schema(schema),
            (None, Some(item)) => json!({ "type": "array", "items": self.schema(item) }),
            (None, None) if media.has("type") => self.schema(media),
            (None, None) => json!({}),
        }
    }

    /// `outline` is the schema with a reference at its top resolved.
    fn encode(
        &mut self,
        (media_type, media): &Offer<'d>,
        schema: Value,
        outline: &Value,
    ) -> (Body, Value) {
        let is_text = has_type(outline, "string");
        let is_structured = has_type(outline, "object")
            || has_type(outline, "array")
            || outline.get("anyOf").is_some();
        let (format, fallback, schema) = match media_type.family() {
            Family::Multipart if !is_binary(outline) => {
                return self.form(BodyFormat::Multipart, &media_type.or(MULTIPART), *media, schema);
            }
            Family::Form if !is_text && !has_type(outline, "array") => {
                return self.form(BodyFormat::Form, &media_type.or(FORM), *media, schema);
            }
            _ if is_binary(outline) => (BodyFormat::Binary, BYTES, file(outline)),
            Family::Json | Family::Any => (BodyFormat::Json, JSON, schema),
            // JSON is YAML too.
            Family::Yaml if is_structured => (BodyFormat::Json, JSON, schema),
            Family::JsonLines if has_type(outline, "array") => {
                (BodyFormat::JsonLines, JSON, schema)
            }
            Family::JsonLines if !is_text => {
                (BodyFormat::JsonLines, JSON, json!({ "type": "array", "items": schema }))
            }
            Family::Bytes => (BodyFormat::Binary, BYTES, file(outline)),
            Family::Unknown if !is_text => (BodyFormat::Binary, BYTES, file(outline)),
            _ if is_text => (BodyFormat::Text, "text/plain", schema),
            _ => {
                if is_structured {
                    let message = format!("`{}` is taken as ready-made text", media_type.full);
                    self.documents.warn(*media, message);
                }
                let description = format!("The body, written as {}.", media_type.or("text"));
                (
                    BodyFormat::Text,
                    "text/plain",
                    json!({ "type": "string", "description": description }),
                )
            }
        };
        (Body { media_type: media_type.or(fallback), format, fields: BTreeMap::new() }, schema)
    }
}

pub(super) fn has_type(schema: &Value, name: &str) -> bool {
    let stated = &schema["type"];
    stated == name || stated.as_array().is_some_and(|names| names.iter().any(|one| one == name))
}

/// Whether a lowered schema stands for raw bytes.
pub(super) fn is_binary(schema: &Value) -> bool {
    let is_raw = |media_type: &str| {
        matches!(MediaType::new(media_type).family(), Family::Bytes | Family::Unknown | Family::Any)
    };
    schema["format"] == "binary"
        || (schema["contentMediaType"].as_str().is_some_and(is_raw)
            && matches!(schema["contentEncoding"].as_str(), None | Some("binary")))
}

/// The schema of a file, described as the bytes were.
pub(super) fn file(bytes: &Value) -> Value {
    let mut file = Schema::file();
    for keyword in ["description", "deprecated", "readOnly"] {
        if let Some(value) = bytes.get(keyword) {
            file[keyword] = value.clone();
        }
    }
    file
}
