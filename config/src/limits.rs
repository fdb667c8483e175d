use std::num::NonZero;
use std::time::Duration;

use serde::Deserialize;

use crate::parse_duration;

/// `[limits]`: how many calls may run, and how fast they may come.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Calls that run at once; further ones wait their turn.
    pub concurrency: Option<NonZero<usize>>,
    /// The same, for each caller.
    pub caller_concurrency: Option<NonZero<usize>>,
    /// Calls that may come, such as `600/min`; further ones are refused.
    pub rate: Option<Rate>,
    /// The same, for each caller.
    pub caller_rate: Option<Rate>,
}

/// So many calls in so much time: `10/s`, `600/min` or `100/5m`.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rate {
    /// How many.
    pub calls: u32,
    /// In what time.
    pub per: Duration,
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let read = || {
            let (calls, per) = text.split_once('/')?;
            let calls = calls.trim().parse::<NonZero<u32>>().ok()?.get();
            let per = parse_duration(per).or_else(|_| parse_duration(&format!("1{}", per.trim())));
            Some(Self { calls, per: per.ok()? })
        };
        read().ok_or("expected a rate such as \"10/s\" or \"600/min\"")
    }
}
