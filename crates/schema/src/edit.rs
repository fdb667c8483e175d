//! Adding fields to a schema, and taking them out.

use serde_json::{Value, json};

use crate::Document;
use crate::document::visit_schemas;

/// How many references and alternatives a removal passes between one property and the next. It
/// copies what each reference names, so it would unroll a recursive schema for ever.
const MAX_DETOURS: usize = 8;

impl Document {
    /// The schema with one more optional argument.
    pub fn with_argument(mut self, name: &str, schema: Value) -> Self {
        if let Some(root) = self.root.as_object_mut()
            && let Value::Object(properties) = root.entry("properties").or_insert(json!({}))
        {
            properties.insert(name.to_owned(), schema);
        }
        self
    }

    /// The schema without the property at this path, if it has one.
    pub fn without(&self, path: &[String]) -> Option<Self> {
        let mut root = self.root.clone();
        self.remove(&mut root, path, MAX_DETOURS).then(|| Self::new(root, self.definitions.clone()))
    }

    /// The schema of a result without what a mask removes: the key of that name at any depth, and
    /// the field at that dotted path.
    pub fn masked(&self, mask: &str) -> Self {
        let mut masked = self.without_key(mask);
        // Clients see a result that is no object under `result`, and MCP servers put it there.
        let unwrapped = mask.strip_prefix("result.").filter(|_| !self.is_object());
        let paths =
            [Some(mask.to_owned()), Some(format!("result.{mask}")), unwrapped.map(Into::into)];
        for path in paths.into_iter().flatten().filter(|_| mask.contains('.')) {
            // Keys may have dots of their own, so a path can name more than one field.
            for _ in path.split('.') {
                let Some(keys) = masked.as_result().keys(&path) else { break };
                let Some(last) = keys.last() else { break };
                // Where the one field cannot be reached, all of its name go.
                masked = masked.without(&keys).unwrap_or_else(|| masked.without_key(last));
            }
        }
        masked
    }

    /// Definitions are shared with other tools, so this edits a copy of those that are reached.
    fn without_key(&self, key: &str) -> Self {
        let mut root = self.standalone();
        visit_schemas(&mut root, &mut |schema| {
            if let Some(Value::Object(properties)) = schema.get_mut("properties") {
                properties.shift_remove(key);
            }
            if let Some(Value::Array(names)) = schema.get_mut("required") {
                names.retain(|name| name != key);
            }
        });
        Self::new(root, Default::default())
    }

    /// Whether the property at this path can be an array and cannot be an object.
    pub fn is_array(&self, path: &[String]) -> bool {
        let mut schemas = vec![&self.root];
        for name in path {
            let holders = self.forms(&schemas, &["anyOf", "oneOf", "allOf", "items"]);
            schemas = holders.filter_map(|holder| holder["properties"].get(name)).collect();
        }
        let forms = || self.forms(&schemas, &["anyOf", "oneOf", "allOf"]);
        let has = |keyword| forms().any(|form| form.get(keyword).is_some());
        has("items") && !has("properties")
    }

    fn remove(&self, schema: &mut Value, path: &[String], detours: usize) -> bool {
        let (Some((name, rest)), Some(detours)) = (path.split_first(), detours.checked_sub(1))
        else {
            return false;
        };
        let mut removed = false;
        // A definition is shared with other tools, so a copy of it is edited.
        if let Some(mut copy) = self.reference(schema).map(|reference| reference.target.clone())
            && self.remove(&mut copy, path, detours)
            && let (Value::Object(schema), Value::Object(copy)) = (&mut *schema, copy)
        {
            schema.shift_remove("$ref");
            copy.into_iter()
                .for_each(|(keyword, value)| _ = schema.entry(keyword).or_insert(value));
            removed = true;
        }
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("anyOf" | "oneOf" | "allOf", Value::Array(members)) => {
                    members.iter_mut().for_each(|one| removed |= self.remove(one, path, detours));
                }
                ("items", items) => removed |= self.remove(items, path, detours),
                ("required", Value::Array(names)) if rest.is_empty() => names.retain(|n| n != name),
                ("properties", Value::Object(properties)) if rest.is_empty() => {
                    removed |= properties.shift_remove(name).is_some();
                }
                ("properties", Value::Object(properties)) => {
                    let inner = properties.get_mut(name);
                    removed |= inner.is_some_and(|inner| self.remove(inner, rest, MAX_DETOURS));
                }
                _ => {}
            }
        }
        removed
    }
}
