//! The parameters of a connection, from the address, then its service, then the environment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use self::Support::{Any, Only, Refused};
use super::syntax::{self, Pairs};

/// Which values of a parameter are honoured.
enum Support {
    Any,
    Only(&'static [&'static str]),
    /// None, and what to do instead.
    Refused(&'static str),
}

const NO_KERBEROS: Support = Refused("use a password or a client certificate");
const NO_TOKENS: Support = Refused("use a password");
const SWITCH: Support = Only(&["0", "1"]);

/// Every parameter of libpq 18, with its variable.
const PARAMETERS: &[(&str, &str, Support)] = &[
    ("application_name", "PGAPPNAME", Any),
    ("channel_binding", "PGCHANNELBINDING", Only(&["disable", "prefer", "require"])),
    ("client_encoding", "PGCLIENTENCODING", Only(&["UTF8", "UTF-8", "utf8", "utf-8", "auto"])),
    ("connect_timeout", "PGCONNECT_TIMEOUT", Any),
    ("dbname", "PGDATABASE", Any),
    ("fallback_application_name", "", Any),
    ("gssdelegation", "PGGSSDELEGATION", Only(&["0"])),
    ("gssencmode", "PGGSSENCMODE", Only(&["disable", "prefer"])),
    ("gsslib", "PGGSSLIB", NO_KERBEROS),
    ("host", "PGHOST", Any),
    ("hostaddr", "PGHOSTADDR", Any),
    ("keepalives", "", Any),
    ("keepalives_count", "", Any),
    ("keepalives_idle", "", Any),
    ("keepalives_interval", "", Any),
    ("krbsrvname", "PGKRBSRVNAME", NO_KERBEROS),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS", Only(&["disable", "random"])),
    ("max_protocol_version", "PGMAXPROTOCOLVERSION", Only(&["3.0", "3.2", "latest"])),
    ("min_protocol_version", "PGMINPROTOCOLVERSION", Only(&["3.0"])),
    ("oauth_client_id", "", NO_TOKENS),
    ("oauth_client_secret", "", NO_TOKENS),
    ("oauth_issuer", "", NO_TOKENS),
    ("oauth_scope", "", NO_TOKENS),
    ("options", "PGOPTIONS", Any),
    ("passfile", "PGPASSFILE", Any),
    ("password", "PGPASSWORD", Any),
    ("port", "PGPORT", Any),
    ("replication", "", Only(&["0", "false", "no", "off"])),
    ("require_auth", "PGREQUIREAUTH", Refused("channel_binding=require insists on SCRAM")),
    (
        "requirepeer",
        "PGREQUIREPEER",
        Refused("let only the server's user write to the socket's folder"),
    ),
    ("requiressl", "PGREQUIRESSL", SWITCH),
    ("scram_client_key", "", NO_TOKENS),
    ("scram_server_key", "", NO_TOKENS),
    ("service", "PGSERVICE", Any),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", Only(&["TLSv1.2", "TLSv1.3"])),
    (
        "ssl_min_protocol_version",
        "PGSSLMINPROTOCOLVERSION",
        Only(&["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"]),
    ),
    ("sslcert", "PGSSLCERT", Any),
    ("sslcertmode", "PGSSLCERTMODE", Only(&["allow", "disable"])),
    ("sslcompression", "PGSSLCOMPRESSION", Only(&["0"])),
    ("sslcrl", "PGSSLCRL", Any),
    ("sslcrldir", "PGSSLCRLDIR", Refused("put the lists in one file, and name it in sslcrl")),
    ("sslkey", "PGSSLKEY", Any),
    ("sslkeylogfile", "", Refused("leave it out")),
    (
        "sslmode",
        "PGSSLMODE",
        Only(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]),
    ),
    ("sslnegotiation", "PGSSLNEGOTIATION", Only(&["postgres", "direct"])),
    ("sslpassword", "", Refused("give sslkey a key that is not encrypted")),
    ("sslrootcert", "PGSSLROOTCERT", Any),
    ("sslsni", "PGSSLSNI", SWITCH),
    (
        "target_session_attrs",
        "PGTARGETSESSIONATTRS",
        Only(&["any", "primary", "read-write", "read-only"]),
    ),
    ("tcp_user_timeout", "", Any),
    ("user", "PGUSER", Any),
    // These two are not libpq's.
    ("keepalives_retries", "", Any),
    ("sslverifyname", "", SWITCH),
];

/// Reads a variable.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Parameters that are all known, and have values that can be honoured.
pub(super) struct Parameters {
    /// Each value, with the variable that it came from, if any.
    values: BTreeMap<&'static str, (String, Option<&'static str>)>,
    /// Where libpq looks for a user's files: the home folder, or on Windows its own.
    home: Option<PathBuf>,
}

impl Parameters {
    /// An error is the rest of a sentence about the address.
    pub(super) fn read(address: &str, environment: Environment<'_>) -> Result<Self, String> {
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let home = match cfg!(windows) {
            true => variable("APPDATA").map(|folder| Path::new(&folder).join("postgresql")),
            false => variable("HOME").map(PathBuf::from),
        };
        let mut parameters = Self { values: BTreeMap::new(), home };
        let pairs = syntax::address(address)
            .map_err(|why| format!("is not a PostgreSQL address: {why}"))?;
        // In an address the last of two values holds, and everywhere else the first.
        parameters.add(pairs.into_iter().rev().collect())?;
        if let Some(name) = parameters.get("service").map(str::to_owned).or(variable("PGSERVICE")) {
            let own = variable("PGSERVICEFILE").map(PathBuf::from);
            let shared = variable("PGSYSCONFDIR").map(|it| Path::new(&it).join("pg_service.conf"));
            let files = [own.or(parameters.in_home(".pg_service.conf")), shared];
            parameters.add(service(&name, files.into_iter().flatten())?)?;
        }
        for (key, name, _) in PARAMETERS.iter().filter(|(_, name, _)| !name.is_empty()) {
            if let Some(value) = variable(name) {
                parameters.values.entry(key).or_insert((value, Some(name)));
            }
        }
        parameters.check().map(|()| parameters)
    }

    /// An empty value stands for the default.
    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(|(value, _)| value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn is_from_environment(&self, key: &str) -> bool {
        self.values.get(key).is_some_and(|(_, variable)| variable.is_some())
    }

    /// The file that a parameter names, or else the user's usual one if that exists.
    pub(super) fn file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        self.get(key).map(PathBuf::from).or_else(|| self.in_home(usual).filter(|it| it.exists()))
    }

    /// The rest of a sentence about the address, which names a parameter as the user gave it.
    pub(super) fn fault(&self, key: &str, why: &str) -> String {
        match self.values.get(key) {
            Some((_, Some(variable))) => format!("takes `{key}` from {variable}, which {why}"),
            Some(_) => format!("has `{key}`, which {why}"),
            None => format!("takes the default `{key}`, which {why}"),
        }
    }

    fn in_home(&self, path: &str) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(path))
    }

    fn add(&mut self, pairs: Pairs) -> Result<(), String> {
        for (key, value) in pairs {
            let Some((key, ..)) = PARAMETERS.iter().find(|(known, ..)| *known == key) else {
                // Anything but a plain word may be a piece of a password.
                let is_word = key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
                let name = if is_word { format!("`{key}`") } else { "a name".to_owned() };
                return Err(format!("has {name}, which is no parameter of PostgreSQL"));
            };
            self.values.entry(key).or_insert((value, None));
        }
        Ok(())
    }

    fn check(&self) -> Result<(), String> {
        for (key, _, support) in PARAMETERS {
            let why = match (self.get(key), support) {
                (Some(value), Only(values)) if !values.contains(&value) => {
                    format!("can only be {} here", values.join(" or "))
                }
                (Some(_), Refused(advice)) => format!("is not supported; {advice}"),
                _ => continue,
            };
            return Err(self.fault(key, &why));
        }
        Ok(())
    }
}

fn service(name: &str, files: impl Iterator<Item = PathBuf>) -> Result<Pairs, String> {
    for path in files.filter(|path| path.exists()) {
        let fault = |why| format!("has a service in {}, which {why}", path.display());
        let text = read_text(&path).map_err(fault)?;
        if let Some(pairs) = syntax::service(&text, name) {
            return pairs.map_err(|line| fault(format!("has no `=` in line {line}")));
        }
    }
    Err(format!("has the service `{name}`, which is not in PGSERVICEFILE or ~/.pg_service.conf"))
}

/// An error is the rest of a sentence about the file.
pub(super) fn read_text(path: &Path) -> Result<String, String> {
    mcpgen_config::Config::text_of(path).map_err(|error| error.message().to_owned())
}
