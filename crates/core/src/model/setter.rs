//! What the setters of generated types take.

use super::Maybe;

/// A value for an optional field of type `F`, as the setters of generated types take it.
///
/// | The field | Takes |
/// |---|---|
/// | `Option<T>` | A `T`, or an `Option<T>` where `None` leaves it out |
/// | `Maybe<T>` | A `T`, or a `Maybe<T>` such as `Maybe::Null` |
///
/// A `String` may be borrowed, and a `Box<T>` may be given as a plain `T`. A `Maybe` takes no
/// `Option`, since `None` could mean either "keep it" or "clear it".
///
/// ```
/// use mcpgen_runtime::serde_json::json;
/// use mcpgen_runtime::{Maybe, Model};
///
/// #[derive(Default, Model)]
/// #[model(setters)]
/// struct Patch {
///     title: Option<String>,
///     milestone: Maybe<i64>,
/// }
///
/// let patch = Patch::default().title("Odes").milestone(Maybe::Null);
/// assert_eq!(patch.to_json(), json!({"title": "Odes", "milestone": null}));
/// ```
#[diagnostic::on_unimplemented(message = "a field of type `{F}` cannot be set to a `{Self}`")]
pub trait IntoField<F> {
    /// The value as the field holds it.
    fn into_field(self) -> F;
}

macro_rules! into_field {
    ($field:ident, $present:path) => {
        impl<T> IntoField<$field<T>> for $field<T> {
            fn into_field(self) -> Self {
                self
            }
        }

        impl<T> IntoField<$field<T>> for T {
            fn into_field(self) -> $field<T> {
                $present(self)
            }
        }

        impl<T> IntoField<$field<Box<T>>> for T {
            fn into_field(self) -> $field<Box<T>> {
                $present(Box::new(self))
            }
        }

        impl IntoField<$field<String>> for &str {
            fn into_field(self) -> $field<String> {
                $present(self.to_owned())
            }
        }

        impl IntoField<$field<String>> for &String {
            fn into_field(self) -> $field<String> {
                $present(self.clone())
            }
        }
    };
}

into_field!(Option, Some);
into_field!(Maybe, Maybe::Value);

/// The body of every setter. An assignment in each would bring its own code to drop the old value.
pub fn set<F>(field: &mut F, value: impl IntoField<F>) {
    *field = value.into_field();
}
