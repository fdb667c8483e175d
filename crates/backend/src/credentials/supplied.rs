//! The parameters that the settings supply, so that no model is asked for them.

use mcpgen_catalog::{Catalog, KeyLocation, Location, Operation, Parameter};
use url::Url;

use super::{CallCredentials, Credentials};

impl Credentials {
    /// Whether one of the operator's goes in `Authorization`, for any operation.
    pub(crate) fn fill_authorization(&self, catalog: &Catalog) -> bool {
        catalog.operations.iter().any(|operation| {
            CallCredentials::choose(self, operation, None, |_| None)
                .presents(KeyLocation::Header, "authorization")
        })
    }

    /// The names of their arguments. A caller with a token of its own is given fewer of them.
    pub(crate) fn supplied(
        &self,
        operation: &Operation,
        base_url: Option<&Url>,
        has_own_token: bool,
    ) -> Vec<String> {
        let token = has_own_token.then_some("token");
        let credentials = CallCredentials::choose(self, operation, token, |_| None);
        let in_base_url =
            |name: &str| base_url.is_some_and(|url| url.query_pairs().any(|(it, _)| it == name));
        let is_supplied = |parameter: &&Parameter| match parameter.location {
            Location::Header => credentials.presents(KeyLocation::Header, &parameter.name),
            Location::Cookie => credentials.presents(KeyLocation::Cookie, &parameter.name),
            Location::Query => {
                credentials.presents(KeyLocation::Query, &parameter.name)
                    || in_base_url(&parameter.name)
            }
            Location::Path | Location::QueryString => false,
        };
        let supplied = operation.binding.parameters().iter().filter(is_supplied);
        supplied.map(|parameter| parameter.argument().to_owned()).collect()
    }
}
