use std::collections::BTreeMap;

use mcpgen_catalog::{Effect, Selector};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use toml::Spanned;

use crate::{Config, ConfigError, Seconds, Text};

/// The `[tools.SELECTOR]` tables, in the file's order.
#[derive(Debug, Clone, Default)]
pub struct Tools(pub Vec<(Selector, Tool)>);

/// Settings for the tools that one selector picks.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    /// In place of its own.
    pub name: Option<String>,
    /// In place of its own.
    pub description: Option<String>,
    /// In place of its own.
    #[cfg_attr(test, schemars(with = "Option<crate::schema::Effect>"))]
    pub effect: Option<Effect>,
    /// In place of the backend's.
    pub timeout: Option<Seconds>,
    /// Arguments that always have this value.
    #[cfg_attr(test, schemars(with = "Option<BTreeMap<String, Value>>"))]
    pin: Option<Spanned<toml::Table>>,
    /// The fields of a result, where the caller selects none.
    pub fields: Option<Vec<String>>,
    /// Fields that are never shown.
    pub mask: Vec<String>,
    /// In place of the server's.
    pub max_result_chars: Option<usize>,
    /// How it pages, where that cannot be recognised.
    pub paging: Option<Paging>,
    /// How to wait for the job that it starts.
    pub wait: Option<Wait>,
    /// What a call costs: a decimal number in a string, so that it is exact.
    pub price: Option<String>,
}

/// How a tool pages. Each value is a dotted path.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Paging {
    /// The argument that takes a cursor.
    pub cursor: Option<String>,
    /// The argument that takes the number of a page.
    pub page: Option<String>,
    /// The argument that takes the number of items to skip.
    pub offset: Option<String>,
    /// The argument that takes the number of items in a page.
    pub size: Option<String>,
    /// The field of the reply that holds the next cursor.
    pub next_cursor: Option<String>,
    /// The field of the reply that holds the items.
    pub items: Option<String>,
}

/// How to wait for a job. Without `tool`, it only tunes the wait for a 202 with a `Location`.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Wait {
    /// The tool that tells a job's state.
    pub tool: Option<String>,
    /// The field of the first reply that holds the job's id.
    pub id: Option<String>,
    /// The argument of `tool` that takes the id.
    pub argument: Option<String>,
    /// The field of a status reply that holds the state.
    pub state: Option<String>,
    /// The states in which a job has ended.
    pub done: Vec<String>,
    /// How long one call waits.
    pub budget: Option<Seconds>,
    /// The pause between two looks.
    pub interval: Option<Seconds>,
    /// Whether to wait at all.
    pub enabled: Option<bool>,
}

impl<'de> Deserialize<'de> for Tools {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tables = BTreeMap::<Spanned<Selector>, Tool>::deserialize(deserializer)?;
        let mut tables: Vec<_> = tables.into_iter().collect();
        tables.sort_by_key(|(selector, _)| selector.span().start);
        Ok(Self(tables.into_iter().map(|(selector, tool)| (selector.into_inner(), tool)).collect()))
    }
}

impl Tool {
    /// Each pinned argument by its path, with variables filled in. A table is a way in, not a value.
    pub fn pins(&self, config: &Config) -> Result<Vec<(Vec<String>, Value)>, ConfigError> {
        let Some(pin) = &self.pin else { return Ok(Vec::new()) };
        let fill = |text: &str| config.text(&Text::at(pin.span(), text));
        let mut open = vec![(Vec::new(), pin.get_ref())];
        let mut pins = Vec::new();
        while let Some((parents, table)) = open.pop() {
            for (key, value) in table {
                let path = [parents.as_slice(), std::slice::from_ref(key)].concat();
                match value {
                    toml::Value::Table(inner) if !inner.is_empty() => open.push((path, inner)),
                    value => pins.push((path, to_json(value, &fill)?)),
                }
            }
        }
        Ok(pins)
    }
}

fn to_json(
    value: &toml::Value,
    fill: &dyn Fn(&str) -> Result<String, ConfigError>,
) -> Result<Value, ConfigError> {
    Ok(match value {
        toml::Value::String(text) => fill(text)?.into(),
        toml::Value::Integer(number) => (*number).into(),
        toml::Value::Float(number) => (*number).into(),
        toml::Value::Boolean(truth) => (*truth).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => {
            items.iter().map(|item| to_json(item, fill)).collect::<Result<_, _>>()?
        }
        toml::Value::Table(table) => {
            let members = table.iter().map(|(key, value)| Ok((key, to_json(value, fill)?)));
            members.collect::<Result<_, ConfigError>>()?
        }
    })
}
