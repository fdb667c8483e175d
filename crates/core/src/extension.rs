//! Room in an error or an output for what only one protocol knows.

use std::any::Any;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

/// At most one value of any type, such as the headers of an HTTP reply. It is never shown or
/// compared, and secrets are not taken out of it.
#[derive(Clone, Default)]
pub struct Extension(Option<Arc<dyn Any + Send + Sync + RefUnwindSafe>>);

impl Extension {
    /// Holds this value.
    pub fn new(value: impl Any + Send + Sync + RefUnwindSafe) -> Self {
        Self(Some(Arc::new(value)))
    }

    /// The value, if it is of this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }
}

impl PartialEq for Extension {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
