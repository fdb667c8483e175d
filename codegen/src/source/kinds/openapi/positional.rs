//! Multipart bodies whose parts have positions and no names (OpenAPI 3.2's `prefixEncoding`).

use std::collections::BTreeMap;

use mcpgen_catalog::{Body, BodyFormat, Edition, Field, Schema};
use serde_json::{Value, json};

use super::Lowering;
use super::body::file;
use super::form::{MAX_LEVELS, says_nothing};
use super::media::{MULTIPART, MediaKind, MediaType};
use crate::source::node::Node;
use crate::upgrade::Rule;

const POSITIONAL_PARTS: Rule =
    Rule { since: Edition::SECOND, gives: "a multipart body of unnamed parts is an array" };

impl<'d> Lowering<'_, 'd> {
    /// The body as an array, if its parts go by position. `outline` is its lowered schema.
    pub(super) fn positional_parts(
        &self,
        media_type: &MediaType,
        media: Node<'d>,
        outline: &Value,
    ) -> Option<(Body, Value)> {
        let is_array = Schema::has_type(outline, "array");
        let has_encoding = media.has("prefixEncoding") || media.has("itemEncoding");
        let is_positional = match has_encoding {
            true => is_array || says_nothing(outline),
            // The parts of a form need names.
            false => is_array && !media_type.or(MULTIPART).starts_with(MULTIPART),
        };
        if !is_positional || !self.documents.follows(POSITIONAL_PARTS) {
            return None;
        }
        let encodings: Vec<Node> = media.list("prefixEncoding").collect();
        let described = outline["prefixItems"].as_array().map_or(&[][..], Vec::as_slice);
        let rest = outline.get("items").cloned().unwrap_or_else(|| json!({}));
        let (mut schema, mut fields, mut first) = (outline.clone(), BTreeMap::new(), Vec::new());
        let encoded = if rest == false { 0 } else { encodings.len() };
        for index in (0..described.len().max(encoded)).take_while(|_| !self.documents.has_failed())
        {
            let encoding = encodings.get(index).copied().or(media.get("itemEncoding"));
            let (field, item) = self.part(encoding, described.get(index).unwrap_or(&rest));
            fields.insert(index.to_string(), field);
            first.push(item);
        }
        if !is_array {
            schema["type"] = "array".into();
        }
        if !first.is_empty() {
            schema["prefixItems"] = first.into();
        }
        if rest != false {
            let (field, items) = self.part(media.get("itemEncoding"), &rest);
            fields.insert("*".into(), field);
            schema["items"] = items;
        }
        let media_type = media_type.or("multipart/mixed");
        Some((Body { fields, ..Body::new(media_type, BodyFormat::Parts) }, schema))
    }

    /// How one part is sent, and its schema with a file in place of bytes.
    fn part(&self, encoding: Option<Node<'d>>, schema: &Value) -> (Field, Value) {
        let stated = encoding.and_then(|it| it.str("contentType")).map(MediaType::new);
        let is_json = stated.as_ref().is_some_and(MediaType::is_json);
        let is_text = stated.as_ref().is_some_and(|it| it.kind() == MediaKind::Text);
        let as_file = match says_nothing(schema) && !is_json {
            true if is_text => Some(json!({ "anyOf": [{ "type": "string" }, file(schema)] })),
            true => Some(file(schema)),
            false => self.as_file(schema, MAX_LEVELS),
        };
        let field = Field {
            media_type: stated.filter(|it| !it.is_wildcard()).map(|it| it.full),
            file: as_file.is_some(),
            headers: encoding.map(|it| self.part_headers(it)).unwrap_or_default(),
            ..Field::default()
        };
        let is_nested = |it: &Node| {
            ["encoding", "prefixEncoding", "itemEncoding"].iter().any(|key| it.has(key))
        };
        let (field, schema) = match encoding.filter(is_nested) {
            Some(nested) => {
                self.documents
                    .warn(nested, "a part with parts of its own is taken as a ready-made file");
                (Field { file: true, ..field }, Schema::file())
            }
            None => (field, as_file.unwrap_or_else(|| schema.clone())),
        };
        self.documents.spend(size_of::<Field>() + schema.to_string().len());
        (field, schema)
    }

    /// The headers whose value the description settles. A caller has no way to give the others.
    fn part_headers(&self, encoding: Node<'d>) -> BTreeMap<String, String> {
        let fixed = |(name, header): (&str, Node<'d>)| {
            let header = self.documents.resolve(header)?;
            let holder = header.map("content").next().map_or(header, |(_, media)| media);
            let value = holder.get("schema").and_then(|schema| {
                let schema = self.documents.resolve(schema)?;
                let listed = || schema.list("enum").next()?.as_text();
                schema.text("const").or_else(|| schema.text("default")).or_else(listed)
            });
            if value.is_none() && header.is("required") {
                self.documents
                    .warn(header, format!("`{name}` has no fixed value, and is not sent"));
            }
            let value = value?.into_owned();
            self.documents.spend(name.len() + value.len());
            Some((name.to_owned(), value))
        };
        let headers = encoding.map("headers");
        headers
            .filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"))
            .filter_map(fixed)
            .collect()
    }
}
