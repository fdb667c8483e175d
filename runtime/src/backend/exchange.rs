//! From a request to its final reply: credentials, retries and redirects, under one deadline.

use std::time::Duration;

use mcpgen_catalog::{Effect, Operation};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use tokio::time::{Instant, sleep, timeout_at};

use super::client::{Fault, Pool, crypto};
use super::credentials::Plan;
use super::functions::lunora;
use super::redirect::{self, MAX_REDIRECTS};
use super::reply::{Cut, Reply};
use super::{Backend, CallScope, Request, failure};
use crate::secrets::Secrets;
use crate::{Error, ErrorCode, Result};

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// A pause is taken only if this much of the call's time is left after it.
const TIME_TO_ANSWER: Duration = Duration::from_millis(100);

/// The standard header, which counts wherever a description declares it and the caller fills it.
const IDEMPOTENCY_KEY: &str = "idempotency-key";

const OUTCOME_UNKNOWN: &str = "The outcome is unknown: the backend may have carried out the \
    request. Check whether it did before calling again.";

/// What an exchange is made for.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub operation: &'a Operation,
    pub scope: CallScope<'a>,
    pub secrets: &'a Secrets,
}

struct Exchange<'a> {
    backend: &'a Backend,
    call: Call<'a>,
    /// The current hop, without credentials.
    request: Request,
    credentials: Plan<'a>,
    /// Whether the current hop can do no harm by arriving twice.
    repeatable: bool,
    /// Whether the backend may have acted on a request.
    may_have_acted: bool,
    /// Whether a redirect has led to another origin. Credentials do not come back after that.
    abroad: bool,
    retries: u32,
}

impl Backend {
    /// Sends a request and reads its reply. Any status but a success or 304 is an error.
    pub(super) async fn exchange(&self, request: Request, call: Call<'_>) -> Result<Reply> {
        let started = Instant::now();
        let mut exchange = Exchange::new(self, request, call)?;
        let outcome = match timeout_at(call.scope.deadline, exchange.run()).await {
            Ok(outcome) => outcome,
            Err(_) => Err(exchange.timeout(started)),
        };
        call.scope.timing.add_backend(started.elapsed());
        outcome
    }

    /// Says whether a write has an idempotency key, after adding one if the operator asks for that.
    fn ensure_key(&self, request: &mut Request) -> Result<bool> {
        let is_filled = |key: Option<&HeaderValue>| key.is_some_and(|key| !key.is_empty());
        if is_filled(request.headers.get(lunora::MUTATION_ID)) {
            return Ok(true);
        }
        let Some(name) = &self.idempotency_header else {
            return Ok(is_filled(request.headers.get(IDEMPOTENCY_KEY)));
        };
        if !is_filled(request.headers.get(name)) {
            request.headers.insert(name, random_key()?);
        }
        Ok(true)
    }
}

impl Call<'_> {
    pub(super) fn is_idempotent(&self) -> bool {
        self.operation.idempotent || self.operation.effect == Effect::Read
    }
}

impl<'a> Exchange<'a> {
    fn new(backend: &'a Backend, mut request: Request, call: Call<'a>) -> Result<Self> {
        for (name, value) in call.scope.trace {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(*name), value.try_into()) {
                request.headers.insert(name, value);
            }
        }
        let repeatable = call.is_idempotent() || backend.ensure_key(&mut request)?;
        let credentials = backend.credentials.plan(call.operation, call.scope.token);
        if credentials.holds_secrets() {
            backend.clients.check_private(&request.url)?;
        }
        Ok(Self {
            backend,
            call,
            request,
            credentials,
            repeatable,
            may_have_acted: false,
            abroad: false,
            retries: 0,
        })
    }

    async fn run(&mut self) -> Result<Reply> {
        let (mut hops, mut diverted) = (0, false);
        loop {
            let reply = self.send_with_retries().await.map_err(|error| self.qualify(error))?;
            let Some(target) = redirect::target(&reply) else {
                return self.conclude(Reply { diverted, ..reply });
            };
            hops += 1;
            diverted |= reply.status == StatusCode::FOUND
                && self.request.method != Method::GET
                && self.call.operation.effect != Effect::Read;
            let followed = match hops {
                ..=MAX_REDIRECTS => self.follow(reply.status, target),
                _ => Err(format!("It redirected more than {MAX_REDIRECTS} times.")),
            };
            if let Err(why) = followed {
                let advice = format!("{why} Check the base URL.");
                let error = failure::from_reply(reply, Some(&advice), self.call.secrets);
                return Err(self.qualify(error));
            }
        }
    }

    fn follow(&mut self, status: StatusCode, target: &str) -> Result<(), String> {
        let (home, method) = (self.request.url.origin(), self.request.method.clone());
        redirect::follow(&mut self.request, status.as_u16(), target)?;

        self.abroad |= self.request.url.origin() != home;
        if self.abroad {
            self.request.headers = redirect::public_headers(&self.request.headers);
            self.credentials.withdraw(&mut self.request);
            // The idempotency key has stayed behind too.
            self.repeatable &= self.call.is_idempotent();
        }
        // A request that has become a GET only fetches the result.
        self.repeatable |= self.request.method != method;
        Ok(())
    }

    async fn send_with_retries(&mut self) -> Result<Reply> {
        let (mut renewed, mut reconnected) = (false, false);
        loop {
            let mut request = self.request.clone();
            if !self.abroad {
                self.credentials.present(&mut request).await?;
            }
            let acted_before = std::mem::replace(&mut self.may_have_acted, true);
            let attempt = self.send(request).await;
            self.may_have_acted = acted_before || may_have_acted(&attempt);
            let pause = match &attempt {
                Ok(reply) if reply.status == StatusCode::UNAUTHORIZED && !self.abroad => {
                    let first = !std::mem::replace(&mut renewed, true);
                    (first && self.credentials.reject()).then_some(Duration::ZERO)
                }
                // Most likely the backend had just closed a kept-alive connection.
                Err(Fault::Broken(_)) if self.repeatable && !reconnected => {
                    reconnected = true;
                    Some(Duration::ZERO)
                }
                Ok(reply) if self.repeatable && is_transient(reply) => {
                    self.pause(reply.retry_after().or_else(|| lunora::asked_pause(reply)))
                }
                Err(Fault::Broken(_)) if self.repeatable => self.pause(None),
                Err(Fault::Unreachable(_)) => self.pause(None),
                _ => None,
            };
            let Some(pause) = pause else { return attempt.map_err(Fault::into_error) };
            sleep(pause).await;
            self.call.scope.timing.add_retry();
        }
    }

    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        let pool = if self.repeatable { Pool::Any } else { Pool::Fresh };
        let mut response = self.backend.clients.send(request, pool).await?;
        let reply = Reply::begin(&mut response);
        // These have no body, whatever length or encoding their headers announce.
        if self.request.method == Method::HEAD || matches!(reply.status.as_u16(), 204 | 304) {
            return Ok(reply);
        }
        reply.finish(response, self.backend.limits, self.call.scope).await
    }

    /// Spends one retry, if one is left and there is time for it.
    fn pause(&mut self, asked: Option<Duration>) -> Option<Duration> {
        if self.retries >= self.backend.retries {
            return None;
        }
        let ceiling = FIRST_PAUSE.saturating_mul(1 << self.retries.min(16)).min(LONGEST_PAUSE);
        self.retries += 1;
        // Jitter keeps callers that failed together from coming back together.
        let pause = ceiling.mul_f64(0.5 + fastrand::f64() / 2.0).max(asked.unwrap_or_default());
        let left = self.call.scope.deadline.duration_since(Instant::now());
        (pause < left.saturating_sub(TIME_TO_ANSWER)).then_some(pause)
    }

    fn conclude(&self, reply: Reply) -> Result<Reply> {
        if !reply.status.is_success() && reply.status != StatusCode::NOT_MODIFIED {
            let in_doubt = self.is_in_doubt();
            let advice = match reply.status.as_u16() {
                _ if in_doubt => Some(OUTCOME_UNKNOWN.to_owned()),
                401 | 403 if self.abroad => Some(
                    "It had redirected to another origin, where no credential goes. If the \
                     backend has moved, change the base URL."
                        .to_owned(),
                ),
                401 => self.credentials.shortfall(),
                403 if !reply.is_out_of_quota() => self.credentials.missing_advice(),
                _ => None,
            };
            let error = failure::from_reply(reply, advice.as_deref(), self.call.secrets);
            return Err(if in_doubt { error.in_doubt() } else { error });
        }
        if reply.cut == Some(Cut::Size) && reply.media_type.stream().is_none() {
            let next_step = match self.call.operation.effect {
                Effect::Read => "Ask for less, with a filter or a smaller page",
                _ => "The backend has carried out the request, so do not repeat it",
            };
            let limit = self.backend.limits.bytes;
            let message = format!(
                "The reply is over the limit of {limit} bytes (`max_reply_size`). {next_step}."
            );
            return Err(Error::new(ErrorCode::TooLarge, message).with_status(reply.status.as_u16()));
        }
        Ok(reply)
    }

    fn timeout(&self, started: Instant) -> Error {
        let waited = self.call.scope.deadline.duration_since(started).as_secs_f64();
        let advice = if self.is_in_doubt() { "" } else { " Try again, or ask for less." };
        let message = format!("The backend did not answer within {waited:.1} s.{advice}");
        self.qualify(Error::new(ErrorCode::Timeout, message))
    }

    /// Whether calling again might do a write twice. A key that we made up protects only our own
    /// retries, since the next call gets another.
    fn is_in_doubt(&self) -> bool {
        self.may_have_acted && !self.call.is_idempotent()
    }

    fn qualify(&self, error: Error) -> Error {
        if self.is_in_doubt() { error.with_advice(OUTCOME_UNKNOWN).in_doubt() } else { error }
    }
}

fn is_transient(reply: &Reply) -> bool {
    !reply.status.is_success()
        && matches!(
            failure::classify(reply).0,
            ErrorCode::RateLimited | ErrorCode::Timeout | ErrorCode::Unavailable
        )
}

fn may_have_acted(attempt: &Result<Reply, Fault>) -> bool {
    match attempt {
        Ok(reply) => match reply.status.as_u16() {
            301 | 307 | 308 | 400..=499 | 501 => false,
            // A gateway also says 503 when the server behind it breaks off, but names no delay.
            503 => reply.retry_after().is_none(),
            _ => true,
        },
        Err(fault) => matches!(fault, Fault::Broken(_)),
    }
}

pub(super) fn random_key() -> Result<HeaderValue> {
    random_uuid()?.try_into().map_err(Error::internal)
}

/// A version 4 UUID, which some backends insist on.
pub(crate) fn random_uuid() -> Result<String> {
    let mut bytes = [0; 16];
    let random = crypto().secure_random;
    random.fill(&mut bytes).map_err(|_| Error::internal("The system gives no random numbers."))?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = format!("{:032x}", u128::from_be_bytes(bytes));
    let groups = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]];
    Ok(groups.join("-"))
}
