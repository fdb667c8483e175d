//! The `JsonSchema` of generated types, which is what their lock says.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use mcpgen_catalog::{Catalog, Schema};
use mcpgen_core::Model;
use mcpgen_schema::{Definitions, Document};
use schemars::SchemaGenerator;
use serde_json::{Value, json};

/// Where a generated type's schema is.
pub struct LockedSchema {
    /// The text of the lock.
    pub lock: &'static str,
    /// The type's module, whose parent is its API's.
    pub module: &'static str,
    /// `/definitions/NAME` or `/operations/NAME/input` or `/result`, and a JSON pointer from there.
    /// A schema that the lock has only in pieces stands here itself.
    pub place: &'static str,
    /// Whether the type can only be an object.
    pub is_struct: bool,
}

struct Lock {
    catalog: Catalog,
    definitions: Arc<Definitions>,
}

impl LockedSchema {
    /// The schema of `T`. The definitions that it reaches are added to the generator's.
    pub fn of<T: Model>(&self, generator: &mut SchemaGenerator) -> schemars::Schema {
        self.schema(T::from_json(&Value::Null).is_ok(), generator)
    }

    fn schema(&self, takes_null: bool, generator: &mut SchemaGenerator) -> schemars::Schema {
        let lock = read(self.lock);
        // This fails for a schema that is nested too deeply, or a lock that was edited. Decoding the
        // type still checks the value then, and so does the operation that it is sent to.
        let mut schema = self.find(&lock.catalog).unwrap_or_else(|| json!({}));
        // The schema is that of the type's place, which may allow more than the type alone.
        if !takes_null {
            forbid_null(&mut schema);
        }
        if self.is_struct {
            schema["type"] = "object".into();
        }
        // No Rust name has a dot, so neither the user's types nor another API's can clash.
        let api = self.module.rsplit_once("::").map_or(self.module, |(api, _)| api);
        let prefix = format!("{}.", api.replace("::", "."));
        let path = generator.settings().definitions_path.trim_matches(['#', '/']).to_owned();
        let document = Document::new(schema, lock.definitions.clone());
        let schema = document.embed(generator.definitions_mut(), &path, &prefix);
        schema.try_into().unwrap_or_default()
    }

    fn find(&self, catalog: &Catalog) -> Option<Value> {
        let Some(place) = self.place.strip_prefix('/') else { return self.place.parse().ok() };
        let mut steps = place.splitn(3, '/');
        let (table, name, rest) = (steps.next()?, steps.next()?, steps.next());
        let mut root = match table {
            "definitions" => catalog.definitions.get(name)?.parse().ok()?,
            _ => {
                let operation = catalog.operations.iter().find(|it| it.name == name)?;
                let mut input = operation.input.parse().ok()?;
                // Unlike any other object, the arguments are closed unless they say otherwise.
                input.as_object_mut()?.entry("additionalProperties").or_insert(false.into());
                Schema::allow_text_files(&mut input);
                let result = operation.result.as_ref().and_then(|it| it.parse().ok());
                json!({ "input": input, "result": result })
            }
        };
        let pointer = rest.map(|rest| format!("/{rest}")).unwrap_or_default();
        root.pointer_mut(&pointer).map(Value::take).filter(Value::is_object)
    }
}

/// Each lock is parsed once, when the first of its types is asked for a schema.
fn read(text: &'static str) -> Arc<Lock> {
    static LOCKS: Mutex<BTreeMap<(usize, usize), Arc<Lock>>> = Mutex::new(BTreeMap::new());
    let mut locks = LOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    let lock = locks.entry((text.as_ptr().addr(), text.len())).or_insert_with(|| {
        let catalog = Catalog::from_static_lock(text).unwrap_or_default();
        let definitions = Arc::new(Definitions::new(catalog.definitions.clone()));
        Arc::new(Lock { catalog, definitions })
    });
    lock.clone()
}

fn forbid_null(schema: &mut Value) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_mut_slice() {
            schema["type"] = only.take();
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(members)) = schema.get_mut("anyOf") {
        members.retain(|member| member["type"] != "null" && member["enum"] != json!([null]));
        members.iter_mut().for_each(forbid_null);
    }
}
