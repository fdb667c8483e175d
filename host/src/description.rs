//! A mounted description, which only the `mcpgen` command can read.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mcpgen_catalog::Catalog;
use mcpgen_net::ConnectionSettings;
use serde_json::Value;

use crate::pull_credentials::PullCredentials;

/// Reads a description, and counts its warnings. It may block.
pub(crate) type Loader = fn(&Description) -> Result<(Catalog, usize), String>;

/// Where a mount's description is, with that mount's credentials and no others.
#[derive(Clone, Default)]
pub struct Description {
    /// Its address, unless it is a file.
    pub url: Option<String>,
    /// The file, unless it has an address.
    pub path: PathBuf,
    /// Files of GraphQL operations.
    pub operations: Vec<PathBuf>,
    /// The schemas of custom GraphQL scalars.
    pub scalars: BTreeMap<String, Value>,
    /// The credential for fetching it.
    pub token: Option<String>,
    /// Headers for fetching it.
    pub headers: Vec<(String, String)>,
    /// Those that are more than a fixed header.
    pub credentials: Option<PullCredentials>,
    /// Certificates, and whether credentials may go over plain HTTP.
    pub connection: ConnectionSettings,
}
