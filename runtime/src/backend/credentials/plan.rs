//! The credentials of one call.

use std::sync::{Arc, LazyLock};

use mcpgen_catalog::{Binding, KeyLocation, Operation, Requirement, is_deploy_key};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderName};

use super::issuer::Issuer;
use super::place::Place;
use super::{Configured, Credentials, Source, cookies};
use crate::backend::Request;
use crate::{Error, ErrorCode, Result};

static BEARER: LazyLock<Place> = LazyLock::new(Place::bearer);
static DEPLOY_KEY: LazyLock<Place> = LazyLock::new(Place::deploy_key);

pub(in crate::backend) struct Plan<'a> {
    credentials: &'a Credentials,
    /// Later ones win where two have the same place.
    slots: Vec<Slot<'a>>,
    /// The schemes that the operation needs and nothing provides. The call is still made, since
    /// descriptions often demand more than their backends do.
    pub(super) missing: Vec<&'a str>,
    is_callers_own: bool,
    /// The alternative that was chosen.
    requirement: Option<&'a Requirement>,
}

struct Slot<'a> {
    place: &'a Place,
    value: SlotValue<'a>,
}

enum SlotValue<'a> {
    Fixed(&'a str),
    Issued { issuer: &'a Arc<Issuer>, scopes: &'a [String], sent: Option<Arc<str>>, rejected: bool },
}

/// How one of an operation's alternatives would be met.
struct Choice<'a> {
    requirement: &'a Requirement,
    /// The scheme that the token is presented as.
    token_as: Option<(&'a str, &'a Place)>,
    missing: Vec<&'a str>,
}

impl Credentials {
    pub(in crate::backend) fn plan<'a>(
        &'a self,
        operation: &'a Operation,
        own_token: Option<&'a str>,
    ) -> Plan<'a> {
        let is_callers_own = own_token.is_some();
        let mut plan = Plan {
            credentials: self,
            slots: Vec::new(),
            missing: Vec::new(),
            is_callers_own,
            requirement: None,
        };
        match (own_token, self.general.first()) {
            // The operator has said how this backend takes a credential.
            (Some(token), Some(general)) => {
                plan.slots.push(Slot::fixed(&general.place, token));
                return plan;
            }
            _ => plan.slots.extend(self.general.iter().map(|general| general.slot(&[]))),
        }
        let token = own_token.or(self.token.as_deref());
        if self.schemes.is_empty() {
            let is_admin =
                matches!(operation.binding, Binding::Convex(_)) && token.is_some_and(is_deploy_key);
            let place = if is_admin { &DEPLOY_KEY } else { &BEARER };
            plan.slots.extend(token.map(|token| Slot::fixed(place, token)));
            return plan;
        }
        let stated = operation.binding.http().and_then(|http| http.security.as_ref());
        let alternatives = stated.or(self.default.as_ref()).unwrap_or(&self.guessed);
        let choices = alternatives.iter().map(|one| self.choice(one, token, is_callers_own));
        if let Some(best) = choices.min_by_key(|choice| self.cost(choice, token, is_callers_own)) {
            plan.adopt(best, token);
        }
        plan
    }

    fn choice<'a>(
        &'a self,
        requirement: &'a Requirement,
        token: Option<&str>,
        is_callers_own: bool,
    ) -> Choice<'a> {
        let schemes = || requirement.keys().filter_map(|name| self.schemes.get_key_value(name));
        let token_as = token.and_then(|token| {
            let open =
                schemes().filter(|(_, scheme)| is_callers_own || scheme.credential.is_none());
            let placed = open.filter_map(|(name, scheme)| Some((name, scheme, scheme.place()?)));
            let (name, _, place) =
                placed.min_by_key(|(_, scheme, place)| (scheme.is_met(), place.rank(token)))?;
            Some((name.as_str(), place))
        });
        let unmet = schemes().filter(|(_, scheme)| !scheme.is_met()).map(|(name, _)| name.as_str());
        let missing =
            unmet.filter(|name| token_as.is_none_or(|(taken, _)| taken != *name)).collect();
        Choice { requirement, token_as, missing }
    }

    /// Orders alternatives, best first; the description's order breaks ties.
    fn cost(
        &self,
        choice: &Choice<'_>,
        token: Option<&str>,
        is_callers_own: bool,
    ) -> impl Ord + use<> {
        let is_configured =
            |name: &String| self.schemes.get(name).is_some_and(|s| s.credential.is_some());
        let rank = choice.token_as.zip(token).map(|((_, place), token)| place.rank(token));
        (
            // A caller with a token of its own must never act as the operator.
            is_callers_own && rank.is_none(),
            choice.missing.len(),
            is_callers_own || !choice.requirement.keys().any(is_configured),
            rank.unwrap_or(u8::MAX),
        )
    }
}

impl super::Scheme {
    fn is_met(&self) -> bool {
        self.is_covered || self.credential.is_some()
    }

    fn place(&self) -> Option<&Place> {
        self.credential.as_ref().map(|credential| &credential.place).or(self.place.as_ref())
    }
}

impl Configured {
    fn slot<'a>(&'a self, scopes: &'a [String]) -> Slot<'a> {
        let value = match &self.source {
            Source::Fixed(value) => SlotValue::Fixed(value),
            Source::Issued(issuer) => {
                SlotValue::Issued { issuer, scopes, sent: None, rejected: false }
            }
        };
        Slot { place: &self.place, value }
    }
}

impl<'a> Slot<'a> {
    fn fixed(place: &'a Place, value: &'a str) -> Self {
        Self { place, value: SlotValue::Fixed(value) }
    }

    async fn put(&mut self, request: &mut Request) -> Result<()> {
        let value = match &mut self.value {
            SlotValue::Fixed(value) => *value,
            SlotValue::Issued { issuer, scopes, sent, rejected } => {
                let stale = sent.take().filter(|_| std::mem::take(rejected));
                &**sent.insert(issuer.token(scopes, stale).await?)
            }
        };
        self.place.put(value, request).ok_or_else(|| {
            let name = &self.place.name;
            let message = format!(
                "The credential for {name:?} holds a character that cannot be sent there; ask \
                 the user to check it."
            );
            Error::new(ErrorCode::Unauthenticated, message)
        })
    }
}

impl<'a> Plan<'a> {
    /// Adds the configured headers and the credentials, fetching tokens where needed.
    pub(in crate::backend) async fn present(&mut self, request: &mut Request) -> Result<()> {
        for (name, value) in &self.credentials.headers {
            if name == COOKIE {
                let text = String::from_utf8_lossy(value.as_bytes());
                for (name, value) in cookies(&text).filter(|_| !self.is_callers_own) {
                    request.set_cookie(name, value);
                }
            } else if name == CONTENT_TYPE {
                // Only the encoder knows the format of a body, and its boundary.
                request.headers.entry(name).or_insert_with(|| value.clone());
            } else if !(self.is_callers_own && self.is_login(name)) {
                request.headers.insert(name, value.clone());
            }
        }
        for slot in &mut self.slots {
            slot.put(request).await?;
        }
        Ok(())
    }

    /// Takes out of an address the credentials that a redirect copied into it.
    pub(in crate::backend) fn withdraw(&self, request: &mut Request) {
        for slot in self.slots.iter().filter(|slot| slot.place.location == KeyLocation::Query) {
            let sent = match &slot.value {
                SlotValue::Fixed(value) => Some(*value),
                SlotValue::Issued { sent, .. } => sent.as_deref(),
            };
            request.remove_query(|_, value| sent.is_some_and(|sent| slot.place.shows(sent, value)));
        }
    }

    /// Marks the fetched tokens as refused, and says whether there were any to replace.
    pub(in crate::backend) fn reject(&mut self) -> bool {
        let mut any = false;
        for slot in &mut self.slots {
            if let SlotValue::Issued { rejected, .. } = &mut slot.value {
                (*rejected, any) = (true, true);
            }
        }
        any
    }

    pub(in crate::backend) fn holds_secrets(&self) -> bool {
        !self.slots.is_empty() || self.credentials.has_secret_headers()
    }

    /// What to do about the credentials that the operation needs and the server lacks.
    pub(in crate::backend) fn missing_advice(&self) -> Option<String> {
        self.credentials.advice(&self.missing.iter().copied().collect())
    }

    /// What to do about a 401, if a credential was lacking rather than wrong.
    pub(in crate::backend) fn shortfall(&self) -> Option<String> {
        self.missing_advice().or_else(|| {
            let advice = match self.credentials.are_configured() {
                true => {
                    "No credential was sent, since the description asks for none here. Add one \
                         for all operations under [backend] in mcpgen.toml."
                }
                false => {
                    "The server has no credential. Set MCPGEN_TOKEN, or add one under \
                          [backend] in mcpgen.toml."
                }
            };
            (!self.holds_secrets()).then(|| advice.to_owned())
        })
    }

    fn adopt(&mut self, choice: Choice<'a>, token: Option<&'a str>) {
        for (name, scopes) in choice.requirement {
            let is_replaced = choice.token_as.is_some_and(|(taken, _)| taken == name);
            let scheme = self.credentials.schemes.get(name).filter(|_| !is_replaced);
            self.slots
                .extend(scheme.and_then(|s| s.credential.as_ref()).map(|one| one.slot(scopes)));
        }
        self.slots.extend(
            choice.token_as.zip(token).map(|((_, place), token)| Slot::fixed(place, token)),
        );
        self.missing = choice.missing;
        self.requirement = Some(choice.requirement);
    }

    /// Whether a header could sign in the operator in place of the caller. One that the chosen
    /// alternative needs stays: it is a companion, such as an application's key, or is overwritten.
    fn is_login(&self, header: &HeaderName) -> bool {
        let is_in_header = |name: &String| {
            let place = self.credentials.schemes.get(name).and_then(|scheme| scheme.place.as_ref());
            place.is_some_and(|place| place.is_header(header.as_str()))
        };
        (header == AUTHORIZATION || self.credentials.schemes.keys().any(is_in_header))
            && !self.requirement.is_some_and(|chosen| chosen.keys().any(is_in_header))
    }
}
