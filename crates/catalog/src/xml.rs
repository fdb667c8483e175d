//! How a value is laid out as XML.

use serde::{Deserialize, Serialize};

/// What one schema of an XML body becomes. Schemas may be recursive, so nodes refer to each other
/// by their place in [the body's list](crate::Body::xml).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct XmlNode {
    /// Absent means [`None`](XmlKind::None) for an array, and an element for any other value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<XmlKind>,
    /// Replaces the name of the field, or of the element around an item.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Stands before the name, with a colon.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefix: Option<String>,
    /// Declared for the prefix, or else as the default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// An object's fields, in the order in which they are written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<(String, usize)>,
    /// An array's first items.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub first_items: Vec<usize>,
    /// The other items of an array, or the other fields of an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rest: Option<usize>,
    /// The node that writes the same value, inside this element.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inner: Option<usize>,
}

/// A kind of node, as OpenAPI's `nodeType` names them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum XmlKind {
    /// An element around the value's text, fields or items.
    Element,
    /// An attribute of the element around it.
    Attribute,
    /// Text in the element around it.
    Text,
    /// The same, as a CDATA section.
    Cdata,
    /// No node: the value's fields or items stand in the element around it.
    None,
}
