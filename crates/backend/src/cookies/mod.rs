//! Session cookies: a jar for each caller of a backend, and the CSRF token that goes with it.

mod csrf;
mod jar;
mod jars;

use std::sync::Arc;

use mcpgen_core::SetupError;
use mcpgen_core::secrets::REDACTED;
use mcpgen_net::{cookies, set_cookie};
use reqwest::header::{COOKIE, SET_COOKIE};
use url::Url;

pub(crate) use self::csrf::Csrf;
pub(crate) use self::jar::Jar;
use self::jars::Jars;
use crate::options::BackendOptions;
use crate::protocol::OperationCall;
use crate::transport::{HttpReply, HttpRequest};

const NOT_KEPT: &str = "This server keeps cookies only for callers that it can tell apart, so no \
    login lasts to your next call. Ask the operator for a token.";

const LOG_IN: &str = "Your session with the backend has ended or has not begun. Log in again.";

const MAY_NEED_LOGIN: &str = "If your session with the backend has ended or has not begun, log in. \
    Otherwise it does not permit this; ask the user for access.";

/// The sessions that one backend has with its callers.
pub(crate) struct Sessions {
    jars: Jars,
    pub csrf: Option<Csrf>,
}

/// The session that one call is part of.
#[derive(Clone)]
pub(crate) struct Session<'a> {
    pub jar: Arc<Jar>,
    pub csrf: Option<&'a Csrf>,
    /// Whether the jar outlives the call.
    is_kept: bool,
    /// The CSRF token of the latest attempt.
    pub sent_token: Option<String>,
    /// Why the latest fetch gave no token.
    pub fetch_fault: Option<String>,
}

impl Sessions {
    pub(crate) fn new(
        options: &BackendOptions,
        base_url: Option<&Url>,
    ) -> Result<Option<Self>, SetupError> {
        let csrf = options.additions.csrf.as_ref().map(|csrf| Csrf::new(csrf, base_url));
        match (options.additions.cookies, csrf.transpose()?) {
            (true, csrf) => Ok(Some(Self { jars: Jars::default(), csrf })),
            (false, None) => Ok(None),
            (false, Some(_)) => {
                Err(SetupError::new("a CSRF token belongs to a session; set `cookies = true`"))
            }
        }
    }

    /// A caller that cannot be told from others gets a jar that ends with the call.
    pub(crate) fn of(&self, call: OperationCall<'_>) -> Session<'_> {
        let owner = call.scope.caller.and_then(|caller| caller.session_owner());
        Session {
            is_kept: owner.is_some(),
            jar: owner.map(|owner| self.jars.of(&owner)).unwrap_or_default(),
            csrf: self.csrf.as_ref(),
            sent_token: None,
            fetch_fault: None,
        }
    }
}

impl Session<'_> {
    /// Adds the cookies and the CSRF token. Credentials come later, and win.
    pub(crate) fn add(&mut self, request: &mut HttpRequest, call: OperationCall<'_>) {
        // A reply may repeat any of them, also one that is for another path.
        self.jar.secrets().iter().for_each(|secret| call.hide(secret));
        self.add_cookies(request, call, |value| value);
        self.sent_token = self.csrf_for(request, call).and_then(|csrf| {
            let token = csrf.token(&self.jar, &request.url)?;
            csrf.put(&token, request).map(|()| token)
        });
    }

    /// As [`add`](Self::add), with a mark in place of each value.
    pub(crate) fn add_hidden(&self, request: &mut HttpRequest, call: OperationCall<'_>) {
        self.add_cookies(request, call, |_| REDACTED);
        self.csrf_for(request, call).and_then(|csrf| csrf.put(REDACTED, request));
    }

    /// Takes what a reply sets, whatever its status.
    pub(crate) fn keep(&self, reply: &HttpReply, call: OperationCall<'_>) {
        for line in reply.headers.get_all(SET_COOKIE) {
            let secrets = self.jar.keep(line.as_bytes(), &reply.url);
            secrets.iter().for_each(|secret| call.hide(secret));
        }
        if let Some(token) = self.csrf.and_then(|csrf| csrf.in_headers(reply)) {
            self.keep_token(token, call);
        }
    }

    pub(crate) fn keep_token(&self, token: String, call: OperationCall<'_>) {
        call.hide(&token);
        self.jar.set_token(token);
    }

    /// The settings for a CSRF token, if this request takes one.
    pub(crate) fn csrf_for(&self, request: &HttpRequest, call: OperationCall<'_>) -> Option<&Csrf> {
        self.csrf.filter(|csrf| !request.method.is_safe() && !call.is_pinned(csrf.header.as_str()))
    }

    /// What to do about a 401 that no missing credential explains.
    pub(crate) fn advice(&self) -> &'static str {
        if self.is_kept { LOG_IN } else { NOT_KEPT }
    }

    /// The same for a 403.
    pub(crate) fn forbidden_advice(&self) -> &'static str {
        if self.is_kept { MAY_NEED_LOGIN } else { NOT_KEPT }
    }

    /// A pin beats the jar. A secret cookie beats an argument, as a credential does, and any other
    /// gives way to one.
    fn add_cookies(
        &self,
        request: &mut HttpRequest,
        call: OperationCall<'_>,
        spell: impl Fn(&str) -> &str,
    ) {
        let given = request.headers.get(COOKIE).map(|it| String::from_utf8_lossy(it.as_bytes()));
        let given = given.unwrap_or_default().into_owned();
        let is_header_pinned = call.is_pinned(COOKIE.as_str());
        for cookie in self.jar.cookies_for(&request.url) {
            let is_given = cookies(&given).any(|(name, _)| name == cookie.name);
            let gives_way = is_given && (is_header_pinned || !cookie.is_secret);
            if !gives_way && !call.is_pinned(&cookie.name) {
                set_cookie(&mut request.headers, &cookie.name, spell(&cookie.value));
            }
        }
    }
}
