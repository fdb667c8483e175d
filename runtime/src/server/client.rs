//! Calling a backend from a program that serves nothing.

use mcpgen_core::SetupError;

use super::Server;
use super::builder::ServerBuilder;
use crate::backend::Backend;
use crate::backend::api::Api;
use crate::context::Context;

impl Api {
    /// A plain typed client: the context with which the generated functions call the backend.
    /// It may write. Calls are validated and retried as a server's are.
    #[cfg(feature = "backend")]
    pub fn client(self, options: crate::BackendOptions) -> Result<Context, SetupError> {
        Ok(self.without_rules().backend(|_| options).build()?.context())
    }

    /// The same over a [`TestDouble`](crate::TestDouble), or any other backend.
    pub fn client_of(self, backend: impl Backend) -> Result<Context, SetupError> {
        Ok(self.without_rules().custom_backend(backend).build()?.context())
    }

    fn without_rules(self) -> ServerBuilder {
        Server::builder("client").api(self).allow_writes(true)
    }
}
