//! One tool as a server holds it.

use std::sync::{Arc, LazyLock, OnceLock};

use mcpgen_catalog::{Effect, Operation, Subject};
use serde_json::Value;

use super::own_arguments::{Offer, OwnNames};
use super::pins::Pins;
use super::remote::Remote;
use super::rules::{Rules, ToolRule};
use crate::paging;
use crate::schema::{Checker, Document, OutputShape};
use crate::tool::{Kind, Typed, Written};
use crate::{Error, Result};

pub(crate) struct Entry {
    pub name: String,
    pub effect: Effect,
    pub action: Action,
    pub(super) standing: Standing,
    pub(super) offer: Offer,
    rule: Option<Box<ToolRule>>,
    // Built on first use, so that a server with thousands of tools starts at once.
    plan: OnceLock<Result<Box<Plan>>>,
    output_shape: OnceLock<Option<Box<OutputShape>>>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every entry is the large one")]
pub(crate) enum Action {
    Operation { remote: Arc<Remote>, operation: Operation, typed: Option<Typed> },
    Written { tool: Box<Written>, replaced: Option<Arc<Entry>> },
}

/// What the rules say of calling a tool, whoever does.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Standing {
    Allowed,
    NeedsApproval,
    Denied,
    Excluded,
}

/// What a call needs from the tool's schema.
pub(super) struct Plan {
    pub checker: Checker,
    pub pins: Pins,
    pub own: OwnNames,
    pub paging: Option<paging::Plan>,
}

impl Entry {
    pub(super) fn new(name: String, action: Action, rules: &Rules, offers_work: bool) -> Self {
        let effect = match &action {
            Action::Operation { operation, .. } => operation.effect,
            Action::Written { tool, .. } => tool.effect,
        };
        let mut entry = Self {
            name,
            effect,
            action,
            standing: Standing::Allowed,
            offer: Offer::default(),
            rule: None,
            plan: OnceLock::new(),
            output_shape: OnceLock::new(),
        };
        if entry.kind() != Kind::Plumbing {
            entry.follow(rules);
            entry.offer.work = offers_work;
        } else if rules.deny.iter().any(|by| by.is_exact() && by.matches(&entry.subject())) {
            entry.standing = Standing::Denied;
        }
        entry
    }

    fn follow(&mut self, rules: &Rules) {
        if rules.tools.iter().any(|(selector, _)| selector.matches(&self.subject())) {
            let rule = rules.for_tool(self.subject());
            self.name = rule.name.clone().unwrap_or(std::mem::take(&mut self.name));
            self.effect = rule.effect.unwrap_or(self.effect);
            self.rule = Some(Box::new(rule));
            if let Action::Operation { operation, .. } = &mut self.action {
                operation.set_effect(self.effect);
            }
        }
        let subject = self.subject();
        let is_filtered = self.remote().is_some_and(|remote| remote.mount.is_none());
        self.standing = if is_filtered && !subject.passes(&rules.include, &rules.exclude) {
            Standing::Excluded
        } else if subject.is_in(&rules.deny) {
            Standing::Denied
        } else if subject.is_in(&rules.approve) && !subject.is_in(&rules.allow) {
            Standing::NeedsApproval
        } else {
            Standing::Allowed
        };
        let is_written = matches!(self.action, Action::Written { .. });
        self.offer.fields = self.effect == Effect::Read && !is_written;
        // Any hand-written tool may call an operation that needs an approval.
        self.offer.approval =
            self.standing == Standing::NeedsApproval || (is_written && !rules.approve.is_empty());
    }

    pub(crate) fn rule(&self) -> &ToolRule {
        static NONE: LazyLock<ToolRule> = LazyLock::new(ToolRule::default);
        self.rule.as_deref().unwrap_or(&NONE)
    }

    pub(super) fn written(&self) -> Option<&Written> {
        match &self.action {
            Action::Operation { .. } => None,
            Action::Written { tool, .. } => Some(tool),
        }
    }

    pub(super) fn kind(&self) -> Kind {
        self.written().map_or(Kind::Ordinary, |tool| tool.kind)
    }

    pub(super) fn price(&self) -> Option<&str> {
        let price = self.rule().price.as_deref().or_else(|| self.written()?.price.as_deref());
        price.filter(|_| self.kind() != Kind::Relay)
    }

    /// The operation that it is, or that it replaces.
    pub(crate) fn operation(&self) -> Option<&Operation> {
        match &self.action {
            Action::Operation { operation, .. } => Some(operation),
            Action::Written { replaced, .. } => replaced.as_ref()?.operation(),
        }
    }

    pub(crate) fn remote(&self) -> Option<&Arc<Remote>> {
        match &self.action {
            Action::Operation { remote, .. } => Some(remote),
            Action::Written { replaced, .. } => replaced.as_ref()?.remote(),
        }
    }

    pub(super) fn subject(&self) -> Subject<'_> {
        let own_name = self.written().map_or(&self.name, |tool| &tool.name);
        let mut subject = self.operation().map_or(
            Subject {
                names: [own_name; 2],
                tags: &[],
                method: "",
                path: "",
                effect: self.effect,
                roles: &[],
            },
            Subject::from,
        );
        (subject.names[0], subject.effect) = (&self.name, self.effect);
        subject.roles = self.remote().map_or(&[], |remote| &remote.roles);
        subject
    }

    /// The full schema of the arguments that the backend or the function gets.
    pub(super) fn input(&self) -> Result<Document> {
        let schema = match (self.written().and_then(|tool| tool.input.clone()), self.operation()) {
            (Some(schema), _) => schema,
            (None, Some(operation)) => operation.input.parse().map_err(|cause| {
                Error::internal(format!("The schema of `{}` is unreadable: {cause}", self.name))
            })?,
            (None, None) => Value::Null,
        };
        Ok(self.document(schema))
    }

    /// The full schema of the arguments that a caller gives.
    pub(super) fn offered_input(&self) -> Document {
        // A schema that cannot be read must not cost the whole list; a call names the fault.
        let input = self.input().unwrap_or_else(|_| self.document(true.into()));
        let own = OwnNames::new(self.offer, &input);
        own.add_to(Pins::of(self, input).1)
    }

    pub(super) fn plan(&self) -> Result<&Plan> {
        let plan = self.plan.get_or_init(|| {
            let input = self.input()?;
            let (checker, own) = (Checker::new(&input)?, OwnNames::new(self.offer, &input));
            // The next call cannot change a pinned argument, so paging must not count on one.
            let (pins, input) = Pins::of(self, input);
            let pages = self.effect == Effect::Read && self.written().is_none();
            let paging = self.operation().filter(|_| pages).and_then(|operation| {
                paging::Plan::new(operation, &input, self.rule().paging.as_ref())
            });
            Ok(Box::new(Plan { checker, pins, own, paging }))
        });
        plan.as_deref().map_err(Error::clone)
    }

    /// What every success must look like, if the tool lists an `outputSchema`.
    pub(crate) fn output_shape(&self) -> Option<&OutputShape> {
        let shape = || Some(Box::new(OutputShape::new(&self.document(self.output()?))));
        self.output_shape.get_or_init(shape).as_deref()
    }

    fn output(&self) -> Option<Value> {
        match &self.action {
            // Some clients check a demand for payment against the schema too.
            _ if self.price().is_some() => None,
            Action::Operation { remote, operation, .. } => {
                operation.result.as_ref().filter(|_| remote.output_schemas)?.parse().ok()
            }
            Action::Written { tool, .. } => tool.output.clone(),
        }
    }

    fn document(&self, schema: Value) -> Document {
        Document::new(
            schema,
            self.remote().map(|remote| remote.definitions.clone()).unwrap_or_default(),
        )
    }
}
