//! The parameters of a query or a form.

use std::collections::HashMap;

use super::refusal::Refusal;
use super::settings::Settings;
use crate::auth::Roles;

pub(super) struct Parameters(HashMap<String, String>);

impl Parameters {
    /// As OAuth has it, an empty parameter counts as absent, and none may have two values.
    pub(super) fn parse(text: impl AsRef<[u8]>) -> Result<Self, Refusal> {
        let mut found = HashMap::new();
        for (name, value) in url::form_urlencoded::parse(text.as_ref()) {
            if !value.is_empty()
                && *found.entry(name.into_owned()).or_insert_with(|| value.to_string()) != value
            {
                return Err(Refusal::request("A parameter has two values. Send each once."));
            }
        }
        Ok(Self(found))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.get(name).ok_or_else(|| Refusal::request(format!("The request has no `{name}`.")))
    }

    /// There is only one resource, so a client need not name it.
    pub(super) fn check_resource(&self, settings: &Settings) -> Result<(), Refusal> {
        if self.get("resource").is_none_or(|it| settings.is_resource(it)) {
            return Ok(());
        }
        let message = format!("This server issues tokens only for {}.", settings.resource);
        Err(Refusal::new("invalid_target", message))
    }

    /// The roles that `scope` names, if it names any. Clients add words of their own, such as
    /// `openid`; the reply with the tokens says what was granted.
    pub(super) fn scopes(&self, roles: &Roles) -> Option<String> {
        let words = self.get("scope")?.split(' ');
        let mut known: Vec<_> = words.filter(|word| roles.has(word)).collect();
        known.sort_unstable();
        known.dedup();
        (!known.is_empty()).then(|| known.join(" "))
    }
}

pub(super) fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}
