//! The modules, functions and types that are to be written.

use std::hash::{Hash, Hasher};

use mcpgen_catalog::Operation;

/// The module of the catalog's definitions, by its index in [`Plan::modules`].
pub(super) const SHARED: usize = 0;

pub(super) struct Plan<'a> {
    pub(super) modules: Vec<Module<'a>>,
    pub(super) items: Vec<Item>,
}

pub(super) struct Module<'a> {
    pub(super) name: String,
    pub(super) tag: Option<&'a str>,
    pub(super) functions: Vec<Function<'a>>,
}

pub(super) struct Function<'a> {
    pub(super) name: String,
    pub(super) operation: &'a Operation,
    pub(super) arguments: Option<Type>,
    pub(super) result: Option<Type>,
}

/// A named type. Every place in a schema that needs one has its own, so that no name depends on
/// what else the catalog holds. Of those with equal shapes, all but one are written as aliases.
pub(super) struct Item {
    pub(super) name: String,
    pub(super) module: usize,
    pub(super) origin: Origin,
    /// The operation or definition that it is part of.
    pub(super) owner: String,
    pub(super) description: String,
    pub(super) shape: Shape,
    /// Whether arguments can hold it, so that people will build it by hand.
    pub(super) sent: bool,
    /// The index of the first item with an equal shape.
    pub(super) class: usize,
}

/// In the order of their claim to a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Definition,
    Arguments,
    Inline,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    /// `extra` is the type of the values under undeclared keys, if there can be any.
    Struct { fields: Vec<Field>, extra: Option<Type> },
    /// `fallback` is what holds a reply that is none of the variants.
    Enum { variants: Vec<Variant>, fallback: Option<Type> },
    /// For a list or map that contains itself, which an alias cannot.
    Newtype(Type),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Field {
    pub(super) key: String,
    pub(super) ty: Type,
    pub(super) required: bool,
    pub(super) description: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// In Pascal case, but not yet unique.
    pub(super) name: String,
    pub(super) description: String,
    pub(super) content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Content {
    Text(String),
    /// A constant that is not a string, as JSON text.
    Json(String),
    Value(Type),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Type {
    /// The schema allows any value.
    Any,
    /// The schema says more, but no Rust type was found for it.
    Untyped,
    Bool,
    I64,
    U64,
    I128,
    Number,
    String,
    File,
    List(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Nullable(Box<Type>),
    Named(Named),
}

/// A use of an item. Uses are equal when they are the same Rust type, under whichever name.
#[derive(Debug, Clone, Copy, Eq)]
pub(super) struct Named {
    pub(super) item: usize,
    pub(super) class: usize,
}

impl PartialEq for Named {
    fn eq(&self, other: &Self) -> bool {
        self.class == other.class
    }
}

impl Hash for Named {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.class.hash(state);
    }
}

impl Shape {
    /// The types that it is made of.
    pub(super) fn types(&self) -> Vec<&Type> {
        match self {
            Self::Struct { fields, .. } => fields.iter().map(|field| &field.ty).collect(),
            Self::Enum { variants, fallback } => {
                variants.iter().filter_map(Variant::held).chain(fallback).collect()
            }
            Self::Newtype(ty) => vec![ty],
        }
    }

    /// Whether it has exactly one value, as the field that tells variants apart does.
    pub(super) fn is_constant(&self) -> bool {
        matches!(self, Self::Enum { variants, fallback: None }
            if matches!(variants.as_slice(), [only] if only.held().is_none()))
    }
}

impl Variant {
    pub(super) fn held(&self) -> Option<&Type> {
        match &self.content {
            Content::Value(ty) => Some(ty),
            Content::Text(_) | Content::Json(_) => None,
        }
    }
}

impl Type {
    pub(super) fn or_null(self, nullable: bool) -> Self {
        match self {
            Self::Any | Self::Untyped | Self::Nullable(_) => self,
            _ if nullable => Self::Nullable(Box::new(self)),
            _ => self,
        }
    }

    /// The type without null, and whether it had it.
    pub(super) fn split_null(&self) -> (&Self, bool) {
        match self {
            Self::Nullable(inner) => (inner, true),
            _ => (self, false),
        }
    }

    pub(super) fn is_json(&self) -> bool {
        matches!(self, Self::Any | Self::Untyped)
    }

    /// Itself and every type that is spelled out inside it.
    pub(super) fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => inner.parts(),
            Self::Tuple(items) => items.iter().flat_map(Self::parts).collect(),
            _ => Vec::new(),
        };
        std::iter::once(self).chain(inner).collect()
    }
}
