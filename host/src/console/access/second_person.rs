//! The rule that nobody decides their own call.
//!
//! One person can be `person:7` when signed in, `oauth:7` with a JWT, `token:laptop` in a script
//! and the approver `lead`. Ids that differ only in their kind or their case count as one person,
//! and `[approvals.people]` joins the others. Where nothing tells two ids apart, the rule refuses.

use std::collections::BTreeSet;

use mcpgen_config::{Config, ConfigError};

use crate::auth::authority::PERSON_PREFIX;

const KINDS: [&str; 3] = [PERSON_PREFIX, "oauth:", "token:"];

const OWN_CALL: &str = "this call is your own";

pub(super) struct SecondPerson {
    /// For each listed person, the [`key`]s of their name and of their callers.
    people: Vec<BTreeSet<String>>,
}

impl SecondPerson {
    /// Nothing, unless the settings require a second person.
    pub(super) fn new(config: &Config) -> Result<Option<Self>, ConfigError> {
        let mut people: Vec<BTreeSet<_>> = Vec::new();
        for (name, callers) in &config.approvals.people {
            let mut keys = BTreeSet::from([key(name)]);
            for text in callers {
                let id = config.text(text)?;
                if id.is_empty() || id.contains('*') || id.trim() != id {
                    let expected =
                        "expected one caller as the journal names it, such as `person:7`";
                    return Err(config.error_at(text, expected));
                }
                // It may be a slip. It is no error, since that would hold up revoking a token.
                if id.strip_prefix("token:").is_some_and(|it| !config.auth.tokens.contains_key(it))
                {
                    tracing::warn!("[approvals.people] lists {id}, and there is no such token");
                }
                keys.insert(key(&id));
            }
            people.push(keys);
        }
        Ok(config.approvals.require_second_person.then_some(Self { people }))
    }

    /// Why someone may not decide a caller's call. `decider` is a person's id or an approver's name.
    pub(super) fn refusal(&self, decider: &str, caller: &str) -> Option<&'static str> {
        let are_both_people = [decider, caller].iter().all(|id| id.starts_with(PERSON_PREFIX));
        if self.are_one(decider, caller) {
            Some(OWN_CALL)
        } else if caller == "anonymous" || caller.starts_with("anonymous:") {
            Some("the caller is anonymous, so it could be anyone")
        } else if are_both_people || self.is_listed(decider) || self.is_listed(caller) {
            None
        } else {
            Some(
                "nothing says that this caller is not you. The operator can list either of you \
                 in [approvals.people]",
            )
        }
    }

    /// The same for a bot, which is trusted to say for whom it decides.
    pub(super) fn refusal_of_bot(
        &self,
        bot: &str,
        acts_for: Option<&str>,
        caller: &str,
    ) -> Option<&'static str> {
        match acts_for.filter(|name| self.is_listed(name)) {
            _ if self.are_one(bot, caller) => Some(OWN_CALL),
            Some(name) => self.refusal(name, caller),
            None => Some("`by` must name someone who is listed in [approvals.people]"),
        }
    }

    fn are_one(&self, one: &str, other: &str) -> bool {
        let (one, other) = (key(one), key(other));
        one == other || self.people.iter().any(|keys| keys.contains(&one) && keys.contains(&other))
    }

    fn is_listed(&self, id: &str) -> bool {
        self.people.iter().any(|keys| keys.contains(&key(id)))
    }
}

/// What is the same in all ids of one name.
fn key(id: &str) -> String {
    KINDS.iter().find_map(|kind| id.strip_prefix(kind)).unwrap_or(id).to_lowercase()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn rule() -> SecondPerson {
        let text = "[approvals]\nrequire_second_person = true\n\
                    people = { dana = ['person:7', 'token:laptop', 'local'], ci = [] }";
        let config = Config::parse(text.into(), Path::new("mcpgen.toml")).unwrap();
        SecondPerson::new(&config).unwrap().unwrap()
    }

    #[test]
    fn a_decider_must_be_told_apart_from_the_caller() {
        for (decider, caller, expected) in [
            ("person:8", "person:8", Some("your own")),
            ("person:8", "oauth:8", Some("your own")),
            ("Erin", "token:erin", Some("your own")),
            ("dana", "person:7", Some("your own")),
            ("dana", "oauth:7", Some("your own")),
            ("dana", "local", Some("your own")),
            ("person:7", "token:laptop", Some("your own")),
            ("dana", "anonymous", Some("anyone")),
            ("dana", "anonymous:00ff", Some("anyone")),
            ("erin", "person:8", Some("nothing says")),
            ("person:8", "token:other", Some("nothing says")),
            ("person:8", "oauth:9", Some("nothing says")),
            ("person:8", "person:9", None),
            ("person:8", "token:ci", None),
            ("erin", "token:laptop", None),
            ("dana", "person:8", None),
        ] {
            match (rule().refusal(decider, caller), expected) {
                (Some(why), Some(part)) => assert!(why.contains(part), "{decider} {caller}: {why}"),
                (found, _) => assert_eq!(found, expected, "{decider} {caller}"),
            }
        }
    }

    #[test]
    fn a_bot_must_name_a_listed_person() {
        let refusal = |by, caller| rule().refusal_of_bot("chat", by, caller);
        assert_eq!(refusal(Some("dana"), "token:ci"), None);
        assert_eq!(refusal(Some("Dana"), "token:laptop"), Some(OWN_CALL));
        assert_eq!(refusal(Some("dana"), "token:chat"), Some(OWN_CALL));
        for by in [None, Some("Dana S.")] {
            assert!(refusal(by, "token:laptop").unwrap().contains("must name"));
        }
    }
}
