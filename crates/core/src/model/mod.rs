//! The JSON codec of generated types, which loses nothing and compiles quickly.
//!
//! `#[derive(Model)]` writes only tables and assignments. The work is done by the functions in
//! [`mod@derive`], which take trait objects so that they are compiled once and not for each type.

mod enums;
mod error;
mod file;
mod fit;
mod maybe;
mod setter;
mod standard;
mod structs;
#[cfg(test)]
mod tests;

use serde_json::Value;

pub use self::error::DecodeError;
pub use self::file::File;
pub use self::maybe::Maybe;
pub use self::setter::IntoField;

/// A type that is read from JSON and written back unchanged.
///
/// For every input that its schema allows, decoding and then encoding gives the same JSON, apart
/// from the order of keys. Constraints such as ranges and patterns are left to the validator.
///
/// ```
/// use mcpgen_runtime::serde_json::json;
/// use mcpgen_runtime::{Maybe, Model};
///
/// #[derive(Model)]
/// struct Patch {
///     title: Option<String>,
///     #[model(rename = "assigneeId")]
///     assignee_id: Maybe<i64>,
/// }
///
/// let sent = json!({"assigneeId": null});
/// let patch = Patch::from_json(&sent)?;
/// assert_eq!(patch.assignee_id, Maybe::Null);
/// assert_eq!(patch.to_json(), sent);
/// # Ok::<(), mcpgen_runtime::DecodeError>(())
/// ```
pub trait Model: Sized {
    /// Decodes a value.
    fn from_json(value: &Value) -> Result<Self, DecodeError>;

    /// Encodes a value.
    fn to_json(&self) -> Value;

    /// Whether an optional field that holds this is left out.
    #[doc(hidden)]
    fn is_absent(&self) -> bool {
        false
    }
}

/// What the expansion of `#[derive(Model)]` calls.
#[allow(missing_docs)]
pub mod derive {
    use std::fmt;
    pub use std::option::Option::{self, None, Some};
    pub use std::result::Result::{self, Err, Ok};

    pub use schemars::{JsonSchema, Schema, SchemaGenerator};
    pub use serde::{Deserialize, Deserializer, Serialize, Serializer};
    pub use serde_json::Value;

    pub use super::enums::{Constant, Union, constant, constant_index, read_union};
    pub use super::setter::{IntoField, set};
    pub use super::structs::{Struct, filled};
    pub use super::{DecodeError, Model};

    pub type Decoded<T> = Result<T, DecodeError>;
    /// An expansion cannot say `str` itself, which a tool of that name would hide.
    pub type Name = std::borrow::Cow<'static, str>;

    /// [`Model::to_json`] behind a trait object.
    pub trait Encode {
        fn encode(&self) -> Value;
        fn is_left_out(&self) -> bool;
    }

    impl<T: Model> Encode for T {
        fn encode(&self) -> Value {
            self.to_json()
        }

        fn is_left_out(&self) -> bool {
            self.is_absent()
        }
    }

    pub fn serialize<S: Serializer>(model: &dyn Encode, serializer: S) -> Result<S::Ok, S::Error> {
        model.encode().serialize(serializer)
    }

    pub fn deserialize<'de, T: Model, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
        T::from_json(&Value::deserialize(source)?).map_err(serde::de::Error::custom)
    }

    /// Writes a string without its quotes, and any other value as JSON.
    pub fn display(model: &dyn Encode, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match model.encode() {
            Value::String(text) => f.pad(&text),
            other => f.pad(&other.to_string()),
        }
    }
}
