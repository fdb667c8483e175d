//! A method's parameters, as the arguments of a tool.

use mcpgen_catalog::{RpcParameter, Schema};
use serde_json::{Map, Value, json};

use super::Lowering;
use crate::source::node::Node;
use crate::source::operations::argument_names;
use crate::source::prose::prose;

impl<'d> Lowering<'_, 'd> {
    /// A parameter that cannot be read still holds its position, and takes any value.
    pub(super) fn parameters(
        &mut self,
        method: Node<'d>,
        tool: &str,
    ) -> (Vec<RpcParameter>, Value) {
        let nodes: Vec<_> = method
            .list("params")
            .map(|node| self.documents.resolve(node).unwrap_or(node))
            .collect();
        let wire_names: Vec<_> =
            nodes.iter().map(|node| node.text("name").unwrap_or_default()).collect();
        let arguments = argument_names(&Vec::from_iter(wire_names.iter().map(AsRef::as_ref)));

        let (mut parameters, mut properties, mut required) = (Vec::new(), Map::new(), Vec::new());
        for ((node, name), argument) in nodes.into_iter().zip(wire_names).zip(arguments) {
            let schema = self.parameter_schema(node, tool);
            let is_optional = !node.is("required");
            let whole = if is_optional { self.schemas.inline(&schema) } else { Value::Null };
            parameters.push(RpcParameter {
                argument: (argument != name).then(|| argument.clone()),
                name: name.into_owned(),
                default: whole.get("default").cloned(),
                nullable: admits_null(&whole),
            });
            required.extend((!is_optional).then(|| argument.clone()));
            properties.insert(argument, schema);
        }
        (parameters, Schema::closed_object(properties, required))
    }

    fn parameter_schema(&mut self, parameter: Node<'d>, tool: &str) -> Value {
        let schema = parameter.get("schema").map(|schema| self.schemas.lower(schema, tool));
        let mut schema = schema.unwrap_or(json!({}));
        let texts = ["description", "summary"].map(|key| prose(self.documents, parameter, key));
        if let Some(text) = texts.into_iter().find(|text| !text.is_empty()) {
            schema["description"] = text.into();
        }
        if parameter.is("deprecated") {
            schema["deprecated"] = true.into();
        }
        schema
    }
}

fn admits_null(schema: &Value) -> bool {
    Schema::has_type(schema, "null")
        || schema["anyOf"].as_array().is_some_and(|all| all.iter().any(admits_null))
}
