//! Which credentials a call presents.
//!
//! An operation lists alternatives, of which one must be met. Each is a [`Requirement`]: the
//! security schemes that are needed together.

use std::sync::LazyLock;

use mcpgen_catalog::{KeyLocation, Operation, Requirement};
use mcpgen_core::kept_credential::KeptCredential;
use mcpgen_net::Placement;

use super::{CallCredentials, CredentialValue, Credentials, PlacedCredential};

static BEARER: LazyLock<Placement> = LazyLock::new(Placement::bearer);

/// How one of an operation's alternatives would be met.
struct Alternative<'a> {
    requirement: &'a Requirement,
    /// The scheme that the token is presented as, its placement, and the [`rank`] of that.
    token_as: Option<(&'a str, &'a Placement, u8)>,
    missing: Vec<&'a str>,
}

impl<'a> CallCredentials<'a> {
    /// Meets the operation's best alternative. If the catalog has no security schemes, a token
    /// goes where `token_placement` says, or else is a bearer token.
    pub(crate) fn choose(
        credentials: &'a Credentials,
        operation: &'a Operation,
        callers_token: Option<&'a str>,
        token_placement: impl FnOnce(&str) -> Option<&'a Placement>,
    ) -> Self {
        let mut chosen = Self {
            credentials,
            placed: Vec::new(),
            missing: Vec::new(),
            is_callers_own: callers_token.is_some(),
            kept: None,
            requirement: None,
        };
        if let (Some(token), Some(general)) = (callers_token, credentials.general.first()) {
            // The operator has said how this backend takes a credential.
            chosen.placed.push(PlacedCredential::fixed(&general.placement, token));
            return chosen;
        }
        chosen.placed.extend(credentials.general.iter().map(|one| PlacedCredential::new(one, &[])));
        let token = callers_token.or(credentials.token.as_deref());
        if credentials.schemes.is_empty() {
            let placed =
                |token| PlacedCredential::fixed(token_placement(token).unwrap_or(&BEARER), token);
            chosen.placed.extend(token.map(placed));
            return chosen;
        }
        let stated = operation.binding.http().and_then(|http| http.security.as_ref());
        let requirements = stated.unwrap_or(&credentials.default_alternatives);
        let alternatives = requirements.iter().map(|one| chosen.alternative(one, token));
        if let Some(best) = alternatives.min_by_key(|one| chosen.cost(one)) {
            chosen.adopt(best, token);
        }
        chosen
    }

    /// Lets the caller's token be renewed, and holds back every secret header that might be the
    /// operator's login.
    pub(crate) fn kept_by(mut self, kept: Option<&'a KeptCredential>) -> Self {
        let Some(kept) = kept else { return self };
        self.kept = Some(kept);
        // A caller's token is placed last, and is left out only where nothing else is placed.
        if let Some(PlacedCredential { value, .. }) = self.placed.last_mut()
            && let CredentialValue::Fixed(first) = *value
        {
            *value = CredentialValue::Kept { first, kept, renewed: None };
            self.displace_login(first);
        }
        self
    }

    /// Of schemes that are needed together, one is the login, and the operator's must not stay.
    /// It is `Authorization`, or else the one that the operator left open. If none is left open,
    /// it cannot be told from an application's key, so the caller's token goes alone.
    fn displace_login(&mut self, token: &str) {
        let Some(requirement) = self.requirement.filter(|it| it.len() > 1) else { return };
        let schemes = requirement.keys().filter_map(|name| self.credentials.schemes.get(name));
        let placed = || schemes.clone().filter_map(|it| Some((it, it.effective_placement()?)));
        let is_login = |placement: &Placement| placement.is_header("authorization");
        let login = placed().map(|(_, it)| it).filter(|it| is_login(it));
        let Some(mut own) = self.placed.pop() else { return };
        if let Some(login) = login.min_by_key(|placement| rank(placement, token)) {
            self.placed.retain(|other| !is_login(other.placement));
            own.placement = login;
        } else if placed().all(|(scheme, _)| scheme.is_met()) {
            self.placed.clear();
            self.requirement = None;
        }
        self.placed.push(own);
    }

    fn alternative(&self, requirement: &'a Requirement, token: Option<&str>) -> Alternative<'a> {
        let known = &self.credentials.schemes;
        let schemes = || requirement.keys().filter_map(|name| known.get_key_value(name));
        let token_as = token.and_then(|token| {
            let (name, _, placement) = schemes()
                .filter(|(_, scheme)| self.is_callers_own || scheme.credential.is_none())
                .filter_map(|(name, scheme)| Some((name, scheme, scheme.effective_placement()?)))
                .min_by_key(|(_, scheme, placement)| (scheme.is_met(), rank(placement, token)))?;
            Some((name.as_str(), placement, rank(placement, token)))
        });
        let unmet = schemes().filter(|(_, scheme)| !scheme.is_met()).map(|(name, _)| name.as_str());
        let missing =
            unmet.filter(|name| token_as.is_none_or(|(taken, ..)| taken != *name)).collect();
        Alternative { requirement, token_as, missing }
    }

    /// Orders alternatives, best first; the description's order breaks ties.
    fn cost(&self, alternative: &Alternative<'_>) -> impl Ord + use<> {
        let schemes = &self.credentials.schemes;
        let is_configured = |name| schemes.get(name).is_some_and(|it| it.credential.is_some());
        let rank = alternative.token_as.map(|(.., rank)| rank);
        (
            // A caller with a token of its own must never act as the operator.
            self.is_callers_own && rank.is_none(),
            alternative.missing.len(),
            self.is_callers_own || !alternative.requirement.keys().any(is_configured),
            rank.unwrap_or(u8::MAX),
        )
    }

    fn adopt(&mut self, alternative: Alternative<'a>, token: Option<&'a str>) {
        for (name, scopes) in alternative.requirement {
            let is_replaced = alternative.token_as.is_some_and(|(taken, ..)| taken == name);
            let scheme = self.credentials.schemes.get(name).filter(|_| !is_replaced);
            if let Some(credential) = scheme.and_then(|scheme| scheme.credential.as_ref()) {
                self.placed.push(PlacedCredential::new(credential, scopes));
            }
        }
        if let (Some((_, placement, _)), Some(token)) = (alternative.token_as, token) {
            self.placed.push(PlacedCredential::fixed(placement, token));
        }
        self.missing = alternative.missing;
        self.requirement = Some(alternative.requirement);
    }
}

/// How well a token suits a placement; lower is better. `Authorization` beats other headers, since
/// some descriptions list as an alternative a header that only modifies a login, such as `Sudo`.
/// Headers beat the query, which ends up in logs.
fn rank(placement: &Placement, token: &str) -> u8 {
    match placement.location {
        _ if placement.is_basic && token.contains(':') => 0,
        _ if placement.is_basic => 5,
        _ if placement.is_header("authorization") => 1,
        KeyLocation::Header => 2,
        KeyLocation::Query => 3,
        KeyLocation::Cookie => 4,
    }
}
