//! Keywords that only validate, and give a value no shape: `not`, `if`, `contains`, dependencies.

use mcpgen_catalog::Types;
use serde_json::{Value, json};

use super::parts::Conjunction;
use super::{Normalizer, Object, Position};
use crate::source::node::Node;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn conditions(
        &mut self,
        schema: &mut Object,
        conjunction: &Conjunction<'d>,
        at: Position<'d>,
    ) {
        for part in &conjunction.parts {
            let own = self.conditions_of(part.node, at);
            if own.keys().any(|keyword| schema.contains_key(keyword)) {
                also(schema, own.into());
            } else {
                schema.extend(own);
            }
        }
        for union in &conjunction.unions {
            let message = "too many combinations of alternatives; these are left to the backend";
            if !schema.contains_key("enum") && !self.is_settled(conjunction, union) {
                self.documents.warn(union.list, message);
            }
        }
    }

    fn conditions_of(&mut self, node: Node<'d>, at: Position<'d>) -> Object {
        let mut schema = Object::new();
        if let Some(negated) = node.get("not").and_then(|not| self.test(not, at)) {
            schema.insert("not".into(), negated);
        }
        if let Some(test) = node.get("if").and_then(|test| self.test(test, at)) {
            schema.insert("if".into(), test);
            for keyword in ["then", "else"] {
                let branch = node.get(keyword).map(|branch| self.schema(&[branch], at));
                schema.extend(branch.map(|branch| (keyword.into(), branch.into())));
            }
        }
        if let Some(wanted) = node.get("contains") {
            schema.insert("contains".into(), self.schema(&[wanted], at).into());
            let least = node.get("minContains").and_then(|least| self.size(least));
            schema.extend(least.map(|least| ("minContains".into(), least.into())));
        }
        let dependencies = ["dependentRequired", "dependentSchemas", "dependencies"];
        for (name, needed) in dependencies.into_iter().flat_map(|keyword| node.map(keyword)) {
            let (keyword, needed) = if needed.value.is_array() {
                ("dependentRequired", needed.items().filter_map(Node::as_text).collect())
            } else {
                ("dependentSchemas", Value::from(self.schema(&[needed], at)))
            };
            schema.entry(keyword).or_insert(json!({}))[name] = needed;
        }
        schema
    }

    /// The schema under `not` or `if`. Lowering may loosen a schema, and a looser one here would
    /// refuse valid values, so it is kept only if it can be lowered exactly.
    fn test(&mut self, node: Node<'d>, at: Position<'d>) -> Option<Value> {
        if self.is_exact(node, 4) {
            return Some(self.schema(&[node], at).into());
        }
        self.documents.warn(node, "this condition is left to the backend to check");
        None
    }

    fn is_exact(&mut self, node: Node<'d>, levels: usize) -> bool {
        let Some(levels) = levels.checked_sub(1) else { return false };
        self.documents.spend(super::VISIT_BYTES);
        node.value.is_object()
            && node.members().all(|(keyword, value)| match keyword {
                "properties" => value.members().all(|(_, inner)| self.is_exact(inner, levels)),
                "anyOf" | "allOf" => value.items().all(|inner| self.is_exact(inner, levels)),
                "not" | "items" => self.is_exact(value, levels),
                "$ref" => {
                    self.documents.resolve(node).is_some_and(|inner| self.is_exact(inner, levels))
                }
                "pattern" => value.as_text().is_some_and(|p| self.pattern(value, &p).is_some()),
                "enum" | "required" => value.items().next().is_some(),
                "type" => self.stated_types(&self.flatten(&[node]).parts) != Types::ANY,
                "minimum" | "maximum" | "minLength" | "maxLength" | "minItems" | "maxItems" => {
                    value.value.is_i64()
                }
                other => matches!(other, "const" | "title" | "description"),
            })
    }
}

/// Adds a constraint that cannot be merged with the schema's own.
pub(super) fn also(schema: &mut Object, constraint: Value) {
    if let Value::Array(all) = schema.entry("allOf").or_insert(json!([])) {
        all.push(constraint);
    }
}
