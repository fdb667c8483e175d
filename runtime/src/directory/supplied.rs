//! Arguments that the backend's settings supply, such as a configured header. No model is asked for them.

use mcpgen_schema::Document;

use super::entry::{Entry, Implementation};
use crate::context::Arguments;
use crate::context::caller::Caller;

/// Those of one tool.
#[derive(Default)]
pub(crate) struct Supplied {
    usually: Vec<String>,
    /// For a caller with its own credential, who gets none of the operator's login.
    beside_own_token: Vec<String>,
}

impl Supplied {
    pub(super) fn of(entry: &Entry) -> Self {
        let Implementation::Operation { remote, operation, .. } = &entry.implementation else {
            return Self::default();
        };
        let supplied = |has_own_token| remote.backend.supplied_arguments(operation, has_own_token);
        Self { usually: supplied(false), beside_own_token: supplied(remote.mount.is_none()) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.usually.is_empty() && self.beside_own_token.is_empty()
    }

    /// The schema as this caller is shown it.
    pub(super) fn hide(&self, input: Document, caller: &Caller) -> Document {
        let without =
            |input: Document, name| input.without(std::slice::from_ref(name)).unwrap_or(input);
        self.to(caller).iter().fold(input, without)
    }

    /// The schema for validation. It keeps them as optional, since a pin may still give one.
    pub(super) fn waive(&self, input: Document) -> Document {
        self.usually.iter().chain(&self.beside_own_token).fold(input, |input, name| {
            match input.without(std::slice::from_ref(name)) {
                Some(rest) => rest.with_argument(name, input.root()["properties"][name].clone()),
                None => input,
            }
        })
    }

    /// A value for one is no mistake, since a generated type may require it. The setting wins.
    pub(crate) fn remove(&self, arguments: &mut Arguments, caller: &Caller) {
        for name in self.to(caller) {
            arguments.shift_remove(name);
        }
    }

    fn to(&self, caller: &Caller) -> &[String] {
        if caller.backend_token().is_some() { &self.beside_own_token } else { &self.usually }
    }
}
