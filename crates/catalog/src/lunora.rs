//! Lunora's function list. A pull reads it, and so does a server that follows the live list.

use serde_json::{Map, Value, json};

use crate::names::{Naming, Unnamed};
use crate::{Binding, FunctionBinding, FunctionKind, Operation, Scalar, Schema};

/// The route that lists the functions, under a deployment's URL.
pub const FUNCTIONS_ROUTE: &str = "_lunora/admin/functions";

/// The mutation that starts an agent. Agents have a switch of their own, so it is never a tool.
pub const AGENT_RUN: &str = "agents:agentRun";

/// The mutations by which a person answers an agent that has asked for approval or for a secret.
const FOR_A_PERSON: [&str; 3] =
    ["agents:agentResolveApproval", "agents:agentSupplySecret", "agents:agentDeclineSecret"];

/// Each function's made-up route in the OpenAPI document starts with this.
pub const OPENAPI_ROUTE: &str = "/_lunora/rpc#";

/// The start of the paths of admin functions, which share the endpoint of ordinary ones.
const RESERVED: &str = "__lunora_";

/// A public function.
#[derive(Debug, Clone, PartialEq)]
pub struct Function {
    /// Such as `notes:add`.
    pub path: String,
    /// What it may do.
    pub kind: FunctionKind,
    /// Its argument descriptors, as listed. They are one level deep.
    pub args: Option<Vec<Value>>,
}

impl Function {
    /// The function of this path and kind, or why it is not offered.
    pub fn new(path: Option<&str>, kind: Option<&str>) -> Result<Self, &'static str> {
        match (path, kind.and_then(FunctionKind::named)) {
            (None | Some(""), _) => Err("it has no path"),
            (Some(AGENT_RUN), _) => Err("it starts agents, which have a switch of their own"),
            (Some(path), _) if path.starts_with(RESERVED) => Err("its path is reserved"),
            (_, None) => Err("it is not a query, a mutation or an action"),
            (Some(path), Some(kind)) => Ok(Self { path: path.to_owned(), kind, args: None }),
        }
    }

    /// Reads an entry of the list.
    pub fn listed(entry: &Value) -> Result<Self, &'static str> {
        if entry["visibility"] == "internal" {
            return Err("it is internal");
        }
        let function = Self::new(entry["path"].as_str(), entry["kind"].as_str())?;
        Ok(Self { args: entry["args"].as_array().cloned(), ..function })
    }

    /// Whether it gives an answer that must come from a person.
    pub fn is_for_a_person(&self) -> bool {
        FOR_A_PERSON.contains(&self.path.as_str())
    }

    /// The schema of its arguments as far as the descriptors tell, and those of unknown kinds.
    pub fn shallow_input(&self) -> (Value, Vec<&Value>) {
        let (mut properties, mut required, mut unknown) = (Map::new(), Vec::new(), Vec::new());
        for descriptor in self.args.iter().flatten() {
            let schema = descriptor["kind"].as_str().and_then(|kind| of_kind(kind, descriptor));
            unknown.extend(schema.is_none().then_some(descriptor));
            let Some(name) = descriptor["name"].as_str() else { continue };
            let is_new = properties.insert(name.into(), schema.unwrap_or(json!({}))).is_none();
            // The deployment lets an `any` be left out, whatever its descriptor says.
            if is_new && descriptor["optional"] != true && descriptor["kind"] != "any" {
                required.push(name.to_owned());
            }
        }
        let mut input = Schema::object(properties, required);
        if self.args.is_none() {
            input["additionalProperties"] = json!({});
        }
        (input, unknown)
    }

    /// Its operation. `input` is an object schema, which gains the argument that chooses a shard.
    pub fn operation(&self, name: String, mut input: Value) -> Operation {
        let mut shard = "shardKey".to_owned();
        while input["properties"].get(&shard).is_some() {
            shard.insert(0, '_');
        }
        input["properties"][&shard] = shard_schema();
        if input.get("additionalProperties").is_none() {
            input["additionalProperties"] = false.into();
        }
        let (path, kind) = (self.path.clone(), self.kind);
        let binding = FunctionBinding { path, kind, shard_argument: Some(shard) };
        binding.operation(Binding::Lunora, name, Schema::new(&input))
    }
}

impl Binding {
    /// Whether it gives an answer that must come from a person. No server offers it as a tool, even
    /// from a document that was read as plain OpenAPI.
    pub fn is_for_a_person(&self) -> bool {
        let (_, path) = self.route();
        FOR_A_PERSON.contains(&path.strip_prefix(OPENAPI_ROUTE).unwrap_or(path))
    }
}

/// An argument's schema from a typed document, with the type from the function list where it has
/// none, if that adds anything. The document is made from source text, and gives up on a validator
/// that is not spelt out there. The list is made from the running code.
pub fn filled_in(documented: &Value, listed: &Value) -> Option<Value> {
    if documented["type"] == "array" && listed["type"] == "array" {
        let items = documented.get("items").unwrap_or(&Value::Bool(true));
        let (items, mut array) = (filled_in(items, &listed["items"])?, documented.clone());
        array["items"] = items;
        return Some(array);
    }
    if has_type(documented) || !has_type(listed) {
        return None;
    }
    let mut schema = listed.clone();
    schema.as_object_mut()?.extend(documented.as_object().cloned().unwrap_or_default());
    Some(schema)
}

/// Whether a lowered schema says what its values are.
pub fn has_type(schema: &Value) -> bool {
    ["type", "anyOf", "enum", "$ref"].iter().any(|keyword| schema.get(keyword).is_some())
}

/// The schema of the argument that chooses a shard.
pub fn shard_schema() -> Value {
    json!({ "type": "string", "description": "The shard to run on. Leave it out for the default." })
}

/// The tool name of each function.
pub fn names(functions: &[Function], naming: &Naming) -> Vec<String> {
    let unnamed = functions.iter().map(|it| Unnamed { id: Some(&it.path), address: &it.path });
    naming.assign(&Vec::from_iter(unnamed))
}

/// What an id of this table is, in words.
pub fn id_description(table: &str) -> String {
    format!("The id of a row in `{table}`.")
}

fn of_kind(kind: &str, descriptor: &Value) -> Option<Value> {
    Some(match kind {
        "string" | "boolean" | "null" | "number" => json!({ "type": kind }),
        "bigint" => Scalar::BigInt.schema(),
        "bytes" => Scalar::Bytes.schema(),
        "date" | "timestamp" => {
            json!({ "type": "integer", "description": "Milliseconds since 1970, UTC." })
        }
        "id" => match descriptor["table"].as_str() {
            Some(table) => json!({ "type": "string", "description": id_description(table) }),
            None => json!({ "type": "string" }),
        },
        "storage" => json!({ "type": "string", "description": "The key of a stored object." }),
        "geoPoint" => json!({
            "type": "object",
            "properties": {
                "lat": { "type": "number", "minimum": -90, "maximum": 90 },
                "lng": { "type": "number", "minimum": -180, "maximum": 180 },
            },
            "required": ["lat", "lng"],
        }),
        "array" => {
            let items = descriptor["element"].as_str().and_then(|it| of_kind(it, &Value::Null));
            json!({ "type": "array", "items": items.unwrap_or(json!({})) })
        }
        "object" | "record" => json!({ "type": "object" }),
        "literal" | "union" | "any" | "from" | "unknown" => json!({}),
        _ => return None,
    })
}
