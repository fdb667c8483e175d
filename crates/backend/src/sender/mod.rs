//! From a request to its final reply: credentials, retries and redirects, under one deadline.

mod additions;
#[cfg(feature = "cookies")]
mod session;

use std::sync::Arc;
use std::time::Duration;

use mcpgen_catalog::{Catalog, Effect};
use mcpgen_core::error::ErrorExt;
use mcpgen_core::secrets::Secrets;
use mcpgen_core::{BoxFuture, Error, ErrorCode, Result, SetupError};
use mcpgen_net::{MAX_REDIRECTS, header_name};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Method, StatusCode};
use tokio::time::{Instant, sleep, timeout_at};
use url::Url;

use crate::credentials::{CallCredentials, Credentials, Setup, missing_notice};
use crate::forwarded::ForwardedHeaders;
use crate::options::{BackendOptions, Limits};
use crate::pauses::backoff;
use crate::protocol::{OperationCall, Protocol};
use crate::transport::client::{Clients, NOT_SENT, Pool, SendFailure};
use crate::transport::reply::Cut;
use crate::transport::shown::{self, LogLine};
use crate::transport::{HttpReply, HttpRequest, failure, random_id, sign_in};

/// A pause is taken only if this much of the call's time is left after it.
const TIME_TO_ANSWER: Duration = Duration::from_millis(100);

/// An HTTP/2 server turns requests away whenever it retires a connection, so these take no pause.
const PROMPT_RETRIES: u32 = 2;

/// The standard header, which counts wherever a description declares it and the caller fills it.
const IDEMPOTENCY_KEY: &str = "idempotency-key";

pub(crate) const OUTCOME_UNKNOWN: &str = "The outcome is unknown: the backend may have carried out the \
    request. Check whether it did before calling again.";

const SAFE_TO_REPEAT: &str =
    "The backend may have carried out the request. Repeating it does no harm.";

const CREDENTIALS_LEFT_BEHIND: &str = "It had redirected to another origin, where no credential \
    goes. If the backend has moved, change the base URL.";

/// Sends the requests of one backend.
pub(crate) struct Sender {
    pub clients: Arc<Clients>,
    pub credentials: Credentials,
    limits: Limits,
    idempotency_header: Option<HeaderName>,
    secrets: Secrets,
    forwarded: ForwardedHeaders,
    #[cfg(feature = "cookies")]
    pub sessions: Option<crate::cookies::Sessions>,
    #[cfg(feature = "aws")]
    pub signer: Option<crate::aws::Signer>,
}

/// One request on its way. A hop is the first request, or one that a redirect asked for.
struct InFlight<'a> {
    sender: &'a Sender,
    protocol: &'a dyn Protocol,
    call: OperationCall<'a>,
    /// The current hop, without credentials.
    request: HttpRequest,
    credentials: CallCredentials<'a>,
    #[cfg(feature = "cookies")]
    session: Option<Box<crate::cookies::Session<'a>>>,
    /// Whether the current hop can do no harm by arriving twice.
    is_repeatable: bool,
    /// Whether the backend may have acted on a request.
    may_have_acted: bool,
    /// Whether a request may have reached the backend, even if only to be refused.
    may_have_arrived: bool,
    /// Whether a redirect has led to another origin. Credentials do not come back after that.
    is_cross_origin: bool,
    is_redirected: bool,
    retries_used: u32,
}

impl Sender {
    pub(crate) fn new(
        catalog: &Catalog,
        options: &BackendOptions,
        base_url: Option<&Url>,
        secrets: &Secrets,
    ) -> Result<Self, SetupError> {
        let clients = Arc::new(Clients::new(options.connection.clone())?);
        let idempotency_header = options.idempotency_header.as_deref().map(header_name);
        let setup = Setup {
            catalog,
            base_url,
            base_url_is_forced: options.has_base_url,
            clients: &clients,
            secrets,
        };
        let credentials = Credentials::new(options, &setup)?;
        additions::check(catalog, options, &credentials)?;
        Ok(Self {
            credentials,
            forwarded: ForwardedHeaders::new(catalog, options)?,
            #[cfg(feature = "cookies")]
            sessions: crate::cookies::Sessions::new(options, base_url)?,
            #[cfg(feature = "aws")]
            signer: (options.additions.aws.as_ref())
                .map(|aws| crate::aws::Signer::new(aws, secrets))
                .transpose()?,
            clients,
            limits: options.limits,
            secrets: secrets.clone(),
            idempotency_header: idempotency_header.transpose().map_err(SetupError::new)?,
        })
    }

    /// Warns of credentials that will not be sent to the base URL, and of those that are missing.
    pub(crate) fn notices(&self, catalog: &Catalog, base_url: Option<&Url>) -> Vec<String> {
        let base_url =
            base_url.filter(|_| self.credentials.are_configured() || self.adds_secrets());
        let blocked = base_url.and_then(|url| self.clients.check_may_send_credentials(url).err());
        let missing = missing_notice(&self.credentials, catalog);
        blocked.map(|error| error.to_string()).into_iter().chain(missing).collect()
    }

    /// Sends a request and reads its reply. Any status but a success or 304 is an error.
    pub(crate) fn send<'a>(
        &'a self,
        request: HttpRequest,
        protocol: &'a dyn Protocol,
        call: OperationCall<'a>,
    ) -> BoxFuture<'a, Result<HttpReply>> {
        Box::pin(async move {
            let started = Instant::now();
            let mut in_flight = self.prepare(request, protocol, call).map_err(Error::unsent)?;
            let outcome = timeout_at(call.scope.deadline, in_flight.run()).await;
            call.scope.timing.add_backend(started.elapsed());
            let outcome = outcome.unwrap_or_else(|_| Err(in_flight.timeout(started)));
            if in_flight.may_have_arrived { outcome } else { outcome.map_err(Error::unsent) }
        })
    }

    /// What [`send`](Self::send) would send first, as text and without its secrets.
    pub(crate) fn show(
        &self,
        request: HttpRequest,
        protocol: &dyn Protocol,
        call: OperationCall<'_>,
    ) -> Result<String> {
        let in_flight = self.prepare(request, protocol, call)?;
        let mut request = in_flight.request.clone();
        in_flight.present_hidden(&mut request);
        Ok(shown::request(&request, &self.secrets))
    }

    fn prepare<'a>(
        &'a self,
        mut request: HttpRequest,
        protocol: &'a dyn Protocol,
        call: OperationCall<'a>,
    ) -> Result<InFlight<'a>> {
        for (name, value) in call.scope.trace {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(*name), value.try_into()) {
                request.headers.insert(name, value);
            }
        }
        // Backends look for no key on a GET, so one that writes cannot be made safe to repeat.
        let takes_key = call.is_write() && !request.method.is_safe();
        let has_key = takes_key
            && (protocol.has_idempotency_key() || self.ensure_idempotency_key(&mut request)?);
        let is_repeatable = has_key || call.is_idempotent();
        let placement = |token: &str| protocol.token_placement(token);
        let credentials =
            CallCredentials::choose(&self.credentials, call.operation, call.scope.token, placement)
                .kept_by(call.scope.kept);
        if credentials.holds_secrets() || self.adds_secrets() || self.forwarded.holds_secrets(call)
        {
            self.clients.check_may_send_credentials(&request.url)?;
        }
        Ok(InFlight {
            sender: self,
            protocol,
            call,
            request,
            credentials,
            #[cfg(feature = "cookies")]
            session: self.sessions.as_ref().map(|sessions| Box::new(sessions.of(call))),
            is_repeatable,
            may_have_acted: false,
            may_have_arrived: false,
            is_cross_origin: false,
            is_redirected: false,
            retries_used: 0,
        })
    }

    /// Says whether a write has an idempotency key, after adding one if the operator asks for that.
    fn ensure_idempotency_key(&self, request: &mut HttpRequest) -> Result<bool> {
        let is_filled = |key: Option<&HeaderValue>| key.is_some_and(|key| !key.is_empty());
        let Some(name) = &self.idempotency_header else {
            return Ok(is_filled(request.headers.get(IDEMPOTENCY_KEY)));
        };
        if !is_filled(request.headers.get(name)) {
            request.headers.insert(name, random_id()?);
        }
        Ok(true)
    }
}

impl InFlight<'_> {
    async fn run(&mut self) -> Result<HttpReply> {
        let (mut hops, mut is_write_redirected) = (0, false);
        let mut is_sent_to_sign_in = false;
        loop {
            let reply = match self.send_with_retries().await {
                // The page's host may be one that only browsers can reach.
                Err(_) if is_sent_to_sign_in && self.is_cross_origin => {
                    return Err(self.sign_in_error());
                }
                reply => reply.map_err(|error| self.note_doubt(error))?,
            };
            let may_be_sign_in = || sign_in::expects_json(&self.request);
            let Some(target) = reply.redirect_target() else {
                if hops > 0 && may_be_sign_in() && sign_in::is_page(&reply, is_sent_to_sign_in) {
                    return Err(self.sign_in_error());
                }
                return self.conclude(HttpReply { is_write_redirected, ..reply });
            };
            hops += 1;
            is_sent_to_sign_in |= may_be_sign_in() && sign_in::leads_to_sign_in(&reply.url, target);
            is_write_redirected |= reply.status == StatusCode::FOUND
                && (hops == 1 || self.request.method != Method::GET)
                && self.call.is_write();
            let followed = match hops {
                ..=MAX_REDIRECTS => self.follow(reply.status, target),
                _ => Err(format!("It redirected more than {MAX_REDIRECTS} times.")),
            };
            if let Err(why) = followed {
                if is_sent_to_sign_in {
                    return Err(self.sign_in_error());
                }
                let advice = format!("{why} Check the base URL.");
                let error = failure::from_reply(reply, Some(&advice));
                return Err(self.note_doubt(error));
            }
        }
    }

    fn sign_in_error(&self) -> Error {
        sign_in::error(&self.request.url, self.unauthorized_advice())
    }

    fn follow(&mut self, status: StatusCode, target: &str) -> Result<(), String> {
        let (home, method) = (self.request.url.origin(), self.request.method.clone());
        self.request.follow_redirect(status.as_u16(), target)?;

        self.is_redirected = true;
        self.is_cross_origin |= self.request.url.origin() != home;
        if self.is_cross_origin {
            self.request.keep_only_public_headers();
            self.credentials.withdraw(&mut self.request);
            // The idempotency key is not among the public headers, so it protects no retry here.
            self.is_repeatable &= self.call.is_idempotent();
        }
        // A request that has become a GET only fetches the result.
        self.is_repeatable |= self.request.method != method;
        Ok(())
    }

    async fn send_with_retries(&mut self) -> Result<HttpReply> {
        let (mut renewed, mut reconnected, mut retry) = (false, false, 0);
        #[cfg(feature = "cookies")]
        let mut is_csrf_renewed = false;
        loop {
            let mut request = self.request.clone();
            if !self.is_cross_origin {
                match self.sender.adds_secrets() || !self.sender.forwarded.is_empty() {
                    true => Box::pin(self.present_with_additions(&mut request)).await?,
                    false => self.credentials.present(&mut request).await?,
                }
            }
            let acted_before = std::mem::replace(&mut self.may_have_acted, true);
            let attempt = self.send_once(request, retry).await;
            let is_undone = attempt.as_ref().is_ok_and(|reply| self.protocol.is_rolled_back(reply));
            self.may_have_acted = acted_before || (may_have_acted(&attempt) && !is_undone);
            let pause = match &attempt {
                Ok(reply) if reply.status == StatusCode::UNAUTHORIZED && !self.is_cross_origin => {
                    let first = !std::mem::replace(&mut renewed, true);
                    // Boxed, since most calls need none of it.
                    (first && Box::pin(self.credentials.reject()).await?).then_some(Duration::ZERO)
                }
                #[cfg(feature = "cookies")]
                Ok(reply) if !is_csrf_renewed && self.may_refuse_csrf_token(reply) => {
                    is_csrf_renewed = true;
                    Box::pin(self.renew_csrf_token()).await.then_some(Duration::ZERO)
                }
                // Most likely the backend had just closed a kept-alive connection.
                Err(SendFailure::Broken(_)) if self.is_repeatable && !reconnected => {
                    reconnected = true;
                    Some(Duration::ZERO)
                }
                Ok(reply) if (self.is_repeatable || is_undone) && is_transient(reply) => {
                    self.pause(reply.retry_after().or_else(|| self.protocol.retry_hint(reply)))
                }
                Err(SendFailure::Broken(_)) if self.is_repeatable => self.pause(None),
                Err(SendFailure::TurnedAway(_)) if retry < PROMPT_RETRIES => Some(Duration::ZERO),
                Err(SendFailure::Unreachable(_) | SendFailure::TurnedAway(_)) => self.pause(None),
                _ => None,
            };
            let Some(pause) = pause else { return attempt.map_err(SendFailure::into_error) };
            sleep(pause).await;
            self.call.scope.timing.add_retry();
            retry += 1;
        }
    }

    async fn send_once(
        &mut self,
        request: HttpRequest,
        retry: u32,
    ) -> Result<HttpReply, SendFailure> {
        let mut line = LogLine::start(&request.method, retry, || self.logged_url());
        let pool = if self.is_repeatable { Pool::Any } else { Pool::Fresh };
        let arrived_before = std::mem::replace(&mut self.may_have_arrived, true);
        let sent = self.sender.clients.send(request, pool).await;
        if sent.as_ref().is_err_and(|failure| !matches!(failure, SendFailure::Broken(_))) {
            self.may_have_arrived = arrived_before;
        }
        let (mut reply, body) = sent?;
        LogLine::answered(&mut line, reply.status);
        #[cfg(feature = "cookies")]
        if let Some(session) = self.session.as_ref().filter(|_| !self.is_cross_origin) {
            session.keep(&reply, self.call);
        }
        // These have no body, whatever length or encoding their headers announce.
        if self.request.method == Method::HEAD || matches!(reply.status.as_u16(), 204 | 304) {
            return Ok(reply);
        }
        if reply.status.is_success() && !reply.is_live_stream(self.call) {
            reply.receive(body, self.sender.limits.reply_bytes, self.call).await?;
        } else {
            let scope = self.call.scope;
            reply
                .collect(body, self.sender.limits, scope.deadline, scope.progress, scope.share)
                .await;
        }
        Ok(reply)
    }

    fn logged_url(&self) -> String {
        let mut request = self.request.clone();
        if !self.is_cross_origin {
            self.credentials.present_hidden(&mut request);
        }
        // A redirect may carry a signature, or a copy of our key, under any name.
        let url = shown::url(&request.url, |name| self.is_redirected || shown::sounds_secret(name));
        let secrets = Secrets::union([&self.sender.secrets]);
        self.call.scope.token.inspect(|token| secrets.add(token));
        let url = self.call.scope.caller.map(|caller| caller.redact(&url)).unwrap_or(url);
        secrets.redact_text(&url).into_owned()
    }

    /// Spends one retry and says how long to wait before it, if one is left and there is time.
    fn pause(&mut self, asked: Option<Duration>) -> Option<Duration> {
        if self.retries_used >= self.sender.limits.retries {
            return None;
        }
        let pause = backoff(self.retries_used, asked);
        self.retries_used += 1;
        let left = self.call.scope.deadline.duration_since(Instant::now());
        (pause < left.saturating_sub(TIME_TO_ANSWER)).then_some(pause)
    }

    fn conclude(&self, reply: HttpReply) -> Result<HttpReply> {
        let is_success = reply.status.is_success() || reply.status == StatusCode::NOT_MODIFIED;
        if !is_success && !self.protocol.has_result(&reply) {
            let must_not_repeat = self.must_not_repeat();
            let advice = match reply.status.as_u16() {
                _ if must_not_repeat => Some(OUTCOME_UNKNOWN.to_owned()),
                401 | 403 if self.is_cross_origin => Some(CREDENTIALS_LEFT_BEHIND.to_owned()),
                401 => self.unauthorized_advice(),
                #[cfg(feature = "cookies")]
                _ if self.lacked_csrf_token(&reply) => self.csrf_advice(),
                403 if !reply.is_out_of_quota() => self.forbidden_advice(&reply),
                _ => None,
            };
            let error = failure::from_reply(reply, advice.as_deref());
            return Err(if must_not_repeat { error.in_doubt() } else { self.note_doubt(error) });
        }
        if reply.cut == Some(Cut::Size) && reply.media_type.stream().is_none() {
            let next_step = match self.call.operation.effect {
                Effect::Read => "Ask for less, with a filter or a smaller page",
                _ => "The backend has carried out the request, so do not repeat it",
            };
            let limit = self.sender.limits.reply_bytes;
            let message = format!(
                "The reply is over the limit of {limit} bytes (`max_reply_size`). {next_step}."
            );
            let error = Error::new(ErrorCode::TooLarge, message).with_status(reply.status.as_u16());
            return Err(if self.call.is_write() { error.in_doubt() } else { error });
        }
        Ok(reply)
    }

    fn timeout(&self, started: Instant) -> Error {
        let waited = self.call.scope.deadline.duration_since(started).as_secs_f64();
        let advice = if self.must_not_repeat() { "" } else { " Try again, or ask for less." };
        let or = match self.call.scope.share.is_out_of_memory() {
            true => ", or its reply found no room beside other large ones (`body_memory`)",
            false => "",
        };
        let message = format!("The backend did not answer within {waited:.1} s{or}.{advice}");
        self.note_doubt(Error::new(ErrorCode::Timeout, message))
    }

    /// Whether calling again might do a write twice. A key that we made up protects only our own
    /// retries, since the next call gets another.
    fn must_not_repeat(&self) -> bool {
        self.may_have_acted && !self.call.is_idempotent()
    }

    /// Marks the failure of a write of which any attempt may have been carried out.
    fn note_doubt(&self, mut error: Error) -> Error {
        let cause = error.message().strip_suffix(NOT_SENT).filter(|_| self.may_have_acted);
        if let Some(cause) = cause.map(str::to_owned) {
            error = error.reworded(ErrorCode::Unavailable, cause);
        }
        if self.must_not_repeat() {
            error.with_advice(OUTCOME_UNKNOWN).in_doubt()
        } else if self.may_have_acted && self.call.is_write() {
            let is_retryable = error.is_retryable();
            error.with_advice(SAFE_TO_REPEAT).in_doubt().with_retryable(is_retryable)
        } else {
            error
        }
    }
}

fn is_transient(reply: &HttpReply) -> bool {
    !reply.status.is_success()
        && matches!(
            failure::classify(reply).0,
            ErrorCode::RateLimited | ErrorCode::Timeout | ErrorCode::Unavailable
        )
}

fn may_have_acted(attempt: &Result<HttpReply, SendFailure>) -> bool {
    match attempt {
        Ok(reply) => match reply.status.as_u16() {
            301 | 307 | 308 | 400..=499 | 501 => false,
            // A gateway also says 503 when the server behind it breaks off, but names no delay.
            503 => reply.retry_after().is_none(),
            _ => true,
        },
        Err(fault) => matches!(fault, SendFailure::Broken(_)),
    }
}
