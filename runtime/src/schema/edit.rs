//! Adding arguments to a schema, and taking them out.

use serde_json::{Value, json};

use super::Document;

/// Of references and alternatives between one property and the next.
const MAX_DETOURS: usize = 8;

impl Document {
    /// The schema with one more optional argument.
    pub(crate) fn with_argument(self, name: &str, schema: Value) -> Self {
        let (mut root, definitions) = self.into_parts();
        if let Some(root) = root.as_object_mut()
            && let Value::Object(properties) = root.entry("properties").or_insert(json!({}))
        {
            properties.insert(name.to_owned(), schema);
        }
        Self::new(root, definitions)
    }

    /// The schema without the property at this path, if it has one.
    pub(crate) fn without(&self, path: &[String]) -> Option<Self> {
        let mut root = self.root().clone();
        self.remove(&mut root, path, MAX_DETOURS)
            .then(|| Self::new(root, self.definitions().clone()))
    }

    /// Whether the property at this path can be an array and cannot be an object.
    pub(crate) fn is_array(&self, path: &[String]) -> bool {
        let (mut open, mut is_array) = (vec![(self.root(), path, MAX_DETOURS)], false);
        while let Some((schema, path, detours)) = open.pop() {
            let members = ["anyOf", "oneOf", "allOf"].map(|keyword| schema[keyword].as_array());
            let referent = schema["$ref"].as_str().and_then(|to| self.resolve(to));
            let items = schema.get("items").filter(|_| !path.is_empty());
            let forms = members.into_iter().flatten().flatten().chain(referent).chain(items);
            open.extend(forms.filter_map(|form| Some((form, path, detours.checked_sub(1)?))));
            match path.split_first() {
                Some((name, rest)) => {
                    open.extend(schema["properties"].get(name).map(|it| (it, rest, MAX_DETOURS)));
                }
                None if schema.get("properties").is_some() => return false,
                None => is_array |= schema.get("items").is_some(),
            }
        }
        is_array
    }

    fn remove(&self, schema: &mut Value, path: &[String], detours: usize) -> bool {
        let (Some((name, rest)), Some(detours)) = (path.split_first(), detours.checked_sub(1))
        else {
            return false;
        };
        let mut removed = false;
        // A definition is shared with other tools, so a copy of it is edited.
        if let Some(mut copy) = schema["$ref"].as_str().and_then(|to| self.resolve(to)).cloned()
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
