//! A backend for unit tests.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mcpgen_core::output::ToOutput;
use mcpgen_core::{Error, Model, Output, Result};
use serde_json::Value;

use super::{Backend, BackendCall};
use crate::context::Context;
use crate::context::call::Call;

/// A [`Backend`] that answers operations with typed values and records their calls, with no socket.
/// Clones share their answers and their record.
///
/// Calls still pass validation, so a test fails on arguments that a server would refuse.
#[derive(Clone, Default)]
pub struct TestDouble(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    answers: Vec<Answer>,
    calls: Vec<(String, Value)>,
}

/// Gives nothing for a call of another operation.
type Answer = Arc<dyn Fn(&str, &Value) -> Option<Result<Output>> + Send + Sync>;

impl TestDouble {
    /// One that answers nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers the calls of a generated function, in place of any earlier answer for it.
    /// An operation without arguments is given `()`.
    pub fn on<Shape, O: GeneratedFunction<Shape>>(
        &self,
        operation: O,
        answer: impl Fn(O::Arguments) -> Result<O::Result> + Send + Sync + 'static,
    ) -> &Self {
        self.record().answers.push(Arc::new(move |name, arguments| {
            Some(answer(operation.arguments(name, arguments)?).map(ToOutput::to_output))
        }));
        self
    }

    /// The arguments of each call of a generated function so far.
    pub fn calls<Shape, O: GeneratedFunction<Shape>>(&self, operation: O) -> Vec<O::Arguments> {
        let calls = &self.record().calls;
        calls.iter().filter_map(|(name, arguments)| operation.arguments(name, arguments)).collect()
    }

    /// The name of the operation of each call so far, in order.
    pub fn called(&self) -> Vec<String> {
        self.record().calls.iter().map(|(name, _)| name.clone()).collect()
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for TestDouble {
    async fn call(&self, call: BackendCall<'_>) -> Result<Output> {
        let (name, arguments) = (call.name(), Value::Object(call.arguments().clone()));
        self.record().calls.push((name.to_owned(), arguments.clone()));
        // Copied, so that an answer may look at the record.
        let answers = self.record().answers.clone();
        answers.iter().rev().find_map(|answer| answer(name, &arguments)).unwrap_or_else(|| {
            let advice = format!("give it one with `.on({name}, |args| ...)`");
            Err(Error::internal(format!("The test double has no answer for `{name}`; {advice}.")))
        })
    }
}

impl fmt::Debug for TestDouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestDouble").field("called", &self.called()).finish_non_exhaustive()
    }
}

/// A generated function, with or without arguments. `Shape` tells the two apart.
#[diagnostic::on_unimplemented(message = "`{Self}` is not the function of a generated operation")]
pub trait GeneratedFunction<Shape>: Send + Sync + 'static {
    type Arguments;
    type Result: ToOutput;

    /// The typed arguments, if the call is one of this function. A function says its name only in
    /// the call that it builds, so this builds one and never sends it.
    fn arguments(&self, name: &str, given: &Value) -> Option<Self::Arguments>;
}

impl<F, A: Model, T: ToOutput> GeneratedFunction<fn(A) -> T> for F
where
    F: Fn(&Context, A) -> Call<T> + Send + Sync + 'static,
{
    type Arguments = A;
    type Result = T;

    fn arguments(&self, name: &str, given: &Value) -> Option<A> {
        let call = self(&Context::default(), A::from_json(given).ok()?);
        A::from_json(given).ok().filter(|_| call.untyped.target.name() == name)
    }
}

impl<F, T: ToOutput> GeneratedFunction<fn() -> T> for F
where
    F: Fn(&Context) -> Call<T> + Send + Sync + 'static,
{
    type Arguments = ();
    type Result = T;

    fn arguments(&self, name: &str, _: &Value) -> Option<()> {
        (self(&Context::default()).untyped.target.name() == name).then_some(())
    }
}
