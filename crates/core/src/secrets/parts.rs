//! The parts of a credential that are secrets by themselves.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::{STRONG_LENGTH, is_strong};

/// What backends that take a key as the user want in place of a password.
const DUMMY_PASSWORDS: [&str; 5] = ["", "x", "api", "api_token", "x-oauth-basic"];

pub(super) fn of(credential: &str) -> Vec<String> {
    let is_scheme = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let mut parts = Vec::new();
    // `Bearer TOKEN`
    if let Some((word, token)) = credential.split_once(' ').filter(|(word, _)| is_scheme(word)) {
        parts.push(token.to_owned());
        let login = BASE64_STANDARD.decode(token).ok().and_then(|it| String::from_utf8(it).ok());
        if let Some(login) = login.filter(|_| word.eq_ignore_ascii_case("basic")) {
            parts.extend(of_login(&login));
            parts.push(login);
        }
    } else {
        parts.extend(of_login(credential));
    }
    // `Client="kiln", Token="TOKEN"`
    let pairs = credential
        .split([' ', ',', ';'])
        .filter_map(|it| it.trim_end_matches('=').rsplit_once('='));
    let values = pairs.map(|(_, value)| value.trim_matches(['"', '\'']));
    parts.extend(values.filter(|value| is_strong(value)).map(str::to_owned));
    parts
}

/// The password of `user:password`, and the user where that is a key.
fn of_login(login: &str) -> Vec<String> {
    let Some((user, password)) = login.split_once(':') else { return Vec::new() };
    let is_dummy = DUMMY_PASSWORDS.iter().any(|dummy| dummy.eq_ignore_ascii_case(password));
    let is_key = user.len() >= STRONG_LENGTH
        && user.contains(|c: char| c.is_ascii_digit())
        && !user.contains(['@', '.']);
    let secret = [(is_dummy || is_key).then_some(user), (!is_dummy).then_some(password)];
    secret.into_iter().flatten().map(str::to_owned).collect()
}
