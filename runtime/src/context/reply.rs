//! A call's result with its status and headers, for a program.

use mcpgen_core::Result;
use mcpgen_core::output::{ERRORS_NOTE, FromOutput, HEADERS_NOTE, OutputParts};
use serde_json::{Map, Value};

use super::call::{Call, decode};

/// What a backend answered, from [`Call::reply`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reply<T> {
    /// What awaiting the call would have given.
    pub body: T,
    status: Option<u16>,
    headers: Map<String, Value>,
    errors: Vec<Value>,
}

impl<T: FromOutput> Call<T> {
    /// Makes the call, and gives the reply's status and headers beside its body.
    pub async fn reply(self) -> Result<Reply<T>> {
        let (target, mut call) = (self.untyped.target.clone(), self.untyped);
        call.cx.wants_all_headers = true;
        let mut output = OutputParts::from(call.send().await?);
        #[cfg(feature = "backend")]
        let status = output.extension.get::<mcpgen_backend::ReplyHead>().map(|head| head.status);
        #[cfg(not(feature = "backend"))]
        let status = None;
        // They have passed masks and redaction there.
        let headers = match output.notes.shift_remove(HEADERS_NOTE) {
            Some(Value::Object(headers)) => headers,
            _ => Map::new(),
        };
        let errors = output.notes.get(ERRORS_NOTE).and_then(Value::as_array).cloned();
        let errors = errors.unwrap_or_default();
        Ok(Reply { body: decode(output.into(), &target)?, status, headers, errors })
    }
}

impl<T> Reply<T> {
    /// The HTTP status, if the operation is a route of an OpenAPI description.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The errors that came beside a partial GraphQL result. Each has a `message`, and may have a
    /// `path` and a `code`.
    pub fn errors(&self) -> &[Value] {
        &self.errors
    }

    /// The header of this name, in any case. A repeated one is joined by commas.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(&name.to_ascii_lowercase())?.as_str()
    }

    /// Every header but cookies and credentials, with its name in lower case.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
    }
}
