//! The body of a request.

use std::borrow::Cow;

use mcpgen_catalog::{Body, BodyFormat, Field};
use mcpgen_core::{Error, Result, json_text};
use mcpgen_net::COMPONENT;
use percent_encoding::{percent_encode, utf8_percent_encode};
use reqwest::header::HeaderValue;
use serde_json::Value;

use super::multipart::{self, Part};
use super::style::{self, Escape, StyleWriter, UsedNames};
use super::xml;
use crate::files::{FileArgument, Files};
use crate::transport::media::{MediaType, OCTET_STREAM};

/// The name of a part that the description does not name. Jira's and most others' is this.
const BARE_FILE: &str = "file";

/// The media type and the bytes. Null means that there is no body, except in JSON, which has null.
/// `label` is the `Content-Type` that the caller chose, if a parameter lets it.
pub(super) fn encode<'a>(
    body: &'a Body,
    value: &Value,
    label: Option<&HeaderValue>,
    files: &mut Files<'_>,
) -> Result<Option<(Cow<'a, str>, Vec<u8>)>> {
    let mut media_type = Cow::from(&body.media_type);
    let bytes = match (body.format, value) {
        (BodyFormat::Json, _) => json_text::write(value).into_bytes(),
        (_, Value::Null) => return Ok(None),
        (BodyFormat::JsonLines, _) => lines(&body.media_type, value).into_bytes(),
        (BodyFormat::Form, Value::Object(_)) => form(body, value, files)?.into_bytes(),
        (BodyFormat::Multipart, _) => return Ok(Some(framed(body, &parts(body, value, files)?))),
        (BodyFormat::Parts, _) => return Ok(Some(framed(body, &positional(body, value, files)?))),
        (BodyFormat::Binary, Value::Object(_)) => {
            let file = files.read(value, "body")?;
            let label = label.and_then(|label| label.to_str().ok());
            // With a boundary, the file is a whole multipart body that the caller has made.
            let labels = [Some(&*media_type), file.media_type.as_deref(), label];
            let is_whole = labels.iter().flatten().any(|it| it.contains("boundary="));
            if MediaType::parse(&media_type).essence.starts_with("multipart/") && !is_whole {
                return Ok(Some(framed(body, &[file_part(BARE_FILE, file, None)])));
            }
            media_type = file.media_type.map_or(media_type, Cow::from);
            file.bytes
        }
        (BodyFormat::Text | BodyFormat::Xml, _) => {
            let declared = MediaType::parse(&media_type);
            let text = match is_built_xml(body, value) {
                true => xml::write(&body.xml, value)?.into(),
                false => style::plain(value),
            };
            // Unlabelled text is read as Latin-1 by many servers.
            if declared.essence.starts_with("text/")
                && declared.charset.is_none()
                && !text.is_ascii()
            {
                media_type += "; charset=utf-8";
            }
            declared.encode(&text).ok_or_else(|| {
                let reason = format!("holds a character that {} cannot carry", body.media_type);
                Error::invalid_argument("body", reason)
            })?
        }
        (BodyFormat::Form | BodyFormat::Binary, _) => style::plain(value).into_owned().into_bytes(),
    };
    Ok(Some((media_type, bytes)))
}

pub(super) fn is_built_xml(body: &Body, value: &Value) -> bool {
    body.format == BodyFormat::Xml && !value.is_string()
}

/// A multipart body, and its media type with the boundary.
fn framed<'a>(body: &Body, parts: &[Part]) -> (Cow<'a, str>, Vec<u8>) {
    let (boundary, bytes) = multipart::write(parts);
    let parameters = body.media_type.split(';').filter(|one| !one.trim().starts_with("boundary="));
    (format!("{}; boundary={boundary}", parameters.collect::<Vec<_>>().join(";")).into(), bytes)
}

fn lines(media_type: &str, value: &Value) -> String {
    let lead = if media_type.contains("json-seq") { "\u{1e}" } else { "" };
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().map(|item| format!("{lead}{}\n", json_text::write(item))).collect()
}

fn form(body: &Body, value: &Value, files: &mut Files<'_>) -> Result<String> {
    let (mut form, mut names) = (String::new(), UsedNames::default());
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
    let (mut parts, mut names) = (Vec::new(), UsedNames::default());
    for (name, field, value) in fields(body, value)? {
        let Some(writer) = styled(name, field, Escape::Nothing) else {
            names.take("body", [name])?;
            parts.extend(unstyled(name, field, value, files)?);
            continue;
        };
        let media_type = field.and_then(|field| field.media_type.as_ref());
        parts.extend(names.spell("body", &writer, value)?.into_iter().map(|(name, text)| Part {
            name: Some(name),
            media_type: media_type.cloned(),
            bytes: text.into_bytes(),
            ..Part::default()
        }));
    }
    Ok(parts)
}

/// One part for each item. A form's parts must have names, so there the position serves as one.
fn positional(body: &Body, value: &Value, files: &mut Files<'_>) -> Result<Vec<Part>> {
    let items = value.as_array().filter(|items| !items.is_empty());
    let items =
        items.ok_or_else(|| Error::invalid_argument("body", "must have at least one part"))?;
    let is_form = MediaType::parse(&body.media_type).essence == "multipart/form-data";
    let at_position = |(index, item): (usize, &Value)| {
        let name = index.to_string();
        let field = body.fields.get(&name).or_else(|| body.fields.get("*"));
        let mut part = part(&name, field, item, &format!("body[{index}]"), files)?;
        part.headers = field.map(|field| field.headers.clone()).unwrap_or_default();
        if !is_form {
            part.name = None;
            part.filename.take_if(|_| item.get("filename").is_none());
        }
        Ok(part)
    };
    items.iter().enumerate().map(at_position).collect()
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

fn styled<'a>(name: &'a str, field: Option<&Field>, escape: Escape) -> Option<StyleWriter<'a>> {
    let field = field.filter(|field| !field.file)?;
    Some(StyleWriter { name, style: field.style?, explode: field.explode, escape })
}

/// One part for each item.
fn unstyled(
    name: &str,
    field: Option<&Field>,
    value: &Value,
    files: &mut Files<'_>,
) -> Result<Vec<Part>> {
    let of_item = |(index, item): (usize, &Value)| {
        let index = if value.is_array() { format!("[{index}]") } else { String::new() };
        part(name, field, item, &format!("body.{name}{index}"), files)
    };
    style::items(value).enumerate().map(of_item).collect()
}

/// A file as its bytes, a scalar as text, and the rest as JSON. `place` is for messages.
fn part(
    name: &str,
    field: Option<&Field>,
    value: &Value,
    place: &str,
    files: &mut Files<'_>,
) -> Result<Part> {
    let declared = field.and_then(|field| field.media_type.clone());
    if field.is_some_and(|field| field.file) && value.is_object() {
        return Ok(file_part(name, files.read(value, place)?, declared));
    }
    let wants_json =
        declared.as_deref().is_some_and(|declared| MediaType::parse(declared).is_json());
    let text = if wants_json && !is_json_document(value) {
        json_text::write(value)
    } else {
        style::plain(value).into_owned()
    };
    let is_json = matches!(value, Value::Object(_) | Value::Array(_) | Value::Null);
    let media_type = declared.or_else(|| is_json.then(|| "application/json".into()));
    Ok(Part {
        name: Some(name.to_owned()),
        media_type,
        bytes: text.into_bytes(),
        ..Part::default()
    })
}

fn file_part(name: &str, file: FileArgument, declared: Option<String>) -> Part {
    Part {
        name: Some(name.to_owned()),
        // Without a file name, servers take the part for a text field.
        filename: file.name.or_else(|| Some(name.to_owned())),
        media_type: file.media_type.or(declared).or(Some(OCTET_STREAM.into())),
        bytes: file.bytes,
        ..Part::default()
    }
}

/// A string field labelled as JSON usually holds the document itself, and is not quoted again.
fn is_json_document(value: &Value) -> bool {
    value
        .as_str()
        .is_some_and(|text| text.trim_start().starts_with(['{', '[']) && json_text::is_valid(text))
}
