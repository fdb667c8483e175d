//! The catalog: what a backend offers, as stored in `mcpgen.lock.json`.
//!
//! Every source is lowered to a [`Catalog`], and both the generated crate and `mcpgen serve` run
//! from one. It holds facts about the backend only: no credential, timestamp or user choice.

mod catalog;
mod diff;
mod edition;
mod effect;
mod function;
mod graphql;
mod graphql_types;
mod http;
mod kept;
mod lock;
pub mod lunora;
pub mod names;
mod operation;
mod rpc;
mod schema;
mod security;
mod selector;
pub mod spelling;
mod types;
mod xml;

pub use crate::catalog::Catalog;
pub use crate::diff::{Change, ChangeKind};
pub use crate::edition::{Edition, UnknownEdition};
pub use crate::effect::Effect;
pub use crate::function::{FunctionBinding, FunctionKind, Scalar, is_deploy_key};
pub use crate::graphql::{
    GraphqlArgument, GraphqlBinding, GraphqlConnection, GraphqlDocument, GraphqlField, GraphqlKind,
    GraphqlRequest, GraphqlRoot, GraphqlType, GraphqlTypeKind,
};
pub use crate::http::{Body, BodyFormat, Field, HttpBinding, Location, Parameter, Style};
pub use crate::kept::Kept;
pub use crate::lock::{LOCK_FILE, LockError};
pub use crate::operation::{Binding, McpBinding, Operation};
pub use crate::rpc::{RpcBinding, RpcParameter, Structure};
pub use crate::schema::Schema;
pub use crate::security::{Flows, KeyLocation, Requirement, SecurityScheme};
pub use crate::selector::{Selector, Subject, glob};
pub use crate::types::Types;
pub use crate::xml::{XmlKind, XmlNode};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
