//! Takes secrets out of everything that leaves the server.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _};
use memchr::memmem::Finder;
use serde_json::Value;

use crate::backend::json::string_end;
use crate::error::edit_strings;
use crate::output::{Payload, Piece};
use crate::{Output, Result};

const MASK: &str = "[redacted]";

/// A shorter value protects nothing, and hiding it would garble every result.
const MIN_LENGTH: usize = 4;

/// A shorter value is hidden only where it stands as a word, since it also occurs by chance.
const DISTINCTIVE_LENGTH: usize = 8;

/// The values that must never reach a result, an error or a log. Clones share one set.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Arc<RwLock<Vec<Secret>>>);

#[derive(Clone)]
struct Secret {
    /// Names the run of fetched tokens that this one belongs to.
    series: Option<Arc<str>>,
    patterns: Arc<[Pattern]>,
}

/// A secret or one of its base64 forms.
struct Pattern {
    text: String,
    /// The longest run of letters and digits. No escaping changes it, so one fast search shows
    /// that a text is clean.
    anchor: Finder<'static>,
}

impl Secrets {
    /// Hides every secret in the outcome of a call. JSON stays valid.
    pub(crate) fn redact(&self, mut outcome: Result<Output>) -> Result<Output> {
        if self.read().is_empty() {
            return outcome;
        }
        let edit = |text: &mut String| {
            if let Cow::Owned(clean) = self.redact_text(text) {
                *text = clean;
            }
        };
        match &mut outcome {
            Err(error) => error.edit_texts(&edit),
            Ok(output) => {
                output.notes.values_mut().for_each(|note| edit_strings(note, &edit));
                match &mut output.payload {
                    Payload::Json(json) => self.redact_json(json),
                    Payload::Content(all) => {
                        all.iter_mut().for_each(|one| self.redact_piece(&mut one.0, &edit));
                    }
                    Payload::Empty(_) => {}
                }
            }
        }
        outcome
    }

    /// Hides every secret in a text.
    pub(crate) fn redact_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.redact_bytes(text.as_bytes()) {
            Some(clean) => Cow::Owned(String::from_utf8_lossy(&clean).into_owned()),
            None => Cow::Borrowed(text),
        }
    }

    pub(crate) fn add(&self, value: &str) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).push(Secret::new(value, None));
    }

    /// Adds the newest token of a series. Only its predecessor stays known, for the calls in
    /// flight, so that a server which runs for months does not slow down.
    pub(crate) fn add_fetched(&self, series: &str, token: &str) {
        let mut secrets = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let in_series = |secret: &Secret| secret.series.as_deref() == Some(series);
        if let (Some(oldest), Some(newest)) =
            (secrets.iter().position(in_series), secrets.iter().rposition(in_series))
            && oldest != newest
        {
            secrets.remove(oldest);
        }
        secrets.push(Secret::new(token, Some(series.into())));
    }

    /// A separate set that starts with these secrets.
    pub(crate) fn fork(&self) -> Self {
        Self(Arc::new(RwLock::new(self.read().clone())))
    }

    fn read(&self) -> RwLockReadGuard<'_, Vec<Secret>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn redact_piece(&self, piece: &mut Piece, edit: &dyn Fn(&mut String)) {
        match piece {
            Piece::Text(text) => edit(text),
            Piece::TextResource { uri, text, media_type } => {
                [uri, text, media_type].into_iter().for_each(edit);
            }
            Piece::Image { bytes, media_type }
            | Piece::Audio { bytes, media_type }
            | Piece::Resource { bytes, media_type, .. } => {
                edit(media_type);
                if let Some(clean) = self.redact_bytes(bytes) {
                    *bytes = clean;
                }
            }
        }
        if let Piece::Resource { uri, .. } = piece {
            edit(uri);
        }
    }

    /// Works token by token, so that a match can never take a quote or half an escape with it.
    fn redact_json(&self, json: &mut String) {
        if !patterns(&self.read()).any(|pattern| pattern.may_be_in(json.as_bytes())) {
            return;
        }
        let mut clean = String::with_capacity(json.len());
        let mut rest = json.as_str();
        while let Some(first) = rest.chars().next() {
            let (token, after) = rest.split_at(match first {
                '"' => string_end(rest.as_bytes(), 0),
                '-' | '0'..='9' => rest.find([',', ']', '}']).unwrap_or(rest.len()),
                other => other.len_utf8(),
            });
            match self.redact_json_token(token) {
                Some(text) => clean += &Value::from(text).to_string(),
                None => clean += token,
            }
            rest = after;
        }
        *json = clean;
    }

    fn redact_json_token(&self, token: &str) -> Option<String> {
        if token.len() < MIN_LENGTH {
            return None;
        }
        // Numbers, and strings with half a surrogate pair, are searched as they are written.
        let text = serde_json::from_str::<String>(token);
        match self.redact_text(text.as_deref().unwrap_or(token)) {
            Cow::Owned(clean) => Some(clean),
            Cow::Borrowed(_) => None,
        }
    }

    fn redact_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let secrets = self.read();
        let suspects: Vec<_> = patterns(&secrets).filter(|one| one.may_be_in(bytes)).collect();
        if suspects.is_empty() {
            return None;
        }
        let (mut clean, mut hidden_until) = (Vec::new(), 0);
        // Every position is tried, also inside a match, since secrets can overlap.
        for start in 0..bytes.len() {
            let Some(end) = suspects.iter().filter_map(|one| one.end(bytes, start)).max() else {
                continue;
            };
            if start >= hidden_until {
                clean.extend_from_slice(&bytes[hidden_until..start]);
                clean.extend_from_slice(MASK.as_bytes());
            }
            hidden_until = hidden_until.max(end);
        }
        (hidden_until > 0).then(|| {
            clean.extend_from_slice(&bytes[hidden_until..]);
            clean
        })
    }
}

fn patterns(secrets: &[Secret]) -> impl Iterator<Item = &Pattern> {
    secrets.iter().flat_map(|secret| secret.patterns.iter())
}

impl Secret {
    fn new(value: &str, series: Option<Arc<str>>) -> Self {
        let mut forms = Vec::new();
        if value.len() >= MIN_LENGTH {
            forms.push(value.to_owned());
            for engine in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
                // Inside a longer text the value may start at any of three offsets. The
                // characters at its edges also hold bits of its neighbours, and are left out.
                for offset in 0..3_usize {
                    let encoded = engine.encode([&[0; 2][..offset], value.as_bytes()].concat());
                    let own = (offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6;
                    forms.push(encoded[own].to_owned());
                }
                if value.len() < DISTINCTIVE_LENGTH {
                    forms.push(engine.encode(value));
                }
            }
        }
        forms.sort_unstable();
        forms.dedup();
        Self { series, patterns: forms.into_iter().map(Pattern::new).collect() }
    }
}

impl Pattern {
    fn new(text: String) -> Self {
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
        let anchor = Finder::new(runs.max_by_key(|run| run.len()).unwrap_or("")).into_owned();
        Self { text, anchor }
    }

    fn may_be_in(&self, bytes: &[u8]) -> bool {
        self.anchor.find(bytes).is_some()
    }

    /// Where a match that begins at `start` ends.
    fn end(&self, bytes: &[u8], start: usize) -> Option<usize> {
        let rest = &bytes[start..];
        let after = rest.strip_prefix(self.text.as_bytes());
        let after = after.or_else(|| self.text.chars().try_fold(rest, after_char))?;
        let in_word = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
        let stands_alone = !in_word(bytes[..start].last()) && !in_word(after.first());
        (self.text.len() >= DISTINCTIVE_LENGTH || stands_alone).then(|| bytes.len() - after.len())
    }
}

/// Skips one character, written plainly or escaped. Encoders differ in which ones they escape.
fn after_char(bytes: &[u8], wanted: char) -> Option<&[u8]> {
    let mut buffer = [0; 4];
    let plain = wanted.encode_utf8(&mut buffer).as_bytes();
    let escaped = match bytes {
        [b'%', ..] => {
            plain.iter().try_fold(bytes, |rest, &byte| after_hex(rest, "%", 2, byte.into()))
        }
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

fn after_hex<'a>(bytes: &'a [u8], lead: &str, digits: usize, wanted: u16) -> Option<&'a [u8]> {
    let (hex, rest) = bytes.strip_prefix(lead.as_bytes())?.split_at_checked(digits)?;
    (u16::from_str_radix(str::from_utf8(hex).ok()?, 16) == Ok(wanted)).then_some(rest)
}
