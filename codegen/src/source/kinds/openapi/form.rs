//! URL-encoded and multipart bodies: how each field is sent, and which fields are files.

use std::collections::{BTreeMap, BTreeSet};

use mcpgen_catalog::{Body, BodyFormat, Field, Location, Schema, Style};
use serde_json::{Map, Value, json};

use super::Lowering;
use super::body::{RequestBody, file, is_binary};
use super::media::{self, FORM, MULTIPART, MediaKind, MediaType};
use super::parameters::{DeclaredParameter, collection_format};
use super::routes::Route;
use crate::source::node::Node;

/// How far files are looked for through alternatives and arrays, which may be recursive.
pub(super) const MAX_LEVELS: usize = 4;

impl<'d> Lowering<'_, 'd> {
    pub(super) fn form(
        &mut self,
        format: BodyFormat,
        media_type: &str,
        media: Node<'d>,
        mut schema: Value,
    ) -> (Body, Value) {
        let encoding =
            media.map("encoding").map(|(name, node)| (name.to_owned(), self.field(node)));
        let mut fields: BTreeMap<String, Field> = encoding.collect();
        self.documents.spend(fields.keys().map(|name| name.len() + size_of::<Field>()).sum());
        let outline = self.schemas.inline(&schema);
        if outline.get("anyOf").is_none() && !Schema::has_type(&outline, "object") {
            if outline.get("type").is_some() {
                self.documents
                    .warn(media, "a form's schema must be an object; any fields are taken");
            }
            schema = json!({ "type": "object" });
        }
        if format == BodyFormat::Multipart {
            let mut files = BTreeSet::new();
            schema = self.with_files(&schema, &fields, &mut files, MAX_LEVELS).unwrap_or(schema);
            files.into_iter().for_each(|name| fields.entry(name).or_default().file = true);
        }
        fields.retain(|_, field| *field != Field::default());
        // The runtime adds a boundary of its own.
        let media_type = match format {
            BodyFormat::Multipart => media_type.split(';').next().unwrap_or(MULTIPART).trim(),
            _ => media_type,
        };
        (Body { fields, ..Body::new(media_type, format) }, schema)
    }

    fn field(&self, encoding: Node<'d>) -> Field {
        let media_type = encoding.str("contentType").map(MediaType::new);
        let is_styled = ["style", "explode", "allowReserved"].iter().any(|key| encoding.has(key));
        let style = is_styled.then(|| self.style(encoding, Location::Query));
        Field {
            style: style.map(|(style, _)| style),
            explode: style.is_some_and(|(_, explode)| explode),
            media_type: media_type.filter(|t| !t.is_wildcard()).map(|t| t.full),
            ..Field::default()
        }
    }

    /// Swagger's `formData` parameters as the fields of one body.
    pub(super) fn swagger_form(
        &mut self,
        route: &Route<'d>,
        declared: &[&DeclaredParameter<'d>],
    ) -> RequestBody {
        let (mut properties, mut fields, mut required) = (Map::new(), BTreeMap::new(), Vec::new());
        for parameter in declared {
            let (name, node) = (parameter.name.to_string(), parameter.node);
            let schema = self.parameter_schema(parameter, Some(node.get("schema").unwrap_or(node)));
            let as_file = self.as_file(&schema, MAX_LEVELS);
            let field = match collection_format(node, Location::Query) {
                _ if as_file.is_some() => Field { file: true, ..Field::default() },
                (Style::Form, true) => Field::default(),
                (style, explode) => Field { style: Some(style), explode, ..Field::default() },
            };
            fields.extend((field != Field::default()).then(|| (name.clone(), field)));
            required.extend(node.is("required").then(|| name.clone()));
            properties.insert(name, as_file.unwrap_or(schema));
        }
        let consumes = media::listed(self.documents, route.operation, "consumes");
        let takes = |kind| consumes.iter().any(|media_type| media_type.kind() == kind);
        let is_multipart = fields.values().any(|field| field.file)
            || (takes(MediaKind::Multipart) && !takes(MediaKind::Form));
        let (media_type, format) = if is_multipart {
            (MULTIPART, BodyFormat::Multipart)
        } else {
            (FORM, BodyFormat::Form)
        };
        let binding = Body { fields, ..Body::new(media_type, format) };
        let is_required = !required.is_empty();
        RequestBody { binding, schema: Schema::object(properties, required), is_required }
    }

    pub(super) fn has_file_field(&self, object: &Value) -> bool {
        let fields = object["properties"].as_object().into_iter().flat_map(Map::values);
        fields.into_iter().any(|field| is_binary(field) || is_binary(&field["items"]))
    }

    /// A form's schema with files in place of bytes, if it has any. Their names go to `files`.
    fn with_files(
        &self,
        schema: &Value,
        fields: &BTreeMap<String, Field>,
        files: &mut BTreeSet<String>,
        levels: usize,
    ) -> Option<Value> {
        let levels = levels.checked_sub(1).filter(|_| !self.documents.has_failed())?;
        let mut schema = self.schemas.inline(schema);
        let mut has_files = false;
        for member in schema.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten() {
            has_files |= replace(member, |member| self.with_files(member, fields, files, levels));
        }
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, field) in properties.into_iter().flatten() {
            let media_type = fields.get(name).and_then(|field| field.media_type.as_deref());
            let is_bytes = media_type.is_some_and(|t| MediaType::new(t).kind() == MediaKind::Bytes);
            let as_file = |field: &Value| {
                let untyped = (is_bytes && says_nothing(field)).then(|| file(field));
                untyped.or_else(|| self.as_file(field, MAX_LEVELS))
            };
            if replace(field, as_file) {
                files.insert(name.clone());
                has_files = true;
            }
        }
        let rest = schema.get_mut("additionalProperties");
        if rest.is_some_and(|rest| replace(rest, |rest| self.as_file(rest, MAX_LEVELS))) {
            files.insert("*".into());
            has_files = true;
        }
        has_files.then_some(schema)
    }

    /// A field's schema with files in place of bytes, if it holds any.
    pub(super) fn as_file(&self, schema: &Value, levels: usize) -> Option<Value> {
        let levels = levels.checked_sub(1).filter(|_| !self.documents.has_failed())?;
        let mut schema = self.schemas.inline(schema);
        // In a part, a media type of any kind on plain text means that the text is a file's.
        let is_upload =
            schema["contentMediaType"].as_str().is_some_and(|t| !MediaType::new(t).is_json())
                && schema.get("contentEncoding").is_none();
        if is_binary(&schema) || is_upload {
            return Some(file(&schema));
        }
        let as_file = |inner: &Value| self.as_file(inner, levels);
        let mut has_files = schema.get_mut("items").is_some_and(|items| replace(items, as_file));
        for member in schema.get_mut("anyOf").and_then(Value::as_array_mut).into_iter().flatten() {
            has_files |= replace(member, as_file);
        }
        has_files.then_some(schema)
    }
}

pub(super) fn says_nothing(schema: &Value) -> bool {
    schema.is_object()
        && ["type", "$ref", "anyOf"].iter().all(|keyword| schema.get(keyword).is_none())
}

/// Replaces a schema if there is a replacement, and says whether there was.
fn replace(schema: &mut Value, replacement: impl FnOnce(&Value) -> Option<Value>) -> bool {
    replacement(schema).map(|new| *schema = new).is_some()
}
