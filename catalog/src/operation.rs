use serde::{Deserialize, Serialize};

use crate::{FunctionBinding, HttpBinding, McpBinding, Parameter, RpcBinding, Schema, is_default};

/// One function of the backend, which becomes one tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation<S = Schema> {
    /// The tool's name: `[a-z0-9_]`, at most 64 characters, unique in the catalog.
    pub name: String,
    /// A one-line summary.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    /// What the backend says beyond the title, as Markdown.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The first tag names the operation's module.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What a call does to the backend's data.
    pub effect: Effect,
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
            idempotent: self.idempotent,
            deprecated: self.deprecated,
            binding: self.binding,
            input: keep(self.input),
            result: self.result.map(keep),
        }
    }
}

impl Operation {
    /// Corrects its effect. A GET that writes is no longer safe to repeat, and a POST that reads is.
    pub fn set_effect(&mut self, effect: Effect) {
        if effect != self.effect {
            self.idempotent &= self.effect != Effect::Read;
            self.idempotent |= effect == Effect::Read;
            self.effect = effect;
        }
    }
}

/// What a tool does to the data behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// Changes nothing.
    Read,
    /// May change something. An unknown effect counts as this.
    Write,
    /// May delete something.
    Destructive,
}

impl Effect {
    /// The word for it in locks, configuration and messages.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Destructive => "destructive",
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
    /// A tool of an MCP server.
    Mcp(McpBinding),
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

    /// The HTTP method, which only a route has, and the path.
    pub fn route(&self) -> (&str, &str) {
        match self {
            Self::Http(http) => (&http.method, &http.path),
            Self::Lunora(function) | Self::Convex(function) => ("", &function.path),
            Self::JsonRpc(rpc) => ("", &rpc.method),
            Self::Mcp(mcp) => ("", &mcp.tool),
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

    /// The arguments that have a place of their own in the request.
    pub fn parameters(&self) -> &[Parameter] {
        self.http().map_or(&[], |http| &http.parameters)
    }
}
