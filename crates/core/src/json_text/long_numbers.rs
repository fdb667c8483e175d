//! Numbers that a [`Value`] would change, such as `99999999999999.99`, which as a double ends in 98.
//!
//! In a `Value`, such a *long number* is a string: a mark, and then the number as it was written.
//! [`parse`] makes these strings, and [`unmark`] turns them back into numbers in any JSON text.
//! serde_json's `arbitrary_precision` would do the same, but it changes how every crate in a
//! user's build reads numbers.
//!
//! The mark is 128 random bits that each process draws for itself, so no caller can write one.
//! Knowing it would gain nothing either: a marked string is a number to the validator, to an
//! approval and to the backend alike. Until the first long number comes there is no mark, and
//! nothing is searched for.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::sync::OnceLock;

use serde::de::Error as _;
use serde_json::{Error, Map, Number, Value};

use super::{is_valid, string_end};

/// A backend that reads numbers exactly could spend minutes on a far larger one.
const MAX_CHARS: usize = 1000;
const MAX_EXPONENT: u32 = 1000;

static MARK: OnceLock<String> = OnceLock::new();

/// Reads JSON, and keeps the value of every number.
pub fn parse(json: &str) -> Result<Value, Error> {
    serde_json::from_str(&mark(json)?)
}

/// Compact JSON as `Value::to_string` writes it, with long numbers as they came.
pub fn to_string(value: &Value) -> String {
    unmark(value.to_string())
}

/// The number as it was written, if the value is a long number.
pub fn digits(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix(MARK.get()?.as_str()).filter(|digits| is_number(digits))
}

/// Whether there is a long number among the fields, at any depth.
pub fn occur_in(fields: &Map<String, Value>) -> bool {
    fn holds_one(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(holds_one),
            Value::Object(fields) => fields.values().any(holds_one),
            _ => digits(value).is_some(),
        }
    }
    MARK.get().is_some() && fields.values().any(holds_one)
}

/// The same JSON with its long numbers as marked strings. Fails if one is over the limits.
pub fn mark(json: &str) -> Result<Cow<'_, str>, Error> {
    let mut long = numbers(json.as_bytes()).filter(|at| !fits(&json[at.clone()])).peekable();
    // Quotes could make JSON of a text that is none.
    if long.peek().is_none() || !is_valid(json) {
        return Ok(json.into());
    }
    let (mark, mut marked, mut copied) = (MARK.get_or_init(random_mark), String::new(), 0);
    for Range { start, end } in long {
        if !is_within_limits(&json[start..end]) {
            return Err(Error::custom(format!(
                "a number has over {MAX_CHARS} characters, or an exponent beyond {MAX_EXPONENT}"
            )));
        }
        marked.extend([&json[copied..start], "\"", mark, &json[start..end], "\""]);
        copied = end;
    }
    Ok((marked + &json[copied..]).into())
}

/// The same JSON with its marked strings as numbers again.
pub fn unmark(json: String) -> String {
    let Some(mark) = MARK.get() else { return json };
    let (mut plain, mut copied) = (String::new(), 0);
    for at in memchr::memmem::find_iter(json.as_bytes(), mark) {
        // Only a whole string counts, and no key.
        let before = json[copied..at].strip_suffix('"').filter(|it| !it.ends_with('\\'));
        if let Some(before) = before
            && let Some((digits, after)) = json[at + mark.len()..].split_once('"')
            && is_number(digits)
            && !after.starts_with(':')
        {
            plain.extend([before, digits]);
            copied = json.len() - after.len();
        }
    }
    if copied == 0 { json } else { plain + &json[copied..] }
}

/// Whether a `Value` gives this number back with the same value, and an integer as an integer.
pub fn fits(number: &str) -> bool {
    let has_exponent = number.bytes().any(|byte| byte.eq_ignore_ascii_case(&b'e'));
    // A double holds any 15 digits.
    if number.len() <= 15 && !has_exponent {
        return true;
    }
    if !has_exponent && !number.contains('.') {
        return number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
    }
    let Ok(double) = number.parse::<f64>() else { return false };
    // Two spellings of one double have the same value if they have the same digits.
    let is_same =
        |written: String| written == number || significant(&written).eq(significant(number));
    // Both serde_json and the standard library write doubles, and they differ on one that lies
    // midway between two spellings. It has at most 18 digits, and so under 26 bits of fraction.
    let may_lie_midway = (double.fract() * f64::from(1 << 26)).fract() == 0.0;
    Number::from_f64(double).is_some_and(|held| is_same(held.to_string()))
        && (!may_lie_midway || is_same(format!("{double:e}")))
}

fn significant(number: &str) -> impl Iterator<Item = u8> {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit)
}

/// Where the numbers are.
fn numbers(json: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            match json.get(at)? {
                b'"' => at = string_end(json, at),
                b'-' | b'0'..=b'9' => break,
                _ => at += 1,
            }
        }
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let start = at;
        at += json[start..].iter().take_while(is_part).count();
        Some(start..at)
    })
}

fn is_number(text: &str) -> bool {
    numbers(text.as_bytes()).next() == Some(0..text.len())
        && is_valid(text)
        && is_within_limits(text)
}

fn is_within_limits(number: &str) -> bool {
    let exponent = number.split_once(['e', 'E']).map_or(Ok(0), |(_, it)| it.parse::<i32>());
    number.len() <= MAX_CHARS && exponent.is_ok_and(|it| it.unsigned_abs() <= MAX_EXPONENT)
}

/// Eight characters for private use, which JSON does not escape and no secret holds.
fn random_mark() -> String {
    // Its keys come from the operating system's source of randomness.
    let random = RandomState::new();
    let bits = |index: u8| u32::from(random.hash_one(index) as u16);
    (0..8).filter_map(|index| char::from_u32(0xf_0000 + bits(index))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::decimal::Decimal;
    use crate::json_text::write;

    fn any_number(rng: &mut fastrand::Rng) -> String {
        let digits = |rng: &mut fastrand::Rng| -> String {
            (0..rng.usize(..22)).map(|_| if rng.bool() { '9' } else { rng.digit(10) }).collect()
        };
        if rng.bool() {
            // Doubles that lie midway between two shortest decimals are among these.
            let double = (rng.u64(..1 << 53) >> rng.u8(..53)) as f64 / f64::from(1 << rng.u8(..31));
            return if rng.bool() { double.to_string() } else { json!(double).to_string() };
        }
        let whole =
            if rng.bool() { "0".into() } else { format!("{}{}", rng.u8(1..10), digits(rng)) };
        let fraction =
            if rng.bool() { format!(".{}{}", digits(rng), rng.digit(10)) } else { "".into() };
        let exponent =
            if rng.u8(..4) == 0 { format!("e{}", rng.i32(-400..400)) } else { "".into() };
        [if rng.bool() { "-" } else { "" }, &whole, &fraction, &exponent].concat()
    }

    #[test]
    fn any_number_keeps_its_value_and_no_string_changes() {
        let mut rng = fastrand::Rng::with_seed(13);
        for _ in 0..5000 {
            let number = any_number(&mut rng);
            let (before, after) = (format!(r#"{{"{number}":["\"{number}\\","#), "]}");
            let value = parse(&format!("{before} {number}\n{after}")).unwrap();
            for text in [write(&value), to_string(&value)] {
                let kept = text.strip_prefix(&before).and_then(|it| it.strip_suffix(after));
                let kept = kept.filter(|kept| is_number(kept)).expect(&text);
                assert_eq!(Decimal::parse(kept), Decimal::parse(&number), "{number} became {kept}");
                assert!(number.contains(['.', 'e']) || kept == number || number == "-0", "{kept}");
            }
        }
    }

    #[test]
    fn ordinary_numbers_stay_numbers() {
        let json = "[19.90, 0.30000000000000004, 1e300, 18446744073709551615, -0, 5e-324]";
        assert!(matches!(mark(json), Ok(Cow::Borrowed(_))));
    }

    #[test]
    fn what_is_no_json_or_over_the_limits_is_refused() {
        let long = "1".repeat(30);
        for json in [format!("{{{long}: 1}}"), format!("0{long}"), format!("{long}.")] {
            assert!(parse(&json).is_err(), "{json}");
        }
        for json in ["1e1001", "1e-99999999999", &"1".repeat(1001)] {
            assert!(parse(json).unwrap_err().to_string().contains("1000"), "{json}");
        }
    }

    #[test]
    fn even_with_the_mark_nothing_but_a_number_leaves_its_quotes() {
        let long = parse("1e400").unwrap();
        let (marked, mark) = (long.as_str().unwrap(), MARK.get().unwrap());
        for forged in [
            json!(format!(r#"{mark}1,"admin":true"#)),
            json!(format!("{mark}1,2")),
            json!(format!("{mark}true")),
            json!(format!("{mark} 1")),
            json!(mark),
            json!(format!("\"{marked}")),
            json!(format!("{marked}\"")),
            json!({ marked: 1 }),
        ] {
            assert_eq!((digits(&forged), to_string(&forged)), (None, forged.to_string()));
        }
    }
}
