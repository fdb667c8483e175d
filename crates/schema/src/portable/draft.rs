//! A schema while it is being written.
//!
//! It borrows from the full schema. A tree of `Value`s would copy and hash every key and text, which
//! is half the work of listing a large API.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Json<'d> {
    /// A part of the full schema, as it is.
    Given(&'d Value),
    Text(Cow<'d, str>),
    Count(usize),
    List(Vec<Json<'d>>),
    Object(Object<'d>),
}

/// Its members, in the order in which they are written.
#[derive(Debug, Clone, Default)]
pub(super) struct Object<'d>(Vec<(&'d str, Json<'d>)>);

impl<'d> Object<'d> {
    pub(super) fn with(key: &'d str, value: impl Into<Json<'d>>) -> Self {
        let mut object = Self::default();
        object.push(key, value);
        object
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(super) fn get(&self, key: &str) -> Option<&Json<'d>> {
        self.0.iter().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub(super) fn get_mut(&mut self, key: &str) -> Option<&mut Json<'d>> {
        self.0.iter_mut().find(|(known, _)| *known == key).map(|(_, value)| value)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Json<'d>> {
        self.0.iter().map(|(_, value)| value)
    }

    /// Adds a key that is not there yet.
    pub(super) fn push(&mut self, key: &'d str, value: impl Into<Json<'d>>) {
        self.0.push((key, value.into()));
    }

    /// Adds a key, or gives it a new value in its old place.
    pub(super) fn set(&mut self, key: &'d str, value: impl Into<Json<'d>>) {
        match self.get_mut(key) {
            Some(old) => *old = value.into(),
            None => self.push(key, value),
        }
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.0.retain(|(known, _)| *known != key);
    }

    pub(super) fn to_map(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(map)) => map,
            _ => unreachable!("it serializes as a map with strings for keys"),
        }
    }
}

/// As in JSON, the order of keys does not count.
impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.0.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<'d> From<&'d str> for Json<'d> {
    fn from(text: &'d str) -> Self {
        Self::Text(text.into())
    }
}

impl<'d> From<Object<'d>> for Json<'d> {
    fn from(object: Object<'d>) -> Self {
        Self::Object(object)
    }
}

impl<'d, T: Into<Json<'d>>> FromIterator<T> for Json<'d> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Given(value) => value.serialize(serializer),
            Self::Text(text) => text.serialize(serializer),
            Self::Count(count) => count.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Object(object) => object.serialize(serializer),
        }
    }
}

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}
