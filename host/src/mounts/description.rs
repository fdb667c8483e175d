//! A mounted description, which only the `mcpgen` command can read.

use std::path::PathBuf;

use mcpgen_catalog::Catalog;

/// Reads a description, and counts its warnings. It may block.
pub type Loader = fn(&Description) -> Result<(Catalog, usize), String>;

/// Where a mount's description is, with that mount's credentials and no others.
#[derive(Clone, Default)]
pub struct Description {
    /// Its address, unless it is a file.
    pub url: Option<String>,
    /// The file, unless it has an address.
    pub path: PathBuf,
    /// The credential for fetching it.
    pub token: Option<String>,
    /// Headers for fetching it.
    pub headers: Vec<(String, String)>,
    /// Certificates to trust.
    pub ca_pem: Option<Vec<u8>>,
    /// A client certificate with its key.
    pub identity_pem: Option<Vec<u8>>,
    /// Whether credentials may go over plain HTTP to another machine.
    pub allow_plain_http: bool,
}
