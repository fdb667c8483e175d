//! The body of a request.

use std::borrow::Cow;

use mcpgen_catalog::{Body, BodyFormat, Field};
use percent_encoding::{percent_encode, utf8_percent_encode};
use serde_json::Value;

use super::file::Files;
use super::multipart::{self, Part};
use super::names::Names;
use super::style::{self, Escape, Writer};
use crate::backend::json;
use crate::backend::media::MediaType;
use crate::backend::request::COMPONENT;
use crate::{Error, Result};

const OCTET_STREAM: &str = "application/octet-stream";

pub(super) struct Encoded<'a> {
    pub media_type: Cow<'a, str>,
    pub bytes: Vec<u8>,
}

/// Null is no body, except in JSON.
pub(super) fn encode<'a>(
    body: &'a Body,
    value: &Value,
    files: &mut Files<'_>,
) -> Result<Option<Encoded<'a>>> {
    let mut media_type = Cow::from(&body.media_type);
    let bytes = match (body.format, value) {
        (BodyFormat::Json, _) => json::write(value).into_bytes(),
        (_, Value::Null) => return Ok(None),
        (BodyFormat::JsonLines, _) => lines(&body.media_type, value).into_bytes(),
        (BodyFormat::Form, Value::Object(_)) => form(body, value, files)?.into_bytes(),
        (BodyFormat::Multipart, _) => {
            let (boundary, bytes) = multipart::write(&parts(body, value, files)?);
            let parameters =
                body.media_type.split(';').filter(|one| !one.trim().starts_with("boundary="));
            media_type =
                format!("{}; boundary={boundary}", parameters.collect::<Vec<_>>().join(";")).into();
            bytes
        }
        (BodyFormat::Binary, Value::Object(_)) => {
            let file = files.read(value, "body")?;
            media_type = file.media_type.map_or(media_type, Cow::from);
            file.bytes
        }
        (BodyFormat::Text, _) => return text(body, &style::plain(value)).map(Some),
        (BodyFormat::Form | BodyFormat::Binary, _) => style::plain(value).into_owned().into_bytes(),
    };
    Ok(Some(Encoded { media_type, bytes }))
}

fn text<'a>(body: &'a Body, text: &str) -> Result<Encoded<'a>> {
    let declared = MediaType::parse(&body.media_type);
    let bytes = declared.encode(text).ok_or_else(|| {
        Error::invalid_argument(
            "body",
            format!("holds a character that {} cannot carry", body.media_type),
        )
    })?;
    // Unlabelled text is read as Latin-1 by many servers.
    let needs_label =
        declared.essence.starts_with("text/") && !declared.has_charset() && !text.is_ascii();
    let media_type = if needs_label {
        format!("{}; charset=utf-8", body.media_type).into()
    } else {
        Cow::from(&body.media_type)
    };
    Ok(Encoded { media_type, bytes })
}

fn lines(media_type: &str, value: &Value) -> String {
    let lead = if media_type.contains("json-seq") { "\u{1e}" } else { "" };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| format!("{lead}{}\n", json::write(item))).collect()
}

fn form(body: &Body, value: &Value, files: &mut Files<'_>) -> Result<String> {
    let (mut form, mut names) = (String::new(), Names::default());
    for (name, field, value) in fields(body, value)? {
        if let Some(writer) = styled(name, field, Escape::Component) {
            style::append(&mut form, names.spell("body", &writer, value)?);
            continue;
        }
        let key = utf8_percent_encode(name, COMPONENT).to_string();
        names.take("body", [key.as_str()])?;
        let pair = |part: Part| (key.clone(), percent_encode(&part.bytes, COMPONENT).to_string());
        style::append(&mut form, unstyled(name, field, value, files)?.into_iter().map(pair));
    }
    Ok(form)
}

fn parts(body: &Body, value: &Value, files: &mut Files<'_>) -> Result<Vec<Part>> {
    let (mut parts, mut names) = (Vec::new(), Names::default());
    for (name, field, value) in fields(body, value)? {
        let Some(writer) = styled(name, field, Escape::Nothing) else {
            names.take("body", [name])?;
            parts.extend(unstyled(name, field, value, files)?);
            continue;
        };
        let media_type = field.and_then(|field| field.media_type.as_ref());
        parts.extend(names.spell("body", &writer, value)?.into_iter().map(|(name, text)| Part {
            name,
            filename: None,
            media_type: media_type.cloned(),
            bytes: text.into_bytes(),
        }));
    }
    Ok(parts)
}

fn fields<'a>(
    body: &'a Body,
    value: &'a Value,
) -> Result<impl Iterator<Item = (&'a str, Option<&'a Field>, &'a Value)>> {
    let members =
        value.as_object().ok_or_else(|| Error::invalid_argument("body", "must be an object"))?;
    style::check_size("body", value)?;
    Ok(members.iter().map(|(name, member)| {
        (name.as_str(), body.fields.get(name).or_else(|| body.fields.get("*")), member)
    }))
}

fn styled<'a>(name: &'a str, field: Option<&Field>, escape: Escape) -> Option<Writer<'a>> {
    let field = field.filter(|field| !field.file)?;
    Some(Writer { name, style: field.style?, explode: field.explode, escape })
}

/// One part for each item: files as their bytes, scalars as text, the rest as JSON.
fn unstyled(
    name: &str,
    field: Option<&Field>,
    value: &Value,
    files: &mut Files<'_>,
) -> Result<Vec<Part>> {
    let declared = field.and_then(|field| field.media_type.clone());
    let wants_json =
        declared.as_deref().is_some_and(|declared| MediaType::parse(declared).is_json());
    let is_file = field.is_some_and(|field| field.file);
    let part = |(index, item): (usize, &Value)| {
        if is_file && item.is_object() {
            let path = if value.is_array() {
                format!("body.{name}[{index}]")
            } else {
                format!("body.{name}")
            };
            let file = files.read(item, &path)?;
            return Ok(Part {
                name: name.to_owned(),
                // Without a file name, servers take the part for a text field.
                filename: file.name.or_else(|| Some(name.to_owned())),
                media_type: file.media_type.or(declared.clone()).or(Some(OCTET_STREAM.into())),
                bytes: file.bytes,
            });
        }
        let is_nested = item.is_object() || item.is_array();
        let text = if wants_json && !is_json_document(item) {
            json::write(item)
        } else {
            style::plain(item).into_owned()
        };
        let media_type = declared.clone().or_else(|| is_nested.then(|| "application/json".into()));
        Ok(Part { name: name.to_owned(), filename: None, media_type, bytes: text.into_bytes() })
    };
    style::items(value).enumerate().map(part).collect()
}

/// A string field labelled as JSON usually holds the document itself, and is not quoted again.
fn is_json_document(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.trim_start().starts_with(['{', '[']) && json::is_valid(text))
}
