//! Functions of Lunora and Convex deployments, whose values include some that JSON lacks.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Effect;

/// How a function is called. Its arguments are the tool's, under the same names.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FunctionBinding {
    /// As the deployment lists it, such as `notes:add`.
    pub path: String,
    /// What the deployment says that it does.
    pub kind: FunctionKind,
    /// The argument that chooses a shard, and is not given to the function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard_argument: Option<String>,
}

/// What a function may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FunctionKind {
    /// It reads.
    Query,
    /// It writes, in one transaction.
    Mutation,
    /// It may do anything.
    Action,
}

impl FunctionKind {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Query, Self::Mutation, Self::Action];

    /// The kind that a word names, in any case.
    pub fn named(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str().eq_ignore_ascii_case(word))
    }

    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Query => "query",
            Self::Mutation => "mutation",
            Self::Action => "action",
        }
    }

    /// What a function of this kind does to data.
    pub fn effect(self) -> Effect {
        if self == Self::Query { Effect::Read } else { Effect::Write }
    }
}

/// A value that a caller writes in plain JSON, and a deployment wants in a form of its own. The
/// argument's schema says where one stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    /// An integer, written as a number or as a decimal string.
    BigInt,
    /// Bytes, written in base64.
    Bytes,
    /// `NaN`, `Infinity` or `-Infinity`, written as that word.
    NonFinite,
}

impl Scalar {
    /// The one that a schema describes, if any.
    pub fn of(schema: &Value) -> Option<Self> {
        match schema["format"].as_str() {
            Some("int64") => Some(Self::BigInt),
            Some("non-finite") => Some(Self::NonFinite),
            _ => (schema["contentEncoding"] == "base64").then_some(Self::Bytes),
        }
    }

    /// Its schema as an argument.
    pub fn schema(self) -> Value {
        match self {
            Self::BigInt => json!({
                "type": ["integer", "string"],
                "format": "int64",
                "pattern": "^-?[0-9]+$",
                "description": "An integer. Write a large one as a decimal string.",
            }),
            Self::Bytes => json!({
                "type": "string",
                "contentEncoding": "base64",
                "description": "Bytes, in base64.",
            }),
            Self::NonFinite => json!({
                "type": "string",
                "format": "non-finite",
                "enum": ["NaN", "Infinity", "-Infinity"],
            }),
        }
    }
}

/// Whether a token for Convex is a deploy key, which names its deployment before a `|`. A user's
/// token is a JWT, and has no such character.
pub fn is_deploy_key(token: &str) -> bool {
    token.contains('|') || token.starts_with("Convex ")
}
