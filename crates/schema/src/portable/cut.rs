//! What an abridged schema says in place of the fields that it leaves out.

use super::draft::Object;
use super::render::{Renderer, any_of};
use super::view::{View, group};
use crate::list_within;

/// A field that selects a variant may list this many times the values of any other.
const TAG_ALLOWANCE: usize = 4;

impl<'d> Renderer<'d> {
    /// Ends the schema at an object, or at a union of them. The fields that select a variant stay,
    /// since no call can be made without them, and the others are named.
    pub(super) fn cut(&mut self, node: &mut Object<'d>, variants: &[View<'d>]) -> Option<()> {
        let mut fields = Vec::new();
        for variant in variants {
            for (name, schemas) in variant.fields() {
                let field = View::of(self.document, &schemas);
                if !self.purpose.hides(variant, name, &field) {
                    let is_required = !self.is_result() && variant.required.contains(&name);
                    fields.push((name, (is_required, field)));
                }
            }
        }
        let (mut tags, mut required, mut optional) = (Object::default(), Vec::new(), Vec::new());
        for (name, declarations) in group(fields.into_iter()) {
            let (needed, fields): (Vec<_>, Vec<_>) = declarations.into_iter().unzip();
            let is_in_all = fields.len() == variants.len();
            if is_in_all && !needed.contains(&false) {
                required.push(format!("{name} (required)"));
            } else {
                optional.push(name.to_owned());
            }
            if is_in_all && self.selects(&fields) {
                tags.push(name, self.values_of(fields)?);
            }
        }
        if !tags.is_empty() {
            node.set("properties", tags);
        }
        if self.detail.hint > 0 {
            let names = list_within(required.iter().chain(&optional), self.detail.hint);
            self.note(&format!("Fields: {names}."));
            self.name_variants(variants);
        }
        Some(())
    }

    /// Whether a brief schema gives no more than the name of a field.
    pub(super) fn only_names(&self, owner: &View, name: &str, field: &View) -> bool {
        let is_tag = matches!(field.values, Some([_]));
        self.detail.is_brief && !owner.required.contains(&name) && !is_tag
    }

    pub(super) fn name_optional(&mut self, names: &[&str]) {
        if !names.is_empty() {
            self.note(&format!("Optional: {}.", list_within(names, self.detail.hint)));
        }
    }

    /// Whether a field has one fixed value, or values that differ from variant to variant.
    fn selects(&self, fields: &[View]) -> bool {
        let Some(values) = fields.iter().map(|field| field.values).collect::<Option<Vec<_>>>()
        else {
            return false;
        };
        let count: usize = values.iter().map(|values| values.len()).sum();
        let differs = values.windows(2).any(|pair| pair[0] != pair[1]);
        !self.is_result()
            && (differs || count == values.len())
            && count <= self.detail.values.saturating_mul(TAG_ALLOWANCE)
    }

    fn values_of(&mut self, fields: Vec<View<'d>>) -> Option<Object<'d>> {
        let bare = |mut field: View<'d>| {
            field.plain.clear();
            self.by_type(&field, self.detail.levels + 1)
        };
        fields.into_iter().map(bare).collect::<Option<_>>().map(any_of)
    }

    /// Says what each variant requires beside its tag.
    fn name_variants(&mut self, variants: &[View<'d>]) {
        if variants.len() < 2 || self.is_result() {
            return;
        }
        let describe = |variant: &View<'d>| {
            let tags = variant.tags(self.document);
            let is_untagged = |name: &&&str| tags.iter().all(|(tagged, _)| tagged != *name);
            let required = variant.required.iter().filter(is_untagged).map(|&name| name.to_owned());
            let names = tags.iter().map(|(name, value)| format!("{name}={value}")).chain(required);
            (!tags.is_empty()).then(|| format!("({})", Vec::from_iter(names).join(", ")))
        };
        let described: Vec<_> = variants.iter().filter_map(describe).collect();
        if !described.is_empty() {
            self.note(&format!("Variants: {}.", list_within(described, self.detail.hint)));
        }
    }
}
