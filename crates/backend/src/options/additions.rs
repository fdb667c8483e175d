//! The choices about what a request carries besides its credentials.

use super::BackendOptions;

/// Forwarded headers, session cookies and a signature.
#[derive(Clone, Default)]
pub struct Additions {
    /// The headers that are taken from the caller's own request.
    pub forward_headers: Vec<String>,
    /// Whether the backend's cookies are kept for each caller.
    pub cookies: bool,
    /// It needs `cookies`.
    pub csrf: Option<CsrfOptions>,
    /// Signs each request.
    pub aws: Option<AwsOptions>,
}

/// Where a CSRF token comes from, and where it goes.
#[derive(Clone, Default)]
pub struct CsrfOptions {
    /// The header that carries it.
    pub header: String,
    /// The cookie that holds it.
    pub cookie: Option<String>,
    /// What to get when there is none yet, after the base URL.
    pub path: Option<String>,
    /// Where the JSON at `path` has it.
    pub field: Option<String>,
}

/// What AWS's Signature Version 4 needs.
#[derive(Clone, Default)]
pub struct AwsOptions {
    /// The service's signing name, such as `sqs`.
    pub service: String,
    /// Such as `eu-west-1`.
    pub region: String,
    /// Names the key.
    pub access_key_id: String,
    /// The key.
    pub secret_access_key: String,
    /// Goes with a temporary key.
    pub session_token: Option<String>,
}

impl Additions {
    /// Those of these options. It is no method of theirs, since each of those is stable.
    pub fn of(options: &mut BackendOptions) -> &mut Self {
        &mut options.additions
    }
}
