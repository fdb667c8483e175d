//! A tool's typed question to the user.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mcpgen_core::text::{Length, cut};
use mcpgen_core::{Error, ErrorCode, Result};
use mcpgen_schema::{Document, Validator, form};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::conversation::{Conversation, Question, Response, User};
use super::request::ClientRequest;
use super::{BoxFuture, Context};

const MAX_QUESTION: Length = Length::Chars(4000);

/// An answer is checked on the thread that serves.
const CHECK_TIME: Duration = Duration::from_millis(250);

/// The one field of the form for a type that is no struct.
const ONLY_FIELD: &str = "answer";

/// Why [`Context::ask`] gave no answer. With `?`, the first two fail the call as `denied`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum AskError {
    /// The user said that they will not answer.
    Declined,
    /// The user closed the question without a choice.
    Cancelled,
    /// The question could not be asked, or its answer cannot be used.
    Failed(Error),
}

impl Context {
    /// Asks the person at the client, who is shown `T` as a form.
    ///
    /// `T` is a text, a number, a `bool`, an enum without data, a `Vec` of such an enum, or a struct
    /// of these. **Ask before you write**: a client of MCP 2026-07-28 answers by repeating its
    /// request, so the tool stops here and later runs again from its start.
    pub async fn ask<T>(&self, question: impl AsRef<str>) -> Result<T, AskError>
    where
        T: DeserializeOwned + JsonSchema,
    {
        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
        let schema = settings.into_generator().into_root_schema_for::<T>().to_value();
        let answer = self.ask_untyped(question.as_ref(), &T::schema_name(), schema).await?;
        Ok(T::deserialize(answer).map_err(|cause| misfit(&cause))?)
    }

    /// The same context for a unit test, in which `answer` gets each question and gives the JSON
    /// of its answer. As over MCP 2026-07-28, a question after a write fails.
    #[must_use]
    pub fn with_answers(
        mut self,
        answer: impl Fn(&str) -> Result<Value, AskError> + Send + Sync + 'static,
    ) -> Self {
        let conversation = Some(Conversation::new(StandIn(Box::new(answer))));
        self.request = Arc::new(ClientRequest { conversation, ..ClientRequest::default() });
        self
    }

    async fn ask_untyped(
        &self,
        text: &str,
        name: &str,
        mut schema: Value,
    ) -> Result<Value, AskError> {
        let is_struct = is_struct(&schema);
        if !is_struct {
            // The title is the type's name, which means nothing to the user.
            schema.as_object_mut().map(|schema| schema.shift_remove("title"));
            let properties = json!({ ONLY_FIELD: schema });
            schema = json!({"type": "object", "properties": properties, "required": [ONLY_FIELD]});
        }
        let form = form(&schema).map_err(|field| no_form(name, is_struct.then_some(field)))?;
        let conversation = self.conversation().ok_or_else(|| cannot_ask(&self.request))?;
        // Secrets go before the cut, since half of one is no longer recognised.
        let text = self.redact(text);
        let (key, message) = (&key_of(name), &cut(&text, MAX_QUESTION, "… (cut)"));
        let question = Question { key, message, form, approval: None };
        let mut answer = match conversation.ask(&question, self).await? {
            Response::Accepted(answer) => answer,
            Response::Declined => return Err(AskError::Declined),
            Response::Cancelled | Response::OnRepeat => return Err(AskError::Cancelled),
        };
        let validator = Validator::new(&Document::new(schema, Arc::default()))?;
        validator.prepare(&mut answer, CHECK_TIME).map_err(|error| misfit(&faults(&error)))?;
        Ok(if is_struct { answer.into() } else { answer.remove(ONLY_FIELD).unwrap_or_default() })
    }
}

/// Not a map, and with no flattened enum, whose fields a form would lack.
fn is_struct(schema: &Value) -> bool {
    let has_more =
        ["oneOf", "anyOf", "allOf", "patternProperties"].iter().any(|it| schema.get(it).is_some());
    let is_map = schema.get("additionalProperties").is_some_and(|others| others != false);
    schema["type"] == "object" && !has_more && !is_map
}

/// `UserName` gives `user_name`.
fn key_of(type_name: &str) -> String {
    let mut key = String::new();
    for c in type_name.chars() {
        key.extend((c.is_uppercase() && !key.is_empty()).then_some('_'));
        key.extend(c.to_lowercase());
    }
    key
}

/// Without the advice to correct the arguments, which are not at fault.
fn faults(error: &Error) -> String {
    let issues = json!(error)["issues"].take();
    let issues = issues.as_array().into_iter().flatten();
    let faults = issues
        .filter_map(|it| Some(format!("{}: {}", it["path"].as_str()?, it["message"].as_str()?)));
    faults.reduce(|all, next| format!("{all}; {next}")).unwrap_or_else(|| error.to_string())
}

fn misfit(cause: &dyn fmt::Display) -> Error {
    let message =
        format!("The user's answer does not fit the question: {cause}. Call again to ask anew.");
    Error::new(ErrorCode::NeedsAnswer, message)
}

fn no_form(type_name: &str, field: Option<&str>) -> Error {
    let field = field.map(|field| format!("the field `{field}` of ")).unwrap_or_default();
    Error::internal(format!(
        "The user cannot be asked for {field}`{type_name}`. A form holds only texts, numbers, \
         booleans, enums without data, and lists of such enums."
    ))
}

fn cannot_ask(request: &ClientRequest) -> Error {
    let reason = match request.lacks_session {
        true => {
            "over HTTP that takes a client of MCP 2026-07-28 or later. Tell the user to update \
             theirs, or to connect over stdio"
        }
        false => {
            "this client cannot show one. Tell the user to try a client that supports elicitation"
        }
    };
    Error::new(
        ErrorCode::NeedsAnswer,
        format!("The tool has a question for the user, and {reason}."),
    )
}

/// The user of a unit test.
struct StandIn(Box<Answers>);

type Answers = dyn Fn(&str) -> Result<Value, AskError> + Send + Sync;

impl User for StandIn {
    fn ask<'a>(&'a self, question: &'a Question<'a>) -> BoxFuture<'a, Result<Response>> {
        Box::pin(std::future::ready(match (self.0)(question.message) {
            Ok(Value::Object(fields)) => Ok(Response::Accepted(fields)),
            Ok(value) => Ok(Response::Accepted(Map::from_iter([(ONLY_FIELD.to_owned(), value)]))),
            Err(AskError::Declined) => Ok(Response::Declined),
            Err(AskError::Cancelled) => Ok(Response::Cancelled),
            Err(AskError::Failed(error)) => Err(error),
        }))
    }

    fn is_stand_in(&self) -> bool {
        true
    }
}

impl From<Error> for AskError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<AskError> for Error {
    fn from(error: AskError) -> Self {
        match error {
            AskError::Failed(error) => error,
            refusal => Self::new(ErrorCode::Denied, refusal.to_string()),
        }
    }
}

impl fmt::Display for AskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Declined => "The user declined to answer the tool's question, so do without it.",
            Self::Cancelled => {
                "The user closed the tool's question. Ask them before calling again."
            }
            Self::Failed(error) => error.message(),
        })
    }
}

impl std::error::Error for AskError {}
