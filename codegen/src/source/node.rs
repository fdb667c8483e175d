//! A parsed file, and the values in it.

use std::borrow::Cow;
use std::ptr;

use serde_json::Value;
use url::Url;

use super::fetch::without_userinfo;

#[derive(Default)]
pub(super) struct Document {
    pub(super) value: Value,
    /// Its path or URL as messages show it.
    pub(super) name: String,
    /// What its references are relative to. A description that was given as text has none.
    pub(super) url: Option<Url>,
    /// Flaws in how it was found or written.
    pub(super) remarks: Vec<String>,
    /// The backend that gave this document when it was asked to describe itself.
    pub(super) backend: Option<Url>,
}

impl Document {
    /// The same document, as the answer of the backend at this URL.
    pub(super) fn found_at(self, backend: &Url) -> Self {
        let url = Some(without_userinfo(backend.clone()));
        Self { backend: url.clone(), url, ..self }
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node { value: &self.value, document: self }
    }

    /// Where it was fetched, if it was.
    pub(super) fn remote_url(&self) -> Option<&Url> {
        self.url.as_ref().filter(|url| url.scheme() != "file")
    }
}

/// A value in a document. To its accessors, a member of the wrong type is absent.
#[derive(Clone, Copy)]
pub(super) struct Node<'d> {
    pub(super) value: &'d Value,
    pub(super) document: &'d Document,
}

/// A value's address, which tells apart even equal values. No JSON pointers are kept while
/// lowering: the few that warnings need are looked up by this at the end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct NodeId(usize);

impl<'d> Node<'d> {
    pub(super) fn id(self) -> NodeId {
        NodeId(ptr::from_ref(self.value).addr())
    }

    fn child(self, value: &'d Value) -> Self {
        Self { value, ..self }
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        let map = self.value.as_object()?;
        // Most objects have a few keys, and comparing those is faster than hashing one.
        let value = if map.len() <= 12 {
            map.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
        } else {
            map.get(key)
        };
        value.map(|value| self.child(value))
    }

    pub(super) fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The member or item that one step of a JSON pointer names.
    pub(super) fn step(self, step: &str) -> Option<Self> {
        match self.value {
            Value::Array(items) => Some(self.child(items.get(step.parse::<usize>().ok()?)?)),
            _ => self.get(step),
        }
    }

    pub(super) fn str(self, key: &str) -> Option<&'d str> {
        self.get(key)?.value.as_str()
    }

    /// A member as text, also where YAML made a number or a boolean of it.
    pub(super) fn text(self, key: &str) -> Option<Cow<'d, str>> {
        self.get(key)?.as_text()
    }

    pub(super) fn as_text(self) -> Option<Cow<'d, str>> {
        match self.value {
            Value::String(text) => Some(text.into()),
            Value::Number(_) | Value::Bool(_) => Some(self.value.to_string().into()),
            _ => None,
        }
    }

    /// A boolean member, also where it is quoted or spelled as in YAML 1.1.
    pub(super) fn flag(self, key: &str) -> Option<bool> {
        match self.get(key)?.value {
            Value::Bool(flag) => Some(*flag),
            Value::String(text) => match text.to_ascii_lowercase().as_str() {
                "true" | "yes" => Some(true),
                "false" | "no" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn is(self, key: &str) -> bool {
        self.flag(key) == Some(true)
    }

    pub(super) fn items(self) -> impl DoubleEndedIterator<Item = Self> {
        self.value.as_array().into_iter().flatten().map(move |item| self.child(item))
    }

    pub(super) fn members(self) -> impl DoubleEndedIterator<Item = (&'d str, Self)> {
        let members = self.value.as_object().into_iter().flatten();
        members.map(move |(key, value)| (key.as_str(), self.child(value)))
    }

    /// The items of the array under a key.
    pub(super) fn list(self, key: &str) -> impl DoubleEndedIterator<Item = Self> + use<'d> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The members of the object under a key.
    pub(super) fn map(self, key: &str) -> impl Iterator<Item = (&'d str, Self)> + use<'d> {
        self.get(key).into_iter().flat_map(Self::members)
    }
}
