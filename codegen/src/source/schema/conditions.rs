//! Keywords that only validate, and give a value no shape: `not`, `if`, `contains`, dependencies.

use serde_json::{Value, json};

use super::parts::Conjunction;
use super::{Normalizer, Object, Position};
use crate::source::site::Site;

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn conditions(
        &mut self,
        schema: &mut Object,
        conjunction: &Conjunction<'d>,
        at: Position<'d>,
    ) {
        for part in &conjunction.parts {
            let mut own = Object::new();
            self.conditions_of(&mut own, part.site, at);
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

    fn conditions_of(&mut self, schema: &mut Object, site: Site<'d>, at: Position<'d>) {
        if let Some(negated) = site.get("not").and_then(|not| self.test(not, at)) {
            schema.insert("not".into(), negated);
        }
        if let Some(test) = site.get("if").and_then(|test| self.test(test, at)) {
            schema.insert("if".into(), test);
            for keyword in ["then", "else"] {
                let branch = site.get(keyword).map(|branch| self.schema(&[branch], at));
                schema.extend(branch.map(|branch| (keyword.into(), branch.into())));
            }
        }
        if let Some(wanted) = site.get("contains") {
            schema.insert("contains".into(), self.schema(&[wanted], at).into());
            let least = site.get("minContains").and_then(|least| self.size(least));
            schema.extend(least.map(|least| ("minContains".into(), least.into())));
        }
        let dependencies = ["dependentRequired", "dependentSchemas", "dependencies"];
        for (name, needed) in dependencies.into_iter().flat_map(|keyword| site.map(keyword)) {
            let (keyword, needed) = if needed.value.is_array() {
                ("dependentRequired", needed.items().filter_map(Site::as_text).collect())
            } else {
                ("dependentSchemas", Value::from(self.schema(&[needed], at)))
            };
            schema.entry(keyword).or_insert(json!({}))[name] = needed;
        }
    }

    /// A schema whose failure matters. Lowering errs towards accepting, which here would refuse
    /// valid values, so only what is lowered exactly is kept.
    fn test(&mut self, site: Site<'d>, at: Position<'d>) -> Option<Value> {
        if self.is_exact(site, 4) {
            return Some(self.schema(&[site], at).into());
        }
        self.documents.warn(site, "this condition is left to the backend to check");
        None
    }

    fn is_exact(&mut self, site: Site<'d>, levels: usize) -> bool {
        let Some(levels) = levels.checked_sub(1) else { return false };
        self.documents.spend(super::VISIT_BYTES);
        site.value.is_object()
            && site.members().all(|(keyword, value)| match keyword {
                "properties" => value.members().all(|(_, inner)| self.is_exact(inner, levels)),
                "anyOf" | "allOf" => value.items().all(|inner| self.is_exact(inner, levels)),
                "not" | "items" => self.is_exact(value, levels),
                "$ref" => {
                    self.documents.resolve(site).is_some_and(|inner| self.is_exact(inner, levels))
                }
                "pattern" => value.as_text().is_some_and(|p| self.pattern(value, &p).is_some()),
                "enum" | "required" => value.items().next().is_some(),
                "type" => self.stated_types(&self.flatten(&[site]).parts).to_value().is_some(),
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
