//! Schemas compiled into rules, so that a call looks up no keyword.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::{ptr, slice};

use serde_json::{Map, Number, Value};

use super::pattern::Pattern;
use crate::schema::types::Types;
use crate::schema::{Definitions, Document};

/// A compiled schema.
#[derive(Debug)]
pub(in crate::schema) struct Node {
    pub(super) types: Types,
    pub(super) rules: Vec<Rule>,
}

#[derive(Debug)]
pub(super) enum Rule {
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Local(usize),
    Definition(usize),
}

#[derive(Debug)]
pub(super) struct Bound {
    pub limit: Number,
    /// How a valid number compares with the limit.
    pub side: Ordering,
    pub inclusive: bool,
}

/// A bound on the characters, items or fields of a value.
#[derive(Debug)]
pub(super) struct Size {
    pub of: Types,
    pub limit: usize,
    pub side: Ordering,
}

#[derive(Debug, Default)]
pub(super) struct Fields {
    pub declared: BTreeMap<String, Node>,
    pub patterned: Vec<(Pattern, Node)>,
    pub others: Option<Node>,
    pub required: Vec<String>,
}

impl Node {
    /// Compiles the root, followed by the targets of its [local](Target::Local) references.
    pub(super) fn from_document(document: &Document) -> Result<Vec<Self>, String> {
        let mut compiler = Compiler {
            definitions: document.definitions(),
            document: Some(document),
            locals: vec![document.root()],
        };
        let mut nodes = Vec::new();
        while let Some(&schema) = compiler.locals.get(nodes.len()) {
            nodes.push(compiler.node(schema)?);
        }
        Ok(nodes)
    }

    pub(in crate::schema) fn from_definition(
        schema: &Value,
        definitions: &Definitions,
    ) -> Result<Self, String> {
        Compiler { definitions, document: None, locals: Vec::new() }.node(schema)
    }

    /// Whether this is the schema `false`.
    pub(super) fn is_never(&self) -> bool {
        self.types == Types::NONE
    }

    pub(super) fn fields(&self) -> Option<&Fields> {
        self.rules.iter().find_map(|rule| match rule {
            Rule::Fields(fields) => Some(&**fields),
            _ => None,
        })
    }
}

impl Rule {
    /// The subschemas that describe the same value as the rule's own schema.
    pub(super) fn in_place(&self) -> &[Node] {
        match self {
            Self::AllOf(nodes) | Self::AnyOf(nodes) | Self::OneOf(nodes) => nodes,
            Self::Condition(nodes) => &**nodes,
            Self::Dependent(_, node) => slice::from_ref(node),
            _ => &[],
        }
    }
}

impl Fields {
    /// Whether the schema speaks of undeclared fields, other than to forbid them.
    pub(super) fn invites_others(&self) -> bool {
        !self.patterned.is_empty() || self.others.as_ref().is_some_and(|others| !others.is_never())
    }
}

struct Compiler<'d> {
    definitions: &'d Definitions,
    document: Option<&'d Document>,
    locals: Vec<&'d Value>,
}

impl Compiler<'_> {
    /// A keyword of the wrong form is passed over, like an unknown one.
    fn node(&mut self, schema: &Value) -> Result<Node, String> {
        let mut node = Node { types: Types::ANY, rules: Vec::new() };
        let Value::Object(schema) = schema else {
            node.types = if schema == false { Types::NONE } else { Types::ANY };
            return Ok(node);
        };
        for (keyword, value) in schema {
            match (keyword.as_str(), value) {
                ("type", _) => node.types = Types::from_keyword(value),
                ("dependentRequired" | "dependentSchemas" | "dependencies", Value::Object(all)) => {
                    for (name, needs) in all {
                        node.rules.push(Rule::Dependent(name.clone(), self.dependency(needs)?));
                    }
                }
                _ => match assertion(keyword, value) {
                    Some(rule) => node.rules.push(rule),
                    None => node.rules.extend(self.applicator(keyword, value, schema)?),
                },
            }
        }
        node.rules.extend(self.fields(schema)?);
        node.rules.extend(self.items(schema)?);
        Ok(node)
    }

    fn nodes(&mut self, schemas: &[Value]) -> Result<Vec<Node>, String> {
        schemas.iter().map(|schema| self.node(schema)).collect()
    }

    fn applicator(
        &mut self,
        keyword: &str,
        value: &Value,
        schema: &Map<String, Value>,
    ) -> Result<Option<Rule>, String> {
        let sibling = |keyword| schema.get(keyword).unwrap_or(&Value::Null);
        Ok(Some(match (keyword, value) {
            ("$ref" | "$dynamicRef", Value::String(reference)) => {
                Rule::Reference(self.target(reference)?)
            }
            ("allOf", Value::Array(members)) => Rule::AllOf(self.nodes(members)?),
            ("anyOf", Value::Array(members)) if !members.is_empty() => {
                Rule::AnyOf(self.nodes(members)?)
            }
            ("oneOf", Value::Array(members)) if !members.is_empty() => {
                Rule::OneOf(self.nodes(members)?)
            }
            ("not", _) => Rule::Not(self.node(value)?),
            ("if", _) => Rule::Condition(Box::new([
                self.node(value)?,
                self.node(sibling("then"))?,
                self.node(sibling("else"))?,
            ])),
            ("contains", _) => Rule::Contains {
                wanted: self.node(value)?,
                min: count(sibling("minContains")).unwrap_or(1),
                max: count(sibling("maxContains")).unwrap_or(usize::MAX),
            },
            ("propertyNames", _) => Rule::FieldNames(self.node(value)?),
            ("unevaluatedProperties", _) => Rule::UnevaluatedFields(self.node(value)?),
            ("unevaluatedItems", _) => Rule::UnevaluatedItems(self.node(value)?),
            _ => return Ok(None),
        }))
    }

    fn fields(&mut self, schema: &Map<String, Value>) -> Result<Option<Rule>, String> {
        let keywords = ["properties", "patternProperties", "additionalProperties", "required"];
        let found = keywords.map(|keyword| schema.get(keyword));
        if found.iter().all(Option::is_none) {
            return Ok(None);
        }
        let [declared, patterned, others, required] = found;
        let mut fields = Fields { required: names(required), ..Fields::default() };
        for (name, schema) in declared.and_then(Value::as_object).into_iter().flatten() {
            fields.declared.insert(name.clone(), self.node(schema)?);
        }
        for (pattern, schema) in patterned.and_then(Value::as_object).into_iter().flatten() {
            fields.patterned.push((Pattern::new(pattern), self.node(schema)?));
        }
        fields.others = others.map(|schema| self.node(schema)).transpose()?;
        Ok(Some(Rule::Fields(Box::new(fields))))
    }

    fn items(&mut self, schema: &Map<String, Value>) -> Result<Option<Rule>, String> {
        let (prefix, rest) = match (schema.get("prefixItems"), schema.get("items")) {
            (Some(Value::Array(prefix)), rest) => (prefix.as_slice(), rest),
            // How drafts before 2020-12 wrote a tuple.
            (_, Some(Value::Array(prefix))) => (prefix.as_slice(), schema.get("additionalItems")),
            (_, None) => return Ok(None),
            (_, rest) => (&[][..], rest),
        };
        let rest = rest.map(|schema| self.node(schema)).transpose()?;
        Ok(Some(Rule::Items { prefix: self.nodes(prefix)?, rest }))
    }

    fn dependency(&mut self, needs: &Value) -> Result<Node, String> {
        if !needs.is_array() {
            return self.node(needs);
        }
        let fields = Fields { required: names(Some(needs)), ..Fields::default() };
        Ok(Node { types: Types::ANY, rules: vec![Rule::Fields(Box::new(fields))] })
    }

    fn target(&mut self, reference: &str) -> Result<Target, String> {
        if let Some(index) = self.definitions.find(reference) {
            return Ok(Target::Definition(index));
        }
        let schema = self.document.and_then(|document| document.resolve_in_root(reference));
        let schema =
            schema.ok_or_else(|| format!("the reference {reference:?} names nothing in it"))?;
        let known = self.locals.iter().position(|local| ptr::eq(*local, schema));
        Ok(Target::Local(known.unwrap_or_else(|| {
            self.locals.push(schema);
            self.locals.len() - 1
        })))
    }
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

fn names(list: Option<&Value>) -> Vec<String> {
    let list = list.and_then(Value::as_array).into_iter().flatten();
    list.filter_map(Value::as_str).map(str::to_owned).collect()
}
