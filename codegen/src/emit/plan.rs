//! The modules, functions and types that are to be written.

use std::hash::{Hash, Hasher};

use mcpgen_catalog::Operation;

use super::kept::tuples::Tuples;

/// The module of the catalog's definitions, by its index in [`CodePlan::modules`].
pub(super) const SHARED: usize = 0;

pub(super) struct CodePlan<'a> {
    pub(super) modules: Vec<Module<'a>>,
    pub(super) items: Vec<Item>,
    pub(super) tuples: Tuples,
}

pub(super) struct Module<'a> {
    pub(super) name: String,
    pub(super) tag: Option<&'a str>,
    pub(super) functions: Vec<ToolFunction<'a>>,
}

pub(super) struct ToolFunction<'a> {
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
    pub(super) made_for: MadeFor,
    /// The operation or definition that it is part of.
    pub(super) owner: String,
    pub(super) description: String,
    pub(super) shape: TypeShape,
    /// Whether arguments can hold it, so that people will build it by hand.
    pub(super) sent: bool,
    /// Items of equal shape form a class, which goes by the index of its first item.
    pub(super) class: usize,
    /// What it shows as its `JsonSchema`, in the editions where it has one.
    pub(super) schema: Option<ItemSchema>,
    pub(super) spelling: Spelling,
}

pub(super) struct ItemSchema {
    pub(super) text: String,
    /// Where the lock has it, unless it was put together from several of the lock's.
    pub(super) place: Option<String>,
}

/// The names within an item.
#[derive(Default, Clone, PartialEq, Eq, Hash)]
pub(super) struct Spelling {
    /// Those of its fields or variants, and last that of its `extra` or `fallback`.
    pub(super) members: Vec<String>,
    pub(super) constructor: Option<Constructor>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Constructor {
    pub(super) name: String,
    /// The names of the fields that it takes.
    pub(super) parameters: Vec<String>,
}

/// What an item is made for. Where two want the same name, the earlier kind gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum MadeFor {
    Definition,
    Arguments,
    Inline,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum TypeShape {
    /// `extra` is the map that holds undeclared keys, if there can be any.
    Struct { fields: Vec<StructField>, extra: Option<Type> },
    /// `fallback` is what holds a reply that is none of the variants.
    Enum { variants: Vec<Variant>, fallback: Option<Type> },
    /// For a list or map that contains itself, which an alias cannot.
    Newtype(Type),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct StructField {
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
    pub(super) payload: Payload,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Payload {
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

impl TypeShape {
    /// The types that it is made of.
    pub(super) fn types(&self) -> Vec<&Type> {
        match self {
            Self::Struct { fields, extra } => fields.iter().map(|it| &it.ty).chain(extra).collect(),
            Self::Enum { variants, fallback } => {
                variants.iter().filter_map(Variant::held).chain(fallback).collect()
            }
            Self::Newtype(ty) => vec![ty],
        }
    }

    pub(super) fn types_mut(&mut self) -> Vec<&mut Type> {
        match self {
            Self::Struct { fields, extra } => {
                fields.iter_mut().map(|it| &mut it.ty).chain(extra).collect()
            }
            Self::Enum { variants, fallback } => {
                let held = variants.iter_mut().filter_map(|variant| match &mut variant.payload {
                    Payload::Value(ty) => Some(ty),
                    Payload::Text(_) | Payload::Json(_) => None,
                });
                held.chain(fallback).collect()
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

impl StructField {
    /// Whether whoever builds the struct has to choose its value.
    pub(super) fn is_asked(&self, items: &[Item]) -> bool {
        self.required
            && !matches!(self.ty, Type::Named(named) if items[named.item].shape.is_constant())
    }
}

impl Variant {
    pub(super) fn held(&self) -> Option<&Type> {
        match &self.payload {
            Payload::Value(ty) => Some(ty),
            Payload::Text(_) | Payload::Json(_) => None,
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
