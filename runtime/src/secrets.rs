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
                if let Payload::Json(json) = &mut output.payload {
                    self.redact_json(json);
                }
                for piece in output.pieces_mut() {
                    self.redact_piece(&mut piece.0, &edit);
                    piece.1.iter_mut().for_each(|annotations| edit_strings(annotations, &edit));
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
            Piece::Link(link) => edit_strings(link, edit),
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
        let secrets = self.read();
        let suspects = suspects(&secrets, json.as_bytes());
        if suspects.is_empty() {
            return;
        }
        let (mut clean, mut copied, mut start) = (String::new(), 0, 0);
        while let Some(first) = json.as_bytes().get(start) {
            let end = match first {
                b'"' => string_end(json.as_bytes(), start),
                b'-' | b'0'..=b'9' => {
                    json[start..].find([',', ']', '}']).map_or(json.len(), |n| start + n)
                }
                _ => start + 1,
            };
            if let Some(token) = json.get(start..end).and_then(|token| mask_token(token, &suspects))
            {
                clean.extend([&json[copied..start], &token]);
                copied = end;
            }
            start = end;
        }
        if copied > 0 {
            *json = clean + &json[copied..];
        }
    }

    fn redact_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        mask(bytes, &suspects(&self.read(), bytes))
    }
}

fn suspects<'a>(secrets: &'a [Secret], bytes: &[u8]) -> Vec<&'a Pattern> {
    let patterns = secrets.iter().flat_map(|secret| secret.patterns.iter());
    patterns.filter(|pattern| pattern.may_be_in(bytes)).collect()
}

/// The JSON string that replaces a string or number, if that holds a secret.
fn mask_token(token: &str, suspects: &[&Pattern]) -> Option<String> {
    if token.len() < MIN_LENGTH || !suspects.iter().any(|one| one.may_be_in(token.as_bytes())) {
        return None;
    }
    // Numbers, and strings with half a surrogate pair, are searched as they are written.
    let text = serde_json::from_str::<String>(token);
    let clean = mask(text.as_deref().unwrap_or(token).as_bytes(), suspects)?;
    Some(Value::from(String::from_utf8_lossy(&clean)).to_string())
}

fn mask(bytes: &[u8], suspects: &[&Pattern]) -> Option<Vec<u8>> {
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
        rest.first()
            .filter(|&&first| self.text.as_bytes()[0] == first || b"%\\+&".contains(&first))?;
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

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use serde_json::json;

    use super::*;
    use crate::{Content, Error, ErrorCode};

    fn knowing(values: &[&str]) -> Secrets {
        let secrets = Secrets::default();
        values.iter().for_each(|value| secrets.add(value));
        secrets
    }

    fn redact_json(secrets: &Secrets, json: &str) -> String {
        let output = secrets.redact(Ok(Payload::Json(json.into()).into())).unwrap();
        output.as_json().unwrap().to_owned()
    }

    #[test]
    fn every_spelling_is_hidden() {
        let secrets = knowing(&["s3/cr+et \"é=x"]);
        for spelling in [
            "s3/cr+et \"é=x",
            "s3%2Fcr%2Bet%20%22%C3%A9%3Dx",
            "s3/cr%2bet+%22%c3%a9%3dx",
            "s3%252Fcr%252Bet%2520%2522%25C3%25A9%253Dx",
            "s3&#x2F;cr&#43;et &quot;é&#x3d;x",
            r#"s3\/cr\u002Bet \"\u00e9\u003dx"#,
        ] {
            assert_eq!(secrets.redact_text(&format!("<{spelling}>")), "<[redacted]>");
        }
    }

    #[test]
    fn a_clean_text_is_not_copied() {
        let secrets = knowing(&["my-password-1"]);
        assert!(matches!(secrets.redact_text("another password"), Cow::Borrowed(_)));
    }

    #[test]
    fn short_secrets_are_hidden_only_as_words() {
        let secrets = knowing(&["test", "a"]);
        assert_eq!(
            secrets.redact_text("a latest test, dGVzdA=="),
            "a latest [redacted], [redacted]=="
        );
    }

    #[test]
    fn overlapping_secrets_leave_nothing() {
        assert_eq!(knowing(&["abcdefgh", "efghijkl"]).redact_text("abcdefghijkl!"), "[redacted]!");
    }

    #[test]
    fn json_stays_valid_and_keeps_its_digits() {
        let secrets = knowing(&["12345678", "nightowl", "a\",\"b-long", "true"]);
        let json = r#"{"12345678":12345678,"n":1.10,"s":"\nightowl","l":["a","b-long"],"t":true}"#;
        assert_eq!(
            redact_json(&secrets, json),
            r#"{"[redacted]":"[redacted]","n":1.10,"s":"\nightowl","l":["a","b-long"],"t":true}"#
        );
    }

    #[test]
    fn errors_notes_and_content_are_covered() {
        let secrets = knowing(&["opensesame"]);
        let error = Error::new(ErrorCode::Denied, "opensesame")
            .with_request_id("opensesame")
            .with_details(json!({"opensesame": ["opensesame"]}));
        assert!(!secrets.redact(Err(error)).unwrap_err().to_json().contains("opensesame"));

        let pieces =
            vec![Content::text("opensesame"), Content::resource("x:y", *b"\xffopensesame", "a/b")];
        let output =
            secrets.redact(Ok(Output::from(pieces).with_note("next", "?k=opensesame"))).unwrap();
        assert_eq!(output.content()[0].as_text(), Some("[redacted]"));
        assert_eq!(output.content()[1].as_bytes(), b"\xff[redacted]");
        assert_eq!(output.notes["next"], "?k=[redacted]");
    }

    #[test]
    fn only_the_last_two_tokens_of_a_series_are_kept() {
        let secrets = Secrets::default();
        secrets.add_fetched("other", "token-zero");
        ["token-one", "token-two", "token-six"]
            .iter()
            .for_each(|token| secrets.add_fetched("a", token));
        assert_eq!(
            secrets.redact_text("token-zero token-one token-two token-six"),
            "[redacted] token-one [redacted] [redacted]"
        );
    }

    #[test]
    fn random_secrets_vanish_from_random_json() {
        let mut rng = fastrand::Rng::with_seed(1);
        let alphabet: Vec<char> = "abcXYZ019/+=-_ \"\\%é🍐".chars().collect();
        let mut text = |lengths: std::ops::Range<usize>| -> String {
            (0..rng.usize(lengths)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect()
        };
        for _ in 0..500 {
            let (secret, before, after) = (text(12..30), text(0..6), text(0..6));
            let around = format!("{before}{secret}{after}");
            let escaped = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let spellings = [
                escaped(&around),
                json!(around).to_string(),
                BASE64_URL_SAFE.encode(&around),
                escaped(&BASE64_STANDARD.encode(&around)),
                around,
            ];
            let clean = redact_json(&knowing(&[&secret]), &json!(spellings).to_string());
            for item in serde_json::from_str::<Vec<String>>(&clean).unwrap() {
                assert!(item.contains(MASK) && !item.contains(&secret), "{secret:?} in {item:?}");
            }
        }
    }
}
