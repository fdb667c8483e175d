//! YAML 1.2 with merge keys, built from parser events so that nesting takes no stack and an alias
//! is charged to the budget before it is copied.

use std::collections::HashMap;

use granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError};
use serde_json::{Number, Value};

use super::object;
use crate::source::error::Problem;
use crate::source::limits::{Budget, Limit, MAX_DEPTH, MAX_MEMBERS, VALUE_BYTES, measure};
use crate::source::node::Document;

pub(super) fn parse(text: &str, budget: &Budget) -> Result<Document, Problem> {
    // YAML forbids control characters, but prose pasted from elsewhere has them.
    let is_stray = |c: char| c.is_control() && !matches!(c, '\t' | '\n' | '\r');
    let cleaned = text.contains(is_stray).then(|| text.replace(is_stray, " "));
    let mut builder = Builder {
        budget,
        open: Vec::new(),
        anchors: HashMap::new(),
        document: Document::default(),
    };
    for event in Parser::new_from_str(cleaned.as_deref().unwrap_or(text)) {
        let (event, span) = event.map_err(|error| scan_problem(&error))?;
        builder.take(event, span.start)?;
    }
    Ok(builder.document)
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
struct YamlValue {
    value: Value,
    /// The value with its scalars as text, kept only where parsing loses a spelling such as `1.10`.
    as_written: Option<Box<Value>>,
}

impl YamlValue {
    fn into_written(self) -> Value {
        self.as_written.map_or(self.value, |written| *written)
    }
}

/// A sequence or mapping that has not ended. A mapping's keys and values alternate.
struct OpenCollection {
    anchor: usize,
    is_mapping: bool,
    /// How many members the enclosing collections have so far.
    outer: usize,
    nodes: Vec<YamlValue>,
}

impl OpenCollection {
    fn members(&self) -> usize {
        self.outer + self.nodes.len() / if self.is_mapping { 2 } else { 1 }
    }

    fn push(&mut self, node: YamlValue, budget: &Budget) -> Result<(), Limit> {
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
    open: Vec<OpenCollection>,
    anchors: HashMap<usize, YamlValue>,
    document: Document,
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
                let outer = self.open.last().map_or(0, OpenCollection::members);
                let open = OpenCollection { anchor: anchor_id, is_mapping, outer, nodes: vec![] };
                self.open.push(open);
                return if self.open.len() > MAX_DEPTH { Err(Limit::Depth.into()) } else { Ok(()) };
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let nodes = open.nodes;
                (if open.is_mapping { self.mapping(nodes) } else { sequence(nodes) }, open.anchor)
            }
            _ => return Ok(()),
        };
        if anchor != 0 {
            self.anchors.insert(anchor, self.copy(&node)?);
        }
        match self.open.last_mut() {
            Some(parent) => parent.push(node, self.budget)?,
            None if self.document.value.is_null() => self.document.value = node.value,
            None if node.value.is_null() => {}
            None => return Err(syntax(at, "a second document ends here, and a file may hold one")),
        }
        Ok(())
    }

    fn copy(&self, node: &YamlValue) -> Result<YamlValue, Limit> {
        let (bytes, depth) = measure(&node.value);
        if self.open.len() + depth > MAX_DEPTH {
            return Err(Limit::Depth);
        }
        self.budget.aliased.spend(bytes)?;
        self.budget.parsed.spend(bytes)?;
        Ok(node.clone())
    }

    fn mapping(&mut self, nodes: Vec<YamlValue>) -> YamlValue {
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
        let mut map = object(members.into_iter(), &mut self.document.remarks);
        for other in merged {
            let Value::Object(other) = other else { continue };
            for (key, value) in other {
                map.entry(key).or_insert(value);
            }
        }
        YamlValue { value: Value::Object(map), as_written: None }
    }
}

fn sequence(nodes: Vec<YamlValue>) -> YamlValue {
    let is_flat = nodes.iter().all(|node| !node.value.is_array() && !node.value.is_object());
    let is_respelled = is_flat && nodes.iter().any(|node| node.as_written.is_some());
    let as_written = is_respelled
        .then(|| Box::new(nodes.iter().cloned().map(YamlValue::into_written).collect()));
    let mut items: Vec<Value> = nodes.into_iter().map(|node| node.value).collect();
    items.shrink_to_fit();
    YamlValue { value: Value::Array(items), as_written }
}

/// Resolves a scalar by YAML 1.2's core schema, in which `no`, `on` and dates are text.
fn scalar(mut text: String, is_text: bool) -> YamlValue {
    let value = match text.as_str() {
        _ if is_text => None,
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(true.into()),
        "false" | "False" | "FALSE" => Some(false.into()),
        _ => number(&text).map(Value::Number),
    };
    let Some(value) = value else {
        text.shrink_to_fit();
        return YamlValue { value: text.into(), as_written: None };
    };
    let spelling = value.to_string();
    let as_written = (!value.is_null() && spelling != text).then(|| Box::new(text.into()));
    YamlValue { value, as_written }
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
