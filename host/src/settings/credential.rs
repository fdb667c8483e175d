//! One table of `[backend.auth]` or `[backend.schemes]` as a credential.

use std::path::Path;

use mcpgen_backend::{LoginPlace, OAuthExtras};
use mcpgen_config::{Auth, Config, ConfigError};
use mcpgen_core::text::printable;
use mcpgen_runtime::{Credential, OAuth};

use super::backend::With;
use crate::{log, state_folder};

pub(super) fn read(auth: &Auth, table: &str, config: &Config) -> Result<Credential, ConfigError> {
    let refuse = |reason: &str| Err(config.error(format!("`{table}` {reason}")));
    if let Some(reason) = contradiction(auth) {
        return refuse(reason);
    }
    let credential = match (&auth.token, &auth.username, &auth.command, auth.is_oauth()) {
        (Some(token), None, None, false) => Credential::token(config.text(token)?),
        (None, Some(user), None, false) => Credential::basic(
            config.text(user)?,
            config.optional(&auth.password)?.unwrap_or_default(),
        ),
        (None, None, Some(words), false) => Credential::command(
            words.iter().map(|word| config.text(word)).collect::<Result<Vec<_>, _>>()?,
        ),
        (None, _, None, true) => Credential::oauth(oauth(auth, config)?),
        _ => {
            return refuse(
                "needs exactly one of `token`, `username`, `command`, `client_id` and `login = true`",
            );
        }
    };
    Ok(credential
        .with(config.optional(&auth.header)?, Credential::in_header)
        .with(config.optional(&auth.query)?, Credential::in_query)
        .with(config.optional(&auth.cookie)?, Credential::in_cookie)
        .with(config.optional(&auth.prefix)?, Credential::prefix))
}

/// Where the logins of the server's own backend are kept, or those of a mount.
pub(crate) fn login_place(mount: Option<&str>) -> LoginPlace {
    let program = std::env::args_os().next().unwrap_or_default();
    let program =
        Path::new(&program).file_stem().map_or("mcpgen".into(), |it| it.to_string_lossy());
    let flag = mount.map(|name| format!(" --mount {name}")).unwrap_or_default();
    LoginPlace {
        folder: state_folder::path().map(|folder| folder.join("logins")),
        command: format!("{program} login{flag}"),
        warn: Some(warn),
        mcp_server: None,
    }
}

/// A pull comes before the log is started, if it ever is.
fn warn(text: &str) {
    match tracing::dispatcher::has_been_set() {
        true => tracing::warn!("{text}"),
        false => log::write(&format!("warning: {}\n", printable(text))),
    }
}

/// Why the keys do not go together, if they do not.
fn contradiction(auth: &Auth) -> Option<&'static str> {
    let Auth { authorization_url, device_authorization_url, revocation_url, redirect_url, .. } =
        auth;
    let for_login = [authorization_url, device_authorization_url, revocation_url, redirect_url];
    let grants = [auth.login, auth.username.is_some(), auth.refresh_token.is_some()];
    let may_lack_client = auth.login || auth.username.is_some();
    let needs_client = auth.client_secret.is_some() || (auth.is_oauth() && !may_lack_client);
    Some(if !auth.login && for_login.iter().any(|key| key.is_some()) {
        "has settings for a login, and no `login = true`"
    } else if grants.into_iter().filter(|is_set| *is_set).count() > 1 {
        "takes only one of `login`, `username` and `refresh_token`"
    } else if needs_client && auth.client_id.is_none() {
        "has OAuth settings and no `client_id`"
    } else if auth.username.is_none() && auth.password.is_some() {
        "has a `password` and no `username`"
    } else if [&auth.header, &auth.query, &auth.cookie].into_iter().flatten().count() > 1 {
        "takes only one of `header`, `query` and `cookie`"
    } else {
        return None;
    })
}

fn oauth(auth: &Auth, config: &Config) -> Result<OAuth, ConfigError> {
    let password = config.optional(&auth.password)?.unwrap_or_default();
    let extras = OAuthExtras {
        issuer: config.optional(&auth.issuer)?,
        resource: config.optional(&auth.resource)?,
        user: config.optional(&auth.username)?.map(|user| [user, password]),
        is_implied: false,
        is_login: auth.login,
        authorization_url: config.optional(&auth.authorization_url)?,
        device_url: config.optional(&auth.device_authorization_url)?,
        revocation_url: config.optional(&auth.revocation_url)?,
        redirect_url: config.optional(&auth.redirect_url)?,
    };
    let client = OAuth::new(config.optional(&auth.client_id)?.unwrap_or_default())
        .with(config.optional(&auth.client_secret)?, OAuth::client_secret)
        .with(config.optional(&auth.token_url)?, OAuth::token_url)
        .with(config.optional(&auth.refresh_token)?, OAuth::refresh_token)
        .with(config.optional(&auth.audience)?, OAuth::audience)
        .with(auth.scopes.clone(), OAuth::scopes);
    Ok(extras.added_to(client))
}
