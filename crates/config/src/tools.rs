use std::collections::BTreeMap;

use mcpgen_catalog::Selector;
use mcpgen_rules::{Pin, ToolRule, Wait};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toml::Spanned;

use crate::{Config, ConfigError, Text};

/// The `[tools.SELECTOR]` tables, in the file's order. [`Config::tool_rules`] adds their pins.
#[derive(Debug, Clone, Default)]
pub struct Tools<T = ToolRule>(pub Vec<(Selector, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Tools<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tables = BTreeMap::<Key, T>::deserialize(deserializer)?;
        Ok(Self(tables.into_iter().map(|(key, table)| (key.selector, table)).collect()))
    }
}

/// Sorts by its place in the file, which also keeps `x` and `name:x` apart.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "Spanned<Selector>")]
struct Key {
    offset: usize,
    selector: Selector,
}

impl From<Spanned<Selector>> for Key {
    fn from(selector: Spanned<Selector>) -> Self {
        Self { offset: selector.span().start, selector: selector.into_inner() }
    }
}

/// The file, read once more for its pins and their places.
#[derive(Default, Deserialize)]
#[serde(default)]
struct PinsOfFile {
    tools: Tools<PinsOfTool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PinsOfTool {
    pin: Option<Spanned<toml::Table>>,
}

impl Config {
    /// The `[tools]` tables, with the variables in their pins filled in.
    pub fn tool_rules(&self) -> Result<Vec<(Selector, ToolRule)>, ConfigError> {
        let written: PinsOfFile = self.read_as()?;
        let mut rules = self.tools.0.clone();
        for ((_, rule), (_, PinsOfTool { pin })) in rules.iter_mut().zip(written.tools.0) {
            rule.pins = pin.map_or(Ok(Vec::new()), |table| self.pins(&table))?;
            rule.wait.iter().try_for_each(Wait::check).map_err(|reason| self.error(reason))?;
        }
        Ok(rules)
    }

    /// The names of the variables that pins read.
    pub fn pinned_variables(&self) -> Result<Vec<String>, ConfigError> {
        let written: PinsOfFile = self.read_as()?;
        let tables = written.tools.0.into_iter().filter_map(|(_, tool)| tool.pin);
        let names = |table: Spanned<toml::Table>| {
            Text::template(&serde_json::json!(table.get_ref()).to_string()).variables()
        };
        Ok(tables.flat_map(names).collect())
    }

    /// A table inside `pin` leads to the fields of an argument, and is not a value itself.
    fn pins(&self, pin: &Spanned<toml::Table>) -> Result<Vec<Pin>, ConfigError> {
        let mut open = vec![(Vec::new(), pin.get_ref())];
        let mut pins = Vec::new();
        while let Some((parents, table)) = open.pop() {
            for (key, value) in table {
                let path = [parents.as_slice(), std::slice::from_ref(key)].concat();
                match value {
                    toml::Value::Table(inner) if !inner.is_empty() => open.push((path, inner)),
                    value => pins.push((path, self.pin_value(value, pin)?)),
                }
            }
        }
        Ok(pins)
    }

    fn pin_value(
        &self,
        value: &toml::Value,
        pin: &Spanned<toml::Table>,
    ) -> Result<Value, ConfigError> {
        let located = |text: &str| Text::at(pin.span(), text);
        Ok(match value {
            toml::Value::String(text) => self.text(&located(text))?.into(),
            toml::Value::Integer(number) => (*number).into(),
            toml::Value::Float(number) if was_rounded(*number, &self.text) => {
                let message = "a pinned number has more digits than TOML keeps; put it in quotes";
                return Err(self.error_at(&located(""), message));
            }
            toml::Value::Float(number) if number.is_finite() => (*number).into(),
            // As JSON it would be null, which pins nothing.
            toml::Value::Float(_) => {
                return Err(self.error_at(&located(""), "a pin cannot be `nan` or `inf`"));
            }
            toml::Value::Boolean(truth) => (*truth).into(),
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(items) => {
                items.iter().map(|item| self.pin_value(item, pin)).collect::<Result<_, _>>()?
            }
            toml::Value::Table(table) => {
                let members = table.iter().map(|(key, it)| Ok((key, self.pin_value(it, pin)?)));
                members.collect::<Result<_, ConfigError>>()?
            }
        })
    }
}

/// Whether the file has this number with other digits than a double gives back.
fn was_rounded(number: f64, file: &str) -> bool {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned()
    };
    let words = file.split(|c: char| c.is_whitespace() || "=,[]{}".contains(c));
    let mut spellings = words.filter(|word| word.replace('_', "").parse() == Ok(number));
    spellings.any(|word| digits(word) != digits(&format!("{number:e}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rules(text: &str) -> Result<Vec<(Selector, ToolRule)>, ConfigError> {
        Config::parse(text.to_owned(), "mcpgen.toml".as_ref())?.tool_rules()
    }

    #[test]
    fn two_spellings_of_one_selector_both_hold_in_the_files_order() {
        let rules =
            rules("[tools.'name:x']\npin.a.b = 1979-05-27\n[tools.x]\nmask = ['c']").unwrap();
        assert_eq!(rules[0].1.pins, [(vec!["a".into(), "b".into()], json!("1979-05-27"))]);
        assert_eq!(rules[1].1.mask, ["c"]);
    }

    #[test]
    fn a_pin_that_json_cannot_hold_is_refused() {
        let error = rules("[tools.x]\npin = { n = [inf] }").unwrap_err().to_string();
        assert_eq!(error, "mcpgen.toml:2:7: a pin cannot be `nan` or `inf`");
    }
}
