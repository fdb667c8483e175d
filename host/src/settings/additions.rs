//! Cookies, the CSRF token and the AWS signature of `[backend]`, as the runtime's options.

use mcpgen_backend::{Additions, AwsOptions, CsrfOptions};
use mcpgen_config::{Aws, Backend, Config, ConfigError, Csrf, Text};
use mcpgen_runtime::BackendOptions;

use crate::flags::variable;

const AWS_KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
const AWS_REGIONS: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];

pub(super) fn apply(
    options: &mut BackendOptions,
    backend: &Backend,
    config: &Config,
) -> Result<(), ConfigError> {
    let additions = Additions::of(options);
    additions.cookies = backend.cookies;
    additions.csrf = backend.csrf.as_ref().map(|table| csrf(table, config)).transpose()?;
    additions.aws = backend.aws.as_ref().map(|table| aws(table, config)).transpose()?;
    Ok(())
}

fn csrf(table: &Csrf, config: &Config) -> Result<CsrfOptions, ConfigError> {
    Ok(CsrfOptions {
        header: config.text(&table.header)?,
        cookie: config.optional(&table.cookie)?,
        path: config.optional(&table.path)?,
        field: config.optional(&table.field)?,
    })
}

fn aws(table: &Aws, config: &Config) -> Result<AwsOptions, ConfigError> {
    let lacks = |what: &str| config.error_at(&table.service, format!("`aws` needs {what}"));
    let region = config.optional(&table.region)?;
    let region = region.or_else(|| AWS_REGIONS.into_iter().find_map(variable));
    let written = written_keys(table);
    // The three belong together, so one from a variable would not fit two from the file.
    let [id, key, session_token] = match written.iter().any(|key| key.is_some()) {
        true => {
            let [id, key, token] = written.map(|key| config.optional(key));
            [id?, key?, token?]
        }
        false => AWS_KEYS.map(variable),
    };
    let (access_key_id, secret_access_key) = id.zip(key).ok_or_else(|| {
        lacks(
            "both `access_key_id` and `secret_access_key`, or else the variables \
             AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        )
    })?;
    Ok(AwsOptions {
        service: config.text(&table.service)?,
        region: region.ok_or_else(|| lacks("a `region`, or the variable AWS_REGION"))?,
        access_key_id,
        secret_access_key,
        session_token: session_token.filter(|token| !token.is_empty()),
    })
}

/// The variables that stand in for what the table leaves out.
#[cfg(feature = "install")]
pub(crate) fn aws_variables(table: &Aws) -> impl Iterator<Item = &'static str> {
    let lacks_keys = written_keys(table).iter().all(|key| key.is_none());
    let regions = AWS_REGIONS.into_iter().filter(|_| table.region.is_none());
    AWS_KEYS.into_iter().filter(move |_| lacks_keys).chain(regions)
}

fn written_keys(table: &Aws) -> [&Option<Text>; 3] {
    [&table.access_key_id, &table.secret_access_key, &table.session_token]
}
