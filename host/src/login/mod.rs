//! OAuth with a person at a browser.
//!
//! A login first learns its provider (`resource`) and its client (`register`), and then gets the
//! person's consent by the `browser` flow or the `device` flow.

pub(crate) mod authorization;
mod browser;
mod device;
mod found;
mod register;
mod resource;

use mcpgen_backend::oauth::{Addresses, Client, Ended, Login, Provider, Wanted};

use self::browser::Loopback;
pub(crate) use self::found::Found;
use self::resource::Resource;
use crate::failure::Failure;
use crate::terminal::print;

/// The scope for which a provider of OpenID Connect gives a refresh token.
const OFFLINE: &str = "offline_access";

/// How the person is asked.
#[derive(Clone, Copy)]
pub(crate) struct Manner {
    pub by_device: bool,
    pub opens_browser: bool,
}

/// Logs a person in, and saves the login. An earlier one stays if this fails.
async fn log_in(login: &Login, manner: Manner) -> Result<(), Failure> {
    login.connection.check(&login.address).map_err(Failure::usage)?;
    login.check_can_be_saved().await.map_err(|cause| {
        Failure::failed(format!("{cause}; set XDG_STATE_HOME to a folder that can be written"))
    })?;
    let (provider, wanted) = find_provider(login).await?;
    let loopback = match (manner.by_device, &provider.authorization_url, &provider.device_url) {
        (false, Some(_), _) => Some(Loopback::listen(login.redirect_url.as_deref()).await?),
        (true, _, Some(_)) => None,
        (false, None, Some(_)) => return Err(no_flow("browser", "use --device")),
        (true, Some(_), None) => {
            return Err(no_flow("device", "leave out --device, or set `device_authorization_url`"));
        }
        (false, None, None) => return Err(no_flow("browser", "set `authorization_url`")),
        (true, None, None) => return Err(no_flow("device", "set `device_authorization_url`")),
    };
    let client = match &login.client_id {
        Some(id) => {
            Client::new(login.connection.clone(), provider, id.clone(), login.client_secret.clone())
        }
        None => {
            let redirect_uri = loopback.as_ref().map(|it| it.redirect_uri.as_str());
            register::client(&login.connection, provider, redirect_uri).await?
        }
    };
    let tokens = match loopback {
        Some(loopback) => loopback.ask(&client, &wanted, manner.opens_browser).await?,
        None => device::ask(&client, &wanted).await?,
    };
    let last_life = tokens.life.filter(|_| tokens.refresh_token.is_none());
    login.save(&client, &wanted, tokens).await.map_err(Failure::failed)?;
    print(&format!("Logged in to {}.", login.place()))?;
    let Some(life) = last_life else { return Ok(()) };
    let life = humantime::format_duration(std::time::Duration::from_secs(life.as_secs()));
    print(&format!("The provider gave no refresh token, so the login ends in {life}."))
}

/// Deletes the login, and has the provider revoke it if that can be done.
async fn log_out(login: &Login) -> Result<(), Failure> {
    let place = login.place();
    print(&match login.end().await.map_err(Failure::failed)? {
        Ended::Nothing => format!("Nobody was logged in to {place}."),
        Ended::Revoked => format!("Logged out of {place}. The provider has revoked the login."),
        Ended::Forgotten => format!(
            "Logged out of {place}. The provider names no address for revoking a login, so end \
             it in your account there if you want it gone for good."
        ),
        Ended::NotRevoked(cause) => {
            return Err(Failure::failed(format!(
                "the login to {place} is deleted here, but it could not be revoked, so end it in \
                 your account at the provider: {cause}"
            )));
        }
    })
}

/// The provider that the settings or the description name, or else the backend itself.
async fn find_provider(login: &Login) -> Result<(Provider, Wanted), Failure> {
    let (mut addresses, mut resource) = (login.addresses.clone(), Resource::default());
    if addresses.issuer.is_none() && addresses.token_url.is_none() {
        resource = Resource::discover(login).await?;
        addresses = Addresses { issuer: resource.issuer.clone(), ..addresses };
    }
    let provider = addresses.provider(&login.connection).await.map_err(Failure::failed)?;
    let provider = provider.ok_or_else(|| {
        Failure::usage(format!(
            "{} does not say where to log in; set `issuer`, or `authorization_url` and \
             `token_url`, beside `login = true`",
            login.place()
        ))
    })?;
    let offered = |scope: &str| provider.scopes.iter().any(|it| it == scope);
    let mut scopes = login.scopes.clone().unwrap_or_else(|| {
        let openid = Vec::from_iter(offered("openid").then(|| "openid".to_owned()));
        let choices = [resource.scopes, login.described_scopes.clone(), openid];
        choices.into_iter().find(|scopes| !scopes.is_empty()).unwrap_or_default()
    });
    // Alone it would replace the provider's default scopes.
    if offered(OFFLINE) && !scopes.is_empty() && !scopes.iter().any(|it| it == OFFLINE) {
        scopes.push(OFFLINE.into());
    }
    let own = login.is_mcp.then(|| resource::name_of(&login.address));
    let resource = login.wanted.resource.clone().or(resource.name).or(own);
    Ok((provider, Wanted { scopes, resource, ..login.wanted.clone() }))
}

fn no_flow(flow: &str, advice: &str) -> Failure {
    Failure::usage(format!("the provider names no address for the {flow} flow; {advice}"))
}
