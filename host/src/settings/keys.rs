//! The server's secret key, and the ones that it had before.

use mcpgen_backend::jobs::KeySource;
use mcpgen_config::Config;

use crate::failure::Failure;
use crate::flags::variable;
use crate::state_folder;

const MIN_KEY_CHARS: usize = 16;

/// Each is tried on whatever does not open, also on what a caller made up.
const MAX_OLD_KEYS: usize = 8;

pub(crate) struct SecretKeys {
    /// Without one, the key is the one in this user's state folder.
    pub stated: Option<String>,
    pub old: Vec<String>,
}

impl SecretKeys {
    pub(crate) fn new(config: &Config) -> Result<Self, Failure> {
        let stated = match std::env::var("MCPGEN_SECRET_KEY") {
            Ok(key) if !key.is_empty() => Some(key),
            _ => config.optional(&config.server.secret_key)?,
        };
        let mut old = match variable("MCPGEN_OLD_SECRET_KEYS") {
            Some(keys) => keys.split(',').map(|key| key.trim().to_owned()).collect(),
            None => {
                let keys = config.server.old_secret_keys.iter().map(|key| config.text(key));
                keys.collect::<Result<Vec<_>, _>>()?
            }
        };
        old.retain(|key| !key.is_empty());
        let is_short = |key: &String| key.len() < MIN_KEY_CHARS;
        let fault = if stated.as_ref().is_some_and(is_short) {
            format!("the secret key needs at least {MIN_KEY_CHARS} characters")
        } else if old.iter().any(is_short) {
            format!(
                "an old secret key has under {MIN_KEY_CHARS} characters, so it never was a secret \
                 key; if it has a comma, give it in `old_secret_keys` under [server]"
            )
        } else if old.len() > MAX_OLD_KEYS {
            format!("there are over {MAX_OLD_KEYS} old secret keys; drop the oldest")
        } else if stated.is_none() && !old.is_empty() {
            "there are old secret keys and no new one; set MCPGEN_SECRET_KEY".to_owned()
        } else {
            return Ok(Self { stated, old });
        };
        Err(Failure::usage(fault))
    }

    pub(crate) fn source(&self) -> KeySource {
        match self.stated.clone() {
            Some(key) => Box::new(move || Some(key.clone().into_bytes())),
            None => Box::new(state_folder::secret_key),
        }
    }
}
