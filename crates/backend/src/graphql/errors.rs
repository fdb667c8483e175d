//! A reply's `errors`: what they mean, and the part of them that is passed on.

use mcpgen_catalog::GraphqlBinding;
use mcpgen_catalog::spelling::fold;
use mcpgen_core::ErrorCode;
use serde_json::{Map, Value, json};

use crate::transport::failure::classify_status;

/// A list in which every row fails has an error for each. Only this many different ones are kept.
const MAX_LISTED: usize = 5;
const MAX_PATH_STEPS: usize = 32;

/// Where servers put their code: most of them, GitHub, AppSync, graphql-java, DGS and Linear.
const CODE_FIELDS: [&str; 8] = [
    "/extensions/code",
    "/type",
    "/errorType",
    "/extensions/errorType",
    "/extensions/classification",
    "/extensions/type",
    "/extensions/exception/code",
    "/code",
];

/// Parts of codes, as [`fold`] writes them. The first that a code holds decides.
const CODES: [(ErrorCode, &[&str]); 8] = [
    (
        ErrorCode::Unauthenticated,
        &[
            "unauthenticated",
            "unauthorized",
            "authentication",
            "notauthenticated",
            "jwt",
            "invalidtoken",
            "tokenexpired",
            "expiredsignature",
            "invalidcredentials",
        ],
    ),
    (
        ErrorCode::Denied,
        &["forbidden", "denied", "permission", "notauthorized", "insufficientscope"],
    ),
    (ErrorCode::RateLimited, &["ratelimit", "throttled", "toomanyrequests"]),
    (ErrorCode::NotFound, &["notfound"]),
    (ErrorCode::TooLarge, &["maxcost", "nodelimit", "toocomplex", "complexity", "querycost"]),
    (ErrorCode::Timeout, &["timeout", "deadlineexceeded"]),
    (ErrorCode::Unavailable, &["unavailable"]),
    (
        ErrorCode::InvalidArguments,
        &[
            "baduserinput",
            "badrequest",
            "validation",
            "parsefailed",
            "invalid",
            "unprocessable",
            "inputerror",
            "pagination",
            "undefinedfield",
        ],
    ),
];

/// Codes that only parsing and validating a document give.
const DOCUMENT_CODES: [&str; 4] =
    ["graphqlparsefailed", "graphqlvalidationfailed", "validationfailed", "invalidsyntax"];

/// How a stack trace starts in JavaScript, the JVM, .NET, Python, PHP and Go, and in a page or in JSON.
const TRACE_STARTS: [&str; 13] = [
    "\n    at ",
    "\n   at ",
    "\n\tat ",
    "\\n    at ",
    "&nbsp;at ",
    "Traceback (most recent call last)",
    "\n  File \"",
    "Stack Trace:",
    "Stack trace:",
    "\n#0 ",
    "\ngoroutine ",
    "\"stacktrace\"",
    "\"stack\"",
];
const TRACE_KEYS: [&str; 5] = ["stack", "stacktrace", "trace", "traceback", "backtrace"];

/// At least one error.
pub(super) struct Errors(Vec<Reported>);

struct Reported {
    message: String,
    /// A text or a number.
    code: Option<Value>,
    /// From the result. Only an error of execution has one.
    path: Option<Vec<Value>>,
    has_location: bool,
}

impl Errors {
    pub(super) fn read(errors: &Value, binding: &GraphqlBinding) -> Option<Self> {
        let errors = match errors {
            Value::Array(errors) => errors.as_slice(),
            Value::Null => &[],
            // Shopify's gateway gives one text.
            other => std::slice::from_ref(other),
        };
        let skipped = usize::from(binding.field().is_some());
        let reported = |error: &Value| {
            let codes = CODE_FIELDS.iter().filter_map(|at| error.pointer(at));
            let mut codes = codes.filter(|code| code.is_string() || code.is_number());
            let path = error["path"].as_array().filter(|path| !path.is_empty()).map(|path| {
                let steps = path.iter().skip(skipped).filter(|it| it.is_string() || it.is_u64());
                steps.take(MAX_PATH_STEPS).cloned().collect()
            });
            Reported {
                message: message_of(error),
                code: codes.clone().find(|it| meaning(it).is_some()).or(codes.next()).cloned(),
                path,
                has_location: error["locations"][0].is_object(),
            }
        };
        (!errors.is_empty()).then(|| Self(errors.iter().map(reported).collect()))
    }

    pub(super) fn first_message(&self) -> &str {
        self.0.first().map_or("", |error| &error.message)
    }

    /// What the first error with a known code means.
    pub(super) fn code(&self) -> Option<ErrorCode> {
        let by_code = self.0.iter().find_map(|error| meaning(error.code.as_ref()?));
        // Many servers give no code for a document or a variable that they refuse.
        let is_about_request =
            |error: &Reported| error.code.is_none() && error.path.is_none() && error.has_location;
        by_code.or(self.0.iter().all(is_about_request).then_some(ErrorCode::InvalidArguments))
    }

    /// Whether it is certain that no field was executed. The standard says so of any reply without
    /// `data`, but servers also leave that out when they crash, so the errors must bear it out.
    pub(super) fn came_before_execution(&self, data: Option<&str>, is_client_error: bool) -> bool {
        let is_about_document = |code: &str| DOCUMENT_CODES.contains(&fold(code).as_str());
        let is_refusal = |error: &Reported| {
            let code = error.code.as_ref();
            let is_at_the_door = matches!(
                code.and_then(meaning),
                Some(ErrorCode::Unauthenticated | ErrorCode::RateLimited | ErrorCode::TooLarge)
            );
            error.path.is_none()
                && (is_client_error
                    || is_at_the_door
                    || code.and_then(Value::as_str).is_some_and(is_about_document)
                    || (data.is_none() && error.has_location))
        };
        data.is_none_or(|data| data == "null") && self.0.iter().all(is_refusal)
    }

    /// Each with its message, path and code, and with a `count` if others have the same message.
    /// Nothing else is passed on, since `extensions` is where stack traces are.
    pub(super) fn listed(&self) -> Value {
        let (mut kept, mut others) = (Vec::<(&Reported, usize)>::new(), 0);
        for error in &self.0 {
            match kept.iter().position(|(known, _)| known.is_like(error)) {
                Some(at) => kept[at].1 += 1,
                None if kept.len() < MAX_LISTED => kept.push((error, 1)),
                None => others += 1,
            }
        }
        let entry = |(error, count): (&Reported, usize)| {
            let mut entry = Map::from_iter([("message".into(), json!(error.message))]);
            let path = error.path.as_ref().filter(|path| !path.is_empty());
            entry.extend(path.map(|path| ("path".into(), json!(path))));
            entry.extend(error.code.as_ref().map(|code| ("code".into(), json!(code))));
            entry.extend((count > 1).then(|| ("count".into(), count.into())));
            Value::Object(entry)
        };
        let others = (others > 0).then(|| json!({ "message": "Other errors.", "count": others }));
        kept.into_iter().map(entry).chain(others).collect()
    }

    pub(super) fn details(&self) -> Value {
        let code = self.0.iter().find_map(|error| error.code.as_ref());
        let code = code.map(|code| ("code", json!(code)));
        code.into_iter().chain([("errors", self.listed())]).collect()
    }
}

impl Reported {
    /// Whether they differ at most in the rows that they are about.
    fn is_like(&self, other: &Self) -> bool {
        let [keys, other_keys] =
            [self, other].map(|error| error.path.iter().flatten().filter_map(Value::as_str));
        self.message == other.message && keys.eq(other_keys)
    }
}

/// An error that lacks the standard's `message` says what is wrong in its other fields.
fn message_of(error: &Value) -> String {
    if let Some(message) = error["message"].as_str().or(error.as_str()) {
        return before_trace(message).to_owned();
    }
    let mut rest = error.clone();
    if let Some(members) = rest.as_object_mut() {
        members.retain(|key, _| !matches!(key.as_str(), "extensions" | "locations" | "path"));
    }
    remove_traces(&mut rest);
    if rest.is_null() || rest == json!({}) { String::new() } else { rest.to_string() }
}

/// A number, also inside a text, is read as an HTTP status.
fn meaning(code: &Value) -> Option<ErrorCode> {
    let code = code.as_str().map_or_else(|| code.to_string(), str::to_owned);
    if let Ok(status) = code.parse() {
        return Some(classify_status(status).0).filter(|it| *it != ErrorCode::BackendError);
    }
    let code = fold(&code);
    let found = CODES.iter().find(|(_, parts)| parts.iter().any(|part| code.contains(part)));
    found.map(|(meaning, _)| *meaning)
}

fn before_trace(text: &str) -> &str {
    let start = TRACE_STARTS.iter().filter_map(|start| text.find(start)).min();
    text[..start.unwrap_or(text.len())].trim()
}

pub(super) fn remove_traces(value: &mut Value) {
    match value {
        Value::String(text) => *text = before_trace(text).to_owned(),
        Value::Array(items) => items.iter_mut().for_each(remove_traces),
        Value::Object(members) => {
            members.retain(|key, _| !TRACE_KEYS.contains(&fold(key).as_str()));
            members.values_mut().for_each(remove_traces);
        }
        _ => {}
    }
}
