//! Bytes to text, and what pasting does to a text. An encoding is never guessed, since a wrong guess changes words silently.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// Why some bytes are not text. It reads as the rest of a sentence about their file.
#[derive(Debug, thiserror::Error)]
#[error("{0}; save it as UTF-8")]
pub struct EncodingError(String);

/// Decodes by the byte order mark, which is removed; else by the stated `charset`; else as UTF-8.
pub fn decode_text<'a>(
    bytes: &'a [u8],
    charset: Option<&str>,
) -> Result<Cow<'a, str>, EncodingError> {
    let stated = charset.and_then(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    let (text, encoding, is_invalid) = stated.unwrap_or(UTF_8).decode(bytes);
    let line_after = |before: &str| before.matches('\n').count() + 1;
    // Some tools pad the end of a file in any encoding, with NULs and DOS's end-of-file mark.
    if let Some((before, _)) = text.trim_end_matches(['\0', '\u{1a}']).split_once('\0') {
        return Err(EncodingError(format!(
            "has a NUL character at line {}, so it may be UTF-16 without a byte order mark",
            line_after(before)
        )));
    }
    if is_invalid {
        // A UTF-8 file may hold replacement characters of its own, before the invalid bytes.
        let before = match bytes.utf8_chunks().next() {
            Some(chunk) if encoding == UTF_8 => chunk.valid(),
            _ => text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default(),
        };
        let (encoding, line) = (encoding.name(), line_after(before));
        return Err(EncodingError(format!("not valid {encoding} at line {line}")));
    }
    Ok(text)
}

/// What came along when a text was copied from a chat or a web page, if that explains why it
/// cannot be read at this line. It reads as a whole message.
pub fn pasting_fault(text: &str, line: usize) -> Option<String> {
    // Both are plain text inside a string, so only those near the fault or at the edge count.
    let mut lines = (1..).zip(text.lines());
    let first = lines.clone().find(|(_, it)| !it.trim().is_empty());
    let near = |at: &usize| (line.saturating_sub(1)..=line + 1).contains(at);
    let is_fence = |(_, it): &(usize, &str)| it.starts_with("```") || it.starts_with("~~~");
    let fence = first.filter(is_fence).or(lines.clone().filter(|(at, _)| near(at)).find(is_fence));
    if let Some((at, _)) = fence {
        return Some(format!(
            "line {at} is a Markdown fence; keep only what is between the fences"
        ));
    }
    let (at, _) = lines.find(|(at, it)| near(at) && spaces_with_no_break(it))?;
    Some(format!("line {at} has a no-break space (U+00A0); replace it with a plain space"))
}

/// Whether a no-break space stands where the syntax has a space.
fn spaces_with_no_break(line: &str) -> bool {
    line.match_indices('\u{a0}').any(|(at, _)| {
        let (before, after) = (line[..at].trim_end(), line[at..].trim_start());
        before.is_empty()
            || after.is_empty()
            || after.starts_with(['=', '#'])
            || before.ends_with([':', '=', '-', ',', '{', '['])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[test]
    fn a_mark_beats_a_stated_charset_which_beats_utf8() {
        for (bytes, charset) in [
            ("Заказы".into(), None),
            ("Заказы".into(), Some("no-such-charset")),
            ("\u{feff}Заказы".into(), Some("windows-1251")),
            (utf16("\u{feff}Заказы", u16::to_le_bytes), None),
            (utf16("\u{feff}Заказы", u16::to_be_bytes), None),
            (utf16("Заказы", u16::to_be_bytes), Some("UTF-16BE")),
            (b"\xC7\xE0\xEA\xE0\xE7\xFB".into(), Some("windows-1251")),
        ] {
            assert_eq!(decode_text(&bytes, charset).unwrap(), "Заказы");
        }
    }

    #[test]
    fn what_is_not_text_is_located() {
        for (bytes, start) in [
            (b"\xEF\xBF\xBD\n\np\xEAche".into(), "not valid UTF-8 at line 3;"),
            (b"\xEF\xBB\xBFa\n\xEA".into(), "not valid UTF-8 at line 2;"),
            (b"\xFF\xFEa\0\n\0\0\xD8a\0".into(), "not valid UTF-16LE at line 2;"),
            (utf16("a = 1", u16::to_le_bytes), "has a NUL character at line 1,"),
            (utf16("pêche", u16::to_be_bytes), "has a NUL character at line 1,"),
        ] {
            let error = decode_text(&bytes, None).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
