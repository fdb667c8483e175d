//! The one rule for what is secret, which mostly goes by names.
//!
//! Some names are secret anywhere. Among settings, `key` and `session` are nearly always
//! credentials, while in the data of a call they are ordinary, as in `issue_key`. With `otp` and
//! `secrets` it is the other way round: a setting such as `--secrets-dir` only says how they are
//! kept, and hiding its value would take an ordinary word out of every result.

use mcpgen_catalog::spelling::fold;
use url::Url;

use crate::{cookies, user_and_password};

/// The endings of names that are secret anywhere.
const SECRET: &[&str] = &[
    "authorization",
    "cookie",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "pwd",
    "secret",
    "token",
];

/// The endings that are secret only among settings.
const SECRET_IN_SETTINGS: &[&str] =
    &["auth", "authentication", "jwt", "key", "session", "signature"];

/// Words that are secret among settings, and that end too many other words to count as endings.
const SECRET_WORDS: &[&str] = &["bearer", "dsn", "pass", "pat", "sid"];

/// A setting whose last word is one of these holds an id, however much that looks like a key.
const ID_WORDS: &[&str] =
    &["account", "id", "org", "organization", "project", "team", "tenant", "workspace"];

/// The endings that are secret only in the data of a call.
const SECRET_IN_DATA: &[&str] = &[
    "accesskey",
    "apikey",
    "cardnumber",
    "cvc",
    "cvv",
    "encryptedvalue",
    "encryptionkey",
    "otp",
    "passcode",
    "passwords",
    "privatekey",
    "secretkey",
    "secrets",
    "secretstring",
    "secretvalue",
    "signingkey",
    "ssn",
];

/// A setting whose last word is one of these only describes a credential, as `x-auth-user` does.
const DESCRIPTIVE_WORDS: &[&str] = &[
    "count", "dir", "email", "enabled", "endpoint", "file", "host", "limit", "method", "mode",
    "name", "path", "provider", "scheme", "scope", "timeout", "ttl", "type", "uri", "url", "usage",
    "user", "username", "version",
];

/// After one of these, `key` names a thing and opens nothing.
const KINDS_OF_KEY: &[&str] = &[
    "cache",
    "idempotency",
    "object",
    "partition",
    "project",
    "public",
    "routing",
    "shard",
    "sort",
    "space",
    "upload",
];

const SWITCHES: &[&str] = &["0", "1", "false", "no", "none", "off", "on", "true", "yes"];
const FILE_ENDINGS: &[&str] =
    &[".crt", ".json", ".key", ".p12", ".pem", ".toml", ".txt", ".yaml", ".yml"];

/// Fields that end like a secret, and only say where the next page starts.
const CURSORS: &[&str] = &["continuationtoken", "nexttoken", "pagetoken", "synctoken"];

/// Whether a configured header, variable, flag or query parameter is taken for a secret. Any word
/// of its name may say so: `x-apikey` and `TOKEN_FOR_CI` are secret.
pub fn is_secret_setting(name: &str) -> bool {
    let name = name.to_lowercase().replace('_', "-");
    let name =
        KINDS_OF_KEY.iter().fold(name, |name, kind| name.replace(&format!("{kind}-key"), kind));
    let mut words = name.split('-');
    let is_descriptive =
        words.clone().next_back().is_some_and(|it| DESCRIPTIVE_WORDS.contains(&it));
    let is_secret = |word| {
        ends_in(word, SECRET) || ends_in(word, SECRET_IN_SETTINGS) || SECRET_WORDS.contains(&word)
    };
    !is_descriptive && words.any(is_secret)
}

/// The secrets in the value of a configured header, variable, flag or address. `variables` are the
/// names and values of those that went into it.
pub fn secrets_of_setting(name: &str, value: &str, variables: &[(String, String)]) -> Vec<String> {
    let mut secrets = Vec::new();
    let mut look_at = |name: &str, value: &str, may_be_key: bool| {
        let is_secret =
            is_secret_setting(name) || (may_be_key && !is_id(name) && looks_like_key(value));
        let is_switch = SWITCHES.contains(&value.to_lowercase().as_str());
        if is_secret && !value.trim().is_empty() && !is_switch && !is_path(value) {
            secrets.push(value.trim().to_owned());
        }
    };
    for (variable, held) in variables {
        look_at(variable, held, !is_id(name));
    }
    if name.eq_ignore_ascii_case("cookie") {
        cookies(value).for_each(|(name, value)| look_at(name, value, true));
        return secrets;
    }
    look_at(name, value, false);
    if let Some(url) = Url::parse(value).ok().filter(Url::has_host) {
        url.query_pairs().for_each(|(name, value)| look_at(&name, &value, false));
        // Without a password, the user is the key.
        let login = user_and_password(&url);
        secrets.extend(
            login.map(|[user, password]| if password.is_empty() { user } else { password }),
        );
    } else {
        // As in `--token=…` and `host=db password=…`.
        let pairs = value.split([' ', ';']).filter_map(|pair| pair.split_once('='));
        pairs.for_each(|(name, value)| look_at(name, value, false));
    }
    secrets
}

/// Whether a header that a caller sent is taken for a secret, as one from a variable would be.
pub fn is_secret_header(name: &str, value: &str) -> bool {
    is_secret_setting(name) || (!is_id(name) && looks_like_key(value))
}

/// Whether a cookie that a backend set is taken for a secret. Backends keep languages and user
/// names in cookies too, even `HttpOnly` ones, and hiding those would spoil ordinary data.
pub fn is_secret_cookie(name: &str, value: &str, is_http_only: bool) -> bool {
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let is_word = if has_digit { value.len() < 4 } else { value.len() < 12 };
    let name = name.to_lowercase().replace('.', "-");
    let is_of_session = name.ends_with("sid")
        || ["sessid", "sessionid", "_sess", "csrf", "xsrf"].iter().any(|it| name.contains(it));
    let is_opaque = is_http_only && has_digit && value.len() >= 16 && !value.contains('@');
    !is_word && (is_of_session || is_secret_header(&name, value) || (is_opaque && !is_id(&name)))
}

/// Whether a word of a text looks like a key, and the text's name does not say that it is an id.
pub fn holds_key(name: &str, text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    !is_id(name) && words.any(looks_like_key)
}

/// Whether a text is an address with what looks like a key in its path.
pub fn has_key_in_path(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.has_host() && holds_key("", url.path()))
}

fn is_id(name: &str) -> bool {
    name.rsplit(['-', '_'])
        .next()
        .is_some_and(|word| ID_WORDS.contains(&word.to_lowercase().as_str()))
}

/// Whether it has a long run in which digits and letters, or the two cases, keep changing. A UUID
/// is far more often an id.
fn looks_like_key(value: &str) -> bool {
    const SHORTEST_RUN: usize = 12;
    let is_uuid = value.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let is_random = |run: &str| {
        let count =
            |changes: fn(&[u8]) -> bool| run.as_bytes().windows(2).filter(|it| changes(it)).count();
        count(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()) >= 2
            || count(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()) >= 5
    };
    let mut runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    !is_uuid && runs.any(|run| run.len() >= SHORTEST_RUN && is_random(run))
}

/// Whether a text names a file: by its ending, or because it or its folder exists.
fn is_path(text: &str) -> bool {
    let path = std::path::Path::new(text);
    let folder = path.parent().filter(|folder| folder.parent().is_some());
    (ends_in(text, FILE_ENDINGS) && !text.contains(':'))
        || (path.is_absolute() && (path.exists() || folder.is_some_and(std::path::Path::is_dir)))
}

/// The fields of arguments and results that are taken for secrets. Only the end of a name counts,
/// whatever its case and punctuation: `newPassword` is secret, and `password_hint` is not.
#[derive(Debug, Clone, Default)]
pub struct SecretFields {
    more_endings: Vec<String>,
}

impl SecretFields {
    /// The usual names, and those that end in one of these.
    pub fn new(more_endings: &[String]) -> Self {
        let endings = more_endings.iter().map(|ending| fold(ending));
        Self { more_endings: endings.filter(|ending| !ending.is_empty()).collect() }
    }

    /// Whether the field of this name is secret.
    pub fn contains(&self, name: &str) -> bool {
        let name = fold(name);
        // As in `password2` and `password_confirmation`.
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = stem.trim_end_matches("confirmation").trim_end_matches("confirm");
        let is_secret = ends_in(stem, SECRET) || ends_in(stem, SECRET_IN_DATA);
        (is_secret && !ends_in(stem, CURSORS)) || ends_in(&name, &self.more_endings)
    }
}

fn ends_in(name: &str, endings: &[impl AsRef<str>]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending.as_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_be_secret_as_a_setting_as_a_field_or_as_both() {
        let fields = SecretFields::default();
        for (names, as_setting, as_field) in [
            ("X-Api-Key newPassword db_pwd CB-ACCESS-PASSPHRASE", true, true),
            ("password2 card_number X-Mask-Secrets --no-secrets", false, true),
            ("key issue_key x-session-id TOKEN_FOR_CI page_token password_hint", true, false),
            (
                "x-auth-user token_type x-api-version author keyboard --otp-mode X_SECRETS_BACKEND",
                false,
                false,
            ),
        ] {
            for name in names.split(' ') {
                assert_eq!(is_secret_setting(name), as_setting, "{name}");
                assert_eq!(fields.contains(name), as_field, "{name}");
            }
        }
    }

    #[test]
    fn a_setting_is_secret_by_its_name_its_variable_or_a_part_of_it() {
        const KEY: &str = "kiln-9f8e7d6c5b4a";
        const UUID: &str = "0b9f8e7d-6c5b-4a39-8e7d-6c5b4a3f2e1d";
        for (name, value, variable, wanted) in [
            ("X-Api-Version", "2024-06-01", "V", &[][..]),
            ("X-Region", "eu-central-1", "REGION", &[]),
            ("X-Site", UUID, "SITE", &[]),
            ("USE_AUTH", "true", "", &[]),
            ("TOKEN_URL", "https://id.example/token", "", &[]),
            ("X-Auth-Provider", "github", "", &[]),
            ("X-Project-Key", "PAYMENTS", "", &[]),
            ("APPLICATION_CREDENTIALS", "keys/account.json", "", &[]),
            ("X-Tenant-Id", KEY, "T", &[]),
            ("X-Kiln", KEY, "KILN", &[KEY]),
            ("X-Kiln", "plain", "KILN_TOKEN", &["plain"]),
            ("GITHUB_PAT", "plain", "", &["plain"]),
            ("Cookie", "lang=en-US; sid=1234; k=0f9e8d7c6b5a", "", &["1234", "0f9e8d7c6b5a"]),
            ("DATABASE_URL", "postgres://ann:p%40ss@db/shop?sslmode=require", "D", &["p@ss"]),
            ("", "https://mcp.example/?api_key=abcd&v=2", "", &["abcd"]),
            ("", "host=db password=pear", "", &["pear"]),
        ] {
            let variables = [(variable.to_owned(), value.to_owned())];
            let variables = if variable.is_empty() { &[][..] } else { &variables };
            assert_eq!(secrets_of_setting(name, value, variables), wanted, "{name}: {value}");
        }
    }

    #[test]
    fn a_cookie_is_secret_by_its_name_or_its_looks_and_a_preference_is_not() {
        const UUID: &str = "0b9f8e7d-6c5b-4a39-8e7d-6c5b4a3f2e1d";
        for (name, value, is_http_only, wanted) in [
            ("sid", "abc123456", false, true),
            ("connect.sid", "1234", false, true),
            ("ASP.NET_SessionId", UUID, false, true),
            ("XSRF-TOKEN", "onlylettershere", false, true),
            ("kiln", "9f8e7d6c5b4a", false, true),
            ("kiln", UUID, true, true),
            ("kiln", UUID, false, false),
            ("tenant_id", UUID, true, false),
            ("lang", "en-US", true, false),
            ("user", "ann1984@example.com", true, false),
            ("tz", "America/Los_Angeles", true, false),
            ("auth_state", "active", true, false),
            ("session", "1", true, false),
        ] {
            assert_eq!(is_secret_cookie(name, value, is_http_only), wanted, "{name}={value}");
        }
    }

    #[test]
    fn an_operator_adds_endings_and_an_empty_one_matches_nothing() {
        let fields = SecretFields::new(&["Tax-ID".into(), "_".into()]);
        assert!(fields.contains("customer_tax_id") && !fields.contains("customer"));
    }
}
