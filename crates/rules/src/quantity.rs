//! Times and sizes as people write them.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

/// A length of time: `"1m 30s"`, or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "json-schema", schemars(inline, with = "String", extend("type" = ["string", "number"], "examples" = ["30s"])))]
pub struct Seconds(pub Duration);

/// Reads `500ms`, `30s`, `2m` or a number of seconds, above zero and up to ten years.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    duration
        .filter(is_usable)
        .ok_or_else(|| "expected a time above zero, such as 500ms, 30s or 2m".to_owned())
}

pub(crate) fn is_usable(duration: &Duration) -> bool {
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
    !duration.is_zero() && *duration <= TEN_YEARS
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = deserializer.deserialize_any(Quantity("a time such as \"30s\""))?;
        parse_duration(&text).map(Self).map_err(de::Error::custom)
    }
}

/// A number of bytes: `"16 MiB"`, `"500kB"` or a plain number.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "json-schema", schemars(inline, with = "String", extend("type" = ["string", "integer"], "examples" = ["16 MiB"])))]
pub struct Size(pub usize);

fn parse_size(text: &str) -> Option<usize> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit: usize = match text[number.len()..].to_lowercase().as_str() {
        "" | "b" => 1,
        "kb" => 1_000,
        "mb" => 1_000_000,
        "gb" => 1_000_000_000,
        "kib" => 1 << 10,
        "mib" => 1 << 20,
        "gib" => 1 << 30,
        _ => return None,
    };
    number.trim().parse::<usize>().ok()?.checked_mul(unit).filter(|&bytes| bytes > 0)
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const EXPECTED: &str = "a size such as \"16 MiB\"";
        let text = deserializer.deserialize_any(Quantity(EXPECTED))?;
        (parse_size(text.trim()).map(Self))
            .ok_or_else(|| de::Error::custom(format!("expected {EXPECTED}")))
    }
}

/// Takes a number or a string, as text.
struct Quantity(&'static str);

impl Visitor<'_> for Quantity {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_take_units() {
        assert_eq!(parse_duration("1m 30s"), Ok(Duration::from_secs(90)));
        assert_eq!(parse_duration("0.5"), Ok(Duration::from_millis(500)));
        for refused in ["0", "-1", "NaN", "inf", "1e30", "soon", ""] {
            assert!(parse_duration(refused).is_err(), "{refused}");
        }
        assert_eq!(parse_size("16 MiB"), Some(16 << 20));
        assert_eq!(parse_size("5kB"), Some(5000));
        assert_eq!(parse_size("5 parsecs").or(parse_size("99999999999999999GiB")), None);
    }
}
