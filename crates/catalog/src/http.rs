use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Requirement, XmlNode, is_default};

/// How arguments become an HTTP request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HttpBinding {
    /// The method as it is sent, such as `GET`.
    pub method: String,
    /// The description's template, starting with `/`. Each `{name}` is the wire name of a path
    /// parameter. Anything after `?` is a fixed query; anything after `#` only tells operations
    /// apart and is not sent.
    pub path: String,
    /// Replaces the catalog's base URL for this operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// Every argument but the body, in the order they are sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameters: Vec<Parameter>,
    /// How the argument `body` is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<Body>,
    /// The `Accept` header: the media types of successful replies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<String>,
    /// Whether 202 is among its replies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub accepted: bool,
    /// The headers that its successful replies declare, in lower case.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reply_headers: Vec<String>,
    /// Whether its replies are said to hold the address of their next page.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_link: bool,
    /// Replaces the catalog's alternatives for this operation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub security: Option<Vec<Requirement>>,
}

/// One top-level argument and its place in the request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// The name on the wire.
    pub name: String,
    /// The argument's name, where it differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
    /// The part of the request that carries it.
    #[serde(rename = "in")]
    pub location: Location,
    /// How the value is written.
    pub style: Style,
    /// Whether each item or member is written on its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub explode: bool,
    /// Whether reserved characters may stay unescaped where that cannot change the URL's structure.
    #[serde(default, skip_serializing_if = "is_default")]
    pub allow_reserved: bool,
    /// Whether a path value spans several segments, as the description says with `{+name}`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub greedy: bool,
    /// The segments that a path value must have, such as `shelves/*/books/*`. It keeps the slashes
    /// between them. `*` stands for any one segment, and `**` for one or more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<String>,
}

impl Parameter {
    /// Whether a value that worked for this parameter works for the new one. One that gains a
    /// shape only stops sending what its route never took.
    pub(crate) fn is_kept_by(&self, new: &Self) -> bool {
        *new == Self { shape: self.shape.clone().or(new.shape.clone()), ..self.clone() }
    }

    /// The name of the tool argument that holds the value.
    pub fn argument(&self) -> &str {
        self.argument.as_deref().unwrap_or(&self.name)
    }
}

/// A part of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Location {
    /// A placeholder in the path.
    Path,
    /// A named part of the query.
    Query,
    /// The whole query (OpenAPI 3.2): an object as a form, or one escaped text.
    QueryString,
    /// A header.
    Header,
    /// A cookie.
    Cookie,
}

/// How a value is written, shown for `id = [3, 4]` without `explode`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// `3,4`
    Simple,
    /// `.3,4`
    Label,
    /// `;id=3,4`
    Matrix,
    /// `id=3,4`
    Form,
    /// As [`Form`](Self::Form), in a cookie and without percent-encoding (OpenAPI 3.2).
    Cookie,
    /// `3 4`, in any location.
    SpaceDelimited,
    /// `3|4`, in any location.
    PipeDelimited,
    /// The items joined by tabs, in any location.
    TabDelimited,
    /// `id[0]=3&id[1]=4`, to any depth.
    DeepObject,
    /// `[3,4]`: one JSON text.
    Json,
}

/// How the argument `body` is sent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Body {
    /// The `Content-Type`; never a wildcard.
    pub media_type: String,
    /// How the value is encoded.
    pub format: BodyFormat,
    /// The fields of a form or multipart body that depart from the defaults: arrays repeat the
    /// name, scalars are text and objects are JSON. The key `*` stands for undeclared fields.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, Field>,
    /// The layout of an XML body. The first node is the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub xml: Vec<XmlNode>,
}

impl Body {
    /// A body that needs no more than its format says.
    pub fn new(media_type: impl Into<String>, format: BodyFormat) -> Self {
        Self { media_type: media_type.into(), format, fields: BTreeMap::new(), xml: Vec::new() }
    }
}

/// An encoding of a request body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyFormat {
    /// Any value, as JSON.
    Json,
    /// An array, as one line of JSON for each item.
    JsonLines,
    /// An object, as URL-encoded pairs.
    Form,
    /// An object, as one part for each field.
    Multipart,
    /// An array, as one part for each item. The keys of `fields` are positions.
    Parts,
    /// An object or an array, as the body's layout says; or a string, as it is.
    Xml,
    /// A string, as it is.
    Text,
    /// A [file](crate::Schema::file), as its bytes; or as the only part, if the type is multipart.
    Binary,
}

/// How one field of a form or multipart body is sent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Written as a query parameter of this style would be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub style: Option<Style>,
    /// Whether each item or member is written on its own. It counts only with a `style`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub explode: bool,
    /// The part's `Content-Type`; never a wildcard or a list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    /// Whether an object here, or in an array here, is a [file](crate::Schema::file).
    #[serde(default, skip_serializing_if = "is_default")]
    pub file: bool,
    /// Headers of the part that are always the same.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}
