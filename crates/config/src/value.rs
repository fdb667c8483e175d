//! The kinds of value that keys take.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer};
use toml::Spanned;

/// A string in which `${NAME}` and `${NAME:-default}` read the environment, and `$${` is `${`.
#[derive(Clone)]
pub struct Text(Spanned<String>);

/// A [`Text`] with its variables filled in.
pub struct Resolved {
    /// The whole value.
    pub text: String,
    /// The name and the value of each variable that went into it.
    pub from_variables: Vec<(String, String)>,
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

    /// The value, with what `variable` gives for each name. The error says what is wrong with it.
    pub fn resolve(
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
                    resolved.from_variables.push((name.to_owned(), value));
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

/// A variable of this process. The client of a bundle may pass on the placeholder of a setting that
/// its user left out, which must not be taken for a credential.
pub fn environment_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| *value != format!("${{user_config.{name}}}"))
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
}
