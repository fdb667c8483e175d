//! Formats, patterns, bounds and sizes. Where several parts set one, the tightest holds.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::parts::Part;
use super::types::{Types, whole};
use super::{Normalizer, Object, each};
use crate::source::site::Site;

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
    pub(super) fn scalar_keywords(
        &mut self,
        schema: &mut Object,
        parts: &[Part<'d>],
        types: Types,
    ) {
        if types.allows(Types::STRING) || types.allows(Types::INTEGER) {
            let is_file = each(parts, "type").any(|name| name.value == "file");
            let format = last_text(parts, "format").filter(|format| *format != "int-or-string");
            let format = if is_file || format == Some("file") { Some("binary") } else { format };
            schema.extend(format.map(|format| ("format".into(), format.into())));
        }
        if types.allows(Types::STRING) {
            self.string_keywords(schema, parts);
        }
        if types.allows(Types::INTEGER) {
            self.number_keywords(schema, parts);
        }
        for (_, min, max) in SIZES.into_iter().filter(|(applies, ..)| types.allows(*applies)) {
            let least = each(parts, min).filter_map(|site| self.size(site)).max();
            let most = each(parts, max).filter_map(|site| self.size(site)).min();
            if least.zip(most).is_some_and(|(least, most)| least > most) {
                self.warn_last(parts, max, "no value is within these sizes, so they are ignored");
                continue;
            }
            schema.extend(least.filter(|least| *least > 0).map(|least| (min.into(), least.into())));
            schema.extend(most.map(|most| (max.into(), most.into())));
        }
    }

    fn string_keywords(&mut self, schema: &mut Object, parts: &[Part<'d>]) {
        for keyword in ["contentMediaType", "contentEncoding"] {
            schema.extend(last_text(parts, keyword).map(|text| (keyword.into(), text.into())));
        }
        for site in each(parts, "pattern") {
            let Some(pattern) = site.as_text().and_then(|text| self.pattern(site, &text)) else {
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
                let keyword = if part.site.is(exclusive) { exclusive } else { inclusive };
                let numeric =
                    part.site.get(exclusive).filter(|_| part.site.flag(exclusive).is_none());
                [(exclusive, numeric), (keyword, part.site.get(inclusive))]
            });
            let all = all.filter_map(|(keyword, site)| Some((keyword, self.bound(site?)?)));
            all.reduce(|best, next| match compare(&next.1, &best.1) {
                Ordering::Equal if next.0 == exclusive => next,
                order if order == tighter => next,
                _ => best,
            })
        });
        if matches!(&bounds, [Some((_, min)), Some((_, max))] if compare(min, max).is_gt()) {
            self.warn_last(
                parts,
                "maximum",
                "no value is within these bounds, so they are ignored",
            );
        } else {
            schema.extend(bounds.into_iter().flatten().map(|(key, n)| (key.into(), n.into())));
        }
        // The generated type is unsigned, and validation must not pass what that cannot hold.
        let is_unsigned = last_text(parts, "format").is_some_and(|name| name.starts_with("uint"));
        if is_unsigned && !schema.contains_key("exclusiveMinimum") {
            schema.entry("minimum").or_insert(0.into());
        }
        let step = each(parts, "multipleOf").filter_map(|site| self.bound(site)).next_back();
        let step = step.filter(|step| step.as_f64().is_some_and(|step| step > 0.0));
        schema.extend(step.map(|step| ("multipleOf".into(), step.into())));
    }

    fn bound(&self, site: Site<'d>) -> Option<Number> {
        let number = match site.value {
            Value::Null => return None,
            Value::Number(number) => Some(whole(number)),
            Value::String(text) => text.trim().parse().ok().map(|number| whole(&number)),
            _ => None,
        };
        // As a float, the end of the 64-bit range is rounded, and would refuse or admit wrongly.
        let is_exact = |n: &Number| !n.is_f64() || n.as_f64().is_some_and(|n| n.abs() < 9e18);
        let number = number.filter(is_exact);
        if number.is_none() {
            self.documents.warn(site, "this bound is not a number within 64 bits, and is ignored");
        }
        number
    }

    pub(super) fn size(&self, site: Site<'d>) -> Option<u64> {
        let size = self.bound(site)?.as_u64();
        if size.is_none() {
            self.documents.warn(site, "this size is not a natural number, and is ignored");
        }
        size
    }

    fn warn_last(&self, parts: &[Part<'d>], keyword: &str, message: &str) {
        if let Some(site) = each(parts, keyword).next_back().or(parts.last().map(|part| part.site))
        {
            self.documents.warn(site, message);
        }
    }
}

fn last_text<'d>(parts: &[Part<'d>], keyword: &str) -> Option<&'d str> {
    each(parts, keyword).filter_map(|site| site.value.as_str()).rfind(|text| !text.is_empty())
}

pub(super) fn compare(a: &Number, b: &Number) -> Ordering {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => a.cmp(&b),
        _ => a.as_f64().partial_cmp(&b.as_f64()).unwrap_or(Ordering::Equal),
    }
}
