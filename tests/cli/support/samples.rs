//! Seeded values that are valid for a schema in a lock.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub(crate) struct Samples<'a> {
    pub lock: &'a Value,
    pub rng: Rng,
}

impl Samples<'_> {
    /// The lock's tools, each with arguments for it.
    pub(crate) fn calls(&mut self) -> Vec<(String, Value)> {
        let operations = self.lock["operations"].as_array().unwrap().iter();
        let call = |operation: &Value| {
            let mut input = operation["input"].clone();
            input["additionalProperties"] = false.into();
            (operation["name"].as_str().unwrap().to_owned(), self.value(&input, 4))
        };
        operations.map(call).collect()
    }

    fn value(&mut self, schema: &Value, depth: u8) -> Value {
        if let Some(name) = schema["$ref"].as_str().and_then(|to| to.rsplit('/').next()) {
            return self.value(&self.lock["definitions"][name], depth);
        }
        if let Some(values) = schema["enum"].as_array() {
            return self.pick(values);
        }
        if let Some(members) = schema["anyOf"].as_array() {
            let member = self.pick(members);
            return self.value(&member, depth);
        }
        let kind = match &schema["type"] {
            Value::Array(kinds) => self.pick(kinds),
            Value::Null => return self.pick(&[json!(null), json!([1, {"a": null}]), json!("x")]),
            kind => kind.clone(),
        };
        match kind.as_str().unwrap() {
            "null" => Value::Null,
            "boolean" => self.rng.bool().into(),
            "integer" => self.pick(&[0, -1, (1 << 53) + 1, i64::MIN, i64::MAX].map(Value::from)),
            "number" => self.pick(&[json!(2), json!(-0.25), json!(1e-7), json!(u64::MAX)]),
            "string" => self.pick(&["", "a b&c=d", "null", "7", "é\n\"💡"].map(Value::from)),
            "array" => self.array(schema, depth),
            _ => self.object(schema, depth).into(),
        }
    }

    fn array(&mut self, schema: &Value, depth: u8) -> Value {
        match schema["prefixItems"].as_array() {
            Some(items) => items.iter().map(|item| self.value(item, depth)).collect(),
            None => (0..self.rng.u8(..3)).map(|_| self.value(&schema["items"], depth)).collect(),
        }
    }

    fn object(&mut self, schema: &Value, depth: u8) -> Map<String, Value> {
        let mut fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
        let unknown = "not declared".to_owned();
        if schema["additionalProperties"] != false {
            fields.push((&unknown, &schema["additionalProperties"]));
        }
        self.rng.shuffle(&mut fields);
        let mut object = Map::new();
        for (name, field) in fields {
            let required =
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
            if required || (depth > 0 && self.rng.bool()) {
                object.insert(name.clone(), self.value(field, depth.saturating_sub(1)));
            }
        }
        object
    }

    fn pick(&mut self, values: &[Value]) -> Value {
        self.rng.choice(values).unwrap().clone()
    }
}
