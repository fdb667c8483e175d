//! Writes a schema at one level of detail, and gives up as soon as it outgrows its budget.

use std::borrow::Cow;
use std::{mem, ptr};

use mcpgen_catalog::Types;
use serde_json::Value;

use super::draft::{Json, Object};
use super::view::View;
use super::{Detail, FULL, Purpose, prose, size};
use crate::{Document, list_within};

/// Clients' parsers limit nesting too, and arrays and unions nest without adding a level.
const MAX_NESTING: usize = 24;

/// One attempt at writing a schema. Its methods give `None` once the budget is spent.
pub(super) struct Renderer<'d> {
    pub document: &'d Document,
    pub purpose: Purpose,
    pub detail: Detail,
    /// The schemas being written, to notice one that contains itself.
    pub open: Vec<&'d Value>,
    /// What the description of the node being written will say of the parts left out.
    pub notes: String,
    /// What the root says if the schema is abridged.
    pub abridged: Option<&'static str>,
    /// Rewrites each description before it is shortened.
    pub tidy: Option<&'d dyn Fn(&str) -> String>,
    /// The bytes left. Only what is sure to be written is charged, so this errs on the high side.
    budget: usize,
    nesting: usize,
}

impl<'d> Renderer<'d> {
    pub(super) fn new(
        document: &'d Document,
        purpose: Purpose,
        detail: Detail,
        budget: usize,
    ) -> Self {
        let (open, notes) = (vec![document.root()], String::new());
        let (abridged, tidy) = (None, None);
        Self { document, purpose, detail, open, notes, abridged, tidy, budget, nesting: 0 }
    }

    pub(super) fn note(&mut self, sentence: &str) {
        prose::append(&mut self.notes, sentence);
    }

    pub(super) fn is_result(&self) -> bool {
        matches!(self.purpose, Purpose::Result)
    }

    pub(super) fn spend(&mut self, bytes: usize) -> Option<()> {
        self.budget = self.budget.checked_sub(bytes)?;
        Some(())
    }

    /// Writes the schema of a value at `level`.
    pub(super) fn node(&mut self, view: &View<'d>, level: usize) -> Option<Object<'d>> {
        self.spend(2)?;
        let is_open = |target| self.open.iter().any(|open| ptr::eq(*open, target));
        let cycle = view.references.iter().find(|reference| is_open(reference.target));
        let outer_notes = mem::take(&mut self.notes);
        let mut node = if let Some(reference) = cycle {
            let name = reference.text.rsplit_once('/').map_or("value", |(_, name)| name);
            self.note(&format!("Recursive: shaped like the enclosing {name}."));
            self.outline(&view.variants(self.document))
        } else if self.nesting == MAX_NESTING {
            self.note("Nested further than is shown.");
            self.outline(&view.variants(self.document))
        } else {
            let outer = self.open.len();
            self.open.extend(view.references.iter().map(|reference| reference.target));
            self.nesting += 1;
            let node = self.shape(view, level)?;
            self.nesting -= 1;
            self.open.truncate(outer);
            node
        };
        self.annotate(&mut node, view, level)?;
        self.notes = outer_notes;
        Some(node)
    }

    pub(super) fn subschema(&mut self, schemas: &[&'d Value], level: usize) -> Option<Object<'d>> {
        self.node(&View::of(self.document, schemas), level)
    }

    fn shape(&mut self, view: &View<'d>, level: usize) -> Option<Object<'d>> {
        let Some(alternatives) = view.alternatives else { return self.by_type(view, level) };
        let mut members = Vec::new();
        let mut variants = Vec::new();
        for alternative in alternatives {
            let mut alternative = View::of(self.document, &[alternative]);
            if level >= self.detail.levels && alternative.has_fields() {
                variants.push(alternative);
                continue;
            }
            if let Some(title) = alternative.get("title").filter(|_| alternative.has_fields()) {
                alternative.plain.push(("description", title));
            }
            members.push(self.node(&alternative, level)?);
        }
        if !variants.is_empty() {
            let mut outline = self.outline(&variants);
            self.cut(&mut outline, &variants)?;
            members.insert(0, outline);
        }
        let union = any_of(members);
        if view.types() == Types::ANY && !view.has_fields() {
            return Some(union);
        }
        let mut own = self.by_type(view, level)?;
        if !own.has("anyOf") && !union.is_empty() {
            let members = union.get("anyOf").filter(|_| union.len() == 1).cloned();
            own.push("anyOf", members.unwrap_or_else(|| Json::from_iter([union])));
        }
        Some(own)
    }

    /// Writes one node for each type, since some clients take no list of types.
    pub(super) fn by_type(&mut self, view: &View<'d>, level: usize) -> Option<Object<'d>> {
        let mut types = view.types();
        if types == Types::ANY || types == Types::NONE {
            let mut node = Object::default();
            self.object(&mut node, view, level)?;
            return Some(node);
        }
        if self.is_result() && types != Types::NULL {
            types = types.without(Types::NULL);
        }
        let mut members = Vec::new();
        for (name, member) in types.named() {
            self.spend(r#""type":"""#.len() + name.len())?;
            let mut node = self.typed(name);
            if !self.is_result() {
                self.constraints(&mut node, view, member)?;
            }
            match member {
                Types::OBJECT => self.object(&mut node, view, level)?,
                Types::ARRAY => self.array(&mut node, view, level)?,
                _ => {}
            }
            if member == types {
                return Some(node);
            }
            members.push(node);
        }
        Some(any_of(members))
    }

    fn typed(&self, name: &'d str) -> Object<'d> {
        let nullable = self.is_result() && name != "null";
        Object::with("type", if nullable { Json::from_iter([name, "null"]) } else { name.into() })
    }

    /// A schema that states only the types of these variants.
    pub(super) fn outline(&self, variants: &[View]) -> Object<'d> {
        let types: Types = variants.iter().map(View::types).collect();
        let members = types.named().filter(|_| types != Types::ANY).map(|(name, member)| {
            let mut node = self.typed(name);
            if member == Types::ARRAY {
                node.push("items", Object::default());
            }
            node
        });
        any_of(members.collect())
    }

    fn constraints(&mut self, node: &mut Object<'d>, view: &View<'d>, of: Types) -> Option<()> {
        for &(keyword, value) in &view.plain {
            if self.detail.values > 0 && constrains(keyword, value, of) {
                self.put(node, keyword, Json::Given(value))?;
            }
        }
        let Some(values) = view.values.filter(|_| of != Types::NULL) else { return Some(()) };
        let count = values.iter().filter(|value| of.admits(value)).count();
        let values = values.iter().filter(|value| of.admits(value));
        if count <= self.detail.values {
            self.budget.checked_sub(count)?;
            return self.put(node, "enum", values.map(Json::Given).collect());
        }
        if self.detail.hint > 0 {
            let some = list_within(values.map(Value::to_string), self.detail.hint.min(200));
            self.note(&format!("One of: {some}."));
        }
        Some(())
    }

    fn object(&mut self, node: &mut Object<'d>, view: &View<'d>, level: usize) -> Option<()> {
        if level >= self.detail.levels && view.has_fields() && !view.is_file() {
            return self.cut(node, std::slice::from_ref(view));
        }
        let (mut properties, mut optional) = (Object::default(), Vec::new());
        let mut is_complete = true;
        for (name, schemas) in view.fields() {
            let field = View::of(self.document, &schemas);
            if self.purpose.hides(view, name, &field) {
                is_complete &= view.is_file();
            } else if self.only_names(view, name, &field) {
                optional.push(name);
            } else {
                self.spend(name.len() + 3)?;
                properties.push(name, self.field(&field, level + 1)?);
            }
        }
        self.name_optional(&optional);
        if !properties.is_empty() {
            node.set("properties", properties);
        }
        if !view.required.is_empty() && !self.is_result() {
            self.put(node, "required", view.required.iter().copied().collect())?;
        }
        if is_complete && optional.is_empty() {
            self.other_fields(node, view, level)
        } else {
            Some(())
        }
    }

    fn field(&mut self, view: &View<'d>, level: usize) -> Option<Object<'d>> {
        if level == self.detail.levels && self.detail.spare > 0 {
            let detail = Detail { levels: level + 1, spare: 0, ..self.detail };
            let (budget, open) = (self.detail.spare, self.open.clone());
            let mut deeper = Self { detail, budget, open, notes: String::new(), ..*self };
            if let Some(node) = deeper.node(view, level) {
                self.spend(self.detail.spare - deeper.budget)?;
                return Some(node);
            }
        }
        self.node(view, level)
    }

    pub(super) fn other_fields(
        &mut self,
        node: &mut Object<'d>,
        view: &View<'d>,
        level: usize,
    ) -> Option<()> {
        let others = match view.others() {
            Some(Value::Bool(_)) if self.is_result() || self.detail.is_brief => return Some(()),
            Some(allowed @ Value::Bool(_)) => Json::Given(allowed),
            Some(schema @ Value::Object(_)) => self.subschema(&[schema], level + 1)?.into(),
            _ => return Some(()),
        };
        node.set("additionalProperties", others);
        Some(())
    }

    fn array(&mut self, node: &mut Object<'d>, view: &View<'d>, level: usize) -> Option<()> {
        let mut items = Object::default();
        if !view.prefix.is_empty() {
            // `items` stays open: a client that reads draft 7 applies it to the prefix too.
            let prefix = view.prefix.iter().map(|schema| self.subschema(&[schema], level));
            node.set("prefixItems", prefix.collect::<Option<Json>>()?);
            let is_closed = view.items.is_some_and(|rest| rest == false);
            if is_closed && !self.is_result() && !node.has("maxItems") {
                node.push("maxItems", Json::Count(view.prefix.len()));
            }
        } else if let Some(schema) = view.items {
            items = self.subschema(&[schema], level)?;
        }
        node.set("items", items);
        Some(())
    }

    fn annotate(&mut self, node: &mut Object<'d>, view: &View<'d>, level: usize) -> Option<()> {
        let limit = if level <= 2 { self.detail.near_prose } else { self.detail.far_prose };
        let written = view.text("description").filter(|_| limit > 0).unwrap_or_default();
        let mut text = match self.tidy {
            None if written.len() <= limit => Cow::Borrowed(written),
            None => prose::shorten(written, limit).into(),
            Some(tidy) => prose::shorten(&tidy(written), limit).into(),
        };
        if !self.is_result() && limit > 0 {
            // A tidied schema goes to the model in a result, where no client strips keywords.
            if let Some(facts) = prose::facts(view).filter(|_| self.tidy.is_none()) {
                prose::append(text.to_mut(), &facts);
            }
            for &(keyword, value) in &view.plain {
                let is_kept = match keyword {
                    "default" => prose::is_brief(value),
                    "examples" => self.detail == FULL && value.is_array() && prose::is_brief(value),
                    "deprecated" => value == true,
                    _ => false,
                };
                if is_kept {
                    self.put(node, keyword, Json::Given(value))?;
                }
            }
        }
        if !self.notes.is_empty() {
            prose::append(text.to_mut(), &self.notes);
        }
        if !text.is_empty() {
            self.spend(text.len() + r#""description":"""#.len())?;
            // A union of one member brings that member's description along.
            if let Some(Json::Text(of_member)) = node.get("description") {
                prose::append(text.to_mut(), of_member);
            }
            node.set("description", Json::Text(text));
        }
        Some(())
    }

    fn put(&mut self, node: &mut Object<'d>, keyword: &'d str, value: Json<'d>) -> Option<()> {
        self.spend(keyword.len() + 4 + size(&value))?;
        node.set(keyword, value);
        Some(())
    }
}

/// Whether a keyword is well formed, and says something about a type.
fn constrains(keyword: &str, value: &Value, of: Types) -> bool {
    match (keyword, of) {
        ("minLength" | "maxLength", Types::STRING)
        | ("minItems" | "maxItems", Types::ARRAY)
        | ("minProperties" | "maxProperties", Types::OBJECT) => value.is_u64(),
        (
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum",
            Types::NUMBER | Types::INTEGER,
        ) => value.is_number(),
        // Validators that divide floats find 19.99 no multiple of 0.01.
        ("multipleOf", Types::NUMBER | Types::INTEGER) => {
            value.as_u64().is_some_and(|step| step > 0)
        }
        ("format", Types::STRING) => value.is_string(),
        ("pattern", Types::STRING) => {
            value.as_str().is_some_and(jsonschema_regex::is_valid_ecma_regex)
        }
        ("uniqueItems", Types::ARRAY) => value == true,
        _ => false,
    }
}

/// The shortest schema that allows what any of these allows.
pub(super) fn any_of(mut members: Vec<Object>) -> Object {
    if let [only] = members.as_mut_slice()
        && !only.has("anyOf")
    {
        return mem::take(only);
    }
    let mut merged = Vec::new();
    for mut member in members {
        let is_bare_union = member.len() == 1;
        match member.get_mut("anyOf").filter(|_| is_bare_union) {
            Some(Json::List(nested)) => nested.drain(..).for_each(|it| add_member(&mut merged, it)),
            _ => add_member(&mut merged, member.into()),
        }
    }
    match merged.as_mut_slice() {
        [] => Object::default(),
        [Json::Object(only)] => mem::take(only),
        _ => Object::with("anyOf", Json::List(merged)),
    }
}

fn add_member<'d>(members: &mut Vec<Json<'d>>, mut member: Json<'d>) {
    if members.contains(&member) {
        return;
    }
    if let Some((kind, more)) = bare_enum(&mut member)
        && let Some((_, values)) = members.iter_mut().filter_map(bare_enum).find(|it| it.0 == kind)
    {
        for value in more.drain(..) {
            if !values.contains(&value) {
                values.push(value);
            }
        }
    } else {
        members.push(member);
    }
}

/// The type and the values of a schema that says nothing else.
fn bare_enum<'a, 'd>(schema: &'a mut Json<'d>) -> Option<(Json<'d>, &'a mut Vec<Json<'d>>)> {
    let Json::Object(node) = schema else { return None };
    let kind = node.get("type").filter(|_| node.len() == 2)?.clone();
    match node.get_mut("enum")? {
        Json::List(values) => Some((kind, values)),
        _ => None,
    }
}
