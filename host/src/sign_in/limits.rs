//! How often strangers may do what costs us something, counted by each replica for itself.
//!
//! Behind a proxy everybody has the proxy's address. So each peer has a large allowance, and each
//! address that it forwards for has a small part of that. Whoever makes addresses up gets no more
//! than the large one, and cannot touch those of another peer.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::HeaderMap;
use axum::http::request::Parts;
use mcpgen_net::is_public;
use mcpgen_rules::Rate;

use super::refusal::Refusal;

/// Past this many accounts, those with nothing to remember are forgotten.
const ACCOUNTS_BEFORE_SWEEP: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Register,
    FetchDocument,
    SignIn,
    WrongKey,
    WrongToken,
}

impl Action {
    /// What they are called, and how many a minute one party and one peer may have.
    fn allowance(self) -> (&'static str, u32, u32) {
        match self {
            Self::Register => ("registrations", 30, 600),
            Self::FetchDocument => ("requests for clients' documents", 30, 600),
            Self::SignIn => ("attempts to sign in", 60, 1200),
            Self::WrongKey => ("wrong keys", 10, 600),
            Self::WrongToken => ("wrong codes or tokens", 30, 600),
        }
    }
}

/// Who a request is counted against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Party {
    /// A service that embeds us may not say.
    peer: Option<IpAddr>,
    /// Absent where the peer may be a proxy that does not say whom it serves.
    own: Option<String>,
}

impl Party {
    fn new(peer: Option<IpAddr>, headers: &HeaderMap) -> Self {
        let lists = headers.get_all("x-forwarded-for").iter().flat_map(|it| it.to_str());
        let address = |text: &str| text.parse().or(text.parse().map(|it: SocketAddr| it.ip())).ok();
        let hops: Vec<IpAddr> =
            lists.flat_map(|list| list.split(',')).filter_map(|it| address(it.trim())).collect();
        // Our own proxies come last and are private, and what a client made up comes first.
        let client = hops.iter().rfind(|it| is_public(**it)).or(hops.first()).copied();
        let own = client.or(peer.filter(|it| is_public(*it)));
        Self { peer: peer.map(network), own: own.map(|it| network(it).to_string()) }
    }

    /// Where addresses do not tell people apart, their browsers do.
    pub(super) fn or_browser(&self, browser: String) -> Self {
        Self { peer: self.peer, own: self.own.clone().or(Some(browser)) }
    }
}

/// One customer gets up to a /48 of IPv6.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(v6) if is_public(address) => {
            Ipv6Addr::from_bits(v6.to_bits() >> 80 << 80).into()
        }
        other => other,
    }
}

impl<S: Sync> FromRequestParts<S> for Party {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        Ok(Self::new(peer.map(|it| it.ip()), &request.headers))
    }
}

#[derive(Default)]
pub(super) struct Limits(Mutex<Accounts>);

#[derive(Default)]
struct Accounts {
    paced_until: HashMap<(Action, Party), Instant>,
    sweep_at: usize,
}

impl Limits {
    /// Counts one, unless it is one too many.
    pub(super) fn take(&self, action: Action, party: &Party) -> Result<(), Refusal> {
        self.accounts().take(action, party, Instant::now())
    }

    /// Whether one more would be within the allowance.
    pub(super) fn check(&self, action: Action, party: &Party) -> Result<(), Refusal> {
        self.accounts().after(action, party, Instant::now()).map(drop)
    }

    fn accounts(&self) -> std::sync::MutexGuard<'_, Accounts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Account = ((Action, Party), Instant);

impl Accounts {
    fn take(&mut self, action: Action, party: &Party, now: Instant) -> Result<(), Refusal> {
        if self.paced_until.len() >= self.sweep_at {
            self.paced_until.retain(|_, until| *until > now);
            self.sweep_at = ACCOUNTS_BEFORE_SWEEP.max(2 * self.paced_until.len());
        }
        let accounts = self.after(action, party, now)?;
        self.paced_until.extend(accounts);
        Ok(())
    }

    /// What is refused counts against neither, so a party that keeps trying costs others nothing.
    fn after(&self, action: Action, party: &Party, now: Instant) -> Result<Vec<Account>, Refusal> {
        let (what, own, shared) = action.allowance();
        let own = party.own.is_some().then(|| (party.clone(), own));
        let pace = |(party, calls)| {
            let (key, rate) = ((action, party), Rate { calls, per: Duration::from_secs(60) });
            let until = rate.pace(self.paced_until.get(&key).copied().unwrap_or(now), now);
            Ok((key, until.map_err(|wait| Refusal::too_many(what, wait))?))
        };
        own.into_iter().chain([(Party { peer: party.peer, own: None }, shared)]).map(pace).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn party(peer: &str, forwarded: &str) -> Party {
        let header = ("x-forwarded-for".parse().unwrap(), forwarded.parse().unwrap());
        Party::new(peer.parse().ok(), &HeaderMap::from_iter([header]))
    }

    #[test]
    fn a_party_is_the_last_public_address_on_the_way() {
        for (peer, forwarded, own) in [
            ("127.0.0.1", "", None),
            ("11.0.0.1", "", Some("11.0.0.1")),
            ("127.0.0.1", "12.0.0.1, 11.0.0.1:4711, 10.0.0.1", Some("11.0.0.1")),
            ("", "10.0.0.7, 10.0.0.1", Some("10.0.0.7")),
            ("::1", "2600:1:2:3::4", Some("2600:1:2::")),
        ] {
            assert_eq!(party(peer, forwarded).own.as_deref(), own, "{peer} {forwarded}");
        }
    }

    #[test]
    fn one_party_uses_up_only_its_own_and_made_up_ones_only_their_peers() {
        let (mut accounts, now) = (Accounts::default(), Instant::now());
        let mut admitted = |peer, forwarded: &dyn Fn(u32) -> String, now| {
            let parties = (0..2000).map(|n| party(peer, &forwarded(n)));
            parties.filter(|party| accounts.take(Action::Register, party, now).is_ok()).count()
        };
        let same = |_| "11.0.0.1".to_owned();
        assert_eq!(admitted("10.0.0.1", &same, now), 30);
        assert_eq!(admitted("10.0.0.1", &|n| format!("12.0.{}.{}", n / 256, n % 256), now), 570);
        assert_eq!(admitted("10.0.0.2", &same, now), 30);
        assert_eq!(admitted("10.0.0.1", &same, now + Duration::from_secs(60)), 30);
    }
}
