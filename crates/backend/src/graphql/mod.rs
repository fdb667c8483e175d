//! GraphQL over HTTP: one endpoint, which reports most failures with 200.
//!
//! `request` writes the query, `reply` reads the answer, and `errors` and `payload` find the
//! failures in it. `selection` checks what a caller asks for in `_select`.

mod errors;
mod payload;
mod reply;
mod request;
mod schema;
mod selection;

use mcpgen_catalog::GraphqlBinding;
use mcpgen_core::{Error, Output, Result};

pub use self::schema::GraphqlSchema;
use crate::functions::post_json;
use crate::protocol::{OperationCall, Protocol, RequestInput};
use crate::transport::{HttpReply, HttpRequest};

pub(crate) struct GraphqlOperation<'a> {
    pub binding: &'a GraphqlBinding,
    pub schema: &'a GraphqlSchema,
}

impl Protocol for GraphqlOperation<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        let body = request::body(self.binding, self.schema, input.arguments, input.pins)?;
        Ok(post_json(input.base_url, &body))
    }

    fn decode(&self, reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        reply::read(self, reply, call)
    }

    fn has_result(&self, reply: &HttpReply) -> bool {
        reply::is_partial(reply)
    }

    fn decode_error(&self, error: Error, call: OperationCall<'_>) -> Error {
        reply::improve(self.binding, error, call)
    }
}
