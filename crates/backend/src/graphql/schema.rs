//! The types that a catalog stores, each parsed when it is first needed.

use std::collections::HashMap;
use std::sync::OnceLock;

use mcpgen_catalog::{Catalog, GraphqlField, GraphqlType, GraphqlTypeKind, Schema};

/// What a server knows of a GraphQL schema. It is empty for any other backend.
#[derive(Debug, Default)]
pub struct GraphqlSchema(HashMap<String, (Schema, OnceLock<Option<GraphqlType>>)>);

impl GraphqlSchema {
    pub(crate) fn of(catalog: &Catalog) -> Self {
        let types = catalog.graphql.iter();
        Self(types.map(|(name, text)| (name.clone(), (text.clone(), OnceLock::new()))).collect())
    }

    /// Nothing for a built-in scalar.
    pub(super) fn get(&self, name: &str) -> Option<&GraphqlType> {
        let (stored, parsed) = self.0.get(name)?;
        parsed.get_or_init(|| serde_json::from_str(stored.text()).ok()).as_ref()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn kind(&self, name: &str) -> GraphqlTypeKind {
        self.get(name).map_or(GraphqlTypeKind::Scalar, |found| found.kind)
    }

    pub(super) fn fields(&self, name: &str) -> &[GraphqlField] {
        self.get(name).map_or(&[], |found| &found.fields)
    }

    pub(super) fn field(&self, owner: &str, name: &str) -> Option<&GraphqlField> {
        self.fields(owner).iter().find(|field| field.name == name)
    }

    /// Whether a value of this type has fields to select.
    pub(super) fn is_composite(&self, name: &str) -> bool {
        self.is_abstract(name) || self.kind(name) == GraphqlTypeKind::Object
    }

    pub(super) fn is_abstract(&self, name: &str) -> bool {
        matches!(self.kind(name), GraphqlTypeKind::Interface | GraphqlTypeKind::Union)
    }

    pub(super) fn is_root(&self, name: &str) -> bool {
        self.get(name).is_some_and(|found| found.is_root)
    }

    /// Whether it is a page of a list, as Relay has them.
    pub(super) fn is_connection(&self, name: &str) -> bool {
        let has = |field| self.field(name, field).is_some();
        has("pageInfo") && (has("nodes") || has("edges"))
    }

    /// The type itself, and the objects that a value of it may be.
    pub(super) fn forms<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let possible = self.get(name).into_iter().flat_map(|found| &found.possible);
        [name].into_iter().chain(possible.map(String::as_str))
    }

    /// Whether one value can be of both types.
    pub(super) fn overlap(&self, a: &str, b: &str) -> bool {
        self.forms(a).any(|form| self.forms(b).any(|other| form == other))
    }
}
