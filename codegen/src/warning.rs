//! What mcpgen repaired or left out, and where.

use std::fmt::{self, Write};

pub(crate) const NO_SERVER: &str =
    "no server here has a complete address; give one with --base-url";
pub(crate) const SHORTENED: &str = "is too long for a tool's name, and is shortened";

/// A flaw in a description that did not stop the pull.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Warning {
    /// The operation that is affected, if it is one in particular.
    pub operation: Option<String>,
    /// A JSON pointer such as `#/paths/~1pets/get`, after a file name if there are several files.
    pub location: String,
    /// What is wrong, and what was done about it.
    pub message: String,
}

impl Warning {
    /// A warning about no operation or place in particular.
    pub(crate) fn general(message: String) -> Self {
        Self { operation: None, location: String::new(), message }
    }

    /// Whether it is settled by giving a base URL.
    pub fn asks_for_base_url(&self) -> bool {
        self.message == NO_SERVER
    }

    /// The warnings with one line for all shortened names, of which an API may have thousands.
    pub fn folded(warnings: &[Self]) -> Vec<Self> {
        let (shortened, mut others): (Vec<_>, Vec<_>) =
            warnings.iter().cloned().partition(|warning| warning.message.ends_with(SHORTENED));
        let [Self { operation: Some(example), .. }, _, ..] = &shortened[..] else {
            return warnings.to_vec();
        };
        others.push(Self::general(format!(
            "{} names are too long for a tool, and are shortened like `{example}`; \
             `mcpgen pull --verbose` lists them",
            shortened.len()
        )));
        others.rotate_right(1);
        others
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operation) = &self.operation {
            write!(f, "{}: ", Printable(operation))?;
        }
        write!(f, "{}", Printable(&self.message))?;
        if !self.location.is_empty() {
            write!(f, " (at {})", Printable(&self.location))?;
        }
        Ok(())
    }
}

/// Foreign text on one line, unable to steer a terminal or to pass for a Cargo directive.
pub(crate) struct Printable<'a>(pub(crate) &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            let moves_text = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || moves_text {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}
