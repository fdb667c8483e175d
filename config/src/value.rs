//! The kinds of value that keys take.

use std::fmt;
use std::time::Duration;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use toml::Spanned;

/// A string in which `${NAME}` and `${NAME:-default}` read the environment, and `$${` is `${`.
#[derive(Clone)]
pub struct Text(Spanned<String>);

/// A [`Text`] with its variables filled in.
pub struct Resolved {
    /// The whole value.
    pub text: String,
    /// What came from the environment, and so may be secret.
    pub from_variables: Vec<String>,
}

impl Text {
    /// A value from outside the file, which reads variables like any other.
    pub fn template(text: &str) -> Self {
        Self::at(0..0, text)
    }

    /// A value from outside the file, which means just what it says.
    pub fn literal(text: &str) -> Self {
        Self::template(&text.replace("${", "$${"))
    }

    /// The value as it is written in the file.
    pub fn as_written(&self) -> &str {
        self.0.get_ref()
    }

    /// The variables that it reads.
    pub fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        let _ = self.resolve(|name| {
            names.push(name.to_owned());
            Some("-".to_owned())
        });
        names
    }

    pub(crate) fn at(span: std::ops::Range<usize>, text: &str) -> Self {
        Self(Spanned::new(span, text.to_owned()))
    }

    pub(crate) fn offset(&self) -> usize {
        self.0.span().start
    }

    pub(crate) fn resolve(
        &self,
        mut variable: impl FnMut(&str) -> Option<String>,
    ) -> Result<Resolved, String> {
        let mut resolved = Resolved { text: String::new(), from_variables: Vec::new() };
        let mut rest = self.as_written();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                resolved.text.extend([before, "${"]);
                rest = after;
                continue;
            }
            let (name, default, after) = reference(after).ok_or(
                "`${` must be followed by a variable's name and `}`; write `$${` for the text",
            )?;
            resolved.text += before;
            match (variable(name).filter(|value| !value.is_empty()), default) {
                (Some(value), _) => {
                    resolved.text += &value;
                    resolved.from_variables.push(value);
                }
                (None, Some(default)) => resolved.text += default,
                (None, None) => {
                    return Err(format!(
                        "the variable {name} is not set; set it, or give a default: `${{{name}:-...}}`"
                    ));
                }
            }
            rest = after;
        }
        resolved.text += rest;
        Ok(resolved)
    }
}

/// Splits `NAME:-default} rest`.
fn reference(text: &str) -> Option<(&str, Option<&str>, &str)> {
    let (inside, after) = text.split_once('}')?;
    let (name, default) = inside.split_once(":-").map_or((inside, None), |(n, d)| (n, Some(d)));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, default, after))
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Self(Spanned::deserialize(deserializer)?);
        text.resolve(|_| Some("-".to_owned())).map_err(de::Error::custom)?;
        Ok(text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Text(..)")
    }
}

/// A length of time: `"1m 30s"`, or a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Seconds(pub Duration);

/// Reads `500ms`, `30s`, `2m` or a number of seconds, above zero and up to ten years.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
    let duration = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    duration
        .filter(|duration| !duration.is_zero() && *duration <= TEN_YEARS)
        .ok_or_else(|| "expected a time above zero, such as 500ms, 30s or 2m".to_owned())
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = deserializer.deserialize_any(Quantity("a time such as \"30s\""))?;
        parse_duration(&text).map(Self).map_err(de::Error::custom)
    }
}

/// A number of bytes: `"16 MiB"`, `"500kB"` or a plain number.
#[derive(Debug, Clone, Copy, PartialEq)]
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

    fn resolve(text: &str) -> Result<String, String> {
        let text = Text::at(0..0, text);
        let variable = |name: &str| (name == "KEY").then(|| "k${X}".to_owned());
        text.resolve(variable).map(|resolved| resolved.text)
    }

    #[test]
    fn variables_are_filled_in_once() {
        assert_eq!(resolve("token ${KEY}!").unwrap(), "token k${X}!");
        assert_eq!(resolve("${NONE:-a}${NONE:-}${KEY:-b}").unwrap(), "ak${X}");
        assert_eq!(resolve("$${KEY} $KEY $").unwrap(), "${KEY} $KEY $");
        assert!(resolve("${NONE}").unwrap_err().contains("NONE is not set"));
        assert!(resolve("${}").is_err() && resolve("${KEY").is_err());
    }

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
