//! [`Model`] for the types of the standard library and of `serde_json`.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Map, Number, Value};

use super::{DecodeError, Model, fit};

/// Above this a float no longer stands for one particular integer.
const EXACT_FLOATS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

impl Model for Value {
    fn from_json(value: &Value) -> Result<Self, DecodeError> {
        Ok(value.clone())
    }

    fn to_json(&self) -> Value {
        self.clone()
    }
}

/// The arguments of an operation that takes none, or a result that is of no interest.
impl Model for () {
    fn from_json(_: &Value) -> Result<Self, DecodeError> {
        fit::inexact();
        Ok(())
    }

    fn to_json(&self) -> Value {
        Value::Object(Map::new())
    }
}

macro_rules! leaves {
    ($($leaf:ty, $wanted:literal, $read:expr;)*) => {$(
        impl Model for $leaf {
            fn from_json(value: &Value) -> Result<Self, DecodeError> {
                $read(value).ok_or_else(|| DecodeError::expected($wanted, value))
            }

            fn to_json(&self) -> Value {
                self.clone().into()
            }
        }
    )*};
}

leaves! {
    bool, "a boolean", Value::as_bool;
    String, "a string", |value: &Value| value.as_str().map(str::to_owned);
    Number, "a number", |value: &Value| value.as_number().cloned();
    f64, "a number", float;
    Map<String, Value>, "an object", |value: &Value| value.as_object().cloned();
}

fn float(value: &Value) -> Option<f64> {
    if !value.is_f64() {
        fit::inexact();
    }
    value.as_f64()
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Model for $integer {
            fn from_json(value: &Value) -> Result<Self, DecodeError> {
                integer(value)?.try_into().map_err(|_| {
                    let (min, max) = (Self::MIN, Self::MAX);
                    DecodeError::new(format!("expected an integer from {min} to {max}"))
                })
            }

            fn to_json(&self) -> Value {
                (*self).into()
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// Holds the ranges of both `i64` and `u64`. Anything beyond them is written as a float.
impl Model for i128 {
    fn from_json(value: &Value) -> Result<Self, DecodeError> {
        integer(value)
    }

    fn to_json(&self) -> Value {
        Number::from_i128(*self).map_or_else(|| (*self as f64).into(), Value::Number)
    }
}

/// JSON Schema counts `3.0` as an integer.
fn integer(value: &Value) -> Result<i128, DecodeError> {
    let whole_float = || {
        let whole = value.as_f64().filter(|f| f.fract() == 0.0 && f.abs() <= EXACT_FLOATS)?;
        fit::inexact();
        Some(whole as i128)
    };
    let integer = value.as_number().and_then(Number::as_i128).or_else(whole_float);
    integer.ok_or_else(|| DecodeError::expected("a 64-bit integer", value))
}

impl<T: Model> Model for Box<T> {
    fn from_json(value: &Value) -> Result<Self, DecodeError> {
        T::from_json(value).map(Self::new)
    }

    fn to_json(&self) -> Value {
        T::to_json(self)
    }
}

/// `None` is null, except as an optional field, where it is left out.
impl<T: Model> Model for Option<T> {
    fn from_json(value: &Value) -> Result<Self, DecodeError> {
        if value.is_null() { Ok(None) } else { T::from_json(value).map(Some) }
    }

    fn to_json(&self) -> Value {
        match self {
            Some(value) => value.to_json(),
            None => Value::Null,
        }
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

// Collections are walked by plain loops, which compile to much less than iterator adapters do.
impl<T: Model> Model for Vec<T> {
    fn from_json(value: &Value) -> Result<Self, DecodeError> {
        let items = array(value)?;
        let mut decoded = Self::with_capacity(items.len());
        while decoded.len() < items.len() {
            decoded.push(item(items, decoded.len())?);
        }
        Ok(decoded)
    }

    fn to_json(&self) -> Value {
        encode_array(self.len(), &|index| self[index].to_json())
    }
}

fn array(value: &Value) -> Result<&[Value], DecodeError> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| DecodeError::expected("an array", value))
}

fn item<T: Model>(items: &[Value], index: usize) -> Result<T, DecodeError> {
    match T::from_json(&items[index]) {
        Err(error) => Err(error.at_index(index)),
        decoded => decoded,
    }
}

fn encode_array(length: usize, item: &dyn Fn(usize) -> Value) -> Value {
    (0..length).map(item).collect()
}

pub(super) fn object(value: &Value) -> Result<&Map<String, Value>, DecodeError> {
    value.as_object().ok_or_else(|| DecodeError::expected("an object", value))
}

macro_rules! maps {
    ($($map:ident)*) => {$(
        impl<T: Model> Model for $map<String, T> {
            fn from_json(value: &Value) -> Result<Self, DecodeError> {
                let mut decoded = Self::new();
                for (key, member) in object(value)? {
                    match T::from_json(member) {
                        Ok(member) => decoded.insert(key.clone(), member),
                        Err(error) => return Err(error.at_key(key)),
                    };
                }
                Ok(decoded)
            }

            fn to_json(&self) -> Value {
                let mut object = Map::new();
                for (key, member) in self {
                    object.insert(key.clone(), member.to_json());
                }
                Value::Object(object)
            }
        }
    )*};
}

maps!(BTreeMap HashMap);

fn array_of(length: usize, value: &Value) -> Result<&[Value], DecodeError> {
    match array(value)? {
        items if items.len() == length => Ok(items),
        items => Err(DecodeError::new(format!("expected {length} items, found {}", items.len()))),
    }
}

macro_rules! tuples {
    ($($length:literal: $($item:ident $index:tt),+;)*) => {$(
        impl<$($item: Model),+> Model for ($($item,)+) {
            fn from_json(value: &Value) -> Result<Self, DecodeError> {
                let items = array_of($length, value)?;
                Ok(($(item(items, $index)?,)+))
            }

            fn to_json(&self) -> Value {
                Value::Array(vec![$(self.$index.to_json()),+])
            }
        }
    )*};
}

tuples! {
    1: A 0;
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
    7: A 0, B 1, C 2, D 3, E 4, F 5, G 6;
    8: A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7;
}
