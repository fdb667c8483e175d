//! The macros of mcpgen-runtime.

mod model;

use proc_macro::TokenStream;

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
///
/// In a lenient struct, an optional field that does not decode is kept in `extra`, and a required
/// list or nullable field that is missing is empty.
#[proc_macro_derive(Model, attributes(model))]
pub fn derive_model(input: TokenStream) -> TokenStream {
    model::derive(input.into()).into()
}
