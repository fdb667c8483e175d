use serde::Deserialize;

use crate::Text;

/// `[backend.csrf]`: the token that a backend with session cookies wants with each write.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Csrf {
    /// The header that carries it.
    pub header: Text,
    /// The cookie that holds it.
    pub cookie: Option<Text>,
    /// What to get when there is none yet, after the base URL.
    pub path: Option<Text>,
    /// Where the JSON at `path` has it. Without this or `cookie`, it comes in `header`.
    pub field: Option<Text>,
}

/// `[backend.aws]`: signs each request with AWS's Signature Version 4.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Aws {
    /// The service's signing name, such as `sqs`, `s3` or `execute-api`.
    pub service: Text,
    /// By default `AWS_REGION`, or else `AWS_DEFAULT_REGION`.
    pub region: Option<Text>,
    /// By default `AWS_ACCESS_KEY_ID`.
    pub access_key_id: Option<Text>,
    /// By default `AWS_SECRET_ACCESS_KEY`.
    pub secret_access_key: Option<Text>,
    /// By default `AWS_SESSION_TOKEN`, if the keys come from their variables too.
    pub session_token: Option<Text>,
}
