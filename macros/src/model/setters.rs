//! `#[model(setters)]`: a chainable method for each optional field.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::Ident;
use syn::ext::IdentExt;

use super::parse::{Field, Presence};

/// The methods of the traits that generated types have. A setter of such a name would hide one.
const TRAIT_METHODS: &[&str] = &[
    "clone",
    "clone_from",
    "clone_into",
    "default",
    "deserialize",
    "eq",
    "fmt",
    "from_json",
    "inline_schema",
    "into",
    "json_schema",
    "ne",
    "schema_id",
    "schema_name",
    "serialize",
    "to_json",
    "to_owned",
    "try_from",
    "try_into",
];

pub(super) fn expand(name: &Ident, fields: &[Field]) -> TokenStream {
    let optional = fields.iter().filter(|field| field.presence != Presence::Required);
    let setters = optional.map(|Field { name, ty, .. }| {
        let plain = name.unraw().to_string();
        let setter = if is_taken(&plain) { format_ident!("{plain}_") } else { name.clone() };
        let docs = format!("Sets [`{plain}`](#structfield.{plain}).");
        quote! {
            #[doc = #docs]
            #[must_use]
            pub fn #setter(mut self, value: impl __m::IntoField<#ty>) -> Self {
                __m::set(&mut self.#name, value);
                self
            }
        }
    });
    quote!(impl #name { #(#setters)* })
}

/// Constructors are called `new`, `new_2` and so on.
fn is_taken(name: &str) -> bool {
    let is_numbered = name.strip_prefix("new_").is_some_and(|rest| rest.parse::<u32>().is_ok());
    name == "new" || is_numbered || TRAIT_METHODS.contains(&name)
}
