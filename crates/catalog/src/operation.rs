use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    Effect, FunctionBinding, FunctionKind, GraphqlBinding, HttpBinding, Parameter, RpcBinding,
    Schema, is_default,
};

/// One function of the backend, which becomes one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation<S = Schema> {
    /// The tool's name, which is [valid](crate::names::is_valid) and unique in the catalog.
    pub name: String,
    /// A one-line summary.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// What the backend says beyond the title, as Markdown.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub description: Cow<'static, str>,
    /// The first tag names the operation's module.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What a call does to the backend's data.
    pub effect: Effect,
    /// Whether it counts as a write only by its method, and its words say that it reads, as a
    /// search sent by POST does. It is a guess, which the operator may choose to believe.
    #[serde(default, skip_serializing_if = "is_default")]
    pub likely_read: bool,
    /// Whether calling twice has the effect of calling once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub idempotent: bool,
    /// Whether the backend advises against it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// How to call it.
    #[serde(rename = "call")]
    pub binding: Binding,
    /// The arguments: an object schema with `properties`, never a reference.
    pub input: S,
    /// A successful JSON reply, where the backend describes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<S>,
}

impl<S> Operation<S> {
    pub(crate) fn map_schemas(self, keep: impl Fn(S) -> Schema) -> Operation {
        Operation {
            name: self.name,
            title: self.title,
            description: self.description,
            tags: self.tags,
            effect: self.effect,
            likely_read: self.likely_read,
            idempotent: self.idempotent,
            deprecated: self.deprecated,
            binding: self.binding,
            input: keep(self.input),
            result: self.result.map(keep),
        }
    }
}

impl Operation {
    /// An item of `tools/list` under another name, with its hints believed and its schemas as the
    /// server wrote them. An item without a name gives nothing.
    pub fn from_mcp_tool(tool: &Value, name: String) -> Option<Self> {
        let hints = &tool["annotations"];
        let text = |value: &Value| value.as_str().map(|text| text.trim().replace("\r\n", "\n"));
        let title = text(&tool["title"]).or_else(|| text(&hints["title"])).unwrap_or_default();
        let effect = if hints["readOnlyHint"] == true {
            Effect::Read
        } else if hints["destructiveHint"] == true {
            Effect::Destructive
        } else {
            Effect::Write
        };
        let mut input = tool["inputSchema"].as_object().cloned().unwrap_or_default();
        input.insert("type".into(), "object".into());
        if !input.get("properties").is_some_and(Value::is_object) {
            input.insert("properties".into(), json!({}));
        }
        Some(Self {
            name,
            title: title.split_whitespace().collect::<Vec<_>>().join(" "),
            description: text(&tool["description"]).unwrap_or_default().into(),
            tags: Vec::new(),
            effect,
            likely_read: false,
            idempotent: effect == Effect::Read || hints["idempotentHint"] == true,
            deprecated: false,
            binding: Binding::Mcp(McpBinding { tool: tool["name"].as_str()?.to_owned() }),
            input: Schema::new(&input.into()),
            result: Some(&tool["outputSchema"]).filter(|it| it.is_object()).map(Schema::new),
        })
    }

    /// The schemas of its result, if it has one, and of its arguments.
    pub fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.result.iter().chain([&self.input])
    }

    /// Corrects its effect. A GET that writes is no longer safe to repeat, and a POST that reads is.
    pub fn set_effect(&mut self, effect: Effect) {
        if effect != self.effect {
            self.idempotent &= self.effect != Effect::Read;
            self.idempotent |= effect == Effect::Read;
            self.effect = effect;
        }
    }
}

impl FunctionBinding {
    /// The function's operation, with what its path and kind alone tell.
    pub fn operation(self, bind: fn(Self) -> Binding, name: String, input: Schema) -> Operation {
        let module = self.path.rsplit_once(':').map_or(&*self.path, |(module, _)| module);
        let module = module.strip_suffix(".js").unwrap_or(module);
        Operation {
            name,
            title: String::new(),
            description: format!("Runs the {} `{}`.", self.kind.as_str(), self.path).into(),
            tags: Vec::from_iter((!module.is_empty()).then(|| module.to_owned())),
            effect: self.kind.effect(),
            likely_read: false,
            idempotent: self.kind == FunctionKind::Query,
            deprecated: false,
            binding: bind(self),
            input,
            result: None,
        }
    }
}

/// How an operation's arguments reach the backend.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binding {
    /// A route from an OpenAPI or Swagger description.
    Http(HttpBinding),
    /// A function of a Lunora deployment.
    Lunora(FunctionBinding),
    /// A function of a Convex deployment.
    Convex(FunctionBinding),
    /// A method from an OpenRPC document.
    JsonRpc(RpcBinding),
    /// A root field of a GraphQL schema, or an operation on it.
    Graphql(GraphqlBinding),
    /// A tool of an MCP server.
    Mcp(McpBinding),
}

/// A tool of an MCP server. Where the server is stands in `mcpgen.toml`, since a command or an
/// address may hold a secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct McpBinding {
    /// The server's own name for it.
    pub tool: String,
}

impl Binding {
    /// What the backend knows the operation by, such as `GET /pets/{id}`. It identifies the
    /// operation from one pull to the next, whatever the tool is called.
    pub fn address(&self) -> String {
        match self.route() {
            ("", path) => path.to_owned(),
            (method, path) => format!("{method} {path}"),
        }
    }

    /// The method, which only a route and GraphQL have, and the path.
    pub fn route(&self) -> (&str, &str) {
        match self {
            Self::Http(http) => (&http.method, &http.path),
            Self::Lunora(function) | Self::Convex(function) => ("", &function.path),
            Self::JsonRpc(rpc) => ("", &rpc.method),
            Self::Graphql(graphql) => graphql.route(),
            Self::Mcp(mcp) => ("", &mcp.tool),
        }
    }

    /// Whether both name one function of a deployment, of the same kind.
    pub fn is_same_function(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Lunora(a), Self::Lunora(b)) | (Self::Convex(a), Self::Convex(b)) => {
                (&a.path, a.kind) == (&b.path, b.kind)
            }
            _ => false,
        }
    }

    /// The server that the operation names for itself.
    pub fn base_url(&self) -> Option<&str> {
        match self {
            Self::JsonRpc(rpc) => rpc.base_url.as_deref(),
            _ => self.http()?.base_url.as_deref(),
        }
    }

    /// Whether the backend may accept a call and finish it later.
    pub fn may_be_accepted(&self) -> bool {
        self.http().is_some_and(|http| http.accepted)
    }

    /// The route, if it is one.
    pub fn http(&self) -> Option<&HttpBinding> {
        match self {
            Self::Http(http) => Some(http),
            _ => None,
        }
    }

    /// The GraphQL request, if it is one.
    pub fn graphql(&self) -> Option<&GraphqlBinding> {
        match self {
            Self::Graphql(graphql) => Some(graphql),
            _ => None,
        }
    }

    /// The arguments that have a place of their own in the request.
    pub fn parameters(&self) -> &[Parameter] {
        self.http().map_or(&[], |http| &http.parameters)
    }
}
