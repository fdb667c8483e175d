//! Formats, patterns, bounds and sizes. Where several parts set one, the tightest holds.

use std::cmp::Ordering;

use mcpgen_catalog::Types;
use serde_json::{Number, Value};

use super::parts::Part;
use super::types::whole;
use super::{Normalizer, Object, each};
use crate::source::node::Node;

const SIZES: [(Types, &str, &str); 3] = [
    (Types::STRING, "minLength", "maxLength"),
    (Types::ARRAY, "minItems", "maxItems"),
    (Types::OBJECT, "minProperties", "maxProperties"),
];

/// A bound's two keywords, and how a tighter value compares to a looser one.
const BOUNDS: [(&str, &str, Ordering); 2] = [
    ("minimum", "exclusiveMinimum", Ordering::Greater),
    ("maximum", "exclusiveMaximum", Ordering::Less),
];

impl<'d> Normalizer<'_, 'd> {
    pub(super) fn scalar_keywords(&mut self, parts: &[Part<'d>], types: Types) -> Object {
        let mut schema = Object::new();
        if types.overlaps(Types::STRING) || types.overlaps(Types::INTEGER) {
            let is_file = each(parts, "type").any(|name| name.value == "file");
            let format = last_text(parts, "format").filter(|format| *format != "int-or-string");
            let format = if is_file || format == Some("file") { Some("binary") } else { format };
            schema.extend(format.map(|format| ("format".into(), format.into())));
        }
        if types.overlaps(Types::STRING) {
            self.string_keywords(&mut schema, parts);
        }
        if types.overlaps(Types::INTEGER) {
            self.number_keywords(&mut schema, parts);
        }
        for (_, min, max) in SIZES.into_iter().filter(|(applies, ..)| types.overlaps(*applies)) {
            let least = each(parts, min).filter_map(|node| self.size(node)).max();
            let most = each(parts, max).filter_map(|node| self.size(node)).min();
            if least.zip(most).is_some_and(|(least, most)| least > most) {
                self.warn_last(parts, max, "no value is within these sizes, so they are ignored");
                continue;
            }
            schema.extend(least.filter(|least| *least > 0).map(|least| (min.into(), least.into())));
            schema.extend(most.map(|most| (max.into(), most.into())));
        }
        schema
    }

    fn string_keywords(&mut self, schema: &mut Object, parts: &[Part<'d>]) {
        for keyword in ["contentMediaType", "contentEncoding"] {
            schema.extend(last_text(parts, keyword).map(|text| (keyword.into(), text.into())));
        }
        for node in each(parts, "pattern") {
            let Some(pattern) = node.as_text().and_then(|text| self.pattern(node, &text)) else {
                continue;
            };
            match schema.get("pattern") {
                None => drop(schema.insert("pattern".into(), pattern.into())),
                Some(first) if *first == pattern => {}
                Some(_) => super::conditions::also(schema, serde_json::json!({"pattern": pattern})),
            }
        }
    }

    fn number_keywords(&self, schema: &mut Object, parts: &[Part<'d>]) {
        let bounds = BOUNDS.map(|(inclusive, exclusive, tighter)| {
            let all = parts.iter().flat_map(|part| {
                let keyword = if part.node.is(exclusive) { exclusive } else { inclusive };
                let numeric =
                    part.node.get(exclusive).filter(|_| part.node.flag(exclusive).is_none());
                [(exclusive, numeric), (keyword, part.node.get(inclusive))]
            });
            let all = all.filter_map(|(keyword, node)| Some((keyword, self.bound(node?)?)));
            all.reduce(|best, next| match compare(&next.1, &best.1) {
                Ordering::Equal if next.0 == exclusive => next,
                order if order == tighter => next,
                _ => best,
            })
        });
        if matches!(&bounds, [Some((_, min)), Some((_, max))] if compare(min, max).is_gt()) {
            let message = "no value is within these bounds, so they are ignored";
            self.warn_last(parts, "maximum", message);
        } else {
            schema.extend(bounds.into_iter().flatten().map(|(key, n)| (key.into(), n.into())));
        }
        // The generated type is unsigned, and validation must not pass what that cannot hold.
        let is_unsigned = last_text(parts, "format").is_some_and(|name| name.starts_with("uint"));
        if is_unsigned && !schema.contains_key("exclusiveMinimum") {
            schema.entry("minimum").or_insert(0.into());
        }
        let step = each(parts, "multipleOf").filter_map(|node| self.bound(node)).next_back();
        let step = step.filter(|step| step.as_f64().is_some_and(|step| step > 0.0));
        schema.extend(step.map(|step| ("multipleOf".into(), step.into())));
    }

    fn bound(&self, node: Node<'d>) -> Option<Number> {
        let number = match node.value {
            Value::Null => return None,
            Value::Number(number) => Some(whole(number)),
            Value::String(text) => text.trim().parse().ok().map(|number| whole(&number)),
            _ => None,
        };
        // As a float, the end of the 64-bit range is rounded, and would refuse or admit wrongly.
        let is_exact = |n: &Number| !n.is_f64() || n.as_f64().is_some_and(|n| n.abs() < 9e18);
        let number = number.filter(is_exact);
        if number.is_none() {
            self.documents.warn(node, "this bound is not a number within 64 bits, and is ignored");
        }
        number
    }

    pub(super) fn size(&self, node: Node<'d>) -> Option<u64> {
        let size = self.bound(node)?.as_u64();
        if size.is_none() {
            self.documents.warn(node, "this size is not a natural number, and is ignored");
        }
        size
    }

    fn warn_last(&self, parts: &[Part<'d>], keyword: &str, message: &str) {
        if let Some(node) = each(parts, keyword).next_back().or(parts.last().map(|part| part.node))
        {
            self.documents.warn(node, message);
        }
    }
}

fn last_text<'d>(parts: &[Part<'d>], keyword: &str) -> Option<&'d str> {
    each(parts, keyword).filter_map(|node| node.value.as_str()).rfind(|text| !text.is_empty())
}

pub(super) fn compare(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
    }
}
