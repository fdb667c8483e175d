//! Tokens from a program or an OAuth server: kept until they expire, and renewed one at a time.

use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use mcpgen_core::secrets::Secrets;
use mcpgen_core::{Error, ErrorCode, Result};
use tokio::io::AsyncReadExt as _;
use tokio::process::Command;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout};
use url::Url;

use super::oauth::OAuthSource;
use crate::find_program;
use crate::oauth::Login;
use crate::oauth::held::useful_life;

const COMMAND_TIME: Duration = Duration::from_secs(30);

/// A failure is remembered this long, so that the calls which waited for it share it.
const FAILURE_LIFE: Duration = Duration::from_secs(1);

/// A program does not say when its token expires.
const COMMAND_LIFE: Duration = Duration::from_secs(300);

const MAX_OUTPUT: u64 = 64 << 10;

const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Issuer {
    /// Names the credential in messages.
    label: String,
    /// Locked for the whole of a renewal.
    source: tokio::sync::Mutex<TokenSource>,
    /// Whether a token is asked for with the scopes of the operation that needs it.
    follows_scopes: bool,
    pub login: Option<Arc<Login>>,
    /// By the scopes that were asked for, or by the id of the login.
    cache: Mutex<HashMap<Vec<String>, Cached>>,
    secrets: Secrets,
}

pub(super) enum TokenSource {
    Command { program: String, arguments: Vec<String> },
    OAuth(Box<OAuthSource>),
    Login(Arc<Login>),
}

struct Cached {
    outcome: Result<Arc<str>>,
    until: Instant,
}

impl Issuer {
    pub(super) fn new(label: &str, source: TokenSource, secrets: Secrets) -> Self {
        Self {
            label: label.to_owned(),
            follows_scopes: matches!(&source, TokenSource::OAuth(client) if client.follows_scopes()),
            login: if let TokenSource::Login(login) = &source { Some(login.clone()) } else { None },
            source: source.into(),
            cache: Mutex::default(),
            secrets,
        }
    }

    /// A current token for a request to `url`, which is not the `stale` one.
    pub(super) async fn token(
        self: &Arc<Self>,
        url: &Url,
        scopes: &[String],
        stale: Option<Arc<str>>,
    ) -> Result<Arc<str>> {
        let login = self.login.as_ref().map(|login| login.id_for(url)).transpose()?;
        let scopes = if self.follows_scopes { scopes } else { login.as_slice() };
        if let Some(outcome) = self.cached(scopes, stale.as_ref()) {
            return outcome;
        }
        self.clone().start_renewal(scopes.to_vec(), stale).await.map_err(Error::internal)?
    }

    /// The renewal outlives a cancelled call, which would otherwise lose a refresh token that the
    /// server has already replaced.
    fn start_renewal(
        self: Arc<Self>,
        scopes: Vec<String>,
        stale: Option<Arc<str>>,
    ) -> JoinHandle<Result<Arc<str>>> {
        tokio::spawn(async move { self.renew(scopes, stale).await })
    }

    fn cached(&self, scopes: &[String], stale: Option<&Arc<str>>) -> Option<Result<Arc<str>>> {
        let cache = self.cache();
        let cached = cache.get(scopes).filter(|cached| Instant::now() < cached.until)?;
        // Compared by identity, since a renewal may well bring the same text again.
        let is_stale = matches!((&cached.outcome, stale), (Ok(token), Some(stale)) if Arc::ptr_eq(token, stale));
        (!is_stale).then(|| cached.outcome.clone())
    }

    async fn renew(&self, scopes: Vec<String>, stale: Option<Arc<str>>) -> Result<Arc<str>> {
        let mut source = self.source.lock().await;
        if let Some(outcome) = self.cached(&scopes, stale.as_ref()) {
            return outcome;
        }
        let (label, secrets, refused) = (&self.label, &self.secrets, stale.as_deref());
        let fetched = match &mut *source {
            TokenSource::OAuth(client) => client.fetch(&scopes, refused, label, secrets).await,
            TokenSource::Login(login) => login.token(refused, label, secrets).await,
            TokenSource::Command { program, arguments } => {
                run_command(program, arguments).await.map(|token| (token, Some(COMMAND_LIFE)))
            }
        };
        let (outcome, life) = match fetched {
            Ok((token, life)) => {
                self.secrets.add_fetched(&format!("{label} {scopes:?}"), &token);
                let life = life.unwrap_or(LONGEST_LIFE).min(LONGEST_LIFE);
                (Ok(Arc::from(token)), useful_life(life))
            }
            Err(error) => (Err(error), FAILURE_LIFE),
        };
        let until = Instant::now() + life;
        self.cache().insert(scopes, Cached { outcome: outcome.clone(), until });
        outcome
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<Vec<String>, Cached>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn run_command(program: &str, arguments: &[String]) -> Result<String> {
    let late = || io::Error::other(format!("it printed no token within {COMMAND_TIME:?}"));
    let token = timeout(COMMAND_TIME, read_token(program, arguments)).await;
    let code = if token.is_ok() { ErrorCode::Unauthenticated } else { ErrorCode::Timeout };
    token.unwrap_or_else(|_| Err(late())).map_err(|cause| {
        let message = format!(
            "The token command `{program}` failed: {cause}. Ask the user to run it by hand; it \
             may need a new login."
        );
        Error::new(code, message)
    })
}

async fn read_token(program: &str, arguments: &[String]) -> io::Result<String> {
    let program = find_program(program.as_ref(), std::env::var_os("PATH").as_deref());
    // Our standard input belongs to the MCP client, and the program's errors may quote secrets.
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut output = String::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_OUTPUT + 1).read_to_string(&mut output).await?;
    }
    if output.len() as u64 > MAX_OUTPUT {
        return Err(io::Error::other(format!("it printed more than {MAX_OUTPUT} bytes")));
    }
    let status = child.wait().await?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    let token = output.trim_start_matches('\u{feff}').trim();
    if token.is_empty() || token.contains(char::is_control) {
        return Err(io::Error::other("it must print one line, which is the token"));
    }
    Ok(token.to_owned())
}
