//! What generated types use of `mcpgen-runtime`.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;
use std::hash::Hash;

use mcpgen_runtime::{DecodeError, File, Maybe, Model};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::PlainData;

/// Implements `Model` and nothing else, with only the methods that 0.1 requires.
struct Own;

impl Model for Own {
    fn from_json(_: &Value) -> Result<Self, DecodeError> {
        Ok(Self)
    }

    fn to_json(&self) -> Value {
        Value::Null
    }
}

fn models<T: Model>() {
    let _: fn(&Value) -> Result<T, DecodeError> = T::from_json;
    let _: fn(&T) -> Value = T::to_json;
    implements!(Value, Number, Map<String, Value>, (), bool, String, f64 => Model);
    implements!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, usize => Model);
    implements!(Box<T>, Option<T>, Maybe<T>, Vec<T> => Model);
    implements!(BTreeMap<String, T>, HashMap<String, T> => Model);
    implements!((T,), (T, Own), (T, Own, T), (T, Own, T, T), (T, Own, T, T, T) => Model);
    implements!((T, Own, T, T, T, T), (T, Own, T, T, T, T, T), (T, Own, T, T, T, T, T, T) => Model);
}

fn decode_error<Text: Into<String>>() {
    implements!(DecodeError => std::error::Error + Clone + Eq + PlainData);
    let _: fn(Text) -> DecodeError = DecodeError::new;
}

fn maybe<T>(maybe: Maybe<T>) -> Option<T> {
    implements!(Maybe<u8> => Debug + Copy + Eq + Hash + PlainData);
    implements!(Maybe<String> => Clone);
    implements!(Maybe<f64> => PartialEq);
    implements!(Maybe<T> => Default);
    let _: fn(T) -> Maybe<T> = Maybe::from;
    let _: fn(&Maybe<T>) -> bool = Maybe::is_absent;
    let _: fn(&Maybe<T>) -> Option<&T> = Maybe::value;
    let _: fn(Maybe<T>) -> Option<T> = Maybe::into_value;
    // Users match it without a wildcard, so it can have no further variant.
    match maybe {
        Maybe::Absent | Maybe::Null => None,
        Maybe::Value(value) => Some(value),
    }
}

fn maybe_with_serde<'de, S: Serialize, D: Deserialize<'de>, J: JsonSchema>() {
    implements!(Maybe<S> => Serialize);
    implements!(Maybe<J> => JsonSchema);
    let _ = Maybe::<D>::deserialize::<Value>;
}

fn file<Text: Into<String>, Bytes: AsRef<[u8]>>(file: File) {
    implements!(File => Debug + Clone + Eq + Model + Serialize + DeserializeOwned + PlainData);
    let _: fn(Bytes) -> File = File::from_bytes;
    let _: fn(Text) -> File = File::from_path;
    let _: fn(File, Text) -> File = File::with_filename;
    let _: fn(File, Text) -> File = File::with_content_type;
    let _: [Option<String>; 4] = [file.filename, file.content_type, file.base64, file.path];
}
