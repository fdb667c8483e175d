//! Who an access token stands for. The database is asked each time, so a revocation holds at once.

use mcpgen_core::BoxFuture;
use mcpgen_records::sign_in::grants::{self, Access};
use mcpgen_runtime::Caller;

use super::SignIn;
use super::parameters::words;
use super::people::{Lapse, Person, Standing};
use super::refusal::{NO_DATABASE, Refusal};
use crate::auth::{Authority, Denial};

impl Authority for SignIn {
    fn issuer(&self) -> &str {
        &self.settings.issuer
    }

    fn holder_of<'a>(&'a self, token: &'a str) -> BoxFuture<'a, Result<Caller, Denial>> {
        Box::pin(async move {
            let Access { person, scopes } = self.access(token).await?;
            let standing = self.people.standing(&person).await.map_err(|lapse| match lapse {
                Lapse::Ended(reason) => Denial::BadToken(reason),
                Lapse::Unavailable(reason) => Denial::Unavailable(reason),
            })?;
            let roles = self.roles_within(&standing.person, scopes.as_deref());
            let caller = self.roles.caller(standing.person.id.clone(), roles);
            Ok(standing.equip(caller.ok_or(Denial::NoRole)?))
        })
    }

    fn could_grant<'a>(&'a self, token: &'a str, scopes: &'a str) -> BoxFuture<'a, bool> {
        Box::pin(async move {
            let Ok(access) = self.access(token).await else { return false };
            let person = self.person(&access.person).await.ok().flatten();
            person.is_some_and(|person| self.roles_within(&person, Some(scopes)) == words(scopes))
        })
    }
}

impl SignIn {
    /// Scopes only narrow what a person has.
    pub(super) fn roles_within(&self, person: &Person, scopes: Option<&str>) -> Vec<String> {
        self.roles.narrowed(person.roles.clone(), scopes.map(words))
    }

    /// Nobody, if they must sign in again.
    pub(super) async fn person(&self, key: &str) -> Result<Option<Person>, Refusal> {
        Ok(self.standing(key).await?.map(|standing| standing.person))
    }

    pub(super) async fn standing(&self, key: &str) -> Result<Option<Standing>, Refusal> {
        match self.people.standing(key).await {
            Ok(standing) => Ok(Some(standing)),
            Err(Lapse::Ended(_)) => Ok(None),
            Err(Lapse::Unavailable(reason)) => Err(Refusal::unavailable(reason)),
        }
    }

    async fn access(&self, token: &str) -> Result<Access, Denial> {
        let hash = self.hash(token);
        let access = self.store.read(move |db| grants::access(db, &hash)).await;
        let access = access.map_err(|_| Denial::Unavailable(NO_DATABASE))?;
        access.ok_or(Denial::BadToken("The token has expired, or is not known."))
    }
}
