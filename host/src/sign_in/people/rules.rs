//! Who may enter, and with which roles.

use std::collections::BTreeMap;

use mcpgen_catalog::glob;
use mcpgen_config::{Config, ConfigError, SignIn, Text};
use mcpgen_runtime::Server;
use mcpgen_runtime::internal::uses_operators_means;
use serde_json::{Map, Value};

use super::facts::{CLAIMS, Documents, Facts, scalar, step};
use crate::auth::authority::PERSON_PREFIX;

const EMAIL: &str = "email";

/// The fields by which backends say that the address beside them is confirmed.
const VERIFIED: [&str; 4] = ["email_verified", "emailVerified", "verified_email", "verified"];

pub(super) struct Rules {
    allow: Vec<Rule>,
    deny: Vec<String>,
}

struct Rule {
    /// Each path, and the values of which it must have one.
    when: Vec<(String, Vec<String>)>,
    roles: Vec<String>,
}

type Condition<'a> = (&'a str, &'a [String]);

impl Rules {
    pub(super) fn new(
        section: &SignIn,
        config: &Config,
        server: &Server,
        check_role: &dyn Fn(&str) -> Result<(), String>,
    ) -> Result<Self, ConfigError> {
        let mut allow = Vec::new();
        for (rule, number) in section.allow.iter().zip(1..) {
            let refuse =
                |why| config.error(format!("rule {number} of [[auth.sign_in.allow]] {why}"));
            if rule.roles.is_empty() {
                return Err(refuse("has no `roles`, so it admits nobody".into()));
            }
            let mut when = Vec::new();
            for (path, wanted) in &rule.when {
                flatten(path.clone(), wanted, config, &mut when).map_err(refuse)?;
            }
            let role = |text| {
                let name = config.text(text)?;
                check_role(&name).map(|()| name).map_err(|why| config.error_at(text, why))
            };
            allow
                .push(Rule { when, roles: rule.roles.iter().map(role).collect::<Result<_, _>>()? });
        }
        if allow.is_empty() {
            allow.push(rule_for_everybody(config, server)?);
        }
        let denied = |text| match config.text(text)? {
            id if id.strip_prefix(PERSON_PREFIX).is_some_and(is_one_id) => Ok(id),
            _ => Err(config.error_at(text, "expected `person:ID`, as `people list` shows it")),
        };
        Ok(Self { allow, deny: section.deny.iter().map(denied).collect::<Result<_, _>>()? })
    }

    pub(super) fn read_claims(&self) -> bool {
        self.allow.iter().flat_map(|rule| &rule.when).any(|(path, _)| path.starts_with(CLAIMS))
    }

    /// A name is easily written for an id. It cannot count as one, since people choose their own.
    pub(super) fn warn_if_denied_by_name(&self, id: &str, name: &str) {
        if self.deny.iter().any(|denied| denied.strip_prefix(PERSON_PREFIX) == Some(name)) {
            tracing::warn!(
                caller = id,
                name,
                "`deny` in [auth.sign_in] has this person's name, which keeps nobody out; \
                 write their id there"
            );
        }
    }

    /// Nothing for somebody who may not enter.
    pub(super) fn roles_of(&self, id: &str, facts: &Facts) -> Option<Vec<String>> {
        if self.deny.iter().any(|denied| denied == id) {
            return None;
        }
        let documents = std::cell::LazyCell::new(|| facts.documents());
        let matching = self.allow.iter().filter(|it| it.when.is_empty() || it.matches(&documents));
        let mut roles: Vec<_> = matching.flat_map(|rule| rule.roles.clone()).collect();
        roles.sort();
        roles.dedup();
        (!roles.is_empty()).then_some(roles)
    }
}

/// `deny` takes no patterns, and a slip there would keep nobody out.
fn is_one_id(id: &str) -> bool {
    !id.is_empty() && !id.starts_with([' ', '*'])
}

/// Without rules, an account at the backend is enough only where it gives nothing that the backend
/// would not give that account anyway.
fn rule_for_everybody(config: &Config, server: &Server) -> Result<Rule, ConfigError> {
    let Config { backend, auth, .. } = config;
    let settings = [
        (!auth.roles.is_empty(), "[auth.roles]"),
        (backend.upload_folder.is_some(), "an `upload_folder`"),
        (backend.cert_file.is_some(), "a client certificate"),
    ];
    let setting = settings.into_iter().find_map(|(is_set, name)| is_set.then(|| name.to_owned()));
    if let Some(what) = setting.or_else(|| uses_operators_means(server)) {
        return Err(config.error(format!(
            "[auth.sign_in] would admit anybody with an account at the backend to a server that \
             has {what}; say who may enter with [[auth.sign_in.allow]], such as \
             `when = {{ email = \"*@example.com\" }}` and `roles = [\"read\"]`"
        )));
    }
    tracing::warn!(
        "anybody with an account at the backend may sign in, and act as that account; \
         say who may enter with [[auth.sign_in.allow]]"
    );
    Ok(Rule { when: Vec::new(), roles: vec!["read".into(), "write".into()] })
}

fn flatten(
    path: String,
    wanted: &Value,
    config: &Config,
    into: &mut Vec<(String, Vec<String>)>,
) -> Result<(), String> {
    let choices = match wanted {
        Value::Object(fields) if !fields.is_empty() => {
            let mut fields = fields.iter();
            return fields
                .try_for_each(|(key, it)| flatten(format!("{path}.{key}"), it, config, into));
        }
        Value::Array(choices) => choices.as_slice(),
        one => std::slice::from_ref(one),
    };
    let unfit = || format!("needs a text, a whole number, a switch or a list of them for {path:?}");
    let read = |choice: &Value| match choice {
        Value::String(text) => config.text(&Text::template(text)).map_err(|_| {
            format!("reads a variable that is not set for {path:?}; write `$${{` for the text")
        }),
        other => scalar(other).filter(|_| !other.is_f64()).ok_or_else(unfit),
    };
    let choices = choices.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    if choices.is_empty() || path.split('.').any(str::is_empty) {
        return Err(unfit());
    }
    into.push((path, choices));
    Ok(())
}

impl Rule {
    fn matches(&self, Documents { reply, claims }: &Documents) -> bool {
        let (mut of_reply, mut of_claims) = (Vec::new(), Vec::new());
        for (path, wanted) in &self.when {
            match path.strip_prefix(CLAIMS).or(reply.is_none().then_some(path)) {
                Some(path) => of_claims.push((path, wanted.as_slice())),
                None => of_reply.push((path.as_str(), wanted.as_slice())),
            }
        }
        (of_claims.is_empty() || holds(claims, "", &of_claims, true))
            && (of_reply.is_empty() || reply.iter().any(|it| holds(it, "", &of_reply, false)))
    }
}

/// In a list, one item must meet all the conditions. Otherwise the owner of any group, who is a
/// guest in ours, would pass for the owner of ours.
fn holds(value: &Value, key: &str, conditions: &[Condition<'_>], are_claims: bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, key, conditions, are_claims)),
        Value::Object(fields) => {
            let mut by_key = BTreeMap::<_, Vec<_>>::new();
            for (path, wanted) in conditions {
                let Some((key, rest)) = step(fields, path) else { return false };
                by_key.entry(key).or_default().push((rest, *wanted));
            }
            (!by_key.contains_key(EMAIL) || is_confirmed(fields, are_claims))
                && by_key.iter().all(|(key, inner)| holds(&value[key], key, inner, are_claims))
        }
        _ => scalar(value).is_some_and(|found| {
            let fits = |wanted: &String| match wanted.contains('*') {
                true => glob(wanted, &found),
                false => *wanted == found || (key == EMAIL && wanted.eq_ignore_ascii_case(&found)),
            };
            conditions.iter().all(|(path, wanted)| path.is_empty() && wanted.iter().any(fits))
        }),
    }
}

/// OpenID Connect has a word for it, so a provider must say yes. A backend must only not say no.
fn is_confirmed(fields: &Map<String, Value>, are_claims: bool) -> bool {
    match VERIFIED.iter().find_map(|name| fields.get(*name)) {
        Some(flag) => scalar(flag).is_some_and(|flag| flag == "true" || flag == "1"),
        None => !are_claims,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(when: Value, reply: Option<Value>, claims: Value) -> bool {
        let mut rule = Rule { when: Vec::new(), roles: Vec::new() };
        for (path, wanted) in when.as_object().unwrap() {
            flatten(path.clone(), wanted, &Config::default(), &mut rule.when).unwrap();
        }
        rule.matches(&Documents { reply, claims })
    }

    #[test]
    fn every_field_of_a_rule_must_match() {
        let reply = json!({
            "id": 7, "login": "Ops", "is_admin": false, "groups": ["dev", "ops"], "plan": null,
            "orgs": [{ "name": "ours", "role": "guest" }, { "name": "theirs", "role": "owner" }],
        });
        let claims = json!({ "https://example.com/tier": { "name": "gold" } });
        for (when, expected) in [
            (json!({ "id": 7, "is_admin": false }), true),
            (json!({ "id": 7, "is_admin": true }), false),
            (json!({ "id": [6, "7"] }), true),
            (json!({ "login": "ops" }), false),
            (json!({ "login": "o*" }), true),
            (json!({ "groups": "ops" }), true),
            (json!({ "groups": ["sales"] }), false),
            (json!({ "plan": "*" }), false),
            (json!({ "absent": false }), false),
            (json!({ "orgs": "*" }), false),
            (json!({ "login.more": "*" }), false),
            (json!({ "orgs": { "name": "ours", "role": "guest" } }), true),
            (json!({ "orgs.name": "ours", "orgs.role": "owner" }), false),
            (json!({ "id": 7, "claims.https://example.com/tier.name": "gold" }), true),
            (json!({ "claims.id": 7 }), false),
        ] {
            assert_eq!(
                matches(when.clone(), Some(reply.clone()), claims.clone()),
                expected,
                "{when}"
            );
        }
    }

    #[test]
    fn a_hand_written_tool_needs_rules() {
        #[mcpgen_runtime::mcp_tool(read)]
        /// Reads what only the operator can.
        fn payroll() -> &'static str {
            "figures"
        }

        let server = Server::builder("office").tool(payroll::tool()).build().unwrap();
        let refusal = rule_for_everybody(&Config::default(), &server).err().unwrap();
        assert!(refusal.to_string().contains("has `payroll`"), "{refusal}");
    }

    #[test]
    fn an_address_that_is_not_confirmed_matches_nothing() {
        let when = || json!({ "email": "*@example.com" });
        let with = |flag: Value| json!({ "email": "a@Example.com", "email_verified": flag });
        let silent = || json!({ "email": "a@example.com" });
        assert!(matches(when(), None, with(true.into())));
        assert!(!matches(when(), None, with(false.into())));
        assert!(!matches(when(), None, silent()));
        assert!(matches(when(), Some(silent()), Value::Null));
        assert!(!matches(when(), Some(with(false.into())), Value::Null));
        assert!(!matches(when(), Some(json!({ "email": "a@example.com.test" })), Value::Null));
    }
}
