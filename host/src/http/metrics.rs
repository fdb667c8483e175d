//! Counts and durations, in Prometheus's text format.
//!
//! Only the names of tools that exist become labels, and never a caller, so the number of series
//! is not a client's to decide.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgen_runtime::{FinishedCall, ServerBuilder};

use crate::kept::Kept;

/// Upper bounds in seconds.
const BUCKETS: [f64; 12] =
    [0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, f64::INFINITY];

#[derive(Default)]
pub(crate) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    tools: BTreeMap<String, Calls>,
    statuses: BTreeMap<u16, u64>,
}

#[derive(Default)]
struct Calls {
    outcomes: BTreeMap<&'static str, u64>,
    /// How many took no longer than each bound.
    within: [u64; BUCKETS.len()],
    seconds: f64,
}

impl Metrics {
    /// Makes a server count its calls.
    pub(crate) fn attach(server: ServerBuilder, kept: &Kept) -> (ServerBuilder, Arc<Self>) {
        let metrics = kept.value((), Arc::<Self>::default);
        let counted = metrics.clone();
        (server.observer(move |call| counted.called(call)), metrics)
    }

    fn called(&self, call: &FinishedCall<'_>) {
        let tools = &mut self.counts().tools;
        let calls = match tools.get_mut(call.tool) {
            Some(calls) => calls,
            None => tools.entry(call.tool.to_owned()).or_default(),
        };
        let seconds = call.duration.as_secs_f64();
        *calls.outcomes.entry(call.outcome).or_default() += 1;
        calls.seconds += seconds;
        for (count, bound) in calls.within.iter_mut().zip(BUCKETS) {
            *count += u64::from(seconds <= bound);
        }
    }

    pub(super) fn responded(&self, status: u16) {
        *self.counts().statuses.entry(status).or_default() += 1;
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = self.counts();
        let tools = || counts.tools.iter().map(|(tool, calls)| (label(tool), calls));

        let name = "mcpgen_calls_total";
        writeln!(f, "# HELP {name} Calls that have ended.\n# TYPE {name} counter")?;
        for (tool, calls) in tools() {
            for (outcome, count) in &calls.outcomes {
                writeln!(f, r#"{name}{{tool="{tool}",outcome="{outcome}"}} {count}"#)?;
            }
        }

        let name = "mcpgen_call_duration_seconds";
        writeln!(f, "# HELP {name} How long calls took.\n# TYPE {name} histogram")?;
        for (tool, calls) in tools() {
            for (bound, count) in BUCKETS.iter().zip(calls.within) {
                let bound = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
                writeln!(f, r#"{name}_bucket{{tool="{tool}",le="{bound}"}} {count}"#)?;
            }
            writeln!(f, r#"{name}_sum{{tool="{tool}"}} {}"#, calls.seconds)?;
            writeln!(f, r#"{name}_count{{tool="{tool}"}} {}"#, calls.within[BUCKETS.len() - 1])?;
        }

        let name = "mcpgen_http_responses_total";
        writeln!(f, "# HELP {name} Responses from /mcp.\n# TYPE {name} counter")?;
        (counts.statuses.iter())
            .try_for_each(|(status, count)| writeln!(f, r#"{name}{{status="{status}"}} {count}"#))
    }
}

fn label(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}
