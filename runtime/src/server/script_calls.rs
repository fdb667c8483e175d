//! The calls of a script that a model wrote. mcpgen-host runs the script itself.

use std::sync::Arc;

use mcpgen_catalog::Effect;
use mcpgen_core::{Output, Result};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::context::call::Audience;
use crate::context::request::ClientRequest;
use crate::context::{Arguments, Context};

/// Makes one script's calls. Each is the caller's own, and inherits no approval and no payment.
pub struct ScriptCalls {
    cx: Context,
    work: Option<String>,
    reads: CancellationToken,
}

impl ScriptCalls {
    /// For the script that runs in this context. Its calls are part of `work`, if there is one.
    pub fn new(cx: &Context, work: Option<String>) -> Self {
        Self { cx: cx.clone(), work, reads: cx.cancellation.child_token() }
    }

    /// Whether this call may change data.
    pub fn is_write(&self, tool: &str, arguments: &Arguments) -> bool {
        let registry = self.cx.server().map(|server| server.directory().registry());
        registry.is_ok_and(|it| {
            it.get(tool).is_some_and(|it| {
                it.effect != Effect::Read && !it.is_hidden() && it.question(arguments).is_none()
            })
        })
    }

    /// Takes a call through the pipeline, and gives its whole result.
    pub fn call(
        &self,
        tool: &str,
        mut arguments: Arguments,
    ) -> impl Future<Output = Result<Output>> + use<> {
        arguments.extend(self.work_argument(tool).zip(self.work.clone().map(Value::from)));
        // Without the client's `_meta`, which may hold a payment, and without the way to its user.
        let outer = self.cx.request.clone();
        let (trace, span) = (outer.trace.clone(), outer.span);
        let request = Arc::new(ClientRequest { trace, span, ..ClientRequest::default() });
        let cancellation =
            if self.is_write(tool, &arguments) { &self.cx.cancellation } else { &self.reads };
        let cx = Context {
            cancellation: cancellation.clone(),
            progress: Default::default(),
            enclosing: None,
            request: request.clone(),
            ..self.cx.clone()
        };
        let call = cx.call(tool, arguments.into()).for_audience(Audience::Script);
        async move {
            let outcome = call.await;
            outer.timing.add(&request.timing);
            outcome
        }
    }

    /// Ends the reads that are still running. Writes go on, so that their outcome is known.
    pub fn cancel_reads(&self) {
        self.reads.cancel();
    }

    fn work_argument(&self, tool: &str) -> Option<String> {
        let registry = self.cx.server().ok()?.directory().registry();
        registry.get(tool)?.prepared().ok()?.own.work.clone()
    }
}
