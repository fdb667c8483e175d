//! Finding a secret in any of the ways that a backend may write it.

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use memchr::memmem::Finder;

/// A shorter value protects nothing, and hiding it would garble every result.
const MIN_LENGTH: usize = 4;

/// A shorter value is hidden only where it stands as a word, since it also occurs by chance.
pub(super) const DISTINCTIVE_LENGTH: usize = 8;

/// Encoders that break base64 into lines do so after 60, 64 or 76 characters.
const SHORTEST_BASE64_LINE: usize = 48;

/// A secret or one of its base64 forms.
pub(super) struct Pattern {
    pub text: String,
    /// The longest run of letters and digits. Few encoders escape those, so one fast search shows
    /// that a text is clean.
    anchor: Finder<'static>,
    must_stand_alone: bool,
    /// Whether it is part of a longer base64 text, which may be broken into lines anywhere.
    may_be_wrapped: bool,
    mark: &'static str,
}

impl Pattern {
    pub(super) fn all_of(
        value: &str,
        is_strong: bool,
        mark: &'static str,
    ) -> impl Iterator<Item = Self> {
        let mut forms = vec![(value.to_owned(), value.len() < DISTINCTIVE_LENGTH)];
        for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            if !is_strong {
                // A longer base64 text is a file, which a weak secret must not spoil.
                forms.push((engine.encode(value), true));
                continue;
            }
            // Inside a longer text the value may start at any of three offsets. The characters at
            // its edges also hold bits of its neighbours, and are left out.
            for offset in 0..3_usize {
                let encoded = engine.encode([&[0; 2][..offset], value.as_bytes()].concat());
                let own = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
                forms.push((encoded[own].to_owned(), false));
            }
        }
        forms.retain(|_| value.len() >= MIN_LENGTH);
        forms.sort_unstable();
        forms.dedup();
        let plain = value.to_owned();
        forms.into_iter().map(move |(text, must_stand_alone)| {
            let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
            let anchor = Finder::new(runs.max_by_key(|run| run.len()).unwrap_or("")).into_owned();
            let may_be_wrapped = is_strong && text != plain;
            Self { text, anchor, must_stand_alone, may_be_wrapped, mark }
        })
    }

    /// Where a match that begins at `start` ends.
    fn end(&self, bytes: &[u8], start: usize) -> Option<usize> {
        let rest = &bytes[start..];
        let after = rest.strip_prefix(self.text.as_bytes());
        let after = after.or_else(|| {
            let mut wanted = self.text.chars();
            let rest = after_char(rest, wanted.next()?)?;
            wanted.try_fold(rest, |rest, wanted| {
                after_char(if self.may_be_wrapped { after_line_break(rest) } else { rest }, wanted)
            })
        })?;
        let in_word = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
        let stands_alone = !in_word(bytes[..start].last()) && !in_word(after.first());
        (stands_alone || !self.must_stand_alone).then(|| bytes.len() - after.len())
    }
}

/// The patterns that a quick look cannot rule out.
pub(super) fn suspects<'p>(
    patterns: impl IntoIterator<Item = &'p Pattern>,
    bytes: &[u8],
) -> Vec<&'p Pattern> {
    let is_wrapped = || memchr::memchr_iter(b'\n', bytes).any(|at| ends_base64_line(&bytes[..at]));
    by_anchor(patterns, bytes, || escapes_may_hide_anchor(bytes) || is_wrapped())
}

/// As [`suspects`], and quicker, since a string of JSON has line breaks only as escapes.
pub(super) fn suspects_in_json<'p>(
    patterns: impl IntoIterator<Item = &'p Pattern>,
    json: &[u8],
) -> Vec<&'p Pattern> {
    by_anchor(patterns, json, || escapes_may_hide_anchor(json))
}

fn by_anchor<'p>(
    patterns: impl IntoIterator<Item = &'p Pattern>,
    bytes: &[u8],
    may_hide_anchor: impl Fn() -> bool,
) -> Vec<&'p Pattern> {
    let mut may_be_hidden = None;
    let may_be_there = |pattern: &&Pattern| {
        pattern.anchor.find(bytes).is_some() || *may_be_hidden.get_or_insert_with(&may_hide_anchor)
    };
    patterns.into_iter().filter(may_be_there).collect()
}

/// The bytes with a mark in place of each match, if there is any.
pub(super) fn replace(bytes: &[u8], suspects: &[&Pattern]) -> Option<Vec<u8>> {
    if suspects.is_empty() {
        return None;
    }
    let mut may_start = [false; 256];
    for byte in suspects.iter().map(|one| one.text.as_bytes()[0]).chain(*b"%\\+&") {
        may_start[usize::from(byte)] = true;
    }
    let (mut clean, mut hidden_until) = (Vec::new(), 0);
    // Every position is tried, also inside a match, since secrets can overlap.
    for start in (0..bytes.len()).filter(|&at| may_start[usize::from(bytes[at])]) {
        let matches = suspects.iter().filter_map(|one| Some((one.end(bytes, start)?, one.mark)));
        let Some((end, mark)) = matches.max() else { continue };
        if start >= hidden_until {
            clean.extend_from_slice(&bytes[hidden_until..start]);
            clean.extend_from_slice(mark.as_bytes());
        }
        hidden_until = hidden_until.max(end);
    }
    (hidden_until > 0).then(|| {
        clean.extend_from_slice(&bytes[hidden_until..]);
        clean
    })
}

/// Whether an anchor may be there in disguise, as `k` is in `\u006b`, `%6B` and `&#107;`, or be
/// split by the `\n` that ends a line of base64.
fn escapes_may_hide_anchor(bytes: &[u8]) -> bool {
    let is_alphanumeric = |hex: [u8; 2]| {
        let byte = str::from_utf8(&hex).ok().and_then(|hex| u8::from_str_radix(hex, 16).ok());
        byte.is_some_and(|byte| byte.is_ascii_alphanumeric())
    };
    memchr::memchr3_iter(b'\\', b'%', b'&', bytes).any(|at| match bytes[at..] {
        // Go writes the `&` of a reference this way.
        [b'\\', b'u', b'0', b'0', b'2', b'6', b'#', ..] => true,
        [b'\\', b'u', b'0', b'0', high, low, ..]
        | [b'%', b'2', b'5', high, low, ..]
        | [b'%', high, low, ..] => is_alphanumeric([high, low]),
        [b'&', b'#', ..] => true,
        [b'\\', b'n' | b'r', ..] => ends_base64_line(&bytes[..at]),
        _ => false,
    })
}

/// A line of prose or code fails within a few bytes.
fn ends_base64_line(before: &[u8]) -> bool {
    let line = before.strip_suffix(b"\r").unwrap_or(before).last_chunk::<SHORTEST_BASE64_LINE>();
    // JSON may have `\/` and `\u002B`.
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_\\".contains(byte);
    line.is_some_and(|line| line.iter().rev().all(is_base64))
}

/// Skips a line break, written plainly or escaped, and the next line's indentation.
fn after_line_break(bytes: &[u8]) -> &[u8] {
    let rest = after_char(bytes, '\r').unwrap_or(bytes);
    after_char(rest, '\n').map_or(bytes, <[u8]>::trim_ascii_start)
}

/// Skips one character, written plainly or escaped. Encoders differ in which ones they escape.
fn after_char(bytes: &[u8], wanted: char) -> Option<&[u8]> {
    let mut buffer = [0; 4];
    let plain = wanted.encode_utf8(&mut buffer).as_bytes();
    let escaped = match bytes {
        // An address inside an address is escaped twice.
        [b'%', ..] => ["%", "%25"].iter().find_map(|lead| {
            plain.iter().try_fold(bytes, |rest, &byte| after_hex(rest, lead, 2, byte.into()))
        }),
        [b'&', rest @ ..] => after_entity(rest, wanted),
        [b'\\', b'u', ..] => (wanted.encode_utf16(&mut [0; 2]).iter())
            .try_fold(bytes, |rest, &unit| after_hex(rest, "\\u", 4, unit)),
        [b'\\', letter, rest @ ..] => match (letter, wanted) {
            (b'"', '"') | (b'\\', '\\') | (b'/', '/') => Some(rest),
            (b'n', '\n') | (b'r', '\r') | (b't', '\t') => Some(rest),
            _ => None,
        },
        [b'+', rest @ ..] if wanted == ' ' => Some(rest),
        _ => None,
    };
    escaped.or_else(|| bytes.strip_prefix(plain))
}

/// The rest of an HTML character reference, such as `#43;`, `#x2F;` or `amp;`.
fn after_entity(bytes: &[u8], wanted: char) -> Option<&[u8]> {
    const LONGEST: usize = "#x0010FFFF;".len();
    let end = bytes.iter().take(LONGEST).position(|&byte| byte == b';')?;
    let meant = match str::from_utf8(&bytes[..end]).ok()? {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name => char::from_u32(match name.strip_prefix('#')?.split_at_checked(1)? {
            ("x" | "X", hex) => u32::from_str_radix(hex, 16).ok()?,
            _ => name[1..].parse().ok()?,
        })?,
    };
    (meant == wanted).then(|| &bytes[end + 1..])
}

fn after_hex<'a>(bytes: &'a [u8], lead: &str, digits: usize, wanted: u16) -> Option<&'a [u8]> {
    let (hex, rest) = bytes.strip_prefix(lead.as_bytes())?.split_at_checked(digits)?;
    (u16::from_str_radix(str::from_utf8(hex).ok()?, 16) == Ok(wanted)).then_some(rest)
}
