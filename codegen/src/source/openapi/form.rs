//! URL-encoded and multipart bodies: how each field is sent, and which fields are files.

use std::collections::{BTreeMap, BTreeSet};

use mcpgen_catalog::{Body, BodyFormat, Field, Location, Style};
use serde_json::{Map, Value, json};

use super::Lowering;
use super::body::{RequestBody, file, has_type, is_binary};
use super::media::{self, FORM, Family, MULTIPART, MediaType};
use super::parameters::{Declared, collection_format};
use super::routes::Route;
use crate::source::site::Site;

/// How far files are looked for through alternatives and arrays, which may be recursive.
const MAX_LEVELS: usize = 4;

impl<'d> Lowering<'_, 'd> {
    pub(super) fn form(
        &mut self,
        format: BodyFormat,
        media_type: &str,
        media: Site<'d>,
        mut schema: Value,
    ) -> (Body, Value) {
        let encoding =
            media.map("encoding").map(|(name, site)| (name.to_owned(), self.field(site)));
        let mut fields: BTreeMap<String, Field> = encoding.collect();
        self.documents.spend(fields.keys().map(|name| name.len() + size_of::<Field>()).sum());
        let outline = self.schemas.inline(&schema);
        if outline.get("anyOf").is_none() && !has_type(&outline, "object") {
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
        (Body { media_type: media_type.to_owned(), format, fields }, schema)
    }

    fn field(&self, encoding: Site<'d>) -> Field {
        let media_type = encoding.str("contentType").map(MediaType::new);
        let is_styled = ["style", "explode", "allowReserved"].iter().any(|key| encoding.has(key));
        let style = is_styled.then(|| self.style(encoding, Location::Query));
        Field {
            style: style.map(|(style, _)| style),
            explode: style.is_some_and(|(_, explode)| explode),
            media_type: media_type.filter(|t| !t.is_wildcard()).map(|t| t.full),
            file: false,
        }
    }

    /// Swagger's `formData` parameters as the fields of one body.
    pub(super) fn swagger_form(
        &mut self,
        route: &Route<'d>,
        declared: &[&Declared<'d>],
    ) -> RequestBody {
        let (mut properties, mut fields, mut required) = (Map::new(), BTreeMap::new(), Vec::new());
        for parameter in declared {
            let (name, site) = (parameter.name.to_string(), parameter.site);
            let schema = self.parameter_schema(parameter, Some(site.get("schema").unwrap_or(site)));
            let as_file = self.as_file(&schema, MAX_LEVELS);
            match collection_format(site, Location::Query) {
                _ if as_file.is_some() => {
                    fields.insert(name.clone(), Field { file: true, ..Field::default() });
                }
                (Style::Form, true) => {}
                (style, explode) => {
                    fields.insert(
                        name.clone(),
                        Field { style: Some(style), explode, ..Field::default() },
                    );
                }
            }
            required.extend(site.is("required").then(|| name.clone()));
            properties.insert(name, as_file.unwrap_or(schema));
        }
        let consumes = media::listed(self.documents, route.operation, "consumes");
        let takes = |family| consumes.iter().any(|media_type| media_type.family() == family);
        let is_multipart = fields.values().any(|field| field.file)
            || (takes(Family::Multipart) && !takes(Family::Form));
        let (media_type, format) = if is_multipart {
            (MULTIPART, BodyFormat::Multipart)
        } else {
            (FORM, BodyFormat::Form)
        };
        let is_required = !required.is_empty();
        let mut schema = json!({ "type": "object", "properties": properties });
        if is_required {
            schema["required"] = required.into();
        }
        RequestBody {
            binding: Body { media_type: media_type.into(), format, fields },
            schema,
            is_required,
        }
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
        for (name, field) in
            schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
        {
            let media_type = fields.get(name).and_then(|field| field.media_type.as_deref());
            let is_bytes = media_type.is_some_and(|t| MediaType::new(t).family() == Family::Bytes);
            let as_file = |field: &Value| {
                let untyped = (is_bytes && says_nothing(field)).then(|| file(field));
                untyped.or_else(|| self.as_file(field, MAX_LEVELS))
            };
            if replace(field, as_file) {
                files.insert(name.clone());
                has_files = true;
            }
        }
        if schema
            .get_mut("additionalProperties")
            .is_some_and(|rest| replace(rest, |rest| self.as_file(rest, MAX_LEVELS)))
        {
            files.insert("*".into());
            has_files = true;
        }
        has_files.then_some(schema)
    }

    /// A field's schema with files in place of bytes, if it holds any.
    fn as_file(&self, schema: &Value, levels: usize) -> Option<Value> {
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

fn says_nothing(schema: &Value) -> bool {
    schema.is_object()
        && ["type", "$ref", "anyOf"].iter().all(|keyword| schema.get(keyword).is_none())
}

/// Replaces a schema if there is a replacement, and says whether there was.
fn replace(schema: &mut Value, replacement: impl FnOnce(&Value) -> Option<Value>) -> bool {
    replacement(schema).map(|new| *schema = new).is_some()
}
