//! What can be said about one tool.

use std::collections::BTreeMap;

use mcpgen_catalog::Effect;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::quantity::Seconds;

/// The path to an argument, and the value that it always has.
pub type Pin = (Vec<String>, Value);

/// Settings for the tools that one selector picks.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ToolRule {
    /// The name to serve it under.
    pub name: Option<String>,
    /// What the model is told about it, in place of its own description.
    pub description: Option<String>,
    /// What it does to data, where its description is wrong about that.
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<String>", extend("enum" = ["read", "write", "destructive"])))]
    pub effect: Option<Effect>,
    /// Whether only hand-written tools may call it, and no client may see it.
    pub hidden: Option<bool>,
    /// How long a call may take, in place of the backend's `timeout`.
    pub timeout: Option<Seconds>,
    /// Arguments that always have this value.
    #[cfg_attr(feature = "json-schema", schemars(with = "Option<BTreeMap<String, Value>>"))]
    #[serde(rename = "pin", deserialize_with = "filled_in_later")]
    pub pins: Vec<Pin>,
    /// Whether to send an undeclared key that looks like a slip for a declared one.
    pub allow_near_misses: Option<bool>,
    /// The fields of a result, where the caller selects none.
    pub fields: Option<Vec<String>>,
    /// Whether a caller may choose the fields of a GraphQL result, with `_select`.
    pub select: Option<bool>,
    /// Fields that are never shown.
    pub mask: Vec<String>,
    /// The size past which a result is cut, in place of the server's limit.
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
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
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
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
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

/// The tool that tells a job's state.
#[derive(Debug, Clone, Copy)]
pub struct StatusTool<'a> {
    /// Its name.
    pub tool: &'a str,
    /// The dotted path of the job's id in the first reply.
    pub id: &'a str,
    /// Its argument that takes the id.
    pub argument: &'a str,
}

/// A pin may hold variables, which mcpgen-config reads only when a server starts.
fn filled_in_later<'de, D: Deserializer<'de>>(table: D) -> Result<Vec<Pin>, D::Error> {
    BTreeMap::<String, IgnoredAny>::deserialize(table).map(|_| Vec::new())
}

impl ToolRule {
    pub(crate) fn overridden_by(mut self, later: Self) -> Self {
        self.pins.retain(|(path, _)| {
            later.pins.iter().all(|(other, _)| other.join(".") != path.join("."))
        });
        Self {
            name: later.name.or(self.name),
            description: later.description.or(self.description),
            effect: later.effect.or(self.effect),
            hidden: later.hidden.or(self.hidden),
            timeout: later.timeout.or(self.timeout),
            pins: [self.pins, later.pins].concat(),
            allow_near_misses: later.allow_near_misses.or(self.allow_near_misses),
            fields: later.fields.or(self.fields),
            select: later.select.or(self.select),
            mask: [self.mask, later.mask].concat(),
            max_result_chars: later.max_result_chars.or(self.max_result_chars),
            paging: later.paging.or(self.paging),
            wait: later.wait.or(self.wait),
            price: later.price.or(self.price),
        }
    }
}

impl Wait {
    /// Whether the job is awaited, and its first reply not relayed at once.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }

    /// Present for a job that is not announced by 202 and `Location`.
    pub fn status_tool(&self) -> Option<StatusTool<'_>> {
        let id = self.id.as_deref().unwrap_or("id");
        let argument = self.argument.as_deref().or(id.rsplit('.').next())?;
        Some(StatusTool { tool: self.tool.as_deref()?, id, argument })
    }

    /// Refuses settings that cannot work together.
    pub fn check(&self) -> Result<(), &'static str> {
        match self.tool {
            Some(_) if self.done.is_empty() => Err("`wait` needs the states that are `done`"),
            None if self.id.is_some() || self.argument.is_some() => {
                Err("`wait` has an id and no `tool` to give it to")
            }
            _ => Ok(()),
        }
    }
}
