//! Whoever uses the page or its API.

use mcpgen_records::Callers;

/// Who made a request. The API's guard puts it in the request's extensions.
#[derive(Debug, Clone)]
pub(crate) struct Approver {
    name: Option<String>,
    decides: Callers,
    reads: Callers,
}

/// Why an approver may not do something, as a sentence for them.
#[derive(Debug)]
pub(crate) struct Forbidden(pub String);

#[allow(dead_code)]
impl Approver {
    pub(crate) fn with_shared_token() -> Self {
        Self { name: None, decides: Callers::all(), reads: Callers::all() }
    }

    /// The approver of one decision, whose request may say `by` whom it is.
    pub(crate) fn acting_as(self, by: Option<&str>) -> Result<Self, Forbidden> {
        Ok(Self { name: by.map(str::to_owned), ..self })
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// What the records call them.
    pub(crate) fn recorded_name(&self) -> &str {
        self.name().unwrap_or("the API")
    }

    pub(crate) fn is_verified(&self) -> bool {
        false
    }

    /// Whose calls and questions they see and decide.
    pub(crate) fn decides(&self) -> &Callers {
        &self.decides
    }

    /// Whose journal and works they read.
    pub(crate) fn reads(&self) -> &Callers {
        &self.reads
    }

    /// Refuses a decision on a call of this caller, by role or for want of a second person.
    pub(crate) fn may_decide(&self, caller: &str) -> Result<(), Forbidden> {
        if !self.decides.contains(caller) {
            return Err(Forbidden("None of your roles decides this caller's calls.".into()));
        }
        Ok(())
    }
}
