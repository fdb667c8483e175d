//! A successful reply, as the result of a tool.

use mcpgen_catalog::Operation;
use reqwest::header::CONTENT_ENCODING;

use super::stream;
use crate::backend::json;
use crate::backend::media::{MediaType, Stream};
use crate::backend::reply::{Cut, Reply};
use crate::output::Payload;
use crate::{Content, Output};

const OCTET_STREAM: &str = "application/octet-stream";

/// The reply's own label decides, since real backends stray from their descriptions.
pub(in crate::backend) fn read(mut reply: Reply, operation: &Operation) -> Output {
    let body = std::mem::take(&mut reply.body);
    let media_type = &reply.media_type;
    // The header is gone once a known compression has been undone.
    let is_compressed = reply.header(CONTENT_ENCODING).is_some_and(|coding| {
        ["deflate", "zstd", "compress", "x-gzip"]
            .iter()
            .any(|known| coding.eq_ignore_ascii_case(known))
    });
    let payload = match media_type.stream() {
        _ if body.is_empty() && reply.cut.is_none() => Payload::Empty(Some(reply.status.as_u16())),
        _ if is_compressed => Payload::Content(vec![resource(body, OCTET_STREAM, operation)]),
        Some(kind) => {
            Payload::Json(stream::items(kind, &media_type.decode(body), reply.cut.is_some()))
        }
        None if is_text(media_type, &body, operation) => {
            text(media_type.decode(body), &reply, operation)
        }
        None => Payload::Content(vec![bytes(body, &media_type.essence, operation)]),
    };
    let mut output = Output { reply: Some(reply.head()), ..payload.into() };
    if let Some(cut) = reply.cut {
        output = output.with_note("stream", stream_note(cut));
    }
    if reply.diverted {
        let note = "The backend answered the write with a redirect, and this is the page that it \
                    led to. Check that the write took effect.";
        output = output.with_note("redirected", note);
    }
    output
}

fn is_text(media_type: &MediaType, body: &[u8], operation: &Operation) -> bool {
    let reads_as_text = || {
        str::from_utf8(body)
            .is_ok_and(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
    };
    match media_type.essence.split_once('/') {
        _ if media_type.is_text() => true,
        Some(("image" | "audio" | "video" | "font", _) | (_, "pdf" | "zip")) => false,
        Some((_, "octet-stream")) => {
            operation.result.is_some() && looks_like_json(body) && reads_as_text()
        }
        // Frameworks add a charset to anything, but a NUL gives binary data away.
        _ => (media_type.has_charset() && !body.contains(&0)) || reads_as_text(),
    }
}

fn text(text: String, reply: &Reply, operation: &Operation) -> Payload {
    let media_type = &reply.media_type;
    let expects_json = operation.result.is_some() || media_type.essence.is_empty();
    let is_json = media_type.is_json() || (expects_json && looks_like_json(text.as_bytes()));
    match if is_json { json::compact(text) } else { Err(text) } {
        Ok(json) => Payload::Json(json),
        Err(text) if is_json && text.trim().is_empty() => {
            Payload::Empty(Some(reply.status.as_u16()))
        }
        Err(text) if is_json && stream::is_json_lines(&text) => {
            Payload::Json(stream::items(Stream::JsonLines, &text, false))
        }
        Err(text) => Payload::Content(vec![Content::text(text)]),
    }
}

fn looks_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn bytes(body: Vec<u8>, essence: &str, operation: &Operation) -> Content {
    match essence.split_once('/') {
        Some(("image", _)) => Content::image(body, essence),
        Some(("audio", _)) => Content::audio(body, essence),
        Some(_) => resource(body, essence, operation),
        None => resource(body, OCTET_STREAM, operation),
    }
}

/// Named after the tool, since the URL may be signed or hold a key.
fn resource(body: Vec<u8>, media_type: &str, operation: &Operation) -> Content {
    Content::resource(format!("mcpgen://results/{}", operation.name), body, media_type)
}

fn stream_note(cut: Cut) -> &'static str {
    match cut {
        Cut::Time => "The stream was still open when the time for it ended; more may follow.",
        Cut::Size => "The stream reached the size limit; more may follow.",
        Cut::Broken => "The stream broke off; these items came before that.",
    }
}
