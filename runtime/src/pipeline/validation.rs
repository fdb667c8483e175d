//! Checks a call's arguments, and keeps a model's slip in a key from widening what the call does.

use std::time::Duration;

use mcpgen_catalog::Effect;
use mcpgen_core::error::ErrorExt;
use mcpgen_core::output::OutputParts;
use mcpgen_core::{Error, ErrorCode, Output, Result};
use mcpgen_schema::{Undeclared, Validator};
use tokio::time::Instant;

use crate::context::call::Audience;
use crate::context::{Arguments, Context, secrets_of};
use crate::directory::entry::Entry;

/// Validation that takes longer starts again off the serving thread.
const QUICK_VALIDATION: Duration = Duration::from_millis(2);

const NEAR_MISS_ADVICE: &str = "Nothing was sent, since a backend may ignore such a key and act \
    on more than was meant. If the key is right, the operator can set `allow_near_misses = true` \
    for this tool in mcpgen.toml.";

/// The validation of one call.
pub(super) struct Validation<'a> {
    pub entry: &'a Entry,
    pub cx: &'a Context,
    pub audience: Audience,
    pub is_large: bool,
    pub deadline: Instant,
}

impl Validation<'_> {
    /// Makes the arguments what the tool should get, and gives the keys for [`note`].
    pub(super) async fn run(self, arguments: &mut Arguments) -> Result<Undeclared> {
        let mut undeclared = self.in_turn(arguments).await?;
        if !self.entry.takes_long_numbers() && Validator::round(arguments)? {
            undeclared = self.in_turn(arguments).await?;
        }
        if !undeclared.near_misses.is_empty() && self.refuses_near_misses() {
            return Err(Error::from_issues(undeclared.near_misses).with_advice(NEAR_MISS_ADVICE));
        }
        Ok(undeclared)
    }

    /// Even small arguments can be costly, under a pattern or a schema of many alternatives.
    async fn in_turn(&self, arguments: &mut Arguments) -> Result<Undeclared> {
        if !self.is_large {
            match self.within(QUICK_VALIDATION, arguments) {
                Err(error) if error.code() == ErrorCode::Timeout => {}
                verdict => return verdict,
            }
        }
        Box::pin(self.cx.share().turn(self.deadline)).await?;
        self.within(self.deadline - Instant::now(), arguments)
    }

    fn within(&self, time: Duration, arguments: &mut Arguments) -> Result<Undeclared> {
        let validator = &self.entry.prepared()?.validator;
        // Hand-written code means its keys, and a built-in tool's calls are reviewed one by one.
        let is_forwarded = self.cx.enclosing.as_ref().is_some_and(|outer| outer.is_forwarder);
        if (self.audience.is_program() && !is_forwarded) || self.entry.kind().is_built_in() {
            return validator.prepare(arguments, time).map(|()| Undeclared::default());
        }
        validator.prepare_and_review(arguments, time)
    }

    /// A read with a body is a search, which without one of its filters gives a wrong answer.
    fn refuses_near_misses(&self) -> bool {
        let Self { entry, .. } = self;
        (entry.effect != Effect::Read || entry.has_http_body())
            && entry.rule().allow_near_misses != Some(true)
    }
}

/// Tells the model of the undeclared keys that were sent.
pub(super) fn note(output: Output, undeclared: &Undeclared, cx: &Context) -> Output {
    let Some(keys) = undeclared.list() else { return output };
    let keys = secrets_of(cx).only_strong().redact_text(&keys).into_owned();
    let note = format!("Sent, but not declared, so perhaps ignored: {keys}");
    OutputParts::from(output).with_note("undeclared", note).into()
}
