//! What the HTTP backend is told of a caller.

use mcpgen_backend::{CallerDetails, SessionOwner};

use crate::context::Context;
use crate::context::caller::kept_credential;
use crate::context::forwarded::owner_of;

/// The id that all callers share of whom nothing is known.
const ANONYMOUS: &str = "anonymous";

impl CallerDetails for Context {
    fn header(&self, name: &str) -> Option<&str> {
        let header = self.caller.forwarded().iter().find(|header| header.name == name)?;
        Some(&header.value)
    }

    fn session_owner(&self) -> Option<SessionOwner<'_>> {
        let id = Some(self.caller.id()).filter(|id| *id != ANONYMOUS)?;
        let token = match kept_credential(&self.caller) {
            // The cookie of an earlier trial would vouch for any key.
            Some(kept) if kept.is_on_trial() => return None,
            // The token itself changes with each renewal.
            Some(kept) => kept.name(),
            // People who share a token for this server may each bring their own for the backend.
            None => self.caller.backend_token().unwrap_or_default(),
        };
        Some(SessionOwner { id, acts_as: format!("{token}\0{}", owner_of(&self.caller)) })
    }

    fn hide(&self, secret: &str) {
        self.request.met_secrets.add(secret);
    }

    fn redact(&self, text: &str) -> String {
        self.redact(text)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use mcpgen_core::kept_credential::{Keeper, KeptCredential, Replacement};

    use super::*;
    use crate::context::BoxFuture;
    use crate::context::caller::{Caller, with_kept_credential};

    struct NoBetterToken;

    impl Keeper for NoBetterToken {
        fn replace<'a>(&'a self, _refused: &'a str) -> BoxFuture<'a, Replacement> {
            Box::pin(async { Replacement::None })
        }
    }

    #[test]
    fn a_persons_session_outlasts_a_renewal_and_a_key_on_trial_has_none() {
        let session = |token: &str, keeper| {
            let kept = KeptCredential::new(keeper, Arc::default());
            let person = with_kept_credential(Caller::new("person:7"), token.into(), kept);
            Context::default().with_caller(person).session_owner().map(|owner| owner.acts_as)
        };
        let first = session("first", Some(Box::new(NoBetterToken))).unwrap();
        assert_eq!(session("second", Some(Box::new(NoBetterToken))), Some(first));
        assert_eq!(session("first", None), None);
    }
}
