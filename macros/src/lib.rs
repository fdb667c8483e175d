//! The macros of mcpgen-runtime.

mod lock;
mod model;
mod tool;

use proc_macro::TokenStream;

use crate::tool::Kind;

/// Makes a function a tool, which `NAME::tool()` then gives to a server.
///
/// The function may be async or plain, and stays callable. It takes an optional `&Context` and
/// then at most one struct of arguments, which derives `Deserialize` and `JsonSchema`. It returns
/// a serializable value, text, `Content` or `Output`, or a `Result` of one with any error that
/// implements `Display`. Doc comments become the descriptions of the tool and its arguments.
///
/// | `#[mcp_tool(...)]` | Meaning |
/// |---|---|
/// | `read`, `write`, `destructive` | What it does to data. It is a write unless marked. |
/// | `idempotent` | Calling it twice has the effect of calling it once. |
/// | `name = "..."` | Its name, if not the function's. |
/// | `title = "..."` | A short name for people. |
/// | `replace` | It takes the place of the generated tool of its name, and may take that tool's argument type. |
/// | `calls(a, b)` | The tools that it calls, so that one approval covers them all before it starts. |
/// | `price = "$0.01"` | What a call costs, on a server that takes payments. |
/// | `output = Type` | It lists the schema of `Type` as its `outputSchema`. |
/// | `raw_schema` | Its schema is listed as derived, not in the form that every client accepts. |
/// | `operation` | For generated code: the lock describes it. |
#[proc_macro_attribute]
pub fn mcp_tool(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(Kind::Tool, attribute.into(), item.into()).into()
}

/// Makes a function a prompt, which `NAME::prompt()` then gives to a server.
///
/// The function is written as for [`macro@mcp_tool`]. It returns text, which is one message of the
/// user's, a `PromptMessage` or a `Vec` of them, or a `Result` of one. The attribute takes a
/// tool's `name`, `title` and `calls`.
#[proc_macro_attribute]
pub fn mcp_prompt(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(Kind::Prompt, attribute.into(), item.into()).into()
}

/// Makes a function a resource, which `NAME::resource()` then gives to a server.
///
/// The function is written as for [`macro@mcp_tool`]. It returns text, bytes, a serializable value,
/// `Content` or `Output`, or a `Result` of one. Beside a tool's `name`, `title` and `calls`:
///
/// | `#[mcp_resource(...)]` | Meaning |
/// |---|---|
/// | `uri = "team://{repo}/{+path}"` | Its address. Each variable fills the argument of its name, and only one with `+` may hold a `/`. |
/// | `mime_type = "text/markdown"` | Its media type, if not plain text, JSON or unknown bytes. |
#[proc_macro_attribute]
pub fn mcp_resource(attribute: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(Kind::Resource, attribute.into(), item.into()).into()
}

/// Implements `Model`, and serde's `Serialize` and `Deserialize` through it.
///
/// An `Option` field is optional and a `Maybe` field is also nullable. A variant without a field
/// is a constant, and one with a value is an untagged alternative: of those that decode, the one
/// that loses nothing and recognizes most is taken. An enum without alternatives gets `Display`.
///
/// | `#[model(...)]` | On | Meaning |
/// |---|---|---|
/// | `rename = "key"` | a field or a constant | Its name in JSON. |
/// | `required` | an `Option` field | It is always present, and `None` is null. |
/// | `extra` | a map field | It keeps the keys that no field declares. |
/// | `json = "1.5"` | a constant | It stands for this value, which is not a string. |
/// | `other` | a variant with a value | It takes what no other variant can. |
/// | `lenient` | a struct | It describes a reply, which may break its schema. |
/// | `setters` | a struct | Each optional field gets a chainable method of its name. |
/// | `schema = "/definitions/Pet"` | a type | For generated code: it is `JsonSchema`, by this place in the lock. |
///
/// In a lenient struct, an optional field that does not decode is kept in `extra`, and a required
/// list or nullable field that is missing is empty.
#[proc_macro_derive(Model, attributes(model))]
pub fn derive_model(input: TokenStream) -> TokenStream {
    model::derive(input.into()).into()
}

/// Builds a lock into the program, for `Api::new`, in a form that a server starts from sooner.
///
/// As for `include_str!`, the path counts from the current file and the value is a `&'static str`.
/// That text is not the file's, and may change in any release.
#[proc_macro]
pub fn include_lock(path: TokenStream) -> TokenStream {
    lock::expand(&syn::parse_macro_input!(path)).into()
}
