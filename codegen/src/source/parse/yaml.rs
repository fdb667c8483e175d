//! YAML 1.2 with merge keys, built from parser events so that nesting takes no stack and an alias
//! is charged to the budget before it is copied.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError};
use serde_json::{Number, Value};

use super::{Parsed, object};
use crate::source::error::Problem;
use crate::source::limits::{Budget, Limit, MAX_DEPTH, MAX_MEMBERS, VALUE_BYTES};

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Parsed, Problem> {
    // YAML forbids these, but prose pasted from elsewhere has them.
    let is_stray = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    let cleaned = text.contains(is_stray).then(|| text.replace(is_stray, " "));
    let mut builder = Builder {
        budget,
        open: Vec::new(),
        anchors: HashMap::new(),
        root: Value::Null,
        repeated_keys: Vec::new(),
    };
    for event in Parser::new_from_str(cleaned.as_deref().unwrap_or(text)) {
        let (event, span) = event.map_err(|error| scan_problem(&error))?;
        builder.take(event, span.start)?;
    }
    Ok(Parsed { value: builder.root, repeated_keys: builder.repeated_keys })
}

fn scan_problem(error: &ScanError) -> Problem {
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => Limit::Depth.into(),
        _ => syntax(*error.marker(), &error.info()),
    }
}

fn syntax(at: Marker, cause: &str) -> Problem {
    Problem::Syntax { format: "YAML", line: at.line(), column: at.col() + 1, cause: cause.into() }
}

#[derive(Clone)]
struct Node {
    value: Value,
    /// The same with plain scalars as text, where a number such as `1.10` would lose its spelling.
    as_written: Option<Box<Value>>,
}

impl Node {
    fn into_written(self) -> Value {
        self.as_written.map_or(self.value, |written| *written)
    }
}

/// A sequence or mapping that has not ended. A mapping's keys and values alternate.
struct Open {
    anchor: usize,
    is_mapping: bool,
    /// The members so far of all that is around it.
    outer: usize,
    nodes: Vec<Node>,
}

impl Open {
    fn members(&self) -> usize {
        self.outer + self.nodes.len() / if self.is_mapping { 2 } else { 1 }
    }

    fn push(&mut self, node: Node, budget: &Budget) -> Result<(), Limit> {
        let is_key = self.is_mapping && self.nodes.len().is_multiple_of(2);
        self.nodes.push(node);
        if self.members() > MAX_MEMBERS {
            return Err(Limit::Members);
        }
        budget.parsed.spend(if is_key { 0 } else { VALUE_BYTES })
    }
}

struct Builder<'a> {
    budget: &'a Budget,
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
    root: Value,
    repeated_keys: Vec<String>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>, at: Marker) -> Result<(), Problem> {
        let (node, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.budget.parsed.spend(value.len())?;
                let is_text = !matches!(style, ScalarStyle::Plain { .. })
                    || tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                (scalar(value.into_owned(), is_text), anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(&anchor_id);
                let cause = "an alias stands inside its own anchor, where only `$ref` can recur";
                (self.copy(node.ok_or_else(|| syntax(at, cause))?)?, 0)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                let is_mapping = matches!(event, Event::MappingStart { .. });
                let outer = self.open.last().map_or(0, Open::members);
                self.open.push(Open { anchor: anchor_id, is_mapping, outer, nodes: Vec::new() });
                return if self.open.len() > MAX_DEPTH { Err(Limit::Depth.into()) } else { Ok(()) };
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(Open { anchor, is_mapping, nodes, .. }) = self.open.pop() else {
                    return Ok(());
                };

                (if is_mapping { self.mapping(nodes) } else { sequence(nodes) }, anchor)
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, self.copy(&node)?);
        }
        match self.open.last_mut() {
            Some(parent) => parent.push(node, self.budget)?,
            None if self.root.is_null() => self.root = node.value,
            None if node.value.is_null() => {}
            None => return Err(syntax(at, "a second document ends here, and a file may hold one")),
        }
        Ok(())
    }

    fn copy(&self, node: &Node) -> Result<Node, Limit> {
        let bytes = weigh(&node.value, self.open.len())?;
        self.budget.aliased.spend(bytes)?;
        self.budget.parsed.spend(bytes)?;
        Ok(node.clone())
    }

    fn mapping(&mut self, nodes: Vec<Node>) -> Node {
        let stated_type = nodes.chunks_exact(2).find(|pair| pair[0].value == "type");
        let is_string = stated_type.map(|pair| pair[1].value == "string");
        let mut members = Vec::with_capacity(nodes.len() / 2);
        let mut merged = Vec::new();
        let mut nodes = nodes.into_iter();
        while let (Some(key), Some(node)) = (nodes.next(), nodes.next()) {
            let key = match key.into_written() {
                Value::String(key) => key,
                other => other.to_string(),
            };
            match (key.as_str(), is_string) {
                ("<<", _) => match node.value {
                    Value::Array(maps) => merged.extend(maps),
                    map => merged.push(map),
                },
                ("enum" | "const" | "default" | "example", Some(true)) | ("default", None) => {
                    members.push((key, node.into_written()));
                }
                _ => members.push((key, node.value)),
            }
        }
        let mut map = object(members.into_iter(), &mut self.repeated_keys);
        for other in merged {
            let Value::Object(other) = other else { continue };
            for (key, value) in other {
                map.entry(key).or_insert(value);
            }
        }
        Node { value: Value::Object(map), as_written: None }
    }
}

fn sequence(nodes: Vec<Node>) -> Node {
    let is_flat = nodes.iter().all(|node| !node.value.is_array() && !node.value.is_object());
    let is_respelled = is_flat && nodes.iter().any(|node| node.as_written.is_some());
    let as_written =
        is_respelled.then(|| Box::new(nodes.iter().cloned().map(Node::into_written).collect()));
    let mut items: Vec<Value> = nodes.into_iter().map(|node| node.value).collect();
    items.shrink_to_fit();
    Node { value: Value::Array(items), as_written }
}

/// Resolves a scalar by YAML 1.2's core schema, in which `no`, `on` and dates are text.
fn scalar(mut text: String, is_text: bool) -> Node {
    let value = match text.as_str() {
        _ if is_text => None,
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => number(&text).map(Value::Number),
    };
    let Some(value) = value else {
        text.shrink_to_fit();
        return Node { value: text.into(), as_written: None };
    };
    let spelling = value.to_string();
    let as_written = (!value.is_null() && spelling != text).then(|| Box::new(text.into()));
    Node { value, as_written }
}

fn number(text: &str) -> Option<Number> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.')) {
        return None;
    }
    let in_radix = |prefix, radix| u64::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let unsigned = in_radix("0x", 16).or_else(|| in_radix("0o", 8)).or_else(|| text.parse().ok());
    unsigned
        .map(Number::from)
        .or_else(|| text.parse::<i64>().ok().map(Number::from))
        .or_else(|| Number::from_f64(text.parse().ok()?))
}

/// The memory that a copy takes, placed at this depth.
fn weigh(value: &Value, depth: usize) -> Result<usize, Limit> {
    let inner: Result<usize, Limit> = match value {
        _ if depth > MAX_DEPTH => Err(Limit::Depth),
        Value::String(text) => Ok(text.len()),
        Value::Array(items) => items.iter().map(|item| weigh(item, depth + 1)).sum(),
        Value::Object(map) => map.iter().map(|(k, v)| Ok(k.len() + weigh(v, depth + 1)?)).sum(),
        _ => Ok(0),
    };
    Ok(VALUE_BYTES + inner?)
}
