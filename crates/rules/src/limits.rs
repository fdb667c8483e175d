//! How many calls may run, and how fast they may come.

use std::num::NonZero;
use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::quantity::{Size, is_usable, parse_duration};

/// `[limits]`: how many calls may run, and how fast they may come.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Calls that run at once; further ones wait their turn.
    pub concurrency: Option<NonZero<usize>>,
    /// Calls that run at once for each caller.
    pub caller_concurrency: Option<NonZero<usize>>,
    /// Calls that may come, such as `600/min`; further ones are refused.
    pub rate: Option<Rate>,
    /// Calls that may come from each caller.
    pub caller_rate: Option<Rate>,
    /// Memory for the large requests and replies in flight; further ones wait their turn.
    pub body_memory: Option<Size>,
}

impl Limits {
    /// These limits, and where one is not set, the other's.
    pub fn or(self, other: Self) -> Self {
        Self {
            concurrency: self.concurrency.or(other.concurrency),
            caller_concurrency: self.caller_concurrency.or(other.caller_concurrency),
            rate: self.rate.or(other.rate),
            caller_rate: self.caller_rate.or(other.caller_rate),
            body_memory: self.body_memory.or(other.body_memory),
        }
    }
}

/// So many calls in so much time: `10/s`, `600/min` or `100/5m`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "json-schema", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "json-schema", schemars(inline, extend("type" = "string", "examples" = ["600/min"])))]
pub struct Rate {
    /// The number of calls.
    pub calls: u32,
    /// The time in which they may come, evenly or all at once.
    pub per: Duration,
}

impl Rate {
    /// Nothing, if either is zero or the time is over ten years.
    pub fn new(calls: u32, per: Duration) -> Option<Self> {
        (calls > 0 && is_usable(&per)).then_some(Self { calls, per })
    }

    /// Takes one more call, given when those so far would have ended had they come evenly. Gives
    /// the new such time, or else how long to wait.
    #[doc(hidden)]
    #[inline]
    pub fn pace(self, paced_until: Instant, now: Instant) -> Result<Instant, Duration> {
        let until = paced_until.max(now) + self.per / self.calls.max(1);
        // A new account starts a moment after `now`.
        match (until - now).checked_sub(self.per + Duration::from_millis(1)) {
            Some(wait) => Err(wait + Duration::from_millis(2)),
            None => Ok(until),
        }
    }
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = || {
            let (calls, per) = text.split_once('/')?;
            let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
            let per = parse_duration(&format!("{one}{}", per.trim()));
            Self::new(calls.trim().parse().ok()?, per.ok()?)
        };
        read().ok_or("expected a rate such as \"10/s\" or \"600/min\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_alone_is_one_of_it_and_no_zero_is_taken() {
        let read =
            |text: &str| Rate::try_from(text.to_owned()).map(|it| (it.calls, it.per.as_secs()));
        assert_eq!(
            [read("600 / min"), read("100/5m"), read("3/10")],
            [(600, 60), (100, 300), (3, 10)].map(Ok)
        );
        assert!(["1/0s", "1/0", "1/", "0/s"].into_iter().all(|text| read(text).is_err()));
    }
}
