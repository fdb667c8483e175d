//! JSON as text: relayed without building a tree, and written without reshaping numbers.

pub mod long_numbers;
pub mod scan;
mod surrogates;

use std::io;

use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

pub use self::surrogates::{replace_lone_surrogates, without_lone_surrogates};

/// Removes the white space between tokens and [replaces lone surrogates](replace_lone_surrogates),
/// in place. A text that is not JSON comes back as it was.
pub fn compact(text: String) -> Result<String, String> {
    if !is_valid(&text) {
        return Err(text);
    }
    let text = without_lone_surrogates(text);
    let mut kept = next_space(text.as_bytes(), 0);
    if kept == text.len() {
        return Ok(text);
    }
    let mut bytes = text.into_bytes();
    let mut start = kept;
    while start < bytes.len() {
        start = bytes.len() - bytes[start..].trim_ascii_start().len();
        let end = next_space(&bytes, start);
        bytes.copy_within(start..end, kept);
        kept += end - start;
        start = end;
    }
    bytes.truncate(kept);
    Ok(String::from_utf8(bytes).expect("only ASCII was removed"))
}

/// Whether a text is one JSON value.
pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Whether a text is JSON, or JSON Lines, as far as it goes, and ends inside an object, an array
/// or a string.
pub fn is_cut_short(text: &str) -> bool {
    let ends_early = |text: &str| {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
        values.find_map(Result::err).is_some_and(|cause| cause.is_eof())
    };
    let text = text.trim();
    // serde_json takes a number that stops at its sign, point or `e` for a wrong one.
    let may_end_in_number = text.ends_with(['-', '+', '.', 'e', 'E']);
    text.starts_with(['{', '[', '"'])
        && (ends_early(text) || (may_end_in_number && ends_early(&format!("{text}0"))))
}

/// The position after the string whose opening quote is at `start`.
pub fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    json.len()
}

fn next_space(json: &[u8], mut at: usize) -> usize {
    while let Some(&byte) = json.get(at).filter(|&&byte| byte > b' ') {
        at = if byte == b'"' { string_end(json, at) } else { at + 1 };
    }
    at
}

/// Compact JSON in which numbers of an everyday size have no exponent and no `.0`.
pub fn write(value: &Value) -> String {
    let mut bytes = Vec::with_capacity(128);
    let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, PlainNumbers));
    let text = written.ok().and_then(|()| String::from_utf8(bytes).ok());
    long_numbers::unmark(text.expect("a value always serializes"))
}

struct PlainNumbers;

impl Formatter for PlainNumbers {
    fn write_f64<W: io::Write + ?Sized>(&mut self, out: &mut W, number: f64) -> io::Result<()> {
        // Past 2^53 plain digits would state an integer that the float does not hold.
        if number == 0.0 || (1e-20..9e15).contains(&number.abs()) {
            write!(out, "{number}")
        } else {
            CompactFormatter.write_f64(out, number)
        }
    }

    /// Takes the place of `write_f64` in a build with serde_json's `arbitrary_precision`.
    fn write_number_str<W: io::Write + ?Sized>(
        &mut self,
        out: &mut W,
        number: &str,
    ) -> io::Result<()> {
        match number.parse() {
            Ok(double) if number.contains(['.', 'e', 'E']) && long_numbers::fits(number) => {
                self.write_f64(out, double)
            }
            _ => out.write_all(number.as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_white_space_between_tokens_goes() {
        let text = " {\r\n\t\"a b\" : [ 1.10 , 1E400, \"\\\\\" , \" \\\" \" ] , \"a b\": 0 }\n";
        assert_eq!(compact(text.into()).unwrap(), r#"{"a b":[1.10,1E400,"\\"," \" "],"a b":0}"#);
    }

    #[test]
    fn other_text_comes_back_untouched() {
        for text in ["", "1 2", "{\"a\": }", "[1,]", "\"open", "NaN"] {
            assert_eq!(compact(text.into()), Err(text.to_owned()));
        }
    }

    #[test]
    fn a_document_is_cut_short_wherever_it_stops() {
        let whole = r#"{"a": [-1.5e+3, 2E-1, true, false, null], "é\"\u00e9\\": {"b": []}}"#;
        for (end, _) in whole.char_indices().skip(1) {
            assert!(is_cut_short(&whole[..end]), "{}", &whole[..end]);
            assert!(is_cut_short(&format!("{whole}\n{}\n", &whole[..end])), "{}", &whole[..end]);
        }
        for other in [whole, "", "t", "-", "OK", "[INFO] done.", "{'a': 1}", "{\"a\": NaN}", "<p>"]
        {
            assert!(!is_cut_short(other), "{other}");
        }
    }

    #[test]
    fn depth_is_no_obstacle() {
        let deep = "[ ".repeat(100_000) + &"]".repeat(100_000);
        assert_eq!(compact(deep).unwrap().len(), 200_000);
    }

    #[test]
    fn numbers_are_written_plainly() {
        let numbers = json!([5.0, 0.000_000_1, 1_234_567.89, 9_007_199_254_740_993_u64]);
        assert_eq!(write(&numbers), "[5,0.0000001,1234567.89,9007199254740993]");
    }

    #[test]
    fn any_float_reads_back_the_same() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let number = rng.f64() * 10_f64.powi(rng.i32(-40..40));
            assert_eq!(write(&json!(number)).parse(), Ok(number));
        }
    }
}
