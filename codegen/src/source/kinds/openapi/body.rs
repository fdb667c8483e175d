//! The request body: which media type to send, and what the argument `body` then is.

use mcpgen_catalog::{Body, BodyFormat, Edition, Schema};
use serde_json::{Value, json};

use super::Lowering;
use super::media::{self, BYTES, FORM, JSON, MULTIPART, MediaKind, MediaType, XML};
use super::parameters::{DeclaredIn, DeclaredParameter};
use super::routes::Route;
use crate::source::node::Node;
use crate::source::prose::prose;
use crate::upgrade::Rule;

const JSON_SEQUENCES: Rule =
    Rule { since: Edition::SECOND, gives: "a json-seq body is an array, and not a file" };
const XML_FIELDS: Rule =
    Rule { since: Edition::SECOND, gives: "an XML body is built from typed fields" };

pub(super) struct RequestBody {
    pub(super) binding: Body,
    pub(super) schema: Value,
    pub(super) is_required: bool,
}

/// A media type, with the object that holds its `schema` and `encoding`.
type Offer<'d> = (MediaType, Node<'d>);

impl<'d> Lowering<'_, 'd> {
    pub(super) fn body(
        &mut self,
        route: &Route<'d>,
        declared: &[DeclaredParameter<'d>],
    ) -> Option<RequestBody> {
        let mut body = self.described_body(route, declared)?;
        self.allow_partial(route, &mut body);
        Some(body)
    }

    fn described_body(
        &mut self,
        route: &Route<'d>,
        declared: &[DeclaredParameter<'d>],
    ) -> Option<RequestBody> {
        let in_place = |place| declared.iter().filter(move |parameter| parameter.place == place);
        let consumes = || media::listed(self.documents, route.operation, "consumes");
        let fields: Vec<&DeclaredParameter> = in_place(DeclaredIn::Form).collect();
        let (owner, offers) = if let Some(mention) = route.operation.get("requestBody") {
            // What a lost reference held is unknown, so any JSON may be sent.
            let owner = self.documents.resolve(mention).unwrap_or(mention);
            owner.members().next()?;
            (owner, media::offered(self.documents, owner))
        } else if let Some(parameter) = in_place(DeclaredIn::Body).next_back() {
            (parameter.node, consumes().into_iter().map(|t| (t, parameter.node)).collect())
        } else {
            return (!fields.is_empty()).then(|| self.swagger_form(route, &fields));
        };
        for rival in
            in_place(DeclaredIn::Body).chain(fields).filter(|one| one.node.id() != owner.id())
        {
            let message = format!("`{}` is left out, since there is another body", rival.name);
            self.documents.warn(rival.node, message);
        }
        let (binding, mut schema) = self.best_offer(owner, offers);
        let description = prose(self.documents, owner, "description");
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        Some(RequestBody { binding, schema, is_required: owner.is("required") })
    }

    fn best_offer(&mut self, owner: Node<'d>, mut offers: Vec<Offer<'d>>) -> (Body, Value) {
        offers.sort_by_key(|(media_type, _)| media_type.rank());
        let best = offers.first().cloned().unwrap_or_else(|| (MediaType::new("*/*"), owner));
        let schema = self.offered_schema(best.1);
        let outline = self.schemas.inline(&schema);
        // JSON and URL-encoded forms cannot carry a file, so an offer that can is better.
        let carries: &[MediaKind] = match best.0.kind() {
            _ if is_binary(&outline) => {
                &[MediaKind::Bytes, MediaKind::Unknown, MediaKind::Any, MediaKind::Text]
            }
            MediaKind::Json | MediaKind::Form if self.has_file_field(&outline) => {
                &[MediaKind::Multipart]
            }
            _ => &[],
        };
        let carrier =
            carries.iter().find_map(|kind| offers.iter().find(|(t, _)| t.kind() == *kind));
        let Some(offer) = carrier else { return self.encode(&best, schema, &outline) };
        let schema = self.offered_schema(offer.1);
        let outline = self.schemas.inline(&schema);
        self.encode(offer, schema, &outline)
    }

    fn offered_schema(&mut self, media: Node<'d>) -> Value {
        match (media.get("schema"), media.get("itemSchema")) {
            (Some(schema), _) => self.schema(schema),
            (None, Some(item)) => json!({ "type": "array", "items": self.schema(item) }),
            (None, None) if media.has("type") => self.schema(media),
            (None, None) => json!({}),
        }
    }

    /// `outline` is the schema with a reference at its top resolved.
    fn encode(&mut self, offer: &Offer<'d>, schema: Value, outline: &Value) -> (Body, Value) {
        let (media_type, media) = offer;
        let is_text = Schema::has_type(outline, "string");
        let is_structured = Schema::has_type(outline, "object")
            || Schema::has_type(outline, "array")
            || outline.get("anyOf").is_some();
        let is_sequence = media_type.is_json_sequence()
            && !is_text
            && !is_binary(outline)
            && self.documents.follows(JSON_SEQUENCES);
        let kind = if is_sequence { MediaKind::JsonLines } else { media_type.kind() };
        let (format, fallback, schema) = match kind {
            MediaKind::Multipart if !is_binary(outline) => {
                return self.positional_parts(media_type, *media, outline).unwrap_or_else(|| {
                    self.form(BodyFormat::Multipart, &media_type.or(MULTIPART), *media, schema)
                });
            }
            MediaKind::Form if !is_text && !Schema::has_type(outline, "array") => {
                return self.form(BodyFormat::Form, &media_type.or(FORM), *media, schema);
            }
            _ if is_binary(outline) => (BodyFormat::Binary, BYTES, file(outline)),
            MediaKind::Json | MediaKind::Any => (BodyFormat::Json, JSON, schema),
            // JSON is YAML too.
            MediaKind::Yaml if is_structured => (BodyFormat::Json, JSON, schema),
            MediaKind::JsonLines if Schema::has_type(outline, "array") => {
                (BodyFormat::JsonLines, JSON, schema)
            }
            MediaKind::JsonLines if !is_text => {
                (BodyFormat::JsonLines, JSON, json!({ "type": "array", "items": schema }))
            }
            MediaKind::Bytes => (BodyFormat::Binary, BYTES, file(outline)),
            MediaKind::Unknown if !is_text => (BodyFormat::Binary, BYTES, file(outline)),
            _ if is_text => (BodyFormat::Text, "text/plain", schema),
            _ => {
                let description = format!("The body, written as {}.", media_type.or("text"));
                let mut text = json!({ "type": "string", "description": description });
                if let Some(body) = is_structured.then(|| self.built_from_fields(offer)).flatten() {
                    // Models also put the fields into a string as JSON, which is no XML.
                    text["pattern"] = r"^\s*<".into();
                    return (body, or_else(schema, text));
                }
                (BodyFormat::Text, "text/plain", text)
            }
        };
        (Body::new(media_type.or(fallback), format), schema)
    }

    /// Of the kinds of text only XML can be built, and only if the description says how.
    fn built_from_fields(&self, (media_type, media): &Offer<'d>) -> Option<Body> {
        let schema = media.get("schema").filter(|_| media_type.is_xml());
        let reason = match schema.map(|schema| self.schemas.xml_layout(schema)) {
            Some(Ok(xml)) if self.documents.follows(XML_FIELDS) => {
                return Some(Body { xml, ..Body::new(media_type.or(XML), BodyFormat::Xml) });
            }
            Some(Err(reason)) => format!(", since {reason}"),
            _ => String::new(),
        };
        let message = format!("`{}` is taken as ready-made text{reason}", media_type.full);
        self.documents.warn(*media, message);
        None
    }
}

/// The schema with one more alternative.
fn or_else(mut schema: Value, alternative: Value) -> Value {
    match schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(alternatives) => alternatives.push(alternative),
        None => schema = json!({ "anyOf": [schema, alternative] }),
    }
    schema
}

/// Whether a lowered schema stands for raw bytes.
pub(super) fn is_binary(schema: &Value) -> bool {
    let kind = schema["contentMediaType"].as_str().map(|name| MediaType::new(name).kind());
    let is_raw = matches!(kind, Some(MediaKind::Bytes | MediaKind::Unknown | MediaKind::Any));
    let is_encoded = !matches!(schema["contentEncoding"].as_str(), None | Some("binary"));
    schema["format"] == "binary" || (is_raw && !is_encoded)
}

/// The schema of a file, with the annotations of the schema of bytes that it replaces.
pub(super) fn file(bytes: &Value) -> Value {
    let mut file = Schema::file();
    for keyword in ["description", "deprecated", "readOnly"] {
        if let Some(value) = bytes.get(keyword) {
            file[keyword] = value.clone();
        }
    }
    file
}
