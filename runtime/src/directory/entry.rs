//! One tool as a server holds it.

use std::sync::{Arc, LazyLock, OnceLock};

use mcpgen_catalog::{Effect, Operation, Schema, Selector, Subject, names};
use mcpgen_core::{Error, Result};
use mcpgen_results::PagingPlan;
use mcpgen_rules::{Rules, ToolRule, Wait};
use mcpgen_schema::{Document, OutputShape, Validator};
use serde_json::Value;

use super::own_arguments::{Offer, OwnNames, OwnOffer};
use super::pins::Pins;
use super::policy::Policy;
use super::supplied::Supplied;
use crate::backend::remote::Remote;
use crate::backend::selections::Selections;
use crate::context::Arguments;
use crate::context::caller::Caller;
use crate::tool::{Handler, ToolKind, Typed, Written};

pub(crate) struct Entry {
    pub name: String,
    /// Such as `prompt:triage`, so that no record or approval of it is taken for a tool's.
    qualified_name: Option<Box<str>>,
    pub effect: Effect,
    /// Whether the catalog guesses that it reads, and no rule states its effect.
    pub is_likely_read: bool,
    pub implementation: Implementation,
    pub(crate) access: Access,
    offer: OwnOffer,
    rule: Option<Box<ToolRule>>,
    // Built on first use, so that a server with thousands of tools starts at once.
    prepared: OnceLock<Result<Box<Prepared>>>,
    output_shape: OnceLock<Option<Box<OutputShape>>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every entry is the large one")]
pub(crate) enum Implementation {
    Operation { remote: Arc<Remote>, operation: Operation, typed: Option<Typed> },
    Written { tool: Box<Written>, handler: Handler, replaced: Option<Arc<Entry>> },
}

/// What the rules say of calling a tool, whoever does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Allowed,
    NeedsApproval,
    Denied,
    Excluded,
}

/// What a call needs from the tool's schema.
pub(crate) struct Prepared {
    pub validator: Validator,
    pub supplied: Supplied,
    pub pins: Pins,
    pub own: OwnNames,
    pub paging: Option<PagingPlan>,
}

impl Entry {
    pub(super) fn new(name: String, implementation: Implementation, policy: &Policy) -> Arc<Self> {
        let effect = match &implementation {
            Implementation::Operation { operation, .. } => operation.effect,
            Implementation::Written { tool, .. } => tool.effect,
        };
        let mut entry = Self {
            name,
            qualified_name: None,
            effect,
            is_likely_read: false,
            implementation,
            access: Access::Allowed,
            offer: OwnOffer::default(),
            rule: None,
            prepared: OnceLock::new(),
            output_shape: OnceLock::new(),
        };
        if !entry.kind().is_built_in() {
            entry.weigh_likely_read(policy);
            entry.follow(&policy.rules);
            entry.offer.work = policy.offers_work;
        } else if policy.rules.deny.iter().any(|by| by.is_exact() && by.matches(&entry.subject())) {
            entry.access = Access::Denied;
        }
        if entry.item().is_some() {
            entry.qualified_name = Some(format!("{}:{}", entry.kind().noun(), entry.name).into());
            // Its result is whole, so nothing narrows it or reads on.
            let OwnOffer { approval, work, .. } = entry.offer;
            entry.offer = OwnOffer { approval, work, ..OwnOffer::default() };
        }
        Arc::new(entry)
    }

    /// Its name in the journal, in approvals and in logs.
    pub(crate) fn recorded_name(&self) -> &str {
        self.qualified_name.as_deref().unwrap_or(&self.name)
    }

    /// Why it cannot be served, if so.
    pub(super) fn fault(&self, policy: &Policy) -> Option<String> {
        if !names::is_valid(&self.name) {
            return Some(format!("cannot be served: {}", names::RULE));
        }
        match (self.price()?, &policy.payments) {
            (price, Some(payments)) => payments.describe(price).err(),
            (_, None) => Some("has a price; configure [payments], or remove it".to_owned()),
        }
    }

    /// An operator who believes the guess has said `effect = "read"` of each likely read.
    fn weigh_likely_read(&mut self, policy: &Policy) {
        let states_effect = |(by, rule): &(Selector, ToolRule)| {
            rule.effect.is_some() && by.matches(&self.subject())
        };
        self.is_likely_read = self.written().is_none()
            && self.operation().is_some_and(|operation| operation.likely_read)
            && !policy.rules.tools.iter().any(states_effect);
        if let Implementation::Operation { operation, .. } = &mut self.implementation
            && self.is_likely_read
            && policy.rules.allow_likely_reads
        {
            self.effect = Effect::Read;
            operation.set_effect(Effect::Read);
        }
    }

    /// Whether its results are paged and narrowed, which asks the model to call it again.
    pub(crate) fn seems_to_read(&self) -> bool {
        self.effect == Effect::Read || self.is_likely_read
    }

    /// Whether a long text is read on by making the very same call again. A guess is not enough.
    pub(crate) fn can_be_continued(&self) -> bool {
        self.effect == Effect::Read
    }

    fn follow(&mut self, rules: &Rules) {
        if rules.tools.iter().any(|(selector, _)| selector.matches(&self.subject())) {
            let rule = rules.for_tool(self.subject());
            self.name = rule.name.clone().unwrap_or(std::mem::take(&mut self.name));
            self.effect = rule.effect.unwrap_or(self.effect);
            self.rule = Some(Box::new(rule));
            if let Implementation::Operation { operation, .. } = &mut self.implementation {
                operation.set_effect(self.effect);
            }
        }
        let subject = self.subject();
        let is_filtered = self.remote().is_some_and(|remote| remote.mount.is_none());
        let is_left_out = (is_filtered && !subject.passes(&rules.include, &rules.exclude))
            || self.operation().is_some_and(|it| it.binding.is_for_a_person());
        self.access = if is_left_out {
            Access::Excluded
        } else if subject.is_in(&rules.deny) {
            Access::Denied
        } else if subject.is_in(&rules.approve) && !subject.is_in(&rules.allow) {
            Access::NeedsApproval
        } else {
            Access::Allowed
        };
        let is_written = matches!(self.implementation, Implementation::Written { .. });
        let operation = self.operation().filter(|_| !is_written);
        let http = operation.and_then(|it| it.binding.http());
        let gives_json = operation.is_some_and(|it| self.seems_to_read() || it.result.is_some());
        let gives_text = http.and_then(|it| it.accept.as_deref()).is_some_and(may_be_long_text);
        let has_links = cfg!(feature = "backend") && self.seems_to_read() && http.is_some();
        let expects_tokens = has_links && operation.is_some_and(PagingPlan::expects_tokens);
        self.offer.fields = Offer::new(true, gives_json);
        self.offer.word = Offer::new(self.seems_to_read(), gives_text);
        self.offer.page = Offer::new(
            self.can_be_continued() || has_links || self.mount().is_some(),
            expects_tokens,
        );
        // Any hand-written tool may call an operation that needs an approval.
        self.offer.approval =
            self.access == Access::NeedsApproval || (is_written && !rules.approve.is_empty());
    }

    /// Whether it passes long numbers on. Code that reads its arguments as plain values cannot.
    pub(crate) fn takes_long_numbers(&self) -> bool {
        match &self.implementation {
            Implementation::Operation { remote, .. } => remote.backend.takes_long_numbers(),
            Implementation::Written { tool, .. } => {
                tool.kind.is_built_in() && self.name == "call_tool"
            }
        }
    }

    pub(crate) fn has_http_body(&self) -> bool {
        self.operation().and_then(|it| it.binding.http()).is_some_and(|http| http.body.is_some())
    }

    pub(crate) fn rule(&self) -> &ToolRule {
        static NONE: LazyLock<ToolRule> = LazyLock::new(ToolRule::default);
        self.rule.as_deref().unwrap_or(&NONE)
    }

    pub(crate) fn is_hidden(&self) -> bool {
        self.rule.as_ref().is_some_and(|rule| rule.hidden == Some(true))
    }

    pub(crate) fn written(&self) -> Option<&Written> {
        match &self.implementation {
            Implementation::Operation { .. } => None,
            Implementation::Written { tool, .. } => Some(tool),
        }
    }

    pub(crate) fn kind(&self) -> ToolKind {
        self.written().map_or(ToolKind::Ordinary, |tool| tool.kind)
    }

    pub(crate) fn price(&self) -> Option<&str> {
        let price = self.rule().price.as_deref().or_else(|| self.written()?.price.as_deref());
        price.filter(|_| self.kind() != ToolKind::Forwarder)
    }

    /// The name of the mount that it comes from.
    pub(crate) fn mount(&self) -> Option<&str> {
        self.remote()?.mount.as_deref()
    }

    /// Whether a call is known to be able to end with an `operation_id`.
    pub(crate) fn may_wait(&self) -> bool {
        let is_declared = self.operation().is_some_and(|it| it.binding.may_be_accepted());
        self.rule().wait.as_ref().map_or(is_declared, Wait::is_enabled)
    }

    /// The operation that it is, or that it replaces.
    pub(crate) fn operation(&self) -> Option<&Operation> {
        match &self.implementation {
            Implementation::Operation { operation, .. } => Some(operation),
            Implementation::Written { replaced, .. } => replaced.as_ref()?.operation(),
        }
    }

    pub(crate) fn remote(&self) -> Option<&Arc<Remote>> {
        match &self.implementation {
            Implementation::Operation { remote, .. } => Some(remote),
            Implementation::Written { replaced, .. } => replaced.as_ref()?.remote(),
        }
    }

    pub(crate) fn subject(&self) -> Subject<'_> {
        let (name, effect) = (self.written().map_or(&self.name, |tool| &tool.name), self.effect);
        let bare =
            Subject { names: [name; 2], tags: &[], method: "", path: "", effect, roles: &[] };
        let mut subject = self.operation().map_or(bare, Subject::from);
        (subject.names[0], subject.effect) = (&self.name, effect);
        subject.roles = self.remote().map_or(&[], |remote| &remote.roles);
        if let Some(item) = self.item() {
            let is_prompt = self.kind() == ToolKind::Prompt;
            subject.method = if is_prompt { "prompts/get" } else { "resources/read" };
            (subject.path, subject.roles) = (&item.uri, &item.roles);
        }
        subject
    }

    /// The full schema of the arguments that the backend or the function gets.
    pub(crate) fn input(&self) -> Result<Document> {
        let mut schema =
            match (self.written().and_then(|tool| tool.input.clone()), self.operation()) {
                (Some(schema), _) => schema,
                (None, Some(operation)) => operation.input.parse().map_err(|cause| {
                    Error::internal(format!("The schema of `{}` is unreadable: {cause}", self.name))
                })?,
                (None, None) => Value::Null,
            };
        // A hand-written tool or backend may count on a file's `base64`.
        if let Implementation::Operation { remote, .. } = &self.implementation
            && remote.backend.takes_text_files()
            && self.has_http_body()
            && let Some(body) = schema.pointer_mut("/properties/body")
        {
            Schema::allow_text_files(body);
        }
        let input = self.document(schema);
        Ok(self
            .select_schema()
            .into_iter()
            .fold(input, |it, to| it.with_argument(names::SELECT, to)))
    }

    /// Present for an operation whose backend lets callers choose fields.
    pub(crate) fn selections(&self) -> Option<(&dyn Selections, &Operation)> {
        match &self.implementation {
            Implementation::Operation { remote, operation, .. } => {
                Some((remote.selections.as_deref()?, operation))
            }
            Implementation::Written { .. } => None,
        }
    }

    /// The schema of `_select`, if it is offered.
    pub(crate) fn select_schema(&self) -> Option<Value> {
        let (selections, operation) = self.selections()?;
        selections.schema(operation, self.rule().select)
    }

    /// What follows the `?` of a call that only asks what can be selected.
    pub(crate) fn question<'a>(&self, arguments: &'a Arguments) -> Option<&'a str> {
        self.selections()?;
        let question = arguments.get(names::SELECT)?.as_str()?.trim_start().strip_prefix('?')?;
        self.select_schema().map(|_| question)
    }

    /// The full schema of the arguments that a caller gives.
    pub(crate) fn offered_input(&self, caller: &Caller) -> Document {
        let (input, own) = self.offered_apart(caller);
        own.add_to(input)
    }

    /// The same, with the server's own arguments apart.
    pub(super) fn offered_apart(&self, caller: &Caller) -> (Document, OwnNames) {
        // A schema that cannot be read must not cost the whole list; a call names the fault.
        let input = self.input().unwrap_or_else(|_| self.document(true.into()));
        let own = OwnNames::new(self.offer, &input);
        (Supplied::of(self).hide(Pins::of(self, input).1, caller), own)
    }

    pub(crate) fn prepared(&self) -> Result<&Prepared> {
        let prepared = self.prepared.get_or_init(|| {
            let supplied = Supplied::of(self);
            let input = supplied.waive(self.input()?);
            let (validator, own) = (Validator::new(&input)?, OwnNames::new(self.offer, &input));
            // The next call cannot change a pinned argument, so paging must not count on one.
            let (pins, input) = Pins::of(self, input);
            // Nor on a supplied one.
            let input = supplied.hide(input, &Caller::default());
            let pages = self.seems_to_read() && self.written().is_none();
            let paging = self.operation().filter(|_| pages).and_then(|operation| {
                PagingPlan::new(operation, &input, self.rule().paging.as_ref())
            });
            let forwards_reads = self.kind() == ToolKind::Forwarder && self.effect == Effect::Read;
            let paging = paging.or_else(|| forwards_reads.then(PagingPlan::of_forwarder));
            Ok(Box::new(Prepared { validator, supplied, pins, own, paging }))
        });
        prepared.as_deref().map_err(Error::clone)
    }

    /// The full schema of its result, if it is described, without the fields that are masked.
    pub(super) fn result(&self) -> Option<Document> {
        let schema = match &self.implementation {
            Implementation::Operation { operation, .. } => operation.result.as_ref()?.parse().ok(),
            Implementation::Written { tool, .. } => tool.output.clone(),
        };
        let masks = self.rule().mask.iter().map(|mask| mcpgen_results::plain(mask));
        Some(masks.fold(self.document(schema?), |result, mask| result.masked(&mask)))
    }

    /// What every success must look like, if the tool lists an `outputSchema`.
    pub(crate) fn output_shape(&self) -> Option<&OutputShape> {
        let is_listed = || match &self.implementation {
            // Some clients check a demand for payment against the schema too.
            _ if self.price().is_some() => false,
            Implementation::Operation { remote, .. } => remote.output_schemas,
            Implementation::Written { .. } => true,
        };
        let shape = || Some(Box::new(OutputShape::new(&is_listed().then(|| self.result())??)));
        self.output_shape.get_or_init(shape).as_deref()
    }

    fn document(&self, schema: Value) -> Document {
        let definitions = self.remote().map(|remote| remote.definitions.clone());
        Document::new(schema, definitions.unwrap_or_default())
    }
}

/// Whether an operation with this `Accept` header gives a document or a file, and never JSON.
fn may_be_long_text(accept: &str) -> bool {
    !accept.contains("json")
        && ["text/", "xml", "yaml", "octet-stream"].iter().any(|kind| accept.contains(kind))
}
