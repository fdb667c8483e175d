//! Reads a finished request back, as a backend would.

use mcpgen_catalog::{HttpBinding, Location};
use mcpgen_core::json_text::{compact, scan};
use mcpgen_core::pins::LooseName;
use mcpgen_net::cookies;
use memchr::memmem;
use reqwest::header::{CONTENT_TYPE, COOKIE};
use url::form_urlencoded;

use super::{Arguments, xml};
use crate::openapi::body::is_built_xml;
use crate::transport::HttpRequest;
use crate::transport::media::MediaType;

/// One named value of a request. Many frameworks put them all into one table, wherever they stand.
#[derive(Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub loose_name: LooseName,
    pub value: String,
    pub is_in_json: bool,
}

impl Field {
    pub(super) fn new(name: &str, value: &str) -> Self {
        let (loose_name, value) = (LooseName::new([name]), value.to_owned());
        Self { name: name.to_owned(), loose_name, value, is_in_json: false }
    }
}

/// The fields of the path, the query, the described headers, the cookies and the body.
pub(super) fn read(
    request: &HttpRequest,
    binding: &HttpBinding,
    arguments: &Arguments,
) -> Vec<Field> {
    let mut fields = Vec::new();
    for (_, matrix) in request.url.path().split('/').filter_map(|step| step.split_once(';')) {
        fields.extend(pairs(matrix.as_bytes()));
    }
    fields.extend(pairs(request.url.query().unwrap_or_default().as_bytes()));
    let header =
        |name: &str| request.headers.get(name).map(|it| String::from_utf8_lossy(it.as_bytes()));
    for parameter in binding.parameters.iter().filter(|it| it.location == Location::Header) {
        fields.extend(header(&parameter.name).map(|value| Field::new(&parameter.name, &value)));
    }
    for (name, value) in cookies(&header(COOKIE.as_str()).unwrap_or_default()) {
        fields.extend(pairs(name.as_bytes()).map(|name| Field::new(&name.name, value)));
    }

    // The label that is sent counts, since a caller may choose it for a body that it wrote itself.
    let label = header(CONTENT_TYPE.as_str()).unwrap_or_default();
    let (media_type, body) =
        (MediaType::parse(&label), request.body.as_deref().unwrap_or_default());
    let declared = binding.body.as_ref().zip(arguments.get("body"));
    if let Some((declared, _)) = declared.filter(|(body, value)| is_built_xml(body, value)) {
        fields.extend(xml::read(&MediaType::parse(&declared.media_type).decode(body.to_vec())));
    }
    match media_type.essence.as_str() {
        "application/x-www-form-urlencoded" => fields.extend(pairs(body)),
        essence if essence.starts_with("multipart/") => add_parts(&label, body, &mut fields),
        _ if media_type.is_json() => {
            let json = compact(media_type.decode(body.to_vec())).unwrap_or_default();
            fields.extend(scan::members(&json).map(|member| {
                let is_string = member.value.starts_with('"');
                let value = if is_string {
                    scan::unquote(member.value.as_bytes())
                } else {
                    member.value.into()
                };
                Field { is_in_json: true, ..Field::new(&member.name(), &value) }
            }));
        }
        _ => {}
    }
    fields
}

/// Older frameworks split at `;` too.
fn pairs(text: &[u8]) -> impl Iterator<Item = Field> {
    let pairs = text.split(|&byte| byte == b';').flat_map(form_urlencoded::parse);
    pairs.map(|(name, value)| Field::new(&name, &value))
}

fn add_parts(label: &str, body: &[u8], fields: &mut Vec<Field>) {
    let boundary = values_of("boundary", label).next().unwrap_or_default();
    let delimiter = format!("--{boundary}");
    let starts: Vec<_> = memmem::find_iter(body, &delimiter).chain([body.len()]).collect();
    for part in starts.windows(2).map(|ends| &body[ends[0] + delimiter.len()..ends[1]]) {
        let (head, value) = part.split_at(memmem::find(part, b"\r\n\r\n").unwrap_or(part.len()));
        let value = value.strip_prefix(b"\r\n\r\n").unwrap_or(value);
        let value = String::from_utf8_lossy(value.strip_suffix(b"\r\n").unwrap_or(value));
        for name in values_of("name", &String::from_utf8_lossy(head)) {
            fields.extend(pairs(name.as_bytes()).map(|name| Field::new(&name.name, &value)));
        }
    }
}

/// Every value of a header's parameter. Parsers disagree about quotes, so none are respected.
fn values_of<'t>(parameter: &'t str, text: &'t str) -> impl Iterator<Item = &'t str> {
    let parameters = text.split([';', '\r', '\n']).filter_map(|piece| piece.split_once('='));
    let named = parameters
        .filter(|(key, _)| key.trim().trim_end_matches('*').eq_ignore_ascii_case(parameter));
    // `name*` has a charset and a language before its value.
    named.filter_map(|(_, value)| value.trim().trim_matches('"').rsplit("''").next())
}
