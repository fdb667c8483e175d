//! GraphQL: how a tool becomes a request, and the part of the schema that a server needs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Schema, is_default};

/// How arguments become a GraphQL request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphqlBinding {
    /// Whether it is a query or a mutation.
    pub kind: GraphqlKind,
    /// What is asked for.
    #[serde(flatten)]
    pub request: GraphqlRequest,
    /// The Relay connection that the arguments page, if the result has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connection: Option<GraphqlConnection>,
}

/// The kinds of GraphQL operation that become tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GraphqlKind {
    /// It reads.
    Query,
    /// It writes.
    Mutation,
}

impl GraphqlKind {
    /// Its keyword in a document.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Mutation => "mutation",
        }
    }
}

/// What a GraphQL tool asks for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GraphqlRequest {
    /// A root field. The result is its value.
    Field(GraphqlRoot),
    /// An operation from the user's files. The result is `data`.
    Document(GraphqlDocument),
}

/// A field of the query or the mutation type. Its request is written for each call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphqlRoot {
    /// As the schema spells it.
    pub name: String,
    /// Each is sent as a variable, if it is given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<GraphqlArgument>,
    /// The name of its type, without list or non-null marks.
    #[serde(rename = "type")]
    pub type_name: String,
    /// What is selected by default, without the outer braces. Empty for a scalar or an enum.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub selection: String,
}

/// A named operation, which is sent as it stands.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GraphqlDocument {
    /// The operation's name.
    pub name: String,
    /// The tool's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<GraphqlArgument>,
    /// The operation and the fragments that it uses.
    pub text: String,
    /// The name of the root type that it selects from.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its selection with aliases and inline fragments alone, which says what each key holds.
    pub outline: String,
}

/// An argument of a field, a variable of an operation, or a field of an input object.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GraphqlArgument {
    /// The name on the wire.
    pub name: String,
    /// Its type as a document spells it, such as `[ID!]!`.
    #[serde(rename = "type")]
    pub ty: String,
    /// Whether the server has a value for it when it is left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_default: bool,
    /// The name of the tool's argument, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
}

impl GraphqlArgument {
    /// The name of the tool argument that holds the value.
    pub fn argument(&self) -> &str {
        self.argument.as_deref().unwrap_or(&self.name)
    }

    /// Whether a request is invalid without it.
    pub fn is_required(&self) -> bool {
        self.ty.ends_with('!') && !self.has_default
    }

    /// The name of its type, without list or non-null marks.
    pub fn type_name(&self) -> &str {
        named(&self.ty)
    }
}

/// A Relay connection in a result: an object with `pageInfo`, and `nodes` or `edges`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GraphqlConnection {
    /// The keys that lead to it from the result. None, if it is the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<String>,
    /// The tool argument that takes `pageInfo.endCursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// The tool argument that takes the size of a page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    /// The tool argument that takes `pageInfo.startCursor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    /// The tool argument that takes the size of a page that is counted from the end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<String>,
    /// The dotted path of each field of `pageInfo` that an alias has moved, by the field's name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub aliases: BTreeMap<String, String>,
}

impl GraphqlConnection {
    /// The dotted path from the connection to a field of its `pageInfo`.
    pub fn page_info(&self, field: &str) -> String {
        self.aliases.get(field).cloned().unwrap_or_else(|| format!("pageInfo.{field}"))
    }

    /// Whether a call with these arguments reads the list from its end towards its start.
    pub fn goes_backwards(&self, arguments: &serde_json::Map<String, serde_json::Value>) -> bool {
        let has = |name: &Option<String>| {
            name.as_ref().and_then(|name| arguments.get(name)).is_some_and(|it| !it.is_null())
        };
        let can_go_forwards = self.first.is_some() || self.after.is_some();
        !has(&self.first) && (has(&self.last) || (has(&self.before) && !has(&self.after)))
            || !can_go_forwards
    }
}

/// A named type of the schema. The five built-in scalars are not stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GraphqlType {
    /// Which of the lists below it has.
    pub kind: GraphqlTypeKind,
    /// One line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The fields of an object or an interface.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<GraphqlField>,
    /// The objects that a value of an interface or a union may be.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub possible: Vec<String>,
    /// The interfaces and unions that it belongs to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub within: Vec<String>,
    /// Whether its fields are the queries, the mutations or the subscriptions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_root: bool,
    /// The values of an enum.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<String>,
    /// The fields of an input object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<GraphqlArgument>,
    /// Whether an input object takes exactly one of its fields.
    #[serde(default, skip_serializing_if = "is_default")]
    pub one_of: bool,
}

/// The kinds of named type.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GraphqlTypeKind {
    /// A custom scalar.
    #[default]
    Scalar,
    /// One of several names.
    Enum,
    /// A result with fields.
    Object,
    /// The fields that several objects share.
    Interface,
    /// One of several objects.
    Union,
    /// An argument with fields.
    Input,
}

/// A field of an object or an interface.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GraphqlField {
    /// As the schema spells it.
    pub name: String,
    /// Its type as a document spells it, such as `[Issue!]!`.
    #[serde(rename = "type")]
    pub ty: String,
    /// What it takes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<GraphqlArgument>,
    /// Whether the schema advises against it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// One line.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
}

impl GraphqlField {
    /// The name of its type, without list or non-null marks.
    pub fn type_name(&self) -> &str {
        named(&self.ty)
    }
}

fn named(ty: &str) -> &str {
    ty.trim_matches(['[', ']', '!'])
}

impl GraphqlType {
    /// The type as the catalog keeps it: JSON text, so that a server parses only those it uses.
    pub fn stored(&self) -> Schema {
        Schema::new(&serde_json::to_value(self).expect("texts and lists always serialize"))
    }

    /// The types that its fields, their arguments and its relations name.
    pub(crate) fn referents(&self) -> impl Iterator<Item = &str> {
        let arguments = self.fields.iter().flat_map(|field| &field.arguments).chain(&self.inputs);
        (self.fields.iter().map(GraphqlField::type_name))
            .chain(arguments.map(GraphqlArgument::type_name))
            .chain(self.possible.iter().chain(&self.within).map(String::as_str))
    }
}

impl GraphqlBinding {
    /// The arguments of the field, or the variables of the document.
    pub fn arguments(&self) -> &[GraphqlArgument] {
        match &self.request {
            GraphqlRequest::Field(field) => &field.arguments,
            GraphqlRequest::Document(document) => &document.variables,
        }
    }

    /// The root field, if it is one.
    pub fn field(&self) -> Option<&GraphqlRoot> {
        match &self.request {
            GraphqlRequest::Field(field) => Some(field),
            GraphqlRequest::Document(_) => None,
        }
    }

    /// What selectors see as its method and path. An operation may be named like a root field.
    pub(crate) fn route(&self) -> (&str, &str) {
        match &self.request {
            GraphqlRequest::Field(field) => (self.kind.as_str(), &field.name),
            GraphqlRequest::Document(document) => ("operation", &document.name),
        }
    }
}
