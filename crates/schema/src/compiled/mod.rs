//! Schemas compiled into rules, so that a call looks up no keyword.

mod pattern;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::slice;

use mcpgen_catalog::{Scalar, Schema, Types};
use serde_json::{Number, Value, json};

pub(crate) use self::pattern::Pattern;

/// A compiled schema.
#[derive(Debug)]
pub(crate) struct Node {
    pub types: Types,
    pub rules: Vec<Rule>,
    /// What the schema describes, if that is a value that JSON lacks.
    pub scalar: Option<Scalar>,
    pub is_read_only: bool,
    is_marked_open: bool,
}

#[derive(Debug)]
pub(crate) enum Rule {
    Reference(Target),
    Values(Vec<Value>),
    Bound(Bound),
    MultipleOf(Number),
    Pattern(Box<Pattern>),
    Size(Size),
    Items {
        prefix: Vec<Node>,
        rest: Option<Node>,
    },
    Contains {
        wanted: Node,
        min: usize,
        max: usize,
    },
    Unique,
    Fields(Box<Fields>),
    FieldNames(Node),
    /// What holds for an object that has this field.
    Dependent(String, Node),
    AllOf(Vec<Node>),
    AnyOf(Vec<Node>),
    OneOf(Vec<Node>),
    Not(Node),
    /// `if`, `then` and `else`.
    Condition(Box<[Node; 3]>),
    UnevaluatedFields(Node),
    UnevaluatedItems(Node),
}

/// What a reference names, by its index among a tool's own nodes or among the definitions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    Local(usize),
    Definition(usize),
}

#[derive(Debug)]
pub(crate) struct Bound {
    pub limit: Number,
    /// How a valid number compares with the limit.
    pub side: Ordering,
    pub inclusive: bool,
}

/// A bound on the characters, items or fields of a value.
#[derive(Debug)]
pub(crate) struct Size {
    pub of: Types,
    pub limit: usize,
    pub side: Ordering,
}

#[derive(Debug, Default)]
pub(crate) struct Fields {
    pub declared: BTreeMap<String, Node>,
    pub patterned: Vec<(Pattern, Node)>,
    pub others: Option<Node>,
    pub required: Vec<String>,
}

impl Rule {
    /// The subschemas that describe the same value as the rule's own schema.
    pub(crate) fn in_place(&self) -> &[Node] {
        match self {
            Self::AllOf(nodes) | Self::AnyOf(nodes) | Self::OneOf(nodes) => nodes,
            Self::Condition(nodes) => &**nodes,
            Self::Dependent(_, node) => slice::from_ref(node),
            _ => &[],
        }
    }
}

impl Fields {
    /// Whether the schema explicitly allows fields that it does not declare.
    pub(crate) fn allows_others(&self) -> bool {
        !self.patterned.is_empty() || self.others.as_ref().is_some_and(|others| !others.is_never())
    }
}

type Locate<'a> = &'a mut dyn FnMut(&str) -> Option<Target>;

impl Node {
    /// Fails on a reference for which `locate` finds no target. A keyword of the wrong form is
    /// passed over, like an unknown one.
    pub(crate) fn compile(schema: &Value, locate: Locate) -> Result<Self, String> {
        let types = match schema {
            Value::Bool(false) => Types::NONE,
            _ => schema.get("type").map_or(Types::ANY, Types::from_keyword),
        };
        let mut rules = Vec::new();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("dependentRequired" | "dependentSchemas" | "dependencies", Value::Object(all)) => {
                    for (name, needs) in all {
                        let listed = needs.is_array().then(|| json!({ "required": needs }));
                        let needs = Self::compile(listed.as_ref().unwrap_or(needs), locate)?;
                        rules.push(Rule::Dependent(name.clone(), needs));
                    }
                }
                _ => match assertion(keyword, value) {
                    Some(rule) => rules.push(rule),
                    None => rules.extend(applicator(keyword, schema, locate)?),
                },
            }
        }
        rules.extend(fields(schema, locate)?);
        rules.extend(items(schema, locate)?);
        Ok(Self {
            types,
            rules,
            scalar: Scalar::of(schema),
            is_read_only: schema["readOnly"] == true,
            is_marked_open: Schema::OPEN_MARKS.iter().any(|mark| schema[mark] == true),
        })
    }

    /// Whether the schema says that an object may have more keys than it declares.
    pub(crate) fn invites_more(&self) -> bool {
        self.is_marked_open
            || self.rules.iter().any(|rule| match rule {
                Rule::Fields(fields) => fields.allows_others(),
                Rule::UnevaluatedFields(others) => !others.is_never(),
                _ => false,
            })
    }

    /// Whether this is the schema `false`.
    pub(crate) fn is_never(&self) -> bool {
        self.types == Types::NONE
    }

    pub(crate) fn fields(&self) -> Option<&Fields> {
        self.rules.iter().find_map(|rule| match rule {
            Rule::Fields(fields) => Some(&**fields),
            _ => None,
        })
    }
}

fn nodes(schemas: &[Value], locate: Locate) -> Result<Vec<Node>, String> {
    schemas.iter().map(|schema| Node::compile(schema, locate)).collect()
}

/// The rule for a keyword that holds schemas, or refers to one.
fn applicator(keyword: &str, schema: &Value, locate: Locate) -> Result<Option<Rule>, String> {
    let mut node = |keyword: &str| Node::compile(&schema[keyword], locate);
    Ok(Some(match (keyword, &schema[keyword]) {
        ("$ref" | "$dynamicRef", Value::String(reference)) => {
            let dangling = || format!("the reference {reference:?} names nothing in it");
            Rule::Reference(locate(reference).ok_or_else(dangling)?)
        }
        ("allOf", Value::Array(all)) => Rule::AllOf(nodes(all, locate)?),
        ("anyOf", Value::Array(all)) if !all.is_empty() => Rule::AnyOf(nodes(all, locate)?),
        ("oneOf", Value::Array(all)) if !all.is_empty() => Rule::OneOf(nodes(all, locate)?),
        ("not", _) => Rule::Not(node(keyword)?),
        ("if", _) => Rule::Condition(Box::new([node("if")?, node("then")?, node("else")?])),
        ("contains", _) => Rule::Contains {
            wanted: node(keyword)?,
            min: count(&schema["minContains"]).unwrap_or(1),
            max: count(&schema["maxContains"]).unwrap_or(usize::MAX),
        },
        ("propertyNames", _) => Rule::FieldNames(node(keyword)?),
        ("unevaluatedProperties", _) => Rule::UnevaluatedFields(node(keyword)?),
        ("unevaluatedItems", _) => Rule::UnevaluatedItems(node(keyword)?),
        _ => return Ok(None),
    }))
}

fn fields(schema: &Value, locate: Locate) -> Result<Option<Rule>, String> {
    let keywords = ["properties", "patternProperties", "additionalProperties", "required"];
    if keywords.iter().all(|keyword| schema.get(keyword).is_none()) {
        return Ok(None);
    }
    let mut node = |schema| Node::compile(schema, locate);
    let mut fields = Fields::default();
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        fields.declared.insert(name.clone(), node(schema)?);
    }
    for (pattern, schema) in schema["patternProperties"].as_object().into_iter().flatten() {
        fields.patterned.push((Pattern::new(pattern), node(schema)?));
    }
    fields.others = schema.get("additionalProperties").map(node).transpose()?;
    let required = schema["required"].as_array().into_iter().flatten();
    fields.required = required.filter_map(Value::as_str).map(str::to_owned).collect();
    Ok(Some(Rule::Fields(Box::new(fields))))
}

fn items(schema: &Value, locate: Locate) -> Result<Option<Rule>, String> {
    let (prefix, rest) = match (schema.get("prefixItems"), schema.get("items")) {
        (Some(Value::Array(prefix)), rest) => (prefix.as_slice(), rest),
        // How drafts before 2020-12 wrote a tuple.
        (_, Some(Value::Array(prefix))) => (prefix.as_slice(), schema.get("additionalItems")),
        (_, None) => return Ok(None),
        (_, rest) => (&[][..], rest),
    };
    let rest = rest.map(|schema| Node::compile(schema, locate)).transpose()?;
    Ok(Some(Rule::Items { prefix: nodes(prefix, locate)?, rest }))
}

/// The rule for a keyword that holds no schema.
fn assertion(keyword: &str, value: &Value) -> Option<Rule> {
    use Ordering::{Greater, Less};
    let bound = |side, inclusive| {
        Some(Rule::Bound(Bound { limit: value.as_number()?.clone(), side, inclusive }))
    };
    let size = |of, side| Some(Rule::Size(Size { of, limit: count(value)?, side }));
    match keyword {
        "enum" => Some(Rule::Values(value.as_array()?.clone())),
        "const" => Some(Rule::Values(vec![value.clone()])),
        "minimum" => bound(Greater, true),
        "maximum" => bound(Less, true),
        "exclusiveMinimum" => bound(Greater, false),
        "exclusiveMaximum" => bound(Less, false),
        "multipleOf" if value.as_f64()? > 0.0 => Some(Rule::MultipleOf(value.as_number()?.clone())),
        "minLength" => size(Types::STRING, Greater),
        "maxLength" => size(Types::STRING, Less),
        "minItems" => size(Types::ARRAY, Greater),
        "maxItems" => size(Types::ARRAY, Less),
        "minProperties" => size(Types::OBJECT, Greater),
        "maxProperties" => size(Types::OBJECT, Less),
        "pattern" => Some(Rule::Pattern(Box::new(Pattern::new(value.as_str()?)))),
        "uniqueItems" if value == true => Some(Rule::Unique),
        _ => None,
    }
}

fn count(value: &Value) -> Option<usize> {
    value.as_f64().filter(|count| *count >= 0.0).map(|count| count as usize)
}
