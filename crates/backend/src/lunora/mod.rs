//! Lunora: one endpoint for every kind of function.
//!
//! Among its values, an array that starts with [`TAG`] stands for something that JSON lacks.

mod bookmarks;

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use mcpgen_catalog::{FunctionBinding, FunctionKind};
use mcpgen_core::{Error, ErrorCode, Output, Result};
use reqwest::header::HeaderValue;
use serde_json::{Map, Value, json};

pub(crate) use self::bookmarks::Bookmarks;
use crate::functions::encode::{self, Wire};
use crate::functions::{
    ReplyObject, decoded, function_error, non_finite, post_json, route_url, verbatim,
};
use crate::protocol::{OperationCall, Protocol, RequestInput};
use crate::transport::{HttpReply, HttpRequest, random_id};

pub(crate) const PROTOCOL: &str = "Lunora";

/// The deployment runs a mutation once for each id, however often it arrives.
const MUTATION_ID: &str = "x-lunora-mutation-id";
/// Without this, the deployment does not remember an anonymous caller's mutation ids.
const CLIENT_ID: &str = "x-lunora-client-id";

static RANDOM_CLIENT_ID: LazyLock<Result<HeaderValue>> = LazyLock::new(random_id);

pub(crate) const TAG: &str = "$lunora.wire$";
const MAX_DIGITS: usize = 1024;

/// One call of a function.
pub(crate) struct LunoraFunction<'a> {
    function: &'a FunctionBinding,
    /// Absent for the default shard.
    shard: Option<&'a Value>,
    bookmarks: &'a Bookmarks,
}

impl<'a> LunoraFunction<'a> {
    pub(crate) fn new(
        function: &'a FunctionBinding,
        arguments: &'a Map<String, Value>,
        bookmarks: &'a Bookmarks,
    ) -> Self {
        let shard = function.shard_argument.as_ref().and_then(|name| arguments.get(name));
        Self { function, shard: shard.filter(|shard| *shard != ""), bookmarks }
    }

    fn shard_name(&self) -> Option<&str> {
        self.shard?.as_str()
    }
}

impl Protocol for LunoraFunction<'_> {
    fn encode(&self, input: RequestInput<'_>) -> Result<HttpRequest> {
        let mut arguments = input.arguments.clone();
        if let Some(name) = &self.function.shard_argument {
            arguments.shift_remove(name);
        }
        let mut body = json!({ "functionPath": self.function.path });
        body["args"] = encode::arguments(&Lunora, &input, arguments)?;
        if let Some(shard) = self.shard {
            body["shardKey"] = shard.clone();
        }
        let mut request = post_json(route_url(input.base_url, "_lunora/rpc"), &body);
        // Mutations and actions get them too, since they also read.
        self.bookmarks.present(self.shard_name(), &mut request.headers);
        if self.has_idempotency_key() {
            request.headers.insert(MUTATION_ID, random_id()?);
            request.headers.insert(CLIENT_ID, RANDOM_CLIENT_ID.clone()?);
        }
        Ok(request)
    }

    fn decode(&self, mut reply: HttpReply, call: OperationCall<'_>) -> Result<Output> {
        let headers = std::mem::take(&mut reply.headers);
        let object = ReplyObject::read(reply, PROTOCOL, call)?;
        if self.shard.is_none() {
            self.bookmarks.name_default_shard(&headers);
        }
        if self.function.kind != FunctionKind::Query {
            let cursor = object.value("commitCursor").and_then(|cursor| cursor.as_u64());
            self.bookmarks.remember(self.shard_name(), &headers, cursor);
        }
        match (object.raw("result"), object.value("error").map(to_plain)) {
            (Some(result), _) => decoded(result, to_plain),
            (None, Some(Value::Object(error))) => {
                let words =
                    error.get("message").and_then(Value::as_str).unwrap_or_default().to_owned();
                Err(function_error(ErrorCode::BackendError, &words, error, call))
            }
            (None, Some(_)) => Err(object.malformed(PROTOCOL, call)),
            // JSON has no way to write the `undefined` of a function that returns nothing.
            (None, None) => Ok(verbatim("null")),
        }
    }

    /// The code that follows from the status is right, but the details hold Lunora's tagged values.
    fn decode_error(&self, error: Error, _call: OperationCall<'_>) -> Error {
        let Some(details) = error.details().cloned().map(to_plain) else { return error };
        match pause_in(&details["body"]) {
            Some(pause) => error.with_retry_after(pause).with_details(details),
            None => error.with_details(details),
        }
    }

    fn retry_hint(&self, reply: &HttpReply) -> Option<Duration> {
        pause_in(&serde_json::from_slice(&reply.body).ok()?)
    }

    fn has_idempotency_key(&self) -> bool {
        self.function.kind == FunctionKind::Mutation
    }
}

fn pause_in(body: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(body["error"]["data"]["retryAfterMs"].as_f64()? / 1000.0).ok()
}

pub(crate) struct Lunora;

impl Wire for Lunora {
    fn integer(&self, digits: &str) -> Result<Value, String> {
        let unsigned = digits.strip_prefix('-').unwrap_or(digits).as_bytes();
        if !(1..=MAX_DIGITS).contains(&unsigned.len()) || !unsigned.iter().all(u8::is_ascii_digit) {
            return Err(format!("expected an integer of at most {MAX_DIGITS} digits"));
        }
        Ok(json!([TAG, "bigint", digits]))
    }

    /// Without the type's name it would arrive as a `Uint8Array`, which the validator refuses.
    fn bytes(&self, base64: String) -> Value {
        json!([TAG, "bytes", base64, "ArrayBuffer"])
    }

    fn special_float(&self, number: f64) -> Value {
        match number {
            f64::INFINITY => json!([TAG, "inf"]),
            f64::NEG_INFINITY => json!([TAG, "-inf"]),
            _ if number.is_nan() => json!([TAG, "nan"]),
            _ => number.into(),
        }
    }

    fn escape(&self, container: Value) -> Result<Value, String> {
        Ok(if container[0] == TAG { json!([TAG, "arr", container]) } else { container })
    }
}

/// A value in plain JSON.
pub(crate) fn to_plain(value: Value) -> Value {
    defined(value).unwrap_or_default()
}

/// As [`to_plain`], but `undefined` gives `None`, so that an object can leave the field out.
fn defined(value: Value) -> Option<Value> {
    let mut items = match value {
        Value::Object(fields) => return Some(object(fields).into()),
        Value::Array(items) => items,
        plain => return Some(plain),
    };
    let (tag, payload) = match items.as_mut_slice() {
        [first, Value::String(tag), payload @ ..] if first == TAG => (tag.as_str(), payload),
        _ => return Some(array(items)),
    };
    Some(match (tag, payload) {
        ("undefined", _) => return None,
        ("nan", _) => non_finite(f64::NAN).into(),
        ("inf", _) => non_finite(f64::INFINITY).into(),
        ("-inf", _) => non_finite(f64::NEG_INFINITY).into(),
        ("bigint" | "bytes" | "url", [text @ Value::String(_), ..]) => text.take(),
        ("date", [milliseconds]) => to_plain(milliseconds.take()),
        ("set" | "arr", [Value::Array(members)]) => array(std::mem::take(members)),
        ("map", [Value::Array(entries)]) => map(std::mem::take(entries)),
        ("error", [name, message, Value::Object(properties), cause @ ..]) => {
            let mut error = Map::new();
            error.extend([("name".into(), name.take()), ("message".into(), message.take())]);
            error.append(properties);
            error.extend(cause.first_mut().map(|cause| ("cause".into(), cause.take())));
            object(error).into()
        }
        _ => array(items),
    })
}

fn array(items: Vec<Value>) -> Value {
    items.into_iter().map(to_plain).collect()
}

fn object(fields: Map<String, Value>) -> Map<String, Value> {
    fields.into_iter().filter_map(|(name, field)| Some((name, defined(field)?))).collect()
}

/// Pairs, since a key may be of any type. As in JavaScript, a scalar key that is repeated keeps
/// its first place and its last value.
fn map(entries: Vec<Value>) -> Value {
    let (mut pairs, mut places) = (Vec::new(), HashMap::new());
    for mut entry in entries {
        let [key, value] = [0, 1].map(|at| entry.get_mut(at).map(Value::take).unwrap_or_default());
        let is_scalar = match key[1].as_str().filter(|_| key[0] == TAG) {
            Some(tag) => matches!(tag, "bigint" | "nan" | "inf" | "-inf" | "undefined"),
            None => !key.is_array() && !key.is_object(),
        };
        let end = pairs.len();
        let place = if is_scalar { *places.entry(key.to_string()).or_insert(end) } else { end };
        let pair = array(vec![key, value]);
        match pairs.get_mut(place) {
            Some(earlier) => *earlier = pair,
            None => pairs.push(pair),
        }
    }
    pairs.into()
}
