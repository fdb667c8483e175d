//! A successful reply, as the result of a tool.

use mcpgen_catalog::Operation;
use mcpgen_core::json_text;
use mcpgen_core::output::{FILE_NOTE, HEADERS_NOTE, Label, OutputParts, Payload};
use mcpgen_core::{Content, Extension, Output, Result};
use reqwest::header::CONTENT_DISPOSITION;
use serde_json::{Map, Value};

use super::stream;
use crate::downloads::Download;
use crate::protocol::OperationCall;
use crate::transport::media::{MediaType, OCTET_STREAM, Stream};
use crate::transport::reply::{Cut, HttpReply};

/// The reply's own media type decides how it is read, since backends stray from their descriptions.
pub(super) fn read(mut reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
    let operation = call.operation;
    let body = std::mem::take(&mut reply.body);
    let media_type = &reply.media_type;
    let download = reply.download.take().transpose();
    let download = download.map_err(|error| call.unusable_reply(error, reply.status))?;
    let payload = match media_type.stream() {
        _ if body.is_empty() && reply.cut.is_none() => Payload::Empty(Some(reply.status.as_u16())),
        Some(kind) => {
            let text = media_type.decode(body);
            reply.cut = reply.cut.or(stream::ends_inside_item(kind, &text).then_some(Cut::Broken));
            Payload::Json(stream::items(kind, &text, reply.cut.is_some()))
        }
        None if is_text(media_type, &body, operation) => {
            text(media_type.decode(body), &reply, call)?
        }
        None => Payload::Content(vec![bytes(body, &media_type.essence, operation)]),
    };
    let file = file_note(&reply, download.as_ref());
    let label = label(&reply, matches!(payload, Payload::Content(_)) || download.is_some());
    let extension = Extension::new(reply.head(download));
    let mut output = OutputParts { label, extension, ..payload.into() };
    let headers = call.replies.headers.of(&reply, operation, call.scope.wants_all_headers);
    if !headers.is_empty() {
        output = output.with_note(HEADERS_NOTE, headers);
    }
    if let Some(file) = file {
        output = output.with_note(FILE_NOTE, file);
    }
    if let Some(cut) = reply.cut {
        output = output.with_note("stream", stream_note(cut));
    }
    if reply.is_write_redirected {
        let note = "The backend answered the write with a redirect, and this is the page that it \
                    led to. Check that the write took effect.";
        output = output.with_note("redirected", note);
    }
    Ok(output.into())
}

/// The name is as the backend sent it, so that the guard can find a secret in it.
fn file_note(reply: &HttpReply, download: Option<&Download>) -> Option<Map<String, Value>> {
    let mut note = Map::from_iter(reply.file_name().map(|name| ("name".into(), name.into())));
    if let Some(download) = download {
        let media_type = Some(&*reply.media_type.essence).filter(|it| (1..200).contains(&it.len()));
        note.insert("media_type".into(), media_type.unwrap_or(OCTET_STREAM).into());
        note.insert("bytes".into(), download.bytes().into());
    }
    (!note.is_empty()).then_some(note)
}

fn label(reply: &HttpReply, is_content: bool) -> Label {
    let media_type = &reply.media_type;
    match media_type.stream() {
        _ if is_content && (media_type.is_json() || media_type.stream().is_some()) => Label::Json,
        Some(Stream::Events) => Label::Events,
        _ if reply.headers.contains_key(CONTENT_DISPOSITION) => Label::File,
        _ if is_content && !media_type.is_prose() => Label::File,
        _ => Label::None,
    }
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
        _ => (media_type.charset.is_some() && !body.contains(&0)) || reads_as_text(),
    }
}

fn text(text: String, reply: &HttpReply, call: OperationCall<'_>) -> Result<Payload> {
    let media_type = &reply.media_type;
    let expects_json = call.operation.result.is_some() || media_type.essence.is_empty();
    let is_json = media_type.is_json() || (expects_json && looks_like_json(text.as_bytes()));
    Ok(match if is_json { json_text::compact(text) } else { Err(text) } {
        Ok(json) => Payload::Json(json),
        Err(text) if is_json && text.trim().is_empty() => {
            Payload::Empty(Some(reply.status.as_u16()))
        }
        Err(text) if is_json && stream::is_json_lines(&text) => {
            Payload::Json(stream::items(Stream::JsonLines, &text, false))
        }
        Err(text) if is_json && json_text::is_cut_short(&text) => return Err(call.cut_short()),
        Err(text) => Payload::Content(vec![Content::text(text)]),
    })
}

fn looks_like_json(body: &[u8]) -> bool {
    matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
}

fn bytes(body: Vec<u8>, essence: &str, operation: &Operation) -> Content {
    // Named after the tool, since the URL may be signed or hold a key.
    let uri = || format!("mcpgen://results/{}", operation.name);
    match essence.split_once('/') {
        Some(("image", _)) => Content::image(body, essence),
        Some(("audio", _)) => Content::audio(body, essence),
        Some(_) => Content::resource(uri(), body, essence),
        None => Content::resource(uri(), body, OCTET_STREAM),
    }
}

fn stream_note(cut: Cut) -> &'static str {
    match cut {
        Cut::Time => "The stream was still open when the time for it ended; more may follow.",
        Cut::Size => "The stream reached the size limit; more may follow.",
        Cut::Broken => "The stream broke off; these items came before that.",
    }
}
