//! A call that stops before anything is sent, used up or recorded.

use mcpgen_core::{Error, ErrorCode, Result};
use serde_json::Value;

use super::guard::guard_refusal;
use super::{Pipeline, arguments_of, attempt, check, page_token};
use crate::context::call::Audience;
use crate::context::{Context, secrets_of};
use crate::directory::entry::Implementation;

/// What a client's call would do.
#[derive(Debug)]
pub struct DryRun {
    /// The HTTP request, as text and without its secrets.
    pub request: String,
    /// Whether a person would have to allow it.
    pub needs_approval: bool,
    /// What it would cost.
    pub price: Option<String>,
}

impl Pipeline {
    pub(crate) async fn dry_run(
        &self,
        tool: &str,
        arguments: Value,
        cx: &Context,
    ) -> Result<DryRun> {
        let has_mounts = self.directory.startup.is_some();
        let entry = self.directory.view(&cx.caller).callable_entry(tool).map_err(|error| {
            let is_unknown = has_mounts && error.code() == ErrorCode::NotFound;
            let advice = "A dry run starts no mount, and cannot show the tools of one.";
            if is_unknown { Error::new(error.code(), format!("{error} {advice}")) } else { error }
        })?;
        let cannot_show = |reason: &str| {
            let message = format!(
                "A dry run cannot show `{tool}`, since {reason}. Nothing was run. In a real call, \
                 --log debug shows each HTTP request."
            );
            Error::new(ErrorCode::Blocked, message)
        };
        let Implementation::Operation { remote, operation, .. } = &entry.implementation else {
            return Err(cannot_show("only running its code would tell what it sends"));
        };
        let show = async {
            let mut attempt = attempt(&entry, arguments_of(arguments)?, cx);
            let (deadline, own, _) =
                check(self, &entry, &mut attempt, Audience::MODEL, false).await?;
            let (backend, mut scope) = (remote.http(deadline, cx))
                .map_err(|_| cannot_show("its backend is an MCP server or a program's own"))?;
            scope.pins = entry.prepared()?.pins.all();
            let arguments = &attempt.arguments;
            let page = own.page.map(|page| page_token::extend(operation, arguments, &page));
            let page = page.transpose()?;
            let (operation, arguments) =
                page.as_deref().map_or((operation, arguments), |it| (&it.0, &it.1));
            let request = backend.show(operation, arguments, scope)?;
            Ok(DryRun {
                request: secrets_of(cx).only_strong().redact_text(&request).into_owned(),
                needs_approval: attempt.needs_approval,
                price: attempt.price.map(str::to_owned),
            })
        };
        show.await.map_err(|error| guard_refusal(cx, error))
    }
}
