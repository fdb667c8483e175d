//! Every path and signature that is stable. Those of version 0.1 are in a file for each library.
//!
//! Most of these functions are never called: they pass by compiling. An `impl Trait` parameter is
//! spelt as a type parameter with only that bound, so that a stricter bound does not compile.
//! A line here may be added, but changing or removing one breaks somebody's program.
#![allow(dead_code, reason = "compiling is the test")]
#![allow(clippy::type_complexity, reason = "each signature is written out in full")]

/// Compiles only if each type on the left has every bound on the right.
macro_rules! implements {
    ($($kind:ty),+ => $($bounds:tt)+) => {{
        fn check<T: $($bounds)+>() {}
        $(check::<$kind>();)+
    }};
}

mod codegen;
mod features;
mod host;
mod macros;
mod model;
mod runtime;
mod since_0_2;

use std::panic::{RefUnwindSafe, UnwindSafe};

/// What a type needs to be used from several threads and tasks.
trait Shareable: Send + Sync + Unpin + 'static {}
impl<T: Send + Sync + Unpin + 'static> Shareable for T {}

/// Every trait that the compiler implements by itself, as it does for a type that holds only data.
trait PlainData: Shareable + UnwindSafe + RefUnwindSafe {}
impl<T: Shareable + UnwindSafe + RefUnwindSafe> PlainData for T {}

/// Compiles only if the future can be spawned on any thread, and gives a `T`.
fn resolves_to<T>(_: impl Future<Output = T> + Send) {}
