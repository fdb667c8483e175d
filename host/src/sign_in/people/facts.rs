//! What the backend and the provider say of a person, and where in that their id and name are.

use mcpgen_core::json_text::long_numbers;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A path that starts so is looked up in the provider's claims.
pub(super) const CLAIMS: &str = "claims.";

/// Names that a person can change, such as `login`, are not among them.
const USUAL_IDS: [&str; 9] =
    ["sub", "id", "_id", "user_id", "userId", "account_id", "accountId", "uuid", "uid"];

const USUAL_NAMES: [&str; 7] =
    ["login", "username", "preferred_username", "email", "name", "display_name", "displayName"];

/// Where a reply may have the person, other than at its top.
const WRAPPERS: [&str; 2] = ["user", "data"];

const MAX_ID_BYTES: usize = 255;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Facts {
    /// What was asked. Other settings need other facts.
    pub asked: String,
    /// The check's reply. It stays text, so that its numbers keep their digits.
    pub reply: Option<String>,
    pub id_token: Map<String, Value>,
    pub userinfo: Map<String, Value>,
}

/// The facts as trees.
pub(super) struct Documents {
    pub reply: Option<Value>,
    pub claims: Value,
}

impl Facts {
    pub(super) fn documents(&self) -> Documents {
        let mut claims = self.id_token.clone();
        // One address must not borrow the confirmation of another.
        if self.userinfo.get("email").is_some_and(|it| Some(it) != claims.get("email")) {
            claims.remove("email_verified");
        }
        claims.extend(self.userinfo.clone());
        let reply = self.reply.as_deref().map(|text| long_numbers::parse(text).unwrap_or_default());
        Documents { reply, claims: claims.into() }
    }
}

impl Documents {
    /// The stable id, unless they name nobody. Backends give 0 or -1 for a visitor.
    pub(super) fn id(&self, path: Option<&str>) -> Option<String> {
        let value = match path {
            Some(path) => self.at(path)?,
            None => self.usual(&USUAL_IDS).next()?,
        };
        let is_numeric = value.is_number() || long_numbers::digits(value).is_some();
        let id = scalar(value).filter(|_| !value.is_boolean())?;
        let is_exact = !is_numeric || id.bytes().all(|byte| byte.is_ascii_digit());
        let is_somebody = !matches!(id.trim(), "" | "0" | "-1");
        let is_fit = id.len() <= MAX_ID_BYTES && !id.contains(char::is_control);
        (is_exact && is_somebody && is_fit).then_some(id)
    }

    pub(super) fn name(&self, path: Option<&str>) -> Option<String> {
        let text = |value| scalar(value).filter(|name| !name.trim().is_empty());
        match path {
            Some(path) => text(self.at(path)?),
            None => self.usual(&USUAL_NAMES).find_map(text),
        }
    }

    fn main(&self) -> &Value {
        self.reply.as_ref().unwrap_or(&self.claims)
    }

    /// It never leads into a list, which is of many people.
    fn at(&self, path: &str) -> Option<&Value> {
        let (mut value, mut path) = match path.strip_prefix(CLAIMS) {
            Some(path) => (&self.claims, path),
            None => (self.main(), path),
        };
        while !path.is_empty() {
            let (key, rest) = step(value.as_object()?, path)?;
            (value, path) = (&value[key], rest);
        }
        Some(value)
    }

    /// A reply with a `user` is about something else, such as a session, and has that thing's id.
    fn usual(&self, names: &'static [&str]) -> impl Iterator<Item = &Value> {
        let main = self.main();
        let has_id = |value: &&Value| USUAL_IDS.iter().any(|name| value.get(name).is_some());
        let [user, data] = WRAPPERS.map(|name| main.get(name));
        let person = match user {
            Some(user) if user.is_object() || user.is_null() => Some(user),
            _ => Some(main).filter(has_id).or(data),
        };
        names.iter().filter_map(move |name| person?.get(name))
    }
}

/// The key that a dotted path starts with, and the rest. A key may have dots itself, as claims
/// that are named by a URL do.
pub(super) fn step<'a>(fields: &Map<String, Value>, path: &'a str) -> Option<(&'a str, &'a str)> {
    let splits = path.rmatch_indices('.').map(|(at, _)| (&path[..at], &path[at + 1..]));
    [(path, "")].into_iter().chain(splits).find(|(key, _)| fields.contains_key(*key))
}

/// A text, a number or a switch, as text.
pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(long_numbers::digits(value).unwrap_or(text).to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id_in(reply: &str, path: Option<&str>) -> Option<String> {
        Facts { reply: Some(reply.into()), ..Facts::default() }.documents().id(path)
    }

    #[test]
    fn an_id_keeps_every_digit() {
        for id in ["7", "9007199254740993", "123456789012345678901234567890"] {
            assert_eq!(id_in(&format!(r#"{{"id":{id}}}"#), None).unwrap(), id);
        }
        assert_eq!(id_in(r#"{"id":"session-1","user":{"id":"u1"}}"#, None).unwrap(), "u1");
        assert_eq!(id_in(r#"{"data":{"uuid":"u2"}}"#, None).unwrap(), "u2");
        assert_eq!(id_in(r#"{"a":{"b.c":"u3"}}"#, Some("a.b.c")).unwrap(), "u3");
    }

    #[test]
    fn a_reply_that_names_nobody_has_no_id() {
        let long = format!(r#"{{"id":"{}"}}"#, "x".repeat(256));
        for reply in [
            "null",
            "{}",
            r#"[{"id":1}]"#,
            r#"{"data":[{"id":1}]}"#,
            r#"{"id":"session-1","user":null}"#,
            r#"{"id":null,"uid":3}"#,
            r#"{"id":0}"#,
            r#"{"id":-2}"#,
            r#"{"id":1.5}"#,
            r#"{"id":true}"#,
            r#"{"id":" "}"#,
            r#"{"id":"a\nb"}"#,
            r#"{"login":"renameable"}"#,
            &long,
        ] {
            assert_eq!(id_in(reply, None), None, "{reply}");
        }
    }
}
